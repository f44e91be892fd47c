//! One file in `memory/security/` for each call that was stopped, held or remarked on.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cordon_home::Home;
use cordon_protocol::hook::{Answer, Session, ToolCall, Verdict};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::json;

use crate::answers;

/// In characters, of each field that the caller chooses.
const MAX_FIELD: usize = 500;

/// Of each kind, so that a flood of remarks can't push out what was stopped.
const KEPT: usize = 5000;

/// Trimming lists every file.
const TRIM_EVERY: usize = 500;

pub struct SecurityLog {
    folder: PathBuf,
    /// How many files this daemon has written. Held while one is.
    written: Mutex<usize>,
}

impl SecurityLog {
    pub fn new(home: &Home) -> Self {
        Self { folder: home.root.join("memory/security"), written: Mutex::new(0) }
    }

    /// The verdict stands even if it can't be logged.
    pub fn write(&self, session: &Session, call: &ToolCall, answer: &Answer) {
        let mut written = self.written.lock();
        if let Err(error) = self.try_write(session, call, answer) {
            tracing::error!("can't write to the security log: {error}");
        }
        // With the first too, or a daemon that never lives long would never trim.
        if written.is_multiple_of(TRIM_EVERY) {
            trim(&self.folder, KEPT);
        }
        *written += 1;
    }

    fn try_write(&self, session: &Session, call: &ToolCall, answer: &Answer) -> io::Result<()> {
        let (kind, (rule, reason)) = (kind_of(answer.verdict), answers::rule_and_reason(answer));
        let cut = |text: &str| text.chars().take(MAX_FIELD).collect::<String>();
        let (id, tool, target) = (cut(&session.id), cut(&call.name), cut(call.action.parts().1));
        loop {
            let time = format!("{:.3}", Timestamp::now());
            let folder = self.folder.join(&time[..4]).join(&time[5..7]);
            fs::create_dir_all(&folder)?;
            let name = format!("security-{kind}-{}.json", time.replace([':', '.'], "-"));
            // A command may hold a secret. Two in one millisecond take turns.
            match File::options().write(true).create_new(true).mode(0o600).open(folder.join(name)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    std::thread::sleep(Duration::from_micros(200));
                }
                file => {
                    let entry = json!({
                        "timestamp": time, "session_id": id, "event_type": kind, "tool": tool,
                        "target": target, "reason": reason, "rule": rule,
                    });
                    return file?.write_all(format!("{entry:#}\n").as_bytes());
                }
            }
        }
    }
}

fn kind_of(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Deny => "block",
        Verdict::Ask => "confirm",
        Verdict::Allow => "alert",
    }
}

/// Deletes all but the newest files of each kind, whose paths sort by time.
fn trim(folder: &Path, kept: usize) {
    let inside =
        |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let files: Vec<PathBuf> = inside(folder.to_owned()).flat_map(inside).flat_map(inside).collect();
    for verdict in [Verdict::Deny, Verdict::Ask, Verdict::Allow] {
        let start = format!("security-{}-", kind_of(verdict));
        let mut own: Vec<&PathBuf> = files
            .iter()
            .filter(|file| file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&start)))
            .collect();
        own.sort_unstable_by(|one, other| other.as_os_str().cmp(one.as_os_str()));
        own.into_iter().skip(kept).for_each(|file| drop(fs::remove_file(file)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_oldest_of_a_crowded_kind_go() {
        let folder = tempfile::tempdir().unwrap();
        let files = [
            ("2025/12/notes.txt", true),
            ("2025/12/security-block-2025-12-01.json", true),
            ("2025/12/security-alert-2025-12-31.json", false),
            ("2026/01/security-alert-2026-01-01.json", true),
            ("2026/01/security-alert-2026-01-02.json", true),
        ]
        .map(|(name, stays)| (folder.path().join(name), stays));
        for (file, _) in &files {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        trim(folder.path(), 2);
        for (file, stays) in files {
            assert_eq!(file.exists(), stays, "{}", file.display());
        }
    }
}
