//! Relays a remote server's messages.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use cordon_catalog::InstalledExtension;
use cordon_container::Streams;

use super::Stopped;
use super::values::Values;
use crate::instance::Instance;
use crate::pool::Servers;
use crate::rpc::RpcError;

pub fn asks_for_login(_: &RpcError) -> bool {
    false
}

impl Servers {
    pub(super) async fn relay(
        &self,
        _: &Arc<Instance>,
        _: &InstalledExtension,
        _: &Values<'_>,
        _: &str,
        _: &BTreeMap<String, String>,
        _: Streams,
    ) -> Result<Stopped> {
        Ok(Stopped::Crashed("Cordon can't reach remote servers".into()))
    }
}
