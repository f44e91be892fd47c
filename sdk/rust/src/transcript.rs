//! The conversation that is ending. Needs the `transcript` capability.

use crate::__private::bindings::cordon::ext::transcript;
pub use crate::__private::bindings::cordon::ext::transcript::{Conversation, Entry};
use crate::{Error, Result};

/// It fails outside a `session.end` hook.
pub fn read() -> Result<Conversation> {
    transcript::read().map_err(Error::msg)
}
