//! The extension's own settings. Needs no grant.

use wasmtime::Result;

use crate::bindings::settings;
use crate::instance::State;

impl settings::Host for State {
    fn get(&mut self, key: String) -> Result<Option<String>> {
        Ok(self.profile.settings.get(&key).map(ToString::to_string))
    }

    fn all(&mut self) -> Result<String> {
        Ok(serde_json::to_string(&self.profile.settings)?)
    }
}
