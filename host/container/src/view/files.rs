//! The requests about one file: opening, reading, writing, and its attributes.

use std::ffi::OsStr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use cordon_files::{OpenFile, OpenOptions, Opened, Result, Status, Subject};
use fuser::{FopenFlags, INodeNo};
use rustix::fs::Timestamps;
use rustix::io::Errno;

use super::names::Entry;
use super::nodes::{NodeId, ROOT};
use super::shared_memory;
use super::state::{Handle, Shared, State};
use crate::helper::TOUCH_TIME;

/// Each handle takes one of the daemon's descriptors.
const MAX_HANDLES: usize = 8192;

/// Longer than a tick of the clock that stamps files. One that changed more lately may change again and keep its time.
const SETTLED: Duration = Duration::from_millis(20);

/// What `setattr` asks for.
pub struct AttributeChanges {
    pub mode: Option<u32>,
    pub size: Option<u64>,
    pub times: Option<Timestamps>,
}

fn options(flags: i32) -> OpenOptions {
    let access = flags & libc::O_ACCMODE;
    OpenOptions {
        read: access != libc::O_WRONLY,
        write: access != libc::O_RDONLY,
        truncate: flags & libc::O_TRUNC != 0,
        exclusive: flags & libc::O_EXCL != 0,
        ..OpenOptions::default()
    }
}

/// A file that is only written skips the kernel's pages. Each `close` is a request only where the file could be mapped or
/// locked for writing.
fn open_flags(asked: i32, name: &OsStr, file: &OpenFile) -> FopenFlags {
    let options = options(asked);
    let mut flags = FopenFlags::empty();
    flags.set(FopenFlags::FOPEN_NOFLUSH, !(options.read && options.write));
    flags.set(FopenFlags::FOPEN_DIRECT_IO, !options.read || shared_memory::is_database(name, file, asked));
    flags
}

fn as_file(opened: Opened) -> Result<OpenFile> {
    match opened {
        Opened::File(file) => Ok(file),
        Opened::Folder(_) => Err(Errno::STALE.into()),
    }
}

impl Shared {
    /// Every open meets the gate and the host's file as it is now, whatever the kernel has cached.
    pub fn open(&self, state: &mut State, id: NodeId, flags: i32) -> Result<(u64, FopenFlags)> {
        let options = options(flags);
        state.check_room()?;
        if state.nodes.get(id)?.was_unlinked {
            let suits =
                |file: &Arc<OpenFile>| file.readable >= options.read && file.writable >= options.write;
            let file = state.open_files(id).find(suits).filter(|_| !options.truncate).ok_or(Errno::NOENT)?;
            let flags = open_flags(flags, &state.nodes.get(id)?.name, &file);
            return Ok((state.add_handle(id, file)?, flags));
        }
        let path = state.nodes.path(id)?;
        let inode = state.nodes.get(id)?.status.inode;
        let opened = match options.write || options.truncate {
            true => state.gated.session.open(&path, options).and_then(as_file),
            false => state.gated.session.open_known(&path, inode),
        };
        let file = opened.map_err(stale_if_missing)?;
        let node = state.nodes.get(id)?;
        if !node.is(&file.opened_as) {
            return Err(Errno::STALE.into());
        }
        if node.update(file.opened_as) && !options.truncate {
            // Dropping only the attributes waits for nothing.
            let _ = self.notifier.get().map(|notifier| notifier.inval_inode(INodeNo(id), -1, 0));
        }
        let mut flags = open_flags(flags, &node.name, &file);
        flags.set(FopenFlags::FOPEN_KEEP_CACHE, node.is_cached);
        node.is_cached = SystemTime::from(file.opened_as.changed) + SETTLED < SystemTime::now();
        Ok((state.add_handle(id, Arc::new(file))?, flags))
    }

    pub fn create(
        &self,
        state: &mut State,
        parent: NodeId,
        name: &OsStr,
        mode: u32,
        flags: i32,
    ) -> Result<(Entry, u64, FopenFlags)> {
        let options = OpenOptions { create: true, mode: Some(mode & 0o7777), ..options(flags) };
        state.check_room()?;
        let mut created = None;
        let entry = self.make(state, parent, name, |session, path| {
            Ok(created.insert(as_file(session.open(path, options)?)?).opened_as)
        })?;
        let file = created.expect("it was just opened");
        let flags = open_flags(flags, name, &file);
        let handle = state.add_handle(entry.id, Arc::new(file))?;
        Ok((entry, handle, flags))
    }

    pub fn attributes(&self, state: &mut State, id: NodeId) -> Result<Entry> {
        let open = state.open_files(id).next();
        let status = match open {
            Some(file) => file.status()?,
            None if id == ROOT => state.nodes.get(id)?.status,
            None if state.nodes.get(id)?.was_unlinked => Status { links: 0, ..state.nodes.get(id)?.status },
            None => self.status_at(state, &state.nodes.path(id)?).map_err(|_| Errno::STALE)?,
        };
        self.describe(state, id, status)
    }

    pub fn change(
        &self,
        state: &mut State,
        id: NodeId,
        handle: Option<u64>,
        changes: &AttributeChanges,
    ) -> Result<Entry> {
        let is_touch = changes.times.as_ref().is_some_and(|times| times.last_modification == TOUCH_TIME);
        if is_touch && changes.size.is_none() && changes.mode.is_none() {
            return self.attributes(state, id);
        }
        let path = state.nodes.path(id);
        let given =
            handle.and_then(|handle| state.handles.get(&handle)).map(|handle| Arc::clone(&handle.file));
        let open =
            given.or_else(|| state.open_files(id).find(|file| file.writable).filter(|_| path.is_err()));
        let subject = match (&open, &path) {
            (Some(file), _) => Subject::Open(file),
            (None, Ok(path)) => Subject::Path { path, follow: false },
            (None, Err(errno)) => return Err((*errno).into()),
        };
        let session = &state.gated.session;
        let size = changes.size.map(|size| session.set_size(subject, size)).transpose()?;
        let mode = changes.mode.map(|mode| session.set_mode(subject, mode & 0o7777)).transpose()?;
        let times = changes.times.as_ref().map(|times| session.set_times(subject, times)).transpose()?;
        match times.or(mode).or(size) {
            Some(status) => self.describe(state, id, status),
            None => self.attributes(state, id),
        }
    }

    fn describe(&self, state: &mut State, id: NodeId, status: Status) -> Result<Entry> {
        let node = state.nodes.get(id)?;
        if !node.is(&status) {
            return Err(Errno::STALE.into());
        }
        node.update(status);
        let watched = if id == ROOT { Some(ROOT) } else { node.parent };
        // A folder's time tells the kernel whether its listing still holds.
        let is_watched = node.folder.is_none() || self.watch(state, id);
        Ok(Entry { id, status, lasts: self.lifetime(state, watched.filter(|_| is_watched), &status) })
    }

    /// The kernel's word that the last descriptor is closed comes later than the job's end.
    pub fn close_all(&self) {
        let mut state = self.state.lock();
        for Handle { node, .. } in std::mem::take(&mut state.handles).into_values() {
            if let Err(error) = state.write_shared_memory(node) {
                self.errno(&state.gated, error);
            }
            state.nodes.get(node).into_iter().for_each(|node| node.handles.clear());
        }
    }
}

impl State {
    pub fn handle(&self, handle: u64) -> Result<&Handle> {
        Ok(self.handles.get(&handle).ok_or(Errno::BADF)?)
    }

    pub fn read(&mut self, handle: u64, buffer: &mut [u8], offset: u64) -> Result<usize> {
        let Handle { node, file } = self.handles.get(&handle).ok_or(Errno::BADF)?;
        let length = file.read_at(buffer, offset)?;
        let node = self.nodes.get(*node)?;
        if shared_memory::is_named(&node.name) {
            node.shared_memory.get_or_insert_default().serve(&mut buffer[..length], offset);
        }
        Ok(length)
    }

    /// Without an offset, it appends. `is_mapped` means that the kernel writes a page that a program has mapped.
    pub fn write(&mut self, handle: u64, bytes: &[u8], offset: Option<u64>, is_mapped: bool) -> Result<()> {
        let Handle { node, file } = self.handles.get(&handle).ok_or(Errno::BADF)?;
        let node = self.nodes.get(*node)?;
        match (&mut node.shared_memory, offset) {
            (Some(memory), Some(offset)) if is_mapped && !memory.is_full() => {
                memory.take(file, bytes, offset)
            }
            _ => {
                let status = self.gated.session.write(file, bytes, offset)?;
                // If the host has appended too, the kernel has put these bytes at the wrong place in its pages. The
                // watcher then finds the difference.
                if offset.is_some() || status.size == node.status.size + bytes.len() as u64 {
                    node.update(status);
                }
                node.is_cached = false;
            }
        }
        Ok(())
    }

    pub fn write_shared_memory(&mut self, id: NodeId) -> Result<()> {
        let memory = self.nodes.get(id).ok().and_then(|node| node.shared_memory.as_mut());
        memory.map_or(Ok(()), |memory| memory.write_back(&self.gated.session))
    }

    pub fn release(&mut self, handle: u64) -> Option<Handle> {
        let released = self.handles.remove(&handle)?;
        self.nodes.get(released.node).ok()?.handles.retain(|other| *other != handle);
        Some(released)
    }

    fn check_room(&self) -> Result<()> {
        if self.handles.len() < MAX_HANDLES { Ok(()) } else { Err(Errno::NFILE.into()) }
    }

    fn add_handle(&mut self, node: NodeId, file: Arc<OpenFile>) -> Result<u64> {
        self.last_handle += 1;
        self.nodes.get(node)?.handles.push(self.last_handle);
        self.handles.insert(self.last_handle, Handle { node, file });
        Ok(self.last_handle)
    }

    fn open_files(&mut self, id: NodeId) -> impl Iterator<Item = Arc<OpenFile>> + '_ {
        let handles = &self.handles;
        let opened = self.nodes.get(id).into_iter().flat_map(|node| &node.handles);
        opened.filter_map(|handle| Some(Arc::clone(&handles.get(handle)?.file)))
    }
}

/// The kernel then looks the name up again, and may go on to make the file.
fn stale_if_missing(error: cordon_files::Error) -> cordon_files::Error {
    match error {
        cordon_files::Error::System(Errno::NOENT | Errno::ISDIR | Errno::LOOP) => Errno::STALE.into(),
        other => other,
    }
}
