//! Making things, and changing what is there.

use std::path::Path;

use cordon_policy::{Access, FileFacts, LinkTarget, Made};
use rustix::fs::Timestamps;
use rustix::io::Errno;

use super::moving::NAMES;
use super::{OpenFile, OpenOptions, Opened, Session, State};
use crate::spot::{Spot, path_of};
use crate::survey::ENVIRONMENT_FILE;
use crate::writer::Target;
use crate::{Error, Kind, Result, Status};

/// Counted against the write limit for each new file or folder: a block, which it takes at the least.
pub const ENTRY_COST: i64 = 4096;

const SET_ID: u32 = 0o6000;

/// What an operation changes.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Path { path: &'a Path, follow: bool },
    Open(&'a OpenFile),
}

/// A subject as it is now.
struct Located<'a> {
    file: Option<&'a OpenFile>,
    /// None for an open file that the session has already changed, or that has no name left.
    spot: Option<Spot>,
    status: Status,
}

impl Located<'_> {
    fn target(&self) -> Target<'_> {
        match (self.file, &self.spot) {
            (Some(open), spot) => Target::Open(&open.file, self.status, spot.as_ref()),
            (None, Some(spot)) => Target::At(spot),
            (None, None) => unreachable!("a path always has its spot"),
        }
    }

    fn path(&self) -> &Path {
        let opened = self.file.map(|open| &open.path);
        self.spot.as_ref().map(|spot| &spot.path).or(opened).expect("it is a path or an open file")
    }
}

impl Session {
    /// Without an offset, it appends.
    pub fn write(&self, file: &OpenFile, bytes: &[u8], offset: Option<u64>) -> Result<Status> {
        let mut state = self.to_change()?;
        let located = state.locate_to_write(file)?;
        let end = offset.unwrap_or(located.status.size).saturating_add(bytes.len() as u64);
        state.charge(located.path(), end.saturating_sub(located.status.size).min(i64::MAX as u64) as i64)?;
        state.write(located.path(), |writer| match offset {
            Some(offset) => writer.write(located.target(), &file.file, bytes, offset),
            None => writer.append(located.target(), &file.file, bytes),
        })
    }

    pub fn set_size(&self, subject: Subject, size: u64) -> Result<Status> {
        let file = match subject {
            Subject::Open(file) => file,
            Subject::Path { path, follow } => {
                return match self.open(path, OpenOptions { write: true, follow, ..OpenOptions::default() })? {
                    Opened::File(file) => self.set_size(Subject::Open(&file), size),
                    Opened::Folder(_) => Err(Errno::ISDIR.into()),
                };
            }
        };
        let mut state = self.to_change()?;
        let located = state.locate_to_write(file)?;
        state.charge(
            located.path(),
            (size.min(i64::MAX as u64) as i64).saturating_sub(located.status.size as i64),
        )?;
        state.write(located.path(), |writer| writer.set_size(located.target(), &file.file, size))
    }

    pub fn set_mode(&self, subject: Subject, mode: u32) -> Result<Status> {
        let mut state = self.to_change()?;
        let located = state.locate(subject, true)?;
        let (path, status) = (located.path(), located.status);
        if mode == status.mode {
            return Ok(status);
        }
        state.refuse_set_id(path, mode & !status.mode)?;
        let (executable, folder) =
            (status.kind == Kind::File && mode & 0o111 != 0, status.kind == Kind::Folder);
        if let Some(facts) = state.ask_about(&located, |facts| facts.executable |= executable)? {
            // The gate looks in a folder for links to protected files, so it must stay able to.
            let is_own = facts.made > Made::No || state.own_folder_on(path).is_some();
            if folder && status.mode & !mode & 0o500 != 0 && !is_own {
                let why = "only a folder that the extension made can be closed to its owner";
                return Err(self
                    .rights
                    .gate
                    .refuse(&format!("change the mode of {}", path.display()), why)
                    .into());
            }
        }
        state.write(path, |writer| writer.set_mode(located.target(), mode))
    }

    pub fn set_times(&self, subject: Subject, times: &Timestamps) -> Result<Status> {
        let mut state = self.to_change()?;
        let located = state.locate(subject, true)?;
        // A new time does no harm to a file's other names.
        state.ask_about(&located, |facts| facts.hard_linked = false)?;
        state.write(located.path(), |writer| writer.set_times(located.target(), times))
    }

    /// Without a mode it gets 777 less the umask.
    pub fn create_folder(&self, path: &Path, mode: Option<u32>) -> Result<Status> {
        let _names = NAMES.read();
        let mut state = self.to_change()?;
        let spot = Spot::find(&self.rights.on_host(path));
        // Making every folder on the way to a granted one is common, and no fault.
        if self.rights.leads_to_mount(path) || spot.status.is_ok() && state.check(&spot, Access::Stat).is_ok()
        {
            return Err(Errno::EXIST.into());
        }
        state.prepare_to_create(&spot, FileFacts::of_folder(), mode)?;
        let mut status =
            state.write(&spot.path, |writer| writer.create_folder(&spot, mode.unwrap_or(0o777)))?;
        if let Some(mode) = mode.filter(|mode| mode & !status.mode != 0) {
            let made = Spot::at(spot.path.clone());
            let mode = mode | status.mode & SET_ID;
            status =
                state.write(&spot.path, |writer| writer.set_mode(Target::At(&made), mode)).unwrap_or(status);
        }
        state.created(&spot, &status);
        Ok(status)
    }

    pub fn create_link(&self, path: &Path, target: &Path) -> Result<Status> {
        let facts = FileFacts { link: Some(LinkTarget::of(target)), ..FileFacts::default() };
        self.create_other(path, facts, None, |writer, spot| writer.create_link(spot, target))
    }

    /// Makes the name of a pipe or a socket.
    pub fn create_special(&self, path: &Path, kind: Kind, mode: u32) -> Result<Status> {
        let facts = FileFacts { special: true, ..FileFacts::default() };
        self.create_other(path, facts, Some(mode), |writer, spot| writer.create_special(spot, kind, mode))
    }

    /// Gives the error for a hard link, which is never made. Programs then copy or rename, as on a disk that has none.
    pub fn refuse_hard_link(&self, path: &Path) -> Error {
        let in_git =
            self.with_scope(|scope| scope.git.as_ref().is_some_and(|git| path.starts_with(&git.common)));
        // Git tries one for each object that it stores, and needs none.
        if in_git && self.check(path, Access::Write).is_ok() {
            return Errno::PERM.into();
        }
        let why = "no grant allows making a link that gives a file a second name (a hard link); copy the file instead";
        Error::Refused(
            Errno::PERM,
            Box::new(self.rights.gate.refuse(&format!("write {}", path.display()), why)),
        )
    }

    fn create_other(
        &self,
        path: &Path,
        facts: FileFacts,
        mode: Option<u32>,
        create: impl FnOnce(
            &mut crate::writer::Writer,
            &Spot,
        ) -> std::result::Result<Status, crate::writer::Failure>,
    ) -> Result<Status> {
        let _names = NAMES.read();
        let mut state = self.to_change()?;
        let spot = Spot::find(&self.rights.on_host(path));
        state.prepare_to_create(&spot, facts, mode)?;
        let status = state.write(&spot.path, |writer| create(writer, &spot))?;
        state.created(&spot, &status);
        Ok(status)
    }
}

impl State {
    pub(super) fn prepare_to_create(
        &mut self,
        spot: &Spot,
        facts: FileFacts,
        mode: Option<u32>,
    ) -> Result<()> {
        if spot.status.is_ok() {
            // What is there may be hidden, and must not be taken for the extension's own.
            self.check(spot, Access::Write)?;
        }
        self.ask_to_put(&spot.path, FileFacts { made: Made::InThisRun, ..facts }, None, Access::Write)?;
        self.refuse_set_id(&spot.path, mode.unwrap_or(0))?;
        spot.parent()?;
        self.charge(&spot.path, ENTRY_COST)
    }

    pub(super) fn created(&mut self, spot: &Spot, status: &Status) {
        match spot.path.parent() {
            _ if status.kind == Kind::Folder => self.forget_folder(&spot.path),
            Some(folder) if spot.name() == ENVIRONMENT_FILE => self.forget_folder(folder),
            _ => {}
        }
        self.mark(&spot.path, status);
    }

    fn refuse_set_id(&self, path: &Path, added_bits: u32) -> Result<()> {
        if added_bits & SET_ID == 0 {
            return Ok(());
        }
        let refusal = self
            .rights
            .gate
            .refuse(&format!("change the mode of {}", path.display()), "no grant allows a set-id bit");
        Err(Error::Refused(Errno::PERM, Box::new(refusal)))
    }

    fn locate_to_write<'a>(&mut self, file: &'a OpenFile) -> Result<Located<'a>> {
        if !file.writable {
            return Err(Errno::BADF.into());
        }
        let located = self.locate(Subject::Open(file), false)?;
        self.ask_about(&located, |_| {})?;
        Ok(located)
    }

    /// An open file may have been renamed or changed since it was opened, also by an earlier call. It is looked for
    /// again unless it is as this session left it and the caller `needs_spot` not.
    fn locate<'a>(&mut self, subject: Subject<'a>, needs_spot: bool) -> Result<Located<'a>> {
        let open = match subject {
            Subject::Open(open) => open,
            Subject::Path { path, follow } => {
                let spot = self.reach(path, follow, Access::Write)?;
                if spot.status.is_err() {
                    self.check(&spot, Access::Write)?;
                }
                return Ok(Located { file: None, status: spot.status?, spot: Some(spot) });
            }
        };
        let status = open.status()?;
        let item =
            self.recorder().and_then(|recorder| recorder.as_left(&status).map(|id| &recorder.tree.items[id]));
        // Moving a folder above it leaves no trace in its status.
        let is_in_place = || path_of(&open.file).is_some_and(|path| path == open.path);
        let is_settled = item.is_some_and(|item| !item.is_present || !needs_spot && is_in_place());
        if is_settled || status.links == 0 {
            return match open.writable {
                true => Ok(Located { file: Some(open), spot: None, status }),
                false => Err(Errno::STALE.into()),
            };
        }
        let find = |path| {
            Some(Spot::at(path)).filter(|spot| spot.status.is_ok_and(|found| found.inode == status.inode))
        };
        let spot = find(open.path.clone()).or_else(|| find(path_of(&open.file)?)).ok_or(Errno::STALE)?;
        Ok(Located { file: Some(open), spot: Some(spot), status })
    }

    /// Asks whether something may be changed, and gives the facts that the gate was told if it was asked.
    fn ask_about(
        &mut self,
        located: &Located,
        adjust: impl FnOnce(&mut FileFacts),
    ) -> Result<Option<FileFacts>> {
        let Some(spot) = &located.spot else {
            return if self.rights.read_only { Err(Errno::PERM.into()) } else { Ok(None) };
        };
        let mut facts = self.facts(spot, Access::Write);
        adjust(&mut facts);
        self.ask(&spot.path, facts, Access::Write)?;
        Ok(Some(facts))
    }
}
