//! Joins each capability that leads to one of the daemon's services with that service.

mod memory;
pub mod panes;
mod ui;

use std::sync::Arc;

use cordon_bridge::Bridge;
use cordon_inference::Inference;
use cordon_memory::Memory;
use cordon_panes::Panes;
use cordon_sandbox::Machine;
use cordon_sandbox::capabilities::Services;
use cordon_store::AuditLog;

/// The daemon's services. Each module here implements its capability's trait for this.
pub struct Adapter {
    pub machine: Arc<dyn Machine>,
    pub audit: Arc<AuditLog>,
    pub panes: Arc<Panes>,
    pub inference: Arc<Inference>,
    pub memory: Arc<Memory>,
    pub bridge: Arc<Bridge>,
}

impl Adapter {
    pub fn services(self: Arc<Self>) -> Services {
        Services { panes: self.clone(), models: self.clone(), memories: self.clone(), windows: self }
    }
}
