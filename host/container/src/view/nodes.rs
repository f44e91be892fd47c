//! The files that the kernel knows in a view. A node stands for one inode under one name, since the gate judges names.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;

use cordon_files::{Kind, Status};
use rustix::io::Errno;

use super::shared_memory::SharedMemory;

pub type NodeId = u64;

pub const ROOT: NodeId = 1;

pub struct Node {
    pub name: Arc<OsStr>,
    /// None once the file has been removed, or another file has taken its name.
    pub parent: Option<NodeId>,
    /// The attributes, as the kernel was last told.
    pub status: Status,
    /// How often the kernel was given it, less what it has forgotten.
    lookups: u64,
    /// Whether the pages that the kernel holds are known to be of that version.
    pub is_cached: bool,
    pub handles: Vec<u64>,
    /// Whether the job itself took its name away. It can then still be opened through `/proc`.
    pub was_unlinked: bool,
    pub was_locked: bool,
    pub shared_memory: Option<Box<SharedMemory>>,
    pub folder: Option<Box<Folder>>,
}

#[derive(Default)]
pub struct Folder {
    pub children: HashMap<Arc<OsStr>, NodeId>,
    /// The names that the kernel was told are not there.
    pub missing: HashSet<OsString>,
    pub watch: Watch,
    /// The listing that is being read.
    pub listing: Option<Arc<Listing>>,
    /// How many of its files were looked up one by one.
    pub lookups: u64,
    pub was_listed: bool,
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub enum Watch {
    #[default]
    NotTried,
    /// Nothing in the folder may then be cached.
    Impossible,
    Watched(i32),
}

pub struct Listing {
    /// The names, in the order of their positions.
    pub entries: Vec<(u64, OsString)>,
    pub is_whole: bool,
}

pub struct Nodes {
    nodes: HashMap<NodeId, Node>,
    /// The watched folders, by watch descriptor.
    pub watched: HashMap<i32, Vec<NodeId>>,
    /// The entries in the temp folder, and the folders that were listed in part. The next job may see those otherwise.
    pub of_this_job: HashSet<NodeId>,
}

impl Node {
    fn new(name: Arc<OsStr>, parent: Option<NodeId>, status: Status) -> Self {
        Self {
            folder: (status.kind == Kind::Folder).then(Box::default),
            lookups: 0,
            is_cached: false,
            handles: Vec::new(),
            was_unlinked: false,
            was_locked: false,
            shared_memory: None,
            name,
            parent,
            status,
        }
    }

    pub fn is(&self, status: &Status) -> bool {
        (self.status.inode, self.status.kind) == (status.inode, status.kind)
    }

    /// Says whether that is another version than the last.
    pub fn update(&mut self, status: Status) -> bool {
        let has_changed = !self.status.is_same_version(&status);
        self.is_cached &= !has_changed;
        self.status = status;
        has_changed
    }
}

impl Nodes {
    pub fn new(root: Status) -> Self {
        let root = Node { lookups: u64::MAX, ..Node::new(OsStr::new("/").into(), None, root) };
        Self { nodes: HashMap::from([(ROOT, root)]), watched: HashMap::new(), of_this_job: HashSet::new() }
    }

    pub fn get(&mut self, id: NodeId) -> Result<&mut Node, Errno> {
        self.nodes.get_mut(&id).ok_or(Errno::STALE)
    }

    pub fn folder(&mut self, id: NodeId) -> Result<&mut Folder, Errno> {
        self.get(id)?.folder.as_deref_mut().ok_or(Errno::NOTDIR)
    }

    pub fn child(&self, parent: NodeId, name: &OsStr) -> Option<NodeId> {
        self.nodes.get(&parent)?.folder.as_ref()?.children.get(name).copied()
    }

    pub fn all(&mut self) -> impl Iterator<Item = (NodeId, &mut Node)> {
        self.nodes.iter_mut().map(|(id, node)| (*id, node))
    }

    /// A stale error has the kernel look the whole path up again.
    pub fn path(&self, mut id: NodeId) -> Result<PathBuf, Errno> {
        let mut names = Vec::with_capacity(16);
        while id != ROOT {
            let node = self.nodes.get(&id).ok_or(Errno::STALE)?;
            names.push(&*node.name);
            id = node.parent.ok_or(if node.was_unlinked { Errno::NOENT } else { Errno::STALE })?;
        }
        let mut path = PathBuf::with_capacity(256);
        path.push("/");
        path.extend(names.into_iter().rev());
        Ok(path)
    }

    /// Gives the node for what was found under a name, and counts that the kernel is told of it.
    pub fn found(&mut self, parent: NodeId, name: &OsStr, status: Status) -> Result<NodeId, Errno> {
        let known = self.child(parent, name).filter(|id| self.nodes[id].is(&status));
        let id = match known {
            Some(id) => id,
            None => {
                // A node's id is shown as its inode number. Git compares the lower half with the one in its index.
                let mut ids = (0..).map(|round: u64| status.inode.1.wrapping_add(round << 32));
                let id =
                    ids.find(|id| *id > ROOT && !self.nodes.contains_key(id)).expect("not all are taken");
                self.folder(parent)?;
                self.nodes.insert(id, Node::new(name.into(), None, status));
                self.attach(id, parent, name)?;
                id
            }
        };
        let node = self.get(id)?;
        node.lookups += 1;
        node.update(status);
        Ok(id)
    }

    pub fn attach(&mut self, id: NodeId, parent: NodeId, name: &OsStr) -> Result<(), Errno> {
        self.detach(parent, name);
        let name: Arc<OsStr> = name.into();
        let folder = self.folder(parent)?;
        folder.missing.remove(&*name);
        folder.children.insert(Arc::clone(&name), id);
        let node = self.get(id)?;
        node.parent = Some(parent);
        node.name = name;
        Ok(())
    }

    pub fn detach(&mut self, parent: NodeId, name: &OsStr) -> Option<NodeId> {
        let id = self.folder(parent).ok()?.children.remove(name)?;
        self.get(id).ok()?.parent = None;
        Some(id)
    }

    /// Gives the watch that is no longer needed, if there is one.
    pub fn forget(&mut self, id: NodeId, lookups: u64) -> Option<i32> {
        let node = self.nodes.get_mut(&id).filter(|_| id != ROOT)?;
        node.lookups = node.lookups.saturating_sub(lookups);
        if node.lookups > 0 {
            return None;
        }
        let node = self.nodes.remove(&id)?;
        node.parent.and_then(|parent| self.detach(parent, &node.name));
        self.of_this_job.remove(&id);
        let folder = node.folder?;
        for child in folder.children.values() {
            self.nodes.entry(*child).and_modify(|child| child.parent = None);
        }
        let Watch::Watched(watch) = folder.watch else { return None };
        let watchers = self.watched.get_mut(&watch)?;
        watchers.retain(|other| *other != id);
        watchers.is_empty().then(|| self.watched.remove(&watch)).map(|_| watch)
    }
}
