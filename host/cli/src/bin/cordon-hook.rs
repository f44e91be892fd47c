//! `cordon hook`, as a program that links no runtime, since assistants start it on every event.

use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    cordon_client::hook::run(&arguments, || Ok(std::env::current_exe()?.with_file_name("cordon"))).into()
}
