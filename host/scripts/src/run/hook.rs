//! Runs a plugin's hook in its container, to the end of its output.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use cordon_catalog::{InstalledExtension, blocking};
use cordon_container::{Bind, CatchUp, Ending, Lifetime};
use cordon_files::Rights;
use cordon_home::files;
use cordon_policy::{Limit, Refusal};
use cordon_protocol::Result;
use cordon_protocol::package::PartKind;
use cordon_protocol::plugin::DATA;
use cordon_protocol::skill::frame::FrameKind;
use cordon_runtime::Notes;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{Scripts, SkillFiles};
use crate::relay::{Frame, Relay};
use crate::strict::{StrictProgram, rights_of};

/// A plugin's files, which stay unpacked for as long as this lasts.
#[derive(Clone)]
pub struct HookFiles(SkillFiles);

pub struct HookJob {
    /// Names the run in the journal.
    pub what: String,
    pub command: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub input: Vec<u8>,
    /// The folder in which it starts, if it can see that one.
    pub directory: PathBuf,
    pub checkout: Option<PathBuf>,
    /// A folder of Cordon's that it may read, and where it finds that.
    pub shown: Option<(PathBuf, PathBuf)>,
    pub time: Duration,
}

/// Unless it has exited, a hook's changes are rolled back.
pub enum HookEnding {
    Exited {
        code: u8,
        output: String,
        errors: String,
    },
    OutOfTime,
    /// The notes say at which limit.
    Stopped,
}

impl HookFiles {
    /// False once the cache has been cleared.
    pub fn exist(&self) -> bool {
        self.0.mount.real.is_dir()
    }

    /// Where the plugin's own folders are, under Claude Code's names and under Codex's.
    pub fn variables(&self) -> Vec<(String, String)> {
        let root = &*self.0.mount.at.to_string_lossy();
        let folders = [
            ("CLAUDE_PLUGIN_ROOT", root),
            ("PLUGIN_ROOT", root),
            ("CLAUDE_PLUGIN_DATA", DATA),
            ("PLUGIN_DATA", DATA),
        ];
        folders.map(|(name, folder)| (name.into(), folder.into())).into()
    }
}

impl Scripts {
    pub async fn hook_files(&self, extension: &Arc<InstalledExtension>) -> Result<HookFiles> {
        self.unpack(extension).await.map(HookFiles)
    }

    /// Dropping the future ends the run, and rolls its changes back.
    pub async fn run_hook(
        self: &Arc<Self>,
        HookFiles(files): &HookFiles,
        hook: HookJob,
        notes: Arc<Notes>,
    ) -> Result<HookEnding> {
        let SkillFiles { extension, mount, .. } = files;
        let mut limits = extension.limits(PartKind::ScriptHooks);
        limits.set(Limit::Time, &format!("{}ms", hook.time.as_millis()))?;
        let rights = Rights {
            // A hook's arguments are its author's, so they open nothing in the temp folder.
            temp: Some(Vec::new()),
            mounts: vec![mount.clone()],
            checkout: hook.checkout,
            limits: limits.clone(),
            ..rights_of(extension, &hook.what)
        };
        let granted = extension.variables.iter().filter(|(variable, _)| rights.gate.shows_variable(variable));
        let granted = granted.map(|(variable, value)| (variable.to_string(), value.clone()));
        let program = StrictProgram {
            variables: granted.chain(hook.variables).collect(),
            rights,
            command: hook.command,
            secrets: extension.secrets.clone(),
            directory: Some(files::resolve(&hook.directory)),
            lifetime: Lifetime::Run,
            daemon_port: self.daemon_port,
            scratch_home: None,
        };
        let runtime = Arc::clone(&self.runtime);
        let for_files = Arc::clone(&notes);
        let (mut job, run) =
            blocking(move || Ok(program.prepare(&runtime.catalog.home, &runtime.disk, for_files)?)).await?;
        let equipment = self.equip(extension).await;
        equipment.apply(&mut job);
        equipment.notes.iter().for_each(|note| notes.tell(note.clone()));
        job.binds.extend(hook.shown.map(|(from, at)| Bind { from, at, writable: false }));

        let (output, frames) = mpsc::channel(4);
        let relay = Relay { input: hook.input.as_slice(), output, unread: Default::default() };
        let catch_up = CatchUp::default();
        let stop = job.stop.clone();
        let running = relay
            .around(&catch_up, async |streams| self.containers.run(job, streams, &catch_up, || {}).await);
        let (ran, printed) = tokio::join!(running, collect(frames, limits.get(Limit::Result), stop));
        let ending = ran?.0?;
        let name = extension.name().clone();
        blocking(move || {
            Ok(match (ending, printed) {
                (Ending::Stopped(Limit::Time), _) => {
                    run.roll_back();
                    HookEnding::OutOfTime
                }
                (_, None) => {
                    notes.stopped(
                        Refusal::over_limit(&name, "print more", Limit::Result, &limits).to_string(),
                    );
                    run.roll_back();
                    HookEnding::Stopped
                }
                (ending @ Ending::Exited(_), Some([output, errors])) => {
                    HookEnding::Exited { code: run.end(ending), output, errors }
                }
                (ending, _) => {
                    run.end(ending);
                    HookEnding::Stopped
                }
            })
        })
        .await
    }
}

/// Gives a job's output and its errors. If they pass `max_size` together, it stops the job and gives none.
async fn collect(
    mut frames: mpsc::Receiver<Frame>,
    max_size: u64,
    stop: CancellationToken,
) -> Option<[String; 2]> {
    let (mut output, mut errors) = (Vec::new(), Vec::new());
    while let Some(Frame { kind, data }) = frames.recv().await {
        if matches!(kind, FrameKind::Output) { &mut output } else { &mut errors }.extend(data);
        if (output.len() + errors.len()) as u64 > max_size {
            stop.cancel();
            return None;
        }
    }
    Some([output, errors].map(|printed| String::from_utf8_lossy(&printed).into()))
}
