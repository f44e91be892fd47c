//! What the next daemon must know to carry on a connection, kept in a scratch file that `cordon mcp` owns.
//!
//! It is written before each request is served, so even after `kill -9` the next daemon can answer what was
//! left open. The file starts with one line of JSON. A newer daemon may read it, so fields are only added.

use std::fs::File;
use std::os::unix::fs::FileExt;

use rmcp::model::{InitializeRequestParams, RequestId};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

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
    /// The start of a line that was still arriving when the daemon stopped.
    pub unfinished: Vec<u8>,
}

pub struct Ledger {
    file: File,
    pub entries: Entries,
    line: Vec<u8>,
}

impl Ledger {
    pub fn open(file: File) -> std::io::Result<Self> {
        let mut line = vec![0; file.metadata()?.len() as usize];
        file.read_exact_at(&mut line, 0)?;
        let first = serde_json::Deserializer::from_slice(&line).into_iter().next();
        Ok(Self { file, entries: first.and_then(Result::ok).unwrap_or_default(), line: Vec::new() })
    }

    pub fn client(&self) -> Option<InitializeRequestParams> {
        serde_json::from_str(self.entries.client.as_ref()?.get()).ok()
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
            let _ = self.file.write_all_at(&self.line, 0);
        }
    }
}
