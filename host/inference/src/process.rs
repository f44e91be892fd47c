//! An assistant's process on the host. It and all that it starts end with the call, or with the daemon.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use cordon_protocol::transcript::INFERENCE_VARIABLE;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::process::Command;

use crate::MAX_ANSWER;

pub struct Ended {
    pub is_success: bool,
    pub output: String,
    pub errors: String,
}

impl Ended {
    /// Some echo the question before they say what went wrong.
    pub fn last_words(&self) -> &str {
        let last = |printed| str::lines(printed).map(str::trim).rfind(|line| !line.is_empty());
        last(&self.errors).or(last(&self.output)).unwrap_or("it ended and printed nothing")
    }
}

pub async fn run(
    program: &Path,
    arguments: &[String],
    variables: &[(String, String)],
    folder: &Path,
    input: String,
) -> Result<Ended> {
    // Its input ends when this function does, however that happens. It then ends the group.
    let mut watcher = Command::new("/bin/sh");
    watcher.args(["-c", "read -r _; kill -s KILL 0"]).process_group(0);
    let mut watcher = watcher.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let (lifeline, group) = (watcher.stdin.take(), watcher.id().context("/bin/sh ended at once")?);

    let mut command = Command::new(program);
    cordon_assistants::plain::INHERITED.iter().fold(&mut command, Command::env_remove);
    command.args(arguments).envs(variables.iter().cloned()).env(INFERENCE_VARIABLE, "1").current_dir(folder);
    command.process_group(group as i32).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().with_context(|| format!("can't start {}", program.display()))?;
    let streams = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((to, output), errors) = streams.expect("they were piped");
    let exit = async move {
        let status = child.wait().await?;
        // What it left running would keep its output open.
        drop(lifeline);
        Ok(status.success())
    };
    talk(exit, input, to, output, errors).await
}

/// `exit` says whether the program succeeded.
pub async fn talk(
    exit: impl Future<Output = Result<bool>>,
    input: String,
    mut to: impl AsyncWrite + Unpin,
    output: impl AsyncRead + Unpin,
    errors: impl AsyncRead + Unpin,
) -> Result<Ended> {
    let write = async move {
        // If it doesn't read, its exit tells why.
        let _ = to.write_all(input.as_bytes()).await;
        Ok(())
    };
    let (is_success, output, errors, ()) = tokio::try_join!(exit, read(output), read(errors), write)?;
    Ok(Ended { is_success, output, errors })
}

async fn read(stream: impl AsyncRead + Unpin) -> Result<String> {
    let mut printed = Vec::new();
    ensure!(
        stream.take(MAX_ANSWER as u64 + 1).read_to_end(&mut printed).await? <= MAX_ANSWER,
        "it printed more than 4MiB"
    );
    Ok(String::from_utf8_lossy(&printed).into_owned())
}
