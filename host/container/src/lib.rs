//! Runs a stranger's program in a container, with the system's folders read-only and no network but a proxy.
//! A strict job reaches the host's files only through the gate.

mod backend;
#[cfg(target_os = "linux")]
mod bubblewrap;
mod catch_up;
mod choose;
mod copy;
mod engine;
mod environment;
mod git_settings;
#[cfg(target_os = "linux")]
pub mod helper;
mod job;
mod network;
mod oci;
mod resident;
mod roots;
mod run;
mod scratch;
pub mod terminal;
mod trust;
#[cfg(target_os = "linux")]
mod view;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use cordon_config::{ContainerSettings, Watched};
pub use cordon_egress::proxy::Network;
pub use cordon_egress::{Secrets, placeholder_variables};
use cordon_home::Home;
use cordon_policy::ExtensionName;
use parking_lot::Mutex;

pub use crate::catch_up::CatchUp;
pub use crate::copy::HandOver;
use crate::engine::Engine;
pub use crate::environment::SHELL;
pub use crate::git_settings::git_for;
pub use crate::job::{
    Bind, Ending, Files, Gated, HOME, INTERPRETERS, Job, KILLED, Lifetime, NODE_MODULES, PACKAGES, PROGRAMS,
    Streams,
};
pub use crate::resident::Resident;
pub use crate::run::overfilled;
pub use crate::scratch::{Scratch, remove_tree, size_of};

pub struct Containers {
    /// Owner-only.
    cache: PathBuf,
    /// For the changes to a copy that could not be applied.
    unapplied: PathBuf,
    user: PathBuf,
    /// One of Cordon's programs, the smaller if it is there.
    helper: PathBuf,
    config: Watched,
    /// The back end that works, with the settings for which it was chosen.
    engine: Mutex<Option<(ContainerSettings, Arc<Engine>)>>,
    /// Where what outlasts a run is kept going. A process that runs one job has none.
    background: Option<tokio::runtime::Handle>,
}

impl Containers {
    /// Needs a Tokio runtime that lasts as long as it does.
    pub fn new(home: &Home, program: PathBuf) -> Self {
        let cache = home.cache.join("containers");
        Scratch::sweep(&cache);
        copy::sweep(&cache, None);
        Self { background: Some(tokio::runtime::Handle::current()), ..Self::within(cache, home, program) }
    }

    /// With a folder of its own, for a process that outlives the daemon.
    pub fn within(cache: PathBuf, home: &Home, program: PathBuf) -> Self {
        let small = program.with_file_name("cordon-hook");
        Self {
            cache,
            unapplied: home.state.join("unapplied"),
            user: home.user.clone(),
            helper: if small.is_file() { small } else { program },
            config: Watched::new(home),
            engine: Mutex::default(),
            background: None,
        }
    }

    /// A folder for one run, which ends with it or with the daemon.
    pub fn scratch(&self) -> Result<Scratch> {
        Scratch::new(&self.cache)
    }

    /// Deletes the copies of folders that were kept for an extension.
    pub fn forget(&self, extension: &ExtensionName) {
        copy::sweep(&self.cache, Some(extension));
    }
}
