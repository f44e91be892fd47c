//! Programs that change, copy or remove files.

use super::{Run, readers};
use crate::judge::Judge;
use crate::losses::Effect;
use crate::options::{Options, is_among};
use crate::paths::{Use, below, file_name, normal};
use crate::rules::REMOVE_OUTSIDE;
use crate::shell::DOWNLOADED;

/// Whether the program is one of these.
pub fn judge(judge: &mut Judge, program: &str, run: &mut Run) -> bool {
    let arguments = run.arguments();
    let parse = |valued: &str| Options::parse(arguments, valued);
    match program {
        "rm" | "unlink" => {
            let options = parse("");
            let recursive = options.has("-r -R") || options.has_start_of("--recursive", 3);
            run.remove(judge, options.operands, recursive);
        }
        "trash" | "trash-put" => {
            parse("").operands.iter().for_each(|word| judge.upset(&run.scope.path(word), Use::Delete))
        }
        "shred" | "truncate" => {
            let options = parse("-n -s -r --size --iterations --reference");
            run.touch(judge, options.operands.iter().copied(), Use::Write);
            if program == "shred" || options.values("-s --size").any(|size| size == "0") {
                options.operands.iter().for_each(|word| judge.emptied(&run.scope.path(word)));
            }
        }
        "tee" | "sponge" => {
            let options = parse("");
            let appends = options.has("-a --append");
            run.touch(
                judge,
                options.operands.iter().copied(),
                if appends { Use::Append } else { Use::Write },
            );
            for path in options.operands.iter().map(|word| run.scope.path(word)) {
                if !appends {
                    judge.overwritten(&path);
                }
                judge.remember(&path, run.input, appends);
            }
        }
        "touch" => run.touch(judge, parse("-d -t -r").operands, Use::Append),
        "vi" | "vim" | "nvim" | "nano" | "ed" | "ex" | "emacs" => {
            [Use::Read, Use::Write].into_iter().for_each(|used| run.touch(judge, parse("-c").operands, used))
        }
        "cp" | "mv" | "install" | "ln" | "rsync" | "scp" | "ditto" => copy(judge, program, run),
        "chmod" | "chown" | "chgrp" => change_mode(judge, run),
        "sed" | "awk" | "yq" | "sd" => edit(judge, program, run),
        "tar" | "bsdtar" => tar(judge, run),
        "zip" | "7z" => {
            let sources = arguments.split(|word| word == "-x").next().unwrap_or_default();
            run.touch(judge, Options::parse(sources, "").operands, Use::ReadAll);
        }
        "gzip" | "bzip2" | "xz" => {
            let options = parse("");
            run.touch(judge, options.operands.iter().copied(), Use::ReadAll);
            let keeps = options.has("-c -k -l -t --stdout --keep");
            run.touch(judge, options.operands.into_iter().filter(|_| !keeps), Use::Delete);
        }
        "patch" => run.touch(judge, parse("-p -i -d").operands.into_iter().take(1), Use::Write),
        "unzip" => {
            let options = parse("-d");
            run.touch(judge, options.values("-d"), Use::Write);
            // Without `-o` it asks before it overwrites.
            if options.has("-o") {
                judge.may_overwrite_in(&run.scope.path(options.value("-d").unwrap_or(".")));
            }
        }
        "dd" => {
            run.touch(judge, arguments.iter().filter_map(|word| word.strip_prefix("if=")), Use::Read);
            run.touch(judge, arguments.iter().filter_map(|word| word.strip_prefix("of=")), Use::Write);
        }
        "sort" => {
            let options = parse("-o -k -t --output");
            run.touch(judge, options.values("-o --output"), Use::Write);
            run.touch(judge, options.operands, Use::Read);
        }
        "ssh-keygen" => {
            let options = parse("-f -t -b -C -N -P -E -F -R -Y");
            let only_looks = options.has("-l -y -e -F -R -Y -L -B");
            run.touch(judge, options.values("-f").filter(|_| !only_looks), Use::Write);
        }
        "curl" | "wget" => download(judge, program, run),
        "apply_patch" => patch(judge, run),
        _ => return false,
    }
    true
}

fn copy(judge: &mut Judge, program: &str, run: &Run) {
    let valued = match program {
        "scp" => "-i -o -P -F -J",
        "rsync" => "-e -f --rsh --exclude --include --filter --exclude-from --files-from",
        _ => "-t -m -o -g -S --target-directory",
    };
    let mut options = Options::parse(run.arguments(), valued);
    let folder = options.value("--target-directory").or(options.value("-t").filter(|_| program != "rsync"));
    let only_here = (program == "ln" && options.operands.len() == 1).then_some(".");
    let Some(target) = folder.or(only_here).or_else(|| options.operands.pop()) else { return };
    if program == "rsync" && options.has("-n --dry-run --list-only") {
        return;
    }
    let is_remote = |word: &str| {
        is_among(program, "scp rsync") && word.split('/').next().is_some_and(|host| host.contains(':'))
    };
    let mirrors = program == "rsync"
        && options.has(
            "--delete --del --delete-before --delete-during --delete-delay --delete-after --delete-excluded",
        );
    judge.flag_if(mirrors && is_remote(target), REMOVE_OUTSIDE);
    for &source in &options.operands {
        match program {
            _ if is_remote(source) => {}
            "mv" if target == "/dev/null" => run.remove(judge, [source], true),
            "mv" => judge.upset(&run.scope.path(source), Use::Delete),
            "ln" => run.touch(judge, [source], Use::Read),
            _ => run.touch(judge, [source], Use::ReadAll),
        }
        if is_remote(target) || is_among(program, "cp mv") && options.has("-n --no-clobber") {
            continue;
        }
        // Whether the target is a folder can't be told, so both readings are judged.
        let name = if program == "rsync" && source.ends_with('/') { "." } else { file_name(source) };
        let inside = format!("{target}/{name}");
        if mirrors {
            run.remove(judge, [&*format!("{inside}/*")], true);
        }
        let contents = options.has("-r -R -a --recursive --archive").then(|| format!("{inside}/*"));
        let is_new = program == "cp" && judge.exists(&run.scope.path(target)) == Some(false);
        run.touch(judge, [target], if is_new { Use::Create } else { Use::Write });
        run.touch(judge, [&*inside].into_iter().chain(contents.as_deref()), Use::Write);
        let is_folder = judge.exists(&run.scope.path(&format!("{target}/."))) == Some(true);
        let destination = run.scope.path(if is_folder { &inside } else { target });
        if contents.is_some() {
            judge.loses(&destination, Effect::OverwriteTree);
        }
        if program == "mv" {
            moved(judge, &run.scope.path(source), &destination);
        }
        if program == "mv" && is_swept(judge, &normal(&run.scope.path(&inside))) {
            run.remove(judge, [source], false);
        }
    }
}

/// An undo that puts back the file which a move replaced must put back the moved file too.
fn moved(judge: &mut Judge, source: &str, destination: &str) {
    if judge.exists(destination) != Some(false) {
        judge.loses(source, Effect::RemoveFile);
    }
    judge.moves(source, destination);
}

/// Whether the system will delete what is put there.
fn is_swept(judge: &Judge, path: &str) -> bool {
    judge.place.is_temporary(path) && below(path, judge.place.home()).is_none()
}

fn change_mode(judge: &mut Judge, run: &Run) {
    let options = Options::parse(run.arguments(), "");
    // A mode such as `-x` looks like an option.
    let skipped = usize::from(!options.has("-r -w -x --reference"));
    // Giving the home folder back to its user is a common repair.
    let is_repair = !run.words[0].ends_with("chmod");
    for path in options.operands.iter().skip(skipped).map(|word| run.scope.path(word)) {
        match options.has("-R --recursive") && !(is_repair && path.starts_with(judge.place.home())) {
            true => judge.upset(&path, Use::Mode),
            false => judge.touch(&path, Use::Mode),
        }
    }
}

fn edit(judge: &mut Judge, program: &str, run: &Run) {
    // BSD's `-i ''` has a value of its own.
    let arguments: Vec<String> = run.arguments().iter().filter(|word| !word.is_empty()).cloned().collect();
    let options = Options::parse(
        &arguments,
        if program == "awk" { "-f -F -v -i" } else { "-e -f --expression --file" },
    );
    let has_suffix = program == "sed" && arguments.iter().any(|word| word.starts_with("-i"));
    let in_place =
        has_suffix || program == "sd" || options.has("-i --inplace") || options.has_start_of("--in-place", 4);
    let skipped = if program == "sd" { 2 } else { usize::from(!options.has("-e -f --expression --file")) };
    run.touch(
        judge,
        options.operands.into_iter().skip(skipped),
        if in_place { Use::Write } else { Use::Read },
    );
}

fn tar(judge: &mut Judge, run: &Run) {
    let mut arguments = run.arguments().to_vec();
    if let Some(letters) = arguments.first_mut().filter(|first| !first.starts_with('-')) {
        letters.insert(0, '-');
    }
    let options = Options::parse(&arguments, "-f -C -T -X --file --directory --exclude");
    let folder = options.value("-C --directory").unwrap_or(".");
    let inside = |member: &&str| {
        if member.starts_with('/') { member.to_string() } else { format!("{folder}/{member}") }
    };
    let members: Vec<String> = options.operands.iter().map(inside).collect();
    let members = members.iter().map(String::as_str);
    if options.has("-x --extract") {
        run.touch(judge, members.chain([folder]).filter(|_| !options.has("-O")), Use::Write);
        if !options.has("-O -k --to-stdout --keep-old-files --skip-old-files") {
            judge.may_overwrite_in(&run.scope.path(folder));
        }
    } else if options.has("-c -r -u --create") {
        run.touch(judge, members, Use::ReadAll);
        run.touch(judge, options.values("-f --file"), Use::Write);
    }
}

fn download(judge: &mut Judge, program: &str, run: &Run) {
    let names = if program == "curl" { "-o --output" } else { "-O --output-document" };
    let options = Options::parse(run.arguments(), &format!("{names} -H -d -X -u"));
    let keeps_name = if program == "curl" { options.has("-O --remote-name") } else { !options.has(names) };
    let named_by_address = options.operands.iter().filter(|_| keeps_name).map(|address| file_name(address));
    let files: Vec<&str> = options.values(names).chain(named_by_address).take(64).collect();
    for &file in &files {
        run.touch(judge, [file], Use::Write);
        judge.remember(&run.scope.path(file), DOWNLOADED, false);
    }
    run.touch(judge, readers::likely_files(run.arguments()).filter(|word| !files.contains(word)), Use::Read);
}

/// Codex's own format, which it also sends through the shell.
fn patch(judge: &mut Judge, run: &Run) {
    let text = run.arguments().first().cloned().unwrap_or_else(|| run.content(judge, "-"));
    for (action, file) in text.lines().filter_map(|line| line.strip_prefix("*** ")?.split_once(": ")) {
        match action {
            "Delete File" => run.remove(judge, [file], false),
            _ => run.touch(judge, [file], Use::Write),
        }
    }
}
