//! Running a skill's script, or any command, in its container: the one operation behind the command and the tool.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Context;
use cordon_container::{Ending, Host, Job, Network, Root, Streams};
use cordon_home::files;
use cordon_policy::{Access, Caller, ExtensionName, Gate, Limit, Refusal, text};
use cordon_protocol::Error;
use cordon_protocol::audit::{Entry, Kind};
use cordon_protocol::skill::{Finished, RunRequest, frame};
use cordon_sandbox::{FileGate, Observer, Unmade};
use cordon_skills::{render, tree};
use cordon_store::Identity;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::net::unix::pipe;
use tokio::sync::mpsc;

use super::hints::Hints;
use crate::call::{AuditedCall, Witness};
use crate::installed::InstalledExtension;
use crate::{Extensions, Result};

/// The exit codes of `timeout`, and of a process that was killed.
const OUT_OF_TIME: u8 = 124;
const KILLED: u8 = 137;

/// Of the job's errors, in which a hint's cause is looked for.
const TAIL: usize = 8 << 10;

const NOTES_SHOWN: usize = 8;
const NOTES_AUDITED: usize = 64;

/// A kind of [`frame`], and data.
pub type Output = mpsc::Sender<(u8, Vec<u8>)>;

/// What a run was refused. Each goes to the audit log, and the first few to the caller.
pub(super) struct Notes {
    witness: Arc<Witness>,
    noted: Mutex<(Vec<String>, usize)>,
}

/// The gate, as a container asks it.
struct Gatekeeper {
    files: FileGate,
    notes: Arc<Notes>,
}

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
        request: RunRequest,
        input: impl AsyncRead + Unpin,
        output: Output,
    ) -> Result<Finished> {
        let (extension, config) = (self.find_skill(name)?, self.config.get().map_err(Error::invalid)?);
        let template = Entry { extension: Some(name.clone()), ..Entry::new(Kind::Call, caller, "") };
        let witness = Arc::new(Witness { audit: self.audit.clone(), template, progress: None });
        let notes = Arc::new(Notes { witness: witness.clone(), noted: Mutex::default() });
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

        let _turn = extension.runs.acquire().await.map_err(anyhow::Error::from)?;
        let (own, own_extension, mut gatekeeper) =
            (self.clone(), extension.clone(), Gatekeeper { files: file_gate(), notes: notes.clone() });
        let project = checkout.clone();
        let prepare =
            move || own.job(&own_extension, request, project, &mut gatekeeper).map(|job| (job, gatekeeper));
        let prepared = tokio::task::spawn_blocking(prepare).await.map_err(anyhow::Error::from)?;
        let (job, gatekeeper) = prepared.inspect_err(|_| audited.outcome = "invalid")?;
        let mut hints = Hints::new(&job, file_gate(), &self.home.user);

        let [(to_read, to_job), (from_job, to_write), (errors_from_job, for_errors)] = pipes()?;
        let streams = Streams { input: to_read, output: to_write, errors: for_errors };
        let running = async {
            tokio::join!(
                self.containers.run(&config.container, job, gatekeeper, streams),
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
                let tried = match limit {
                    Limit::Time => "keep running",
                    Limit::Processes => "start more processes",
                    Limit::Memory => "use more memory",
                    _ => "write more to files",
                };
                notes.refuse(
                    Refusal::over_limit(name, tried, limit, &extension.record.wish.limits).to_string(),
                );
                notes.tell("it was stopped, and none of its changes was made".into());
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
        // They appear where their stubs are on the host, so a path means the same in both places.
        let shown = files::resolve(&self.home.skills()).join(name.as_str());
        let mut command = match &request.script {
            Some(script) => script_command(extension, script, &real, &shown)?,
            None if request.arguments.is_empty() => return Err(Error::invalid("there is no command to run")),
            None => Vec::new(),
        };
        command.extend(request.arguments);

        let roots: Vec<Root> =
            host.files.grants().into_iter().map(|(path, writable)| Root { path, writable }).collect();
        // One with an extension is more likely a file that the job is to make.
        for root in roots
            .iter()
            .filter(|root| root.writable && !root.path.exists() && root.path.extension().is_none())
        {
            let _ = host.files.create_folder(&root.path);
        }
        let mut is_visible = |folder: &PathBuf| match folder.strip_prefix(&shown) {
            Ok(below) => real.join(below).is_dir(),
            Err(_) if !folder.is_dir() => false,
            // A folder that leads to a granted one is there, though empty.
            Err(_) => {
                host.files.check(folder, Access::Read).is_ok()
                    || roots.iter().any(|root| root.path.starts_with(folder) && root.path.exists())
            }
        };
        let asked = request.directory.map(|folder| files::resolve(&Path::new("/").join(folder)));
        let directory =
            asked.into_iter().chain(project).find(&mut is_visible).unwrap_or(cordon_container::HOME.into());

        let home = self.home_of(&extension.record.identity);
        files::create_private_folder(&home)?;
        let (gate, notes) = (Gate::new(name.clone(), extension.grants.clone()), host.notes.clone());
        let variables =
            extension.record.variables.iter().filter(|(variable, _)| gate.shows_variable(variable));
        Ok(Job {
            variables: variables.map(|(variable, value)| (variable.to_string(), value.clone())).collect(),
            network: Network {
                gate,
                daemon_port: self.machine.daemon_port(),
                refused: Arc::new(move |refusal| notes.refuse(refusal.to_string())),
            },
            limits: extension.record.wish.limits.clone(),
            files: (real, shown),
            command,
            directory,
            home,
            roots,
        })
    }

    /// The private home of its containers. As with its keys, another source under the same name has another.
    pub(crate) fn home_of(&self, Identity { name, source }: &Identity) -> PathBuf {
        self.home.state.join("homes").join(format!("{name}-{}", &tree::digest(source.as_bytes())[7..23]))
    }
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

impl Notes {
    pub(super) fn refuse(&self, refusal: String) {
        let (noted, more) = &mut *self.noted.lock();
        if noted.len() >= NOTES_AUDITED {
            *more += 1;
        } else if !noted.contains(&refusal) {
            self.witness.audit.record(self.witness.entry(Kind::Refusal, refusal.clone()));
            noted.push(refusal);
        }
    }

    pub(super) fn tell(&self, note: String) {
        self.witness.log(note.clone());
        let noted = &mut self.noted.lock().0;
        noted.insert(noted.len().min(NOTES_SHOWN - 1), note);
    }

    fn shown(&self) -> Vec<String> {
        let (noted, more) = &*self.noted.lock();
        let more = noted.len().saturating_sub(NOTES_SHOWN) + more;
        let rest =
            (more > 0).then(|| format!("and {more} more, most of which `cordon audit --kind refusal` shows"));
        noted.iter().take(NOTES_SHOWN).cloned().chain(rest).collect()
    }
}

impl Gatekeeper {
    fn noting(&self, path: &Path, made: std::result::Result<(), Unmade>) -> bool {
        match &made {
            Ok(()) => {}
            Err(Unmade::Refused(refusal)) => self.notes.refuse(format!("left out: {refusal}")),
            Err(Unmade::Failed(error)) => self.notes.refuse(format!(
                "left out: can't change {}: {error}",
                text::line(&path.to_string_lossy(), 300)
            )),
        }
        made.is_ok()
    }
}

impl Host for Gatekeeper {
    fn may_close(&mut self, name: &OsStr) -> bool {
        self.files.may_close(name)
    }

    fn is_closed(&mut self, path: &Path) -> bool {
        self.files.check(path, Access::Read).is_err()
    }

    fn write(&mut self, path: &Path, content: &mut File) -> bool {
        let made = self.files.write(path, content);
        self.noting(path, made)
    }

    fn create_folder(&mut self, path: &Path) -> bool {
        let made = self.files.create_folder(path);
        self.noting(path, made)
    }

    fn remove(&mut self, path: &Path) -> bool {
        let made = self.files.remove(path);
        self.noting(path, made)
    }

    fn conflict(&mut self, path: &Path, beside: Option<&Path>) {
        let shown = |path: &Path| text::line(&path.to_string_lossy(), 300);
        let remedy = beside
            .map_or("run it again".into(), |beside| format!("the script's version is {}", shown(beside)));
        self.notes.refuse(format!(
            "left out: something else changed {} while the script ran\n  {remedy}",
            shown(path)
        ));
    }

    fn leave_out(&mut self, path: &Path) {
        let refused = self.files.check_link(path);
        self.noting(path, refused.map_err(Into::into));
    }
}
