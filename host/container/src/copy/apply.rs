//! Makes on the host the changes that a job made to its copy.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cordon_files::{Error, Kind, OpenFile, OpenOptions, Opened, Subject};
use cordon_home::files::create_private_folder;
use cordon_policy::text;
use rustix::fs::{Timespec, Timestamps, UTIME_OMIT};
use rustix::io::Errno;

use super::tree::{Found, has_gone};
use super::{ManifestEntry, SETTLED, Version, WorkingCopy};
use crate::job::Ending;
use crate::roots;

/// A file is compared with the host's in pieces of this size, and only those that differ are written.
const PIECE: u64 = 64 << 10;

/// What the job left at each path.
type TreeListing = BTreeMap<PathBuf, Found>;

pub enum Outcome {
    Applied,
    /// The job has an SQLite database open with a log. The host's programs don't see its locks, and would take that log
    /// for an abandoned one. So nothing is applied until the job has ended.
    HasOpenDatabase,
    Failed(Ending),
}

enum Failure {
    /// Something else changed the host's file while the job ran.
    Conflict,
    /// The job has moved or removed its own file just now.
    Gone,
    Other(Error),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        match error.into() {
            Error::System(Errno::EXIST | Errno::NOTEMPTY) => Self::Conflict,
            other => Self::Other(other),
        }
    }
}

impl WorkingCopy {
    /// Takes the changes of a job that has exited with this code.
    pub fn finish(mut self, code: u8, unapplied: &Path) -> Ending {
        match self.apply(code, unapplied) {
            Outcome::Failed(ending) => ending,
            _ => {
                self.save();
                Ending::Exited(code)
            }
        }
    }

    /// If a change can't be made, the caller rolls the others back, and all are kept below `unapplied`.
    pub(super) fn apply(&mut self, code: u8, unapplied: &Path) -> Outcome {
        let name = self.gated.session.rights().gate.extension().clone();
        let found = match self.walk() {
            Ok(found) => found,
            Err(error) => {
                let tree = shown(&self.tree.path);
                let why = format!(
                    "none of the changes of {name} was made, because {tree} can't be read: {error}\n  save them from there before its next run"
                );
                return Outcome::Failed(Ending::NotApplied { code, why });
            }
        };
        let is_changed = |path: &&PathBuf| {
            let now = found[*path].version;
            self.manifest.get(*path).is_none_or(|known| now.kind != Kind::Folder && known.copy != now)
        };
        let changed: Vec<PathBuf> = found.keys().filter(is_changed).cloned().collect();
        let removed: Vec<PathBuf> =
            self.manifest.keys().filter(|path| !found.contains_key(*path)).cloned().collect();
        if self.is_in_use {
            if changed.iter().any(|path| path.as_os_str().as_encoded_bytes().ends_with(b"-shm")) {
                return Outcome::HasOpenDatabase;
            }
            wait_until_settled(changed.iter().map(|path| found[path].version));
        }
        let cause = match self.apply_all(&found) {
            Ok(()) => return Outcome::Applied,
            Err((_, Failure::Other(Error::OverLimit(limit)))) => {
                return Outcome::Failed(Ending::Stopped(limit));
            }
            Err((_, Failure::Other(Error::Refused(_, refusal)))) => {
                (self.gated.refused)(*refusal);
                "one of them was refused".into()
            }
            Err((path, Failure::Other(error))) => format!("{} can't be changed: {error}", shown(&path)),
            Err((path, Failure::Gone)) => format!("its {} can't be read", shown(&path)),
            Err((path, Failure::Conflict)) => format!("something else changed {} while it ran", shown(&path)),
        };
        let folder =
            unapplied.join(format!("{name}-{}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ")));
        let kept = match self.keep(&folder, &changed, &removed, &found) {
            Ok(()) => format!("they are kept in {}", shown(&folder)),
            Err(error) => format!(
                "they are in {} until its next run, and can't be kept longer: {error:#}",
                shown(&self.tree.path)
            ),
        };
        let why = format!("none of the changes of {name} was made, because {cause}\n  {kept}");
        Outcome::Failed(Ending::NotApplied { code, why })
    }

    fn walk(&self) -> io::Result<TreeListing> {
        let mut found = TreeListing::new();
        let root = |path: &PathBuf| Ok((path.clone(), self.tree.look(path)?));
        let mut waiting = self.roots.iter().map(root).collect::<io::Result<Vec<_>>>()?;
        while let Some((path, about)) = waiting.pop() {
            if about.is_folder() {
                waiting
                    .extend(self.tree.list(&path)?.into_iter().map(|(name, inner)| (path.join(name), inner)));
            }
            found.insert(path, about);
        }
        Ok(found)
    }

    fn apply_all(&mut self, found: &TreeListing) -> Result<(), (PathBuf, Failure)> {
        let at = |path: &Path| {
            let path = path.to_owned();
            move |failure| (path, failure)
        };
        let mut by_inode: HashMap<u64, PathBuf> =
            self.manifest.iter().map(|(path, copied)| (copied.copy.inode, path.clone())).collect();
        let mut folder_modes = Vec::new();
        for (path, &Found { version: now, born }) in found {
            let was_moved = |old: &&PathBuf| {
                let is_same = |known: &ManifestEntry| known.copy.kind == now.kind && known.born == born;
                !self.manifest.contains_key(path)
                    && !found.contains_key(*old)
                    && self.manifest.get(*old).is_some_and(is_same)
            };
            if let Some(old) = by_inode.get(&now.inode).filter(was_moved).cloned() {
                self.rename(&old, path, &mut by_inode).map_err(at(&old))?;
            }
            let known = self.manifest.get(path).copied();
            if now.kind == Kind::Folder
                && known.is_none_or(|known| known.copy.mode != now.mode || known.copy.kind != now.kind)
            {
                folder_modes.push((path, now.mode));
            }
            match self.apply_one(path, known, now) {
                Err(Failure::Gone) if self.is_in_use => continue,
                applied => applied.map_err(at(path))?,
            }
            if self.is_in_use && known.is_none_or(|known| known.copy != now) {
                self.note_applied(path, Found { version: now, born });
            }
        }
        let gone: Vec<PathBuf> =
            self.manifest.keys().rev().filter(|path| !found.contains_key(*path)).cloned().collect();
        gone.iter().try_for_each(|path| self.remove(path).map_err(at(path)))?;
        for (path, mode) in folder_modes.into_iter().rev() {
            let set = self.gated.session.set_mode(Subject::Path { path, follow: false }, mode);
            set.map_err(Failure::from).map_err(at(path))?;
        }
        Ok(())
    }

    fn apply_one(&mut self, path: &Path, known: Option<ManifestEntry>, now: Version) -> Result<(), Failure> {
        let Some(known) = known else { return self.create(path, now) };
        let is_same_file = known.copy.inode == now.inode;
        match now.kind {
            _ if known.copy == now || known.is_hidden && is_same_file && now.size == 0 => Ok(()),
            Kind::Folder if known.copy.kind == Kind::Folder => Ok(()),
            Kind::Link if self.gated.session.read_link(path).ok() == self.tree.read_link(path).ok() => Ok(()),
            Kind::File
                if known.copy.kind == Kind::File
                    && (is_same_file || known.host.mode & 0o200 != 0 && now.mode & 0o111 == 0) =>
            {
                self.rewrite(path, known, now)
            }
            _ => {
                self.below(path).iter().rev().try_for_each(|inner| self.remove(inner))?;
                self.create(path, now)
            }
        }
    }

    /// Notes that the host has what the job has at a path, so that the job can go on with that same file.
    fn note_applied(&mut self, path: &Path, Found { version: copy, born }: Found) {
        let Ok(host) = self.gated.session.look(path, false) else { return };
        let is_hidden = copy.size == 0 && self.manifest.get(path).is_some_and(|known| known.is_hidden);
        let entry = ManifestEntry { host: host.into(), copy, born, is_hidden, is_unsettled: false };
        self.manifest.insert(path.into(), entry);
    }

    fn check_unchanged(&self, path: &Path) -> Result<(), Failure> {
        let known = self.manifest[path].host;
        let now = self.gated.session.look(path, false).ok().map(Version::from);
        let is_same =
            now.is_some_and(|now| now == known || (now.kind, known.kind) == (Kind::Folder, Kind::Folder));
        if is_same { Ok(()) } else { Err(Failure::Conflict) }
    }

    fn rename(
        &mut self,
        old: &Path,
        new: &Path,
        by_inode: &mut HashMap<u64, PathBuf>,
    ) -> Result<(), Failure> {
        self.check_unchanged(old)?;
        self.gated.session.rename(old, new, true)?;
        for path in self.below(old) {
            let mut copied = self.manifest.remove(&path).expect("it was just listed");
            let moved: PathBuf = new.iter().chain(path.iter().skip(old.iter().count())).collect();
            if path == old {
                copied.host = self.gated.session.look(new, false)?.into();
            }
            by_inode.insert(copied.copy.inode, moved.clone());
            self.manifest.insert(moved, copied);
        }
        Ok(())
    }

    fn remove(&mut self, path: &Path) -> Result<(), Failure> {
        if !matches!(self.gated.session.look(path, false), Err(Error::System(Errno::NOENT))) {
            self.check_unchanged(path)?;
            self.gated.session.remove(path, self.manifest[path].host.kind == Kind::Folder)?;
        }
        self.manifest.remove(path);
        Ok(())
    }

    fn create(&self, path: &Path, now: Version) -> Result<(), Failure> {
        let session = &self.gated.session;
        match now.kind {
            Kind::Folder if session.look(path, false).is_ok_and(|there| there.kind == Kind::Folder) => {}
            Kind::Folder => drop(session.create_folder(path, Some(now.mode & 0o777 | 0o700))?),
            Kind::Link => drop(session.create_link(path, &self.tree.read_link(path).map_err(in_copy)?)?),
            Kind::File => {
                let options = OpenOptions {
                    write: true,
                    create: true,
                    exclusive: true,
                    mode: Some(now.mode),
                    ..OpenOptions::default()
                };
                let copy = self.tree.open_to_read(path).map_err(in_copy)?;
                let file = self.open(path, options)?;
                for_each_piece(copy, |offset, piece| {
                    Ok(session.write(&file, piece, Some(offset)).map(drop)?)
                })?;
                session.set_times(Subject::Open(&file), &times(now))?;
            }
            // A pipe or a socket is of no use once its program has ended.
            _ => {}
        }
        Ok(())
    }

    fn rewrite(&self, path: &Path, known: ManifestEntry, now: Version) -> Result<(), Failure> {
        let session = &self.gated.session;
        let subject = Subject::Path { path, follow: false };
        self.check_unchanged(path)?;
        let old = self.open(path, OpenOptions { read: true, ..OpenOptions::default() })?;
        let mut opened = None;
        let open_to_write = || {
            if known.host.mode & 0o200 == 0 {
                session.set_mode(subject, known.host.mode | 0o200)?;
            }
            self.open(path, OpenOptions { write: true, ..OpenOptions::default() })
        };
        let mut there = vec![0; PIECE as usize];
        let copy = self.tree.open_to_read(path).map_err(in_copy)?;
        let size = for_each_piece(copy, |offset, piece| {
            let length = old.read_at(&mut there[..piece.len()], offset)?;
            if there[..length] != *piece {
                let file = opened.take().map_or_else(open_to_write, Ok)?;
                session.write(opened.insert(file), piece, Some(offset))?;
            }
            Ok(())
        })?;
        if size < known.host.size {
            let file = opened.take().map_or_else(open_to_write, Ok)?;
            session.set_size(Subject::Open(opened.insert(file)), size)?;
        }
        if opened.is_some() || now.modified != known.copy.modified {
            session.set_times(subject, &times(now))?;
        }
        if opened.is_some() || now.mode != known.copy.mode {
            session.set_mode(subject, now.mode)?;
        }
        Ok(())
    }

    fn open(&self, path: &Path, options: OpenOptions) -> Result<OpenFile, Failure> {
        match self.gated.session.open(path, options)? {
            Opened::File(file) => Ok(file),
            Opened::Folder(_) => Err(Failure::Conflict),
        }
    }

    /// Copies what the job made or changed to `files` in a folder, and lists what it removed beside that.
    fn keep(
        &self,
        folder: &Path,
        changed: &[PathBuf],
        removed: &[PathBuf],
        found: &TreeListing,
    ) -> anyhow::Result<()> {
        create_private_folder(folder)?;
        for path in changed {
            let kept = roots::below(&folder.join("files"), path);
            fs::create_dir_all(kept.parent().unwrap_or(&kept))?;
            match found[path].version.kind {
                Kind::Folder => fs::create_dir_all(kept)?,
                Kind::Link => symlink(self.tree.read_link(path)?, kept)?,
                Kind::File => match self.tree.open_to_read(path) {
                    Err(error) if has_gone(&error) => {}
                    copy => io::copy(&mut copy?, &mut File::create_new(kept)?).map(drop)?,
                },
                _ => {}
            }
        }
        if !removed.is_empty() {
            let list: String = removed.iter().map(|path| format!("{}\n", path.display())).collect();
            fs::write(folder.join("removed.txt"), list)?;
        }
        Ok(())
    }
}

/// Gives the file's size.
fn for_each_piece(
    mut file: File,
    mut take: impl FnMut(u64, &[u8]) -> Result<(), Failure>,
) -> Result<u64, Failure> {
    let mut piece = Vec::new();
    let mut offset = 0;
    while (&mut file).take(PIECE).read_to_end(&mut piece)? > 0 {
        take(offset, &piece)?;
        offset += piece.len() as u64;
        piece.clear();
    }
    Ok(offset)
}

/// The failure for an error in reading the copy.
fn in_copy(error: io::Error) -> Failure {
    if has_gone(&error) { Failure::Gone } else { error.into() }
}

/// A file that is read within a tick of its last change could change again and keep its version.
fn wait_until_settled(changed: impl Iterator<Item = Version>) {
    let newest = changed.map(|version| SystemTime::from(version.changed)).max();
    let age = newest.map_or(SETTLED, |newest| newest.elapsed().unwrap_or_default());
    std::thread::sleep(SETTLED.saturating_sub(age));
}

fn times(now: Version) -> Timestamps {
    Timestamps {
        last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
        last_modification: now.modified.into(),
    }
}

pub(super) fn shown(path: &Path) -> String {
    text::line(&path.to_string_lossy(), 300)
}
