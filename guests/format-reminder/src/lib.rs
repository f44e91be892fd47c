//! Adds one fixed sentence to each prompt. It calls no model.

use cordon_sdk::hook::{Answer, Event, Session};
use cordon_sdk::profile;

const REMINDER: &str = include_str!("../../content/system/format-reminder.md");

cordon_sdk::export_hook!(handle, "prompt.submit");

fn handle(_: Session, event: Event) -> Answer {
    let is_off = profile::config().is_ok_and(|config| config["reasoning"]["enabled"] == false);
    if is_off || !matches!(event, Event::PromptSubmit(prompt) if !prompt.trim().is_empty()) {
        return Answer::Pass;
    }
    Answer::Context(profile::read_customized("format-reminder.md").ok().flatten().unwrap_or(REMINDER.into()))
}
