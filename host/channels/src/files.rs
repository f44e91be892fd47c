//! The files in a channel's folders. A container can make links there, so none is followed out of them.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use cordon_home::files;
use cordon_policy::{Capability, text};
use cordon_protocol::channel::ChannelId;
use cordon_protocol::project::{File, FileQuery, Listed, Listing, Save};
use cordon_protocol::{Digest, Error};

use crate::{Channels, Result};

const MAX_FILE: u64 = 8 << 20;
const MAX_ENTRIES: usize = 5000;

struct Located {
    root: Dir,
    below: PathBuf,
    /// The path as the window names it.
    path: String,
    is_writable: bool,
}

fn version_of(content: &[u8]) -> String {
    Digest::of(content).hex()[..32].into()
}

impl Located {
    fn failed(&self, doing: &str, error: io::Error) -> Error {
        let path = text::line(&self.path, 300);
        match error.kind() {
            ErrorKind::NotFound => Error::not_found(format!("{path} doesn't exist")),
            _ => Error::invalid(format!("can't {doing} {path}: {error}")),
        }
    }

    fn read(&self) -> io::Result<Vec<u8>> {
        let nonblocking = rustix::fs::OFlags::NONBLOCK.bits() as i32;
        let file =
            self.root.open_with(&self.below, OpenOptions::new().read(true).custom_flags(nonblocking))?;
        let about = file.metadata()?;
        let mut content = Vec::new();
        if !about.is_file() {
            let why = if about.is_dir() { "it is a folder" } else { "it is not a regular file" };
            return Err(io::Error::other(why));
        } else if about.len() > MAX_FILE
            || file.take(MAX_FILE + 1).read_to_end(&mut content)? as u64 > MAX_FILE
        {
            return Err(io::Error::other("it has more than 8MiB\n  use a terminal for it"));
        }
        Ok(content)
    }

    /// Replaces the file in one step, and keeps its mode.
    fn write(&self, content: &[u8]) -> io::Result<()> {
        let new =
            self.below.with_file_name(format!("{}{}", files::UNFINISHED, uuid::Uuid::new_v4().simple()));
        let old = self.root.metadata(&self.below).ok().map(|old| old.permissions());
        if old.as_ref().is_some_and(|old| old.readonly()) {
            return Err(io::Error::other("it is read-only\n  allow it with: chmod u+w"));
        }
        self.root.create_dir_all(new.parent().unwrap_or(Path::new("")))?;
        let mut file = self.root.open_with(&new, OpenOptions::new().write(true).create_new(true))?;
        let written = old
            .map_or(Ok(()), |old| file.set_permissions(old))
            .and_then(|()| file.write_all(content))
            .and_then(|()| file.sync_all())
            .and_then(|()| self.root.rename(&new, &self.root, &self.below));
        written.inspect_err(|_| drop(self.root.remove_file(&new)))
    }
}

impl Channels {
    fn locate(&self, id: ChannelId, given: &str) -> Result<Located> {
        let checkout = self.record(id)?.project.checkout;
        let user = &self.services.home.user;
        let granted = self.grants_of(id).into_iter().filter_map(|grant| {
            let (Capability::Read(path) | Capability::Write(path)) = &grant else { return None };
            let base = path.locate(user, Some(&checkout), false)?.base;
            let is_plain_path = !path.has_wildcards() && files::resolve(&base) == base;
            is_plain_path.then_some((base, matches!(grant, Capability::Write(_))))
        });
        let path = files::resolve(&checkout.join(given));
        let holders = granted.chain([(checkout.clone(), true)]).filter(|(root, _)| path.starts_with(root));
        let (mut root, is_writable) = holders.max_by_key(|(_, is_writable)| *is_writable).ok_or_else(|| {
            Error::invalid(format!(
                "{} is outside this channel's folders\n  add one with: cordon channel grant {id} read:FOLDER",
                text::line(given, 300)
            ))
        })?;
        if root.is_file() {
            root.pop();
        }
        let below = path.strip_prefix(&root).ok().filter(|below| !below.as_os_str().is_empty());
        Ok(Located {
            root: Dir::open_ambient_dir(&root, cap_std::ambient_authority())
                .map_err(|error| Error::not_found(format!("can't open {}: {error}", root.display())))?,
            below: below.unwrap_or(Path::new(".")).into(),
            path: path.strip_prefix(&checkout).unwrap_or(&path).to_string_lossy().into(),
            is_writable,
        })
    }

    pub fn list_folder(&self, id: ChannelId, path: &str) -> Result<Listing> {
        let folder = self.locate(id, path)?;
        let listed = folder.root.read_dir(&folder.below).map_err(|error| folder.failed("list", error))?;
        let describe = |entry: cap_std::fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let kind = entry.file_type().ok()?;
            let is_folder =
                kind.is_dir() || kind.is_symlink() && folder.root.is_dir(folder.below.join(&name));
            (name != ".git").then(|| Listed { name, is_folder, is_link: kind.is_symlink() })
        };
        let mut entries: Vec<_> = listed.flatten().filter_map(describe).take(MAX_ENTRIES + 1).collect();
        let truncated = entries.len() > MAX_ENTRIES;
        entries.truncate(MAX_ENTRIES);
        entries.sort_by_cached_key(|entry| (!entry.is_folder, entry.name.to_lowercase()));
        Ok(Listing { entries, truncated })
    }

    pub fn read_file(&self, id: ChannelId, query: &FileQuery) -> Result<File> {
        let file = self.locate(id, &query.path)?;
        let content = file.read().map_err(|error| file.failed("open", error))?;
        let version = version_of(&content);
        let text = String::from_utf8(content).ok().filter(|text| !text.contains('\0'));
        let text = text.ok_or_else(|| file.failed("open", io::Error::other("it is not UTF-8 text")))?;
        let text = Some(text).filter(|_| query.version.as_ref() != Some(&version));
        Ok(File { path: file.path, version, writable: file.is_writable, text })
    }

    pub fn save_file(&self, id: ChannelId, Save { path, text, version }: Save) -> Result<File> {
        let file = self.locate(id, &path)?;
        if !file.is_writable {
            return Err(file.failed("save", io::Error::other("this channel may only read its folder")));
        } else if text.len() as u64 > MAX_FILE {
            return Err(file.failed("save", io::Error::other("it would have more than 8MiB")));
        }
        let current = match file.read() {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            read => Some(version_of(&read.map_err(|error| file.failed("save", error))?)),
        };
        if current != version {
            let what = match (current, version) {
                (None, _) => "was deleted",
                (_, None) => "exists already",
                _ => "has changed on disk",
            };
            let path = text::line(&file.path, 300);
            return Err(Error::conflict(format!("{path} {what}, so nothing was saved")));
        }
        file.write(text.as_bytes()).map_err(|error| file.failed("save", error))?;
        Ok(File { path: file.path, version: version_of(text.as_bytes()), writable: true, text: None })
    }
}
