//! Compiles in a child process. A large component takes gigabytes, which only ending a process gives back,
//! and a stranger's component that crashes or stalls the compiler must not take the daemon along.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cordon_policy::text;
use rustix::process::{Resource, Rlimit, setrlimit};

/// CPython takes seven seconds on two cores.
const TIME_LIMIT: Duration = Duration::from_secs(600);
const MEMORY_LIMIT: u64 = 8 << 30;

/// The ending of a file that holds one of the Node runner's heaps, and no component.
pub const HEAP_ENDING: &str = "heap";

/// Starts the child and waits for it. Dropping the future ends the child.
pub async fn compile(component: &Path, compiled: &Path) -> Result<()> {
    // On Linux this is the running program even after an upgrade has replaced its file.
    let program =
        if cfg!(target_os = "linux") { PathBuf::from("/proc/self/exe") } else { std::env::current_exe()? };
    let mut child = tokio::process::Command::new(program)
        .arg0("cordon")
        .args(["daemon", "compile"])
        .args([component, compiled])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .context("can't start the compiler")?;
    let _lifeline = child.stdin.take();
    let output = tokio::time::timeout(TIME_LIMIT, child.wait_with_output()).await;
    let output = output.context("it took more than ten minutes to compile")??;
    let message = String::from_utf8_lossy(&output.stderr);
    match output.status.code() {
        Some(0) => Ok(()),
        Some(1) => bail!(text::line(message.trim_start_matches("error: "), 600)),
        _ => bail!("the compiler crashed on it ({}): {}", output.status, text::line(&message, 300)),
    }
}

/// What the child runs.
pub fn run(component: &Path, compiled: &Path) -> Result<()> {
    // Only the daemon holds the other end, so this ends when the daemon does, however that happens.
    std::thread::spawn(|| {
        let _ = std::io::stdin().read(&mut [0]);
        std::process::exit(2);
    });
    // It fails where the limit is lower already.
    let _ = setrlimit(Resource::Data, Rlimit { current: Some(MEMORY_LIMIT), maximum: Some(MEMORY_LIMIT) });
    let content = std::fs::read(component)?;
    let native = match component.extension() {
        Some(ending) if ending == HEAP_ENDING => cordon_sandbox::compile_heap(&content)?,
        _ => cordon_sandbox::compile(&content).context("it is not a valid component")?,
    };
    cordon_home::files::replace(compiled, &native, 0o600)
}
