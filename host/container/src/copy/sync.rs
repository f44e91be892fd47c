//! Brings a copy up to date with the host. All is read through the gate.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs::{self, File, Metadata, Permissions};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use cordon_files::{Kind, OpenOptions, Opened, Status};
use cordon_home::files::{open_up, remove_tree, resolve};
use cordon_policy::text;

use super::apply::shown;
use super::{ManifestEntry, Version, WorkingCopy};
use crate::job::Gated;

const MAX_SIZE: u64 = 8 << 30;
const MAX_ENTRIES: usize = 500_000;

/// Longer than a tick of the clock that stamps files.
const SETTLED: Duration = Duration::from_millis(20);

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
        copy.sync(&resolve(cache)).context("can't copy the granted folders for the container")?;
        copy.save();
        Ok(copy)
    }

    /// `cache` holds the copy, and may be inside a granted folder.
    fn sync(&mut self, cache: &Path) -> Result<()> {
        let mut progress = Progress::default();
        let mut waiting = Vec::new();
        for root in self.roots.clone() {
            let copy = self.in_tree(&root);
            fs::create_dir_all(copy.parent().unwrap_or(&copy))?;
            let looked = self.gated.session.look(&root, false);
            let status = looked.or_else(|_| rustix::fs::lstat(&root).map(Status::from))?;
            let is_folder = self.sync_entry(&root, status, copy.symlink_metadata().ok(), &mut progress)?;
            waiting.extend(is_folder.then_some(root));
        }
        while let Some(folder) = waiting.pop() {
            let name_of =
                |(path, found): (PathBuf, Metadata)| (path.file_name().unwrap_or_default().to_owned(), found);
            let mut copies: HashMap<OsString, Metadata> =
                open_up(&self.in_tree(&folder))?.into_iter().map(name_of).collect();
            for (name, status) in self.entries(&folder).into_iter().filter(|_| folder != cache) {
                let path = folder.join(&name);
                let synced = self.sync_entry(&path, status, copies.remove(&name), &mut progress);
                waiting.extend(synced.with_context(|| path.display().to_string())?.then_some(path));
            }
            for (name, found) in copies {
                remove(&self.in_tree(&folder.join(name)), &found)?;
            }
        }
        self.note_hidden(&progress.hidden);
        self.manifest = progress.manifest;
        Ok(())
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
        found: Option<Metadata>,
        progress: &mut Progress,
    ) -> Result<bool> {
        let session = &self.gated.session;
        let copy = self.in_tree(path);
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
            let is_untouched = found.as_ref().map(Version::from) == Some(known.copy);
            is_untouched && known.host == host && known.is_hidden == refusal.is_some() && !known.is_unsettled
        };
        if let Some(known) = self.manifest.get(path).filter(is_current) {
            progress.manifest.insert(path.into(), *known);
            return Ok(status.kind == Kind::Folder);
        }

        let stays = status.kind == Kind::Folder && found.as_ref().is_some_and(Metadata::is_dir);
        found.filter(|_| !stays).map(|found| remove(&copy, &found)).transpose()?;
        let mut is_hidden = refusal.is_some();
        match status.kind {
            Kind::Folder => {
                (!stays).then(|| fs::create_dir(&copy)).transpose()?;
                fs::set_permissions(&copy, Permissions::from_mode(status.mode | 0o700))?;
            }
            Kind::Link => match session.read_link(path) {
                Ok(target) => symlink(target, &copy)?,
                Err(_) => return Ok(false),
            },
            _ => {
                // With no mode bits, reading a hidden file is refused rather than giving nothing.
                let mut file = File::options().write(true).create_new(true).mode(0o000).open(&copy)?;
                match session.open(path, OpenOptions { read: true, ..OpenOptions::default() }) {
                    Ok(Opened::File(original)) => {
                        original.copy_to(&mut file)?;
                        file.set_modified(status.modified.into())?;
                        file.set_permissions(Permissions::from_mode(status.mode & 0o777))?;
                    }
                    _ => is_hidden = true,
                }
            }
        }
        let made = copy.symlink_metadata()?;
        let is_unsettled = SystemTime::from(status.changed) + SETTLED > SystemTime::now();
        let born = made.created().ok().map(Into::into);
        let entry = ManifestEntry { host, copy: (&made).into(), born, is_hidden, is_unsettled };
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

fn remove(path: &Path, found: &Metadata) -> std::io::Result<()> {
    if found.is_dir() { remove_tree(path) } else { fs::remove_file(path) }
}
