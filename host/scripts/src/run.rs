//! Running a skill's script, or any command, in its container or in WASM: the one operation behind the command and the tool.

pub mod hook;

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow};
use cordon_catalog::{Identity, InstalledExtension, SkillFolders, UnpackedSkill, blocking};
use cordon_container::{CatchUp, Containers, Ending, Job, Lifetime};
use cordon_files::{Mount, Rights};
use cordon_home::{Home, files};
use cordon_policy::{Caller, Capability, ExtensionName, Gate, Limits, text};
use cordon_protocol::container::Backend;
use cordon_protocol::plugin::{DATA, MemberKind, SESSION_VARIABLE};
use cordon_protocol::skill::frame::FrameKind;
use cordon_protocol::skill::{self, Finished, Placement, PlacementReason, RunRequest};
use cordon_protocol::{Error, Result};
use cordon_runtime::{CallOutcome, CallRecorder, Notes, Runtime};
use cordon_skills::{render, tree};
use parking_lot::Mutex;
use tokio::io::AsyncRead;
use tokio::sync::Semaphore;

use crate::equipment::{Cache, Equipment, Shells};
use crate::hints;
use crate::listening::Serving;
use crate::node::Node;
use crate::python::{self, Layout, Python, wheels};
use crate::relay::{Frame, Relay};
use crate::strict::{StrictProgram, StrictRun, home_of, rights_of};

/// Further runs of one skill's scripts wait.
const RUNS_AT_ONCE: usize = 16;

/// Of a run's arguments, this many are looked at for the paths that they name.
const MAX_NAMED: usize = 1024;

pub struct Scripts {
    pub(crate) runtime: Arc<Runtime>,
    skills: Arc<SkillFolders>,
    pub containers: Containers,
    pub node: Node,
    pub(crate) python: Python,
    pub(crate) shells: Shells,
    pub(crate) packages: Cache,
    /// The containers of the runs under `listen`.
    pub(crate) serving: Mutex<Vec<Arc<Serving>>>,
    turns: Mutex<HashMap<ExtensionName, Arc<Semaphore>>>,
    pub daemon_port: u16,
}

/// How a run ended, once its changes have been kept or rolled back.
pub(crate) struct Outcome {
    pub code: u8,
    pub is_stopped: bool,
    /// Those of a container that several runs share.
    pub notes: Vec<String>,
}

/// A skill's real files, where its scripts see them.
#[derive(Clone)]
struct SkillFiles {
    extension: Arc<InstalledExtension>,
    mount: Mount,
    /// Keeps an update from deleting them.
    _in_use: Arc<UnpackedSkill>,
}

impl Scripts {
    pub fn new(
        runtime: Arc<Runtime>,
        skills: Arc<SkillFolders>,
        containers: Containers,
        daemon_port: u16,
    ) -> Arc<Self> {
        let node = Node::new(Arc::clone(&runtime));
        let python = Python::new(Arc::clone(&runtime));
        let shells = Shells::new(&runtime.catalog.home);
        let packages = Cache::new(&runtime.catalog.home);
        Arc::new(Self {
            runtime,
            skills,
            containers,
            node,
            python,
            shells,
            packages,
            serving: Mutex::default(),
            turns: Mutex::default(),
            daemon_port,
        })
    }

    pub async fn probe_containers(&self, afresh: bool) -> Result<Backend> {
        let session = self.runtime.disk.session(Rights {
            gate: Gate::new("probe".parse()?, Vec::new()),
            source: String::new(),
            what: String::new(),
            checkout: None,
            limits: Limits::default(),
            read_only: true,
            mounts: Vec::new(),
            temp: Some(Vec::new()),
        });
        Ok(self.containers.probe(afresh, session).await?)
    }

    /// Deletes the copies that were kept for a removed extension, and its home and packages unless those are to be kept.
    pub fn forget(&self, identity: &Identity, keep_data: bool) -> anyhow::Result<()> {
        self.containers.forget(&identity.name);
        let home = &self.runtime.catalog.home;
        let folders = [home_of, python::packages_of, python::unfinished_packages_of]
            .map(|folder| folder(home, identity));
        for folder in folders.iter().filter(|folder| !keep_data && folder.exists()) {
            files::remove_tree(folder).with_context(|| format!("can't remove {}", folder.display()))?;
        }
        self.sweep_packages()
    }

    /// Says where each of a skill's scripts runs, and why.
    pub async fn placements(self: &Arc<Self>, name: &ExtensionName) -> Result<BTreeMap<String, Placement>> {
        let extension = self.find(name)?;
        let mut judged = BTreeMap::new();
        if self.python.is_set_up() && extension.scripts().iter().any(|script| Python::claims(script)) {
            let files = self.unpack(&extension).await?;
            judged = self.python.place(&extension, &self.layout(&files).await?).await;
        }
        let place = |script: &String| match judged.remove(script) {
            Some(placement) => placement,
            None if Python::claims(script) => {
                Placement::in_container(PlacementReason::InterpreterMissing, "Python for WASM is not set up")
            }
            None => Placement::in_container(PlacementReason::OtherLanguage, "it is not a .py file"),
        };
        Ok(extension.scripts().iter().cloned().zip(extension.scripts().iter().map(place)).collect())
    }

    /// Dropping the future ends the run, and rolls its changes back.
    pub async fn run(
        self: &Arc<Self>,
        caller: &Caller,
        name: &ExtensionName,
        request: RunRequest,
        relay: Relay<impl AsyncRead + Unpin>,
    ) -> Result<Finished> {
        let extension = self.find(name)?;
        let request = in_plugin(&extension, name, request, &self.runtime.catalog.home);
        let name = extension.name();
        let recorder = Arc::new(CallRecorder::new(Arc::clone(&self.runtime.audit), caller, name));
        let notes = Notes::new(Arc::clone(&recorder));
        let mut call = recorder.start();
        let turns = Arc::clone(
            self.turns.lock().entry(name.clone()).or_insert_with(|| Arc::new(Semaphore::new(RUNS_AT_ONCE))),
        );
        let _turn = turns.acquire().await.map_err(anyhow::Error::from)?;

        let request = self.with_script_path(&extension, request).await;
        let files = self.unpack(&extension).await.inspect_err(|_| call.outcome = CallOutcome::Invalid)?;
        let mut placement = None;
        let mut wasm_layout = None;
        let python_script = request.script.as_ref().filter(|script| Python::claims(script));
        if let Some(script) = python_script.filter(|_| self.python.is_set_up()) {
            let layout = self.layout(&files).await?;
            placement = self.python.place(&extension, &layout).await.remove(script);
            let runs_in_wasm = matches!(placement, Some(Placement { runtime: skill::Runtime::Wasm, .. }));
            wasm_layout = runs_in_wasm.then_some(layout);
        }
        let mounts =
            wasm_layout.as_ref().map_or_else(|| vec![files.mount.clone()], |layout| layout.mounts.clone());
        let prepare = {
            let scripts = Arc::clone(self);
            let files = files.clone();
            let notes = Arc::clone(&notes);
            let checkout = caller.project.as_ref().map(|project| project.checkout.clone());
            move || scripts.prepare(&files, request, checkout, mounts, notes)
        };
        let (mut job, run) = blocking(prepare).await.inspect_err(|_| call.outcome = CallOutcome::Invalid)?;
        if wasm_layout.is_none()
            && let Err(lack) = self.containers.check().await
        {
            call.outcome = CallOutcome::Stopped;
            let words = wheels::asked_for(&job.command).filter(|_| self.python.is_set_up());
            let words = words.ok_or_else(|| nowhere_to_run(name, placement, lack))?;
            let installed =
                wheels::install(&self.runtime.catalog.home, &extension, &files.mount, words).await?;
            call.outcome = CallOutcome::Ok;
            let data = format!("{name} now has, for WASM: {installed}\n").into();
            let _ = relay.output.send(Frame { kind: FrameKind::Output, data }).await;
            return Ok(Finished { code: 0, notes: Vec::new() });
        }

        let equipment =
            if wasm_layout.is_none() { self.equip(&extension).await } else { Equipment::default() };
        equipment.apply(&mut job);
        let lacking = equipment.notes.clone();
        let gate = job.network.gate.clone();
        let catch_up = CatchUp::default();
        let running = relay.around(&catch_up, async |streams| {
            let ending = match wasm_layout {
                Some(layout) => {
                    Ending::Exited(self.python.run(&extension, layout, job, streams, &run).await?)
                }
                None if gate.grants().contains(&Capability::Listen) => {
                    return self.run_listening(&extension, job, run, (equipment, files), streams).await;
                }
                None => self.containers.run(job, streams, &catch_up, || {}).await?,
            };
            let is_stopped = matches!(ending, Ending::Stopped(_));
            let code = tokio::task::spawn_blocking(move || run.end(ending)).await?;
            Ok(Outcome { code, is_stopped, notes: Vec::new() })
        });
        let (outcome, errors) = running.await?;
        let Outcome { code, is_stopped, notes: from_container } =
            outcome.inspect_err(|_| call.outcome = CallOutcome::Stopped)?;
        if code != 0 && !is_stopped {
            lacking.into_iter().for_each(|note| notes.tell(note));
            hints::explain_missing(&gate, &errors, &notes);
        }
        call.outcome = match code {
            _ if is_stopped => CallOutcome::Stopped,
            0 => CallOutcome::Ok,
            _ => CallOutcome::Error,
        };
        let earlier =
            self.runtime.disk.take_untold(name).into_iter().map(|rollback| format!("earlier, {rollback}"));
        Ok(Finished { code, notes: from_container.into_iter().chain(notes.shown()).chain(earlier).collect() })
    }

    pub(crate) fn find(&self, name: &ExtensionName) -> Result<Arc<InstalledExtension>> {
        let set = self.runtime.catalog.installed()?;
        let of_plugin = || set.plugin_with(MemberKind::Skill, name.as_str());
        let extension =
            set.extensions.get(name).or_else(of_plugin).map_or_else(|| set.get_skill(name), Ok)?;
        extension.require_consent()?;
        match (extension.skill().is_some() || extension.plugin().is_some(), extension.is_enabled()) {
            (false, _) => Err(Error::invalid(format!("{name} is an extension with no skill in it"))),
            (_, false) => Err(Error::conflict(format!(
                "{name} is disabled\n  turn it on with: cordon ext enable {name}"
            ))),
            _ => Ok(Arc::clone(extension)),
        }
    }

    /// Gives the request with its script as a path in the skill. Assistants know a script by its full path. With no
    /// container, `python3 -m MODULE` names a script too.
    async fn with_script_path(&self, extension: &InstalledExtension, mut request: RunRequest) -> RunRequest {
        if let Some(script) = python::as_script(extension, &request).filter(|_| self.python.is_set_up())
            && self.containers.check().await.is_err()
        {
            request.script = Some(script);
            request.arguments.drain(..3);
        }
        let folder = self.skills.path_for_scripts(extension);
        let in_skill = |script: String| {
            let below = Path::new(&script).strip_prefix(&folder).ok().and_then(Path::to_str);
            below.unwrap_or(&script).trim_start_matches("./").into()
        };
        RunRequest { script: request.script.map(in_skill), ..request }
    }

    async fn unpack(&self, extension: &Arc<InstalledExtension>) -> Result<SkillFiles> {
        let skills = Arc::clone(&self.skills);
        let extension = Arc::clone(extension);
        blocking(move || {
            let unpacked = skills.unpack(&extension)?;
            let at = skills.path_for_scripts(&extension);
            let mount = Mount { at, real: files::resolve(&unpacked.folder), writable: false };
            Ok(SkillFiles { extension, mount, _in_use: unpacked })
        })
        .await
    }

    async fn layout(&self, files: &SkillFiles) -> Result<Layout> {
        let catalog = Arc::clone(&self.runtime.catalog);
        let files = files.clone();
        blocking(move || Ok(Layout::new(&catalog.home, &files.extension.identity, files.mount)?)).await
    }

    /// Opens the run's session, and describes its job. It waits for the disk.
    fn prepare(
        &self,
        SkillFiles { extension, mount, .. }: &SkillFiles,
        request: RunRequest,
        checkout: Option<PathBuf>,
        mounts: Vec<Mount>,
        notes: Arc<Notes>,
    ) -> Result<(Job, StrictRun)> {
        let (what, mut command) = match (&request.script, request.arguments.first()) {
            (Some(script), _) => (script, script_command(extension, script, mount)?),
            (None, Some(program)) => (program, Vec::new()),
            (None, None) => return Err(Error::invalid("there is no command to run")),
        };
        let directory = request.directory.as_ref().map(|folder| files::resolve(&Path::new("/").join(folder)));
        let base = directory.as_deref().or(checkout.as_deref()).unwrap_or("/".as_ref());
        let named = |argument: &String| {
            let value = argument.strip_prefix('-').and_then(|option| Some(option.split_once('=')?.1));
            base.join(value.unwrap_or(argument))
        };
        let rights = Rights {
            temp: Some(request.arguments.iter().take(MAX_NAMED).map(named).collect()),
            mounts,
            checkout,
            ..rights_of(extension, &text::line(what, 200))
        };
        command.extend(request.arguments);
        let granted = extension.variables.iter().filter(|(variable, _)| rights.gate.shows_variable(variable));
        let granted = granted.map(|(variable, value)| (variable.to_string(), value.clone()));
        let root = mount.at.to_string_lossy();
        let of_plugin = [("CLAUDE_PLUGIN_ROOT", &*root), ("CLAUDE_PLUGIN_DATA", DATA)]
            .into_iter()
            .chain(request.session.as_deref().map(|id| (SESSION_VARIABLE, id)))
            .filter(|_| extension.plugin().is_some());
        let own = [("PYTHONPATH", &*root)].into_iter().chain(of_plugin);
        let variables = own.map(|(name, value)| (name.into(), value.into())).chain(granted).collect();
        let daemon_port = self.daemon_port;
        let secrets = extension.secrets.clone();
        let program = StrictProgram {
            rights,
            command,
            variables,
            secrets,
            directory,
            lifetime: Lifetime::Run,
            daemon_port,
            scratch_home: None,
        };
        Ok(program.prepare(&self.runtime.catalog.home, &self.runtime.disk, notes)?)
    }
}

/// An assistant knows a plugin's skill by its own name and its own folder, and the container has only the whole plugin.
fn in_plugin(
    extension: &InstalledExtension,
    named: &ExtensionName,
    mut request: RunRequest,
    home: &Home,
) -> RunRequest {
    let Some(plugin) = extension.plugin() else { return request };
    let root = files::resolve(&home.plugins()).join(extension.name().as_str());
    let skills = files::resolve(&home.skills());
    for skill in plugin.members_of(MemberKind::Skill) {
        let copy = skills.join(&skill.name);
        for word in request.script.iter_mut().chain(&mut request.arguments).chain(&mut request.directory) {
            if let Ok(below) = Path::new(word).strip_prefix(&copy) {
                *word = root.join(&skill.path).join(below).to_string_lossy().trim_end_matches('/').into();
            }
        }
        if let Some(script) = request.script.as_mut().filter(|_| skill.name == named.as_str()) {
            let below =
                Path::new(&skill.path).join(script.trim_start_matches("./")).to_string_lossy().into_owned();
            if plugin.scripts.contains(&below) && !plugin.scripts.contains(script) {
                *script = below;
            }
        }
    }
    request
}

/// Says why a job can run neither in WASM nor in a container.
fn nowhere_to_run(name: &ExtensionName, placement: Option<Placement>, lack: anyhow::Error) -> Error {
    let Some(Placement { reason, mut why, .. }) = placement else { return lack.into() };
    if reason == PlacementReason::PackageMissing {
        why += &format!(
            "\n  install the package that has it with: cordon skill exec {name} -- pip install PACKAGE"
        );
    }
    anyhow!("the script can't run in WASM: {why}\nand {lack:#}").into()
}

fn script_command(
    extension: &InstalledExtension,
    script: &str,
    Mount { at, real, .. }: &Mount,
) -> Result<Vec<String>> {
    if tree::check_path(script).is_err() || !real.join(script).is_file() {
        return Err(Error::not_found(format!(
            "{} has no script `{}`{}\n  it has {}",
            extension.name(),
            text::line(script, 200),
            text::did_you_mean(script, extension.scripts().iter().map(String::as_str)),
            text::line(&text::list(extension.scripts()), 600)
        )));
    }
    let mut start = Vec::new();
    let read = File::open(real.join(script)).and_then(|file| file.take(256).read_to_end(&mut start));
    read.context("can't read the script")?;
    Ok([render::interpreter(script, &start), vec![at.join(script).to_string_lossy().into()]].concat())
}
