//! What a job starts with, in either back end.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cordon_policy::Limit;
use serde::{Deserialize, Serialize};

use crate::{HOME, Job};

pub const TOOLS: &str = "/cordon/tools";

/// On the container's own loopback, where nothing else listens yet.
const PROXY_PORT: u16 = 3128;

/// Skills say `python` and `pip`, which many systems have only with a 3.
const SHIMS: [(&str, &str); 2] = [("python", "exec python3 \"$@\""), ("pip", "exec python3 -m pip \"$@\"")];

/// For the first process in the container. It travels as a file or through a socket, since arguments are public.
#[derive(Serialize, Deserialize)]
pub struct Start {
    pub command: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub directory: PathBuf,
    pub proxy_port: u16,
    pub file_size: u64,
    pub memory: u64,
    pub processes: u64,
    /// Processes and threads. The limit on processes is kept by looking, and this slows a runaway until then.
    pub tasks: u64,
}

impl Start {
    /// `system` is the variables that suit the system's folders.
    pub fn of(job: &Job, system: Vec<(String, String)>) -> Self {
        // Granting the folder of a toolchain, such as one of nvm's, is how a job gets its programs.
        let toolchains = job
            .roots
            .iter()
            .filter(|root| !job.directory.starts_with(&root.path))
            .map(|root| root.path.join("bin"));
        let toolchains: String =
            toolchains.filter(|bin| bin.is_dir()).map(|bin| format!("{}:", bin.display())).collect();
        let proxy = format!("http://127.0.0.1:{PROXY_PORT}");
        let own = [
            ("HOME", HOME.into()),
            (
                "PATH",
                format!(
                    "{HOME}/.local/bin:{toolchains}/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin:{TOOLS}"
                ),
            ),
            ("LANG", "C.UTF-8".into()),
            ("PYTHONPATH", job.files.1.display().to_string()),
            ("PYTHONDONTWRITEBYTECODE", "1".into()),
            ("PIP_BREAK_SYSTEM_PACKAGES", "1".into()),
            ("PIP_DISABLE_PIP_VERSION_CHECK", "1".into()),
            ("PIP_ROOT_USER_ACTION", "ignore".into()),
            ("npm_config_prefix", format!("{HOME}/.local")),
            ("npm_config_update_notifier", "false".into()),
            ("NODE_PATH", format!("{HOME}/.local/lib/node_modules")),
            ("NODE_USE_ENV_PROXY", "1".into()),
            // A job's own servers are at that name, and no grant leads there.
            ("no_proxy", "localhost".into()),
            ("NO_PROXY", "localhost".into()),
        ];
        let proxies =
            ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, proxy.clone()));
        let own = own.into_iter().chain(proxies).map(|(name, value)| (name.to_owned(), value));
        Self {
            command: job.command.clone(),
            variables: own.chain(system).chain(job.variables.clone()).collect(),
            directory: job.directory.clone(),
            proxy_port: PROXY_PORT,
            file_size: job.limits.get(Limit::Home).max(job.limits.get(Limit::Write)),
            memory: job.limits.get(Limit::Memory),
            processes: job.limits.get(Limit::Processes),
            tasks: job.limits.get(Limit::Processes) * 8,
        }
    }
}

/// The host's folder for [`TOOLS`].
pub fn tools(cache: &Path) -> Result<PathBuf> {
    let folder = cache.join("tools");
    for (name, line) in SHIMS {
        let (path, script) = (folder.join(name), format!("#!/bin/sh\n{line}\n"));
        if fs::read_to_string(&path).ok().as_ref() != Some(&script) {
            fs::create_dir_all(&folder)?;
            cordon_home::files::replace(&path, script.as_bytes(), 0o755)?;
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        }
    }
    Ok(folder)
}
