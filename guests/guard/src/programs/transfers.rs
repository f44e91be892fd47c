//! Copying between this machine and a storage service, and handing files to others.

use super::{Run, copies};
use crate::judge::Judge;
use crate::losses::Effect;
use crate::options::Options;
use crate::paths::{Use, file_name};
use crate::rules::MIRROR_DELETE;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transfer {
    Copy,
    Move,
    /// A copy that deletes from the target whatever the source lacks.
    Mirror,
}

/// The last operand is the target, and the others are sources.
pub fn judge(judge: &mut Judge, run: &Run, kind: Transfer, operands: &[&str]) {
    let [sources @ .., target] = operands else { return };
    // The value of an option that no table knows looks like an operand, so the target may not be the last.
    let is_upload = operands.iter().skip(1).any(|word| copies::is_remote(word));
    judge.flag_if(is_upload && kind == Transfer::Mirror, MIRROR_DELETE);
    for &source in sources {
        if !judge.spend(target.len()) {
            return;
        }
        if !copies::is_remote(source) {
            if is_upload {
                run.touch(judge, [source], Use::ReadAll);
                run.send(judge, source);
            }
            if kind == Transfer::Move {
                judge.upset(&run.scope.path(source), Use::Delete);
                judge.loses(&run.scope.path(source), Effect::RemoveTree);
            }
        }
        match kind {
            _ if is_upload || *target == "-" => {}
            Transfer::Mirror => run.remove(judge, [&*format!("{target}/*")], true),
            _ => {
                let name = file_name(source.rsplit(':').next().unwrap_or(source));
                run.touch(judge, [*target, &format!("{target}/{name}")], Use::Write);
                // A source whose name has no ending is taken for a folder, of which the content is copied.
                if !name.contains('.') && judge.exists(&run.scope.path(&format!("{target}/."))) == Some(true)
                {
                    judge.may_overwrite_in(&run.scope.path(target));
                }
            }
        }
    }
}

/// Judges a program that gives others its input, its arguments and the files that they name.
pub fn publish(judge: &mut Judge, run: &Run, options: &Options, operands: &[&str]) {
    run.arguments().iter().for_each(|word| judge.sends(word));
    for file in operands.iter().copied().chain(options.values("-F --body-file --notes-file")).chain(["-"]) {
        run.send(judge, file);
    }
}

/// Its commands come as text, as in `lftp -e 'mirror -R --delete dist /www'`.
pub fn ftp_client(judge: &mut Judge, run: &Run) {
    let typed = run.content(judge, "-");
    let options = Options::parse(run.arguments(), "-c -e -u -p");
    for command in options.values("-c -e").chain([&*typed]).flat_map(|text| text.split([';', '\n', '&'])) {
        let words: Vec<String> = command.split_whitespace().map(Into::into).collect();
        let options = Options::parse(&words, "-x -X -i -I");
        let deletes = options.is("mirror") && options.has("-e --delete --delete-first");
        judge.flag_if(deletes && !options.has("--dry-run --just-print --script"), MIRROR_DELETE);
        options.after("put|mput").into_iter().flatten().for_each(|file| run.send(judge, file));
    }
}
