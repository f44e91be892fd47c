//! The `kv` capability: an extension's requests, as the database takes them.

use std::sync::Arc;

use cordon_sandbox::{KeyValues, KvError};
use cordon_store::{Identity, KvFull, Store};

/// One extension's part of the database.
pub struct ExtensionKeys {
    pub store: Arc<Store>,
    pub identity: Identity,
}

impl KeyValues for ExtensionKeys {
    fn get(&self, key: &str) -> Result<Option<Vec<u8>>, KvError> {
        self.store.kv_get(&self.identity, key).map_err(kv_error)
    }

    fn keys(&self, prefix: &str) -> Result<Vec<String>, KvError> {
        self.store.kv_keys(&self.identity, prefix).map_err(kv_error)
    }

    fn put(
        &self,
        key: &str,
        value: Option<&[u8]>,
        only_if: &dyn Fn(Option<&[u8]>) -> bool,
        limit: u64,
    ) -> Result<bool, KvError> {
        self.store.kv_put(&self.identity, key, value, only_if, limit).map_err(kv_error)
    }
}

fn kv_error(error: anyhow::Error) -> KvError {
    if error.is::<KvFull>() { KvError::Full } else { KvError::Other(format!("{error:#}")) }
}
