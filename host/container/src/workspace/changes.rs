//! What a job changed, and making those changes on the host. Nothing in the container is alive by now.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::Host;
use crate::scratch::{self, ENTRY_COST};

/// Paths are the host's. A folder comes before what is in it, and a removal after those of what is in it.
pub enum Change {
    Folder(PathBuf),
    File {
        at: PathBuf,
        content: PathBuf,
        size: u64,
    },
    /// A link or a special file.
    Other(PathBuf),
    Remove(PathBuf),
}

impl Change {
    pub fn of(made: &Path, found: &Metadata, at: PathBuf) -> Self {
        match found.file_type() {
            kind if kind.is_dir() => Self::Folder(at),
            kind if kind.is_file() => Self::File { at, content: made.into(), size: found.len() },
            _ => Self::Other(at),
        }
    }
}

/// A deleted name is a device numbered zero, and a folder that was deleted and made again is marked opaque.
pub fn of_overlay(
    upper: &Path,
    root: &Path,
    mut is_opaque: bool,
    changes: &mut Vec<Change>,
) -> io::Result<()> {
    let entries = scratch::open_up(upper)?;
    is_opaque |= rustix::fs::getxattr(upper, "user.overlay.opaque", &mut [0_u8; 8][..]).is_ok();
    if is_opaque && is_folder(root) {
        let gone = fs::read_dir(root)?
            .flatten()
            .filter(|old| upper.join(old.file_name()).symlink_metadata().is_err());
        gone.for_each(|old| remove_all(old.path(), changes));
    }
    for (path, found) in entries {
        let at = root.join(path.file_name().unwrap_or_default());
        if found.file_type().is_char_device() && found.rdev() == 0 {
            remove_all(at, changes);
            continue;
        }
        if !found.is_dir() || !is_folder(&at) {
            changes.push(Change::of(&path, &found, at.clone()));
        }
        if found.is_dir() {
            of_overlay(&path, &at, is_opaque, changes)?;
        }
    }
    Ok(())
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

fn remove_all(path: PathBuf, changes: &mut Vec<Change>) {
    if is_folder(&path) {
        fs::read_dir(&path)
            .into_iter()
            .flatten()
            .flatten()
            .for_each(|inner| remove_all(inner.path(), changes));
    }
    changes.push(Change::Remove(path));
}

pub fn size(changes: &[Change]) -> u64 {
    let of = |change: &Change| match change {
        Change::File { size, .. } => (*size).max(ENTRY_COST),
        Change::Remove(_) => 0,
        _ => ENTRY_COST,
    };
    changes.iter().map(of).fold(0, u64::saturating_add)
}

/// When a job started, by the clock that stamps files.
#[derive(Clone, Copy)]
pub struct Started((i64, i64));

impl Started {
    pub fn with(made_then: &Path) -> io::Result<Self> {
        made_then.metadata().map(|found| Self((found.ctime(), found.ctime_nsec())))
    }

    fn host_has_changed(self, at: &Path) -> bool {
        at.symlink_metadata()
            .is_ok_and(|found| !found.is_dir() && (found.ctime(), found.ctime_nsec()) > self.0)
    }

    fn job_has_written(self, made: &Path) -> bool {
        made.metadata().is_ok_and(|found| (found.mtime(), found.mtime_nsec()) >= self.0)
    }
}

/// A deletion may be half of a move, so none is made once anything was left out. Gives the number of those.
pub fn apply(changes: &[Change], started: Started, host: &mut dyn Host) -> usize {
    // A file that takes a folder's place, or the reverse, has to wait for the deletions.
    let (mut first, mut last, mut removals) = (Vec::new(), Vec::new(), Vec::new());
    let mut replaced: Option<&Path> = None;
    for change in changes {
        let (at, is_in_the_way): (_, fn(Metadata) -> bool) = match change {
            Change::Remove(at) => {
                removals.push(Change::Remove(at.clone()));
                continue;
            }
            Change::Folder(at) => (at, |old| old.is_file()),
            Change::File { at, .. } => (at, |old| old.is_dir()),
            Change::Other(at) => (at, |_| false),
        };
        if replaced.is_some_and(|above| at.starts_with(above)) {
            last.push(change);
        } else if at.symlink_metadata().is_ok_and(is_in_the_way) {
            replaced = Some(at);
            remove_all(at.clone(), &mut removals);
            last.push(change);
        } else {
            first.push(change);
        }
    }
    let is_whole = make(&first, started, host);
    if is_whole {
        remove(&removals, started, host);
    }
    make(&last, started, host);
    if is_whole { 0 } else { removals.len() }
}

/// Whether nothing that matters was left out.
fn make(changes: &[&Change], started: Started, host: &mut dyn Host) -> bool {
    let mut left_out: Option<&Path> = None;
    let mut is_whole = true;
    for change in changes {
        let (at, is_made) = match change {
            Change::Remove(_) => continue,
            Change::Folder(at) | Change::File { at, .. } | Change::Other(at)
                if left_out.is_some_and(|above| at.starts_with(above)) =>
            {
                continue;
            }
            Change::Folder(at) => (at, is_folder(at) || host.create_folder(at)),
            Change::File { at, content, .. } => (at, write(at, content, started, host)),
            Change::Other(at) => {
                host.leave_out(at);
                (at, false)
            }
        };
        if !is_made {
            left_out = Some(at);
            // Git rewrites its index when it is only asked for the status.
            is_whole &= at.ends_with(".git/index");
        }
    }
    is_whole
}

fn remove(removals: &[Change], started: Started, host: &mut dyn Host) {
    let mut kept: Option<&Path> = None;
    for removal in removals {
        let Change::Remove(at) = removal else { continue };
        if started.host_has_changed(at) {
            host.conflict(at, None);
            kept = Some(at);
        } else if !kept.is_some_and(|inner| inner.starts_with(at)) && !host.remove(at) {
            kept = Some(at);
        }
    }
}

fn write(at: &Path, content: &Path, started: Started, host: &mut dyn Host) -> bool {
    let _ = fs::set_permissions(content, Permissions::from_mode(0o600));
    let mut write_to = |at: &Path| File::open(content).is_ok_and(|mut content| host.write(at, &mut content));
    // Opening a file for writing is enough to put it in the layer.
    if is_same(at, content).unwrap_or(false) {
        return true;
    } else if !started.host_has_changed(at) {
        return write_to(at);
    } else if started.job_has_written(content) {
        let mut beside = (1..).map(|number| at.with_added_extension(format!("conflict-{number}")));
        let beside = beside.find(|path| path.symlink_metadata().is_err()).filter(|path| write_to(path));
        host.conflict(at, beside.as_deref());
    }
    false
}

fn is_same(host: &Path, made: &Path) -> io::Result<bool> {
    let found = host.symlink_metadata()?;
    if !found.is_file() || found.len() != made.metadata()?.len() {
        return Ok(false);
    }
    let [mut host, mut made] = [BufReader::new(File::open(host)?), BufReader::new(File::open(made)?)];
    loop {
        let (left, right) = (host.fill_buf()?, made.fill_buf()?);
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left.is_empty() && right.is_empty());
        }
        host.consume(length);
        made.consume(length);
    }
}
