//! What `cordon` does in a channel's container. The daemon trusts none of it.
//!
//! A chat's container runs a shell for the Shell view, and keeps one connection to the daemon open. The daemon writes a
//! [`Start`] to it, and it becomes that program's input and output. After the program's last line comes an [`Exit`].

use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Weak};
use std::thread::{sleep, spawn};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cordon_container::{PROGRAMS, SHELL};
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{SignalKind, signal};

/// `CORDON_HOME`, in the container.
pub(crate) const AGENT_HOME: &str = "/cordon/agent";

pub const FLAG: &str = "--in-workspace";

pub const CHAT: &str = "chat";
pub(crate) const CONNECTED: &str = "connected";
const DETACHED: &str = "detached";

/// The chat's socket, in the agent's folder.
pub const SOCKET: &str = "chat.sock";

const PAUSE: Duration = Duration::from_millis(100);

/// How long a program may take to end by itself once its daemon has gone.
const GRACE: Duration = Duration::from_secs(3);

const ERRORS_KEPT: usize = 2000;

#[derive(Serialize, Deserialize)]
pub struct Start {
    pub command: Vec<String>,
    pub variables: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exit {
    pub cordon_exit: i32,
    /// The end of the program's standard error.
    pub said: String,
}

pub fn command(arguments: &[&str]) -> Vec<String> {
    let program = format!("{PROGRAMS}/cordon");
    [program.as_str(), FLAG].iter().chain(arguments).map(|word| (*word).into()).collect()
}

/// Takes the arguments after [`FLAG`], and returns only if it fails.
pub fn run(arguments: &[String]) -> Result<()> {
    if std::env::var_os("CORDON_HOME").is_none_or(|home| home != AGENT_HOME) {
        bail!("{FLAG} is only for a channel's container");
    }
    let (program, arguments) = match arguments {
        [role] if role == CHAT => return serve_chats(),
        // Connecting may start the assistant, to ask it something.
        [role, _, program, arguments @ ..] if role == CONNECTED && is_parent_connecting() => {
            (program, arguments)
        }
        [role, name, program, arguments @ ..] if role == CONNECTED => {
            cordon_setup::connect_workspace(cordon_assistants::named(name)?)
                .context("can't give the assistant Cordon's hooks, so it was not started")?;
            (program, arguments)
        }
        // The terminal is the Shell view's.
        [role, program, arguments @ ..] if role == DETACHED => {
            rustix::process::setsid().map(|_| (program, arguments))?
        }
        _ => bail!("{FLAG} doesn't take these arguments"),
    };
    Err(Command::new(program).args(arguments).exec()).with_context(|| format!("can't start {program}"))
}

fn is_parent_connecting() -> bool {
    let words =
        std::fs::read(format!("/proc/{}/cmdline", std::os::unix::process::parent_id())).unwrap_or_default();
    words.split(|byte| *byte == 0).skip(1).take(2).eq([FLAG, CONNECTED].map(str::as_bytes))
}

fn serve_chats() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let _entered = runtime.enter();
    // Between two shells, keys would reach this process.
    let _ignored = [signal(SignalKind::interrupt())?, signal(SignalKind::quit())?];
    spawn(|| {
        let mut hosted: Vec<Weak<UnixStream>> = Vec::new();
        loop {
            let Ok((stream, start)) = offer() else {
                sleep(PAUSE);
                continue;
            };
            // An earlier daemon's program may hold the lock on the conversation that this one resumes.
            while hosted.iter().filter_map(Weak::upgrade).any(|earlier| is_unattended(&earlier)) {
                sleep(PAUSE);
            }
            let stream = Arc::new(stream);
            hosted.retain(|earlier| earlier.strong_count() > 0);
            hosted.push(Arc::downgrade(&stream));
            spawn(move || host(&stream, start));
        }
    });
    loop {
        Command::new(SHELL[0]).args(&SHELL[1..]).status().context("can't start a shell")?;
        sleep(PAUSE);
    }
}

fn offer() -> Result<(UnixStream, Start)> {
    let mut stream = UnixStream::connect(Path::new(AGENT_HOME).join(SOCKET))?;
    let mut line = Vec::new();
    // What follows the line is the program's.
    while line.last() != Some(&b'\n') {
        stream.read_exact(std::slice::from_mut(line.push_mut(0)))?;
    }
    Ok((stream, serde_json::from_slice(&line)?))
}

fn is_unattended(stream: &UnixStream) -> bool {
    poll(&mut [PollFd::new(stream, PollFlags::HUP)], Some(&Timespec::default())) == Ok(1)
}

fn host(mut stream: &UnixStream, start: Start) -> Result<()> {
    let exit =
        attend(stream, start).unwrap_or_else(|error| Exit { cordon_exit: 126, said: format!("{error:#}") });
    stream.set_nonblocking(false)?;
    write!(stream, "\n{}\n", serde_json::to_string(&exit)?)?;
    Ok(stream.shutdown(std::net::Shutdown::Both)?)
}

fn attend(stream: &UnixStream, Start { command: words, variables }: Start) -> Result<Exit> {
    let launcher = command(&[DETACHED]);
    let end = || stream.try_clone().map(OwnedFd::from);
    let mut child = Command::new(&launcher[0])
        .args(&launcher[1..])
        .args(words)
        .envs(variables)
        .stdin(end()?)
        .stdout(end()?)
        .stderr(Stdio::piped())
        .spawn()?;
    let mut errors = child.stderr.take().expect("it was piped");
    let said = Arc::new(Mutex::new(Vec::new()));
    let kept = said.clone();
    spawn(move || {
        let mut piece = [0; 4096];
        while let Ok(length @ 1..) = errors.read(&mut piece) {
            let mut kept = kept.lock();
            let surplus = (kept.len() + length).saturating_sub(ERRORS_KEPT);
            kept.extend(&piece[..length]);
            kept.drain(..surplus);
        }
    });
    let group = Pid::from_child(&child);
    let mut unattended = Duration::ZERO;
    let status = loop {
        sleep(PAUSE);
        if let Some(status) = child.try_wait()? {
            break status;
        } else if is_unattended(stream) {
            unattended += PAUSE;
        }
        if unattended > GRACE {
            let _ =
                kill_process_group(group, if unattended > GRACE * 2 { Signal::KILL } else { Signal::TERM });
        }
    };
    let said = String::from_utf8_lossy(&said.lock()).into_owned();
    Ok(Exit { cordon_exit: status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1), said })
}
