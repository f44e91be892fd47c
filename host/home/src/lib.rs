//! Where Cordon keeps its files, and how they are written.

pub mod files;
pub mod project;
pub mod socket;

use std::env;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cordon_policy::STATE_FOLDER;
use sha2::{Digest, Sha256};

/// One user's Cordon: the folder that they may share, and those that stay on the machine.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home {
    /// The user's own home folder.
    pub user: PathBuf,
    /// Fit for a dotfiles repository.
    pub root: PathBuf,
    /// Secrets, tokens, consent, components and the database.
    pub state: PathBuf,
    /// Can be deleted at any time.
    pub cache: PathBuf,
    /// Whether `CORDON_HOME` chose it.
    self_contained: bool,
}

impl Home {
    pub fn from_env() -> Result<Self> {
        let user = user_folder()?;
        if let Some(root) = env::var_os("CORDON_HOME").filter(|root| !root.is_empty()) {
            let root = Path::new(&root);
            let root = root.strip_prefix("~").map_or(root.into(), |below| user.join(below));
            return Ok(Self::inside(std::path::absolute(root)?, user));
        }
        let folder = |variable: &str, usual: &str| {
            let set = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
            set.unwrap_or_else(|| user.join(usual)).join("cordon")
        };
        let root = folder("XDG_CONFIG_HOME", ".config");
        let (mut state, mut cache) =
            (folder("XDG_STATE_HOME", ".local/state"), folder("XDG_CACHE_HOME", ".cache"));
        // Two homes must never share a daemon, even when only XDG_CONFIG_HOME tells them apart.
        let located = files::resolve(&root);
        if located != files::resolve(&user.join(".config/cordon")) {
            let key = format!("home-{}", hex::encode(&Sha256::digest(located.as_os_str().as_bytes())[..8]));
            state.push(&key);
            cache.push(&key);
        }
        Ok(Self { user, root, state, cache, self_contained: false })
    }

    /// The home that `CORDON_HOME=root` gives.
    pub fn inside(root: PathBuf, user: PathBuf) -> Self {
        let state = root.join(STATE_FOLDER);
        Self { user, root, cache: state.join("cache"), state, self_contained: true }
    }

    /// The value of `CORDON_HOME` that gives this home, if it is of that kind.
    pub fn variable(&self) -> Option<&Path> {
        self.self_contained.then_some(&self.root)
    }

    pub fn create(&self) -> Result<()> {
        std::fs::create_dir_all(&self.root).with_context(|| {
            format!("can't create {} (set CORDON_HOME to a folder that you can write)", self.root.display())
        })?;
        files::create_private_folder(&self.state)?;
        files::create_private_folder(&self.cache)?;
        // Written beside what it hides, so that the user's own .gitignore is never touched.
        let ignore = self.state.join(".gitignore");
        if std::fs::metadata(&ignore).map_or(true, |file| file.len() == 0) {
            std::fs::write(&ignore, "*\n").with_context(|| format!("can't write {}", ignore.display()))?;
        }
        Ok(())
    }

    pub fn extensions_file(&self) -> PathBuf {
        self.root.join("extensions.json")
    }

    pub fn database(&self) -> PathBuf {
        self.state.join("cordon.db")
    }

    pub fn components(&self) -> PathBuf {
        self.state.join("components")
    }

    pub fn owner_token(&self) -> PathBuf {
        self.state.join("owner.token")
    }

    /// What `cordon mcp` and `cordon tool` present. It works on the Unix socket alone.
    pub fn agent_token(&self) -> PathBuf {
        self.state.join("agent.token")
    }

    /// Not in `XDG_RUNTIME_DIR`, which some assistants hide from their children and logging out deletes.
    pub fn socket(&self) -> PathBuf {
        self.state.join("daemon.sock")
    }

    /// Locked for as long as a daemon lives. Holds its process id.
    pub fn daemon_lock(&self) -> PathBuf {
        self.state.join("daemon.lock")
    }

    /// Locked by the one client that is starting or replacing the daemon.
    pub fn start_lock(&self) -> PathBuf {
        self.state.join("start.lock")
    }

    pub fn daemon_log(&self) -> PathBuf {
        self.state.join("daemon.log")
    }

    /// A path with `~` for the user's folder.
    pub fn abbreviate(&self, path: &Path) -> String {
        match path.strip_prefix(&self.user) {
            Ok(below) if self.user.parent().is_some() => format!("~/{}", below.display()),
            _ => path.display().to_string(),
        }
    }
}

/// The user's home folder, free of links.
pub fn user_folder() -> Result<PathBuf> {
    match env::home_dir() {
        Some(folder) if folder.is_absolute() => Ok(files::resolve(&folder)),
        _ => bail!("can't tell where your home folder is\n  set HOME to its full path"),
    }
}
