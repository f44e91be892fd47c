//! Builds every service, and joins them.

use std::sync::Arc;

use anyhow::Result;
use cordon_bridge::Bridge;
use cordon_catalog::{Catalog, Installer, SkillFolders};
use cordon_channels::Channels;
use cordon_config::Watched;
use cordon_container::Containers;
use cordon_conversations::Conversations;
use cordon_files::{Disk, Machine};
use cordon_home::Home;
use cordon_hooks::Hooks;
use cordon_inference::Inference;
use cordon_memory::Memory;
use cordon_panes::Panes;
use cordon_remote::Logins;
use cordon_runtime::Runtime;
use cordon_sandbox::Sandbox;
use cordon_script_hooks::ScriptHooks;
use cordon_scripts::Scripts;
use cordon_servers::Servers;
use cordon_store::{AuditLog, Store};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::capabilities::Adapter;
use crate::follower::Follower;
use crate::machine::ThisMachine;
use crate::mcp::Parked;
use crate::tokens::Tokens;
use crate::window;
use crate::wiring::{HookScripts, InstallHost, ReviewModel, Sessions};

/// What every route and MCP connection can reach.
pub struct Daemon {
    pub home: Home,
    pub machine: Arc<ThisMachine>,
    pub disk: Arc<Disk>,
    pub catalog: Arc<Catalog>,
    pub skills: Arc<SkillFolders>,
    pub installer: Arc<Installer>,
    pub follower: Arc<Follower>,
    pub runtime: Arc<Runtime>,
    pub scripts: Arc<Scripts>,
    pub servers: Arc<Servers>,
    pub inference: Arc<Inference>,
    /// The requests to servers that wait for a stateless client to answer a question.
    pub parked: Parked,
    pub hooks: Arc<Hooks>,
    pub conversations: Arc<Conversations>,
    pub memory: Arc<Memory>,
    pub panes: Arc<Panes>,
    pub channels: Arc<Channels>,
    pub bridge: Arc<Bridge>,
    pub audit: Arc<AuditLog>,
    pub tokens: Tokens,
    pub links: window::Links,
    pub url: String,
    pub stopping: CancellationToken,
    /// The connections, which get to answer what they have begun before the daemon ends.
    pub connections: TaskTracker,
}

impl Daemon {
    pub fn new(home: Home, store: Arc<Store>, tokens: Tokens, port: u16) -> Result<Arc<Self>> {
        let program = std::env::current_exe()?;
        let audit = AuditLog::open(&home.database())?;
        let machine = Arc::new(ThisMachine::new(&home, port));
        let disk = machine.disk(audit.clone());
        let assistants = cordon_assistants::ALL.map(|assistant| assistant.name());
        let panes = Panes::new(&home, audit.clone(), assistants.into())?;
        let inference = Arc::new(Inference::new(&home, store.clone(), audit.clone(), port)?);
        let memory = Memory::new(&home, inference.clone());
        let protector = machine.clone();
        let channels = Channels::new(cordon_channels::Services {
            home: home.clone(),
            panes: panes.clone(),
            audit: audit.clone(),
            model: Arc::new(ReviewModel { inference: inference.clone(), memory: memory.clone() }),
            protections: Box::new(move || protector.protections()),
            daemon_port: port,
        })?;
        let bridge = Bridge::new(channels.clone(), audit.clone());

        let adapter = Arc::new(Adapter {
            machine: machine.clone(),
            audit: audit.clone(),
            panes: panes.clone(),
            inference: inference.clone(),
            memory: memory.clone(),
            bridge: bridge.clone(),
        });
        let sandbox = Sandbox::new(machine.clone(), disk.clone(), adapter.services())?;
        let catalog = Catalog::open(&home, store.clone(), audit.clone())?;
        let skills = SkillFolders::new(catalog.clone(), program.clone());
        let runtime = Runtime::new(catalog.clone(), sandbox, disk.clone(), store.clone(), audit.clone());
        let scripts =
            Scripts::new(runtime.clone(), skills.clone(), Containers::new(&home, program.clone()), port);
        let servers = Servers::new(runtime.clone(), scripts.clone(), Logins::new(store.clone()));
        let host = InstallHost {
            machine: machine.clone(),
            runtime: runtime.clone(),
            scripts: scripts.clone(),
            servers: servers.clone(),
            config: Watched::new(&home),
        };
        let conversations =
            Conversations::new(home.clone(), runtime.clone(), memory.clone(), store.clone(), audit.clone());
        let sessions = Sessions { inference: inference.clone(), conversations: conversations.clone() };
        let script_hooks = HookScripts {
            hooks: ScriptHooks::new(runtime.clone(), scripts.clone(), store.clone()),
            conversations: conversations.clone(),
        };
        Ok(Arc::new(Self {
            installer: Installer::new(catalog.clone(), skills.clone(), Box::new(host)),
            follower: Follower::start(catalog.clone(), skills.clone(), store.clone(), program),
            hooks: Hooks::new(runtime.clone(), store, Box::new(sessions), Box::new(script_hooks)),
            url: format!("http://127.0.0.1:{port}"),
            stopping: CancellationToken::new(),
            connections: TaskTracker::new(),
            links: window::Links::default(),
            parked: Parked::default(),
            home,
            machine,
            disk,
            catalog,
            skills,
            runtime,
            scripts,
            servers,
            inference,
            conversations,
            memory,
            panes,
            channels,
            bridge,
            audit,
            tokens,
        }))
    }
}
