//! Runs a Node server on `guests/node-runner`.
//!
//! The runner imports its memory from a core module, the *heap*. So its code is compiled once for all servers, and each
//! instance maps a heap in which its server is already loaded, and copies only the pages that it changes.

mod heap;
mod host;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cordon_files::Session;
use wasmtime::Trap;
use wasmtime::component::{Component, ComponentNamedList, ComponentType, Lift, Lower};

pub use self::heap::Heap;
use self::host::Interruption;
use crate::capabilities::env;
use crate::engine::{check_compiled, host_error};
use crate::instance::Instance;
use crate::meter::Meter;
use crate::{Guest, Observer, PANICKED, Program, Sandbox, Surroundings, engine, program};

pub struct Runner {
    component: Component,
}

/// One instance of the runner.
pub struct Run {
    pub runner: Arc<Runner>,
    pub heap: Heap,
    /// Where the heap that it saves is written, as a module for [`crate::compile_heap`].
    pub save_to: Option<File>,
    pub guest: Arc<Guest>,
    /// Whoever starts the run ends this.
    pub files: Arc<Session>,
    pub surroundings: Surroundings,
    pub observer: Arc<dyn Observer>,
}

/// Why a run ended before its function returned.
#[derive(Debug)]
pub enum Stop {
    Exited(u8),
    /// The server used something that the layer lacks. The words complete "it …".
    Lacked(String),
    /// The step after this many can't run ahead.
    Deferred(u32),
    /// It trapped, or passed a limit.
    Failed(String),
}

/// Why a server can't run in WASM.
#[derive(Debug, Clone, ComponentType, Lift)]
#[component(record)]
pub struct Obstacle {
    pub kind: ObstacleKind,
    /// Completes "it …".
    pub description: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ComponentType, Lift)]
#[component(enum)]
#[repr(u8)]
pub enum ObstacleKind {
    #[component(name = "missing-module")]
    MissingModule,
    #[component(name = "native-addon")]
    NativeAddon,
    #[component(name = "unreadable")]
    Unreadable,
}

/// What a run ahead looked at. Its heap holds only while that stays the same.
#[derive(Debug, Clone, Copy, ComponentType, Lift)]
#[component(record)]
pub struct Reliance {
    pub command: bool,
    pub directory: bool,
}

impl Guest {
    /// A server's variables: its `own`, and those that its grants add.
    pub fn variables(&self, own: &[(String, String)]) -> Vec<(String, String)> {
        env::variables_of(&self.profile, own)
    }

    /// Whether a text has a value in it that the owner gave with `env:`, which may be a password.
    pub fn has_owners_value(&self, text: &str) -> bool {
        self.profile.variables.values().any(|value| !value.is_empty() && text.contains(value))
    }
}

impl Sandbox {
    /// As [`Sandbox::load`], for the runner, which can be linked only once there is a heap.
    pub fn load_node_runner(&self, compiled: &Path) -> anyhow::Result<Runner> {
        check_compiled(compiled)?;
        Ok(Runner { component: program::deserialize(&self.shared.engines.usual, compiled)? })
    }

    /// Calls one of the runner's functions on a new instance. It has no time limit, and dropping the future stops it.
    pub async fn run_node<A, R>(&self, run: Run, function: &'static str, arguments: A) -> Result<R, Stop>
    where
        A: ComponentNamedList + Lower + Send + Sync + 'static,
        R: Lift + Send + Sync + 'static,
    {
        let Run { runner, heap, save_to, guest, files, surroundings, observer } = run;
        let place = Arc::clone(&self.shared.servers).try_acquire_owned().map_err(|_| {
            Stop::Failed(format!("{} servers are running in WASM already; try again", engine::MAX_SERVERS))
        })?;
        let checkout = files.rights().checkout.clone();
        let meter = Meter::new(&guest, observer, String::new(), false, None);
        meter.files.get_or_init(|| files);
        meter.is_long_lived.store(true, Relaxed);
        let program =
            self.link(&runner, &heap, save_to).map_err(|error| Stop::Failed(format!("{error:#}")))?;

        let shared = Arc::clone(&self.shared);
        let guest_meter = Arc::clone(&meter);
        let work = async move {
            let _place = place;
            let mut instance =
                Instance::new(shared, program, guest_meter, checkout, Some(surroundings.into())).await?;
            instance.call_typed(function, arguments).await
        };
        let outcome = self.scheduler.run_for_long(Box::pin(work)).await;
        meter.flush_output();
        outcome.map_err(|_| Stop::Failed(PANICKED.into()))?.map_err(|error| stop_for(&error, &meter))
    }

    fn link(&self, runner: &Runner, heap: &Heap, save_to: Option<File>) -> anyhow::Result<Arc<Program>> {
        let mut linker = self.shared.engines.usual.linker.clone();
        linker.root().module("heap", &heap.module).map_err(host_error)?;
        host::link(&mut linker, save_to).map_err(host_error)?;
        let pre = linker.instantiate_pre(&runner.component).map_err(host_error)?;
        Ok(Arc::new(Program { pre, tools: None, hooks: None }))
    }
}

fn stop_for(error: &wasmtime::Error, meter: &Meter) -> Stop {
    if let Some(exit) = error.downcast_ref::<wasmtime_wasi::I32Exit>() {
        return Stop::Exited(exit.0 as u8);
    }
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(Interruption::Lacked(what)), _) => Stop::Lacked(meter.clean_line(what, 200)),
        (Some(Interruption::Deferred(steps)), _) => Stop::Deferred(*steps),
        // Node's stack is deeper, and a server can catch its overflow there.
        (_, Some(Trap::StackOverflow)) => Stop::Lacked("needed a deeper stack".into()),
        _ => Stop::Failed(meter.explain(error)),
    }
}
