//! One file in `memory/security/` for each call that was stopped, held or remarked on.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use cordon_home::{Home, files};
use cordon_protocol::hook::{Answer, Session, ToolCall, Verdict};
use cordon_store::{Redactor, Store};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use crate::answers;

/// The most characters that are logged of each field that the caller chooses.
const MAX_FIELD: usize = 500;

/// How many files are kept of each kind, so that a flood of remarks can't push out what was stopped.
const KEPT: usize = 5000;

/// How many writes pass between two trims, since trimming lists every file.
const TRIM_EVERY: usize = 500;

/// How many bytes of a command are searched for secrets. A verdict waits for the search.
const MAX_SEARCHED: usize = 64 << 10;

/// A larger file is not one of the log's.
const MAX_FILE: u64 = 1 << 20;

/// The store's note of the second from which files have yet to be looked through.
const REDACTED_UNTIL: &str = "security-log-redacted-until";

pub struct SecurityLog {
    folder: PathBuf,
    /// How many files this daemon has written. The lock is held during each write.
    written: Mutex<usize>,
}

impl SecurityLog {
    /// Opens the log, and redacts the unseen files that an older Cordon or another machine wrote.
    pub fn open(home: &Home, store: &Store) -> Self {
        let log = Self { folder: home.root.join("memory/security"), written: Mutex::new(0) };
        if let Err(error) = log.redact_stored(store) {
            tracing::error!("can't redact the security log: {error:#}");
        }
        log
    }

    fn redact_stored(&self, store: &Store) -> anyhow::Result<()> {
        if !self.folder.exists() {
            return Ok(());
        }
        self.keep_out_of_git()?;
        let now = Timestamp::now().as_second();
        let since = store.note(REDACTED_UNTIL)?;
        let since = since.and_then(|seconds| seconds.parse().ok()).unwrap_or(0);
        let mut unseen = files_in(&self.folder);
        unseen.retain(|file| {
            file.symlink_metadata().is_ok_and(|status| status.is_file() && status.ctime() >= since)
        });
        if unseen.is_empty() {
            return Ok(());
        }
        let redactor = store.redactor()?;
        for file in unseen {
            let Ok(stored) = files::read_bounded(&file, MAX_FILE) else { continue };
            let Ok(mut entry) = serde_json::from_slice::<Map<String, Value>>(&stored) else { continue };
            let names = ["target", "reason"];
            let fields = names.map(|name| entry.get(name).and_then(Value::as_str).unwrap_or_default());
            let redacted = redactor.redact_together(fields);
            if redacted != fields {
                entry.extend(names.map(String::from).into_iter().zip(redacted.map(Value::from)));
                files::replace(&file, format!("{:#}\n", Value::from(entry)).as_bytes(), 0o600)?;
            }
        }
        store.set_note(REDACTED_UNTIL, &now.to_string())
    }

    /// Cordon's home is made to be kept in git, and redaction can't know every password.
    fn keep_out_of_git(&self) -> io::Result<()> {
        match File::create_new(self.folder.join(".gitignore")) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            file => file?.write_all(b"*\n"),
        }
    }

    /// The verdict stands even if it can't be logged.
    pub fn write(&self, session: &Session, call: &ToolCall, answer: &Answer, redactor: &Redactor) {
        let mut written = self.written.lock();
        if let Err(error) = self.try_write(session, call, answer, redactor) {
            tracing::error!("can't write to the security log: {error}");
        }
        // The first write trims too, or a daemon that never lives long would never trim.
        if written.is_multiple_of(TRIM_EVERY) {
            trim(&self.folder, KEPT);
        }
        *written += 1;
    }

    fn try_write(
        &self,
        session: &Session,
        call: &ToolCall,
        answer: &Answer,
        redactor: &Redactor,
    ) -> io::Result<()> {
        let kind = kind_of(answer.verdict);
        let (rule, reason) = answers::rule_and_reason(answer);
        let cut = |text: &str| text.chars().take(MAX_FIELD).collect::<String>();
        let [target, reason] = redactor.redact_together([logged_part(call.action.parts().1), &reason]);
        let id = cut(&session.id);
        let tool = cut(&call.name);
        let target = cut(&target);
        loop {
            let time = format!("{:.3}", Timestamp::now());
            let folder = self.folder.join(&time[..4]).join(&time[5..7]);
            fs::create_dir_all(&folder)?;
            self.keep_out_of_git()?;
            let name = format!("security-{kind}-{}.json", time.replace([':', '.'], "-"));
            // A command is private even once it is redacted. Two in one millisecond take turns.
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

/// The part of a command that is searched for secrets. A log shows far less of it.
pub fn logged_part(command: &str) -> &str {
    &command[..command.floor_char_boundary(MAX_SEARCHED)]
}

fn kind_of(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Deny => "block",
        Verdict::Ask => "confirm",
        Verdict::Allow => "alert",
    }
}

/// The log's files, which are in a folder for each year and month.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let inside = |folder: PathBuf| files::entries(&folder).map(|entry| entry.path());
    inside(folder.to_owned()).flat_map(inside).flat_map(inside).collect()
}

/// Deletes all but the newest files of each kind, whose paths sort by time.
fn trim(folder: &Path, kept: usize) {
    let files = files_in(folder);
    for verdict in [Verdict::Deny, Verdict::Ask, Verdict::Allow] {
        let start = format!("security-{}-", kind_of(verdict));
        let is_of_kind = |name: &OsStr| name.to_string_lossy().starts_with(&start);
        let mut logs: Vec<_> = files.iter().filter(|file| file.file_name().is_some_and(is_of_kind)).collect();
        logs.sort_unstable_by(|one, other| other.as_os_str().cmp(one.as_os_str()));
        logs.into_iter().skip(kept).for_each(|file| drop(fs::remove_file(file)));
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
