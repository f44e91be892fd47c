//! What a script was refused, and the gate that a container asks.

use std::ffi::OsStr;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use cordon_container::{Host, Root};
use cordon_policy::{Access, ExtensionName, Limit, Limits, Refusal, text};
use cordon_protocol::audit::Kind;
use cordon_protocol::tool::Progress;
use cordon_sandbox::{FileGate, Observer, Unmade};
use parking_lot::Mutex;

use crate::call::Witness;

const NOTES_SHOWN: usize = 8;
const NOTES_AUDITED: usize = 64;

/// What a run was refused. Each goes to the audit log, and the first few to the caller.
pub struct Notes {
    witness: Arc<Witness>,
    noted: Mutex<(Vec<String>, usize)>,
}

/// The gate, as a container asks it.
pub struct Gatekeeper {
    pub files: FileGate,
    pub notes: Arc<Notes>,
}

impl Notes {
    pub(crate) fn new(witness: Arc<Witness>) -> Arc<Self> {
        Arc::new(Self { witness, noted: Mutex::default() })
    }

    pub fn refuse(&self, refusal: String) {
        let (noted, more) = &mut *self.noted.lock();
        if noted.len() >= NOTES_AUDITED {
            *more += 1;
        } else if !noted.contains(&refusal) {
            self.witness.audit.record(self.witness.entry(Kind::Refusal, refusal.clone()));
            noted.push(refusal);
        }
    }

    /// Notes it, and gives it in words.
    pub fn explain(&self, refusal: Refusal) -> String {
        self.refuse(refusal.to_string());
        refusal.to_string()
    }

    pub fn stopped(&self, name: &ExtensionName, limit: Limit, limits: &Limits) {
        let tried = match limit {
            Limit::Time => "keep running",
            Limit::Processes => "start more processes",
            Limit::Memory => "use more memory",
            _ => "write more to files",
        };
        self.refuse(Refusal::over_limit(name, tried, limit, limits).to_string());
        self.tell("it was stopped, and none of its changes was made".into());
    }

    pub fn tell(&self, note: String) {
        self.witness.log(note.clone());
        let noted = &mut self.noted.lock().0;
        noted.insert(noted.len().min(NOTES_SHOWN - 1), note);
    }

    pub fn shown(&self) -> Vec<String> {
        let (noted, more) = &*self.noted.lock();
        let more = noted.len().saturating_sub(NOTES_SHOWN) + more;
        let rest =
            (more > 0).then(|| format!("and {more} more, most of which `cordon audit --kind refusal` shows"));
        noted.iter().take(NOTES_SHOWN).cloned().chain(rest).collect()
    }
}

impl Observer for Notes {
    fn log(&self, line: String) {
        self.witness.log(line);
    }

    fn refusal(&self, refusal: &Refusal) {
        self.refuse(refusal.to_string());
    }

    fn progress(&self, _: Progress) {}
}

impl Gatekeeper {
    /// The granted paths. A folder that may be written is made if it is missing.
    pub fn roots(&mut self) -> Vec<Root> {
        let roots: Vec<Root> =
            self.files.grants().into_iter().map(|(path, writable)| Root { path, writable }).collect();
        // One with an extension is more likely a file that the job is to make.
        for root in roots
            .iter()
            .filter(|root| root.writable && !root.path.exists() && root.path.extension().is_none())
        {
            let _ = self.files.create_folder(&root.path);
        }
        roots
    }

    /// Whether a job with these roots can start in that folder. One that leads to a granted one is there, though empty.
    pub(crate) fn shows(&mut self, folder: &Path, roots: &[Root]) -> bool {
        self.files.check(folder, Access::Read).is_ok()
            || roots.iter().any(|root| root.path.starts_with(folder) && root.path.exists())
    }

    fn noting(&self, path: &Path, made: Result<(), Unmade>) -> bool {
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
