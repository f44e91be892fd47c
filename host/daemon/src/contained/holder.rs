//! A contained pane's process. It lends the container its terminal, and is its proxy and its way to the host's files.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use cordon_container::{CatchUp, Containers, Ending, Job, terminal};
use cordon_home::{Home, files};
use cordon_panes::{CONTAINERS_FOLDER, LAUNCH_FILE, READY_FILE};
use cordon_policy::text;
use cordon_scripts::strict::KILLED;
use cordon_store::AuditLog;
use cordon_workspace::WorkspacePane;
use serde::Deserialize;
use tokio::signal::unix::{SignalKind, signal};

use super::extension_pane::ExtensionPane;
use crate::machine::ThisMachine;

/// tmux drops what a control client has not yet been sent once a pane's process has ended.
const LINGER: Duration = Duration::from_millis(100);

const SYNC_EVERY: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
#[serde(untagged)]
enum Instructions {
    Strict(ExtensionPane),
    Workspace(WorkspacePane),
}

/// Gives the exit code of the container's program.
pub fn hold_pane(folder: &Path) -> Result<u8> {
    let file = folder.join(LAUNCH_FILE);
    let instructions =
        std::fs::read(&file).context("this pane's container has ended\n  open a new pane instead")?;
    std::fs::remove_file(file)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ended = runtime.block_on(hold(serde_json::from_slice(&instructions)?, folder));
    runtime.shutdown_background();
    std::thread::sleep(LINGER);
    let _ = files::remove_tree(&folder.join(CONTAINERS_FOLDER));
    ended
}

async fn hold(instructions: Instructions, folder: &Path) -> Result<u8> {
    let _ignored = [signal(SignalKind::hangup())?, signal(SignalKind::interrupt())?];
    let home = Home::from_env()?;
    let audit = AuditLog::open(&home.database())?;
    let ended = match instructions {
        Instructions::Strict(pane) => {
            let machine = Arc::new(ThisMachine::new(&home, pane.daemon_port).with(pane.protected.clone()));
            let (job, strict) = pane.prepare(&home, &machine.disk(audit.clone()), audit.clone())?;
            let notes = Arc::clone(&strict.notes);
            let ended = run(&home, folder, job).await;
            let ended = ended.inspect_err(|_| strict.roll_back()).map(|ending| strict.end(ending));
            for note in notes.shown() {
                use std::io::Write;
                let _ = writeln!(std::io::stderr(), "note: {}", text::printable(&note));
            }
            ended
        }
        Instructions::Workspace(pane) => {
            let (job, mut git, mut logins) = pane.prepare(&home, audit.clone(), folder)?;
            let mut sync = || {
                git.iter_mut().for_each(|git| git.sync());
                logins.sync();
            };
            let syncing = async {
                loop {
                    tokio::time::sleep(SYNC_EVERY).await;
                    sync();
                }
            };
            let ended = tokio::select! {
                ended = run(&home, folder, job) => ended,
                ended = syncing => ended,
            };
            sync();
            ended.map(|ending| if let Ending::Exited(code) = ending { code } else { KILLED })
        }
    };
    audit.flush();
    ended
}

async fn run(home: &Home, folder: &Path, job: Job) -> Result<Ending> {
    let containers = Containers::within(folder.join(CONTAINERS_FOLDER), home, std::env::current_exe()?);
    let catch_up = CatchUp::default();
    let started = || drop(std::fs::write(folder.join(READY_FILE), ""));
    tokio::select! {
        ended = containers.run(job, terminal::release()?, &catch_up, started) => ended,
        () = terminal::hangup() => anyhow::bail!("the pane was closed"),
    }
}
