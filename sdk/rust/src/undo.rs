//! Having the journal keep what a tool call is about to destroy. Needs the `undo` capability, and works only in a
//! `tool.before` hook.

use crate::__private::bindings::cordon::ext::undo;
pub use crate::__private::bindings::cordon::ext::undo::{Effect, Loss, Outcome};
use crate::{Error, Result};

/// Keeps all but build output, the smallest files first, and no more than `max_bytes` if that is given.
pub fn keep(losses: &[Loss], max_bytes: Option<u64>) -> Result<Outcome> {
    undo::keep(losses, max_bytes).map_err(Error::msg)
}
