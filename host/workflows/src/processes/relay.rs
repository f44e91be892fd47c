//! Takes a child's output to a file through a pipe. Given the file itself, a child that wrote to `/dev/stdout` would empty it.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::ioctl_fionbio;

const PIECE: usize = 64 << 10;

/// No pipe holds more pieces, and a child that never pauses must not keep the reader here.
const PIECES_AT_ONCE: usize = 16;

pub struct Relay<'a> {
    /// None after its end.
    pipe: Option<PipeReader>,
    file: &'a File,
    pub size: u64,
}

impl<'a> Relay<'a> {
    pub fn to(file: &'a File) -> Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        ioctl_fionbio(&reader, true)?;
        Ok((Self { pipe: Some(reader), file, size: 0 }, writer))
    }

    /// Never waits.
    pub fn pass_on(&mut self) -> Result<()> {
        let mut piece = [0; PIECE];
        for _ in 0..PIECES_AT_ONCE {
            match self.pipe.as_mut().map(|pipe| pipe.read(&mut piece)) {
                None => break,
                Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => break,
                Some(Ok(0)) => self.pipe = None,
                Some(read) => {
                    let piece = &piece[..read?];
                    self.file.write_all(piece).context("can't save what it printed")?;
                    self.size += piece.len() as u64;
                }
            }
        }
        Ok(())
    }

    /// Once the child has ended. What a server that it left behind prints from now on is dropped.
    pub fn finish(mut self) -> Result<()> {
        self.pass_on()?;
        if let Some(mut pipe) = self.pipe {
            ioctl_fionbio(&pipe, false)?;
            std::thread::spawn(move || io::copy(&mut pipe, &mut io::sink()));
        }
        Ok(())
    }
}

/// Until there is output, or something to read from `other`.
pub fn await_any(relays: &[Relay], other: &impl AsFd, patience: Duration) {
    let pipes = relays.iter().filter_map(|relay| Some(relay.pipe.as_ref()?.as_fd())).chain([other.as_fd()]);
    let mut watched: Vec<_> = pipes.map(|pipe| PollFd::from_borrowed_fd(pipe, PollFlags::IN)).collect();
    let _ = poll(&mut watched, patience.try_into().ok().as_ref());
}
