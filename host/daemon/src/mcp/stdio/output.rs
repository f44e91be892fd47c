//! Writes whole messages, in order, however slowly the assistant reads.

use std::io;
use std::os::fd::OwnedFd;

use parking_lot::{Mutex, MutexGuard};
use rmcp::model::{RequestId, ServerJsonRpcMessage};
use tokio::io::Interest;

use super::ledger::Ledger;

/// POSIX writes this much to a pipe whole or not at all.
const ATOMIC_WRITE: usize = 512;

/// Ends the line that the last daemon may have left unfinished. If it left none, a client ignores this, as it
/// does any notification that it doesn't know, where a bare line break would be a message that is not JSON.
const RESUMED: &[u8] = b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/cordon/resumed\"}\n";

pub struct Output {
    descriptor: OwnedFd,
    state: Mutex<State>,
}

pub struct State {
    pub ledger: Ledger,
    queued: Vec<u8>,
    written: usize,
    /// The requests whose answers are in the queue.
    answered: Vec<RequestId>,
}

impl Output {
    pub fn new(descriptor: OwnedFd, ledger: Ledger) -> Self {
        let queued = if ledger.entries.torn { RESUMED.into() } else { Vec::new() };
        Self { descriptor, state: Mutex::new(State { ledger, queued, written: 0, answered: Vec::new() }) }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Queues a message, and writes at once as much as the assistant takes. Says whether that was all.
    pub fn push(&self, message: &ServerJsonRpcMessage, answers: Option<&RequestId>) -> io::Result<bool> {
        let mut state = self.state();
        serde_json::to_writer(&mut state.queued, message)?;
        state.queued.push(b'\n');
        state.answered.extend(answers.cloned());
        self.write(&mut state)
    }

    /// Waits until the queue is empty.
    pub async fn flush(&self) -> io::Result<()> {
        if self.write(&mut self.state())? {
            return Ok(());
        }
        // Watched only now, or each read by the assistant would wake the daemon to say that there is room.
        let watched = super::watch(self.descriptor.try_clone()?, Interest::WRITABLE)?;
        loop {
            let mut ready = watched.writable().await?;
            if self.write(&mut self.state())? {
                return Ok(());
            }
            ready.clear_ready();
        }
    }

    fn write(&self, state: &mut State) -> io::Result<bool> {
        if state.queued.len() > ATOMIC_WRITE && !std::mem::replace(&mut state.ledger.entries.torn, true) {
            state.ledger.save();
        }
        while state.written < state.queued.len() {
            match rustix::io::retry_on_intr(|| {
                rustix::io::write(&self.descriptor, &state.queued[state.written..])
            }) {
                Ok(written) => state.written += written,
                Err(rustix::io::Errno::AGAIN) => return Ok(false),
                Err(error) => return Err(error.into()),
            }
        }
        state.written = 0;
        state.queued.clear();
        state.queued.shrink_to(64 << 10);
        if std::mem::take(&mut state.ledger.entries.torn) || !state.answered.is_empty() {
            state.answered.drain(..).for_each(|id| state.ledger.settle(&id));
            state.ledger.save();
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use rmcp::ErrorData;

    use super::*;

    #[test]
    fn a_kill_during_a_write_spoils_only_a_line_that_was_begun() {
        let answer =
            |text: &str| ServerJsonRpcMessage::error(ErrorData::internal_error(text.to_owned(), None), None);
        let long = answer(&"x".repeat(ATOMIC_WRITE));
        let next = answer("next");
        let line = serde_json::to_string(&long).unwrap() + "\n";
        for (written, spoiled) in [(0, 0), (9, 1), (line.len() - 1, 1), (line.len(), 0)] {
            let scratch = tempfile::tempfile().unwrap();
            let ledger = || Ledger::open(scratch.try_clone().unwrap()).unwrap();
            // A write that fails leaves the ledger as a kill does.
            let unwritable = io::pipe().unwrap().0;
            Output::new(unwritable.into(), ledger()).push(&long, None).unwrap_err();

            let (reader, mut writer) = io::pipe().unwrap();
            writer.write_all(&line.as_bytes()[..written]).unwrap();
            assert!(Output::new(writer.into(), ledger()).push(&next, None).unwrap());
            let text = io::read_to_string(reader).unwrap();
            let is_spoiled = |line: &&str| serde_json::from_str::<ServerJsonRpcMessage>(line).is_err();
            assert_eq!(text.lines().filter(is_spoiled).count(), spoiled, "{text}");
            assert_eq!(text.lines().last().unwrap(), serde_json::to_string(&next).unwrap());
        }
    }
}
