//! A container can't tell what a job looked for and didn't find. Its arguments and its last errors usually can.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cordon_container::{Job, Root};
use cordon_home::files::resolve;
use cordon_policy::{Access, Capability, Gate, Limit, Limits, Refusal, text};
use cordon_sandbox::FileGate;
use regex::Regex;

use super::notes::Notes;

const MAX_PATHS: usize = 64;

/// What a container has of its own.
const INSIDE: [&str; 9] = ["/usr", "/etc", "/opt", "/bin", "/sbin", "/lib", "/dev", "/proc", "/cordon"];

const UNREACHED: [&str; 6] =
    ["No such file", "Permission denied", "Read-only file system", "ENOENT", "EACCES", "EROFS"];

const READ_ONLY: [&str; 2] = ["Read-only file system", "EROFS"];

/// Each pattern's first group that matched is the name of what is missing, and the command installs it.
static MISSING: LazyLock<[(Regex, Option<&str>); 3]> = LazyLock::new(|| {
    let compile = |pattern: &str| {
        Regex::new(&pattern.replace("NAME", "([A-Za-z0-9_@][A-Za-z0-9_@+./-]{0,60})")).expect("it is valid")
    };
    [
        (compile("No module named '?NAME"), Some("pip install")),
        (compile("Cannot find (?:module|package) 'NAME'"), Some("npm install -g")),
        (
            compile(
                "NAME: (?:command )?not found|env: .?NAME.?: No such file|spawn(?:Sync)? NAME ENOENT|_execute_child(?s:.*)No such file or directory: 'NAME'",
            ),
            None,
        ),
    ]
});

pub struct Hints {
    gate: Gate,
    files: FileGate,
    arguments: Vec<String>,
    directory: PathBuf,
    own_files: PathBuf,
    roots: Vec<Root>,
    limits: Limits,
    user: PathBuf,
}

impl Hints {
    pub fn new(job: &Job, files: FileGate, user: &Path) -> Self {
        Self {
            gate: job.network.gate.clone(),
            arguments: job.command.clone(),
            directory: job.directory.clone(),
            own_files: job.files.1.clone(),
            roots: job.roots.clone(),
            limits: job.limits.clone(),
            user: user.into(),
            files,
        }
    }

    pub fn explain(&mut self, code: u8, errors: &str, notes: &Notes) {
        let arguments = std::mem::take(&mut self.arguments);
        // Even if it succeeded: what it wrote to its own /tmp is gone.
        let named = arguments.iter().map(|argument| {
            argument.strip_prefix('-').and_then(|option| Some(option.split_once('=')?.1)).unwrap_or(argument)
        });
        let outside =
            named.filter(|argument| code != 0 || argument.starts_with('/') || argument.starts_with("../"));
        let failures = errors.lines().filter(|line| UNREACHED.iter().any(|sign| line.contains(sign)));
        let quoted = failures.flat_map(|line| {
            let is_write = READ_ONLY.iter().any(|sign| line.contains(sign));
            // A shell doesn't quote the name.
            let pieces = line
                .split(['\'', '"', ':', '‘', '’'])
                .map(|piece| piece.trim().trim_start_matches("cannot create "));
            pieces.filter(|piece| piece.contains(['/', '.'])).map(move |piece| (piece, is_write))
        });
        for (path, is_write) in outside.map(|path| (path, false)).chain(quoted).take(MAX_PATHS) {
            self.explain_path(path, is_write, code, notes);
        }
        if code != 0 {
            self.explain_missing(errors, notes);
        }
    }

    fn explain_path(&mut self, named: &str, is_write: bool, code: u8, notes: &Notes) {
        let path = resolve(&self.directory.join(named));
        if is_write && path.starts_with(&self.own_files) {
            return notes.refuse(format!(
                "{} tried to write {}, and its own folder is read-only\n  run it from the project's folder, or give it a full path there",
                self.gate.extension(),
                text::line(named, 200)
            ));
        }
        let is_inside = INSIDE.iter().any(|own| path.starts_with(own)) && !path.starts_with(&self.user);
        let is_granted = self.roots.iter().any(|root| path.starts_with(&root.path));
        let is_host_path = path.parent().is_some_and(|parent| parent.is_dir() && parent.parent().is_some());
        if is_inside
            || path.starts_with(&self.own_files)
            || !is_host_path
            || is_granted && !is_write && (code == 0 || !path.exists())
        {
            return;
        }
        // A word that is no file is a path only if it is written as one.
        let access = if path.exists() && !is_write { Access::Read } else { Access::Write };
        if let (Err(refusal), true) =
            (self.files.check(&path, access), is_write || path.exists() || named.starts_with(['/', '.']))
        {
            notes.refuse(refusal.to_string());
        }
    }

    fn explain_missing(&self, errors: &str, notes: &Notes) {
        let name = self.gate.extension();
        let grant = match self.gate.grants().contains(&Capability::Packages) {
            true => String::new(),
            false => format!("\n  for that the user must first allow: cordon ext grant {name} packages"),
        };
        // A runaway is refused more processes before it is seen.
        if ["Cannot fork", "fork: retry", "Resource temporarily unavailable", "can't start new thread"]
            .iter()
            .any(|sign| errors.contains(sign))
        {
            return notes.refuse(
                Refusal::over_limit(name, "start more processes", Limit::Processes, &self.limits).to_string(),
            );
        }
        if errors.contains("ts:") && errors.contains("SyntaxError")
            || errors.contains("ERR_UNKNOWN_FILE_EXTENSION")
        {
            return notes.tell(format!(
                "the Node.js in the container of {name} may be too old for TypeScript\n  \
                 add a runner with: cordon skill exec {name} -- npm install -g tsx{grant}"
            ));
        }
        for (pattern, installer) in MISSING.iter() {
            let Some(missing) =
                pattern.captures(errors).and_then(|found| found.iter().skip(1).flatten().next())
            else {
                continue;
            };
            let missing = missing.as_str();
            return notes.tell(match installer {
                Some(installer) => format!(
                    "the container of {name} lacks the module `{missing}`\n  \
                     install the package that has it with: cordon skill exec {name} -- {installer} PACKAGE{grant}"
                ),
                None => format!(
                    "the container of {name} has no program `{missing}`\n  \
                     install it for the whole system (or in the image, with Docker or Podman), or, if pip or npm has it, \
                     with: cordon skill exec {name} -- pip install PACKAGE{grant}"
                ),
            });
        }
    }
}
