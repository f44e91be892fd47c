//! A skill's files, and their form in a package: a tar archive that is the same for the same files.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use cordon_policy::text;

/// For one skill. The largest in the best-known collections has 6 MB in 83 files.
pub const MAX_SIZE: u64 = 64 << 20;
pub const MAX_FILES: usize = 5000;

const MAX_PATH: usize = 1000;
const BLOCK: usize = 512;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct File {
    pub content: Vec<u8>,
    pub executable: bool,
}

/// By paths that have passed [`check_path`].
pub type Tree = BTreeMap<String, File>;

impl File {
    pub fn plain(content: impl Into<Vec<u8>>) -> Self {
        Self { content: content.into(), executable: false }
    }

    /// None for a binary file. What isn't valid in its encoding is replaced.
    pub fn text(&self) -> Option<String> {
        let text = encoding_rs::UTF_8.decode(&self.content).0.into_owned();
        (!text.contains('\0')).then_some(text)
    }
}

pub fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// In lower case, and empty if there is none.
pub fn extension_of(path: &str) -> String {
    name_of(path).rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default()
}

pub fn leaves_folder(path: &str) -> bool {
    path.split(['/', '\\']).any(|part| ["", ".", ".."].contains(&part))
}

pub fn check_path(path: &str) -> Result<()> {
    let shown = text::line(path, 200);
    ensure!(!leaves_folder(path), "the path `{shown}` leaves its folder");
    ensure!(text::is_plain(path), "the path `{shown}` holds control or invisible characters");
    ensure!(
        path.len() <= MAX_PATH && path.split('/').all(|part| part.len() <= 255),
        "the path `{shown}` is too long"
    );
    Ok(())
}

pub fn check_size(files: usize, size: u64) -> Result<()> {
    ensure!(files <= MAX_FILES, "it has more than {MAX_FILES} files, which is the most for a skill");
    ensure!(size <= MAX_SIZE, "it is larger than {}MiB, which is the most for a skill", MAX_SIZE >> 20);
    Ok(())
}

pub fn pack(tree: &Tree) -> Result<Vec<u8>> {
    // Each file takes a header and is padded to a block, and two blocks end the archive.
    let size: usize = tree.values().map(|file| file.content.len() + 2 * BLOCK).sum();
    let mut archive = tar::Builder::new(Vec::with_capacity(size + 2 * BLOCK));
    for (path, file) in tree {
        let mut header = tar::Header::new_gnu();
        header.set_size(file.content.len() as u64);
        header.set_mode(if file.executable { 0o755 } else { 0o644 });
        archive.append_data(&mut header, path, file.content.as_slice())?;
    }
    Ok(archive.into_inner()?)
}

pub fn unpack(archive: &[u8]) -> Result<Tree> {
    let mut tree = Tree::new();
    let mut size = 0;
    for entry in tar::Archive::new(archive).entries()? {
        let mut entry = entry?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).trim_start_matches("./").to_owned();
        match entry.header().entry_type() {
            tar::EntryType::Directory | tar::EntryType::XGlobalHeader => continue,
            tar::EntryType::Regular => check_path(&path)?,
            _ => bail!("`{}` is a link or a special file", text::line(&path, 200)),
        }
        size = entry.size().saturating_add(size);
        check_size(tree.len() + 1, size)?;
        let content = Vec::with_capacity(archive.len().min(entry.size() as usize));
        let mut file = File { content, executable: entry.header().mode()? & 0o111 != 0 };
        entry.read_to_end(&mut file.content)?;
        ensure!(tree.insert(path.clone(), file).is_none(), "it has `{path}` twice");
    }
    for path in tree.keys() {
        let mut folders = path.match_indices('/').map(|(at, _)| &path[..at]);
        ensure!(
            !folders.any(|folder| tree.contains_key(folder)),
            "`{path}` is inside something that is a file"
        );
    }
    Ok(tree)
}

/// The file must not exist yet. One that can't be written whole, as on a full disk, is not left behind.
pub fn write_file(folder: &Path, path: &str, file: &File) -> Result<()> {
    let path = folder.join(path);
    let mode = if file.executable { 0o755 } else { 0o644 };
    let create = || fs::File::options().write(true).create_new(true).mode(mode).open(&path);
    let create_with_folder = || fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| create());
    let write = || {
        let mut created = create().or_else(|_| create_with_folder())?;
        created.write_all(&file.content).inspect_err(|_| drop(fs::remove_file(&path)))
    };
    write().with_context(|| format!("can't write {}", path.display()))
}
