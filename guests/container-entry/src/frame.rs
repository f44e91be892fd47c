//! The frames that the daemon and the supervisor exchange over a container's standard input and output. The resident
//! takes them too: `Start` is then a command, and `Open` a connection to one of its ports.
//!
//! A frame is a kind in one byte, a channel and a length in four big-endian bytes each, and data.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// From the supervisor: it waits for a job. From the daemon: the job.
    Start,
    /// A piece of a channel. An empty one ends that direction.
    Data,
    /// A piece has been passed on.
    Confirm,
    /// Nobody reads that channel any more.
    Stop,
    /// The job has made a connection, to the [`Target`](crate::protocol::Target) in the data.
    Open,
    /// The terminal's rows and columns.
    Resize,
    /// The job's outcome. Its last output may still follow.
    Exit,
    /// From the resident: what it sees of its container.
    Survey,
    /// To the resident: the command that has this channel is to be killed.
    Kill,
}

const KINDS: [Kind; 9] = [
    Kind::Start,
    Kind::Data,
    Kind::Confirm,
    Kind::Stop,
    Kind::Open,
    Kind::Resize,
    Kind::Exit,
    Kind::Survey,
    Kind::Kill,
];

#[derive(Debug)]
pub struct Frame {
    pub kind: Kind,
    pub channel: u32,
    pub data: Vec<u8>,
}

pub fn encode(kind: Kind, channel: u32, data: &[u8]) -> Vec<u8> {
    [&[kind as u8][..], &channel.to_be_bytes(), &(data.len() as u32).to_be_bytes(), data].concat()
}

pub async fn read(from: &mut (impl AsyncRead + Unpin), max_length: usize) -> io::Result<Frame> {
    let number = from.read_u8().await?;
    let channel = from.read_u32().await?;
    let length = from.read_u32().await? as usize;
    let Some(kind) = KINDS.into_iter().find(|kind| *kind as u8 == number && length <= max_length) else {
        return Err(io::Error::other(format!(
            "a frame has the kind {number} and {length} bytes, which is not valid"
        )));
    };
    let mut data = vec![0; length];
    from.read_exact(&mut data).await?;
    Ok(Frame { kind, channel, data })
}
