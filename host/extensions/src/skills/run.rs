//! Running a skill's script, or any command, in its container or in WASM: the one operation behind the command and the tool.

use std::fs::File;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Context;
use cordon_container::{Ending, Job, Network, Profile, Streams};
use cordon_home::{Home, files};
use cordon_policy::{Caller, ExtensionName, Gate, Limit, text};
use cordon_protocol::Error;
use cordon_protocol::audit::{Entry, Kind};
use cordon_protocol::skill::{Finished, Place, RunRequest, Runtime, frame};
use cordon_sandbox::FileGate;
use cordon_skills::{render, tree};
use cordon_store::Identity;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::net::unix::pipe;
use tokio::sync::mpsc;

use super::hints::Hints;
use super::notes::{Gatekeeper, Notes};
use super::{python, python_runner, wheels};
use crate::call::{AuditedCall, Witness};
use crate::installed::InstalledExtension;
use crate::{Extensions, Result};

/// The exit codes of `timeout`, and of a process that was killed.
pub const OUT_OF_TIME: u8 = 124;
pub const KILLED: u8 = 137;

/// Of the job's errors, in which a hint's cause is looked for.
const TAIL: usize = 8 << 10;

/// A kind of [`frame`], and data.
pub type Output = mpsc::Sender<(u8, Vec<u8>)>;

impl Extensions {
    pub async fn probe_containers(&self, afresh: bool) -> Result<String> {
        Ok(self.containers.probe(&self.config.get().map_err(Error::invalid)?.container, afresh).await?)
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

    /// Dropping the future ends the run, with none of its changes made.
    pub async fn run_skill(
        self: &Arc<Self>,
        caller: &Caller,
        name: &ExtensionName,
        mut request: RunRequest,
        input: impl AsyncRead + Unpin,
        output: Output,
    ) -> Result<Finished> {
        let (extension, config) = (self.find_skill(name)?, self.config.get().map_err(Error::invalid)?);
        let template = Entry { extension: Some(name.clone()), ..Entry::new(Kind::Call, caller, "") };
        let witness = Arc::new(Witness { audit: self.audit.clone(), template, progress: None });
        let notes = Notes::new(witness.clone());
        let mut audited = AuditedCall { witness: &witness, start: Instant::now(), outcome: "cancelled" };
        let checkout = caller.project.as_ref().map(|project| project.checkout.clone());
        let file_gate = || {
            FileGate::new(
                self.machine.clone(),
                &extension.guest(&self.store),
                checkout.clone(),
                witness.clone(),
            )
        };

        if let Some(script) =
            python::as_script(&extension, &request).filter(|_| python_runner(&self.home).exists())
            && self.containers.probe(&config.container, false).await.is_err()
        {
            request =
                RunRequest { script: Some(script), arguments: request.arguments.split_off(3), ..request };
        }
        let _turn = extension.runs.acquire().await.map_err(anyhow::Error::from)?;
        let (own, own_extension, mut gatekeeper) =
            (self.clone(), extension.clone(), Gatekeeper { files: file_gate(), notes: notes.clone() });
        let (project, is_script) = (checkout.clone(), request.script.is_some());
        let prepare =
            move || own.job(&own_extension, request, project, &mut gatekeeper).map(|job| (job, gatekeeper));
        let prepared = tokio::task::spawn_blocking(prepare).await.map_err(anyhow::Error::from)?;
        let (job, gatekeeper) = prepared.inspect_err(|_| audited.outcome = "invalid")?;
        let mut hints = Hints::new(&job, file_gate(), &self.home.user);
        let script = job
            .command
            .get(1)
            .filter(|_| is_script)
            .and_then(|path| Path::new(path).strip_prefix(&job.files.1).ok()?.to_str());
        let place = self.place_of(name, script.unwrap_or_default()).await?;
        let is_in_wasm = place.as_ref().is_some_and(|place| place.runtime == Runtime::Wasm);
        if !is_in_wasm && let Err(lack) = self.containers.probe(&config.container, false).await {
            audited.outcome = "stopped";
            let asked = wheels::asked_for(&job.command).filter(|_| python_runner(&self.home).exists());
            let Some(words) = asked else { return Err(no_place(&extension, place, lack)) };
            let installed = self.install_wheels(&extension, words).await?;
            audited.outcome = "ok";
            let _ =
                output.send((frame::OUTPUT, format!("{name} now has, for WASM: {installed}\n").into())).await;
            return Ok(Finished { code: 0, notes: Vec::new() });
        }

        let [(to_read, to_job), (from_job, to_write), (errors_from_job, for_errors)] = pipes()?;
        let streams = Streams { input: to_read, output: to_write, errors: for_errors };
        let run = async {
            match is_in_wasm {
                true => self
                    .run_in_wasm(&extension, job, checkout.clone(), streams, notes.clone())
                    .await
                    .map(|code| Ending::Exited { code, kept: 0 }),
                false => self.containers.run(&config.container, job, gatekeeper, streams).await,
            }
        };
        let running = async {
            tokio::join!(
                run,
                pass_on(from_job, frame::OUTPUT, &output),
                pass_on(errors_from_job, frame::ERRORS, &output),
            )
        };
        let (ending, _, errors) = tokio::select! {
            ran = running => ran,
            () = feed(input, to_job) => unreachable!("it never ends"),
        };
        let code = match ending.inspect_err(|_| audited.outcome = "stopped")? {
            Ending::Exited { code, kept } => {
                audited.outcome = if code == 0 { "ok" } else { "error" };
                hints.explain(code, &String::from_utf8_lossy(&errors), &notes);
                if kept > 0 {
                    notes.tell(format!(
                        "what {name} deleted was kept, since it may have been moved to what was left out"
                    ));
                }
                code
            }
            Ending::Stopped(limit) => {
                audited.outcome = "stopped";
                notes.stopped(name, limit, &extension.record.wish.limits);
                if limit == Limit::Time { OUT_OF_TIME } else { KILLED }
            }
        };
        Ok(Finished { code, notes: notes.shown() })
    }

    fn job(
        &self,
        extension: &InstalledExtension,
        request: RunRequest,
        project: Option<PathBuf>,
        host: &mut Gatekeeper,
    ) -> Result<Job> {
        let (name, real) = (extension.name(), self.unpacked(extension)?);
        let shown = self.shown_folder(name);
        let mut command = match &request.script {
            Some(script) => script_command(extension, script, &real, &shown)?,
            None if request.arguments.is_empty() => return Err(Error::invalid("there is no command to run")),
            None => Vec::new(),
        };
        command.extend(request.arguments);

        let roots = host.roots();
        let mut is_visible = |folder: &PathBuf| match folder.strip_prefix(&shown) {
            Ok(below) => real.join(below).is_dir(),
            Err(_) => folder.is_dir() && host.shows(folder, &roots),
        };
        let asked = request.directory.map(|folder| files::resolve(&Path::new("/").join(folder)));
        let directory =
            asked.into_iter().chain(project).find(&mut is_visible).unwrap_or(cordon_container::HOME.into());

        let home = home_of(&self.home, &extension.record.identity);
        files::create_private_folder(&home)?;
        let (gate, notes) = (Gate::new(name.clone(), extension.grants.clone()), host.notes.clone());
        let variables =
            extension.record.variables.iter().filter(|(variable, _)| gate.shows_variable(variable));
        Ok(Job {
            variables: variables.map(|(variable, value)| (variable.to_string(), value.clone())).collect(),
            network: Network {
                gate,
                daemon_port: self.machine.daemon_port(),
                refused: Arc::new(move |refusal| notes.explain(refusal)),
            },
            limits: extension.record.wish.limits.clone(),
            files: (real, shown),
            profile: Profile::Strict,
            has_terminal: false,
            command,
            directory,
            home,
            roots,
        })
    }
}

/// The private home of an extension's containers. As with its keys, another source under the same name has another.
pub fn home_of(home: &Home, Identity { name, source }: &Identity) -> PathBuf {
    home.state.join("homes").join(format!("{name}-{}", &tree::digest(source.as_bytes())[7..23]))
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
    let script = Path::new(script)
        .strip_prefix(shown)
        .ok()
        .and_then(Path::to_str)
        .unwrap_or(script)
        .trim_start_matches("./");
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

/// Each with its reading end first.
fn pipes() -> anyhow::Result<[(OwnedFd, OwnedFd); 3]> {
    let pipe = || std::io::pipe().map(|(reading, writing)| (reading.into(), writing.into()));
    Ok([pipe()?, pipe()?, pipe()?])
}

/// A job need not read all its input.
async fn feed(mut input: impl AsyncRead + Unpin, job: OwnedFd) {
    if let Ok(mut job) = pipe::Sender::from_owned_fd(job) {
        let _ = tokio::io::copy(&mut input, &mut job).await;
    }
    std::future::pending().await
}

/// Gives the last of what it passed on.
async fn pass_on(job: OwnedFd, kind: u8, output: &Output) -> Vec<u8> {
    let (mut tail, Ok(mut job)) = (Vec::new(), pipe::Receiver::from_owned_fd(job)) else { return Vec::new() };
    loop {
        let mut piece = Vec::with_capacity(64 << 10);
        if !matches!(job.read_buf(&mut piece).await, Ok(1..)) {
            return tail;
        }
        tail.extend_from_slice(&piece[piece.len().saturating_sub(TAIL)..]);
        tail.drain(..tail.len().saturating_sub(TAIL));
        if output.send((kind, piece)).await.is_err() {
            return tail;
        }
    }
}
