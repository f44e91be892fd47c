//! Turns this process into the job. The job's streams and then its [`JobSpec`] arrive on the standard input, perhaps long
//! after the process has started.

use std::io::{self, ErrorKind, Read};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::fs::Mode;
use rustix::process::{Resource, Rlimit};

use crate::descriptors;
use crate::protocol::{self, CANNOT_RUN, JobSpec, NOT_FOUND};

/// Returns only if the job could not be started, with the code that a shell gives for that.
pub fn exec() -> io::Result<u8> {
    leave_keyring();
    let [input, output, errors] = descriptors::receive(io::stdin())?;
    let mut encoded = Vec::new();
    io::stdin().read_to_end(&mut encoded)?;
    let spec: JobSpec = protocol::decode(&encoded)?;
    if spec.has_terminal {
        // It fails only for a process that leads a session already.
        let _ = rustix::process::setsid();
        rustix::process::ioctl_tiocsctty(&input)?;
    }
    rustix::stdio::dup2_stdin(input)?;
    rustix::stdio::dup2_stdout(output)?;
    rustix::stdio::dup2_stderr(errors)?;

    rustix::process::umask(Mode::from_raw_mode(spec.umask));
    lower_limit(Resource::Core, 0);
    lower_limit(Resource::Fsize, spec.max_file_size);
    if let Some(max_tasks) = spec.max_tasks {
        lower_limit(Resource::Nproc, max_tasks);
    }
    std::env::set_current_dir(&spec.directory).map_err(|error| {
        io::Error::other(format!("can't enter {} in the container: {error}", spec.directory.display()))
    })?;

    let (program, arguments) = spec.command.split_first().ok_or(ErrorKind::InvalidInput)?;
    let error = Command::new(program).args(arguments).env_clear().envs(spec.variables).exec();
    if error.kind() == ErrorKind::NotFound {
        eprintln!("{program}: command not found");
        return Ok(NOT_FOUND);
    }
    eprintln!("{program}: {error}");
    Ok(CANNOT_RUN)
}

fn lower_limit(resource: Resource, limit: u64) {
    // It fails only if the limit is lower already.
    let _ = rustix::process::setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) });
}

/// No namespace covers the session's keyring, in which logins may be kept.
#[expect(unsafe_code, reason = "no library that is linked here wraps this call")]
fn leave_keyring() {
    // SAFETY: with a null name, the call reads and writes none of this process's memory.
    unsafe { libc::syscall(libc::SYS_keyctl, libc::KEYCTL_JOIN_SESSION_KEYRING, std::ptr::null::<u8>()) };
}
