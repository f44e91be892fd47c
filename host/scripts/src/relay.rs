//! Passes a run's input and output between its caller and its pipes.

use std::os::fd::OwnedFd;

use cordon_container::{CatchUp, Streams};
use cordon_protocol::skill::frame::FrameKind;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

const PIECE: usize = 64 << 10;

/// How much of the end of a job's errors is searched for a hint's cause.
const TAIL: usize = 8 << 10;

/// A piece of what a run sends its caller.
pub struct Frame {
    pub kind: FrameKind,
    pub data: Vec<u8>,
}

/// The caller's side of a run's streams.
pub struct Relay<R> {
    pub input: R,
    pub output: mpsc::Sender<Frame>,
    /// Each is cancelled once nobody reads the output, or the errors. The job then finds that pipe closed.
    pub unread: [CancellationToken; 2],
}

impl<R: AsyncRead + Unpin> Relay<R> {
    /// Gives what `run` does, and the last of the job's errors.
    pub(crate) async fn around<T>(
        self,
        catch_up: &CatchUp,
        run: impl AsyncFnOnce(Streams) -> T,
    ) -> anyhow::Result<(T, String)> {
        let (input, to_job) = std::io::pipe()?;
        let (from_job, output) = std::io::pipe()?;
        let (errors_from_job, errors) = std::io::pipe()?;
        let streams = Streams { input: input.into(), output: output.into(), errors: errors.into() };
        let running = async {
            tokio::join!(
                run(streams),
                pass_on(from_job.into(), FrameKind::Output, &self.output, &self.unread[0]),
                pass_on(errors_from_job.into(), FrameKind::Errors, &self.output, &self.unread[1]),
            )
        };
        tokio::select! {
            (ran, _, errors) = running => Ok((ran, String::from_utf8_lossy(&errors).into())),
            never = feed(self.input, to_job.into(), catch_up) => match never {},
        }
    }
}

/// A job need not read all its input.
async fn feed(
    mut input: impl AsyncRead + Unpin,
    job: OwnedFd,
    catch_up: &CatchUp,
) -> std::convert::Infallible {
    let mut piece = Vec::with_capacity(PIECE);
    if let Ok(mut job) = pipe::Sender::from_owned_fd(job) {
        loop {
            let has_more = matches!(input.read_buf(&mut piece).await, Ok(1..));
            catch_up.wait().await;
            if !has_more || job.write_all(&piece).await.is_err() {
                break;
            }
            piece.clear();
        }
    }
    std::future::pending().await
}

/// Gives the last of what it passed on.
async fn pass_on(
    job: OwnedFd,
    kind: FrameKind,
    output: &mpsc::Sender<Frame>,
    unread: &CancellationToken,
) -> Vec<u8> {
    let mut tail = Vec::new();
    let Ok(mut job) = pipe::Receiver::from_owned_fd(job) else { return tail };
    loop {
        let mut piece = Vec::with_capacity(PIECE);
        if !matches!(unread.run_until_cancelled(job.read_buf(&mut piece)).await, Some(Ok(1..))) {
            return tail;
        }
        tail.extend_from_slice(&piece[piece.len().saturating_sub(TAIL)..]);
        tail.drain(..tail.len().saturating_sub(TAIL));
        if output.send(Frame { kind, data: piece }).await.is_err() {
            return tail;
        }
    }
}
