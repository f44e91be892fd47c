//! The files of a repository, an archive or a folder in which skills are looked for.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::tree::{self, File, Tree};

/// The most that a whole repository or archive may have.
pub const MAX_SIZE: u64 = 512 << 20;
pub const MAX_ENTRIES: usize = 200_000;

/// Names that tools make, for this machine alone.
const MADE: [&str; 4] = ["node_modules", "__pycache__", ".venv", ".DS_Store"];

/// Completes "it is …".
pub const SUBMODULE: &str = "a submodule that was not fetched";

#[derive(Clone)]
pub enum Node {
    File {
        size: u64,
        executable: bool,
    },
    Link(String),
    /// Completes "it is …".
    Other(&'static str),
}

/// A source's files, which are read only when they are wanted.
pub trait Contents: Send + Sync {
    fn nodes(&self) -> &BTreeMap<String, Node>;
    fn read(&self, files: &[&str]) -> Result<Vec<Vec<u8>>>;

    /// Fetches the file in Git LFS, of `size` bytes, whose pointer is at `path`.
    fn read_large(&self, _path: &str, _pointer: &[u8], _size: u64) -> Result<Vec<u8>> {
        bail!("install it from its repository, or from a clone after `git lfs pull`")
    }

    /// The folders that have the files of submodules.
    fn submodules(&self) -> Vec<&str> {
        Vec::new()
    }
}

/// A source as its own commit has it, without what is fetched from elsewhere: submodules and large files.
pub struct Committed<'a> {
    whole: &'a dyn Contents,
    nodes: BTreeMap<String, Node>,
}

impl<'a> Committed<'a> {
    pub fn of(whole: &'a dyn Contents) -> Self {
        let submodules = whole.submodules();
        let mut nodes = whole.nodes().clone();
        nodes
            .retain(|path, _| !submodules.iter().any(|submodule| path.starts_with(&format!("{submodule}/"))));
        nodes.extend(submodules.into_iter().map(|path| (path.into(), Node::Other(SUBMODULE))));
        Self { whole, nodes }
    }
}

impl Contents for Committed<'_> {
    fn nodes(&self) -> &BTreeMap<String, Node> {
        &self.nodes
    }

    fn read(&self, files: &[&str]) -> Result<Vec<Vec<u8>>> {
        self.whole.read(files)
    }
}

/// A folder on this machine, as it is now.
pub struct Folder {
    root: PathBuf,
    nodes: BTreeMap<String, Node>,
}

impl Folder {
    pub fn read(root: &Path) -> Result<Self> {
        let mut nodes = BTreeMap::new();
        let mut waiting = vec![String::new()];
        while let Some(prefix) = waiting.pop() {
            let folder = root.join(&prefix);
            for entry in fs::read_dir(&folder).with_context(|| format!("can't read {}", folder.display()))? {
                let entry = entry?;
                let name = entry.file_name();
                let kind = entry.file_type()?;
                let path = format!("{prefix}{}", name.to_string_lossy());
                let node = match name.to_str() {
                    Some(".git") => continue,
                    None => Node::Other("named in another encoding than UTF-8"),
                    Some(name) if MADE.contains(&name) => Node::Other("made by a tool"),
                    _ if kind.is_dir() => {
                        waiting.push(path + "/");
                        continue;
                    }
                    _ if kind.is_symlink() => {
                        Node::Link(fs::read_link(entry.path())?.to_string_lossy().into())
                    }
                    _ if kind.is_file() => {
                        let metadata = entry.metadata()?;
                        Node::File { size: metadata.len(), executable: is_executable(&metadata) }
                    }
                    _ => Node::Other("a device, pipe or socket"),
                };
                nodes.insert(path, node);
                ensure!(
                    nodes.len() <= MAX_ENTRIES,
                    "it has more than {MAX_ENTRIES} files; name the skill's own folder"
                );
            }
        }
        Ok(Self { root: root.into(), nodes })
    }

    /// The submodules that its `.gitmodules` lists, and that have no files yet.
    pub fn empty_submodules(&self) -> Vec<String> {
        let listed = read(&self.root.join(".gitmodules")).unwrap_or_default();
        let listed = String::from_utf8_lossy(&listed);
        let paths = listed
            .lines()
            .filter_map(|line| line.trim().strip_prefix("path")?.trim_start().strip_prefix('='));
        let is_empty = |path: &&str| !self.nodes.keys().any(|file| file.starts_with(&format!("{path}/")));
        paths.map(str::trim).filter(is_empty).map(Into::into).collect()
    }

    /// All of a folder that is the user's own, whose links to files may lead anywhere.
    pub fn read_own(root: &Path) -> Result<Tree> {
        let mut tree = Tree::new();
        let mut size = 0;
        for (path, node) in if root.is_dir() { Self::read(root)?.nodes } else { BTreeMap::new() } {
            let is_wanted = |found: &fs::Metadata| found.is_file() && !matches!(node, Node::Other(_));
            let Some(metadata) = root.join(&path).metadata().ok().filter(is_wanted) else { continue };
            size += metadata.len();
            tree::check_path(&path).and(tree::check_size(tree.len() + 1, size))?;
            let content = read(&root.join(&path))?;
            tree.insert(path, File { content, executable: is_executable(&metadata) });
        }
        Ok(tree)
    }
}

impl Contents for Folder {
    fn nodes(&self) -> &BTreeMap<String, Node> {
        &self.nodes
    }

    fn read(&self, files: &[&str]) -> Result<Vec<Vec<u8>>> {
        files.iter().map(|file| read(&self.root.join(file))).collect()
    }
}

fn is_executable(metadata: &fs::Metadata) -> bool {
    metadata.permissions().mode() & 0o111 != 0
}

fn read(path: &Path) -> Result<Vec<u8>> {
    cordon_home::files::read_bounded(path, tree::MAX_SIZE)
        .with_context(|| format!("can't read {}", path.display()))
}
