//! Runs git with the user's settings, within bounds, and with no way to ask anything.

use std::collections::BTreeMap;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use cordon_policy::text;
use cordon_skills::contents::{MAX_ENTRIES, MAX_SIZE};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

/// Far more than [`MAX_ENTRIES`] lines take. A small repository can list one tree within itself billions of times.
pub const MAX_LISTING: u64 = 64 << 20;

const MAX_ERRORS: u64 = 64 << 10;

/// The caller's variables, which lead git to their settings and credentials. Without them it has the daemon's.
pub type Environment = Option<BTreeMap<String, String>>;

#[derive(Debug, thiserror::Error)]
#[error("it is larger than {}MiB, or has more than {MAX_ENTRIES} files", MAX_SIZE >> 20)]
pub struct RepositoryTooLarge;

pub fn git(environment: &Environment) -> Command {
    let mut git = Command::new("git");
    if let Some(variables) = environment {
        git.env_clear().envs(variables);
    }
    for setting in
        ["core.hooksPath=/dev/null", "protocol.ext.allow=never", "maintenance.auto=false", "core.fsync=none"]
    {
        git.args(["-c", setting]);
    }
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
        git.env_remove(variable);
    }
    git.env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C").kill_on_drop(true);
    git
}

/// What is fetched is kept as one pack, so this bounds the download.
#[expect(unsafe_code, reason = "the standard library has no safe way to limit a child")]
pub fn limit_file_size(command: &mut Command) {
    use rustix::process::{Resource, Rlimit, setrlimit};
    // SAFETY: between fork and exec this makes one system call, and allocates nothing.
    unsafe {
        command.pre_exec(|| {
            // It fails only if the limit is lower already.
            let _ = setrlimit(Resource::Fsize, Rlimit { current: Some(MAX_SIZE), maximum: Some(MAX_SIZE) });
            Ok(())
        });
    }
}

/// Gives git's output, of at most `max` bytes. Dropping the future ends git.
pub async fn run(command: &mut Command, input: &[u8], max: u64) -> Result<Vec<u8>> {
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.context("can't run git\n  install it, or install the skill from a folder")?;
    let mut stdin = child.stdin.take().expect("it was piped");
    let write = async move { stdin.write_all(input).await };
    let output = read_up_to(child.stdout.take(), max + 1);
    let errors = read_up_to(child.stderr.take(), MAX_ERRORS);
    let (_, output, errors) = tokio::join!(write, output, errors);
    let status = child.wait().await?;
    let errors = text::line(&String::from_utf8_lossy(&errors), 400);
    // The limit on file size ends a child of git's, and git reports that only in words.
    let has_passed_limit = ["signal 25", "File too large"].iter().any(|sign| errors.contains(sign));
    ensure!(output.len() as u64 <= max && !has_passed_limit, RepositoryTooLarge);
    ensure!(
        status.success(),
        "git says: {errors}\n  check the name, and that `git clone` can fetch it without asking you anything; \
         add a key that has a passphrase with `ssh-add`"
    );
    Ok(output)
}

/// The pipe is closed afterwards, so that git doesn't wait to write more.
async fn read_up_to(pipe: Option<impl AsyncRead + Unpin>, max: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = pipe.expect("it was piped").take(max).read_to_end(&mut bytes).await;
    bytes
}
