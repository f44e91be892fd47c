//! The manifest's `[settings]`, with the owner's changes.

use serde::de::DeserializeOwned;

use crate::__private::bindings::cordon::ext::settings;
use crate::{Context, Result};

pub fn get<T: DeserializeOwned>(key: &str) -> Result<T> {
    let json = settings::get(key).with_context(|| format!("the manifest has no setting `{key}`"))?;
    serde_json::from_str(&json).with_context(|| format!("the setting `{key}` can't be used"))
}

/// All of them, as a struct or a map.
pub fn all<T: DeserializeOwned>() -> Result<T> {
    serde_json::from_str(&settings::all()).context("the settings can't be used")
}
