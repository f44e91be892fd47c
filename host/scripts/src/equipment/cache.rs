//! The packages that skills share. No skill can write any of it.
//!
//! A set is a folder with one list of packages installed for one interpreter, so skills with the same list have the same
//! set, and no code ran in its making that they would not run themselves. Different sets share only downloads.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cordon_home::{Home, files};
use cordon_protocol::Digest;
use cordon_protocol::manifest::Packages;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

use super::fetch::Fetch;
use super::shell::Shell;
use crate::run::Scripts;

const FETCHED_AT_ONCE: usize = 3;

/// For this long after a failure, runs go on without the packages rather than wait for the same failure.
const RETRY_AFTER: Duration = Duration::from_secs(300);

/// The ending of the file beside a set that says which of its packages could not be installed.
const MISSING: &str = "missing";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Registry {
    Pypi,
    Npm,
}

/// The folder stays for as long as anything but the cache holds this.
pub struct PackageSet {
    pub registry: Registry,
    pub folder: PathBuf,
    /// The last failure. It is locked while the set is fetched.
    failure: tokio::sync::Mutex<Option<(Instant, String)>>,
}

pub struct Cache {
    root: PathBuf,
    sets: Mutex<HashMap<PathBuf, Arc<PackageSet>>>,
    turns: Semaphore,
}

impl Registry {
    pub fn lists(packages: &Packages) -> impl Iterator<Item = (Self, &[String])> {
        [(Self::Pypi, &packages.pypi[..]), (Self::Npm, &packages.npm)]
            .into_iter()
            .filter(|(_, list)| !list.is_empty())
    }

    pub fn folder(self) -> &'static str {
        match self {
            Self::Pypi => "pypi",
            Self::Npm => "npm",
        }
    }

    /// The start of the name of each set with this list.
    fn name_for(self, list: &[String]) -> String {
        format!("{}-{}", self.folder(), Digest::of(format!("{:?}", BTreeSet::from_iter(list))).hex())
    }
}

impl fmt::Display for Registry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if *self == Self::Pypi { "PyPI" } else { "npm" })
    }
}

impl Cache {
    pub fn new(home: &Home) -> Self {
        let root = files::resolve(&home.cache.join("skill-packages"));
        Self { root, sets: Mutex::default(), turns: Semaphore::new(FETCHED_AT_ONCE) }
    }

    pub fn links(&self) -> PathBuf {
        self.root.join("links")
    }

    /// Has each set that failed, or that lacks a package, fetched again at its next use. It waits for the disk.
    pub fn forget_failures(&self) {
        self.remove_unused(|folder| folder.with_extension(MISSING).exists());
    }

    /// Deletes the sets of all other lists, and with the last one the downloads. It waits for the disk.
    pub fn keep_only<'a>(&self, lists: impl Iterator<Item = (Registry, &'a [String])>) {
        let wanted: Vec<PathBuf> =
            lists.map(|(registry, list)| self.root.join("sets").join(registry.name_for(list))).collect();
        self.remove_unused(|folder| !wanted.iter().any(|start| starts_with(folder, start)));
        if wanted.is_empty() && self.sets.lock().is_empty() {
            let _ = files::remove_tree(&self.root);
        }
    }

    fn remove_unused(&self, is_unwanted: impl Fn(&PathBuf) -> bool) {
        let mut sets = self.sets.lock();
        sets.retain(|_, set| Arc::strong_count(set) > 1);
        let folders =
            files::entries(&self.root.join("sets")).map(|entry| entry.path()).filter(|path| path.is_dir());
        for folder in folders.filter(|folder| !sets.contains_key(folder) && is_unwanted(folder)) {
            // A set that is half deleted must not pass for a whole one.
            let doomed = self.root.join("deleted");
            let _ = files::remove_tree(&doomed);
            let _ = std::fs::rename(&folder, &doomed).and_then(|()| files::remove_tree(&doomed));
            let _ = std::fs::remove_file(folder.with_extension(MISSING));
        }
    }
}

fn starts_with(path: &std::path::Path, start: &std::path::Path) -> bool {
    path.as_os_str().as_encoded_bytes().starts_with(start.as_os_str().as_encoded_bytes())
}

impl Scripts {
    /// Gives the set, and what it lacks. A fetch goes on if its caller leaves, so that the next one finds it done.
    pub(super) async fn package_set(
        self: &Arc<Self>,
        registry: Registry,
        wanted: &[String],
        shell: &Arc<Shell>,
    ) -> Result<(Arc<PackageSet>, Option<String>), String> {
        let interpreter = if registry == Registry::Pypi { &shell.python } else { &shell.node };
        let made_with = Digest::of(format!("{interpreter:?} {:?}", shell.image)).short();
        let start = self.packages.root.join("sets").join(registry.name_for(wanted));
        let folder = PathBuf::from(format!("{}-{made_with}", start.display()));
        let new = || Arc::new(PackageSet { registry, folder: folder.clone(), failure: Default::default() });
        let set = Arc::clone(self.packages.sets.lock().entry(folder.clone()).or_insert_with(new));
        if !folder.exists() {
            let scripts = Arc::clone(self);
            let set = Arc::clone(&set);
            let shell = Arc::clone(shell);
            let wanted = wanted.to_vec();
            let fetching = tokio::spawn(async move {
                scripts.fetch_once(&set, &wanted, &shell).await?;
                // Its sets for earlier interpreters are of no more use.
                tokio::task::block_in_place(|| {
                    scripts.packages.remove_unused(|other| starts_with(other, &start))
                });
                Ok::<_, String>(())
            });
            fetching.await.map_err(|error| error.to_string())??;
        }
        Ok((set, std::fs::read_to_string(folder.with_extension(MISSING)).ok()))
    }

    async fn fetch_once(&self, set: &PackageSet, wanted: &[String], shell: &Shell) -> Result<(), String> {
        let mut failure = set.failure.lock().await;
        if set.folder.exists() {
            return Ok(());
        } else if let Some((_, why)) = failure.as_ref().filter(|(when, _)| when.elapsed() < RETRY_AFTER) {
            return Err(why.clone());
        }
        let fetch = async {
            let _turn = self.packages.turns.acquire().await?;
            let tree = self.containers.scratch()?;
            let downloads = self.packages.root.join("downloads").join(set.registry.folder());
            files::create_private_folder(&downloads)?;
            let fetch = Fetch { scripts: self, registry: set.registry, shell, tree: &tree.0, downloads };
            let missing = fetch.install(wanted).await?;
            files::create_private_folder(&self.packages.root.join("sets"))?;
            let record = set.folder.with_extension(MISSING);
            let _ = std::fs::remove_file(&record);
            missing.map(|missing| files::replace(&record, missing.as_bytes(), 0o600)).transpose()?;
            anyhow::Ok(std::fs::rename(&tree.0, &set.folder)?)
        };
        fetch.await.map_err(|why| failure.insert((Instant::now(), format!("{why:#}"))).1.clone())
    }
}
