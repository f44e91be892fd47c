//! Brings a copy up to date with the host. All is read through the gate.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use cordon_files::{Kind, OpenOptions, Opened, Status};
use cordon_policy::text;

use super::apply::shown;
use super::tree::Found;
use super::{ManifestEntry, SETTLED, Version, WorkingCopy};
use crate::job::Gated;

const MAX_SIZE: u64 = 8 << 30;
const MAX_ENTRIES: usize = 500_000;

const HIDDEN_NAMED: usize = 3;

#[derive(Default)]
struct Progress {
    manifest: BTreeMap<PathBuf, ManifestEntry>,
    size: u64,
    /// The files that the job may not read, each with the grant that would open it.
    hidden: Vec<(PathBuf, String)>,
}

impl WorkingCopy {
    /// Takes a copy that no other run is using, and brings it up to date.
    pub fn synced(cache: &Path, user: &Path, gated: Gated) -> Result<Self> {
        let mut copy = Self::acquire(cache, user, gated)?;
        copy.sync()?;
        copy.save();
        Ok(copy)
    }

    /// While the copy is in use, whatever the job has changed since its last hand-over is left alone.
    pub(super) fn sync(&mut self) -> Result<()> {
        let progress = self.sync_all().context("can't copy the granted folders for the container")?;
        if !self.is_in_use {
            self.note_hidden(&progress.hidden);
        }
        self.manifest = progress.manifest;
        Ok(())
    }

    fn sync_all(&self) -> Result<Progress> {
        let mut progress = Progress::default();
        let mut waiting = Vec::new();
        for root in self.roots.clone() {
            self.tree.create_folders(root.parent().unwrap_or(&root))?;
            let looked = self.gated.session.look(&root, false);
            let status = looked.or_else(|_| rustix::fs::lstat(&root).map(Status::from))?;
            let is_folder = self.sync_entry(&root, status, self.tree.look(&root).ok(), &mut progress)?;
            waiting.extend(is_folder.then_some(root));
        }
        while let Some(folder) = waiting.pop() {
            let mut copies: HashMap<OsString, Found> = self.tree.list(&folder)?.into_iter().collect();
            for (name, status) in self.entries(&folder).into_iter().filter(|_| folder != self.cache) {
                let path = folder.join(&name);
                let synced = self.sync_entry(&path, status, copies.remove(&name), &mut progress);
                waiting.extend(synced.with_context(|| path.display().to_string())?.then_some(path));
            }
            for (name, found) in copies {
                self.clear(&folder.join(name), found, &mut progress)?;
            }
        }
        Ok(progress)
    }

    /// Whether a job that is alive has made, changed or removed what is at a path, and the host doesn't have that yet.
    fn is_jobs_own(&self, path: &Path, found: Option<Found>) -> bool {
        let differs = |known: &ManifestEntry, found: Found| match found.is_folder() {
            true => known.copy.kind != Kind::Folder,
            false => known.copy != found.version,
        };
        self.is_in_use
            && match (self.manifest.get(path), found) {
                (Some(known), Some(found)) => differs(known, found),
                (known, found) => known.is_some() || found.is_some(),
            }
    }

    /// The next hand-over then sees the job's change, and whether the host's file has changed too.
    fn leave(&self, path: &Path, progress: &mut Progress) {
        progress.manifest.extend(self.below(path).into_iter().map(|path| {
            let known = self.manifest[&path];
            (path, known)
        }));
    }

    /// Removes from the copy what the host no longer has. Says whether all of it has gone.
    fn clear(&self, path: &Path, found: Found, progress: &mut Progress) -> io::Result<bool> {
        let mut stays = false;
        let mut waiting = vec![(path.to_owned(), found)];
        let mut folders = Vec::new();
        while let Some((path, found)) = waiting.pop() {
            if self.is_jobs_own(&path, Some(found)) {
                self.leave(&path, progress);
                stays = true;
            } else if found.is_folder() {
                waiting
                    .extend(self.tree.list(&path)?.into_iter().map(|(name, inner)| (path.join(name), inner)));
                folders.push((path, found));
            } else {
                self.tree.remove(&path, &found)?;
            }
        }
        for (folder, found) in folders.iter().rev() {
            match self.tree.remove(folder, found) {
                Err(_) if self.is_in_use => stays = true,
                removed => removed?,
            }
        }
        Ok(!stays)
    }

    /// What the job may see in a folder.
    fn entries(&self, folder: &Path) -> Vec<(OsString, Status)> {
        let session = &self.gated.session;
        let Ok(listing) = session.list(folder) else { return Vec::new() };
        let names = || listing.entries.iter().map(|(name, _)| name);
        let statuses: Vec<Option<Status>> =
            match session.look_in(folder, names()).ok().filter(|_| listing.is_whole) {
                Some(statuses) => statuses.collect(),
                None => names().map(|name| session.look(&folder.join(name), false).ok()).collect(),
            };
        names().zip(statuses).filter_map(|(name, status)| Some((name.clone(), status?))).collect()
    }

    /// Says whether it is a folder, whose entries come next.
    fn sync_entry(
        &self,
        path: &Path,
        status: Status,
        found: Option<Found>,
        progress: &mut Progress,
    ) -> Result<bool> {
        let session = &self.gated.session;
        if self.is_jobs_own(path, found) {
            self.leave(path, progress);
            return Ok(false);
        }
        let host = Version::from(status);
        let refusal = match status.kind {
            Kind::Folder | Kind::Link => None,
            _ => session.check_listed(path, &status).err(),
        };
        if let Some(grant) = refusal.as_ref().and_then(|refusal| refusal.grant()) {
            progress.hidden.push((path.into(), grant.to_string()));
        }
        progress.size += if refusal.is_none() { status.size } else { 0 };
        ensure!(
            progress.size <= MAX_SIZE && progress.manifest.len() < MAX_ENTRIES,
            "they have more than {}GiB or {MAX_ENTRIES} files\n  grant smaller folders, or get the live view as `cordon doctor` says",
            MAX_SIZE >> 30
        );
        let is_current = |known: &&ManifestEntry| {
            let is_untouched = found.map(|found| found.version) == Some(known.copy);
            is_untouched && known.host == host && known.is_hidden == refusal.is_some() && !known.is_unsettled
        };
        if let Some(known) = self.manifest.get(path).filter(is_current) {
            progress.manifest.insert(path.into(), *known);
            return Ok(status.kind == Kind::Folder);
        }

        // A server that has the file open must see the change, as it would on the host.
        let is_same_file = |known: &ManifestEntry| {
            self.is_in_use
                && refusal.is_none()
                && (known.host.kind, known.host.inode) == (Kind::File, host.inode)
        };
        let stays = match status.kind {
            Kind::Folder => found.is_some_and(|found| found.is_folder()),
            Kind::File => self.manifest.get(path).is_some_and(is_same_file),
            _ => false,
        };
        if let Some(found) = found.filter(|_| !stays)
            && !self.clear(path, found, progress)?
        {
            return Ok(false);
        }
        let mut is_hidden = refusal.is_some();
        match status.kind {
            Kind::Folder => {
                self.tree.create_folders(path)?;
                self.tree.set_mode(path, status.mode | 0o700)?;
            }
            Kind::Link => match session.read_link(path) {
                Ok(target) => self.tree.create_link(path, &target)?,
                Err(_) => return Ok(false),
            },
            _ => {
                let mut file =
                    if stays { self.tree.open_to_write(path)? } else { self.tree.create_file(path)? };
                match session.open(path, OpenOptions { read: true, ..OpenOptions::default() }) {
                    Ok(Opened::File(original)) => {
                        let size = original.copy_to(&mut file)?;
                        stays.then(|| file.set_len(size)).transpose()?;
                        file.set_modified(status.modified.into())?;
                        file.set_permissions(Permissions::from_mode(status.mode & 0o777))?;
                    }
                    _ => is_hidden = true,
                }
            }
        }
        let Found { version: copy, born } = self.tree.look(path)?;
        let is_unsettled = SystemTime::from(status.changed) + SETTLED > SystemTime::now();
        let entry = ManifestEntry { host, copy, born, is_hidden, is_unsettled };
        progress.manifest.insert(path.into(), entry);
        Ok(status.kind == Kind::Folder)
    }

    /// A copy can't tell which files the job tries to read, so all that it can't are named.
    fn note_hidden(&self, hidden: &[(PathBuf, String)]) {
        let Some((_, grant)) = hidden.first() else { return };
        let name = self.gated.session.rights().gate.extension();
        let named: Vec<_> = hidden.iter().take(HIDDEN_NAMED).map(|(path, _)| shown(path)).collect();
        let more = if hidden.len() > HIDDEN_NAMED {
            format!(" and {} more", hidden.len() - HIDDEN_NAMED)
        } else {
            String::new()
        };
        (self.gated.noted)(format!(
            "{name} was not granted {}{more}, so any attempt to read there failed\n  allow the first with: cordon ext grant {name} {}",
            named.join(", "),
            text::shell_word(grant)
        ));
    }
}
