//! The copy of a conversation that `transcript_path` leads to: in Claude Code's format, and redacted.

use std::fs::File;
use std::io::{BufWriter, ErrorKind, Write};
use std::path::PathBuf;

use anyhow::Result;
use cordon_assistants::claude_shape::Origin;
use cordon_assistants::transcript::Source;
use cordon_scripts::{Scratch, Scripts};
use cordon_store::{Redactor, Store};
use serde_json::Value;

/// Where a container has the copy.
pub const FOLDER: &str = "/cordon/transcript";
pub const PATH: &str = "/cordon/transcript/transcript.jsonl";
const FILE: &str = "transcript.jsonl";

#[derive(Default)]
pub struct Transcript {
    /// It holds this conversation's copy alone, and is deleted with it.
    folder: Option<Scratch>,
    /// How many bytes of the assistant's own file have been copied. Each event adds only what is new.
    copied: u64,
}

impl Transcript {
    /// The host's folder for [`FOLDER`].
    pub fn folder(&self) -> Option<PathBuf> {
        self.folder.as_ref().map(|folder| folder.0.clone())
    }

    /// It waits for the disk.
    pub fn update(
        &mut self,
        source: Option<Source>,
        origin: &Origin,
        scripts: &Scripts,
        store: &Store,
    ) -> Result<()> {
        let path = match self.folder().map(|folder| folder.join(FILE)).filter(|path| path.exists()) {
            Some(path) => path,
            None => {
                self.copied = 0;
                self.folder.insert(scripts.containers.scratch()?).0.join(FILE)
            }
        };
        let file = File::options().append(true).create(true).open(path)?;
        let source = match source {
            None | Some(Source::Records([])) => return Ok(()),
            Some(source) => source,
        };
        // Records come as the whole conversation, and so does a file after a failure.
        let start = std::mem::take(&mut self.copied);
        if start == 0 {
            file.set_len(0)?;
        }
        let redactor = store.redactor()?;
        let mut copy = BufWriter::new(file);
        let mut written = Ok(());
        let read = source.each_record(start, |record| {
            for mut record in origin.assistant.claude_records(record, origin) {
                record
                    .pointer_mut("/message/content")
                    .into_iter()
                    .for_each(|content| redact(content, &redactor));
                written = std::mem::replace(&mut written, Ok(())).and_then(|()| writeln!(copy, "{record}"));
            }
        });
        written.and_then(|()| copy.flush())?;
        self.copied = match read {
            // An assistant makes its file with the first message.
            Err(error) if error.kind() == ErrorKind::NotFound => 0,
            // A file that has shrunk was written anew, and is copied from its start next time.
            read => Some(read?).filter(|end| *end >= start).unwrap_or_default(),
        };
        Ok(())
    }
}

/// Takes a message's content, which is a text or a list of blocks. A block's ids and pictures stay as they are.
fn redact(content: &mut Value, redactor: &Redactor) {
    let Value::Array(blocks) = content else { return redact_texts(content, redactor) };
    for (key, value) in blocks.iter_mut().filter_map(Value::as_object_mut).flatten() {
        match key.as_str() {
            "content" => redact(value, redactor),
            "text" | "thinking" | "input" => redact_texts(value, redactor),
            _ => {}
        }
    }
}

fn redact_texts(value: &mut Value, redactor: &Redactor) {
    match value {
        Value::String(text) => *text = redactor.redact(text),
        Value::Array(items) => items.iter_mut().for_each(|item| redact_texts(item, redactor)),
        Value::Object(fields) => fields.values_mut().for_each(|field| redact_texts(field, redactor)),
        _ => {}
    }
}
