//! What runs in a container before its job, and how the daemon talks to that.
//!
//! Every job starts in the same way: a process gets the job's streams and its [`protocol::JobSpec`] through a socket, and
//! becomes the job. Under bubblewrap that process is one of Cordon's own programs, and the daemon holds the socket and
//! watches the limits. Podman and Docker may run in a virtual machine, which no socket reaches. There this crate's static
//! program, the supervisor, does the daemon's part inside the container.

pub mod channels;
pub mod descriptors;
pub mod frame;
#[cfg(target_os = "linux")]
mod handover;
#[cfg(target_os = "linux")]
mod job;
#[cfg(target_os = "linux")]
pub mod network;
#[cfg(target_os = "linux")]
mod probe;
pub mod protocol;
#[cfg(target_os = "linux")]
pub mod usage;

/// Gives an exit code if the flag names something that [`protocol::PROGRAM`] does in a container.
#[cfg(target_os = "linux")]
pub fn run(flag: &str) -> Option<u8> {
    let done = match flag {
        protocol::ENTER_CONTAINER => handover::send().and_then(|()| job::exec()),
        protocol::EXEC_JOB => job::exec(),
        protocol::PROBE => probe::run().map(|()| 0),
        _ => return None,
    };
    Some(done.unwrap_or_else(|error| {
        eprintln!("cordon: {error}");
        protocol::CANNOT_RUN
    }))
}
