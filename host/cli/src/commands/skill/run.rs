use std::env;
use std::ffi::OsString;
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use cordon_client::Client;
use cordon_home::files::resolve;
use cordon_home::{Home, Location};
use cordon_policy::{ExtensionName, Principal, text};
use cordon_protocol::plugin::SESSION_VARIABLE;
use cordon_protocol::skill::frame::FrameKind;
use cordon_protocol::skill::{RUN_TOOL, RunRequest, Stopped};
use serde_json::{Value, json};
use signal_hook::consts::SIGINT;
use signal_hook::iterator::Signals;

use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// Cordon's home, as a stub names it
    #[arg(long, hide = true)]
    home: Option<OsString>,
    #[arg(long, hide = true, num_args = 3, conflicts_with = "home")]
    xdg: Vec<OsString>,
    name: ExtensionName,
    /// The script's path in the skill, or for `exec` a program, and then its arguments
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true, value_name = "WORDS")]
    words: Vec<String>,
}

pub enum What {
    Script,
    Command,
}

/// It doesn't return once the job has run, and exits with the job's code.
pub fn run(Args { home, xdg, name, mut words }: Args, what: What) -> Result<()> {
    let pinned = home
        .map(|home| vec!["--home".into(), home])
        .or((!xdg.is_empty()).then(|| [vec!["--xdg".into()], xdg].concat()));
    let user = cordon_home::user_folder()?;
    let home = Home::at(Location::from_arguments(&pinned.unwrap_or_default(), &user)?, user);
    let copies = [resolve(&home.skills()), resolve(&home.plugins())];
    let is_in_copy = |path: &Path| copies.iter().any(|copies| path.starts_with(copies));
    let directory = env::current_dir().ok();
    if directory.as_deref().is_some_and(is_in_copy) {
        // A skill's instructions often start in its own folder, which is no project.
        let _ = earlier_folders().find(|folder| !is_in_copy(&resolve(folder))).map(env::set_current_dir);
    }
    // Assistants know the skill's files by links, which its container lacks.
    for word in words.iter_mut().filter(|word| word.starts_with('/')) {
        let real = resolve(Path::new(word));
        if is_in_copy(&real) {
            *word = real.to_string_lossy().into();
        }
    }
    let script = matches!(what, What::Script).then(|| words.remove(0));
    let directory = directory.map(|folder| folder.to_string_lossy().into());
    let session = env::var(SESSION_VARIABLE).ok();
    let request = RunRequest { script, arguments: words, directory, session };

    if rustix::termios::tcgetpgrp(io::stderr()) == Ok(rustix::process::getpgrp()) {
        explain_an_interrupt()?;
    }
    let mut out = Sink::new(io::stdout());
    let mut errors = Sink::new(io::stderr());
    let client = Client::new(home, Principal::Agent, env::current_exe);
    let finished = client.run_skill(&name, &request, input(), |kind, data| {
        if kind == FrameKind::Errors { errors.put(data) } else { out.put(data) }
    });
    let finished = finished.map_err(|error| explain_a_sandbox(error, as_tool(&name, &request)))?;
    finished.notes.iter().for_each(|note| output::note(format!("cordon: {note}")));
    std::process::exit(finished.code.into())
}

pub fn stop(name: &ExtensionName) -> Result<()> {
    let client = crate::connect::client(Principal::Agent)?;
    let stopped = client.send::<Stopped>("POST", &format!("/api/skills/{name}/stop"), &());
    let stopped = stopped.map_err(|error| {
        explain_a_sandbox(error, json!({ "skill": name, "action": "stop", "script": "" }))
    })?;
    output::note(stopped.in_words(name));
    Ok(())
}

/// The arguments with which the MCP tool does the same.
fn as_tool(name: &ExtensionName, RunRequest { script, arguments, directory, .. }: &RunRequest) -> Value {
    let action = if script.is_some() { "run" } else { "exec" };
    let mut words = script.iter().chain(arguments);
    let first = words.next();
    let directory = directory.as_deref().unwrap_or_default();
    json!({ "skill": name, "action": action, "script": first, "arguments": Vec::from_iter(words), "directory": directory })
}

fn explain_a_sandbox(error: anyhow::Error, call: Value) -> anyhow::Error {
    match error.root_cause().downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) => anyhow!(
            "{error:#}\n  an assistant's own sandbox can cut a command off from Cordon: call the MCP tool {RUN_TOOL} instead, \
             or ask to run this command outside that sandbox, where the script still gets a container\n  \
             the tool's arguments for this command, with `stdin` for any input: {call}"
        ),
        _ => error,
    }
}

/// The daemon stops the job when this process ends, and by then nobody is left to tell.
fn explain_an_interrupt() -> io::Result<()> {
    let mut interrupts = Signals::new([SIGINT])?;
    std::thread::spawn(move || {
        interrupts.forever().next();
        output::note(
            "\ncordon: stopped, so any changes that it made to files are rolled back; see: cordon undo --list",
        );
        signal_hook::low_level::emulate_default_handler(SIGINT)
    });
    Ok(())
}

/// Where the shell was before, and then where the programs that started this one are.
fn earlier_folders() -> impl Iterator<Item = PathBuf> {
    let parent_of = |pid: &u32| {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
        parent.trim().parse().ok().filter(|&parent| parent > 1)
    };
    let ancestors = std::iter::successors(Some(std::os::unix::process::parent_id()), parent_of);
    let theirs = ancestors.filter_map(|pid| std::fs::read_link(format!("/proc/{pid}/cwd")).ok());
    env::var_os("OLDPWD").map(PathBuf::from).filter(|folder| folder.is_absolute()).into_iter().chain(theirs)
}

/// Reading a terminal from the background would stop this process.
fn input() -> Box<dyn Read + Send> {
    let is_in_background =
        rustix::termios::tcgetpgrp(io::stdin()).is_ok_and(|group| group != rustix::process::getpgrp());
    if is_in_background { Box::new(io::empty()) } else { Box::new(io::stdin()) }
}

/// Passes bytes on as they are, but to a terminal without escape sequences.
struct Sink<W> {
    writer: W,
    /// For a terminal: the start of a character whose end has not come yet.
    unfinished: Option<Vec<u8>>,
}

impl<W: Write + IsTerminal> Sink<W> {
    fn new(writer: W) -> Self {
        Self { unfinished: writer.is_terminal().then(Vec::new), writer }
    }

    fn put(&mut self, data: &[u8]) -> io::Result<()> {
        match &mut self.unfinished {
            None => self.writer.write_all(data)?,
            Some(held) => {
                held.extend_from_slice(data);
                let unfinished = held.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
                let rest = held.split_off(held.len() - unfinished);
                self.writer.write_all(text::printable(&String::from_utf8_lossy(held)).as_bytes())?;
                *held = rest;
            }
        }
        self.writer.flush()
    }
}
