//! Gives the daemon a hold on a bubblewrap container, so that it can watch and end it from outside.

use std::io;
use std::net::{Ipv4Addr, TcpListener};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, PidfdFlags};

use crate::descriptors;
use crate::protocol::PROXY_PORT;

/// Sends the container's first process, its root, its mounts and the proxy's listener on the standard input.
pub fn send() -> io::Result<()> {
    let open = |path: &str, flags| rustix::fs::open(path, flags | OFlags::CLOEXEC, Mode::empty());
    let init = rustix::process::pidfd_open(Pid::INIT, PidfdFlags::empty())?;
    let root = open("/", OFlags::PATH)?;
    let mounts = open("/proc/self/ns/mnt", OFlags::RDONLY)?;
    let proxy = TcpListener::bind((Ipv4Addr::LOCALHOST, PROXY_PORT))?;
    descriptors::send(io::stdin(), &[init, root, mounts, proxy.into()])
}
