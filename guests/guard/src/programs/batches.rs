//! Programs that run a command on many files: `find`, `fd`, `xargs` and `parallel`.

use super::Run;
use crate::judge::Judge;
use crate::losses::Effect;
use crate::options::{Options, is_among};
use crate::paths::Use;
use crate::shell::{UNKNOWN, unknown};

/// Stands for the name of a file that was picked by something other than its name.
pub const PICKED: &str = "picked";

/// Stands for the name of an empty file or folder, whose removal loses nothing.
const EMPTY: &str = "empty";

/// Stands for the name of a file that git doesn't track.
pub const UNTRACKED: &str = "untracked\u{fdd8}";

const NARROWING: &str = "-path -ipath -wholename -regex -iregex -lname -mtime -mmin -atime -amin -ctime -cmin -newer \
    -newermt -newerat -newerct -anewer -cnewer -used -size -user -group -uid -gid -nouser -nogroup -perm -xtype -inum \
    -samefile -links -iwholename -ilname -executable -Btime -Bmin";

pub fn judge(judge: &mut Judge, program: &str, run: &mut Run) -> Option<String> {
    match program {
        "find" => Some(find(judge, run)),
        "fd" | "fdfind" => Some(fd(judge, run)),
        "xargs" => Some(xargs(judge, run)),
        "parallel" => Some(parallel(judge, run)),
        _ => None,
    }
}

fn find(judge: &mut Judge, run: &mut Run) -> String {
    let arguments = run.arguments();
    let arguments =
        &arguments[arguments.iter().take_while(|word| is_among(word, "-H -L -P -E -x -s")).count()..];
    let (roots, mut rest) =
        arguments.split_at(arguments.iter().take_while(|word| !word.starts_with(['-', '(', '!'])).count());
    let (mut names, mut is_narrowed, mut is_negated, mut output) = (Vec::new(), false, false, None);
    let (mut kind, mut depth) = ("", "");
    // An action sees only the tests that come before it.
    while let Some(word) = rest.split_off_first() {
        match word.as_str() {
            "-name" | "-iname" => names.extend(
                rest.split_off_first().map(String::as_str).filter(|name| !is_negated && *name != "*"),
            ),
            "-type" | "-maxdepth" => {
                let value = rest.first().map_or("", String::as_str);
                *(if word == "-type" { &mut kind } else { &mut depth }) = if is_negated { "" } else { value };
                // The files at the top of a folder are not all of it.
                is_narrowed |= !matches!(kind, "" | "f" | "d") || (kind, depth) == ("f", "1");
            }
            "-o" | "-or" => kind = "",
            "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                run.touch(judge, rest.split_off_first().map(String::as_str), Use::Write)
            }
            // It can remove only the folders that are empty.
            "-delete" if kind == "d" => {}
            "-prune" if rest.first().is_some_and(|next| next == "-o") => {
                (names, is_narrowed) = (Vec::new(), false)
            }
            "-delete" => {
                let found = found(judge, roots, &names, is_narrowed);
                run.remove(judge, found.iter().map(String::as_str), true);
                // A root may itself be a file that is found.
                roots.iter().for_each(|root| judge.loses(&run.scope.path(root), Effect::RemoveFile));
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let (command, after) =
                    rest.split_at(rest.iter().take_while(|word| !is_among(word, "; +")).count());
                // Without its `;` or `+`, `find` refuses to start. A word that isn't known may be either.
                if after.is_empty() && !command.last().is_some_and(|last| last.starts_with(UNKNOWN)) {
                    return unknown();
                }
                let found = found(judge, roots, &names, is_narrowed);
                output = Some(for_each(judge, run, command, "{}", found.iter().map(String::as_str)));
                // It is a test for the actions after it.
                (rest, is_narrowed) = (after, true);
            }
            "-empty" if !is_negated => (names, is_narrowed) = (vec![EMPTY], true),
            test => is_narrowed |= !is_negated && is_among(test, NARROWING),
        }
        is_negated = word == "!" || word == "-not";
    }
    output.unwrap_or_else(|| found(judge, roots, &names, is_narrowed).join("\n") + "\n")
}

/// Globs that stand for what a search selects.
fn found(judge: &mut Judge, roots: &[impl AsRef<str>], names: &[&str], is_narrowed: bool) -> Vec<String> {
    let roots: Vec<&str> =
        if roots.is_empty() { vec!["."] } else { roots.iter().map(AsRef::as_ref).collect() };
    let names = if names.is_empty() { &[if is_narrowed { PICKED } else { "*" }] } else { names };
    let glob =
        |root: &str, name: &str| if name == "*" { format!("{root}/*") } else { format!("{root}/**/{name}") };
    let globs = roots.iter().flat_map(|root| names.iter().map(move |name| glob(root, name)));
    globs.take_while(|glob| judge.spend(glob.len() + 50)).collect()
}

fn fd(judge: &mut Judge, run: &mut Run) -> String {
    let mut halves = run.arguments().splitn(2, |word| is_among(word, "-x -X --exec --exec-batch"));
    let options = Options::parse(
        halves.next().unwrap_or_default(),
        "-e -t -d -E --extension --type --max-depth --exclude",
    );
    let is_narrowed = options.has("-e --extension")
        || options.operands.first().is_some_and(|pattern| !matches!(*pattern, "" | "."));
    let found = found(judge, options.operands.get(1..).unwrap_or_default(), &[], is_narrowed);
    match halves.next() {
        Some(command) => for_each(judge, run, &with_marker(command), "{}", found.iter().map(String::as_str)),
        None => found.join("\n") + "\n",
    }
}

fn xargs(judge: &mut Judge, run: &mut Run) -> String {
    let valued = "-I -J -n -P -L -d -a -s -E -R -S --max-args --max-procs --delimiter --arg-file";
    let (options, command) = Options::leading(run.arguments(), valued);
    let input = run.content(judge, options.value("-a --arg-file").unwrap_or("-"));
    let mut run = Run { words: run.words, scope: run.scope, input: "" };
    let marker =
        options.value("-I -J -i --replace").map(|marker| if marker.is_empty() { "{}" } else { marker });
    let items: Vec<&str> = match marker.is_some() || options.has("-0 -d --null --delimiter") {
        true => input.lines().collect(),
        false => input.split_whitespace().collect(),
    };
    match marker {
        _ if command.is_empty() => input.clone(),
        Some(marker) => for_each(judge, &mut run, command, marker, items.into_iter()),
        None => run.then(
            judge,
            &command.iter().cloned().chain(items.into_iter().map(Into::into)).collect::<Vec<_>>(),
        ),
    }
}

/// It joins its command into a line for a shell. With none, each item is such a line.
fn parallel(judge: &mut Judge, run: &mut Run) -> String {
    let (_, rest) = Options::leading(run.arguments(), "-j -n -N -P -S -a --jobs --timeout --joblog --halt");
    let mut halves = rest.splitn(2, |word| word == ":::");
    let line = with_marker(halves.next().unwrap_or_default()).join(" ");
    let items = halves.next().map_or_else(|| run.content(judge, "-"), |items| items.join("\n"));
    for_each(judge, run, &["sh".into(), "-c".into(), line], "{}", items.lines());
    unknown()
}

fn with_marker(command: &[String]) -> Vec<String> {
    let has_marker = command.iter().any(|word| word.contains("{}"));
    command.iter().cloned().chain((!has_marker).then(|| "{}".into())).collect()
}

fn for_each<'i>(
    judge: &mut Judge,
    run: &mut Run,
    command: &[String],
    marker: &str,
    items: impl Iterator<Item = &'i str>,
) -> String {
    let size: usize = command.iter().map(|word| word.len() + 1).sum();
    let markers: usize = command.iter().map(|word| word.matches(marker).count()).sum();
    let mut output = String::new();
    for item in items {
        if !judge.spend(markers.saturating_mul(item.len()).saturating_add(size)) {
            break;
        }
        output +=
            &run.then(judge, &command.iter().map(|word| word.replace(marker, item)).collect::<Vec<_>>());
    }
    output
}
