//! Runs children so that each ends, with all that it started, at its timeout, at Ctrl+C, or when this process dies.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, test_kill_process_group, waitpid};
use signal_hook::consts::{SIGCHLD, SIGINT, SIGTERM, SIGTTIN, SIGTTOU};

/// Each line of its input lists the groups that are alive. The input ends when this process does, however that happens.
const WATCHER: &str = r#"while read -r line; do groups=$line; done
[ -n "$groups" ] && kill -s TERM -- $groups; [ -n "$groups" ] && sleep 1 && kill -s KILL -- $groups"#;

const TICK: Duration = Duration::from_millis(100);

/// Between asking a child to end and killing it.
const GRACE: Duration = Duration::from_secs(3);

/// A program that prints without end must not fill the disk.
const MAX_OUTPUT: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    TimedOut,
    WantedTerminal,
    Flooded,
}

impl Exit {
    /// As a shell and `timeout` give them.
    pub fn code(self) -> i32 {
        match self {
            Self::Code(code) => code,
            Self::TimedOut => 124,
            Self::WantedTerminal | Self::Flooded => 1,
        }
    }

    /// None for a success.
    pub fn fault(self) -> Option<String> {
        match self {
            Self::Code(0) => None,
            Self::Code(code) => Some(format!("it exited with {code}")),
            Self::TimedOut => Some("it ran out of time".into()),
            Self::WantedTerminal => {
                Some("it tried to use the terminal, as for a password, and has none".into())
            }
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
    /// The child's, and those in which earlier ones left something running.
    groups: Vec<Pid>,
}

impl Supervisor {
    /// The lock is held until the last child has ended.
    pub fn new(lock: File) -> Result<Self> {
        let (is_interrupted, is_asking) = (Arc::default(), Arc::default());
        let (signals, sender) = UnixStream::pair()?;
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&is_asking))?;
            signal_hook::flag::register(signal, Arc::clone(&is_interrupted))?;
        }
        for signal in [SIGINT, SIGTERM, SIGCHLD] {
            signal_hook::low_level::pipe::register(signal, sender.try_clone()?)?;
        }
        signals.set_read_timeout(Some(TICK))?;
        let mut watcher = Command::new("/bin/sh");
        watcher.args(["-c", WATCHER]).current_dir("/").process_group(0);
        let watcher = watcher.stdin(Stdio::piped()).stdout(lock).stderr(Stdio::null()).spawn()?;
        Ok(Self { is_interrupted, is_asking, signals, watcher, groups: Vec::new() })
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
        place(&mut command, directory).process_group(0).stdin(input.map_or(Stdio::null(), Into::into));
        command.stdout(output.try_clone()?).stderr(errors.try_clone()?);
        let child = Pid::from_child(&command.spawn().with_context(|| cannot_start(&command))?);
        self.groups.push(child);
        self.tell_watcher();
        let mut last_tick = Instant::now();
        let exit = loop {
            let status =
                waitpid(Some(child), WaitOptions::NOHANG | WaitOptions::UNTRACED)?.map(|(_, status)| status);
            let code = status
                .and_then(|own| own.exit_status().or(own.terminating_signal().map(|signal| 128 + signal)));
            let stop = status.and_then(|own| own.stopping_signal());
            if let Some(code) = code {
                break Ok(Exit::Code(code));
            } else if let Err(interrupted) = self.check() {
                break Err(interrupted);
            } else if matches!(stop, Some(SIGTTIN | SIGTTOU)) {
                break Ok(Exit::WantedTerminal);
            } else if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                break Ok(Exit::TimedOut);
            } else if last_tick.elapsed() >= TICK {
                if output.metadata()?.len() + errors.metadata()?.len() > MAX_OUTPUT {
                    break Ok(Exit::Flooded);
                }
                last_tick = Instant::now();
                tick();
            }
            let _ = self.signals.read(&mut [0; 64]);
        };
        if !matches!(exit, Ok(Exit::Code(_))) {
            stop(&[child]);
        }
        self.groups.retain(|group| test_kill_process_group(*group).is_ok());
        self.tell_watcher();
        Ok(exit?)
    }

    /// Ends what earlier children left running.
    pub fn sweep(&mut self) {
        self.groups.retain(|group| test_kill_process_group(*group).is_ok());
        stop(&std::mem::take(&mut self.groups));
        self.tell_watcher();
    }

    fn tell_watcher(&mut self) {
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

/// Assistants start each command in a group of its own, so their descendants' groups are ended too.
fn stop(groups: &[Pid]) {
    if groups.is_empty() {
        return;
    }
    let (all, mut groups) = (running(), groups.iter().map(|group| group.as_raw_pid()).collect::<Vec<_>>());
    let is_in = |pid: i32, groups: &[i32]| all.iter().any(|own| own.id == pid && groups.contains(&own.group));
    while let Some(below) = all.iter().find(|own| !groups.contains(&own.group) && is_in(own.parent, &groups))
    {
        groups.push(below.group);
    }
    let send = |signal| {
        let others = groups.iter().filter_map(|group| Pid::from_raw(*group));
        others
            .filter(|group| *group != rustix::process::getpgrp())
            .for_each(|group| _ = kill_process_group(group, signal));
    };
    let start = Instant::now();
    [Signal::TERM, Signal::CONT].into_iter().for_each(send);
    while start.elapsed() < GRACE * 2 && running().iter().any(|own| groups.contains(&own.group)) {
        if start.elapsed() > GRACE {
            send(Signal::KILL);
        }
        std::thread::sleep(TICK / 5);
    }
    groups.iter().for_each(|leader| _ = waitpid(Pid::from_raw(*leader), WaitOptions::NOHANG));
}

struct Process {
    id: i32,
    parent: i32,
    group: i32,
}

/// Without those that have ended and wait to be collected.
fn running() -> Vec<Process> {
    let lines: Vec<String> = if cfg!(target_os = "linux") {
        let read = |entry: std::fs::DirEntry| {
            let stat = std::fs::read(entry.path().join("stat")).ok()?;
            Some(format!(
                "{} {}",
                entry.file_name().to_str()?,
                String::from_utf8_lossy(&stat).rsplit_once(')')?.1
            ))
        };
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
    } else {
        let listed = Command::new("ps")
            .args(["-A", "-o", "pid=", "-o", "state=", "-o", "ppid=", "-o", "pgid="])
            .output();
        String::from_utf8_lossy(&listed.map(|own| own.stdout).unwrap_or_default())
            .lines()
            .map(Into::into)
            .collect()
    };
    let parse = |line: &String| match line.split_whitespace().take(4).collect::<Vec<_>>()[..] {
        [id, state, parent, group] if !state.starts_with('Z') => {
            Some(Process { id: id.parse().ok()?, parent: parent.parse().ok()?, group: group.parse().ok()? })
        }
        _ => None,
    };
    lines.iter().filter_map(parse).collect()
}
