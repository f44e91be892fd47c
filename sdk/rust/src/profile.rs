//! The user's context files. Needs the `profile` capability.

use crate::__private::bindings::cordon::ext::profile;
pub use crate::__private::bindings::cordon::ext::profile::Folders;
use crate::{Error, Result};

/// `config.json`, or a file in `user/`, `customizations/` or `system/`, by its path in Cordon's home.
pub fn read(path: &str) -> Result<Option<String>> {
    profile::read(path).map_err(Error::msg)
}

pub fn folders() -> Result<Folders> {
    profile::get_folders().map_err(Error::msg)
}
