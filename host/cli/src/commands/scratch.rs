//! A home that is thrown away, with a daemon of its own.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use cordon_client::Client;
use cordon_config::Watched;
use cordon_home::{Home, files, socket};
use cordon_policy::Principal;
use serde_json::json;

const PANES_SOCKET: &str = "panes.sock";

/// Podman and Docker take a while to end a container.
const CLOSING: Duration = Duration::from_secs(10);

/// The work is also given a folder beside the home.
pub fn with_home<T>(prefix: &str, work: impl FnOnce(&Client, &Path) -> Result<T>) -> Result<T> {
    let scratch = tempfile::Builder::new().prefix(prefix).tempdir()?;
    let base = scratch.path().canonicalize()?;
    let home = Home::inside(base.join("home"), cordon_home::user_folder()?);
    let client = Client::new(home, Principal::Owner, std::env::current_exe);
    let done = work(&client, &base);
    let stopped = client.stop();
    let closed = close_panes(client.home());
    // A container may have made folders that can't be entered.
    let _ = files::remove_tree(&base);
    done.and_then(|done| stopped.and(closed).map(|()| done))
}

/// Which back end works is a fact about the machine, so it holds for this home too. No assistant is connected
/// here, so the only model is the one at that URL.
pub fn configure(home: &Home, model: Option<&str>) -> Result<()> {
    let config = Watched::new(&Home::from_env()?).get().map_err(anyhow::Error::msg)?;
    home.create()?;
    let settings =
        json!({ "container": config.container, "inference": { "url": model, "daily_cap": u32::MAX } });
    files::replace(&home.config_file(), settings.to_string().as_bytes(), 0o600)
}

/// Panes outlive their daemon, on the home's own tmux server. Returns once their containers have ended.
pub fn close_panes(home: &Home) -> Result<()> {
    let is_listening = || socket::connect(&home.state.join(PANES_SOCKET)).is_ok();
    if is_listening() {
        let mut tmux = Command::new(files::find_program("tmux").context("tmux is not installed")?);
        // The full path may be too long for a socket's address. The server may also end by itself meanwhile.
        tmux.current_dir(&home.state).args(["-N", "-S", PANES_SOCKET, "kill-server"]).output()?;
    }
    // The last thing that a pane's process does is to delete this folder.
    let has_container = || {
        let mut panes = fs::read_dir(home.state.join("panes")).into_iter().flatten().flatten();
        panes.any(|pane| pane.path().join(cordon_panes::CONTAINERS_FOLDER).exists())
    };
    let start = Instant::now();
    while (is_listening() || has_container()) && start.elapsed() < CLOSING {
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}
