//! Runs a Node.js server as a component.

use std::sync::Arc;

use anyhow::Result;
use cordon_catalog::InstalledExtension;
use cordon_container::Streams;
use cordon_files::Mount;
use cordon_scripts::strict::StrictProgram;

use super::Stopped;
use crate::instance::Instance;
use crate::pool::Servers;

const NO_LAYER: &str = "needs Node.js, which Cordon doesn't have in WASM";

impl Servers {
    /// Prepares the server for WASM, or says what stands in the way. The words complete "it …".
    pub(crate) async fn build_for_wasm(&self, _: &InstalledExtension) -> Result<Result<(), String>> {
        Ok(Err(NO_LAYER.into()))
    }

    pub(super) async fn run_in_wasm(
        &self,
        _: &Arc<Instance>,
        _: &InstalledExtension,
        _: StrictProgram,
        _: Mount,
        _: Streams,
    ) -> Result<Stopped> {
        Ok(Stopped::Lacked(NO_LAYER.into()))
    }
}
