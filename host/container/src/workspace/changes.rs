//! What a job changed, and making those changes on the host. Nothing in the container is alive by now.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::{Host, scratch};

/// Counted against the write limit for each change, as for a component.
const ENTRY_COST: u64 = 4096;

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

/// A deletion may be half of a move, so none is made once anything was left out. Gives the number of those.
pub fn apply(changes: &[Change], host: &mut dyn Host) -> usize {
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
            Change::File { at, content, .. } => (at, write(at, content, host)),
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
    let removals =
        changes.iter().filter_map(|change| if let Change::Remove(at) = change { Some(at) } else { None });
    if !is_whole {
        return removals.count();
    }
    let mut kept: Option<&Path> = None;
    for at in removals {
        if !kept.is_some_and(|inner| inner.starts_with(at)) && !host.remove(at) {
            kept = Some(at);
        }
    }
    0
}

fn write(at: &Path, content: &Path, host: &mut dyn Host) -> bool {
    let _ = fs::set_permissions(content, Permissions::from_mode(0o600));
    // Opening a file for writing is enough to put it in the layer.
    is_same(at, content).unwrap_or(false)
        || File::open(content).is_ok_and(|mut content| host.write(at, &mut content))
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
