//! Programs that change or remove files.

use super::{Run, copies, patches};
use crate::judge::Judge;
use crate::losses::Effect;
use crate::options::Options;
use crate::paths::Use;

/// Whether the program is one of these.
pub fn judge(judge: &mut Judge, program: &str, run: &mut Run) -> bool {
    let arguments = run.arguments();
    let parse = |valued: &str| Options::parse(arguments, valued);
    match program {
        "rm" | "unlink" => {
            let options = parse("");
            let recursive = options.has("-r -R --r[ecursive]");
            run.remove(judge, options.operands, recursive);
        }
        "trash" | "trash-put" | "trash-cli" => {
            parse("").operands.iter().for_each(|word| judge.upset(&run.scope.path(word), Use::Delete))
        }
        "shred" | "truncate" => {
            let options = parse("-n -s -r --s[ize] --iterations --reference");
            let size = options.value("-s --s[ize]").unwrap_or("1");
            let only_grows = size.starts_with(['+', '>']);
            run.touch(
                judge,
                options.operands.iter().copied(),
                if only_grows { Use::Append } else { Use::Write },
            );
            if program == "shred" || size.trim_end_matches(char::is_alphabetic) == "0" {
                options.operands.iter().for_each(|word| judge.emptied(&run.scope.path(word)));
            }
        }
        "tee" | "sponge" => {
            let options = parse("");
            let appends = options.has("-a --a[ppend]");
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
        "cp" | "mv" | "install" | "ln" | "rsync" | "scp" | "ditto" => copies::judge(judge, program, run),
        "chmod" | "chown" | "chgrp" => change_mode(judge, run),
        "sed" | "awk" | "yq" | "sd" => edit(judge, program, run),
        "patch" => patches::patch(judge, run),
        "dd" | "dcfldd" => dd(judge, run),
        "ddrescue" => run.touch(judge, parse("").operands.into_iter().skip(1).take(1), Use::Write),
        "rename" | "prename" => rename(judge, run),
        "gio" if parse("").is("copy|move") => {
            let mut words = arguments.to_vec();
            words[0] = if parse("").is("copy") { "cp" } else { "mv" }.into();
            run.then(judge, &words);
        }
        "sort" => {
            let options = parse("-o -k -t --o[utput]");
            run.touch(judge, options.values("-o --o[utput]"), Use::Write);
            run.touch(judge, options.operands, Use::Read);
        }
        "ssh-keygen" => {
            let options = parse("-f -t -b -C -N -P -E -F -R -Y");
            let only_looks = options.has("-l -y -e -F -R -Y -L -B");
            run.touch(judge, options.values("-f").filter(|_| !only_looks), Use::Write);
        }
        "apply_patch" => patches::codex_patch(judge, run),
        _ => return false,
    }
    true
}

fn dd(judge: &mut Judge, run: &Run) {
    let values = |name: &'static str| run.arguments().iter().filter_map(move |word| word.strip_prefix(name));
    run.touch(judge, values("if="), Use::Read);
    let has = |name: &'static str, flag: &str| values(name).any(|flags| flags.contains(flag));
    if has("oflag=", "append") && has("conv=", "notrunc") {
        return run.touch(judge, values("of="), Use::Append);
    }
    run.touch(judge, values("of="), Use::Write);
    values("of=").for_each(|file| judge.overwritten(&run.scope.path(file)));
}

/// The new names come from an expression, so any file beside the old ones may be replaced. Perl's version does that
/// only with `-f`, and util-linux's, which takes two plain strings, unless it has `-o`.
fn rename(judge: &mut Judge, run: &Run) {
    let options = Options::parse(run.arguments(), "");
    let is_perls = options.is("s[/#,:]*|y/*|tr/*");
    if options.has("-n -o --no-act --nono --no-overwrite") || is_perls && !options.has("-f --force") {
        return;
    }
    for file in options.operands.iter().skip(if is_perls { 1 } else { 2 }).take(64) {
        judge.loses(&run.scope.path(file), Effect::RemoveFile);
        judge.may_overwrite_in(&run.scope.path(&format!("{file}/..")));
    }
}

fn change_mode(judge: &mut Judge, run: &Run) {
    let options = Options::parse(run.arguments(), "");
    // A mode such as `-x` looks like an option.
    let skipped = usize::from(!options.has("-r -w -x --reference"));
    // Giving the home folder back to its user is a common repair.
    let is_repair = !run.words[0].ends_with("chmod");
    for path in options.operands.iter().skip(skipped).map(|word| run.scope.path(word)) {
        match options.has("-R --rec[ursive]") && !(is_repair && path.starts_with(judge.place.home())) {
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
    let in_place = has_suffix || program == "sd" || options.has("-i --inplace --i[n-place]");
    let skipped = if program == "sd" { 2 } else { usize::from(!options.has("-e -f --expression --file")) };
    run.touch(
        judge,
        options.operands.into_iter().skip(skipped),
        if in_place { Use::Write } else { Use::Read },
    );
}
