//! What the functions of these languages' standard libraries do.

use super::calls::Value;
use super::tokens::Language;
use crate::options::is_among;
use crate::paths::Use;
use crate::shell::SPLIT;

/// These run a command, whatever they belong to.
const RUNNERS: &str = "system popen Popen check_call check_output getoutput execSync execFile \
    execFileSync spawnSync shell_exec passthru";

pub enum Effect {
    Shell(String),
    Program(Vec<String>),
    /// With whether it is recursive.
    Remove(String, bool),
    Touch(String, Use),
    /// With the marks of the secrets that are printed.
    Print(String),
    EndlessForks,
}

pub fn function(
    language: Language,
    owner: &str,
    name: &str,
    first: String,
    others: &[Value],
) -> Option<Effect> {
    let is_list = first.starts_with(SPLIT);
    let runs = match name {
        "run" | "call" => owner == "subprocess" || is_list,
        "exec" | "spawn" => {
            is_among(owner, "child_process cp") || owner.is_empty() && language != Language::Python
        }
        _ => is_among(name, RUNNERS),
    };
    let known_others = || others.iter().map_while(Option::as_deref);
    let mode = known_others().next().unwrap_or_default();
    let is_files = is_among(owner, "os shutil fs fse promises File FileUtils Deno")
        || owner.is_empty() && language != Language::Python;
    Some(match name {
        _ if runs && (is_list || !first.contains(' ')) => {
            let words = [&*first].into_iter().chain(known_others()).flat_map(|item| item.split(SPLIT));
            Effect::Program(words.filter(|word| !word.is_empty()).map(Into::into).collect())
        }
        _ if runs => Effect::Shell(first),
        _ if is_list => return None,
        "rmtree" | "remove_tree" | "rm_rf" | "rm_r" | "rmSync" | "removeSync" | "rmdirSync" => {
            Effect::Remove(first, true)
        }
        "rm" if is_files => Effect::Remove(first, true),
        "remove" | "unlink" | "unlinkSync" | "delete" if is_files => Effect::Remove(first, false),
        "move" | "mv" | "rename" | "renameSync" | "moveSync" | "replace" if is_files => {
            command(&["mv", &first, known_others().next()?])
        }
        "copy" | "copy2" | "copyfile" | "copyFile" | "copyFileSync" | "cp" if is_files => {
            command(&["cp", &first, known_others().next()?])
        }
        "copytree" | "cpSync" | "copySync" | "cp_r" if is_files => {
            command(&["cp", "-rT", &first, known_others().next()?])
        }
        "truncate" | "truncateSync" | "createWriteStream" | "writeTextFile" | "writeTextFileSync"
            if is_files =>
        {
            Effect::Touch(first, Use::Write)
        }
        "write" if owner == "Bun" => Effect::Touch(first, Use::Write),
        "open" if mode.starts_with('a') => Effect::Touch(first, Use::Append),
        "open" if mode.starts_with('w') || mode.contains('+') => Effect::Touch(first, Use::Write),
        "open" | "readFile" | "readFileSync" | "file_get_contents" => Effect::Touch(first, Use::Read),
        "appendFileSync" => Effect::Touch(first, Use::Append),
        "writeFile" | "writeFileSync" | "file_put_contents" => Effect::Touch(first, Use::Write),
        "read" | "write" if owner == "File" => {
            Effect::Touch(first, if name == "read" { Use::Read } else { Use::Write })
        }
        _ => return None,
    })
}

/// The command that does what a call does.
fn command(words: &[&str]) -> Effect {
    Effect::Program(words.iter().map(|&word| word.into()).collect())
}

/// Those of Python's `Path`.
pub fn method(name: &str, path: String, arguments: &[Value]) -> Option<Effect> {
    match name {
        // A string's `replace` has two arguments.
        "rename" | "replace" if let [Some(target)] = arguments => Some(command(&["mv", &path, target])),
        "open"
            if let [Some(mode), ..] = arguments
                && mode.starts_with('w') =>
        {
            Some(Effect::Touch(path, Use::Write))
        }
        "read_text" | "read_bytes" => Some(Effect::Touch(path, Use::Read)),
        "write_text" | "write_bytes" => Some(Effect::Touch(path, Use::Write)),
        "unlink" => Some(Effect::Remove(path, false)),
        _ => None,
    }
}
