//! Runs children so that each ends, with all that it started, at its timeout, at Ctrl+C, or when this process dies.

mod family;
mod relay;

use std::fs::File;
use std::io::{IsTerminal, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, test_kill_process_group};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};

use self::relay::Relay;

/// Each line of its input lists the groups that are alive. The input ends when this process does, however that happens.
const WATCHER: &str = r#"while read -r line; do groups=$line; done
[ -n "$groups" ] && kill -s TERM -- $groups; [ -n "$groups" ] && sleep 1 && kill -s KILL -- $groups"#;

const TICK: Duration = Duration::from_millis(100);

/// For new groups below the children, of which the watcher must know.
const LOOK_EVERY: Duration = Duration::from_secs(1);

/// A program that prints without end must not fill the disk.
const MAX_OUTPUT: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    TimedOut,
    Flooded,
}

impl Exit {
    /// As a shell and `timeout` give them.
    pub fn code(self) -> i32 {
        match self {
            Self::Code(code) => code,
            Self::TimedOut => 124,
            Self::Flooded => 1,
        }
    }

    /// None for a success.
    pub fn fault(self) -> Option<String> {
        match self {
            Self::Code(0) => None,
            Self::Code(code) => Some(format!("it exited with {code}")),
            Self::TimedOut => Some("it ran out of time".into()),
            Self::Flooded => Some("it printed more than 1GiB".into()),
        }
    }
}

pub struct Job<'a> {
    pub command: Command,
    pub directory: &'a Path,
    pub input: Option<File>,
    pub output: &'a File,
    pub errors: &'a File,
    pub deadline: Option<Instant>,
}

pub struct Supervisor {
    is_interrupted: Arc<AtomicBool>,
    /// While it is set, Ctrl+C ends this process at once.
    is_asking: Arc<AtomicBool>,
    signals: UnixStream,
    watcher: Child,
    /// Each child leads one. Those of earlier children stay until they are found empty.
    sessions: Vec<Pid>,
    /// As the watcher was told them.
    groups: Vec<Pid>,
    last_look: Instant,
}

impl Supervisor {
    /// The lock is held until the last child has ended.
    pub fn new(lock: File) -> Result<Self> {
        let (is_interrupted, is_asking) = (Arc::default(), Arc::default());
        let (signals, sender) = UnixStream::pair()?;
        // Under `nohup` it is ignored, and must stay so.
        let hang_up = std::io::stderr().is_terminal().then_some(SIGHUP);
        for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up) {
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&is_asking))?;
            signal_hook::flag::register(signal, Arc::clone(&is_interrupted))?;
        }
        for signal in [SIGINT, SIGTERM, SIGCHLD] {
            signal_hook::low_level::pipe::register(signal, sender.try_clone()?)?;
        }
        signals.set_nonblocking(true)?;
        let mut watcher = Command::new("/bin/sh");
        watcher.args(["-c", WATCHER]).current_dir("/").process_group(0);
        let watcher = watcher.stdin(Stdio::piped()).stdout(lock).stderr(Stdio::null()).spawn()?;
        Ok(Self {
            is_interrupted,
            is_asking,
            signals,
            watcher,
            sessions: Vec::new(),
            groups: Vec::new(),
            last_look: Instant::now(),
        })
    }

    pub fn check(&self) -> Result<(), Interrupted> {
        if self.is_interrupted.load(Ordering::SeqCst) { Err(Interrupted) } else { Ok(()) }
    }

    /// Ctrl+C also reaches git, whose failure then says nothing.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        self.check().err().map_or(error, Into::into)
    }

    pub fn asking<T>(&self, ask: impl FnOnce() -> T) -> T {
        self.is_asking.store(true, Ordering::SeqCst);
        let answer = ask();
        self.is_asking.store(false, Ordering::SeqCst);
        answer
    }

    /// Gives the terminal to a program, and with it Ctrl+C.
    pub fn hand_over(&self, mut command: Command, directory: &Path) -> Result<()> {
        place(&mut command, directory).status().with_context(|| cannot_start(&command))?;
        self.is_interrupted.store(false, Ordering::SeqCst);
        Ok(())
    }

    /// Calls `tick` ten times a second.
    pub fn run(&mut self, job: Job, mut tick: impl FnMut()) -> Result<Exit> {
        let Job { mut command, directory, input, output, errors, deadline } = job;
        self.check()?;
        let ((printed, its_output), (complained, its_errors)) = (Relay::to(output)?, Relay::to(errors)?);
        place(&mut command, directory)
            .stdin(input.map_or(Stdio::null(), Into::into))
            .stdout(its_output)
            .stderr(its_errors);
        let mut child = family::found(&mut command).with_context(|| cannot_start(&command))?;
        drop(command);
        let (leader, mut relays, mut last_tick) =
            (Pid::from_child(&child), [printed, complained], Instant::now());
        self.sessions.push(leader);
        self.groups.push(leader);
        self.tell_watcher();
        let mut follow = || loop {
            if let Some(status) = child.try_wait()? {
                return anyhow::Ok(Exit::Code(
                    status.code().unwrap_or(128 + status.signal().unwrap_or_default()),
                ));
            }
            self.check()?;
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(Exit::TimedOut);
            } else if relays.iter().map(|relay| relay.size).sum::<u64>() > MAX_OUTPUT {
                return Ok(Exit::Flooded);
            } else if last_tick.elapsed() >= TICK {
                last_tick = Instant::now();
                tick();
            }
            if self.last_look.elapsed() >= LOOK_EVERY {
                (self.groups, self.last_look) = (family::groups(&mut self.sessions), Instant::now());
                self.tell_watcher();
            }
            relay::await_any(&relays, &self.signals, TICK);
            let _ = self.signals.read(&mut [0; 64]);
            relays.iter_mut().try_for_each(Relay::pass_on)?;
        };
        let exit = follow();
        if !matches!(exit, Ok(Exit::Code(_))) {
            family::end(vec![leader]);
            let _ = child.try_wait();
        }
        let finished = relays.into_iter().try_for_each(Relay::finish);
        exit.and_then(|exit| finished.map(|()| exit))
    }

    /// Ends what earlier children left running.
    pub fn sweep(&mut self) {
        family::end(std::mem::take(&mut self.sessions));
        self.groups.clear();
        self.tell_watcher();
    }

    fn tell_watcher(&mut self) {
        self.groups.retain(|group| test_kill_process_group(*group).is_ok());
        let line: String = self.groups.iter().map(|group| format!("-{} ", group.as_raw_pid())).collect();
        let _ = self.watcher.stdin.as_mut().map(|input| input.write_all((line + "\n").as_bytes()));
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.sweep();
        let _ = self.watcher.wait();
    }
}

/// A run that one of git's hooks started must not lead its steps to the user's index.
fn place<'a>(command: &'a mut Command, directory: &Path) -> &'a mut Command {
    for name in cordon_git::LOCATION_VARIABLES {
        if command.get_envs().all(|(own, _)| own != name) {
            command.env_remove(name);
        }
    }
    command.current_dir(directory).env("PWD", directory)
}

fn cannot_start(command: &Command) -> String {
    format!("can't start {}", command.get_program().display())
}
