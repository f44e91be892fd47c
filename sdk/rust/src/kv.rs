//! A private, durable store. Needs the `kv` capability. A change is on disk when its function returns.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::__private::bindings::cordon::ext::kv::{self, Error};
use crate::{Result, anyhow};

fn explain(error: Error) -> crate::Error {
    match error {
        // Cordon adds the line that mends these two to the result.
        Error::Denied(_) => anyhow!("the key-value store was not granted"),
        Error::Full(_) => anyhow!("the key-value store is full"),
        Error::Other(message) => anyhow!(message),
    }
}

pub fn get(key: &str) -> Result<Option<Vec<u8>>> {
    kv::get(key).map_err(explain)
}

pub fn set(key: &str, value: impl AsRef<[u8]>) -> Result<()> {
    kv::set(key, value.as_ref()).map_err(explain)
}

pub fn delete(key: &str) -> Result<()> {
    kv::delete(key).map_err(explain)
}

/// The keys that start with `prefix`, in byte order.
pub fn keys(prefix: &str) -> Result<Vec<String>> {
    kv::keys(prefix).map_err(explain)
}

/// Stores `value` only if the key still holds `expected`, and says whether it did. `None` is an absent key.
pub fn swap(key: &str, expected: Option<&[u8]>, value: Option<&[u8]>) -> Result<bool> {
    kv::swap(key, expected, value).map_err(explain)
}

/// Changes a value that is stored as JSON, and gives the new one. No other call's change is lost, since
/// `change` runs again if one came between.
pub fn update<T: Serialize + DeserializeOwned>(
    key: &str,
    mut change: impl FnMut(Option<T>) -> T,
) -> Result<T> {
    loop {
        let old = get(key)?;
        let new = change(old.as_deref().map(serde_json::from_slice).transpose()?);
        if swap(key, old.as_deref(), Some(&serde_json::to_vec(&new)?))? {
            return Ok(new);
        }
    }
}
