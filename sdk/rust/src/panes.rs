//! Terminals in containers that have the extension's grants. Needs the `panes` capability.
//!
//! A pane outlasts the call, and only this extension reaches it, from the same project. A `read_only` tool can't
//! open, type into or close one.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use crate::__private::bindings::cordon::ext::panes;
pub use crate::__private::bindings::cordon::ext::panes::{Outcome, Waited};
use crate::Result;

/// Below the 30 s that a call may take by default.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(25);

/// Dropping it leaves the pane open.
#[derive(Debug, Clone, Serialize)]
pub struct Pane {
    /// For [`get`], in a later call.
    pub id: String,
    pub title: String,
    /// Whether its program ran when this value was made. One that has ended can still be read.
    pub running: bool,
}

/// What `downcast_ref` finds in this module's errors.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    Denied,
    NotFound,
    Other(String),
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            // Cordon adds the cause, and the line that mends it, to the result.
            Self::Denied => "the use of panes was refused",
            Self::NotFound => "the extension has no such pane in this project",
            Self::Other(message) => message,
        })
    }
}

impl std::error::Error for Error {}

fn explain(error: panes::Error) -> crate::Error {
    crate::Error::new(match error {
        panes::Error::Denied(_) => Error::Denied,
        panes::Error::NotFound(_) => Error::NotFound,
        panes::Error::Other(message) => Error::Other(message),
    })
}

/// Starts a shell. Cordon makes up a title if this one is empty.
pub fn shell(title: &str) -> Result<Pane> {
    open(title, [""; 0])
}

/// Starts a program with its arguments. What it writes reaches the host when it ends.
pub fn open(title: &str, command: impl IntoIterator<Item = impl Into<String>>) -> Result<Pane> {
    let command: Vec<String> = command.into_iter().map(Into::into).collect();
    panes::open(&command, title).map(Pane::of).map_err(explain)
}

/// The oldest comes first.
pub fn list() -> Result<Vec<Pane>> {
    Ok(panes::list().map_err(explain)?.into_iter().map(Pane::of).collect())
}

pub fn get(id: &str) -> Result<Pane> {
    Ok(list()?.into_iter().find(|pane| pane.id == id).ok_or(Error::NotFound)?)
}

impl Pane {
    fn of(panes::Pane { id, title, running }: panes::Pane) -> Self {
        Self { id, title, running }
    }

    /// The last 16 KiB of its screen and history, without escape sequences.
    pub fn read(&self) -> Result<String> {
        panes::read(&self.id).map_err(explain)
    }

    /// Types at most 16 KiB and then Enter, and says whether Enter was pressed.
    pub fn send(&self, text: &str) -> Result<bool> {
        panes::send(&self.id, text, true).map_err(explain)
    }

    /// Types with no Enter.
    pub fn type_text(&self, text: &str) -> Result<()> {
        panes::send(&self.id, text, false).map(drop).map_err(explain)
    }

    /// Until the shell's command ends, or another program ends or falls silent.
    pub fn wait(&self) -> Result<Waited> {
        self.wait_within(DEFAULT_TIMEOUT, None)
    }

    /// Until the output since the last send matches a regular expression, whose `^` and `$` match at each line.
    pub fn wait_for(&self, pattern: &str) -> Result<Waited> {
        self.wait_within(DEFAULT_TIMEOUT, Some(pattern))
    }

    /// Either wait, with another timeout. Running out of time is an [`Outcome`], not an error.
    pub fn wait_within(&self, timeout: Duration, pattern: Option<&str>) -> Result<Waited> {
        panes::wait(&self.id, pattern, timeout.as_millis().try_into().unwrap_or(u32::MAX)).map_err(explain)
    }

    /// If its program still runs, nothing that it wrote reaches the host.
    pub fn close(&self) -> Result<()> {
        panes::close(&self.id).map_err(explain)
    }
}
