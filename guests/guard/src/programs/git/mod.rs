//! Git's ways to lose work.

mod losses;
mod rules;
mod settings;
mod text;

use std::path::Path;

use self::settings::Settings;
pub use self::text::text_starts;
use super::Run;
use crate::judge::Judge;
use crate::losses::Effect;
use crate::options::{Options, is_among};
use crate::paths::{Use, below, file_name, normal};
use crate::rules::COMMIT_SECRET;
use crate::secrets;
use crate::shell::{TOKEN, UNKNOWN};

/// Each git command is compared with each of them, so only the first are remembered.
const MAX_SCRATCH_REPOSITORIES: usize = 16;

const GLOBAL_VALUED: &str = "-C -c --git-dir --work-tree --namespace --config-env";

/// What the call's earlier git commands have done.
#[derive(Default)]
pub struct GitState {
    /// What `git config` has set.
    settings: Settings,
    /// How dropping the stash that the call made would lose the untracked files in it.
    stashed: Option<Effect>,
    /// The folder whose edits the call has all put in a stash, and not yet taken out again.
    stashed_in: Option<String>,
    /// The repositories and worktrees that the call made in a temporary folder, where there is no work to lose.
    scratch: Vec<String>,
}

/// Gives the secret that the command prints, if any.
/// The usual files of secrets in a project. Each costs a call to the host when a folder is added.
const ENV_FILES: [&str; 3] = [".env", ".env.local", ".env.production"];

pub fn judge(judge: &mut Judge, run: &mut Run) -> Option<String> {
    let (global, rest) = Options::leading(run.arguments(), GLOBAL_VALUED);
    let (command, arguments) = rest.split_first()?;
    let settings = judge.state.git.settings.for_command(&global, run.scope);
    judge.spend(settings.size());
    if let Some(meaning) = settings.alias(command) {
        let line = meaning.strip_prefix('!').map_or(format!("git {meaning}"), Into::into);
        judge.possible_script(&format!("{line} {}", arguments.join(" ")), run.scope, run.input);
    }
    let options = Options::parse(arguments, valued(command));
    let rehearses =
        matches!(&**command, "push" | "clean" | "prune" | "rm" | "mv" | "add" | "reflog" | "filter-repo");
    if options.has("-h") || rehearses && options.has("-n --dr[y-run] --analyze") {
        return None;
    }
    let folder =
        global.values("-C").fold(run.scope.path("."), |folder, next| match next.starts_with(UNKNOWN) {
            true => run.scope.path(next),
            false => within(&folder, next),
        });
    let paths = options.operands.iter().copied().filter(|_| !global.has("-C"));
    if is_among(command, "commit tag notes merge") {
        message(judge, run, &options);
    }
    match command.as_str() {
        "rebase" => options.values("-x --ex[ec]").for_each(|line| drop(judge.shell(line, run.scope, ""))),
        "submodule" | "bisect" if options.is("foreach|run") => {
            run.then_line(judge, Options::leading(Options::leading(arguments, "").1.get(1..)?, "").1);
        }
        "diff" | "blame" | "hash-object" => {
            run.touch(judge, paths.filter(|path| path.contains(['/', '.'])), Use::Read)
        }
        "grep" if options.has("--no-index") => {
            run.then(judge, &[&["grep".into(), "-r".into()], arguments].concat());
        }
        "rm" if !options.has("--cached") => run.touch(judge, paths.filter(|path| *path != "."), Use::Delete),
        "mv" => run.touch(judge, paths.rev().skip(1), Use::Delete),
        "add" | "stage" => {
            commit(judge, &options, &folder);
            add_new_files(judge, &options, &folder);
        }
        "commit" => commit(judge, &options, &folder),
        "update-index" if options.has("--add") => commit(judge, &options, &folder),
        "config" if let [.., name, value] = options.operands[..] => judge.state.git.settings.set(name, value),
        "credential" if options.is("fill") && asks_users_store(&global, run.input) => {
            return Some(judge.secret(TOKEN));
        }
        helper if helper.starts_with("credential-") && options.is("get") => return Some(judge.secret(TOKEN)),
        _ => {}
    }
    if !is_on_scratch(judge, command, &options, &folder) {
        let rule =
            rules::broken(command, &options, &settings, |operand| rules::is_path(judge, &folder, operand));
        let has_no_edits = is_just_stashed(judge, command, &options, &folder);
        rule.into_iter().filter(|_| !has_no_edits).for_each(|rule| judge.flag(rule));
        losses::note_losses(judge, command, &options, &folder, rule.is_some());
        losses::note_writes(judge, run, command, &options, &folder);
    }
    None
}

fn valued(command: &str) -> &'static str {
    match command {
        "push" => "-o --push-option --repo",
        "clean" => "-e --exclude",
        "checkout" | "switch" | "init" | "worktree" => "-b -B -c -C --orphan",
        "clone" => "-b -c -o --branch --depth",
        "restore" => "-s --so[urce]",
        "rebase" => "-x --ex[ec]",
        "apply" => "-p --directory --exclude --include",
        "archive" | "diff" => "-o --output",
        "commit" => "-m -F -C -c --message --file --author --trailer",
        _ => "-m --message",
    }
}

/// A test of credentials brings its own password, or its own helper in place of the user's.
fn asks_users_store(global: &Options, input: &str) -> bool {
    let helper = global.values("-c").filter_map(|setting| setting.strip_prefix("credential.helper=")).last();
    let start = &input[..input.floor_char_boundary(1000)];
    !start.contains("password=")
        && helper.is_none_or(|helper| !helper.is_empty() && !helper.contains("--file"))
}

fn within(folder: &str, path: &str) -> String {
    if path.starts_with('/') { path.into() } else { format!("{folder}/{path}") }
}

/// Inside double quotes or a heredoc, a message that mentions `$API_TOKEN` gets its value.
fn message(judge: &mut Judge, run: &Run, options: &Options) {
    let from_file = options.value("-F --file").map(|file| run.content(judge, file));
    let mut texts = options.values("-m --message").chain(from_file.as_deref());
    judge.flag_if(texts.any(secrets::holds_secret), COMMIT_SECRET);
}

fn commit(judge: &mut Judge, options: &Options, folder: &str) {
    // A path that starts with a colon is a pattern, and mostly one for what to leave out.
    for path in options.operands.iter().filter(|path| !path.starts_with(':')) {
        if judge.spend(folder.len()) {
            judge.commits(&within(folder, path));
        }
    }
    // Forcing a whole folder in takes the files that are ignored for being secret.
    let all = options.has("-A --all").then_some(&".");
    for path in options.operands.iter().chain(all).filter(|_| rules::is_forced(options)).take(16) {
        let env_file = within(folder, &format!("{path}/.env"));
        if judge.exists(&env_file) == Some(true) {
            judge.commits(&env_file);
        }
    }
}

/// Adding a folder takes a file of secrets that nobody has told git to ignore.
fn add_new_files(judge: &mut Judge, options: &Options, folder: &str) {
    let has_exceptions = options.operands.iter().any(|path| path.starts_with(':'))
        || judge.state.written.keys().any(|path| file_name(path) == ".gitignore");
    if has_exceptions || options.has("-u -p -i --update --patch --interactive") || judge.is_remote {
        return;
    }
    let all = (options.operands.is_empty() && options.has("-A --all")).then_some(&".");
    let may_be_folder = |path: &&&str| !file_name(path).trim_matches('.').contains('.');
    for path in options.operands.iter().chain(all).filter(may_be_folder).take(16) {
        for name in ENV_FILES {
            let Some(file) = judge.on_host(&normal(&within(folder, &format!("{path}/{name}")))) else {
                continue;
            };
            if (judge.place.is_new_to_git)(Path::new(&file)) {
                let reason = format!("`{}` {}: nothing ignores {name}", judge.subject, COMMIT_SECRET.effect);
                judge.add(COMMIT_SECRET.level, COMMIT_SECRET.name, reason);
            }
        }
    }
}

/// Whether the command checks out files where the call has just stashed every edit, as one does to try an old version.
fn is_just_stashed(judge: &mut Judge, command: &str, options: &Options, folder: &str) -> bool {
    let stashed_in = &mut judge.state.git.stashed_in;
    if command == "stash" && !options.is("list|show") {
        let takes_all = matches!(options.operands[..], [] | ["push"] | ["save", ..])
            && !options.has("-k -p -S --keep-index --patch --staged --pathspec-from-file");
        *stashed_in = takes_all.then(|| folder.into());
    }
    matches!(command, "checkout" | "restore") && stashed_in.as_deref() == Some(folder)
}

/// Whether the command only touches a scratch repository, which it may itself be making.
fn is_on_scratch(judge: &mut Judge, command: &str, options: &Options, folder: &str) -> bool {
    let made = match (command, &options.operands[..]) {
        ("init", []) => Some("."),
        ("init", [path]) | ("clone", [_, path]) | ("worktree", ["add", path, ..]) => Some(*path),
        _ => None,
    };
    let made = made.map(|path| normal(&within(folder, path))).filter(|path| judge.place.is_temporary(path));
    let scratch = &mut judge.state.git.scratch;
    scratch.extend(made.filter(|_| scratch.len() < MAX_SCRATCH_REPOSITORIES));
    let target = match (command, &options.operands[..]) {
        _ if scratch.is_empty() => return false,
        ("worktree", ["remove", path]) => within(folder, path),
        // What these do reaches a remote, or the repository that a worktree belongs to.
        ("push" | "send-pack" | "branch" | "stash" | "reflog" | "update-ref" | "gc" | "prune", _) => {
            return false;
        }
        _ => folder.into(),
    };
    scratch.iter().any(|repository| below(&normal(&target), repository).is_some())
}
