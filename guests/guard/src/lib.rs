//! The guard. It parses a command and judges what would run, so that text which is only text passes.

mod judge;
mod listing;
mod losses;
mod options;
mod paths;
mod patterns;
mod programs;
#[cfg(any(test, fuzzing))]
pub mod properties;
mod rules;
mod secrets;
mod shell;
#[cfg(test)]
mod tests;
mod tools;

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use cordon_sdk::hook::{Action, Answer, Event, Session};
use cordon_sdk::{paths as host_paths, profile, serde_json, undo};

use crate::judge::{Finding, Judge, Place};
use crate::paths::{Protected, Use};
use crate::patterns::Patterns;
use crate::rules::Level;

const PATTERNS: &str = "customizations/security/patterns.yaml";
const PROTECTED: &str = "system/protected.json";

cordon_sdk::export_hook!(handle, "tool.before" => "shell|read|write|delete|ExitWorktree|Artifact|Projects");
cordon_sdk::export!(listing::rules);

fn handle(session: Session, event: Event) -> Answer {
    let Event::ToolBefore(call) = event else { return Answer::Pass };
    let (place, disabled) = match surroundings(&session) {
        Ok(found) => found,
        Err(error) => return Answer::Ask(format!("[undecided] {error:#}")),
    };
    let patterns = patterns();
    let mut judge = Judge::new(&place, &patterns, &disabled);
    match &call.action {
        Action::Shell(shell) => {
            judge.script(&shell.command, &mut shell::Scope::new(&place, &shell.directory))
        }
        Action::Read(path) => judge.search(Path::new(path)),
        Action::Write(path) => judge.path(Path::new(path), Use::Write),
        Action::Delete(path) => judge.removal(Path::new(path), false),
        Action::Other(other) => judge.tool(&call.name, &other.fields, &session.directory),
    }
    judge.keep_losses(&mut undo::keep);
    match judge.finish() {
        None => Answer::Pass,
        Some(Finding { level: Level::Alert, rule, reason }) => Answer::Context(format!("[{rule}] {reason}")),
        Some(Finding { level: Level::Ask, rule, reason }) => Answer::Ask(format!("[{rule}] {reason}")),
        Some(Finding { level: Level::Deny, rule, reason }) => Answer::Deny(format!("[{rule}] {reason}")),
    }
}

/// Where the call happens, and the rules that the user switched off.
fn surroundings(session: &Session) -> cordon_sdk::Result<(Place, Vec<String>)> {
    let folders = profile::folders()?;
    let place = Place {
        home: session.home.as_str().into(),
        project: session.project.as_deref().map(Into::into),
        cordon_home: folders.home.into(),
        cordon_state: folders.state.into(),
        protected: protected()?,
        resolve: |path| host_paths::resolve(&path.to_string_lossy()).map_or(path.into(), Into::into),
        exists: |path| host_paths::exists(&path.to_string_lossy()).unwrap_or(true),
        is_new_to_git: |path| host_paths::is_new_to_git(&path.to_string_lossy()).unwrap_or(false),
    };
    Ok((place, disabled()))
}

/// Parsed again only when the list has changed.
fn protected() -> cordon_sdk::Result<Rc<Protected>> {
    thread_local! {
        static PARSED: RefCell<(String, Rc<Protected>)> = RefCell::default();
    }
    let text = profile::read(PROTECTED)?.unwrap_or_default();
    PARSED.with_borrow_mut(|(known, protected)| {
        if *known != text {
            (*protected, *known) = (Rc::new(Protected::parse(&text)?), text);
        }
        Ok(protected.clone())
    })
}

/// A config that can't be read switches nothing off.
fn disabled() -> Vec<String> {
    let config = profile::config().unwrap_or_default();
    serde_json::from_value(config["guard"]["disabled"].clone()).unwrap_or_default()
}

/// Compiled again only when the file's text has changed.
fn patterns() -> Rc<Patterns> {
    thread_local! {
        static COMPILED: RefCell<(String, Rc<Patterns>)> = RefCell::default();
    }
    let text = match profile::read(PATTERNS) {
        Ok(text) => text.unwrap_or_default(),
        Err(error) => return Rc::new(Patterns::broken(format!("{error:#}"))),
    };
    COMPILED.with_borrow_mut(|(known, patterns)| {
        if *known != text {
            (*patterns, *known) = (Rc::new(Patterns::parse(&text)), text);
        }
        patterns.clone()
    })
}
