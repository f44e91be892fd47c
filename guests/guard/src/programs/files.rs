//! Programs that read, change or remove files and disks.

use super::{Run, takes_only_text};
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::paths::Use;
use crate::rules::*;
use crate::shell::UNKNOWN;

/// These look at a file's name or mode, or use a key without showing it.
const NEVER_SHOW_CONTENT: &str =
    "ls stat test [ file du wc mkdir ssh-add ssh-keygen ssh-copy-id dirname basename realpath readlink";

/// These read a folder with all that is in it.
const ARCHIVERS: &str = "tar zip 7z cp rsync scp grep rg ag";

pub fn judge(judge: &mut Judge, program: &str, run: &mut Run) {
    let arguments = run.arguments();
    let options = Options::parse(arguments, "");
    let touch = |judge: &mut Judge, words: &[&str], used: Use| {
        let could_be_path = |word: &&&str| !word.is_empty() && word.len() < 1024 && !word.contains('\n');
        words
            .iter()
            .filter(could_be_path)
            .flat_map(|word| run.scope.paths(word))
            .for_each(|path| judge.path(&path, used));
    };
    let remove = |judge: &mut Judge, words: &[&str], recursive: bool| {
        words
            .iter()
            .filter(|word| !word.is_empty())
            .flat_map(|word| run.scope.paths(word))
            .for_each(|path| judge.removal(&path, recursive));
    };
    match program {
        "rm" | "rimraf" => remove(
            judge,
            &options.operands,
            program == "rimraf" || options.has("-r -R") || options.has_start_of("--recursive", 3),
        ),
        "unlink" => remove(judge, &options.operands, false),
        "shred" => {
            let options = Options::parse(arguments, "-n -s");
            touch(judge, &options.operands, Use::Write);
            remove(judge, &options.operands, false);
        }
        "find" => find(judge, run),
        "cp" | "mv" | "install" | "ln" | "rsync" | "scp" => {
            let mut options = Options::parse(
                arguments,
                if program == "scp" { "-i -o -P -F" } else { "-t -m -e --target-directory --exclude" },
            );
            let target = options.values("-t --target-directory").next().filter(|_| program != "rsync");
            let Some(target) = target.or_else(|| options.operands.pop()) else { return };
            touch(judge, &options.operands, Use::ReadAll);
            touch(
                judge,
                &options.operands[..if program == "mv" { options.operands.len() } else { 0 }],
                Use::Delete,
            );
            touch(judge, &[target], Use::Write);
            if program == "rsync"
                && options.has("--delete")
                && !options.has("-n --dry-run")
                && !target.contains(':')
            {
                remove(judge, &[&format!("{target}/*")], true);
            }
        }
        "tee" | "touch" | "truncate" => {
            touch(judge, &Options::parse(arguments, "-s -d -t -r --size").operands, Use::Write)
        }
        "chmod" | "chown" | "chgrp" => {
            for path in options.operands.iter().skip(1).flat_map(|word| run.scope.paths(word)) {
                let is_everything =
                    path.iter().count() <= 2 && !judge.is_in_project(&path) && options.has("-R --recursive");
                judge.flag_if(is_everything, WIPE_SYSTEM);
            }
        }
        "dd" => {
            touch(
                judge,
                &arguments.iter().filter_map(|word| word.strip_prefix("if=")).collect::<Vec<_>>(),
                Use::Read,
            );
            touch(
                judge,
                &arguments.iter().filter_map(|word| word.strip_prefix("of=")).collect::<Vec<_>>(),
                Use::Write,
            );
        }
        "grep" | "egrep" | "fgrep" | "rg" | "ag" | "sed" | "awk" | "jq" | "perl" => {
            let valued = match program {
                "sed" | "perl" => "-e -f --expression",
                "awk" => "-f -F -v",
                _ => "-e -f -g -t -m -A -B -C --regexp --glob",
            };
            let options = Options::parse(arguments, valued);
            // The first operand is the pattern or program, unless an option gave that.
            let files = options
                .operands
                .get(usize::from(!options.has("-e -f --regexp --expression"))..)
                .unwrap_or_default();
            let used = match program {
                "sed" | "perl" if options.has("-i --in-place") => Use::Write,
                _ if is_among(program, ARCHIVERS) => Use::ReadAll,
                _ => Use::Read,
            };
            touch(judge, files, used);
        }
        _ if program.starts_with("mkfs")
            || program.starts_with("newfs")
            || is_among(
                program,
                "mke2fs mkswap blkdiscard wipefs sgdisk parted fdisk sfdisk cryptsetup diskutil",
            ) =>
        {
            let on_disk = options
                .operands
                .iter()
                .any(|word| word.starts_with("/dev/") || program == "diskutil" || word.contains(UNKNOWN));
            let erases = match program {
                "wipefs" => options.has("-a --all -o --offset") && !options.has("-n --no-act"),
                "sgdisk" => options.has("-Z -z -o -d --zap --zap-all --clear --delete"),
                "parted" => options.mentions("mklabel mktable rm"),
                "fdisk" | "sfdisk" => !options.has("-l -d --list --dump"),
                "cryptsetup" => options.mentions("luksFormat luksErase erase"),
                "diskutil" => options.mentions("eraseDisk eraseVolume zeroDisk partitionDisk secureErase"),
                _ => true,
            };
            judge.flag_if(on_disk && erases, DISK_FORMAT);
        }
        _ if is_among(program, NEVER_SHOW_CONTENT) || takes_only_text(run.words) => {}
        // Any other program may read whatever it is given, also as `--file=PATH` or `@PATH`.
        _ => {
            let given = arguments
                .iter()
                .map(|word| word.rsplit(['=', '@']).next().unwrap_or(word))
                .filter(|word| !word.starts_with('-'));
            touch(
                judge,
                &given.take(200).collect::<Vec<_>>(),
                if is_among(program, ARCHIVERS) { Use::ReadAll } else { Use::Read },
            );
        }
    }
}

/// Paths that stand for what a `find` selects: all that is in its folders, or some of it if it has a test.
pub fn found_by(arguments: &[String]) -> Vec<String> {
    let arguments = &arguments[arguments.iter().take_while(|word| is_among(word, "-H -L -P")).count()..];
    let roots: Vec<&str> =
        arguments.iter().map(String::as_str).take_while(|word| !word.starts_with(['-', '(', '!'])).collect();
    let selects = arguments.iter().any(|word| {
        is_among(word, "-name -iname -path -ipath -regex -mtime -mmin -newer -size -empty -user")
    });
    let roots = if roots.is_empty() { vec!["."] } else { roots };
    roots.into_iter().map(|root| format!("{root}/{}", if selects { "found/here" } else { "*" })).collect()
}

fn find(judge: &mut Judge, run: &mut Run) {
    let (arguments, found) = (run.arguments(), found_by(run.arguments()));
    if arguments.iter().any(|word| word == "-delete") {
        found.iter().flat_map(|word| run.scope.paths(word)).for_each(|path| judge.removal(&path, true));
    }
    for (at, _) in
        arguments.iter().enumerate().filter(|(_, word)| is_among(word, "-exec -execdir -ok -okdir"))
    {
        for path in &found {
            let command = arguments[at + 1..].iter().take_while(|word| !is_among(word, "; +"));
            run.then(judge, &command.map(|word| word.replace("{}", path)).collect::<Vec<_>>());
        }
    }
}
