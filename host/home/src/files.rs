//! Writing files so that a crash leaves the old content or the new, and reading them within bounds.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};

/// As many links in a row as Linux follows.
const MAX_LINKS: u32 = 40;

/// Starts the name of a file that is to replace another once it is whole.
pub const UNFINISHED: &str = ".cordon-new-";

/// Follows every link in an absolute path, though its end may not exist.
pub fn resolve(path: &Path) -> PathBuf {
    fn follow(mut resolved: PathBuf, path: &Path, links: &mut u32) -> PathBuf {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(resolved.pop()),
                Component::Prefix(_) | Component::RootDir => resolved.push(component),
                Component::Normal(name) => match fs::read_link(resolved.join(name)) {
                    Ok(target) if *links < MAX_LINKS => {
                        *links += 1;
                        resolved = follow(resolved, &target, links);
                    }
                    _ => resolved.push(name),
                },
            }
        }
        resolved
    }
    match exists_without_links(path, false) {
        Some(_) => path.components().collect(),
        None => follow(PathBuf::new(), path, &mut 0),
    }
}

/// Whether a path exists, if it has no link in it and the kernel can tell that without asking a file system.
/// So it never waits for a mount.
pub fn exists_as_cached(path: &Path) -> Option<bool> {
    exists_without_links(path, true)
}

/// One call in place of one for each folder. None if the path has a link in it, or that can't be told.
#[cfg(target_os = "linux")]
fn exists_without_links(path: &Path, only_cached: bool) -> Option<bool> {
    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
    use rustix::io::Errno;
    (path.is_absolute() && !path.components().any(|part| part == Component::ParentDir)).then_some(())?;
    let cached = if only_cached { ResolveFlags::CACHED } else { ResolveFlags::empty() };
    match openat2(
        CWD,
        path,
        OFlags::PATH | OFlags::CLOEXEC,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS | cached,
    ) {
        Ok(_) => Some(true),
        Err(Errno::NOENT | Errno::NOTDIR) => Some(false),
        Err(_) => None,
    }
}

#[cfg(not(target_os = "linux"))]
fn exists_without_links(_: &Path, _: bool) -> Option<bool> {
    None
}

/// The path with `user` in place of a leading `~`.
pub fn expand_tilde(path: impl AsRef<Path>, user: &Path) -> PathBuf {
    let path = path.as_ref();
    path.strip_prefix("~").map_or_else(|_| path.into(), |below| user.join(below))
}

pub fn create_private_folder(path: &Path) -> Result<()> {
    let create = || {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        if fs::metadata(path)?.permissions().mode() & 0o077 != 0 {
            fs::set_permissions(path, Permissions::from_mode(0o700))?;
        }
        io::Result::Ok(())
    };
    create().with_context(|| format!("can't create the private folder {}", path.display()))
}

/// Opens a file that only its owner can read, making it if need be.
pub fn open_private(path: &Path) -> Result<File> {
    let file = File::options().read(true).append(true).create(true).mode(0o600).open(path);
    file.with_context(|| format!("can't open {}", path.display()))
}

/// Replaces a file, durably. A link stays a link, and an existing file keeps its mode.
pub fn replace(path: &Path, content: &[u8], mode_if_new: u32) -> Result<()> {
    let write = || {
        let target = resolve(&std::path::absolute(path)?);
        let folder = target.parent().unwrap_or(&target);
        let mut builder = tempfile::Builder::new();
        let mut file = builder
            .prefix(UNFINISHED)
            .permissions(Permissions::from_mode(mode_if_new))
            .tempfile_in(folder)?;
        if let Ok(old) = fs::metadata(&target) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(&target)?;
        File::open(folder)?.sync_all()
    };
    write().with_context(|| format!("can't write {}", path.display()))
}

/// Waits until these files in a folder, and their names, are on the disk. One that doesn't exist is passed over.
pub fn flush(folder: &Path, files: &[PathBuf]) -> Result<()> {
    let flush = || {
        let folder = File::open(folder)?;
        // Flushing the whole file system takes a tenth of the time for 500 files, but also waits for other programs' writes.
        #[cfg(target_os = "linux")]
        if files.len() > 32 {
            return Ok(rustix::fs::syncfs(&folder)?);
        }
        for file in files.iter().filter(|file| file.exists()) {
            File::open(file)?.sync_all()?;
        }
        folder.sync_all()
    };
    flush().with_context(|| format!("can't write to {}", folder.display()))
}

/// The entries of a folder that can be read. A missing folder has none.
pub fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// Deletes what [`replace`] left in a folder when its process was killed.
pub fn remove_unfinished(folder: &Path) {
    for entry in entries(folder) {
        if entry.file_name().as_encoded_bytes().starts_with(UNFINISHED.as_bytes()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Reads a regular file, or fails with [`io::ErrorKind::FileTooLarge`]. Never waits on a pipe.
pub fn read_bounded(path: &Path, max: u64) -> io::Result<Vec<u8>> {
    let nonblocking = rustix::fs::OFlags::NONBLOCK.bits() as i32;
    let file = File::options().read(true).custom_flags(nonblocking).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other(if metadata.is_dir() {
            "it is a folder"
        } else {
            "it is not a regular file"
        }));
    }
    // With room for all of it, one read gets the content and a second finds its end.
    let mut content = Vec::with_capacity(if metadata.len() > max { 0 } else { metadata.len() as usize + 1 });
    if metadata.len() > max || file.take(max + 1).read_to_end(&mut content)? as u64 > max {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("it is larger than {}", cordon_policy::format_bytes(max).replace(".0", "")),
        ));
    }
    Ok(content)
}

/// The text of a file that a person wrote: UTF-8, or what its byte-order mark says.
pub fn decode_text(bytes: &[u8]) -> Result<String> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        let line =
            text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default().matches('\n').count() + 1;
        bail!("line {line} is not {}; save the file as UTF-8", encoding.name());
    }
    Ok(text.into_owned())
}

/// Whether a file can't be written in this folder for want of space.
pub fn is_disk_full(folder: &Path) -> bool {
    let written = tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(&[0; 64 << 10]));
    written
        .is_err_and(|error| matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded))
}

/// Differs once the file has been changed, replaced or removed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp(Option<(u64, u64, i64, i64)>);

impl Stamp {
    pub fn of(path: &Path) -> Self {
        Self(path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec())))
    }
}

/// Whatever the modes in it are. Nothing may be running in it, as for the next.
pub fn remove_tree(folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder).or_else(|_| {
        let mut waiting = vec![folder.to_owned()];
        while let Some(folder) = waiting.pop() {
            waiting.extend(
                open_up(&folder)
                    .into_iter()
                    .flatten()
                    .filter(|(_, found)| found.is_dir())
                    .map(|(path, _)| path),
            );
        }
        fs::remove_dir_all(folder)
    })
}

/// A folder's entries in order, with the folder made the owner's to read first.
pub fn open_up(folder: &Path) -> io::Result<Vec<(PathBuf, fs::Metadata)>> {
    if folder.symlink_metadata()?.mode() & 0o700 != 0o700 {
        fs::set_permissions(folder, Permissions::from_mode(0o700))?;
    }
    let entry =
        |entry: io::Result<fs::DirEntry>| entry.and_then(|entry| Ok((entry.path(), entry.metadata()?)));
    let mut entries = fs::read_dir(folder)?.map(entry).collect::<io::Result<Vec<_>>>()?;
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

/// The daemon's `PATH` may be one that an assistant cut down.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or("/usr/bin:/bin".into());
    let usual = ["/usr/local/bin", "/opt/homebrew/bin"].map(PathBuf::from);
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute()).chain(usual);
    folders.map(|folder| folder.join(name)).find(|program| program.is_file())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn replacing_keeps_a_link_and_the_mode() {
        let folder = tempfile::tempdir().unwrap();
        let (real, link) = (folder.path().join("real"), folder.path().join("link"));
        fs::write(&real, "old").unwrap();
        fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
        symlink("real", &link).unwrap();
        replace(&link, b"new", 0o600).unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&real).unwrap(), b"new");
        assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
    }

    #[test]
    fn resolving_follows_dangling_links_and_ends_on_loops() {
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().canonicalize().unwrap();
        symlink("sub/../missing", base.join("dangling")).unwrap();
        symlink("loop", base.join("loop")).unwrap();
        for (path, expected) in [
            ("dangling", "missing"),
            ("dangling/x", "missing/x"),
            ("gone/../dangling", "missing"),
            ("gone/.//x/", "gone/x"),
            ("loop", "loop"),
        ] {
            assert_eq!(resolve(&base.join(path)).as_os_str(), base.join(expected), "{path}");
        }
    }

    #[test]
    fn text_is_read_as_editors_save_it() {
        assert_eq!(decode_text(b"\xef\xbb\xbfa").unwrap(), "a");
        assert_eq!(decode_text(b"\xff\xfea\0\xe9\0").unwrap(), "aé");
        assert!(decode_text(b"a\n\xe9").unwrap_err().to_string().contains("line 2"));
    }
}
