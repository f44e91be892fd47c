//! The same rules and the same care with links, for what a container has read and written.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cordon_home::files::UNFINISHED;
use cordon_policy::{Access, FileFacts, ReadFilter, Refusal};
use rustix::fs::{AtFlags, Mode, OFlags};

use super::Files;
use super::disk::Spot;
use super::operations::NAMES;
use crate::meter::{CurrentMeter, Meter};
use crate::{Guest, Machine, Observer};

pub struct FileGate {
    files: Files,
    filter: Option<ReadFilter>,
}

#[derive(Debug, thiserror::Error)]
pub enum Unmade {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Failed(#[from] io::Error),
}

impl From<rustix::io::Errno> for Unmade {
    fn from(error: rustix::io::Errno) -> Self {
        Self::Failed(error.into())
    }
}

impl FileGate {
    pub fn new(
        machine: Arc<dyn Machine>,
        guest: &Guest,
        checkout: Option<PathBuf>,
        observer: Arc<dyn Observer>,
    ) -> Self {
        let meter = CurrentMeter::new(Meter::new(guest.profile.clone(), observer, false, None));
        Self { files: Files::new(machine, meter, checkout), filter: None }
    }

    /// Each granted path, and whether it may be written.
    pub fn grants(&mut self) -> Vec<(PathBuf, bool)> {
        self.files.survey().scope.grants().into()
    }

    pub fn may_close(&mut self, name: &OsStr) -> bool {
        let files = &mut self.files;
        let filter = self.filter.get_or_insert_with(|| {
            files.survey_protections(Access::Read);
            files.survey().scope.read_filter()
        });
        filter.may_close(name)
    }

    pub fn check(&mut self, path: &Path, access: Access) -> Result<(), Refusal> {
        let spot = Spot::find(path);
        self.files.ask(&spot.path, spot.facts(), access)
    }

    /// Why no link can be made there.
    pub fn check_link(&mut self, path: &Path) -> Result<(), Refusal> {
        self.files.ask(
            &Spot::find(path).path,
            FileFacts { link: true, ..FileFacts::default() },
            Access::Write,
        )
    }

    /// Replaces the file whole, and keeps its mode.
    pub fn write(&mut self, path: &Path, content: &mut File) -> Result<(), Unmade> {
        let spot = Spot::find(path);
        self.files.ask(
            &spot.path,
            FileFacts { hard_linked: false, folder: false, ..spot.facts() },
            Access::Write,
        )?;
        let (_names, folder) = (NAMES.read(), spot.parent()?);
        let name = format!("{UNFINISHED}{}-{:?}", std::process::id(), std::thread::current().id());
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut file = File::from(rustix::fs::openat(folder, &name, flags, Mode::from_raw_mode(0o666))?);
        let mut fill = || {
            if let Ok(old) = &spot.stat {
                rustix::fs::fchmod(&file, Mode::from_raw_mode(old.st_mode & 0o666))?;
            }
            io::copy(content, &mut file)?;
            Ok(rustix::fs::renameat(folder, &name, folder, spot.name())?)
        };
        fill().inspect_err(|_| _ = rustix::fs::unlinkat(folder, &name, AtFlags::empty()))
    }

    pub fn create_folder(&mut self, path: &Path) -> Result<(), Unmade> {
        let spot = Spot::find(path);
        self.files.ask(&spot.path, FileFacts { folder: true, ..FileFacts::default() }, Access::Write)?;
        let _names = NAMES.read();
        Ok(rustix::fs::mkdirat(spot.parent()?, spot.name(), Mode::from_raw_mode(0o777))?)
    }

    pub fn remove(&mut self, path: &Path) -> Result<(), Unmade> {
        let spot = Spot::find(path);
        if spot.stat.is_err() {
            return Ok(());
        }
        self.files.ask(&spot.path, spot.facts(), Access::Move)?;
        let flags = if spot.facts().folder { AtFlags::REMOVEDIR } else { AtFlags::empty() };
        Ok(rustix::fs::unlinkat(spot.parent()?, spot.name(), flags)?)
    }
}
