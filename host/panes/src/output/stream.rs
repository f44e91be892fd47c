//! One pane's recent output, the sends that it follows, and its readers. Its size is bounded.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::echo::Echo;
use super::lines::{Entry, Lines};
use crate::shell::Prompt;

const KEPT: usize = 1 << 20;

/// For a reader that has fallen behind.
const KEPT_AT_MOST: usize = 8 << 20;

/// A pane that prints this much while nobody waits is not followed until somebody does.
const MAX_UNATTENDED: usize = 4 << 20;

/// Read at one time, so that a flood can't hold up the daemon.
const BATCH: usize = 256 << 10;

const SENDS_KEPT: usize = 64;

/// For a line editor to say that it has taken a command, if it is known to, and if that is not known.
const SIGNAL_PATIENCE: Duration = Duration::from_secs(3);
const FIRST_SIGNAL_PATIENCE: Duration = Duration::from_millis(400);

/// A send, as a place in its pane's output.
pub struct Sent {
    pub stream: Weak<Stream>,
    pub position: u64,
    pub time: Instant,
    pub echo: Option<Echo>,
    /// Some if it was a command for a shell.
    pub prompt: Option<Prompt>,
    /// What the pane's assistant had published by then.
    pub agent_state: String,
    /// The place of the next send.
    pub next: OnceLock<u64>,
    /// Whether the shell has been asked for its status.
    pub was_asked: AtomicBool,
}

impl Sent {
    /// Whether its shell has since taken a command from someone else.
    pub fn is_stale(&self) -> bool {
        let (Some(stream), mut sign) =
            (self.stream.upgrade().filter(|_| self.prompt.is_some()), String::new())
        else {
            return false;
        };
        Entry::Submitted.write(&mut sign);
        let state = stream.state.lock();
        state.lines.log[self.position.saturating_sub(state.start) as usize..].matches(&sign).count()
            > 1 + usize::from(self.was_asked.load(Relaxed))
    }
}

pub struct Stream {
    state: Mutex<State>,
    changed: watch::Sender<()>,
    /// Its shell's line editor doesn't say when it takes a command.
    is_mute: AtomicBool,
}

struct State {
    parser: vte::Parser,
    lines: Lines,
    /// The place of the log's first byte.
    start: u64,
    readers: Vec<Weak<AtomicU64>>,
    sends: VecDeque<Arc<Sent>>,
    unattended: usize,
    used: Instant,
}

impl Stream {
    pub fn new() -> Arc<Self> {
        let state = State {
            parser: Default::default(),
            lines: Lines::default(),
            start: 0,
            readers: Vec::new(),
            sends: VecDeque::new(),
            unattended: 0,
            used: Instant::now(),
        };
        Arc::new(Self {
            state: Mutex::new(state),
            changed: watch::Sender::new(()),
            is_mute: AtomicBool::new(false),
        })
    }

    pub fn refresh(&self, width: usize) {
        let mut state = self.state.lock();
        (state.lines.width, state.unattended, state.used) = (width, 0, Instant::now());
    }

    /// None while it is being read.
    pub fn idle_for(&self) -> Option<Duration> {
        (self.changed.receiver_count() == 0).then(|| self.state.lock().used.elapsed())
    }

    /// Says whether more is wanted.
    pub fn push(&self, printed: &[u8]) -> bool {
        let mut guard = self.state.lock();
        let state = &mut *guard;
        // vte drops what follows the end of a split character, if that comes with the start of another.
        let (ending, rest) =
            printed.split_at(printed.iter().take_while(|byte| matches!(**byte, 0x80..0xc0)).count());
        state.parser.advance(&mut state.lines, ending);
        state.parser.advance(&mut state.lines, rest);
        let log = &mut state.lines.log;
        if log.len() > KEPT * 2 {
            let slowest =
                state.readers.iter().filter_map(Weak::upgrade).map(|reader| reader.load(Relaxed)).min();
            let unread = slowest
                .map_or(0, |place| log.len() - (place.saturating_sub(state.start) as usize).min(log.len()));
            let surplus = log.len().saturating_sub(unread.clamp(KEPT, KEPT_AT_MOST));
            if surplus > KEPT / 2 {
                let cut =
                    log.as_bytes()[..surplus].iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
                *log = log[cut..].into();
                state.start += cut as u64;
            }
        }
        state.unattended =
            if self.changed.receiver_count() > 0 { 0 } else { state.unattended + printed.len() };
        let is_wanted = state.unattended < MAX_UNATTENDED;
        drop(guard);
        self.changed.send_replace(());
        is_wanted
    }

    pub fn note_gap(&self, is_flood: bool) {
        let mut state = self.state.lock();
        state.parser = Default::default();
        state.lines.forget_line();
        Entry::Gap { is_flood }.write(&mut state.lines.log);
        self.changed.send_replace(());
    }

    pub fn mark(
        self: &Arc<Self>,
        echo: Option<Echo>,
        prompt: Option<Prompt>,
        agent_state: String,
    ) -> Arc<Sent> {
        let position = self.now();
        let mut state = self.state.lock();
        state.sends.back().iter().for_each(|last| _ = last.next.set(position));
        if state.sends.len() == SENDS_KEPT {
            state.sends.pop_front();
        }
        let (stream, time, next, was_asked) =
            (Arc::downgrade(self), Instant::now(), OnceLock::new(), AtomicBool::new(false));
        state.sends.push_back(Arc::new(Sent {
            stream,
            position,
            time,
            echo,
            prompt,
            agent_state,
            next,
            was_asked,
        }));
        state.sends.back().expect("it was just added").clone()
    }

    /// The place after all that has been printed. Earlier readers still get the unfinished line.
    pub fn now(&self) -> u64 {
        let State { lines, start, .. } = &mut *self.state.lock();
        let unfinished = lines.unfinished();
        if !unfinished.trim().is_empty() {
            Entry::Wiped(unfinished.trim_end()).write(&mut lines.log);
        }
        lines.forget_line();
        *start + lines.log.len() as u64
    }

    pub fn last_send(&self) -> Option<Arc<Sent>> {
        self.state.lock().sends.back().cloned()
    }

    pub fn read_from(self: &Arc<Self>, position: u64) -> Reader {
        let (position, mut state) = (Arc::new(AtomicU64::new(position)), self.state.lock());
        state.readers.retain(|reader| reader.strong_count() > 0);
        state.readers.push(Arc::downgrade(&position));
        Reader { stream: self.clone(), position, changed: self.changed.subscribe() }
    }
}

pub struct Reader {
    pub stream: Arc<Stream>,
    position: Arc<AtomicU64>,
    changed: watch::Receiver<()>,
}

pub struct Batch {
    /// The place of its first entry.
    pub position: u64,
    /// Lines for [`Entry::parse`].
    pub entries: String,
    /// None while there are more entries to read.
    pub unfinished: Option<String>,
}

impl Reader {
    pub async fn changed(&mut self) {
        let _ = self.changed.changed().await;
    }

    pub fn take(&mut self) -> Batch {
        self.changed.mark_unchanged();
        let (state, position, mut entries) =
            (self.stream.state.lock(), self.position.load(Relaxed), String::new());
        if position < state.start {
            Entry::Gap { is_flood: false }.write(&mut entries);
        }
        let position = position.max(state.start);
        let unread = &state.lines.log[(position - state.start) as usize..];
        let beyond = unread.as_bytes().iter().skip(BATCH).position(|byte| *byte == b'\n');
        let length = beyond.map_or(unread.len(), |beyond| BATCH + beyond + 1);
        let first = position - entries.len() as u64;
        entries += &unread[..length];
        self.position.store(position + length as u64, Relaxed);
        Batch {
            position: first,
            entries,
            unfinished: (length == unread.len()).then(|| state.lines.unfinished()),
        }
    }

    /// A line editor may draw a command many times and in pieces. This skips all that, if it says where it ends.
    pub async fn skip_editing(&mut self, sent: &Sent) -> bool {
        loop {
            self.changed.mark_unchanged();
            let patience = {
                let (state, mut sign) = (self.stream.state.lock(), String::new());
                Entry::Submitted.write(&mut sign);
                let Some(offset) = sent.position.checked_sub(state.start) else { return false };
                let found = state.lines.log[offset as usize..]
                    .find(&sign)
                    .map(|at| sent.position + (at + sign.len()) as u64);
                if let Some(end) = found.filter(|end| sent.next.get().is_none_or(|next| end <= next)) {
                    self.position.store(end, Relaxed);
                    return true;
                }
                match state.lines.has_signalled {
                    _ if self.stream.is_mute.load(Relaxed) => return false,
                    true => SIGNAL_PATIENCE,
                    false => FIRST_SIGNAL_PATIENCE,
                }
            };
            if tokio::time::timeout_at((sent.time + patience).into(), self.changed()).await.is_err() {
                self.stream.is_mute.store(true, Relaxed);
                return false;
            }
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.stream.state.lock().used = Instant::now();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_lost_after_a_split_character() {
        let (stream, printed) = (Stream::new(), "à é\n".as_bytes());
        stream.push(&printed[..1]);
        stream.push(&printed[1..]);
        assert_eq!(stream.read_from(0).take().entries, "à é\n");
    }
}
