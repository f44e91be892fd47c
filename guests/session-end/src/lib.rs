//! The end of each conversation: a summary, and at most two learnings.

mod plain;
mod written;

use cordon_sdk::hook::{Answer, Event, Session};
use cordon_sdk::transcript::{self, Conversation};
use cordon_sdk::{Result, inference, log, memory};

cordon_sdk::export_hook!(handle, "session.end");

/// A denial has Cordon try again.
fn handle(_: Session, _: Event) -> Answer {
    remember().map_or_else(|error| Answer::Deny(format!("{error:#}")), |()| Answer::Pass)
}

fn remember() -> Result<()> {
    let conversation = transcript::read()?;
    if conversation.entries.iter().all(|entry| entry.kind != "user") {
        return Ok(());
    }
    let written = match written::ask(&conversation) {
        Err(error) if matches!(error.downcast_ref(), Some(inference::Error::Unavailable(_))) => {
            log::info(format!("the summary is plain, since {error}"));
            return memory::save_summary(&plain::summary(&conversation));
        }
        written => written?,
    };
    memory::save_summary(&written.summary(&conversation))?;
    for lesson in written.learnings {
        // The summary is worth keeping even so, and asking again would not mend a damaged file.
        if let Err(error) = memory::learn(&lesson.category, &lesson.title, &lesson.body) {
            log::info(format!("can't keep a learning: {error:#}"));
        }
    }
    Ok(())
}

/// Nothing for no points.
fn section(heading: &str, points: &[String]) -> String {
    let listed: String = points
        .iter()
        .filter(|point| !point.trim().is_empty())
        .map(|point| format!("- {}\n", line(point, 1000)))
        .collect();
    if listed.is_empty() { listed } else { format!("\n## {heading}\n\n{listed}") }
}

fn line(text: &str, max: usize) -> String {
    let whole = text.split_whitespace().collect::<Vec<_>>().join(" ");
    whole.char_indices().nth(max).map_or(whole.clone(), |(end, _)| format!("{}…", &whole[..end]))
}

/// The texts of these kinds, each once. A change to a file that failed is left out.
fn texts(Conversation { entries, .. }: &Conversation, kinds: &[&str]) -> Vec<String> {
    let mut found = Vec::new();
    for (at, entry) in entries.iter().enumerate().filter(|(_, entry)| kinds.contains(&entry.kind.as_str())) {
        let text = match (entry.kind.as_str(), entries.get(at + 1).is_some_and(|next| next.kind == "failure"))
        {
            ("write" | "delete", true) => continue,
            ("shell", true) => format!("{} (failed)", entry.text),
            ("delete", _) => format!("{} (deleted)", entry.text),
            _ => entry.text.clone(),
        };
        if !found.contains(&text) {
            found.push(text);
        }
    }
    found
}

/// The first and the last, if there are more.
fn at_most(mut points: Vec<String>, count: usize) -> Vec<String> {
    if let Some(surplus @ 1..) = points.len().checked_sub(count) {
        points.splice(count / 2..count / 2 + surplus, [format!("({surplus} more)")]);
    }
    points
}

fn files(conversation: &Conversation) -> String {
    section("Files Modified", &at_most(texts(conversation, &["write", "delete"]), 30))
}
