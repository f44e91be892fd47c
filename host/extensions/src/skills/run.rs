//! Running a skill's script, or any command, in its container or in WASM: the one operation behind the command and the tool.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Context;
use cordon_container::{CatchUp, Ending, Job, Lifetime};
use cordon_files::{Mount, Rights};
use cordon_home::files;
use cordon_policy::{Caller, ExtensionName, Gate, Limits, text};
use cordon_protocol::Error;
use cordon_protocol::audit::{Entry, Kind};
use cordon_protocol::container::Backend;
use cordon_protocol::skill::{Finished, Place, RunRequest, Runtime, frame};
use cordon_skills::{render, tree};
use tokio::io::AsyncRead;
use tokio::task::spawn_blocking;

use super::notes::Notes;
use super::{Relay, hints, python, python_runner, wheels};
use crate::call::{AuditedCall, Witness};
use crate::installed::InstalledExtension;
use crate::strict::{Program, StrictRun};
use crate::{Extensions, Result};

/// Of a run's arguments, this many are looked at for the paths that they name.
const MAX_NAMED: usize = 1024;

impl Extensions {
    pub async fn probe_containers(&self, afresh: bool) -> Result<Backend> {
        let session = self.disk.session(Rights {
            gate: Gate::new("probe".parse()?, Vec::new()),
            source: String::new(),
            what: String::new(),
            checkout: None,
            limits: Limits::default(),
            read_only: true,
            mounts: Vec::new(),
            temp: Some(Vec::new()),
        });
        Ok(self
            .containers
            .probe(&self.config.get().map_err(Error::invalid)?.container, afresh, session)
            .await?)
    }

    pub fn find_skill(&self, name: &ExtensionName) -> Result<Arc<InstalledExtension>> {
        let installed = self.installed()?;
        let Some(extension) = installed.extensions.get(name) else {
            let skills = installed
                .extensions
                .values()
                .filter(|own| own.skill().is_some())
                .map(|own| own.name().as_str());
            let close = text::did_you_mean(name.as_str(), skills);
            return Err(Error::not_found(format!(
                "no skill is installed as `{name}`{close}\n  see them with: cordon skill list"
            )));
        };
        crate::change::consent_of(extension)?;
        match (extension.skill(), extension.record.wish.enabled) {
            (None, _) => Err(Error::invalid(format!("{name} is an extension with no skill in it"))),
            (_, false) => Err(Error::conflict(format!(
                "{name} is disabled\n  turn it on with: cordon ext enable {name}"
            ))),
            _ => Ok(extension.clone()),
        }
    }

    /// Dropping the future ends the run, and rolls its changes back.
    pub async fn run_skill(
        self: &Arc<Self>,
        caller: &Caller,
        name: &ExtensionName,
        mut request: RunRequest,
        relay: Relay<impl AsyncRead + Unpin>,
    ) -> Result<Finished> {
        let extension = self.find_skill(name)?;
        let config = self.config.get().map_err(Error::invalid)?;
        let template = Entry { extension: Some(name.clone()), ..Entry::new(Kind::Call, caller, "") };
        let witness = Arc::new(Witness { audit: self.audit.clone(), template, progress: None });
        let notes = Notes::new(witness.clone());
        let mut audited = AuditedCall { witness: &witness, start: Instant::now(), outcome: "cancelled" };

        if let Some(script) =
            python::as_script(&extension, &request).filter(|_| python_runner(&self.home).exists())
            && self.containers.check(&config.container).await.is_err()
        {
            request =
                RunRequest { script: Some(script), arguments: request.arguments.split_off(3), ..request };
        }
        let _turn = extension.runs.acquire().await.map_err(anyhow::Error::from)?;
        request.script = request.script.map(|script| path_in_skill(&script, &self.shown_folder(name)));
        let place = self.place_of(name, request.script.as_deref().unwrap_or_default()).await?;
        let is_in_wasm = place.as_ref().is_some_and(|place| place.runtime == Runtime::Wasm);
        let prepare = {
            let (extensions, extension, notes) =
                (Arc::clone(self), Arc::clone(&extension), Arc::clone(&notes));
            let checkout = caller.project.as_ref().map(|project| project.checkout.clone());
            move || extensions.prepare_run(&extension, request, checkout, is_in_wasm, notes)
        };
        let prepared = spawn_blocking(prepare).await.map_err(anyhow::Error::from)?;
        let (job, run) = prepared.inspect_err(|_| audited.outcome = "invalid")?;
        if !is_in_wasm && let Err(lack) = self.containers.check(&config.container).await {
            audited.outcome = "stopped";
            let asked = wheels::asked_for(&job.command).filter(|_| python_runner(&self.home).exists());
            let Some(words) = asked else { return Err(no_place(&extension, place, lack)) };
            let installed = self.install_wheels(&extension, words).await?;
            audited.outcome = "ok";
            let _ = relay
                .output
                .send((frame::OUTPUT, format!("{name} now has, for WASM: {installed}\n").into()))
                .await;
            return Ok(Finished { code: 0, notes: Vec::new() });
        }

        let catch_up = CatchUp::default();
        let running = relay.around(&catch_up, async |streams| match is_in_wasm {
            true => self.run_in_wasm(&extension, job, streams, &run).await.map(Ending::Exited),
            false => self.containers.run(&config.container, job, streams, &catch_up, || {}).await,
        });
        let (ending, errors) = running.await?;
        let ending = ending.inspect_err(|_| audited.outcome = "stopped")?;
        if matches!(ending, Ending::Exited(1..)) {
            hints::explain_missing(&run.session.rights().gate, &errors, &notes);
        }
        let is_stopped = matches!(ending, Ending::Stopped(_));
        let code = spawn_blocking(move || run.end(ending)).await.map_err(anyhow::Error::from)?;
        audited.outcome = match (is_stopped, code) {
            (true, _) => "stopped",
            (false, 0) => "ok",
            (false, _) => "error",
        };
        let earlier = self.disk.take_untold(name).into_iter().map(|rollback| format!("earlier, {rollback}"));
        Ok(Finished { code, notes: notes.shown().into_iter().chain(earlier).collect() })
    }

    fn prepare_run(
        &self,
        extension: &InstalledExtension,
        request: RunRequest,
        checkout: Option<PathBuf>,
        is_in_wasm: bool,
        notes: Arc<Notes>,
    ) -> Result<(Job, StrictRun)> {
        let shown = self.shown_folder(extension.name());
        let real = files::resolve(&self.unpacked(extension)?);
        let (what, mut command) = match (&request.script, request.arguments.first()) {
            (Some(script), _) => (script, script_command(extension, script, &real, &shown)?),
            (None, Some(program)) => (program, Vec::new()),
            (None, None) => return Err(Error::invalid("there is no command to run")),
        };
        let directory = request.directory.as_ref().map(|folder| files::resolve(&Path::new("/").join(folder)));
        let named = |argument: &String| {
            let value = argument.strip_prefix('-').and_then(|option| Some(option.split_once('=')?.1));
            directory
                .as_deref()
                .or(checkout.as_deref())
                .unwrap_or("/".as_ref())
                .join(value.unwrap_or(argument))
        };
        let rights = Rights {
            temp: Some(request.arguments.iter().take(MAX_NAMED).map(named).collect()),
            mounts: match is_in_wasm {
                true => self.layout(extension)?.mounts,
                false => vec![Mount { at: shown.clone(), real, writable: false }],
            },
            checkout,
            ..extension.rights(&text::line(what, 200))
        };
        command.extend(request.arguments);
        let granted =
            extension.record.variables.iter().filter(|(variable, _)| rights.gate.shows_variable(variable));
        let granted = granted.map(|(variable, value)| (variable.to_string(), value.clone()));
        let variables =
            [("PYTHONPATH".into(), shown.to_string_lossy().into())].into_iter().chain(granted).collect();
        let daemon_port = self.machine.daemon_port();
        let program = Program { rights, command, variables, directory, lifetime: Lifetime::Run, daemon_port };
        Ok(program.prepare(&self.home, &self.disk, notes)?)
    }
}

impl InstalledExtension {
    /// Its rights to files outside any project.
    pub(super) fn rights(&self, what: &str) -> Rights {
        Rights {
            gate: Gate::new(self.name().clone(), self.grants.clone()),
            source: self.record.identity.source.clone(),
            what: what.into(),
            checkout: None,
            limits: self.record.wish.limits.clone(),
            read_only: false,
            mounts: Vec::new(),
            temp: None,
        }
    }
}

/// A script may be named by its full path, as assistants know it.
fn path_in_skill(script: &str, shown: &Path) -> String {
    let below = Path::new(script).strip_prefix(shown).ok().and_then(Path::to_str);
    below.unwrap_or(script).trim_start_matches("./").into()
}

/// Why a job can run neither in WASM nor in a container.
fn no_place(extension: &InstalledExtension, place: Option<Place>, lack: anyhow::Error) -> Error {
    let name = extension.name();
    let in_wasm = place.map(|Place { why, .. }| {
        let remedy = format!(
            "\n  install the package that has it with: cordon skill exec {name} -- pip install PACKAGE"
        );
        format!(
            "the script can't run in WASM: {why}{}\nand ",
            if why.ends_with("which is not installed") { &remedy } else { "" }
        )
    });
    anyhow::anyhow!("{}{lack:#}", in_wasm.unwrap_or_default()).into()
}

fn script_command(
    extension: &InstalledExtension,
    script: &str,
    real: &Path,
    shown: &Path,
) -> Result<Vec<String>> {
    if tree::check_path(script).is_err() || !real.join(script).is_file() {
        let scripts: Vec<&str> =
            extension.skill().iter().flat_map(|skill| &skill.scripts).map(String::as_str).collect();
        let (name, close) = (extension.name(), text::did_you_mean(script, scripts.iter().copied()));
        let listed = text::line(&crate::change::words(scripts), 600);
        return Err(Error::not_found(format!(
            "{name} has no script `{}`{close}\n  it has {listed}",
            text::line(script, 200)
        )));
    }
    let mut start = Vec::new();
    File::open(real.join(script))
        .and_then(|file| file.take(256).read_to_end(&mut start))
        .context("can't read the script")?;
    Ok([render::interpreter(script, &start), vec![shown.join(script).to_string_lossy().into()]].concat())
}
