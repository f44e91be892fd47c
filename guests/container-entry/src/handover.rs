//! Gives the daemon a hold on a bubblewrap container, so that it can watch and end it from outside.

use std::io;

use rustix::fs::{Mode, OFlags};
use rustix::net::RecvFlags;
use rustix::process::{Pid, PidfdFlags};

use crate::descriptors;
use crate::network::Sockets;

/// Sends the container's first process, its root, its mounts and its [`Sockets`] on the standard input.
/// The daemon answers with the number of the job's granted ports, and gets a socket for each.
pub fn send() -> io::Result<()> {
    let open = |path: &str, flags| rustix::fs::open(path, flags | OFlags::CLOEXEC, Mode::empty());
    let init = rustix::process::pidfd_open(Pid::INIT, PidfdFlags::empty())?;
    let root = open("/", OFlags::PATH)?;
    let mounts = open("/proc/self/ns/mnt", OFlags::RDONLY)?;
    let Sockets { proxy, name_server, routes } = Sockets::new()?;
    descriptors::send(io::stdin(), &[init, root, mounts, proxy, name_server, routes])?;
    // A buffered read would take the next message too, and lose its descriptors.
    let mut ports = [0; 2];
    rustix::net::recv(io::stdin(), &mut ports, RecvFlags::WAITALL)?;
    (0..u16::from_be_bytes(ports)).try_for_each(|_| descriptors::send(io::stdin(), &[Sockets::for_port()?]))
}
