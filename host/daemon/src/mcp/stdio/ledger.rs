//! What the next daemon must know to carry on a connection, kept in a scratch file that `cordon mcp` owns.
//! With it every request gets an answer, whenever `kill -9` comes.
//!
//! The file has two inboxes and then one line of JSON. Input is read straight into an inbox, so it is in
//! the file from the moment that it leaves the pipe. One write of the line then lists its requests as open
//! and turns to the other inbox. A newer daemon may read the file, so the layout stays and fields are only added.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;

use memmap2::{MmapMut, MmapOptions};
use rmcp::model::{InitializeRequestParams, RequestId};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::frames::Unfinished;

pub const INBOX: usize = 64 << 10;
const LINE_OFFSET: u64 = 2 * INBOX as u64;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entries {
    /// Requests that have not been answered.
    pub open: Vec<RequestId>,
    /// Whether a message may have been written only in part.
    pub torn: bool,
    /// What the client said in `initialize`, with the version that was agreed.
    pub client: Option<Box<RawValue>>,
    /// Each `subscriptions/listen` request that still stands.
    pub subscriptions: Vec<(RequestId, Box<RawValue>)>,
    pub unfinished: Unfinished,
    /// Which inbox is in use. What it holds, up to the first zero, is in none of the fields above.
    second_inbox: bool,
}

pub struct Ledger {
    file: File,
    inboxes: MmapMut,
    /// How much of each inbox may not be zero.
    used: [usize; 2],
    pub entries: Entries,
    line: Vec<u8>,
}

impl Ledger {
    #[expect(unsafe_code, reason = "mapping a file is unsafe by nature")]
    pub fn open(file: File) -> io::Result<Self> {
        let size = file.metadata()?.len().max(LINE_OFFSET);
        file.set_len(size)?;
        let mut line = vec![0; (size - LINE_OFFSET) as usize];
        file.read_exact_at(&mut line, LINE_OFFSET)?;
        let entries = serde_json::Deserializer::from_slice(&line).into_iter().next().and_then(Result::ok);
        // SAFETY: the file has no name, and `cordon mcp` never touches it and lends it to one daemon at a time.
        let inboxes = unsafe { MmapOptions::new().len(2 * INBOX).map_mut(&file) }?;
        let used = [0, INBOX].map(|start| {
            inboxes[start..][..INBOX].iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)
        });
        Ok(Self { file, inboxes, used, entries: entries.unwrap_or_default(), line: Vec::new() })
    }

    pub fn client(&self) -> Option<InitializeRequestParams> {
        serde_json::from_str(self.entries.client.as_ref()?.get()).ok()
    }

    /// Reads into the inbox, which must be empty.
    pub fn receive(&mut self, input: impl AsFd) -> rustix::io::Result<usize> {
        let index = usize::from(self.entries.second_inbox);
        let inbox = &mut self.inboxes[index * INBOX..][..INBOX];
        self.used[index] = rustix::io::retry_on_intr(|| rustix::io::read(&input, &mut *inbox))?;
        Ok(self.used[index])
    }

    pub fn inbox(&self) -> &[u8] {
        let index = usize::from(self.entries.second_inbox);
        &self.inboxes[index * INBOX..][..self.used[index]]
    }

    /// Saves, and says that the entries now account for all that the inbox held.
    pub fn empty_inbox(&mut self) {
        self.entries.second_inbox ^= true;
        let index = usize::from(self.entries.second_inbox);
        self.inboxes[index * INBOX..][..std::mem::take(&mut self.used[index])].fill(0);
        self.save();
    }

    /// Forgets a request that has been answered or cancelled.
    pub fn settle(&mut self, id: &RequestId) {
        self.entries.open.retain(|open| open != id);
        self.entries.subscriptions.retain(|(open, _)| open != id);
    }

    /// A failure costs only the answers after a crash, so the connection goes on without.
    pub fn save(&mut self) {
        self.line.clear();
        if serde_json::to_writer(&mut self.line, &self.entries).is_ok() {
            self.line.push(b'\n');
            let _ = self.file.write_all_at(&self.line, LINE_OFFSET);
        }
    }
}
