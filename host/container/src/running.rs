//! A job from its start to its end, within its limits.

use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use cordon_policy::{Limit, text};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::Child;

use crate::proxy::{self, Listener};
use crate::workspace::Workspace;
use crate::{Job, Profile, Streams, scratch};

const FIRST_LOOK: Duration = Duration::from_millis(250);

/// Measuring folders takes at most one part in this many of the time.
const LOOK_RARELY: u32 = 10;

pub struct Running {
    /// The back end's own program, whose errors are piped.
    pub child: Child,
    pub proxy: Listener,
    pub inside: Inside,
}

/// A hold on the container's processes.
pub enum Inside {
    #[cfg(target_os = "linux")]
    Bubblewrap(crate::bubblewrap::Namespaces),
    Oci(crate::oci::Lifeline),
}

impl Job {
    /// At its memory and processes. A pane may be open for days.
    pub(crate) fn look_every(&self) -> Duration {
        Duration::from_millis(if self.has_terminal { 200 } else { 50 })
    }
}

impl Running {
    /// Gives the exit code, or the limit that was passed, once nothing in the container is alive.
    pub async fn finish(
        mut self,
        job: &Arc<Job>,
        workspace: &Arc<Workspace>,
        streams: Streams,
    ) -> Result<(Result<u8, Limit>, Inside)> {
        let Streams { errors, input, output } = streams;
        drop((input, output));
        let errors = tokio::spawn(pass_on(self.child.stderr.take(), errors));
        let is_strict = matches!(job.profile, Profile::Strict);
        let ended = tokio::select! {
            status = self.child.wait() => {
                let status = status?;
                Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
            }
            () = tokio::time::sleep(job.limits.duration(Limit::Time)), if !job.has_terminal => Err(Limit::Time),
            limit = self.inside.overuse(job), if is_strict => Err(limit),
            limit = overfilled(job, workspace), if is_strict => Err(limit),
            () = proxy::serve(&self.proxy, job) => unreachable!("it serves until it is dropped"),
        };
        // What the job left running could otherwise change its files while they are read.
        let killed_for = self.inside.end(ended == Ok(137)).await?;
        self.child.kill().await?;
        if ended.is_ok() {
            let _ = errors.await;
        }
        Ok((killed_for.map_or(ended, Err), self.inside))
    }
}

impl Inside {
    async fn overuse(&self, job: &Job) -> Limit {
        match self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(namespaces) => namespaces.overuse(&job.limits, job.look_every()).await,
            // Its first process keeps those limits.
            Self::Oci(_) => std::future::pending().await,
        }
    }

    async fn end(&mut self, was_killed: bool) -> Result<Option<Limit>> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(namespaces) => namespaces.end().await.map(|()| None),
            Self::Oci(lifeline) => lifeline.end(was_killed).await,
        }
    }
}

async fn pass_on(from: Option<tokio::process::ChildStderr>, to: OwnedFd) {
    if let Some((mut from, mut to)) = from.zip(pipe::Sender::from_owned_fd(to).ok()) {
        let _ = tokio::io::copy(&mut from, &mut to).await;
    }
}

/// Why a back end's program ended before the job started.
pub async fn last_words(child: &mut Child) -> anyhow::Error {
    let mut said = Vec::new();
    if let Some(errors) = child.stderr.take() {
        let _ =
            tokio::time::timeout(Duration::from_secs(5), errors.take(16 << 10).read_to_end(&mut said)).await;
    }
    anyhow::anyhow!("{}", text::line(&String::from_utf8_lossy(&said), 500))
}

async fn overfilled(job: &Arc<Job>, workspace: &Arc<Workspace>) -> Limit {
    let (mut pause, least) = (FIRST_LOOK, job.look_every() * 5);
    loop {
        tokio::time::sleep(pause).await;
        let (job, workspace, start) = (job.clone(), workspace.clone(), Instant::now());
        let look = move || {
            let (write, home) = (job.limits.get(Limit::Write), job.limits.get(Limit::Home));
            let is_over = (workspace.growth(write) > write).then_some(Limit::Write);
            is_over.or_else(|| (scratch::size_of(&job.home, home) > home).then_some(Limit::Home))
        };
        if let Ok(Some(limit)) = tokio::task::spawn_blocking(look).await {
            return limit;
        }
        pause = FIRST_LOOK.max(least).max(start.elapsed() * LOOK_RARELY);
    }
}
