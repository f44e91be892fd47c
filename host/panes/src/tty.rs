//! A pane's terminal device, which knows how its program reads.

use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};
use rustix::termios::{LocalModes, tcgetattr};

/// While a program reads by lines, the system drops the rest of a longer one without a word.
pub const MAX_LINE: usize = if cfg!(target_os = "linux") { 4095 } else { 1023 };

#[derive(Debug, Clone, Copy, Default)]
pub struct Tty {
    pub reads_lines: bool,
    pub echoes: bool,
    pub has_unread: bool,
}

impl Tty {
    /// One that can't be opened counts as reading by lines, which is the careful choice.
    pub fn at(path: &str) -> Self {
        let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let read = |device: OwnedFd| {
            let modes = tcgetattr(&device)?.local_modes;
            Ok(Self {
                reads_lines: modes.contains(LocalModes::ICANON),
                echoes: modes.contains(LocalModes::ECHO),
                has_unread: rustix::io::ioctl_fionread(&device)? > 0,
            })
        };
        rustix::fs::open(path, flags, Mode::empty()).and_then(read).unwrap_or(Self {
            reads_lines: true,
            echoes: true,
            has_unread: false,
        })
    }
}
