//! One file in `memory/security/` for each call that was stopped, held or remarked on.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;

use cordon_home::Home;
use cordon_protocol::hook::{Answer, Session, ToolCall, Verdict};
use jiff::Timestamp;
use serde_json::json;

use crate::answers;

const MAX_TARGET: usize = 500;

/// The verdict stands even if it can't be logged.
pub fn write(home: &Home, session: &Session, call: &ToolCall, answer: &Answer) {
    if let Err(error) = try_write(home, session, call, answer) {
        tracing::error!("can't write to the security log: {error}");
    }
}

fn try_write(home: &Home, session: &Session, call: &ToolCall, answer: &Answer) -> io::Result<()> {
    let kind = match answer.verdict {
        Verdict::Deny => "block",
        Verdict::Ask => "confirm",
        Verdict::Allow => "alert",
    };
    let (rule, reason) = answers::rule_and_reason(answer);
    let target: String = call.action.parts().1.chars().take(MAX_TARGET).collect();
    loop {
        let time = format!("{:.3}", Timestamp::now());
        let folder = home.root.join("memory/security").join(&time[..4]).join(&time[5..7]);
        fs::create_dir_all(&folder)?;
        let name = format!("security-{kind}-{}.json", time.replace([':', '.'], "-"));
        // A command may hold a secret. Two in one millisecond take turns.
        match File::options().write(true).create_new(true).mode(0o600).open(folder.join(name)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => std::thread::yield_now(),
            file => {
                let entry = json!({
                    "timestamp": time, "session_id": session.id, "event_type": kind, "tool": call.name,
                    "target": target, "reason": reason, "rule": rule,
                });
                return file?.write_all(format!("{entry:#}\n").as_bytes());
            }
        }
    }
}
