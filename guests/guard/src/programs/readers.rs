//! Programs that read files, which is taken to be any that isn't known not to.

use super::{Run, takes_only_text};
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::paths::Use;

/// These look at a file's name or mode, or use a key without showing it.
const NEVER_SHOW_CONTENT: &str = "ls eza tree stat test [ file du df wc mkdir rmdir dirname basename realpath readlink \
    git sftp mosh autossh age ssh-add ssh-copy-id ssh-keyscan keychain shasum sha256sum md5sum mktemp lsof";

/// Every operand of these is a file, even one that doesn't look like it.
const PLAIN_READERS: &str =
    "cat bat head tail less more nl tac od xxd hexdump strings base64 cmp diff cut uniq paste";

/// Their value is a key to sign in with.
const IDENTITY_OPTIONS: &str = "--identity --identity-file --private-key --key-file --ssh-key --ssh";

pub fn judge(judge: &mut Judge, program: &str, run: &Run) {
    let arguments = run.arguments();
    match program {
        "grep" | "egrep" | "fgrep" | "rg" | "ag" | "ack" => search(judge, program, run),
        "jq" => {
            let options = Options::parse(arguments, "--arg --argjson --indent");
            let skipped = 1 + options.values("--arg --argjson").count();
            run.touch(judge, options.operands.into_iter().skip(skipped), Use::Read);
        }
        "gh" | "glab" if takes_only_text(run.words) => {
            run.touch(judge, Options::parse(arguments, "-F --body-file").values("-F --body-file"), Use::Read)
        }
        _ if is_among(program, PLAIN_READERS) => {
            let options =
                Options::parse(arguments, if is_among(program, "head tail") { "-n -c" } else { "" });
            let used =
                if program == "diff" && options.has("-r --recursive") { Use::ReadAll } else { Use::Read };
            run.touch(judge, options.operands, used);
        }
        _ if is_among(program, NEVER_SHOW_CONTENT) || takes_only_text(run.words) => {}
        _ => run.touch(judge, likely_files(arguments), Use::Read),
    }
}

/// Arguments that look like paths, also as `--file=PATH` or `@PATH`. Each costs a call to the host.
pub fn likely_files(arguments: &[String]) -> impl Iterator<Item = &str> {
    let is_identity = |at: usize| {
        let option = arguments[at]
            .split_once('=')
            .map(|(name, _)| name)
            .or(at.checked_sub(1).map(|before| &*arguments[before]));
        option.is_some_and(|option| is_among(option, IDENTITY_OPTIONS) || option.ends_with("IdentityFile"))
    };
    let words = (0..arguments.len()).filter(move |at| !is_identity(*at));
    words.filter_map(|at| arguments[at].rsplit(['=', '@']).next()).filter(|word| {
        word.starts_with('/')
            || word.contains(['/', '.', '_', '*'])
                && !word.starts_with('-')
                && !word.contains([' ', '\n', ':'])
    })
}

/// The options, with only files among the operands, and the patterns.
pub fn search_arguments<'a>(program: &str, arguments: &'a [String]) -> (Options<'a>, Vec<&'a str>) {
    let shared = "-e -f -m -A -B -C --regexp --file --include --exclude --exclude-dir --context --max-count";
    let own = if program == "rg" { "-g -t -T -r -j -M --glob --type --replace --max-depth" } else { "-d" };
    let mut options = Options::parse(arguments, &format!("{shared} {own}"));
    let mut patterns: Vec<&str> = options.values("-e --regexp").collect();
    // The first operand is the pattern, unless an option gave that.
    if !options.operands.is_empty() && !options.has("-e -f --regexp --file --files") {
        patterns.push(options.operands.remove(0));
    }
    (options, patterns)
}

fn search(judge: &mut Judge, program: &str, run: &Run) {
    let (options, _) = search_arguments(program, run.arguments());
    if options.has("-l -c -q --files --files-with* --count --quiet") {
        return;
    }
    let is_grep = program.ends_with("grep");
    let is_recursive = !is_grep || options.has("-r -R --rec[ursive] --dereference-recursive");
    let sees_hidden = is_grep && !options.has("--include --exclude-dir")
        || program == "ack"
        || options.has("--hidden -.")
        || options.values("-u").count() > 1;
    run.touch(judge, options.values("-f --file"), Use::Read);
    let names: Vec<&str> =
        options.values("--include -g --glob").filter(|name| !name.starts_with('!')).take(16).collect();
    let here = (is_recursive && options.operands.is_empty()).then_some(".");
    for word in options.operands.iter().copied().chain(here) {
        let used =
            if is_recursive { judge.place.search_of(&run.scope.path(word), sees_hidden) } else { Use::Read };
        run.touch(judge, [word], used);
        if is_recursive && !options.has("-t --type") {
            judge.searches(&run.scope.path(word), is_grep || sees_hidden, &names);
        }
    }
}
