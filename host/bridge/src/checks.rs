//! What the daemon refuses before a window sees a command. Nothing here does I/O.

use std::time::Duration;

use cordon_channels::SIDE;
use cordon_policy::text;
use cordon_protocol::ui::{Op, Panel};
use cordon_protocol::{Error, ErrorCode};
use serde::Deserialize;
use serde_json::Value;

use crate::Result;

const MAX_STEPS: usize = 1000;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_TIMEOUT: Duration = Duration::from_secs(600);

/// None for one that the window will refuse.
pub fn op_of(step: &Value) -> Option<Op> {
    Op::deserialize(&step["op"]).ok()
}

pub fn forbidden(message: String) -> Error {
    Error::new(ErrorCode::Forbidden, message)
}

pub fn shape(steps: &[Value]) -> Result<()> {
    if !(1..=MAX_STEPS).contains(&steps.len()) {
        return Err(Error::invalid(format!(
            r#"`steps` must be an array of 1 to {MAX_STEPS} steps, as in [{{"op": "restore_pane"}}]"#
        )));
    }
    match steps.iter().position(|step| step["op"].as_str().is_none_or(str::is_empty)) {
        Some(at) => Err(Error::invalid(format!("step {} must be an object with an `op`", at + 1))),
        None => Ok(()),
    }
}

pub fn timeout(given: Option<&str>) -> Result<Duration> {
    let Some(given) = given.filter(|given| !given.is_empty()) else { return Ok(DEFAULT_TIMEOUT) };
    let parsed =
        given.parse::<jiff::SignedDuration>().ok().and_then(|signed| Duration::try_from(signed).ok());
    parsed.filter(|timeout| !timeout.is_zero() && *timeout <= MAX_TIMEOUT).ok_or_else(|| {
        Error::invalid(format!(
            "the timeout can't be `{}`\n  give a duration of at most 10m, as in 90s or 1m30s",
            text::line(given, 40)
        ))
    })
}

/// The index of the step that `$n` refers to.
fn reference(pane: &str) -> Option<usize> {
    pane.strip_prefix('$').filter(|number| !number.starts_with('+'))?.parse::<usize>().ok()?.checked_sub(1)
}

/// For a step that was put before them all.
pub fn shift_references(step: &mut Value) {
    for field in ["pane", "next_to"] {
        if let Some(index) = step[field].as_str().and_then(reference) {
            step[field] = format!("${}", index.saturating_add(2)).into();
        }
    }
}

/// What `pane` names in step `at`, once any references are followed: a pane's id, a panel, or `side`.
fn named(steps: &[Value], mut at: usize) -> &str {
    loop {
        let pane = steps[at]["pane"].as_str().unwrap_or_default();
        let Some(earlier) = reference(pane).filter(|earlier| *earlier < at) else { return pane };
        match op_of(&steps[earlier]) {
            Some(Op::OpenSide) => return SIDE,
            Some(Op::AddPane | Op::ReplacePane) => {
                return steps[earlier]["panel"].as_str().unwrap_or_default();
            }
            _ => at = earlier,
        }
    }
}

pub fn is_contained(pane: &str) -> bool {
    pane == SIDE || Panel::of(pane).is_some_and(Panel::is_contained)
}

pub fn not_contained(pane: &str) -> String {
    format!(
        "`{}` can't be read or typed into: only docker-shell, docker-agent, chat, chat-side and side can, and never a host shell",
        text::line(pane, 60)
    )
}

/// A pane's id says what it is, so this holds for whichever tab or channel the command switches to.
pub fn panes(steps: &[Value]) -> Result<()> {
    let is_refused =
        |at: &usize| op_of(&steps[*at]).is_some_and(Op::is_terminal) && !is_contained(named(steps, *at));
    match (0..steps.len()).find(is_refused) {
        Some(at) => Err(Error::invalid(format!("step {}: {}", at + 1, not_contained(named(steps, at))))),
        None => Ok(()),
    }
}

/// An extension may not add, close or touch a terminal or a chat. Only the window knows whether a tab holds one.
pub fn for_extension(steps: &[Value]) -> Result<()> {
    let is_plain =
        |pane: &str| Panel::of(pane).is_some_and(|panel| !panel.is_terminal() && !panel.is_contained());
    let is_allowed = |at: usize| {
        let adds_plain = is_plain(steps[at]["panel"].as_str().unwrap_or_default());
        match op_of(&steps[at]) {
            Some(Op::SelectChannel | Op::SetTab | Op::CreateTab | Op::RenameTab | Op::RemoveTab) => true,
            Some(Op::RestorePane | Op::OpenFile) => true,
            Some(Op::AddPane) => adds_plain,
            Some(Op::ReplacePane) => adds_plain && is_plain(named(steps, at)),
            Some(Op::RemovePane | Op::MaximizePane) => is_plain(named(steps, at)),
            _ => false,
        }
    };
    match (0..steps.len()).find(|at| !is_allowed(*at)) {
        Some(at) => Err(forbidden(format!(
            "step {} is refused: an extension may arrange tabs and other panes, but can't add, close or touch a terminal or a chat",
            at + 1
        ))),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each step is its op, and then `field=value` words.
    fn steps(line: &str) -> Vec<Value> {
        let step = |words: &str| {
            words
                .split_whitespace()
                .map(|word| word.split_once('=').unwrap_or(("op", word)))
                .collect::<Value>()
        };
        line.split(',').map(step).collect()
    }

    #[test]
    fn who_may_run_which_steps() {
        for (line, by_anyone, by_extension) in [
            ("send_input pane=docker-shell", true, false),
            ("read_output pane=docker-agent-7", true, false),
            ("wait_for pane=side", true, false),
            ("send_input pane=host-shell", false, false),
            ("read_output pane=host-shell-0", false, false),
            ("wait_for pane=editor", false, false),
            ("wait_for", false, false),
            ("add_pane panel=chat-side, send_input pane=$1, wait_for pane=$2", true, false),
            ("open_side view=shell, send_input pane=$1", true, false),
            ("add_pane panel=host-shell, send_input pane=$1", false, false),
            ("replace_pane pane=docker-shell panel=host-shell, send_input pane=$1", false, false),
            ("maximize_pane pane=host-shell, read_output pane=$1", false, false),
            ("send_input pane=$2, add_pane panel=docker-shell", false, false),
            ("send_input pane=$1", false, false),
            ("send_input pane=$0", false, false),
            ("add_pane panel=host-shell", true, false),
            (
                "create_tab, add_pane panel=git next_to=chat, maximize_pane pane=$2, remove_pane pane=$3",
                true,
                true,
            ),
            ("replace_pane pane=git panel=editor, open_file path=a", true, true),
            ("replace_pane pane=chat panel=git", true, false),
            ("replace_pane pane=git panel=chat", true, false),
            ("remove_pane pane=host-shell-1", true, false),
            ("show_message", true, false),
            ("close_side", true, false),
            ("unheard_of", true, false),
        ] {
            let steps = steps(line);
            assert_eq!(
                (panes(&steps).is_ok(), for_extension(&steps).is_ok()),
                (by_anyone, by_extension),
                "{line}"
            );
        }
    }

    #[test]
    fn timeouts() {
        for (given, millis) in [
            ("", Some(60_000)),
            ("1m30s", Some(90_000)),
            ("1.5s", Some(1500)),
            ("250ms", Some(250)),
            ("10m", Some(600_000)),
        ]
        .into_iter()
        .chain(["0s", "-1s", "10m1s", "60", "soon"].map(|wrong| (wrong, None)))
        {
            assert_eq!(timeout(Some(given)).ok(), millis.map(Duration::from_millis), "{given}");
        }
    }

    #[test]
    fn only_references_are_shifted() {
        let mut step = json!({"pane": "$1", "next_to": "$12", "text": "$1"});
        shift_references(&mut step);
        assert_eq!(step, json!({"pane": "$2", "next_to": "$13", "text": "$1"}));
    }
}
