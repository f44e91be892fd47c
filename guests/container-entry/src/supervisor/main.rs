//! The supervisor: the first process in a Podman or Docker container. It runs one job within its limits, carries the job's
//! streams and connections over its own, and ends with the daemon. It is linked statically, so it runs in any image.

#[cfg(target_os = "linux")]
mod privileges;
#[cfg(target_os = "linux")]
mod processes;
#[cfg(target_os = "linux")]
mod resident;
#[cfg(target_os = "linux")]
mod serve;
#[cfg(target_os = "linux")]
mod streams;
#[cfg(target_os = "linux")]
mod survey;

use std::process::ExitCode;

#[cfg(target_os = "linux")]
fn main() -> ExitCode {
    let flag = std::env::args().nth(1).unwrap_or_default();
    // The supervisor signals every process that it can, which must be only a container's.
    if flag == cordon_container_entry::protocol::SUPERVISE && rustix::process::getpid().is_init() {
        return serve::run();
    } else if flag == cordon_container_entry::protocol::RESIDE {
        return resident::run();
    }
    cordon_container_entry::run(&flag).map_or_else(refuse, ExitCode::from)
}

#[cfg(not(target_os = "linux"))]
fn main() -> ExitCode {
    refuse()
}

fn refuse() -> ExitCode {
    eprintln!(
        "cordon: this must be the first process of a Linux container; give it a PID namespace of its own"
    );
    ExitCode::FAILURE
}
