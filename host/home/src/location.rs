//! What chooses a home, in the two forms in which it is passed on to programs whose environment may differ.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

const OWN: &str = "CORDON_HOME";
const XDG: [(&str, &str); 3] =
    [("XDG_CONFIG_HOME", ".config"), ("XDG_STATE_HOME", ".local/state"), ("XDG_CACHE_HOME", ".cache")];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Location {
    /// Everything is in this folder.
    Inside(PathBuf),
    /// The user's folders for settings, state and caches.
    Xdg([PathBuf; 3]),
}

impl Location {
    pub fn from_env(user: &Path) -> Result<Self> {
        if let Some(root) = env::var_os(OWN).filter(|root| !root.is_empty()) {
            return Ok(Self::Inside(std::path::absolute(crate::files::expand_tilde(root, user))?));
        }
        Ok(Self::Xdg(XDG.map(|(variable, usual)| {
            let set = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
            set.unwrap_or_else(|| user.join(usual))
        })))
    }

    /// They give this location whatever else is set.
    pub fn variables(&self) -> Vec<(&'static str, &OsStr)> {
        match self {
            Self::Inside(root) => vec![(OWN, root.as_os_str())],
            Self::Xdg(bases) => {
                let set = XDG.iter().zip(bases).map(|((variable, _), base)| (*variable, base.as_os_str()));
                [(OWN, OsStr::new(""))].into_iter().chain(set).collect()
            }
        }
    }

    pub fn arguments(&self) -> Vec<&OsStr> {
        match self {
            Self::Inside(root) => vec!["--home".as_ref(), root.as_os_str()],
            Self::Xdg([config, state, cache]) => {
                vec!["--xdg".as_ref(), config.as_ref(), state.as_ref(), cache.as_ref()]
            }
        }
    }

    /// Reads [`Location::arguments`]. With none, the environment chooses.
    pub fn from_arguments(arguments: &[OsString], user: &Path) -> Result<Self> {
        let absolute = |path: &OsString| std::path::absolute(path);
        Ok(match arguments {
            [] => Self::from_env(user)?,
            [flag, root] if flag == "--home" => Self::Inside(absolute(root)?),
            [flag, config, state, cache] if flag == "--xdg" => {
                Self::Xdg([absolute(config)?, absolute(state)?, absolute(cache)?])
            }
            _ => bail!("the home is given as `--home DIR` or as `--xdg CONFIG STATE CACHE`"),
        })
    }
}
