//! What a job starts with, in either back end.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use cordon_container_entry::protocol::{JobSpec, PROXY_PORT, UsageLimits};
use cordon_policy::Limit;
use parking_lot::Mutex;

use crate::job::{Files, HOME, INTERPRETERS, Job, Lifetime, PACKAGES, PROGRAMS};

pub const TOOLS: &str = "/cordon/tools";

/// A job may have this many threads for each process that its limit allows.
pub const TASKS_PER_PROCESS: u64 = 8;

/// Skills say `python` and `pip`, which many systems have only with a 3.
const SHIMS: [(&str, &str); 2] = [("python", "exec python3 \"$@\""), ("pip", "exec python3 -m pip \"$@\"")];

pub const SHELL: [&str; 3] = ["/bin/sh", "-c", "command -v bash >/dev/null && exec bash; exec sh"];

/// Every system knows this `TERM`. With the `PROMPT_COMMAND`, bash says how each command ended.
const TERMINAL: [(&str, &str); 2] =
    [("TERM", "screen-256color"), ("PROMPT_COMMAND", r"printf '\033]133;D;%s\007' $?")];

/// Reading the umask means setting it, so that is done once, and to what errs on the private side.
static UMASK: LazyLock<u32> = LazyLock::new(|| {
    let mask = rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
    rustix::process::umask(mask);
    mask.as_raw_mode() as _
});

/// `trust` is the variables that name the list of certificate authorities.
pub fn job_spec(job: &Job, trust: Vec<(String, String)>) -> JobSpec {
    let has_terminal = job.lifetime == Lifetime::Pane;
    // Granting the folder of a toolchain, such as one of nvm's, is how a job gets its programs.
    let granted: Vec<PathBuf> = match &job.files {
        Files::Gated(gated) => {
            gated.session.with_scope(|scope| scope.granted_paths().map(Into::into).collect())
        }
        Files::Direct(binds) => {
            binds.iter().filter(|bind| bind.from == bind.at).map(|bind| bind.at.clone()).collect()
        }
    };
    let toolchains =
        granted.iter().filter(|path| !job.directory.starts_with(path)).map(|path| path.join("bin"));
    let toolchains: String =
        toolchains.filter(|bin| bin.is_dir()).map(|bin| format!("{}:", bin.display())).collect();
    let given =
        [INTERPRETERS.into(), format!("{PACKAGES}/pypi/bin"), format!("{PACKAGES}/npm/node_modules/.bin")];
    let is_bound = |folder: &&String| job.binds.iter().any(|bind| Path::new(folder).starts_with(&bind.at));
    let given: String = given.iter().filter(is_bound).map(|folder| format!("{folder}:")).collect();
    let proxy = format!("http://127.0.0.1:{PROXY_PORT}");
    let defaults = [
        ("HOME", HOME.into()),
        (
            "PATH",
            format!(
                "{PROGRAMS}:{HOME}/.local/bin:{toolchains}{given}/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin:{TOOLS}"
            ),
        ),
        ("LANG", "C.UTF-8".into()),
        ("USER", user_name()),
        ("LOGNAME", user_name()),
        ("PYTHONDONTWRITEBYTECODE", "1".into()),
        ("PIP_BREAK_SYSTEM_PACKAGES", "1".into()),
        ("PIP_DISABLE_PIP_VERSION_CHECK", "1".into()),
        ("PIP_ROOT_USER_ACTION", "ignore".into()),
        ("npm_config_prefix", format!("{HOME}/.local")),
        ("npm_config_update_notifier", "false".into()),
        ("NODE_PATH", format!("{HOME}/.local/lib/node_modules")),
        // Its usual place has a fixed name in the temp folder, which the user's own Node.js has taken.
        ("NODE_COMPILE_CACHE", format!("{HOME}/.cache/node-compile-cache")),
        ("NODE_USE_ENV_PROXY", "1".into()),
        // A job's own servers are at that name. So are the listeners for this machine's granted ports.
        ("no_proxy", "localhost".into()),
        ("NO_PROXY", "localhost".into()),
    ];
    let proxies =
        ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, proxy.clone()));
    let terminal =
        TERMINAL.map(|(name, value)| (name, value.to_owned())).into_iter().filter(|_| has_terminal);
    let defaults =
        defaults.into_iter().chain(proxies).chain(terminal).map(|(name, value)| (name.to_owned(), value));
    let usage_limits = UsageLimits {
        memory: job.limits.get(Limit::Memory),
        processes: job.limits.get(Limit::Processes),
        // A pane may be open for days, and a server for hours.
        interval: Duration::from_millis(if job.lifetime == Lifetime::Run { 50 } else { 200 }),
    };
    JobSpec {
        command: if job.command.is_empty() { SHELL.map(Into::into).into() } else { job.command.clone() },
        variables: defaults
            .chain(trust)
            .chain(job.variables.clone())
            .chain(job.network.placeholder_variables())
            .collect(),
        directory: job.directory.clone(),
        ports: job.network.gate.ports().into_iter().filter(|port| *port != PROXY_PORT).collect(),
        umask: *UMASK,
        has_terminal,
        max_file_size: job.limits.get(Limit::Home).max(job.limits.get(Limit::Write)),
        max_tasks: Some(usage_limits.processes * TASKS_PER_PROCESS),
        usage_limits: matches!(job.files, Files::Gated(_)).then_some(usage_limits),
    }
}

/// The user's name, for programs that find none for their id in an image.
pub fn user_name() -> String {
    let is_plain = |name: &String| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    std::env::var("USER").ok().filter(is_plain).unwrap_or("user".into())
}

/// The host's folder for [`TOOLS`].
pub fn tools(cache: &Path) -> Result<PathBuf> {
    let folder = cache.join("tools");
    for (name, line) in SHIMS {
        install_program(&folder.join(name), format!("#!/bin/sh\n{line}\n").as_bytes())?;
    }
    Ok(folder)
}

/// Writes a program that containers run, unless it is there already.
pub fn install_program(path: &Path, content: &[u8]) -> Result<()> {
    install_file(path, content, 0o755)
}

pub fn install_file(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    // Two jobs that start together would both write it, and one could replace the file that the other is mounting.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    if !fs::read(path).is_ok_and(|installed| installed == content) {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        cordon_home::files::replace(path, content, mode)?;
        fs::set_permissions(path, fs::Permissions::from_mode(mode))?;
    }
    Ok(())
}
