//! The user's context files. Needs the `profile` capability.

use crate::__private::bindings::cordon::ext::profile;
pub use crate::__private::bindings::cordon::ext::profile::Folders;
use crate::{Error, Result};

/// A file in `user/`, `customizations/` or `system/`, by its path in Cordon's home.
pub fn read(path: &str) -> Result<Option<String>> {
    profile::read(path).map_err(Error::msg)
}

/// The user's copy of a file in `system/`, else that file.
pub fn read_customized(path: &str) -> Result<Option<String>> {
    match read(&format!("customizations/{path}"))? {
        None => read(&format!("system/{path}")),
        own => Ok(own),
    }
}

/// The names of the files directly in a folder, in order.
pub fn list_files(folder: &str) -> Result<Vec<String>> {
    profile::list_files(folder).map_err(Error::msg)
}

/// The settings of `config.json` that are in force, defaults too.
pub fn config() -> Result<serde_json::Value> {
    Ok(serde_json::from_str(&profile::get_config().map_err(Error::msg)?)?)
}

/// The time on the user's clock, as in `2026-03-04T09:30:00+01:00`.
pub fn local_time() -> Result<String> {
    profile::local_time().map_err(Error::msg)
}

pub fn folders() -> Result<Folders> {
    profile::get_folders().map_err(Error::msg)
}
