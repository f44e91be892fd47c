//! Where Cordon keeps its files, and how they are written.

pub mod files;
mod location;
pub mod project;
pub mod socket;

use std::env;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cordon_policy::STATE_FOLDER;
use sha2::{Digest, Sha256};

pub use crate::location::Location;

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
    pub location: Location,
}

impl Home {
    pub fn from_env() -> Result<Self> {
        let user = user_folder()?;
        Ok(Self::at(Location::from_env(&user)?, user))
    }

    pub fn at(location: Location, user: PathBuf) -> Self {
        let (root, state, cache) = match &location {
            Location::Inside(root) => {
                (root.clone(), root.join(STATE_FOLDER), root.join(STATE_FOLDER).join("cache"))
            }
            Location::Xdg(bases) => {
                let [root, mut state, mut cache] = bases.each_ref().map(|base| base.join("cordon"));
                // Two homes must never share a daemon, even when only XDG_CONFIG_HOME tells them apart.
                let usual = user.join(".config/cordon");
                if root != usual && files::resolve(&root) != files::resolve(&usual) {
                    let digest = Sha256::digest(files::resolve(&root).as_os_str().as_bytes());
                    let key = format!("home-{}", hex::encode(&digest[..8]));
                    state.push(&key);
                    cache.push(&key);
                }
                (root, state, cache)
            }
        };
        Self { user, root, state, cache, location }
    }

    /// The home that `CORDON_HOME=root` gives.
    pub fn inside(root: PathBuf, user: PathBuf) -> Self {
        Self::at(Location::Inside(root), user)
    }

    /// A container sets `CORDON_HOME` to the first, and `HOME` to the second.
    pub fn is_in_workspace(&self) -> bool {
        ["/cordon/agent", "/cordon/home"].iter().any(|folder| self.root.starts_with(folder))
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

    pub fn config_file(&self) -> PathBuf {
        self.root.join("config.json")
    }

    /// The generated folders that assistants load.
    pub fn skills(&self) -> PathBuf {
        self.root.join("skills")
    }

    /// The generated copy of each plugin, which `${CLAUDE_PLUGIN_ROOT}` names.
    pub fn plugins(&self) -> PathBuf {
        self.root.join("plugins")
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

    /// The installed files of MCP servers, by their packages' digests.
    pub fn servers(&self) -> PathBuf {
        self.state.join("servers")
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

    /// Undoes [`Home::abbreviate`].
    pub fn expand(&self, path: &Path) -> PathBuf {
        files::expand_tilde(path, &self.user)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_homes_that_a_container_gives_are_a_workspace() {
        for (root, expected) in
            [("/cordon/agent", true), ("/cordon/home/.config/cordon", true), ("/cordon", false)]
        {
            assert_eq!(Home::inside(root.into(), "/home/ada".into()).is_in_workspace(), expected, "{root}");
        }
    }
}
