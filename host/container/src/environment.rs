//! What a job starts with, in either back end.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cordon_policy::Limit;
use serde::{Deserialize, Serialize};

use crate::{HOME, Job, PROGRAMS};

pub const TOOLS: &str = "/cordon/tools";

/// On the container's own loopback, where nothing else listens yet.
const PROXY_PORT: u16 = 3128;

/// Skills say `python` and `pip`, which many systems have only with a 3.
const SHIMS: [(&str, &str); 2] = [("python", "exec python3 \"$@\""), ("pip", "exec python3 -m pip \"$@\"")];

pub const SHELL: [&str; 3] = ["/bin/sh", "-c", "command -v bash >/dev/null && exec bash; exec sh"];

/// Every system knows this terminal. With the other, bash says how each command ended.
const TERMINAL: [(&str, &str); 2] =
    [("TERM", "screen-256color"), ("PROMPT_COMMAND", r"printf '\033]133;D;%s\007' $?")];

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
    /// In seconds.
    pub look_every: f64,
    /// Whether its input is a terminal, which it takes as its own.
    pub has_terminal: bool,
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
                    "{PROGRAMS}:{HOME}/.local/bin:{toolchains}/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin:{TOOLS}"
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
        let terminal =
            TERMINAL.map(|(name, value)| (name, value.to_owned())).into_iter().filter(|_| job.has_terminal);
        let own =
            own.into_iter().chain(proxies).chain(terminal).map(|(name, value)| (name.to_owned(), value));
        Self {
            command: if job.command.is_empty() { SHELL.map(Into::into).into() } else { job.command.clone() },
            look_every: job.look_every().as_secs_f64(),
            has_terminal: job.has_terminal,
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
