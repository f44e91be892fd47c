//! `read` and `write`: `wasi:filesystem`, with every path put to the gate.
//!
//! Wasmtime's own folders can't hide part of themselves, so none is used. A folder's descriptor here is
//! only a path. Each use resolves it to a path without links, asks the gate, and then acts in a way that
//! fails if a link has appeared since.

mod descriptor;
mod disk;
mod git;
pub mod mounts;
mod operations;
pub mod outside;
mod protections;
mod streams;

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use cordon_home::files::resolve;
use cordon_policy::{Access, FileFacts, FileScope, MAX_PATH, Refusal};
use wasmtime::component::{HasSelf, Linker};
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;
use wasmtime_wasi::p2::bindings::filesystem::{preopens, types};
use wasmtime_wasi::p2::{FsError, FsResult};

use self::disk::Spot;
use crate::Machine;
use crate::instance::State;
use crate::meter::CurrentMeter;

/// For each instance, so that one extension can't use up the daemon's descriptors.
const MAX_OPEN: usize = 128;

pub fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    types::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    preopens::add_to_linker::<_, HasSelf<_>>(linker, |state| state)
}

pub struct Files {
    machine: Arc<dyn Machine>,
    meter: CurrentMeter,
    checkout: Option<PathBuf>,
    /// Whether the guest asked for its working folder, and so makes its paths absolute itself.
    knows_working_folder: bool,
    /// Cloned into everything that holds a descriptor, to count them.
    open: Arc<()>,
    /// Worked out when a call first touches a file.
    survey: Option<Survey>,
    mounts: Vec<mounts::Mount>,
}

/// What the disk looked like, for one call.
struct Survey {
    scope: FileScope,
    /// The widest access that the scope has the protections for.
    ready_for: Option<Access>,
    /// Folders that have been looked at for a repository, and found not to be inside git's own.
    outside_git: HashSet<PathBuf>,
}

impl Files {
    pub fn new(machine: Arc<dyn Machine>, meter: CurrentMeter, checkout: Option<PathBuf>) -> Self {
        Self {
            machine,
            meter,
            checkout,
            knows_working_folder: false,
            open: Arc::default(),
            survey: None,
            mounts: Vec::new(),
        }
    }

    pub fn forget_disk(&mut self) {
        self.survey = None;
    }

    /// None without a grant, which spares such guests the trip to the disk that changing folder takes.
    pub fn tell_working_folder(&mut self) -> Option<String> {
        let has_project = self.meter.get().profile.gate.paths().any(|(path, _)| path.is_in_project());
        let folder = self.checkout.as_ref().filter(|_| has_project)?.to_str()?;
        self.knows_working_folder = true;
        Some(folder.into())
    }

    fn survey(&mut self) -> &mut Survey {
        self.survey.get_or_insert_with(|| {
            let (meter, home) = (self.meter.get(), self.machine.home());
            let grants = meter.profile.gate.paths().filter_map(|(grant, writable)| {
                let path = grant.locate(home, self.checkout.as_deref())?;
                // The owner chose the links on the way to any other path. Those in a project came with it.
                Some((if grant.is_in_project() { path } else { resolve(&path) }, writable))
            });
            let scope = FileScope::new(home.into(), self.checkout.clone(), grants.collect());
            Survey { scope, ready_for: None, outside_git: HashSet::new() }
        })
    }

    /// The project, the other granted folders, and last `/`, so that every other path reaches the gate too
    /// and is refused by name.
    fn preopened(&mut self) -> Vec<PathBuf> {
        let checkout = self.checkout.clone();
        let granted =
            self.survey().scope.granted_paths().filter(|path| path.parent().is_some() && path.is_dir());
        let mut folders: Vec<PathBuf> = granted.map(Into::into).collect();
        folders.sort_by_key(|folder| (Some(folder) != checkout.as_ref(), folder.clone()));
        folders.dedup();
        folders.push("/".into());
        folders
    }

    /// The absolute path that a guest means, before links are followed.
    fn join(&mut self, folder: &Path, path: &str) -> FsResult<PathBuf> {
        if path.len() > MAX_PATH {
            return Err(ErrorCode::NameTooLong.into());
        }
        if path.contains('\0') {
            return Err(ErrorCode::Invalid.into());
        }
        let absolute = folder.join(path);
        let may_be_relative =
            folder.parent().is_none() && !self.knows_working_folder && !path.starts_with('/');
        let Some(checkout) = self.checkout.clone().filter(|_| may_be_relative) else {
            return Ok(self.unmounted(absolute));
        };
        // C libraries start in `/`, so `src/a` and `/src/a` both arrive as `src/a`. The disk tells which
        // is meant, and the gate judges either.
        let is_absolute = match Path::new(path).components().next() {
            Some(Component::Normal(first)) => {
                let mut granted = self.survey().scope.granted_paths();
                granted.any(|granted| granted.parent().is_some() && absolute.starts_with(granted))
                    || checkout.join(first).symlink_metadata().is_err() && folder.join(first).exists()
            }
            _ => false,
        };
        Ok(if is_absolute { absolute } else { checkout.join(path) })
    }

    /// Finds a path on the disk, and gives it only if the gate allows that access.
    fn find(&mut self, path: &Path, follow: bool, access: Access) -> FsResult<Spot> {
        let mut spot = Spot::find(path);
        if follow && spot.facts().link {
            // A link named `.env` is as closed as a file of that name.
            self.check(&spot.path, spot.facts(), access.min(Access::Read))?;
            spot = Spot::find(&resolve(&spot.path));
        }
        self.check(&spot.path, spot.facts(), access)?;
        Ok(spot)
    }

    fn check(&mut self, path: &Path, facts: FileFacts, access: Access) -> FsResult<()> {
        let verdict = self.ask(path, facts, access);
        // Whoever may list a folder knows what is in it, and listing looks at each entry.
        let folder = FileFacts { folder: true, ..FileFacts::default() };
        let mut is_listable =
            || path.parent().is_some_and(|parent| self.ask(parent, folder, Access::Read).is_ok());
        match verdict {
            Err(_) if access == Access::Stat && is_listable() => Ok(()),
            // At a syntax error CPython looks for `<string>` or `<unknown>`, and no grant would help.
            Err(_)
                if access <= Access::Read
                    && ["<unknown>", "<string>"].iter().any(|name| path.ends_with(name)) =>
            {
                Err(ErrorCode::NoEntry.into())
            }
            verdict => verdict.map_err(|refusal| self.refuse(refusal)),
        }
    }

    fn ask(&mut self, path: &Path, mut facts: FileFacts, access: Access) -> Result<(), Refusal> {
        let meter = self.meter.get();
        if let Some(is_allowed) = self.mount_allows(path, facts, access) {
            let tried = format!("change {}", path.file_name().unwrap_or_default().display());
            let why = "its own files and packages are read-only; run it from the project's folder, or give it a full path there";
            return if is_allowed { Ok(()) } else { Err(meter.profile.gate.refuse(&tried, why)) };
        }
        self.survey_protections(access);
        if access >= Access::Write {
            facts.in_repository = self.survey_folders_above(path);
        }
        meter.profile.gate.file(&self.survey().scope, access, path, facts)?;
        if access >= Access::Write && meter.read_only {
            let tried = format!("write {}", path.display());
            return Err(meter.profile.gate.refuse(&tried, "the tool told agents that it only reads"));
        }
        Ok(())
    }

    fn refuse(&self, refusal: Refusal) -> FsError {
        self.meter.get().refuse(refusal);
        ErrorCode::Access.into()
    }

    fn survey_protections(&mut self, access: Access) {
        let access = access.clamp(Access::Read, Access::Write);
        let (machine, checkout) = (self.machine.clone(), self.checkout.clone());
        let survey = self.survey();
        if survey.ready_for < Some(access) {
            let mut listed = machine.protections();
            listed.retain(|protection| match protection.why.closes_reads() {
                true => survey.ready_for.is_none(),
                false => access == Access::Write,
            });
            protections::locate(&mut survey.scope, listed, machine.home(), checkout.as_deref());
            for top in checkout.as_deref().into_iter().chain([machine.home()]) {
                protections::follow_names(&mut survey.scope, top, machine.home(), access == Access::Write);
            }
            survey.ready_for = Some(access);
        }
    }

    /// Protects what the folders above a path link to or have git run, and says whether it is in git's own folder.
    fn survey_folders_above(&mut self, path: &Path) -> bool {
        let (machine, checkout) = (self.machine.clone(), self.checkout.clone());
        let survey = self.survey();
        let unseen: Vec<&Path> =
            path.ancestors().skip(1).take_while(|&above| !survey.outside_git.contains(above)).collect();
        for folder in unseen.into_iter().rev() {
            if git::is_git_folder(folder) {
                return true;
            }
            survey.scope.protect(git::protections(folder, machine.as_ref()));
            // The checkout has been looked at, and what is outside every grant may be large and shared.
            if Some(folder) != checkout.as_deref()
                && survey.scope.granted_paths().any(|granted| folder.starts_with(granted))
            {
                protections::follow_names(&mut survey.scope, folder, machine.home(), true);
            }
            survey.outside_git.insert(folder.into());
        }
        false
    }

    /// A share in the count of open descriptors.
    fn reserve_descriptor(&self) -> FsResult<Arc<()>> {
        if Arc::strong_count(&self.open) > MAX_OPEN {
            let why = format!("an instance may have {MAX_OPEN} files open");
            return Err(self.refuse(self.meter.get().profile.gate.refuse("open another file", &why)));
        }
        Ok(self.open.clone())
    }
}
