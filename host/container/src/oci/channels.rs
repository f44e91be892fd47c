//! Carries a job's streams and its connections to the proxy over the container's standard input and output. Nothing else
//! crosses to an engine in a virtual machine. `entry.py` is the other end.
//!
//! A frame is a kind in one byte, a channel and a length in four big-endian bytes each, and data. A sender may have only a
//! few pieces of a channel unconfirmed, so a channel that nobody reads holds up no other.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use cordon_egress::proxy::MAX_CONNECTIONS;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinSet;

/// The job, or the container's word that it waits for one.
pub const START: u8 = 0;
/// A piece of a channel. An empty one ends that direction.
const DATA: u8 = 1;
/// A piece has been passed on.
const CONFIRM: u8 = 2;
/// Nobody reads that channel any more.
const STOP: u8 = 3;
/// The job has connected to the proxy.
const OPEN: u8 = 4;
/// The terminal's rows and columns, in two big-endian bytes each.
pub const RESIZE: u8 = 5;
/// How the job ended. All its output has been sent.
const EXIT: u8 = 6;

const PIECE: usize = 64 << 10;
const UNCONFIRMED: usize = 8;

pub type Frames = mpsc::UnboundedSender<Vec<u8>>;

pub struct Channels {
    pub frames: Frames,
    /// Each channel's way to the task that passes its pieces on, and its room for pieces that are sent.
    open: HashMap<u32, (mpsc::Sender<Vec<u8>>, Arc<Semaphore>)>,
    /// Each gives its channel when both directions have ended.
    tasks: JoinSet<Option<u32>>,
}

pub fn frame(kind: u8, channel: u32, data: &[u8]) -> Vec<u8> {
    [&[kind][..], &channel.to_be_bytes(), &(data.len() as u32).to_be_bytes(), data].concat()
}

pub async fn read_frame(from: &mut (impl AsyncRead + Unpin)) -> Result<(u8, u32, Vec<u8>)> {
    let (kind, channel, length) =
        (from.read_u8().await?, from.read_u32().await?, from.read_u32().await? as usize);
    ensure!(length <= PIECE, "the container sent what is no frame");
    let mut data = vec![0; length];
    from.read_exact(&mut data).await?;
    Ok((kind, channel, data))
}

impl Channels {
    pub fn new(mut to_container: impl AsyncWrite + Unpin + Send + 'static) -> Self {
        let (frames, mut waiting) = mpsc::unbounded_channel::<Vec<u8>>();
        let mut tasks = JoinSet::new();
        tasks.spawn(async move {
            loop {
                to_container.write_all(&waiting.recv().await?).await.ok()?;
            }
        });
        Self { frames, open: HashMap::new(), tasks }
    }

    /// Gives this side's end of a channel.
    pub fn open(&mut self, channel: u32) -> DuplexStream {
        let (ours, theirs) = tokio::io::duplex(PIECE);
        let (mut reader, mut writer) = tokio::io::split(ours);
        let (arrived, mut pieces) = mpsc::channel::<Vec<u8>>(UNCONFIRMED + 1);
        let room = Arc::new(Semaphore::new(UNCONFIRMED));
        self.open.insert(channel, (arrived, Arc::clone(&room)));
        let frames = self.frames.clone();
        let send = move |kind, data: &[u8]| drop(frames.send(frame(kind, channel, data)));
        self.tasks.spawn(async move {
            let inward = async {
                let mut piece = vec![0; PIECE];
                while let Ok(turn) = room.acquire().await
                    && let Ok(length @ 1..) = reader.read(&mut piece).await
                {
                    turn.forget();
                    send(DATA, &piece[..length]);
                }
                send(DATA, &[]);
            };
            let outward = async {
                while let Some(piece) = pieces.recv().await.filter(|piece| !piece.is_empty()) {
                    send(if writer.write_all(&piece).await.is_ok() { CONFIRM } else { STOP }, &[]);
                }
                let _ = writer.shutdown().await;
            };
            tokio::join!(inward, outward);
            Some(channel)
        });
        theirs
    }

    /// Passes on what arrives until the job has ended, and gives the container's word on how. Each new connection goes
    /// to `connections`.
    pub async fn serve(
        &mut self,
        from_container: &mut (impl AsyncRead + Unpin),
        connections: mpsc::Sender<DuplexStream>,
    ) -> Result<Vec<u8>> {
        loop {
            let (kind, channel, data) = read_frame(from_container).await?;
            while let Some(ended) = self.tasks.try_join_next() {
                ended?.and_then(|ended| self.open.remove(&ended));
            }
            match (kind, self.open.get(&channel)) {
                (EXIT, _) => return Ok(data),
                (OPEN, None) if self.open.len() < MAX_CONNECTIONS * 8 => {
                    drop(connections.try_send(self.open(channel)))
                }
                (OPEN, None) => [STOP, DATA]
                    .into_iter()
                    .try_for_each(|kind| self.frames.send(frame(kind, channel, &[])))?,
                (DATA, Some((arrived, _))) => {
                    let is_flooded =
                        matches!(arrived.try_send(data), Err(mpsc::error::TrySendError::Full(_)));
                    ensure!(!is_flooded, "the container sent more than it had room for");
                }
                (CONFIRM, Some((_, room))) => {
                    room.add_permits(usize::from(room.available_permits() < UNCONFIRMED))
                }
                (STOP, Some((_, room))) => room.close(),
                (DATA | CONFIRM | STOP, None) => {}
                _ => bail!("the container sent a frame of an unknown kind"),
            }
        }
    }
}
