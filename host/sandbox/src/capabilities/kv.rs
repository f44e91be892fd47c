//! `kv`: a private, durable store.

use cordon_policy::{Capability, Limit, Refusal};

use crate::bindings::kv::{self, Error};
use crate::instance::State;
use crate::scheduler::leave_caller_thread;

const MAX_KEY: usize = 1024;

/// One extension's store. Its methods may block.
pub trait KeyValues: Send + Sync {
    fn get(&self, key: &str) -> Result<Option<Vec<u8>>, KvError>;

    fn keys(&self, prefix: &str) -> Result<Vec<String>, KvError>;

    /// Stores `value`, or deletes the key for none, if `only_if` accepts what the key holds now.
    fn put(
        &self,
        key: &str,
        value: Option<&[u8]>,
        only_if: &dyn Fn(Option<&[u8]>) -> bool,
        limit: u64,
    ) -> Result<bool, KvError>;
}

pub enum KvError {
    Full,
    Other(String),
}

impl State {
    async fn with_store<T>(
        &mut self,
        key: &str,
        action: impl FnOnce(&dyn KeyValues, u64) -> Result<T, KvError> + Send,
    ) -> Result<T, Error> {
        let (meter, profile) = (self.meter.get(), &self.profile);
        if let Err(refusal) = profile.gate.require(Capability::Kv, "use its key-value store") {
            return Err(Error::Denied(meter.refuse_in_words(refusal)));
        }
        if key.len() > MAX_KEY {
            return Err(Error::Other(format!("a key may have at most {MAX_KEY} bytes")));
        }
        leave_caller_thread().await;
        action(&*profile.kv, profile.limits.get(Limit::Kv)).map_err(|error| match error {
            KvError::Full => Error::Full(meter.refuse_in_words(Refusal::over_limit(
                profile.gate.extension(),
                "store more",
                Limit::Kv,
                &profile.limits,
            ))),
            KvError::Other(message) => Error::Other(message),
        })
    }
}

impl kv::Host for State {
    async fn get(&mut self, key: String) -> Result<Option<Vec<u8>>, Error> {
        self.with_store(&key, |store, _| store.get(&key)).await
    }

    async fn set(&mut self, key: String, value: Vec<u8>) -> Result<(), Error> {
        self.with_store(&key, |store, limit| store.put(&key, Some(&value), &|_| true, limit).map(drop)).await
    }

    async fn delete(&mut self, key: String) -> Result<(), Error> {
        self.with_store(&key, |store, limit| store.put(&key, None, &|_| true, limit).map(drop)).await
    }

    async fn keys(&mut self, prefix: String) -> Result<Vec<String>, Error> {
        self.with_store(&prefix, |store, _| store.keys(&prefix)).await
    }

    async fn swap(
        &mut self,
        key: String,
        expected: Option<Vec<u8>>,
        value: Option<Vec<u8>>,
    ) -> Result<bool, Error> {
        let is_expected = |held: Option<&[u8]>| held == expected.as_deref();
        self.with_store(&key, |store, limit| store.put(&key, value.as_deref(), &is_expected, limit)).await
    }
}
