//! Reads any assistant's transcript into one form, in bounded memory.

mod formats;

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use cordon_policy::text;
use cordon_protocol::hook::Action;
use cordon_protocol::transcript::{Conversation, Entry};
use serde_json::Value;

use crate::Assistant;
use crate::calls::Tools;

/// In bytes, as are the rest. The start says what was wanted, and the end what came of it.
const START: usize = 20_000;
const END: usize = 80_000;

const MAX_MESSAGE: usize = 8000;
const MAX_CALL: usize = 500;

/// A longer record holds images or a tool's output.
const MAX_RECORD: u64 = 8 << 20;

/// Where a conversation is.
pub enum Source<'a> {
    /// With one record on each line.
    File(PathBuf),
    Opened(File),
    Records(&'a [Value]),
}

pub trait Transcribed {
    fn transcript<'a>(&self, payload: &'a Value) -> Source<'a>;

    /// A record that it doesn't know adds nothing.
    fn transcribe(&self, record: &Value, reader: &mut Reader);
}

pub struct Reader<'a> {
    directory: &'a str,
    user: &'a Path,
    start: Vec<Entry>,
    end: VecDeque<Entry>,
    /// Of those two.
    sizes: (usize, usize),
    omitted: u32,
}

impl Source<'_> {
    /// Visits a file's records from the byte `start` on, and gives the byte at which to go on once it has grown. Lines
    /// that are torn, too long or not JSON are passed over.
    pub fn each_record(self, start: u64, mut visit: impl FnMut(&Value)) -> io::Result<u64> {
        let mut file = match self {
            Self::Records(records) => {
                records.iter().for_each(visit);
                return Ok(0);
            }
            Self::File(path) => {
                let nonblocking = rustix::fs::OFlags::NONBLOCK.bits() as i32;
                File::options().read(true).custom_flags(nonblocking).open(path)?
            }
            Self::Opened(file) => file,
        };
        // A pipe or a device has no length, and a file that grows is read as far as it went.
        let length = file.metadata()?.len();
        if length <= start {
            return Ok(length);
        }
        file.seek(SeekFrom::Start(start))?;
        let mut lines = BufReader::with_capacity(1 << 16, file.take(length - start));
        let mut line = Vec::new();
        while lines.by_ref().take(MAX_RECORD).read_until(b'\n', &mut line)? > 0 {
            if line.len() as u64 == MAX_RECORD && !line.ends_with(b"\n") {
                lines.skip_until(b'\n')?;
            } else if let Ok(record) = serde_json::from_slice(&line).or_else(|_| mended(&line)) {
                visit(&record);
            } else if !line.ends_with(b"\n") {
                return Ok(length - line.len() as u64);
            }
            line.clear();
        }
        Ok(length)
    }
}

impl<'a> Reader<'a> {
    pub fn new(directory: &'a str, user: &'a Path) -> Self {
        Self { directory, user, start: Vec::new(), end: VecDeque::new(), sizes: (0, 0), omitted: 0 }
    }

    pub fn read(mut self, assistant: &dyn Assistant, source: Source) -> io::Result<Conversation> {
        source.each_record(0, |record| assistant.transcribe(record, &mut self))?;
        self.start.extend(self.end);
        Ok(Conversation { entries: self.start, omitted: self.omitted })
    }

    fn add(&mut self, kind: &str, said: &str) {
        let limit = if ["user", "assistant"].contains(&kind) { MAX_MESSAGE } else { MAX_CALL };
        let entry = Entry { kind: kind.into(), text: text::visible(&shortened(said.trim(), limit)) };
        if entry.text.is_empty() {
            return;
        }
        if self.end.is_empty() && self.sizes.0 + size(&entry) <= START {
            self.sizes.0 += size(&entry);
            return self.start.push(entry);
        }
        self.sizes.1 += size(&entry);
        self.end.push_back(entry);
        while let Some(oldest) = self.end.pop_front_if(|_| self.sizes.1 > END) {
            self.sizes.1 -= size(&oldest);
            self.omitted = self.omitted.saturating_add(1);
        }
    }

    fn call(&mut self, tools: &Tools, name: &Value, input: &Value) {
        let name = name.as_str().unwrap_or_default();
        for call in tools.calls(name, input, self.directory, self.user).into_iter().flat_map(|calls| calls.0)
        {
            match (&call.action, call.action.parts()) {
                (Action::Other(arguments), _) => self.add("tool", &format!("{name} {arguments}")),
                (_, (kind, target)) => self.add(kind, target),
            }
        }
    }
}

fn size(entry: &Entry) -> usize {
    entry.kind.len() + entry.text.len()
}

fn mended(line: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_str(&String::from_utf8_lossy(&text::without_lone_surrogates(line)))
}

/// Only its start is kept, and no part of a word of ASCII, so that what is left of a secret can still be told.
fn shortened(said: &str, limit: usize) -> String {
    match said.len() > limit {
        true => {
            said[..said.floor_char_boundary(limit)]
                .trim_end_matches(|c: char| c.is_ascii_graphic())
                .to_owned()
                + "[cut]"
        }
        false => said.into(),
    }
}
