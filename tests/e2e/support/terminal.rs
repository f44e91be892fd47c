//! Runs a command on a terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::process::Command;
use std::ptr::null_mut;

/// Types each answer once its question has appeared. Gives the exit code and all that the terminal was sent.
pub fn converse(mut command: Command, exchanges: &[(&str, &str)]) -> (i32, String) {
    let (mut terminal, program_end) = open();
    command
        .env("TERM", "xterm")
        .stdin(program_end.try_clone().unwrap())
        .stdout(program_end.try_clone().unwrap())
        .stderr(program_end);
    let mut child = command.spawn().unwrap();
    drop(command);
    let (mut shown, mut answered, mut exchanges) = (Vec::new(), 0, exchanges.iter().peekable());
    let mut buffer = [0; 4096];
    loop {
        if !is_readable(&terminal) {
            child.kill().unwrap();
            panic!("it waits for an answer that the test doesn't have:\n{}", String::from_utf8_lossy(&shown));
        }
        let Ok(read @ 1..) = terminal.read(&mut buffer) else { break };
        shown.extend_from_slice(&buffer[..read]);
        if let Some((_, answer)) =
            exchanges.next_if(|(question, _)| String::from_utf8_lossy(&shown[answered..]).contains(question))
        {
            answered = shown.len();
            writeln!(terminal, "{answer}").unwrap();
        }
    }
    let shown = String::from_utf8_lossy(&shown).into_owned();
    assert_eq!(exchanges.next(), None, "this was never asked:\n{shown}");
    (child.wait().unwrap().code().unwrap(), shown)
}

/// Gives up after two minutes.
#[expect(unsafe_code, reason = "the standard library can't read with a time limit")]
fn is_readable(terminal: &File) -> bool {
    let mut wanted = libc::pollfd { fd: terminal.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the pointer is to one valid entry.
    unsafe { libc::poll(&mut wanted, 1, 120_000) != 0 }
}

#[expect(unsafe_code, reason = "the standard library has no terminals")]
fn open() -> (File, OwnedFd) {
    let (mut ours, mut theirs) = (0, 0);
    // SAFETY: the two pointers are valid, the rest may be null, and on success both descriptors are ours alone.
    let (ours, theirs) = unsafe {
        assert_eq!(libc::openpty(&mut ours, &mut theirs, null_mut(), null_mut(), null_mut()), 0);
        (File::from_raw_fd(ours), OwnedFd::from_raw_fd(theirs))
    };
    // The copies are closed when another test starts a process.
    (ours.try_clone().unwrap(), theirs.try_clone().unwrap())
}
