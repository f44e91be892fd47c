//! A Docker or Podman container that is running, and the streams to its supervisor.

use std::convert::Infallible;
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use cordon_container_entry::channels::{Channels, STREAMS, forward};
use cordon_container_entry::descriptors;
use cordon_container_entry::frame::Kind;
use cordon_container_entry::protocol::{self, JobSpec, KILLED, Outcome, exit_code};
use cordon_egress::proxy::{self, Network, Target};
use cordon_policy::Limit;
use tokio::io::{BufReader, DuplexStream};
use tokio::net::UnixListener;
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStdout};
use tokio::sync::{Mutex, mpsc};
use tokio_util::task::AbortOnDropHandle;

use super::cli::{Cli, PATIENCE};
use crate::backend::{Container, limit_of, stderr_of};
use crate::job::Streams;
use crate::network::target_of;
use crate::scratch::Scratch;
use crate::terminal;

/// The connections that the proxy serves, and those that wait for it.
const MAX_CHANNELS: usize = proxy::MAX_CONNECTIONS * 4;

/// The container ends when its input does, so it can't outlive the daemon.
pub struct OciContainer {
    pub cli: Cli,
    pub name: String,
    pub child: Child,
    pub from_container: BufReader<ChildStdout>,
    /// None once the container has been told to end.
    pub channels: Option<Channels>,
    /// Where the container gets a pane's own terminal, if it runs on this kernel.
    pub terminal_socket: Option<(UnixListener, Scratch)>,
    /// Whether the supervisor has said that all other processes have ended.
    pub has_ended: bool,
}

#[async_trait]
impl Container for OciContainer {
    fn is_waiting(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    async fn run(&mut self, spec: &JobSpec, streams: Streams, network: Network) -> Result<Result<u8, Limit>> {
        let channels = self.channels.as_ref().context("a container runs one job")?;
        channels.send(Kind::Start, 0, &protocol::encode(spec)?);
        let [input, output, errors] = STREAMS.map(|channel| channels.open(channel));
        let passing = async {
            if let Some((socket, _)) = &self.terminal_socket {
                return Ok(descriptors::send(socket.accept().await?.0, &[streams.input])?);
            } else if spec.has_terminal {
                let resized =
                    |size| drop(protocol::encode(&size).map(|size| channels.send(Kind::Resize, 0, &size)));
                return terminal::relay(streams.input, input, output, resized).await;
            }
            let feeding = forward(pipe::Receiver::from_owned_fd(streams.input)?, input);
            let _feeding = AbortOnDropHandle::new(tokio::spawn(feeding));
            // If a reader leaves, the job finds its own pipe closed.
            tokio::join!(
                forward(output, pipe::Sender::from_owned_fd(streams.output)?),
                forward(errors, pipe::Sender::from_owned_fd(streams.errors)?)
            );
            Ok(())
        };
        let (exited, mut outcomes) = mpsc::channel(1);
        let finishing = async {
            passing.await?;
            outcomes.recv().await.context("the job has no outcome")
        };
        let (connected, connections) = mpsc::channel(MAX_CHANNELS);
        let connections = Mutex::new(connections);
        let accept =
            || async { connections.lock().await.recv().await.ok_or(std::io::ErrorKind::NotConnected.into()) };
        let ended = tokio::select! {
            outcome = finishing => outcome,
            Err(error) = receive(channels, &mut self.from_container, &connected, &exited) => Err(error),
            never = proxy::serve(network, accept) => match never {},
        };
        let error = match ended {
            Ok(outcome) => {
                self.has_ended = true;
                return Ok(outcome.map_err(limit_of));
            }
            Err(error) => error,
        };
        self.channels = None;
        // Only the engine's own limit on memory kills the supervisor.
        let status = tokio::time::timeout(PATIENCE, self.child.wait()).await;
        if exit_code(status.with_context(|| self.cli.no_answer())??) == KILLED {
            return Ok(Err(Limit::Memory));
        }
        bail!(
            "{} lost the container before its job ended: {}: {error:#}\n  look for the cause with: cordon doctor",
            self.cli.name,
            stderr_of(&mut self.child).await
        )
    }

    async fn end(&mut self) -> Result<()> {
        self.channels = None;
        if self.has_ended {
            return Ok(());
        }
        if let Err(error) = self.cli.ask(&["rm", "--force", &self.name], PATIENCE).await {
            // The engine removes one that has ended.
            let filter = format!("name={}", self.name);
            let running = self.cli.ask(&["ps", "--quiet", "--filter", &filter], PATIENCE).await?;
            ensure!(running.trim().is_empty(), error);
        }
        Ok(())
    }
}

impl Drop for OciContainer {
    fn drop(&mut self) {
        let mut remove = std::process::Command::new(&self.cli.program);
        remove.args(["rm", "--force", &self.name]);
        remove.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        std::thread::spawn(move || remove.status());
    }
}

/// Serves the channels, and passes on each new connection to the proxy and the job's outcome.
async fn receive(
    channels: &Channels,
    from_container: &mut BufReader<ChildStdout>,
    connected: &mpsc::Sender<(Target, DuplexStream)>,
    exited: &mpsc::Sender<Outcome>,
) -> Result<Infallible> {
    loop {
        let frame = channels.receive(from_container).await?;
        match frame.kind {
            Kind::Open => {
                let target = target_of(protocol::decode(&frame.data)?);
                drop(
                    channels.accept(frame.channel, MAX_CHANNELS).map(|end| connected.try_send((target, end))),
                );
            }
            Kind::Exit => exited.try_send(protocol::decode(&frame.data)?)?,
            other => bail!("the container sent a {other:?} frame out of turn"),
        }
    }
}
