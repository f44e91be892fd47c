//! Where a path leads. Needs the `paths` capability.

use crate::{Error, Result};

/// An absolute path with its links followed. Its end need not exist.
pub fn resolve(path: &str) -> Result<String> {
    crate::__private::bindings::cordon::ext::paths::resolve(path).map_err(Error::msg)
}
