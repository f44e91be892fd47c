//! Where a path leads. Needs the `paths` capability.

use crate::{Error, Result};

/// An absolute path with its links followed. Its end need not exist.
pub fn resolve(path: &str) -> Result<String> {
    crate::__private::bindings::cordon::ext::paths::resolve(path).map_err(Error::msg)
}

/// Whether anything is at an absolute path.
pub fn exists(path: &str) -> Result<bool> {
    crate::__private::bindings::cordon::ext::paths::exists(path).map_err(Error::msg)
}

/// Whether a file is in a git checkout that neither tracks nor ignores it.
pub fn is_new_to_git(path: &str) -> Result<bool> {
    crate::__private::bindings::cordon::ext::paths::is_new_to_git(path).map_err(Error::msg)
}
