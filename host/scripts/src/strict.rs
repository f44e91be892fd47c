//! An extension's program under its own grants: what a skill's script and a pane have in common.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use cordon_catalog::{Identity, InstalledExtension};
pub use cordon_container::KILLED;
use cordon_container::{Ending, Files, Gated, HOME, Job, Lifetime, Network, Secrets};
use cordon_files::{Disk, Kind, Mount, Rights, Session};
use cordon_home::{Home, files};
use cordon_policy::{Capability, Limit, Refusal};
use cordon_protocol::Digest;
use cordon_protocol::package::PartKind;
use cordon_runtime::Notes;

/// The exit code of `timeout`.
pub const OUT_OF_TIME: u8 = 124;

pub struct StrictProgram {
    pub rights: Rights,
    pub command: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// The program gets placeholders for them, and its proxy gets the values.
    pub secrets: Secrets,
    /// The folder in which it starts, if it can see that one.
    pub directory: Option<PathBuf>,
    pub lifetime: Lifetime,
    pub daemon_port: u16,
    /// A home in the place of the extension's own, for code that the owner has not agreed to yet.
    pub scratch_home: Option<PathBuf>,
}

/// A program's use of files. Dropping it before [`StrictRun::end`] rolls the program's changes back, unless it is a
/// server, whose calls decide that.
pub struct StrictRun {
    pub session: Arc<Session>,
    pub notes: Arc<Notes>,
    lifetime: Lifetime,
}

impl StrictProgram {
    /// The folder on the host that the program has for its home.
    fn private_home(&self, home: &Home) -> PathBuf {
        let identity =
            Identity { name: self.rights.gate.extension().clone(), source: self.rights.source.clone() };
        self.scratch_home.clone().unwrap_or_else(|| home_of(home, &identity))
    }

    /// Has the session lead to that folder, for a program in WASM. A container binds it itself.
    pub fn mount_home(&mut self, home: &Home) -> Result<()> {
        let folder = self.private_home(home);
        files::create_private_folder(&folder)?;
        self.rights.mounts.push(Mount { at: HOME.into(), real: files::resolve(&folder), writable: true });
        Ok(())
    }

    /// Opens the program's session, and describes its container. It waits for the disk.
    pub fn prepare(self, home: &Home, disk: &Arc<Disk>, notes: Arc<Notes>) -> Result<(Job, StrictRun)> {
        let private_home = self.private_home(home);
        let Self { mut rights, command, variables, secrets, directory, lifetime, daemon_port, .. } = self;
        let has_git = rights.gate.grants().contains(&Capability::Git);
        let git = cordon_container::git_for(rights.checkout.as_deref().filter(|_| has_git), &home.user);
        rights.mounts.extend(git.ignore_file);
        files::create_private_folder(&private_home)?;

        let session = Arc::new(disk.session(rights));
        let rights = session.rights();
        make_granted_folders(&session, &home.user);
        let is_visible =
            |folder: &PathBuf| session.look(folder, false).is_ok_and(|found| found.kind == Kind::Folder);
        let directory = directory.into_iter().chain(rights.checkout.clone()).find(is_visible);
        let for_files = Arc::clone(&notes);
        let for_notes = Arc::clone(&notes);
        let for_network = Arc::clone(&notes);
        let job = Job {
            command,
            variables: [git.variables, variables].concat(),
            directory: directory.unwrap_or(HOME.into()),
            home: private_home,
            files: Files::Gated(Gated {
                session: Arc::clone(&session),
                refused: Arc::new(move |refusal| for_files.refuse(refusal.to_string())),
                noted: Arc::new(move |note| for_notes.tell(note)),
            }),
            network: Network {
                gate: rights.gate.clone(),
                secrets,
                daemon_port,
                refused: Arc::new(move |refusal| for_network.explain(refusal)),
            },
            limits: rights.limits.clone(),
            lifetime,
            binds: Vec::new(),
            stop: Default::default(),
        };
        Ok((job, StrictRun { session, notes, lifetime }))
    }
}

impl StrictRun {
    /// Keeps the program's changes or rolls them back, notes which, and gives the exit code. It waits for the disk.
    pub fn end(self, ending: Ending) -> u8 {
        let Rights { gate, limits, .. } = self.session.rights();
        // In a pane, whoever types has seen the error and gone on.
        let may_commit = || !self.session.has_run_out_of_space() || self.lifetime == Lifetime::Pane;
        let code = match ending {
            Ending::Exited(code) if may_commit() => {
                self.session.commit();
                return code;
            }
            Ending::Exited(code) => code.max(1),
            Ending::Stopped(limit) => {
                self.notes.passed(gate.extension(), limit, limits);
                if limit == Limit::Time { OUT_OF_TIME } else { KILLED }
            }
            Ending::NotApplied { code, why } => {
                self.notes.tell(why);
                let unfinished = self.session.roll_back().filter(|rollback| !rollback.is_whole());
                unfinished.inspect(|rollback| self.notes.tell(rollback.to_string()));
                return code.max(1);
            }
        };
        self.roll_back();
        code
    }

    pub fn roll_back(&self) {
        self.session.roll_back().inspect(|rollback| self.notes.tell(rollback.to_string()));
    }
}

impl Drop for StrictRun {
    fn drop(&mut self) {
        if self.lifetime != Lifetime::Server {
            self.session.abandon();
        }
    }
}

/// A program in WASM may end before its home is measured, so it starts only while that has room.
pub(crate) fn require_room_in_home(job: &Job) -> Result<()> {
    let most = job.limits.get(Limit::Home);
    ensure!(cordon_container::size_of(&job.home, most) <= most, over_home_limit(job));
    Ok(())
}

pub(crate) fn over_home_limit(job: &Job) -> Refusal {
    Refusal::over_limit(job.network.gate.extension(), "keep more in its home", Limit::Home, &job.limits)
}

/// The rights of a skill's scripts outside any project. `what` names the run in the journal.
pub(crate) fn rights_of(extension: &InstalledExtension, what: &str) -> Rights {
    Rights {
        gate: extension.gate(),
        source: extension.identity.source.clone(),
        what: what.into(),
        checkout: None,
        limits: extension.limits(PartKind::Skill),
        read_only: false,
        mounts: Vec::new(),
        temp: None,
    }
}

/// The private home of an extension's containers. As with its keys, another source under the same name has another.
pub fn home_of(home: &Home, Identity { name, source }: &Identity) -> PathBuf {
    home.state.join("homes").join(format!("{name}-{}", Digest::of(source).short()))
}

/// A script expects the folder that it may write to be there. A name with an ending is more likely a file that it makes.
fn make_granted_folders(session: &Session, user: &Path) {
    let Rights { gate, checkout, .. } = session.rights();
    let writable = gate.paths().filter(|(grant, writable)| *writable && !grant.has_wildcards());
    for granted in writable.filter_map(|(grant, _)| grant.locate(user, checkout.as_deref(), true)) {
        if !granted.base.exists() && granted.base.extension().is_none() && !is_dot_named(&granted.base) {
            let _ = session.create_folder(&granted.base, None);
        }
    }
}

/// Such a name may be a file's as well as a folder's.
fn is_dot_named(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
