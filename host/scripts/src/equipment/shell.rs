//! The Python and Node.js that the user's shell has, and the registries that they are set to use.
//!
//! Finding them runs programs on the host, so only the owner's own shell is asked, at an install or a reload. The answer
//! is kept, and an agent's `PATH` never counts.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use cordon_container::{Bind, INTERPRETERS};
use cordon_home::{Home, files};
use cordon_protocol::Digest;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::cache::Registry;
use super::make_once;
use crate::run::Scripts;
use crate::toolchain;

/// A version manager's shim that takes longer has hung.
const PATIENCE: Duration = Duration::from_secs(20);

/// A virtual environment's packages are its project's, so its base is taken.
const ASK_PYTHON: &str = "import os, sys; print('%d.%d.%d' % sys.version_info[:3], \
    os.path.realpath(getattr(sys, '_base_executable', sys.executable)))";
const ASK_NODE: &str = "process.version + ' ' + process.execPath";

const NPM_PROGRAMS: &str = "lib/node_modules/npm/bin";

type Environment = Option<BTreeMap<String, String>>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Interpreter {
    pub version: String,
    /// The program itself, and not a version manager's shim.
    path: PathBuf,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Found {
    python: Option<Interpreter>,
    node: Option<Interpreter>,
    /// The address of each registry.
    addresses: BTreeMap<Registry, String>,
}

/// What a container gets of the user's shell. An image has its own interpreters.
#[derive(Default)]
pub struct Shell {
    pub python: Option<Interpreter>,
    pub node: Option<Interpreter>,
    pub addresses: BTreeMap<Registry, String>,
    pub binds: Vec<Bind>,
    pub variables: Vec<(String, String)>,
    /// What runs the jobs, if that is an image.
    pub image: Option<String>,
}

pub struct Shells {
    record: PathBuf,
    /// For the folders of links to the interpreters.
    links: PathBuf,
    user: PathBuf,
    /// It is locked while the shell is asked.
    known: Arc<Mutex<Option<Arc<Shell>>>>,
}

impl Interpreter {
    pub fn minor_version(&self) -> &str {
        self.version.rsplit_once('.').map_or(&self.version, |(minor, _)| minor)
    }
}

impl Shells {
    pub fn new(home: &Home) -> Self {
        Self {
            record: home.state.join("interpreters.json"),
            links: home.cache.join("interpreters"),
            user: home.user.clone(),
            known: Arc::default(),
        }
    }

    /// It returns at once, and whoever needs the answer waits for it.
    pub async fn survey_later(&self, environment: Environment, registries: BTreeSet<Registry>) {
        let mut known = Arc::clone(&self.known).lock_owned().await;
        let record = self.record.clone();
        let user = self.user.clone();
        tokio::spawn(async move {
            save(&record, &survey(&environment, &user, &registries).await);
            *known = None;
        });
    }

    async fn get(&self) -> Result<Arc<Shell>> {
        let mut known = self.known.lock().await;
        if let Some(shell) = known.as_ref().filter(|shell| shell.binds.iter().all(|bind| bind.from.exists()))
        {
            return Ok(Arc::clone(shell));
        }
        let recorded =
            std::fs::read(&self.record).ok().and_then(|json| serde_json::from_slice::<Found>(&json).ok());
        let found = match recorded {
            Some(found) if found.python.iter().chain(&found.node).all(|program| program.path.exists()) => {
                found
            }
            // A version manager has removed one, or no install has asked yet.
            earlier => {
                let addresses = earlier.unwrap_or_default().addresses;
                let found = Found { addresses, ..survey(&None, &self.user, &BTreeSet::new()).await };
                save(&self.record, &found);
                found
            }
        };
        Ok(Arc::clone(known.insert(Arc::new(self.show(found)?))))
    }

    /// Each interpreter has a prefix of its own in the container, since their libraries may have the same names.
    fn show(&self, Found { python, node, addresses }: Found) -> Result<Shell> {
        let mut shell = Shell { addresses, ..Shell::default() };
        let mut links: Vec<(&str, PathBuf)> = Vec::new();
        for (interpreter, prefix, names) in
            [(&python, "/cordon/python", &["python", "python3"][..]), (&node, "/cordon/node", &["node"])]
        {
            let Some(Interpreter { path, .. }) = interpreter else { continue };
            let binds = toolchain::binds_at(std::slice::from_ref(path), prefix.as_ref());
            let place = binds.first().map_or(path.clone(), |program| program.at.clone());
            links.extend(names.iter().map(|name| (*name, place.clone())));
            let has_npm = path.ancestors().nth(2).is_some_and(|prefix| prefix.join(NPM_PROGRAMS).is_dir());
            if let Some(prefix) = place.ancestors().nth(2).filter(|_| has_npm && names.contains(&"node")) {
                links.extend(
                    ["npm", "npx"]
                        .map(|name| (name, prefix.join(NPM_PROGRAMS).join(format!("{name}-cli.js")))),
                );
            }
            shell.variables.extend(toolchain::variables(&binds));
            shell.binds.extend(binds);
        }
        let folder = make_once(self.links.join(Digest::of(format!("{links:?}")).hex()), |folder| {
            links.iter().try_for_each(|(name, place)| symlink(place, folder.join(name)))?;
            // The system's pip would install for the system's Python.
            let mut pips = ["pip", "pip3"].into_iter().filter(|_| python.is_some());
            pips.try_for_each(|pip| {
                files::replace(&folder.join(pip), b"#!/bin/sh\nexec python3 -m pip \"$@\"\n", 0o755)
            })
        })?;
        shell.binds.push(Bind { from: folder, at: INTERPRETERS.into(), writable: false });
        Ok(Shell { python, node, ..shell })
    }
}

impl Scripts {
    pub(super) async fn shell(&self) -> Result<Arc<Shell>> {
        let shell = self.shells.get().await?;
        if self.containers.has_system_folders().await? {
            return Ok(shell);
        }
        let image = Some(self.containers.describe().await?);
        Ok(Arc::new(Shell { image, addresses: shell.addresses.clone(), ..Shell::default() }))
    }
}

/// Without the record the shell is only asked again.
fn save(record: &Path, found: &Found) {
    let _ = serde_json::to_vec(found).map(|json| files::replace(record, &json, 0o600));
}

/// With no `environment` it asks the daemon's own.
async fn survey(environment: &Environment, user: &Path, registries: &BTreeSet<Registry>) -> Found {
    let ask = async |program, arguments| ask(environment, user, program, arguments).await;
    let interpreter = |said: Option<String>| {
        let (version, path) = said.as_ref()?.split_once(' ')?;
        Some(Interpreter { version: version.into(), path: Path::new(path).canonicalize().ok()? })
    };
    let python = interpreter(ask("python3", &["-I", "-S", "-c", ASK_PYTHON][..]).await);
    let node = interpreter(ask("node", &["-p", ASK_NODE]).await);
    let mut addresses = BTreeMap::new();
    for registry in registries {
        let address = match registry {
            Registry::Pypi => match variable(environment, "PIP_INDEX_URL") {
                None => ask("python3", &["-I", "-m", "pip", "config", "get", "global.index-url"]).await,
                set => set,
            },
            Registry::Npm => ask("npm", &["config", "get", "registry"]).await,
        };
        addresses.extend(address.map(|address| (*registry, address)));
    }
    Found { python, node, addresses }
}

fn variable(environment: &Environment, name: &str) -> Option<String> {
    environment.as_ref().map_or_else(|| std::env::var(name).ok(), |given| given.get(name).cloned())
}

/// It runs in the home folder, so that no project's settings choose the program.
async fn ask(environment: &Environment, user: &Path, program: &str, arguments: &[&str]) -> Option<String> {
    let path = variable(environment, "PATH")?;
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    let mut command = tokio::process::Command::new(
        folders.map(|folder| folder.join(program)).find(|found| found.is_file())?,
    );
    if let Some(environment) = environment {
        command.env_clear().envs(environment);
    }
    command.args(arguments).current_dir(user).stdin(Stdio::null()).kill_on_drop(true);
    let ran = tokio::time::timeout(PATIENCE, command.output()).await.ok()?.ok()?;
    ran.status.success().then(|| String::from_utf8_lossy(&ran.stdout).trim().into())
}
