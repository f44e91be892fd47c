//! Programs that copy, move or link files.

use super::Run;
use crate::judge::Judge;
use crate::losses::Effect;
use crate::options::{Options, is_among};
use crate::paths::{Use, below, file_name, normal};
use crate::rules::MIRROR_DELETE;

const RSYNC_VALUED: &str = "-e -f --rsh --exclude --include --filter --exclude-from --include-from --files-from \
    --link-dest --backup-dir --rsync-path --chmod --chown --bwlimit --log-file --port --timeout";

struct Copy<'a> {
    program: &'a str,
    /// Its operands are the sources.
    options: Options<'a>,
    target: &'a str,
}

pub fn judge(judge: &mut Judge, program: &str, run: &Run) {
    let valued = match program {
        "scp" => "-i -o -P -F -J",
        "rsync" => RSYNC_VALUED,
        _ => "-t -m -o -g -S --t[arget-directory] --mode --owner --group --suffix",
    };
    let mut options = Options::parse(run.arguments(), valued);
    if program == "rsync" && options.has("-n --dry-run --list-only") {
        return;
    }
    if program == "install" && options.has("-d --directory") {
        return run.touch(judge, options.operands, Use::Create);
    }
    let folder = options.value("-t --t[arget-directory]").filter(|_| program != "rsync");
    let only_here = (program == "ln" && options.operands.len() == 1).then_some(".");
    let Some(target) = folder.or(only_here).or_else(|| options.operands.pop()) else { return };
    let copy = Copy { program, options, target };
    judge.flag_if(copy.mirrors() && copy.is_remote(target), MIRROR_DELETE);
    for &source in &copy.options.operands {
        if !judge.spend(target.len()) {
            return;
        }
        if !copy.is_remote(source) {
            copy.take(judge, run, source);
        }
        if !copy.is_remote(target) && !copy.spares_what_exists() {
            copy.put(judge, run, source);
        }
    }
}

impl Copy<'_> {
    fn is_remote(&self, word: &str) -> bool {
        is_among(self.program, "scp rsync") && is_remote(word)
    }

    fn mirrors(&self) -> bool {
        self.program == "rsync" && self.options.has("--del --delete --delete-*")
    }

    fn is_recursive(&self) -> bool {
        self.program == "ditto" || self.options.has("-r -R -a --rec[ursive] --ar[chive]")
    }

    fn spares_what_exists(&self) -> bool {
        is_among(self.program, "cp mv") && self.options.has("-n --no-c[lobber]")
            || self.options.values("--update").any(|which| which.starts_with("none"))
    }

    /// Judges what happens to a source on this machine.
    fn take(&self, judge: &mut Judge, run: &Run, source: &str) {
        match self.program {
            "mv" if self.target == "/dev/null" => run.remove(judge, [source], true),
            "mv" => judge.upset(&run.scope.path(source), Use::Delete),
            _ if self.program != "ln" && self.is_recursive() => run.touch(judge, [source], Use::ReadAll),
            _ => run.touch(judge, [source], Use::Read),
        }
        if self.is_remote(self.target) {
            run.send(judge, source);
        }
        if self.options.has("--remove-source-files --remove-sent-files") {
            judge.upset(&run.scope.path(source), Use::Delete);
            judge.loses(&run.scope.path(source), Effect::RemoveTree);
        }
    }

    /// Judges what happens at a target on this machine.
    fn put(&self, judge: &mut Judge, run: &Run, source: &str) {
        let Self { program, target, .. } = *self;
        let source_path =
            if self.is_remote(source) { source.rsplit(':').next().unwrap_or(source) } else { source };
        let only_content = program == "rsync" && source.ends_with('/')
            || program == "ditto"
            || is_among(program, "cp mv ln") && self.options.has("-T --no-t[arget-directory]");
        // Whether the target is a folder can't always be told, so both readings are judged.
        let inside = format!("{target}/{}", if only_content { "." } else { file_name(source_path) });
        if self.mirrors() {
            run.remove(judge, [&*format!("{inside}/*")], true);
        }
        let used = match program {
            "cp" if judge.exists(&run.scope.path(target)) == Some(false) => Use::Create,
            // A new link takes the place of the old one, and leaves what that led to.
            "ln" => Use::Append,
            "rsync" if self.options.has("--ignore-existing") => Use::Append,
            _ => Use::Write,
        };
        let contents = (program != "ln" && self.is_recursive()).then(|| format!("{inside}/*"));
        run.touch(judge, [target, &inside].into_iter().chain(contents.as_deref()), used);
        let is_folder = judge.exists(&run.scope.path(&format!("{target}/."))) == Some(true);
        let destination = normal(&run.scope.path(if is_folder { &inside } else { target }));
        if contents.is_some() && used == Use::Write {
            judge.loses(&destination, Effect::OverwriteTree);
        }
        if !self.is_remote(source) {
            run.copy_secrets(judge, source, &destination);
        }
        match program {
            "cp" if source == "/dev/null" => judge.overwritten(&destination),
            "ln" if self.options.has("-f --f[orce]") => {
                let replaces_link_to_folder = self.options.has("-n -h --no-d[ereference]");
                let link = if replaces_link_to_folder { run.scope.path(target) } else { destination };
                judge.loses(&link, Effect::RemoveFile);
            }
            "mv" => {
                moved(judge, &run.scope.path(source), &destination);
                if is_swept(judge, &normal(&run.scope.path(&inside))) {
                    run.remove(judge, [source], false);
                }
            }
            _ => {}
        }
    }
}

/// Whether a word such as `host:path` or `s3://bucket` names a place on another machine.
pub fn is_remote(word: &str) -> bool {
    word.split('/').next().is_some_and(|host| host.contains(':'))
}

/// An undo that puts back the file which a move replaced must put back the moved file too.
pub fn moved(judge: &mut Judge, source: &str, destination: &str) {
    if judge.exists(destination) != Some(false) {
        judge.loses(source, Effect::RemoveFile);
    }
    judge.moves(source, destination);
}

/// Whether the system will delete what is put there.
fn is_swept(judge: &Judge, path: &str) -> bool {
    judge.place.is_temporary(path) && below(path, judge.place.home()).is_none()
}
