//! Carries a job's streams and its connections to the proxy in frames. The daemon and the supervisor each have one end.
//!
//! A sender may have only a few pieces of a channel unconfirmed, so a channel that nobody reads holds up no other.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinSet;

use crate::frame::{self, Frame, Kind};

/// The channels of the job's input, output and errors. Connections have the numbers after these.
pub const STREAMS: [u32; 3] = [0, 1, 2];

pub const MAX_PIECE: usize = 64 << 10;
const MAX_UNCONFIRMED: usize = 8;

/// Dropping it closes the stream that it writes to.
pub struct Channels {
    frames: mpsc::UnboundedSender<Vec<u8>>,
    open: Mutex<HashMap<u32, Channel>>,
    /// A channel's task gives its number when both directions have ended.
    tasks: Mutex<JoinSet<Option<u32>>>,
}

struct Channel {
    /// Leads to the task that passes the pieces on.
    arrived: mpsc::Sender<Vec<u8>>,
    /// Has a permit for each piece that may be sent.
    window: Arc<Semaphore>,
}

impl Channels {
    pub fn new(mut to_peer: impl AsyncWrite + Unpin + Send + 'static) -> Self {
        let (frames, mut waiting) = mpsc::unbounded_channel::<Vec<u8>>();
        let mut tasks = JoinSet::new();
        tasks.spawn(async move {
            loop {
                to_peer.write_all(&waiting.recv().await?).await.ok()?;
            }
        });
        Self { frames, open: Mutex::default(), tasks: Mutex::new(tasks) }
    }

    /// If the peer has gone, [`Self::receive`] reports that.
    pub fn send(&self, kind: Kind, channel: u32, data: &[u8]) {
        let _ = self.frames.send(frame::encode(kind, channel, data));
    }

    /// Gives this side's end of a channel.
    pub fn open(&self, channel: u32) -> DuplexStream {
        let (ours, theirs) = tokio::io::duplex(MAX_PIECE);
        let (mut reader, mut writer) = tokio::io::split(ours);
        let (arrived, mut pieces) = mpsc::channel::<Vec<u8>>(MAX_UNCONFIRMED + 1);
        let window = Arc::new(Semaphore::new(MAX_UNCONFIRMED));
        self.open.lock().insert(channel, Channel { arrived, window: Arc::clone(&window) });
        let frames = self.frames.clone();
        let send = move |kind, data: &[u8]| drop(frames.send(frame::encode(kind, channel, data)));
        self.tasks.lock().spawn(async move {
            let sending = async {
                let mut piece = vec![0; MAX_PIECE];
                while let Ok(permit) = window.acquire().await
                    && let Ok(length @ 1..) = reader.read(&mut piece).await
                {
                    permit.forget();
                    send(Kind::Data, &piece[..length]);
                }
                send(Kind::Data, &[]);
            };
            let delivering = async {
                while let Some(piece) = pieces.recv().await.filter(|piece| !piece.is_empty()) {
                    let is_read = writer.write_all(&piece).await.is_ok();
                    send(if is_read { Kind::Confirm } else { Kind::Stop }, &[]);
                }
                let _ = writer.shutdown().await;
            };
            tokio::join!(sending, delivering);
            Some(channel)
        });
        theirs
    }

    /// Opens the channel that the peer has announced, or closes it at once if `max_open` are open.
    pub fn accept(&self, channel: u32, max_open: usize) -> Option<DuplexStream> {
        let open = self.open.lock();
        if open.len() < max_open && !open.contains_key(&channel) {
            drop(open);
            return Some(self.open(channel));
        }
        self.send(Kind::Stop, channel, &[]);
        self.send(Kind::Data, channel, &[]);
        None
    }

    /// Serves the open channels until a frame of another kind arrives, and gives that.
    pub async fn receive(&self, from_peer: &mut (impl AsyncRead + Unpin)) -> io::Result<Frame> {
        loop {
            let frame = frame::read(from_peer, MAX_PIECE).await?;
            let mut open = self.open.lock();
            while let Some(ended) = self.tasks.lock().try_join_next() {
                ended?.and_then(|channel| open.remove(&channel));
            }
            match (frame.kind, open.get(&frame.channel)) {
                (Kind::Data, Some(Channel { arrived, .. })) => {
                    if let Err(TrySendError::Full(_)) = arrived.try_send(frame.data) {
                        return Err(io::Error::other("more pieces arrived than a channel has room for"));
                    }
                }
                (Kind::Confirm, Some(Channel { window, .. })) => {
                    window.add_permits(usize::from(window.available_permits() < MAX_UNCONFIRMED))
                }
                (Kind::Stop, Some(Channel { window, .. })) => window.close(),
                (Kind::Data | Kind::Confirm | Kind::Stop, None) => {}
                _ => return Ok(frame),
            }
        }
    }
}

/// Copies until either side ends, and then ends the other.
pub async fn forward(mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) {
    let _ = tokio::io::copy(&mut from, &mut to).await;
    let _ = to.shutdown().await;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_channel_that_nobody_reads_holds_up_no_other() {
        let (near, far) = tokio::io::duplex(MAX_PIECE);
        let (mut from_far, to_far) = tokio::io::split(near);
        let (mut from_near, to_near) = tokio::io::split(far);
        let [near, far] = [to_far, to_near].map(Channels::new);
        let _unread = far.open(0);
        tokio::spawn(forward(tokio::io::repeat(0), near.open(0)));
        let length = 4 * MAX_UNCONFIRMED * MAX_PIECE;
        tokio::spawn(forward(tokio::io::repeat(1).take(length as u64), near.open(1)));
        let mut read = far.open(1);
        let mut received = Vec::new();
        tokio::select! {
            frame = near.receive(&mut from_far) => panic!("{frame:?}"),
            frame = far.receive(&mut from_near) => panic!("{frame:?}"),
            done = read.read_to_end(&mut received) => done.unwrap(),
        };
        assert!(received == vec![1; length]);
    }

    #[tokio::test]
    async fn a_peer_that_breaks_the_rules_is_an_error() {
        for (sent, told) in [
            (frame::encode(Kind::Data, 0, &[0; MAX_PIECE]).repeat(2 * MAX_UNCONFIRMED), "room"),
            (frame::encode(Kind::Data, 0, &[0; MAX_PIECE + 1]), "not valid"),
            (b"a greeting of the engine's".to_vec(), "not valid"),
        ] {
            let channels = Channels::new(tokio::io::sink());
            let _unread = channels.open(0);
            let error = channels.receive(&mut &sent[..]).await.unwrap_err();
            assert!(error.to_string().contains(told), "{error}");
        }
    }
}
