//! Packs, installs and calls extensions. Guest code runs only in the sandbox.

mod built_in;
mod call;
mod change;
pub mod compiler;
mod component;
mod contents;
mod dispatch;
mod install;
mod installed;
mod keys;
mod manifest;
pub mod pack;
mod panes;
mod pre_approval;
mod programs;
mod remembering;
mod schema;
mod secrets;
mod skills;
mod source;
mod stage;
mod strict;
mod validation;
mod windows;
mod wishes;

use std::path::PathBuf;
use std::sync::Arc;

use cordon_config::Watched;
use cordon_container::Containers;
use cordon_files::Disk;
use cordon_home::Home;
use cordon_home::files::Stamp;
use cordon_policy::ExtensionName;
use cordon_protocol::Error;
use cordon_protocol::extension::Extension;
use cordon_protocol::tool::Tool;
use cordon_sandbox::{Machine, Sandbox};
use cordon_store::{AuditLog, Store};
use parking_lot::{Mutex, MutexGuard, RwLock};
use tokio::sync::{OnceCell, watch};

pub use crate::built_in::tools as own_tools;
pub use crate::call::ProgressSink;
pub use crate::panes::StrictPane;
pub use crate::skills::{Output, Relay, python_runner};
pub use crate::source::{Source, get, registry, signature};
pub use crate::strict::KILLED;
pub use crate::wishes::{Wish, Wishes};

use crate::installed::{Installed, InstalledExtension};
use crate::programs::Programs;
use crate::stage::Staging;

type Result<T, E = Error> = std::result::Result<T, E>;

/// Those that capabilities lead to.
pub struct Services {
    pub panes: Arc<cordon_panes::Panes>,
    pub inference: Arc<cordon_inference::Inference>,
    pub memory: Arc<cordon_memory::Memory>,
    pub bridge: Arc<cordon_bridge::Bridge>,
}

/// The installed set, and every operation on it. Methods that are not `async` may wait for the disk.
pub struct Extensions {
    home: Home,
    machine: Arc<dyn Machine>,
    disk: Arc<Disk>,
    store: Arc<Store>,
    audit: Arc<AuditLog>,
    sandbox: Arc<Sandbox>,
    programs: Arc<Programs>,
    config: Watched,
    containers: Arc<Containers>,
    /// The `cordon` that this daemon was started from.
    program: PathBuf,
    /// Held while skills' files are written.
    syncing: Mutex<()>,
    installing_wheels: tokio::sync::Mutex<()>,
    python: OnceCell<Arc<cordon_sandbox::Program>>,
    staging: Staging,
    built_ins: OnceCell<Vec<Arc<InstalledExtension>>>,
    /// As of when `extensions.json` had this stamp.
    loaded: RwLock<Option<(Stamp, Result<Arc<Installed>>)>>,
    /// Held while the set is changed or read again.
    editing: Mutex<()>,
    tool_list: watch::Sender<Vec<Tool>>,
    reloaded: watch::Sender<()>,
}

impl Extensions {
    /// Needs a Tokio runtime, on which it lets go of idle components.
    pub fn new(
        home: Home,
        machine: Arc<dyn Machine>,
        disk: Arc<Disk>,
        store: Arc<Store>,
        audit: Arc<AuditLog>,
        Services { panes, inference, memory, bridge }: Services,
    ) -> anyhow::Result<Self> {
        let panes =
            panes::Service { home: home.clone(), machine: machine.clone(), panes, audit: audit.clone() };
        let remembering = Arc::new(remembering::Service { inference, memory });
        let services = cordon_sandbox::Services {
            panes: Arc::new(panes),
            models: remembering.clone(),
            memories: remembering,
            windows: Arc::new(windows::Service(bridge)),
        };
        let sandbox = Arc::new(Sandbox::new(machine.clone(), Arc::clone(&disk), services)?);
        cordon_home::files::remove_unfinished(&home.root);
        Ok(Self {
            programs: Programs::new(&home, sandbox.clone())?,
            config: Watched::new(&home),
            containers: Arc::new(Containers::new(&home, std::env::current_exe()?)),
            program: std::env::current_exe()?,
            syncing: Mutex::default(),
            installing_wheels: Default::default(),
            python: OnceCell::new(),
            staging: Staging::default(),
            built_ins: OnceCell::new(),
            loaded: RwLock::default(),
            editing: Mutex::default(),
            tool_list: watch::Sender::default(),
            reloaded: watch::Sender::default(),
            home,
            machine,
            disk,
            store,
            audit,
            sandbox,
        })
    }

    pub fn list(&self) -> Result<Vec<Extension>> {
        Ok(self.installed()?.extensions.values().map(|extension| extension.describe()).collect())
    }

    pub fn inspect(&self, name: &ExtensionName) -> Result<Extension> {
        Ok(self.installed()?.get(name)?.describe())
    }

    /// What agents are offered: extensions' tools in the order of their names, and then Cordon's own.
    pub fn tools(&self) -> Result<Vec<Tool>> {
        Ok(self.installed()?.tool_list())
    }

    pub fn tool(&self, name: &str) -> Option<Tool> {
        match self.find_tool(name) {
            Ok((extension, index)) => Some(extension.tools()[index].listed.clone()),
            Err(_) => self.installed().ok()?.own_tools().find(|tool| tool.name.as_str() == name),
        }
    }

    /// Changes when what [`Extensions::tools`] gives does.
    pub fn watch_tools(&self) -> watch::Receiver<Vec<Tool>> {
        // The first reading is no change.
        let _ = self.installed();
        self.tool_list.subscribe()
    }

    /// Costs one `stat`, by which a hand edit applies to the next call just as a command does.
    fn installed(&self) -> Result<Arc<Installed>> {
        let stamp = Stamp::of(&self.home.extensions_file());
        if let Some((_, installed)) = self.loaded.read().as_ref().filter(|(loaded, _)| *loaded == stamp) {
            return installed.clone();
        }
        self.reload(&self.editing.lock())
    }

    fn reload(&self, _editing: &MutexGuard<()>) -> Result<Arc<Installed>> {
        let stamp = Stamp::of(&self.home.extensions_file());
        let earlier = self.loaded.read().as_ref().and_then(|(_, installed)| installed.clone().ok());
        let installed = Installed::load(&self.home, &self.store, earlier.as_deref()).map(Arc::new);
        // A fault in the file lasts until the file changes. Any other is worth another try.
        let fault = installed.as_ref().map_or_else(Some, |installed| installed.fault.as_ref());
        let is_settled = fault.is_none_or(|fault| fault.code != cordon_protocol::ErrorCode::Internal);
        *self.loaded.write() = is_settled.then(|| (stamp, installed.clone()));
        let tools = installed.as_ref().map(|installed| installed.tool_list()).unwrap_or_default();
        self.tool_list.send_if_modified(|listed| std::mem::replace(listed, tools) != *listed);
        self.reloaded.send_replace(());
        installed
    }

    /// Makes one change to what is stored, and has the next call see it, even if it failed half-way.
    fn edit<T>(&self, change: impl FnOnce(&Installed) -> Result<T>) -> Result<(T, Arc<Installed>)> {
        let editing = self.editing.lock();
        let done = change(&*self.reload(&editing)?.require_readable()?);
        let installed = self.reload(&editing);
        Ok((done?, installed?))
    }
}
