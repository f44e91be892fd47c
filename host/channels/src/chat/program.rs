//! An assistant's program in the chat's container, as lines of JSON. `inside.rs` is the other end.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use cordon_policy::text;
use futures::StreamExt;
use serde::Deserialize;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixListener;
use tokio::net::unix::OwnedReadHalf;
use tokio::sync::mpsc;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use uuid::Uuid;

use cordon_workspace::inside::{Exit, SOCKET, Start};

/// A line may hold an image.
const MAX_LINE: usize = 64 << 20;

/// Lines that wait for a program which doesn't read.
const MAX_UNSENT: usize = 1024;

const OFFER_PATIENCE: Duration = Duration::from_secs(30);

/// How long a program gets to save its conversation and run its last hooks.
const END_PATIENCE: Duration = Duration::from_secs(5);

/// The socket of a channel's container, with that container's lifetime.
#[derive(Default)]
pub struct Doors(tokio::sync::Mutex<Option<(Uuid, UnixListener)>>);

/// The connection to a running program. Once it is dropped, the container ends the program.
pub struct Program {
    lines: FramedRead<OwnedReadHalf, AnyDelimiterCodec>,
    unsent: mpsc::Sender<String>,
}

pub enum Heard {
    Line(Value),
    /// The program has ended, for this reason as far as it is known.
    End(String),
}

impl Doors {
    /// `folder` is the one that the container has as its `CORDON_HOME`.
    pub async fn start(&self, container: Uuid, folder: &Path, start: &Start) -> Result<Program> {
        let mut listening = self.0.lock().await;
        let listener = match listening.take().filter(|(known, _)| *known == container) {
            Some(open) => &listening.insert(open).1,
            None => {
                let _ = std::fs::remove_file(folder.join(SOCKET));
                let listener = cordon_home::socket::listen(&folder.join(SOCKET))?;
                listener.set_nonblocking(true)?;
                &listening.insert((container, UnixListener::from_std(listener)?)).1
            }
        };
        let offered = tokio::time::timeout(OFFER_PATIENCE, listener.accept()).await;
        let no_answer = "the chat's container doesn't answer\n  look for the cause in the Shell view";
        let (reading, mut writing) = offered.context(no_answer)??.0.into_split();
        let (unsent, mut queue) = mpsc::channel::<String>(MAX_UNSENT);
        unsent.try_send(serde_json::to_string(start)?)?;
        tokio::spawn(async move {
            while let Some(line) = queue.recv().await {
                writing.write_all((line + "\n").as_bytes()).await.ok()?;
            }
            Some(())
        });
        let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_LINE);
        Ok(Program { lines: FramedRead::new(reading, codec), unsent })
    }
}

impl Program {
    pub fn send(&self, line: &Value) {
        let _ = self.unsent.try_send(line.to_string());
    }

    /// The program's next line, or its end. Dropping the future loses nothing.
    pub async fn hear(&mut self) -> Heard {
        loop {
            let line = match self.lines.next().await {
                Some(Ok(line)) => line,
                Some(Err(tokio_util::codec::AnyDelimiterCodecError::MaxChunkLengthExceeded)) => {
                    return Heard::End("it printed a line of more than 64MiB".into());
                }
                _ => return Heard::End("its container was closed".into()),
            };
            let line = text::without_lone_surrogates(&line);
            let Ok(line) = serde_json::from_slice::<Value>(&line) else { continue };
            let Ok(Exit { cordon_exit, said }) = Exit::deserialize(&line) else { return Heard::Line(line) };
            return Heard::End(format!(
                "it exited with status {cordon_exit}\n{}",
                text::printable(said.trim())
            ));
        }
    }

    /// Closes the program's input, and waits a little for its end.
    pub async fn end(self) {
        let Self { mut lines, unsent } = self;
        drop(unsent);
        let _ =
            tokio::time::timeout(END_PATIENCE, async { while let Some(Ok(_)) = lines.next().await {} }).await;
    }
}
