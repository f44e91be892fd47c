//! Connects assistants to Cordon, and takes it out again. Every operation is planned whole before anything is
//! written, so that a file which can't be used stops it with nothing changed.

mod adoption;
mod connection;
pub mod doctor;
mod generated;
mod home_files;
mod ledger;
mod links;
mod machine;
mod own_content;
mod plan;
mod raw_skills;
mod shared_settings;
pub mod survey;
mod trust;
pub mod update;
mod workspace;

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use cordon_assistants::Assistant;
use cordon_assistants::setup::Wiring;
use cordon_config::{Config, ConfigFile};
use cordon_home::{Home, files};
use cordon_protocol::extension::Extension;
use cordon_skills::folder::Generated;

pub use crate::adoption::Adoption;
pub use crate::links::Link;
pub use crate::machine::ThisMachine;
pub use crate::plan::{Action, Change, Plan};
pub use crate::raw_skills::Move;
pub use crate::trust::Untrusted;
pub use crate::workspace::connect_workspace;

use crate::connection::Connection;
use crate::ledger::Ledger;
use crate::own_content::OwnContent;
use cordon_library::Library;

pub struct Setup {
    home: Home,
    /// The `cordon` that assistants are pointed at.
    program: PathBuf,
    /// The working folder, whose project counts beside those that the assistants remember.
    folder: Option<PathBuf>,
    ledger: Ledger,
    /// The connections whose hooks were trusted before this changed any.
    had_trust: Vec<Connection>,
    _lock: Option<File>,
}

impl Setup {
    /// Opens the set-up for looking, and for plans that won't be applied. It writes nothing.
    pub fn read(home: Home, program: PathBuf) -> Result<Self> {
        Ok(Self {
            ledger: Ledger::read(&home)?,
            home,
            program,
            folder: None,
            had_trust: Vec::new(),
            _lock: None,
        })
    }

    /// Waits for any other set-up of this home to end.
    pub fn lock(home: Home, program: PathBuf) -> Result<Self> {
        home.create()?;
        let lock = files::open_private(&home.state.join("setup.lock"))?;
        lock.lock().context("can't lock the set-up")?;
        Ok(Self { _lock: Some(lock), ..Self::read(home, program)? })
    }

    pub fn working_in(self, folder: Option<PathBuf>) -> Self {
        Self { folder, ..self }
    }

    /// Whether any assistant is connected on this machine.
    pub fn is_connected(&self) -> bool {
        !self.ledger.connections.is_empty()
    }

    /// Whether there is anything to reload. The home may have come from another machine.
    pub fn is_set_up(&self) -> Result<bool> {
        let config = ConfigFile::read(&self.home)?.config;
        Ok(self.is_connected() || config.providers.keys().any(|name| config.is_enabled(name)))
    }

    /// Whether the assistant's program is on `PATH`, or its folder exists.
    pub fn detects(&self, assistant: &'static dyn Assistant) -> bool {
        is_on_path(assistant.name())
            || assistant.folder(&Connection::here(assistant).site(&self.home)).is_dir()
    }

    /// Makes the home and connects these assistants, beside those that already are. `tools` are those that need no prompt.
    pub fn init(&self, assistants: &[&'static dyn Assistant], tools: &[String]) -> Result<Plan> {
        let mut config = ConfigFile::read(&self.home)?;
        let mut plan = Plan::new(&self.home, &self.ledger);
        for assistant in assistants {
            config.set_provider(assistant.name(), true);
            plan.ledger.add(Connection::here(*assistant));
        }
        home_files::create(&mut plan, &config)?;
        self.bring_up_to_date(plan, &config, tools)
    }

    /// Makes the assistants' files match `config.json` and the commands and agents as they now are.
    pub fn reload(&self, tools: &[String]) -> Result<Plan> {
        self.bring_up_to_date(Plan::new(&self.home, &self.ledger), &ConfigFile::read(&self.home)?, tools)
    }

    fn bring_up_to_date(&self, mut plan: Plan, file: &ConfigFile, tools: &[String]) -> Result<Plan> {
        let config = &file.config;
        let library = Library::load(&self.home, &file.config);
        for assistant in cordon_assistants::ALL {
            let is_known = plan.ledger.connections.iter().any(|known| known.assistant == assistant.name());
            if config.is_enabled(assistant.name()) && !is_known {
                plan.ledger.add(Connection::here(assistant));
            }
        }
        let tools = approvable(config, tools);
        let mut staying = plan.ledger.connections.clone();
        staying.retain(|connection| !config.is_disabled(&connection.assistant));
        let links = self.plan_skills(&mut plan, &staying, &self.ledger.connections, config, &|_| true)?;
        for mut connection in std::mem::take(&mut plan.ledger.connections) {
            let wiring = self.wiring(&connection.assistant)?;
            if !config.is_disabled(&connection.assistant) {
                connection.connect(&mut plan, &wiring, &library, tools).map_err(nothing_changed)?;
                plan.ledger.connections.push(connection);
            } else {
                plan.notes
                    .push(format!("{} is disconnected, as config.json says", connection.adapter()?.title()));
                connection.disconnect(&mut plan, &wiring, &library).map_err(nothing_changed)?;
            }
        }
        home_files::unpack(&mut plan, &library)?;
        links::add(&mut plan, links);
        plan.notes.extend(library.notes());
        Ok(plan)
    }

    /// Plans to give back raw skills and to remove links. Gives the links that are wanted.
    fn plan_skills(
        &self,
        plan: &mut Plan,
        staying: &[Connection],
        earlier: &[Connection],
        config: &Config,
        is_installed: &dyn Fn(&str) -> bool,
    ) -> Result<BTreeSet<PathBuf>> {
        let machine = ThisMachine::default();
        plan.own = OwnContent::read(&self.home, staying, &self.projects(staying, &machine), &machine);
        raw_skills::give_back(plan, staying, is_installed, &machine)?;
        let wanted = links::wanted(plan, staying, config)?;
        links::remove_others(plan, &[staying, earlier].concat(), &wanted)?;
        Ok(wanted)
    }

    /// Only updates what depends on the extensions: which tools need no prompt, skills, commands, agents, and what was
    /// adopted. The skills of those that are `new` take the places of raw ones.
    pub fn follow_extensions(
        &self,
        tools: &[String],
        is_installed: &dyn Fn(&str) -> bool,
        new: &[Extension],
    ) -> Result<Plan> {
        let config = ConfigFile::read(&self.home)?.config;
        let library = Library::load(&self.home, &config);
        let mut plan = Plan::new(&self.home, &self.ledger);
        plan.ledger.adoptions.retain(|name, adoption| !adoption.is_finished || is_installed(name));
        let links = self.plan_skills(&mut plan, &self.ledger.connections, &[], &config, is_installed)?;
        let machine = ThisMachine::default();
        for extension in new.iter().filter(|extension| extension.skill.is_some()) {
            let name = extension.name.as_str();
            if Generated::at(self.home.skills().join(name)).is_ours() {
                raw_skills::replace(&mut plan, name, name, &machine)?;
            }
        }
        for mut connection in std::mem::take(&mut plan.ledger.connections) {
            let wiring = self.wiring(&connection.assistant)?;
            connection.follow(&mut plan, &wiring, &library, approvable(&config, tools), is_installed)?;
            plan.ledger.connections.push(connection);
        }
        home_files::list_commands(&mut plan, &library)?;
        links::add(&mut plan, links);
        // `init`, `reload` and `doctor` tell of those, and no install has to do with them.
        plan.notes.retain(|note| !note.ends_with(plan::LEFT_OUT));
        Ok(plan)
    }

    /// With no assistant named, takes all out, and `system/` too. It does what it can, and lists the rest as failures.
    pub fn uninstall(&self, only: &[&'static dyn Assistant]) -> Result<Plan> {
        let mut plan = Plan::new(&self.home, &self.ledger);
        let mut config = ConfigFile::read(&self.home).ok().filter(|config| config.read.text.is_some());
        let library = Library::load(&self.home, &Default::default());
        let mut disconnected = Vec::new();
        for &assistant in if only.is_empty() { &cordon_assistants::ALL } else { only } {
            let is_own = |connection: &mut Connection| connection.assistant == assistant.name();
            let mut connections: Vec<_> = plan.ledger.connections.extract_if(.., is_own).collect();
            // The settings may have come from another machine, which has the record.
            let is_enabled = config.as_ref().is_some_and(|file| file.config.is_enabled(assistant.name()));
            if connections.is_empty() && is_enabled {
                connections.push(Connection::here(assistant));
            }
            disconnected.extend(connections.clone());
            for connection in connections {
                let wiring = self.wiring(assistant.name())?;
                if let Err(error) = connection.disconnect(&mut plan, &wiring, &library) {
                    plan.failures.push(format!("{} is still connected: {error:#}", assistant.title()));
                    plan.ledger.connections.push(connection);
                }
            }
            config.iter_mut().for_each(|config| config.set_provider(assistant.name(), false));
        }
        let staying = plan.ledger.connections.clone();
        let settings = config.as_ref().map(|file| file.config.clone()).unwrap_or_default();
        self.plan_skills(&mut plan, &staying, &disconnected, &settings, &|_| true)?;
        if let Some(config) = &config {
            home_files::save_config(&mut plan, config)?;
        }
        if only.is_empty() && plan.failures.is_empty() {
            home_files::remove(&mut plan)?;
        }
        Ok(plan)
    }

    pub fn apply(&mut self, plan: &Plan) -> Result<()> {
        self.had_trust.extend(self.with_trust());
        self.ledger = plan.apply(&self.ledger)?;
        Ok(())
    }

    fn wiring(&self, assistant: &str) -> Result<Wiring> {
        let text = |word: &OsStr| {
            let text = word.to_str().map(String::from);
            text.with_context(|| format!("the path {} is not UTF-8", word.display()))
        };
        let small = self.program.with_file_name("cordon-hook");
        let hook = if small.is_file() {
            vec![small.as_os_str()]
        } else {
            vec![self.program.as_os_str(), "hook".as_ref()]
        };
        let hook = hook.into_iter().chain([assistant.as_ref()]).chain(self.home.location.arguments());
        let variables = self.home.location.variables().into_iter();
        Ok(Wiring {
            hook: hook.map(text).collect::<Result<_>>()?,
            mcp: vec![text(self.program.as_os_str())?, "mcp".into()],
            mcp_variables: variables
                .map(|(name, value)| Ok((name.into(), text(value)?)))
                .collect::<Result<_>>()?,
        })
    }
}

/// Of the tools that need no prompt, those that assistants are told of.
fn approvable<'t>(config: &Config, tools: &'t [String]) -> &'t [String] {
    if config.permissions.managed { tools } else { &[] }
}

fn nothing_changed(error: anyhow::Error) -> anyhow::Error {
    anyhow!("{error:#}\n  nothing was changed; mend that, and run this again")
}

fn is_on_path(program: &str) -> bool {
    let is_runnable =
        |path: &Path| path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok();
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .any(|folder| is_runnable(&folder.join(program)))
}
