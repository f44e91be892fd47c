//! `cordon hook`, as a program that links no runtime, since assistants start it on every event.

use std::process::ExitCode;

fn main() -> ExitCode {
    let assistant = std::env::args_os().nth(1).unwrap_or_default();
    cordon_client::hook::run(
        &assistant.to_string_lossy(),
        std::env::current_exe().map(|own| own.with_file_name("cordon")),
    )
}
