//! The files of a ZIP archive, held in memory.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use anyhow::Result;
use cordon_skills::contents::{Contents, Node};
use cordon_skills::tree;

pub struct Archive {
    nodes: BTreeMap<String, Node>,
    files: BTreeMap<String, Vec<u8>>,
}

impl Archive {
    pub fn open(bytes: &[u8]) -> Result<Self> {
        let mut zip = zip::ZipArchive::new(Cursor::new(bytes))?;
        tree::check_size(zip.len() / 2, 0)?;
        let mut archive = Self { nodes: BTreeMap::new(), files: BTreeMap::new() };
        let mut total = 0;
        for index in 0..zip.len() {
            let mut entry = zip.by_index(index)?;
            let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
            let path = name.trim_start_matches("./").to_owned();
            let is_inner_folder = entry.is_dir() && !tree::leaves_folder(path.trim_end_matches('/'));
            if is_inner_folder || path.is_empty() || path.starts_with("__MACOSX/") {
                continue;
            }
            // The size that it states may be false.
            let mut content = Vec::new();
            total += entry.by_ref().take(tree::MAX_SIZE + 1 - total).read_to_end(&mut content)? as u64;
            tree::check_size(archive.nodes.len() + 1, total)?;
            let executable = entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0);
            let node = match entry.is_symlink() {
                true => Node::Link(String::from_utf8_lossy(&content).into()),
                false => Node::File { size: content.len() as u64, executable },
            };
            archive.nodes.insert(path.clone(), node);
            archive.files.insert(path, content);
        }
        Ok(archive)
    }
}

impl Contents for Archive {
    fn nodes(&self) -> &BTreeMap<String, Node> {
        &self.nodes
    }

    fn read(&self, files: &[&str]) -> Result<Vec<Vec<u8>>> {
        Ok(files.iter().map(|file| self.files[*file].clone()).collect())
    }
}
