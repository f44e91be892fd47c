//! The small jobs that Cordon's programs do around a container. Each has a socket to the daemon as its standard input.

mod mount;
mod prefetch;

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use cordon_container_entry::descriptors;
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

pub(crate) use self::mount::CAUGHT_UP;
pub(crate) use self::prefetch::{TOUCH, TOUCH_TIME};

/// Mounts a live view at the folder that follows.
pub(crate) const MOUNT_VIEW: &str = "--mount-view";
/// Runs the command that follows where a live view is mounted.
pub(crate) const IN_VIEW: &str = "--in-view";

/// Takes a program's arguments. Gives an exit code if they name one of these jobs.
pub fn run(arguments: &[OsString]) -> Option<u8> {
    let (flag, rest) = arguments.split_first()?;
    let done = match (flag.to_str()?, rest) {
        (MOUNT_VIEW, [folder]) => mount::run(folder.as_ref()),
        (IN_VIEW, [program, arguments @ ..]) => {
            enter_view().and_then(|()| Err(Command::new(program).args(arguments).exec()))
        }
        (flag, []) => return cordon_container_entry::run(flag),
        _ => return None,
    };
    Some(u8::from(done.inspect_err(|error| eprintln!("{error}")).is_err()))
}

fn enter_view() -> io::Result<()> {
    use std::os::fd::AsFd;
    let [users, mounts] = descriptors::receive(io::stdin())?;
    if rustix::fs::fstat(&users)?.st_ino != rustix::fs::stat("/proc/self/ns/user")?.st_ino {
        move_into_link_name_space(users.as_fd(), Some(LinkNameSpaceType::User))?;
    }
    Ok(move_into_link_name_space(mounts.as_fd(), Some(LinkNameSpaceType::Mount))?)
}
