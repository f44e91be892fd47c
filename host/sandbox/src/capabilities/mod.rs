//! One module for each thing that a guest can import. Each asks the gate when it is used.

pub(crate) mod env;
pub(crate) mod files;
pub mod inference;
pub mod kv;
pub(crate) mod log;
pub mod memory;
pub(crate) mod net;
pub mod panes;
mod paths;
mod profile;
mod progress;
mod settings;
mod sockets;
mod transcript;
pub mod ui;
mod undo;

use std::sync::Arc;

use cordon_policy::Capability;
use cordon_protocol::transcript::CallContext;
use wasmtime::component::{HasSelf, Linker};

use crate::bindings::Extension;
use crate::instance::State;

/// The services that a guest reaches through its capabilities.
pub struct Services {
    pub panes: Arc<dyn panes::OwnPanes>,
    pub models: Arc<dyn inference::Models>,
    pub memories: Arc<dyn memory::Memories>,
    pub windows: Arc<dyn ui::Windows>,
}

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    // Clocks, randomness and streams come from Wasmtime as they are. Its files, sockets and environment
    // are set up with nothing in them, and the modules below take their place.
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    linker.allow_shadowing(true);
    env::link(linker)?;
    files::link(linker)?;
    net::link(linker)?;
    sockets::link(linker)?;
    Extension::add_to_linker::<_, HasSelf<_>>(linker, |state| state)
}

impl State {
    /// For a capability that is held or not, and whose use waits for the disk. The error is for the guest.
    async fn enter(&mut self, capability: Capability, tried: &str) -> Result<(), String> {
        if let Err(refusal) = self.profile.gate.require(capability, tried) {
            return Err(self.meter.get().refuse_in_words(refusal));
        }
        // A built-in only looks at a few small files, which takes less time than changing threads.
        if !self.profile.is_built_in {
            crate::scheduler::leave_caller_thread().await;
        }
        Ok(())
    }

    /// As [`State::enter`], for what a tool that only reads may not do.
    async fn enter_to_change(&mut self, capability: Capability, tried: &str) -> Result<(), String> {
        self.enter(capability, tried).await?;
        if self.meter.get().read_only {
            Err(self.refuse(tried, "this tool said that it only reads"))
        } else {
            Ok(())
        }
    }

    /// For what no grant allows. Gives what the guest is told.
    fn refuse(&self, tried: &str, why: &str) -> String {
        self.meter.get().refuse_in_words(self.profile.gate.refuse(tried, why))
    }

    fn context(&self) -> Result<Arc<CallContext>, String> {
        self.meter.get().context.clone().ok_or("only a tool or a hook can use this".into())
    }
}
