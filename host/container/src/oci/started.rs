//! A Docker or Podman container that is running, and the streams to its first process.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use cordon_egress::proxy::{self, Network};
use cordon_policy::Limit;
use serde::Deserialize;
use tokio::io::{AsyncWriteExt, BufReader, DuplexStream};
use tokio::net::UnixListener;
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStdout};
use tokio::sync::{Mutex, mpsc};

use super::channels::{self, Channels, frame};
use super::{Oci, PATIENCE};
use crate::backend::{Container, exit_code, last_words};
use crate::environment::Start;
use crate::{Scratch, Streams, descriptors, terminal};

const KILLED: u8 = 137;

/// The container ends when its input does, so it can't outlive the daemon.
pub struct Started {
    pub engine: Oci,
    pub name: String,
    pub child: Child,
    pub from_container: BufReader<ChildStdout>,
    /// None once it has been told to end.
    pub channels: Option<Channels>,
    /// Where the container gets a pane's own terminal, if it runs on this kernel.
    pub terminal_socket: Option<(UnixListener, Scratch)>,
    /// Whether the first process has said that all the others have ended.
    pub has_ended: bool,
}

#[derive(Deserialize)]
struct Exit {
    code: u8,
    limit: Option<Limit>,
}

#[async_trait]
impl Container for Started {
    fn is_waiting(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    async fn run(&mut self, start: &Start, streams: Streams, network: Network) -> Result<Result<u8, Limit>> {
        let channels = self.channels.as_mut().context("a container runs one job")?;
        let frames = channels.frames.clone();
        frames.send(frame(channels::START, 0, &serde_json::to_vec(start)?))?;
        let [mut input, output, errors] = [0, 1, 2].map(|channel| channels.open(channel));
        let passing = async {
            if let Some((socket, _)) = &self.terminal_socket {
                return Ok(descriptors::send(socket.accept().await?.0, &[streams.input])?);
            } else if start.has_terminal {
                let resized = |size: [u16; 2]| {
                    drop(frames.send(frame(channels::RESIZE, 0, size.map(u16::to_be_bytes).as_flattened())))
                };
                return terminal::relay(streams.input, input, output, resized).await;
            }
            let mut from_caller = pipe::Receiver::from_owned_fd(streams.input)?;
            let feeding = async {
                let _ = tokio::io::copy(&mut from_caller, &mut input).await;
                let _ = input.shutdown().await;
                std::future::pending().await
            };
            tokio::select! {
                passed = async { tokio::try_join!(pass_on(output, streams.output), pass_on(errors, streams.errors)) } => passed.map(drop),
                never = feeding => never,
            }
        };
        let (connections, accepted) = mpsc::channel(proxy::MAX_CONNECTIONS * 8);
        let accepted = Mutex::new(accepted);
        let accept =
            || async { accepted.lock().await.recv().await.ok_or(std::io::ErrorKind::NotConnected.into()) };
        let ended = tokio::select! {
            ended = async { tokio::try_join!(channels.serve(&mut self.from_container, connections), passing) } => ended,
            never = proxy::serve(network, accept) => match never {},
        };
        match ended {
            Ok((said, ())) => {
                let Exit { code, limit } = serde_json::from_slice(&said)?;
                self.has_ended = true;
                Ok(limit.map_or(Ok(code), Err))
            }
            Err(error) => {
                self.channels = None;
                // Only the engine's own limit on memory kills the first process.
                let is_silent = error.is::<std::io::Error>();
                if is_silent && exit_code(tokio::time::timeout(PATIENCE, self.child.wait()).await??) == KILLED
                {
                    return Ok(Err(Limit::Memory));
                }
                Err(error.context(last_words(&mut self.child).await).context("the container broke off"))
            }
        }
    }

    async fn end(&mut self) -> Result<()> {
        self.channels = None;
        if self.has_ended {
            return Ok(());
        }
        if let Err(error) = self.engine.ask(&["rm", "--force", &self.name], PATIENCE).await {
            // The engine removes one that has ended.
            let running = self
                .engine
                .ask(&["ps", "--quiet", "--filter", &format!("name={}", self.name)], PATIENCE)
                .await?;
            ensure!(running.trim().is_empty(), error);
        }
        Ok(())
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        let mut remove = std::process::Command::new(&self.engine.program);
        remove
            .args(["rm", "--force", &self.name])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        std::thread::spawn(move || remove.status());
    }
}

/// If the reader leaves, the job finds its own pipe closed.
async fn pass_on(mut from_job: DuplexStream, to_caller: std::os::fd::OwnedFd) -> Result<()> {
    let _ = tokio::io::copy(&mut from_job, &mut pipe::Sender::from_owned_fd(to_caller)?).await;
    Ok(())
}
