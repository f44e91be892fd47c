//! What the daemon knows about this machine's protected paths.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cordon_files::{Disk, Rollback};
use cordon_home::Home;
use cordon_policy::{ProtectedPath, Protection, Why, standard_protections};
use cordon_protocol::audit::{Entry, Kind};
use cordon_store::AuditLog;
use parking_lot::Mutex;
use serde_json::json;

/// Each protected path costs a call that writes files a few microseconds. Tools that make a new folder on
/// `PATH` for each shell would add up without a bound.
const MAX_LEARNED: usize = 512;

pub struct ThisMachine {
    home: Home,
    port: u16,
    config: cordon_config::Watched,
    /// The protected paths from the daemon's own environment.
    at_start: BTreeSet<Protection>,
    /// The protected paths from its clients' environments, with the latest last.
    learned: Mutex<Vec<Protection>>,
    /// The environment seen last, which is nearly always the next one too.
    last_seen: Mutex<Vec<u8>>,
    /// The guard's part of the protected paths. It asks for that at every call.
    guarded: Mutex<Option<String>>,
}

impl ThisMachine {
    pub fn new(home: &Home, port: u16) -> Self {
        let cordon = [
            (home.state.clone(), Why::Credentials),
            (home.cache.clone(), Why::Cordon),
            (home.root.clone(), Why::Cordon),
        ];
        let memory = [home.root.join("memory"), home.cache.join("memory"), home.cache.join("inference")];
        Self {
            home: home.clone(),
            port,
            config: cordon_config::Watched::new(home),
            at_start: protections(&home.user, &|name| std::env::var(name).ok()).collect(),
            learned: Mutex::default(),
            last_seen: Mutex::default(),
            guarded: Mutex::default(),
        }
        .with(cordon)
        .with(memory.map(|path| (path, Why::Memory)))
    }

    pub fn with(mut self, paths: impl IntoIterator<Item = (PathBuf, Why)>) -> Self {
        let protect = |(path, why)| Protection { place: ProtectedPath::Path(path), why };
        self.at_start.extend(paths.into_iter().map(protect));
        self
    }

    /// Protects what a client's variables point to. Whoever started the daemon may have had another `PATH`.
    pub fn learn(&self, form: &[u8]) {
        let mut last_seen = self.last_seen.lock();
        if *last_seen == form {
            return;
        }
        *last_seen = form.into();
        let variables: HashMap<_, _> = url::form_urlencoded::parse(form).collect();
        let variable = |name: &str| variables.get(name).map(|value| value.to_string());
        let mut found: Vec<_> = protections(&self.home.user, &variable).collect();
        found.retain(|protection| !self.at_start.contains(protection));
        let mut learned = self.learned.lock();
        learned.retain(|protection| !found.contains(protection));
        learned.extend(found);
        let surplus = learned.len().saturating_sub(MAX_LEARNED);
        learned.drain(..surplus);
        drop(learned);
        self.guarded.lock().take();
    }

    /// The host's files. A rollback that no caller hears of goes in the audit log.
    pub fn disk(self: &Arc<Self>, audit: Arc<AuditLog>) -> Arc<Disk> {
        Disk::new(&self.home, Arc::clone(self) as _, move |rollback: &Rollback| {
            let extension = rollback.extension.as_ref().and_then(|name| name.parse().ok());
            audit
                .record(Entry { kind: Kind::Log, ..Entry::change(extension.as_ref(), rollback.to_string()) });
        })
    }
}

fn protections(
    home: &Path,
    variable: &dyn Fn(&str) -> Option<String>,
) -> impl Iterator<Item = Protection> + use<> {
    standard_protections(home, variable).into_iter().chain(cordon_assistants::protections(home, variable))
}

impl cordon_files::Machine for ThisMachine {
    fn home(&self) -> &Path {
        &self.home.user
    }

    fn protections(&self) -> Vec<Protection> {
        self.at_start.iter().chain(&*self.learned.lock()).cloned().collect()
    }
}

impl cordon_sandbox::Machine for ThisMachine {
    fn cordon(&self) -> &Home {
        &self.home
    }

    fn config(&self) -> Result<String, String> {
        let mut config = cordon_config::Config::clone(&*self.config.get()?);
        // It may hold a login.
        config.inference.url = None;
        serde_json::to_string(&config).map_err(|error| error.to_string())
    }

    fn guarded_paths(&self) -> String {
        let list = || {
            let all = cordon_files::Machine::protections(self);
            let paths = |wanted| {
                let listed = all.iter().filter(|protection| protection.why == wanted);
                let paths = listed.filter_map(|protection| match &protection.place {
                    ProtectedPath::Path(path) => path.to_str(),
                    _ => None,
                });
                paths.collect::<Vec<_>>()
            };
            json!({ "keys": paths(Why::Keys), "shell": paths(Why::Shell), "hook_settings": paths(Why::HookSettings) }).to_string()
        };
        self.guarded.lock().get_or_insert_with(list).clone()
    }

    fn daemon_port(&self) -> u16 {
        self.port
    }
}
