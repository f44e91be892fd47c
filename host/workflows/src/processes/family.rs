//! All that a child has started. That is its session, and whatever descends from that: assistants start each command in a
//! session of its own. A daemon, which leaves both, is not part of it.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getsid, kill_process_group, setsid};

/// Between asking a child to end and killing it.
const GRACE: Duration = Duration::from_secs(3);

struct Process {
    id: Pid,
    parent: Pid,
    group: Pid,
    session: Pid,
}

/// Starts it as the leader of a session, which has no terminal.
#[expect(unsafe_code, reason = "the standard library can't start a session")]
pub fn found(command: &mut Command) -> io::Result<Child> {
    // SAFETY: between fork and exec this calls only setsid.
    unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) }.spawn()
}

/// The process groups of these sessions' families. Drops the sessions that are empty.
pub fn groups(sessions: &mut Vec<Pid>) -> Vec<Pid> {
    let mut others = running();
    let mut members: Vec<_> = others.extract_if(.., |own| sessions.contains(&own.session)).collect();
    sessions.retain(|session| members.iter().any(|own| own.session == *session));
    while let Some(below) = others.iter().position(|own| members.iter().any(|member| member.id == own.parent))
    {
        members.push(others.swap_remove(below));
    }
    let mut groups: Vec<_> = members.iter().map(|own| own.group).collect();
    groups.sort_by_key(|group| group.as_raw_pid());
    groups.dedup();
    groups
}

pub fn end(mut sessions: Vec<Pid>) {
    if sessions.is_empty() {
        return;
    }
    let (groups, start) = (groups(&mut sessions), Instant::now());
    let send = |signal| groups.iter().for_each(|group| _ = kill_process_group(*group, signal));
    [Signal::TERM, Signal::CONT].into_iter().for_each(send);
    while !groups.is_empty()
        && start.elapsed() < GRACE * 2
        && running().iter().any(|own| groups.contains(&own.group))
    {
        if start.elapsed() > GRACE {
            send(Signal::KILL);
        }
        std::thread::sleep(GRACE / 150);
    }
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
    let pid = |word: &str| Pid::from_raw(word.parse().ok().filter(|number| *number > 0)?);
    let parse = |line: &String| match line.split_whitespace().take(5).collect::<Vec<_>>()[..] {
        [id, state, parent, group, ref rest @ ..] if !state.starts_with('Z') => {
            let id = pid(id)?;
            // The `ps` of macOS doesn't tell the session.
            let session = rest.first().map_or_else(|| getsid(Some(id)).ok(), |word| pid(word))?;
            Some(Process { id, parent: pid(parent)?, group: pid(group)?, session })
        }
        _ => None,
    };
    lines.iter().filter_map(parse).collect()
}
