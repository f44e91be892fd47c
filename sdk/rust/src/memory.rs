//! What the user's assistants have learned. Needs `memory:read`, `memory:read-all` or `memory:write`.

use std::fmt;

use crate::__private::bindings::cordon::ext::memory;
pub use crate::__private::bindings::cordon::ext::memory::{Note, Query, Summary};
use crate::Result;

/// What `downcast_ref` finds in this module's errors.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    Denied,
    Other(String),
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            // Cordon adds the cause, and the line that mends it, to the result.
            Self::Denied => "the use of memory was refused",
            Self::Other(message) => message,
        })
    }
}

impl std::error::Error for Error {}

fn explain(error: memory::Error) -> crate::Error {
    crate::Error::new(match error {
        memory::Error::Denied(_) => Error::Denied,
        memory::Error::Other(message) => Error::Other(message),
    })
}

impl From<&str> for Query {
    fn from(text: &str) -> Self {
        Self {
            text: text.into(),
            all_projects: false,
            kind: None,
            category: None,
            directory: None,
            limit: None,
        }
    }
}

/// Takes a text, or a [`Query`] such as `Query { limit: Some(3), .."login".into() }`. The best match comes first.
pub fn search(query: impl Into<Query>) -> Result<Vec<Note>> {
    memory::search(&query.into()).map_err(explain)
}

/// What a new conversation in the project should know.
pub fn recall() -> Result<Vec<Note>> {
    memory::recall().map_err(explain)
}

/// The categories are `correction`, `preference`, `pattern` and `fact`. A title that it has used before is reinforced.
pub fn learn(category: &str, title: &str, body: &str) -> Result<()> {
    memory::learn(category, title, body).map_err(explain)
}

/// It fails outside a `session.end` hook.
pub fn save_summary(summary: &Summary) -> Result<()> {
    memory::save_summary(summary).map_err(explain)
}
