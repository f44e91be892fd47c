//! Joins each capability that leads to one of the daemon's services with that service.

mod memory;
pub mod panes;
mod ui;

use std::sync::Arc;

use cordon_bridge::Bridge;
use cordon_inference::Inference;
use cordon_memory::Memory;
use cordon_sandbox::Services;

pub fn services(
    panes: panes::Adapter,
    inference: Arc<Inference>,
    memory: Arc<Memory>,
    bridge: Arc<Bridge>,
) -> Services {
    let remembering = Arc::new(memory::Adapter { inference, memory });
    Services {
        panes: Arc::new(panes),
        models: remembering.clone(),
        memories: remembering,
        windows: Arc::new(ui::Adapter(bridge)),
    }
}
