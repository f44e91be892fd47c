//! Reading and writing an open file. These block, which a guest that has opened a file is free to do.

use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::Bytes;
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

use super::operations::OpenFile;
use crate::meter::CurrentMeter;
use crate::scheduler::leave_caller_thread;

/// The most that one call moves. A guest can't be interrupted in the middle of it.
const CHUNK: usize = 1 << 20;

pub fn read_at(file: &OpenFile, length: u64, offset: u64) -> io::Result<Vec<u8>> {
    let mut buffer = vec![0; length.min(CHUNK as u64) as usize];
    let read = file.file.read_at(&mut buffer, offset)?;
    buffer.truncate(read);
    Ok(buffer)
}

pub struct Reader {
    pub file: Arc<OpenFile>,
    pub offset: u64,
}

#[async_trait::async_trait]
impl Pollable for Reader {
    async fn ready(&mut self) {
        leave_caller_thread().await;
    }
}

impl InputStream for Reader {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let bytes = read_at(&self.file, size as u64, self.offset)
            .map_err(|error| StreamError::LastOperationFailed(error.into()))?;
        if bytes.is_empty() && size > 0 {
            return Err(StreamError::Closed);
        }
        self.offset += bytes.len() as u64;
        Ok(bytes.into())
    }
}

pub struct Writer {
    pub file: Arc<OpenFile>,
    pub meter: CurrentMeter,
    /// None to append.
    pub offset: Option<u64>,
}

#[async_trait::async_trait]
impl Pollable for Writer {
    async fn ready(&mut self) {
        leave_caller_thread().await;
    }
}

impl OutputStream for Writer {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.file.charge(&self.meter.get(), bytes.len() as u64).map_err(|error| match error.downcast() {
            Ok(_) => {
                StreamError::LastOperationFailed(io::Error::from(io::ErrorKind::PermissionDenied).into())
            }
            Err(trap) => StreamError::Trap(trap),
        })?;
        let written = match &mut self.offset {
            Some(offset) => {
                self.file.file.write_all_at(&bytes, *offset).map(|()| *offset += bytes.len() as u64)
            }
            None => append(&self.file.file, &bytes),
        };
        written.map_err(|error| StreamError::LastOperationFailed(error.into()))
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(CHUNK)
    }
}

/// Lets the system find the end, so that calls which append side by side lose nothing.
fn append(mut file: &std::fs::File, bytes: &[u8]) -> io::Result<()> {
    use rustix::fs::{OFlags, fcntl_setfl};
    fcntl_setfl(file, OFlags::APPEND)?;
    let written = io::Write::write_all(&mut file, bytes);
    fcntl_setfl(file, OFlags::empty())?;
    written
}
