//! Reading and writing an open file. These block, which a guest that has opened a file is free to do.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use cordon_files::OpenFile;
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

use super::{Counted, CurrentSession};
use crate::scheduler::leave_caller_thread;

/// The most that one call moves. A guest can't be interrupted in the middle of it.
const CHUNK: usize = 1 << 20;

pub fn read_at(file: &OpenFile, length: u64, offset: u64) -> io::Result<Vec<u8>> {
    let mut buffer = vec![0; length.min(CHUNK as u64) as usize];
    let read = file.read_at(&mut buffer, offset).map_err(|error| error.errno())?;
    buffer.truncate(read);
    Ok(buffer)
}

pub struct Reader {
    pub file: Arc<Counted<OpenFile>>,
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
        let bytes = read_at(&self.file.value, size as u64, self.offset)
            .map_err(|error| StreamError::LastOperationFailed(error.into()))?;
        if bytes.is_empty() && size > 0 {
            return Err(StreamError::Closed);
        }
        self.offset += bytes.len() as u64;
        Ok(bytes.into())
    }
}

pub struct Writer {
    pub file: Arc<Counted<OpenFile>>,
    pub current: CurrentSession,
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
        let mut cause = io::ErrorKind::Other.into();
        let written = self.current.with(|session| {
            session
                .write(&self.file.value, &bytes, self.offset)
                .inspect_err(|error| cause = io::Error::from(error.errno()))
        });
        written.map_err(|error| match error.downcast() {
            Ok(_) => StreamError::LastOperationFailed(cause.into()),
            Err(trap) => StreamError::Trap(trap),
        })?;
        self.offset = self.offset.map(|offset| offset + bytes.len() as u64);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(CHUNK)
    }
}
