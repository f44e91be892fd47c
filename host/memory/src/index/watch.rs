//! Tells which files have changed, so that a search needn't look at them all.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;

use super::documents::kind_of;
use crate::knowledge::PROJECT;

/// How old a look at all files may be, where the system gives no notice of changes.
const UNWATCHED: Duration = Duration::from_millis(500);

/// The same where it does, since it gives none of what another machine writes to a shared disk.
const WATCHED: Duration = Duration::from_secs(300);

/// Past this many, all files are compared instead.
const MAX_NOTED: usize = 10_000;

/// The paths that have changed. None stands for any.
#[derive(Clone, Default)]
pub struct Changes(Arc<Mutex<BTreeSet<Option<PathBuf>>>>);

impl Changes {
    pub fn add(&self, path: &Path) {
        let mut noted = self.0.lock();
        let path = (noted.len() < MAX_NOTED).then(|| path.into());
        noted.insert(path);
    }

    pub fn add_any(&self) {
        self.0.lock().insert(None);
    }
}

#[derive(Default)]
pub struct Changed {
    pub files: Vec<String>,
    /// Others may have changed too.
    pub is_unknown: bool,
}

pub struct Watch {
    folder: PathBuf,
    changes: Changes,
    watcher: Option<RecommendedWatcher>,
    /// Of the folders that are watched, so that one which is made or replaced gets watched too.
    identities: [Option<(u64, u64)>; 4],
    compared: Option<Instant>,
}

const FOLDERS: [&str; 4] = ["", "sessions", "knowledge", "rollups"];

impl Watch {
    pub fn new(folder: &Path, changes: Changes) -> Self {
        Self { folder: folder.into(), changes, watcher: None, identities: Default::default(), compared: None }
    }

    pub fn take(&mut self) -> Changed {
        let mut changed = Changed::default();
        let mut was_replaced = false;
        for path in std::mem::take(&mut *self.changes.0.lock()) {
            let below = path.as_ref().and_then(|path| path.strip_prefix(&self.folder).ok()?.to_str());
            match below.map(|below| (below, below.split('/').collect::<Vec<_>>())) {
                Some((below, _)) if kind_of(below).is_some() => changed.files.push(below.into()),
                Some((below, _)) if FOLDERS.contains(&below) => was_replaced = true,
                Some((_, parts)) => {
                    changed.is_unknown |=
                        matches!(parts[..], ["knowledge" | "rollups", _] | ["knowledge", _, PROJECT])
                }
                None => changed.is_unknown = true,
            }
        }
        let identities = FOLDERS
            .map(|below| self.folder.join(below).metadata().ok().map(|found| (found.dev(), found.ino())));
        if was_replaced || identities != self.identities {
            (self.identities, self.watcher, self.compared) = (identities, self.start().ok(), None);
        }
        changed.is_unknown |=
            self.compared.is_none_or(|compared| self.watcher.is_none() && compared.elapsed() > UNWATCHED);
        if changed.is_unknown {
            self.compared = Some(Instant::now());
        }
        changed
    }

    pub fn is_overdue(&self) -> bool {
        self.compared.is_some_and(|compared| compared.elapsed() > WATCHED)
    }

    /// `security/` is left out, which gains a file for each call that is stopped.
    fn start(&self) -> notify::Result<RecommendedWatcher> {
        let changes = self.changes.clone();
        let mut watcher =
            notify::recommended_watcher(move |event: notify::Result<notify::Event>| match event {
                Ok(event) if event.kind.is_access() => {}
                Ok(event) if !event.need_rescan() => event.paths.iter().for_each(|path| changes.add(path)),
                _ => changes.add_any(),
            })?;
        watcher.watch(&self.folder, RecursiveMode::NonRecursive)?;
        for below in FOLDERS[1..].iter().map(|below| self.folder.join(below)).filter(|below| below.is_dir()) {
            watcher.watch(&below, RecursiveMode::Recursive)?;
        }
        Ok(watcher)
    }
}
