//! Splits a server's standard output into lines, on the thread of the session that called it last.
//!
//! A session over stdio has a thread of its own. If another thread read the answer, that one would have to be woken
//! first, which takes longer than a small tool does.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use cordon_policy::Limit;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::{Mutex, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::instance::Instance;
use crate::output::{Allowance, BUFFER};
use crate::pool::SessionId;

/// The session on whose runtime the output is to be read.
pub type ReaderPlace = watch::Sender<Option<(SessionId, Handle)>>;

/// All that has been read and not yet acted on. It outlasts each task that reads.
pub struct Reader {
    pipe: OwnedFd,
    buffer: BufReader<pipe::Receiver>,
    line: Vec<u8>,
    unasked: Allowance,
    /// Is told when the server's list of resources has changed.
    resource_changes: watch::Sender<()>,
}

impl Reader {
    pub fn new(pipe: OwnedFd, resource_changes: watch::Sender<()>) -> std::io::Result<Self> {
        let buffer = BufReader::with_capacity(BUFFER, pipe::Receiver::from_owned_fd(pipe.try_clone()?)?);
        Ok(Self { pipe, buffer, line: Vec::new(), unasked: Allowance::default(), resource_changes })
    }
}

impl Instance {
    /// Has the output read on this thread from now on, if the session has that to itself.
    pub fn read_output_here(&self, session: SessionId) {
        let runtime = Handle::current();
        let is_here = self.reader_place.borrow().as_ref().is_some_and(|(known, _)| *known == session);
        if !is_here && runtime.runtime_flavor() == RuntimeFlavor::CurrentThread {
            self.reader_place.send_replace(Some((session, runtime)));
        }
    }

    /// Returns at the end of its output.
    pub async fn read_output(self: Arc<Self>, reader: Reader) {
        let reader = Arc::new(Mutex::new(reader));
        let mut places = self.reader_place.subscribe();
        let mut runtime = Handle::current();
        loop {
            let reading = runtime.spawn(Arc::clone(&self).read_lines(Arc::clone(&reader)));
            let place = tokio::select! {
                ended = AbortOnDropHandle::new(reading) => match ended {
                    // The session has ended, and its runtime with it.
                    Err(error) if error.is_cancelled() => None,
                    _ => return,
                },
                _ = places.changed() => places.borrow().clone(),
            };
            runtime = place.map_or_else(Handle::current, |(_, runtime)| runtime);
        }
    }

    /// It may be dropped wherever it waits, and the next one goes on from there.
    async fn read_lines(self: Arc<Self>, reader: Arc<Mutex<Reader>>) {
        let Reader { pipe, buffer, line, unasked, resource_changes } = &mut *reader.lock().await;
        match pipe.try_clone().and_then(pipe::Receiver::from_owned_fd) {
            Ok(on_this_runtime) => *buffer.get_mut() = on_this_runtime,
            Err(error) => return self.halt_because(format!("{} can't be heard: {error}", self.name())),
        }
        let max = self.limits.get(Limit::Result);
        loop {
            if !line.ends_with(b"\n") {
                let room = (max + 1).saturating_sub(line.len() as u64);
                let read = (&mut *buffer).take(room).read_until(b'\n', line).await;
                if read.is_err() || line.is_empty() {
                    return;
                }
            }
            if line.len() as u64 > max {
                return self.halt_because(self.over_limit("send a large message", Limit::Result));
            }
            if !self.take_line(line, unasked, resource_changes).await {
                return;
            }
            line.clear();
            line.shrink_to(BUFFER);
            // Lines that are buffered already would otherwise keep this thread from its other tasks.
            tokio::task::consume_budget().await;
        }
    }
}
