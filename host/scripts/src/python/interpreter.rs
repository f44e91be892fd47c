//! The CPython component: asking it which scripts it can run, and running one.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use cordon_catalog::InstalledExtension;
use cordon_container::{HOME, Job, Streams};
use cordon_files::Rights;
use cordon_home::files::{self, Stamp};
use cordon_policy::{Limit, text};
use cordon_protocol::Digest;
use cordon_protocol::skill::{self, Placement, PlacementReason, RunRequest};
use cordon_runtime::{NoObserver, Obstacle, ObstacleKind, Program, Runtime, Script, Surroundings};
use cordon_skills::tree;
use tokio::net::unix::pipe;
use tokio::sync::OnceCell;

use super::layout::{Layout, runner_file};
use crate::strict::{KILLED, OUT_OF_TIME, StrictRun, require_room_in_home, rights_of};

/// Where a script keeps its compiled modules.
const BYTECODE: &str = "/cordon/home/.cache/wasm-bytecode";

pub struct Python {
    runtime: Arc<Runtime>,
    component: PathBuf,
    program: OnceCell<Arc<Program>>,
}

impl Python {
    pub fn new(runtime: Arc<Runtime>) -> Self {
        Self { component: runner_file(&runtime.catalog.home), runtime, program: OnceCell::new() }
    }

    pub fn claims(script: &str) -> bool {
        tree::extension_of(script) == "py"
    }

    pub fn is_set_up(&self) -> bool {
        self.component.exists()
    }

    /// Says where each of a skill's Python scripts runs. The answer is kept until the files or packages change.
    pub async fn place(
        &self,
        extension: &InstalledExtension,
        layout: &Layout,
    ) -> BTreeMap<String, Placement> {
        let scripts: Vec<_> =
            extension.scripts().iter().filter(|script| Self::claims(script)).cloned().collect();
        let stamps: Vec<_> =
            layout.search_on_host.iter().chain([&self.component]).map(|path| Stamp::of(path)).collect();
        let key = Digest::of(format!("{stamps:?}"));
        let record = layout.mounts[0].real.with_extension("places");
        let known = fs::read(&record).ok().and_then(|json| serde_json::from_slice::<(Digest, _)>(&json).ok());
        if let Some((_, placements)) = known.filter(|(known, _)| *known == key) {
            return placements;
        }
        let program = match self.program().await {
            Ok(program) => program,
            Err(error) => return all_unreadable(scripts, &format!("{error:#}")),
        };
        let rights = Rights { mounts: layout.mounts.clone(), ..rights_of(extension, "") };
        // The interpreter reads the scripts itself, in the sandbox, since they are a stranger's.
        let script = Script {
            guest: self.runtime.script_guest(extension),
            interpreter: program,
            files: Arc::new(self.runtime.disk.session(rights)),
            surroundings: Surroundings { streams: None, variables: Vec::new(), directory: HOME.into() },
            observer: Arc::new(NoObserver),
        };
        let paths: Vec<String> =
            scripts.iter().map(|script| layout.mounts[0].at.join(script).to_string_lossy().into()).collect();
        let judged: Result<Vec<_>, _> =
            self.runtime.sandbox.interpret(script, "judge", (paths, layout.search.clone())).await;
        let placements = match judged {
            Ok(obstacles) => scripts.into_iter().zip(obstacles.into_iter().map(placement)).collect(),
            Err(why) => all_unreadable(scripts, &why),
        };
        // Without the record the scripts are only read again.
        let _ = serde_json::to_vec(&(key, &placements)).map(|json| files::replace(&record, &json, 0o600));
        placements
    }

    async fn program(&self) -> Result<Arc<Program>> {
        let loaded = self.program.get_or_try_init(|| self.runtime.load_interpreter(&self.component)).await;
        let file = self.component.display();
        let failed = || format!("can't load Python for WASM\n  delete {file}, and run: cordon reload");
        loaded.cloned().with_context(failed)
    }

    /// Runs the job's script, whose path is the second word of its command. Gives the exit code. If the script is
    /// stopped, its changes are rolled back.
    pub async fn run(
        &self,
        extension: &InstalledExtension,
        layout: Layout,
        job: Job,
        Streams { input, output, errors }: Streams,
        run: &StrictRun,
    ) -> Result<u8> {
        require_room_in_home(&job)?;
        let variables = [("HOME", HOME), ("TMPDIR", "/tmp"), ("LANG", "C.UTF-8"), ("TZ", &time_zone())]
            .map(|(name, value)| (name.into(), value.into()));
        let streams = (
            pipe::Receiver::from_owned_fd(input)?,
            [pipe::Sender::from_owned_fd(output)?, pipe::Sender::from_owned_fd(errors)?],
        );
        let directory = job.directory.to_string_lossy().into();
        let script = Script {
            guest: self.runtime.script_guest(extension),
            interpreter: self.program().await?,
            surroundings: Surroundings { streams: Some(streams), variables: variables.into(), directory },
            observer: run.notes.clone(),
            files: Arc::clone(&run.session),
        };
        let arguments =
            (job.command[1].clone(), job.command[2..].to_vec(), layout.search, BYTECODE.to_owned());
        let start = Instant::now();
        Ok(self.runtime.sandbox.interpret(script, "run", arguments).await.unwrap_or_else(|why| {
            run.notes.stopped(why);
            run.roll_back();
            if start.elapsed() >= job.limits.duration(Limit::Time) { OUT_OF_TIME } else { KILLED }
        }))
    }
}

fn placement(obstacle: Option<Obstacle>) -> Placement {
    let Some(Obstacle { kind, description }) = obstacle else {
        let why = "it needs only the standard library and pure packages".into();
        return Placement { runtime: skill::Runtime::Wasm, reason: PlacementReason::Supported, why };
    };
    let reason = match kind {
        ObstacleKind::MissingPackage => PlacementReason::PackageMissing,
        ObstacleKind::Unsupported => PlacementReason::Unsupported,
    };
    Placement::in_container(reason, format!("it {}", text::line(&description, 300)))
}

/// A container can still run scripts that the interpreter failed to read.
fn all_unreadable(scripts: Vec<String>, why: &str) -> BTreeMap<String, Placement> {
    let why = format!("it could not be read: {}", text::line(why, 300));
    let placement = Placement::in_container(PlacementReason::Unreadable, why);
    scripts.into_iter().map(|script| (script, placement.clone())).collect()
}

/// The script that `python3 -m MODULE` would run, which is what a stub asks for when it is run so.
pub fn as_script(extension: &InstalledExtension, request: &RunRequest) -> Option<String> {
    let (None, [program, flag, module, ..]) = (&request.script, request.arguments.as_slice()) else {
        return None;
    };
    let script = format!("{}.py", module.replace('.', "/"));
    (program == "python3" && flag == "-m" && extension.scripts().contains(&script)).then_some(script)
}

/// The rule at the end of the system's time zone file, since the interpreter has no database of zones.
fn time_zone() -> String {
    let file = fs::read("/etc/localtime").unwrap_or_default();
    let rule = file.rsplit(|byte| *byte == b'\n').nth(1).and_then(|rule| str::from_utf8(rule).ok());
    rule.filter(|rule| text::is_plain(rule)).unwrap_or("UTC0").into()
}
