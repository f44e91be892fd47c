//! The FUSE protocol, as a thin face of the view's operations.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::SystemTime;

use cordon_files::{Kind, Session, Status, Subject, Time};
use fuser::{
    AccessFlags, BsdFileFlags, Errno, FileAttr, FileHandle, FileType, Filesystem, Generation, INodeNo,
    InitFlags, KernelConfig, LockOwner, OpenFlags, Owner, RenameFlags, ReplyAttr, ReplyCreate, ReplyData,
    ReplyDirectoryPlus, ReplyEmpty, ReplyEntry, ReplyLock, ReplyOpen, ReplyStatfs, ReplyWrite, Request,
    RequestId, TimeOrNow, WriteFlags,
};
use rustix::fs::{Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};

use super::files::AttributeChanges;
use super::locks::{self, Lock};
use super::names::Entry;
use super::state::{Shared, State};

const MAX_WRITE: u32 = 1 << 20;

/// A node's id is used again only after the kernel has forgotten it.
const GENERATION: Generation = Generation(0);

pub struct Requests {
    pub shared: Arc<Shared>,
    pub locks: mpsc::Sender<locks::Request>,
}

/// Answers with the value of an operation, or with its error.
macro_rules! answer {
    ($reply:ident, $outcome:expr, |$value:pat_param| $success:expr) => {
        match $outcome {
            Ok($value) => $success,
            Err(errno) => $reply.error(errno),
        }
    };
}

impl Requests {
    fn attributes(&self, Entry { id, status, .. }: &Entry) -> FileAttr {
        FileAttr {
            ino: INodeNo(*id),
            size: status.size,
            blocks: status.blocks,
            atime: status.accessed.into(),
            mtime: status.modified.into(),
            ctime: status.changed.into(),
            crtime: SystemTime::UNIX_EPOCH,
            kind: match status.kind {
                Kind::File => FileType::RegularFile,
                Kind::Folder => FileType::Directory,
                Kind::Link => FileType::Symlink,
                Kind::Pipe => FileType::NamedPipe,
                Kind::Socket => FileType::Socket,
                Kind::Device => FileType::CharDevice,
            },
            perm: status.mode as u16,
            nlink: status.links as u32,
            uid: self.shared.owner.0,
            gid: self.shared.owner.1,
            rdev: 0,
            blksize: 4096,
            flags: 0,
        }
    }

    fn make(
        &self,
        parent: INodeNo,
        name: &OsStr,
        reply: ReplyEntry,
        create: impl FnOnce(&Session, &Path) -> cordon_files::Result<Status>,
    ) {
        let made = self.shared.answer(|state| self.shared.make(state, parent.0, name, create));
        answer!(reply, made, |entry| reply.entry(&entry.lasts, &self.attributes(&entry), GENERATION));
        self.settle();
    }

    fn change(&self, reply: ReplyEmpty, change: impl FnOnce(&mut State) -> cordon_files::Result<()>) {
        answer!(reply, self.shared.answer(change), |()| reply.ok());
        self.settle();
    }

    /// The program has its answer by now, and goes on meanwhile.
    fn settle(&self) {
        let session = Arc::clone(&self.shared.state.lock().gated.session);
        session.settle();
    }

    fn lock(
        &self,
        handle: FileHandle,
        owner: LockOwner,
        kind: i32,
        range: Option<(u64, u64)>,
    ) -> Result<Lock, Errno> {
        self.shared.answer(|state| {
            let open = state.handle(handle.0)?;
            let lock = Lock {
                node: open.node,
                handle: handle.0,
                file: Arc::clone(&open.file),
                owner: owner.0,
                kind,
                range,
            };
            state.nodes.get(lock.node)?.was_locked = true;
            Ok(lock)
        })
    }

    /// A reply that is dropped unanswered gives the program an error.
    fn pass_to_locks(&self, request: locks::Request) {
        let _ = self.locks.send(request);
    }
}

impl Drop for Requests {
    /// Whatever ends this thread, no program may be left waiting for it.
    fn drop(&mut self) {
        self.shared.notices.close();
    }
}

impl Filesystem for Requests {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> io::Result<()> {
        let needed = InitFlags::FUSE_POSIX_LOCKS
            | InitFlags::FUSE_FLOCK_LOCKS
            | InitFlags::FUSE_ATOMIC_O_TRUNC
            | InitFlags::FUSE_AUTO_INVAL_DATA
            | InitFlags::FUSE_DO_READDIRPLUS
            | InitFlags::FUSE_PARALLEL_DIROPS
            | InitFlags::FUSE_NO_OPENDIR_SUPPORT;
        config
            .add_capabilities(needed)
            .map_err(|lacking| io::Error::other(format!("the kernel lacks {lacking:?}")))?;
        let _ = (config.set_max_write(MAX_WRITE), config.set_max_background(64));
        Ok(())
    }

    fn interrupt(&self, _: &Request, id: RequestId) -> Result<(), Errno> {
        self.pass_to_locks(locks::Request::Interrupt(id));
        Ok(())
    }

    fn lookup(&self, request: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        let found = self.shared.answer(|state| self.shared.look_up(state, parent.0, name, request.pid()));
        answer!(reply, found, |entry| reply.entry(&entry.lasts, &self.attributes(&entry), GENERATION));
    }

    fn forget(&self, _: &Request, node: INodeNo, lookups: u64) {
        self.shared
            .state
            .lock()
            .nodes
            .forget(node.0, lookups)
            .inspect(|watch| self.shared.watcher.remove(*watch));
    }

    fn getattr(&self, _: &Request, node: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        let found = self.shared.answer(|state| self.shared.attributes(state, node.0));
        answer!(reply, found, |entry| reply.attr(&entry.lasts, &self.attributes(&entry)));
    }

    fn setattr(
        &self,
        _: &Request,
        node: INodeNo,
        mode: Option<u32>,
        user: Option<u32>,
        group: Option<u32>,
        size: Option<u64>,
        accessed: Option<TimeOrNow>,
        modified: Option<TimeOrNow>,
        _: Option<SystemTime>,
        handle: Option<FileHandle>,
        _: Option<SystemTime>,
        _: Option<SystemTime>,
        _: Option<SystemTime>,
        _: Option<BsdFileFlags>,
        _: bool,
        reply: ReplyAttr,
    ) {
        let owner = self.shared.owner;
        if (user.unwrap_or(owner.0), group.unwrap_or(owner.1)) != owner {
            return reply.error(Errno::EPERM);
        }
        let time = |time| match time {
            Some(TimeOrNow::SpecificTime(time)) => Time::from(time).into(),
            Some(TimeOrNow::Now) => Timespec { tv_sec: 0, tv_nsec: UTIME_NOW },
            None => Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
        };
        let times = accessed
            .or(modified)
            .map(|_| Timestamps { last_access: time(accessed), last_modification: time(modified) });
        let changes = AttributeChanges { mode, size, times };
        let changed = self
            .shared
            .answer(|state| self.shared.change(state, node.0, handle.map(|handle| handle.0), &changes));
        answer!(reply, changed, |entry| reply.attr(&entry.lasts, &self.attributes(&entry)));
        self.settle();
    }

    fn readlink(&self, _: &Request, node: INodeNo, reply: ReplyData) {
        let target = self.shared.answer(|state| state.gated.session.read_link(&state.nodes.path(node.0)?));
        answer!(reply, target, |target| reply.data(target.as_os_str().as_encoded_bytes()));
    }

    fn mknod(
        &self,
        _: &Request,
        parent: INodeNo,
        name: &OsStr,
        mode: u32,
        _: u32,
        _: u32,
        _: Owner,
        reply: ReplyEntry,
    ) {
        let kind = rustix::fs::FileType::from_raw_mode(mode).into();
        self.make(parent, name, reply, |session, path| session.create_special(path, kind, mode & 0o7777));
    }

    fn mkdir(
        &self,
        _: &Request,
        parent: INodeNo,
        name: &OsStr,
        mode: u32,
        _: u32,
        _: Owner,
        reply: ReplyEntry,
    ) {
        self.make(parent, name, reply, |session, path| session.create_folder(path, Some(mode & 0o1777)));
    }

    fn symlink(
        &self,
        _: &Request,
        parent: INodeNo,
        name: &OsStr,
        target: &Path,
        _: Owner,
        reply: ReplyEntry,
    ) {
        self.make(parent, name, reply, |session, path| session.create_link(path, target));
    }

    fn link(&self, _: &Request, _: INodeNo, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        self.make(parent, name, reply, |session, path| Err(session.refuse_hard_link(path)));
    }

    fn unlink(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        self.change(reply, |state| state.remove(parent.0, name, false));
    }

    fn rmdir(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        self.change(reply, |state| state.remove(parent.0, name, true));
    }

    fn rename(
        &self,
        _: &Request,
        parent: INodeNo,
        name: &OsStr,
        new_parent: INodeNo,
        new_name: &OsStr,
        flags: RenameFlags,
        _: Option<Owner>,
        reply: ReplyEmpty,
    ) {
        if !RenameFlags::RENAME_NOREPLACE.contains(flags) {
            return reply.error(Errno::EINVAL);
        }
        self.change(reply, |state| {
            state.rename((parent.0, name), (new_parent.0, new_name), !flags.is_empty())
        });
    }

    fn open(&self, _: &Request, node: INodeNo, flags: OpenFlags, _: bool, reply: ReplyOpen) {
        let opened = self.shared.answer(|state| self.shared.open(state, node.0, flags.0));
        answer!(reply, opened, |(handle, flags)| reply.opened(FileHandle(handle), flags));
        (flags.0 & libc::O_TRUNC != 0).then(|| self.settle());
    }

    fn create(
        &self,
        _: &Request,
        parent: INodeNo,
        name: &OsStr,
        mode: u32,
        _: u32,
        flags: i32,
        _: bool,
        _: Owner,
        reply: ReplyCreate,
    ) {
        let created = self.shared.answer(|state| self.shared.create(state, parent.0, name, mode, flags));
        answer!(reply, created, |(entry, handle, flags)| {
            reply.created(&entry.lasts, &self.attributes(&entry), GENERATION, FileHandle(handle), flags)
        });
        self.settle();
    }

    fn read(
        &self,
        _: &Request,
        _: INodeNo,
        handle: FileHandle,
        offset: u64,
        size: u32,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyData,
    ) {
        thread_local!(static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
        BUFFER.with_borrow_mut(|buffer| {
            buffer.resize(buffer.len().max(size as usize), 0);
            let read = self.shared.answer(|state| state.read(handle.0, &mut buffer[..size as usize], offset));
            answer!(reply, read, |length| reply.data(&buffer[..length]));
        });
    }

    fn write(
        &self,
        _: &Request,
        _: INodeNo,
        handle: FileHandle,
        offset: u64,
        bytes: &[u8],
        how: WriteFlags,
        flags: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyWrite,
    ) {
        let is_mapped = how.contains(WriteFlags::FUSE_WRITE_CACHE);
        let offset = (is_mapped || flags.0 & libc::O_APPEND == 0).then_some(offset);
        let written = self.shared.answer(|state| state.write(handle.0, bytes, offset, is_mapped));
        answer!(reply, written, |()| reply.written(bytes.len() as u32));
        self.settle();
    }

    fn fallocate(
        &self,
        _: &Request,
        _: INodeNo,
        handle: FileHandle,
        offset: u64,
        length: u64,
        mode: i32,
        reply: ReplyEmpty,
    ) {
        if mode != 0 {
            return reply.error(Errno::EOPNOTSUPP);
        }
        self.change(reply, |state| {
            let file = &state.handle(handle.0)?.file;
            let end = offset.saturating_add(length);
            (end > file.status()?.size)
                .then(|| state.gated.session.set_size(Subject::Open(file), end))
                .transpose()
                .map(drop)
        });
    }

    fn flush(&self, _: &Request, node: INodeNo, _: FileHandle, owner: LockOwner, reply: ReplyEmpty) {
        if self.shared.state.lock().nodes.get(node.0).is_ok_and(|node| node.was_locked) {
            return self.pass_to_locks(locks::Request::Closed { node: node.0, owner: owner.0, reply });
        }
        self.change(reply, |state| state.write_shared_memory(node.0));
    }

    fn release(
        &self,
        _: &Request,
        node: INodeNo,
        handle: FileHandle,
        _: OpenFlags,
        _: Option<LockOwner>,
        _: bool,
        reply: ReplyEmpty,
    ) {
        reply.ok();
        let _ = self.shared.answer(|state| {
            if state.nodes.get(node.0).is_ok_and(|node| node.was_locked) {
                self.pass_to_locks(locks::Request::Released { handle: handle.0 });
            }
            state.release(handle.0);
            state.write_shared_memory(node.0)
        });
    }

    fn fsync(&self, _: &Request, node: INodeNo, handle: FileHandle, data_only: bool, reply: ReplyEmpty) {
        self.change(reply, |state| {
            state.write_shared_memory(node.0).and_then(|()| state.handle(handle.0)?.file.sync(data_only))
        });
    }

    /// With this answer the kernel opens folders by itself from then on, and keeps their listings.
    fn opendir(&self, _: &Request, _: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        reply.error(Errno::ENOSYS);
    }

    fn readdirplus(
        &self,
        _: &Request,
        node: INodeNo,
        _: FileHandle,
        after: u64,
        mut reply: ReplyDirectoryPlus,
    ) {
        let room = reply.remaining_capacity();
        let listed = self.shared.answer(|state| {
            self.shared.list(state, node.0, after, room, |position, name, entry| {
                let _ = reply.add(
                    INodeNo(entry.id),
                    position,
                    name,
                    &entry.lasts,
                    &self.attributes(entry),
                    GENERATION,
                );
            })
        });
        answer!(reply, listed, |()| reply.ok());
    }

    fn fsyncdir(&self, _: &Request, node: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        self.change(reply, |state| state.gated.session.sync_folder(&state.nodes.path(node.0)?));
    }

    fn statfs(&self, _: &Request, node: INodeNo, reply: ReplyStatfs) {
        let found = self.shared.answer(|state| {
            let path = state.on_host(&state.nodes.path(node.0).unwrap_or("/".into()));
            Ok(path
                .ancestors()
                .find_map(|path| rustix::fs::statvfs(path).ok())
                .ok_or(rustix::io::Errno::NOENT)?)
        });
        answer!(reply, found, |disk| {
            let block = disk.f_frsize as u32;
            let name = disk.f_namemax as u32;
            reply.statfs(
                disk.f_blocks,
                disk.f_bfree,
                disk.f_bavail,
                disk.f_files,
                disk.f_ffree,
                block,
                name,
                block,
            )
        });
    }

    fn access(&self, _: &Request, node: INodeNo, mask: AccessFlags, reply: ReplyEmpty) {
        answer!(reply, self.shared.answer(|state| state.check_access(node.0, mask.bits() as u32)), |()| {
            reply.ok()
        });
    }

    fn getlk(
        &self,
        _: &Request,
        _: INodeNo,
        handle: FileHandle,
        owner: LockOwner,
        first: u64,
        last: u64,
        kind: i32,
        _: u32,
        reply: ReplyLock,
    ) {
        let lock = self.lock(handle, owner, kind, Some((first, last)));
        answer!(reply, lock, |lock| self.pass_to_locks(locks::Request::Test { lock, reply }));
    }

    fn setlk(
        &self,
        request: &Request,
        _: INodeNo,
        handle: FileHandle,
        owner: LockOwner,
        first: u64,
        last: u64,
        kind: i32,
        _: u32,
        waits: bool,
        reply: ReplyEmpty,
    ) {
        let lock = self.lock(handle, owner, kind, Some((first, last)));
        let id = request.request_id();
        answer!(reply, lock, |lock| self.pass_to_locks(locks::Request::Set { lock, waits, id, reply }));
    }

    fn flock(
        &self,
        request: &Request,
        _: INodeNo,
        handle: FileHandle,
        owner: LockOwner,
        kind: i32,
        _: u32,
        waits: bool,
        reply: ReplyEmpty,
    ) {
        let lock = self.lock(handle, owner, kind, None);
        let id = request.request_id();
        answer!(reply, lock, |lock| self.pass_to_locks(locks::Request::Set { lock, waits, id, reply }));
    }
}
