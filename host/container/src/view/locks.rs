//! Takes a job's file locks on the host, so that they hold against the host's programs too.
//!
//! Whoever gets a lock must see all that its last holder wrote. Dropping the kernel's caches for that can wait for other
//! requests, so locks have a thread of their own.

use std::collections::HashMap;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use cordon_files::OpenFile;
use fuser::{Errno, ReplyEmpty, ReplyLock, RequestId};
use rustix::fs::FlockOperation;

use super::nodes::NodeId;
use super::notices::Batch;
use super::shared_memory;
use super::state::Shared;

/// A lock that is waited for is tried again this often.
const RETRY: Duration = Duration::from_millis(2);

pub enum Request {
    Set {
        lock: Lock,
        waits: bool,
        id: RequestId,
        reply: ReplyEmpty,
    },
    Test {
        lock: Lock,
        reply: ReplyLock,
    },
    /// A process has closed a descriptor, which ends all its record locks on that file.
    Closed {
        node: NodeId,
        owner: u64,
        reply: ReplyEmpty,
    },
    /// The last descriptor of an open file is closed.
    Released {
        handle: u64,
    },
    Interrupt(RequestId),
    ReleaseAll,
}

pub struct Lock {
    pub node: NodeId,
    pub handle: u64,
    pub file: Arc<OpenFile>,
    pub owner: u64,
    /// `F_RDLCK`, `F_WRLCK` or `F_UNLCK`.
    pub kind: i32,
    /// The first and the last byte. None for a lock of `flock(2)`.
    pub range: Option<(u64, u64)>,
}

/// One owner's locks on one file. They are those of a descriptor of its own, and end with that.
struct LockHolder {
    file: File,
    is_writable: bool,
    /// The open files that it took them through.
    handles: Vec<u64>,
}

struct Locks<'a> {
    shared: &'a Shared,
    holders: HashMap<(NodeId, u64), LockHolder>,
    waiting: Vec<(Lock, RequestId, ReplyEmpty)>,
}

/// Returns when the view has ended.
pub fn serve(shared: &Shared, requests: &Receiver<Request>) {
    let mut locks = Locks { shared, holders: HashMap::new(), waiting: Vec::new() };
    loop {
        let next = match locks.waiting.is_empty() {
            true => requests.recv().map_err(RecvTimeoutError::from),
            false => requests.recv_timeout(RETRY),
        };
        match next {
            Ok(request) => locks.take(request),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        for (lock, id, reply) in std::mem::take(&mut locks.waiting) {
            locks.take(Request::Set { lock, waits: true, id, reply });
        }
    }
}

impl Locks<'_> {
    fn take(&mut self, request: Request) {
        match request {
            Request::Set { lock, waits, id, reply } => match self.set(&lock) {
                Ok(()) => reply.ok(),
                Err(Errno::EAGAIN) if waits => self.waiting.push((lock, id, reply)),
                Err(errno) => reply.error(errno),
            },
            Request::Test { lock, reply } => {
                match self
                    .holder(&lock)
                    .and_then(|holder| record_lock(&holder.file, libc::F_OFD_GETLK, &lock))
                {
                    Ok(other) if other.l_len == 0 => {
                        reply.locked(other.l_start as u64, i64::MAX as u64, other.l_type.into(), 0)
                    }
                    Ok(other) => reply.locked(
                        other.l_start as u64,
                        (other.l_start + other.l_len - 1) as u64,
                        other.l_type.into(),
                        0,
                    ),
                    Err(errno) => reply.error(errno),
                }
            }
            Request::Closed { node, owner, reply } => {
                let published = self.publish(node);
                self.holders.remove(&(node, owner));
                match published {
                    Ok(()) => reply.ok(),
                    Err(errno) => reply.error(errno),
                }
            }
            Request::Released { handle } => self.holders.retain(|_, holder| {
                holder.handles.retain(|other| *other != handle);
                !holder.handles.is_empty()
            }),
            Request::Interrupt(id) => {
                self.waiting
                    .extract_if(.., |(_, other, _)| *other == id)
                    .for_each(|(.., reply)| reply.error(Errno::EINTR));
            }
            Request::ReleaseAll => {
                self.holders.clear();
                self.waiting.drain(..).for_each(|(.., reply)| reply.error(Errno::EINTR));
            }
        }
    }

    fn set(&mut self, lock: &Lock) -> Result<(), Errno> {
        let unlocks = lock.kind == libc::F_UNLCK;
        if unlocks {
            self.publish(lock.node)?;
        }
        let file = &self.holder(lock)?.file;
        let whole = |operation| {
            rustix::fs::flock(file, operation).map_err(|errno| Errno::from_i32(errno.raw_os_error()))
        };
        match (lock.range, lock.kind) {
            (Some(_), _) => record_lock(file, libc::F_OFD_SETLK, lock).map(drop),
            (None, libc::F_RDLCK) => whole(FlockOperation::NonBlockingLockShared),
            (None, libc::F_WRLCK) => whole(FlockOperation::NonBlockingLockExclusive),
            (None, _) => whole(FlockOperation::Unlock),
        }?;
        if unlocks { Ok(()) } else { self.refresh(lock.node) }
    }

    fn holder(&mut self, lock: &Lock) -> Result<&LockHolder, Errno> {
        let key = (lock.node, lock.owner);
        let suits =
            |holder: &LockHolder| holder.is_writable || lock.kind != libc::F_WRLCK || !lock.file.writable;
        if !self.holders.get(&key).is_some_and(suits) {
            let file = self.shared.answer(|_| lock.file.reopen_for_locks())?;
            self.holders
                .insert(key, LockHolder { file, is_writable: lock.file.writable, handles: Vec::new() });
        }
        let holder = self.holders.get_mut(&key).expect("it was just made");
        holder.handles.extend((!holder.handles.contains(&lock.handle)).then_some(lock.handle));
        Ok(holder)
    }

    /// Has the host see what the job changed in SQLite's shared memory. All its other writes are there already.
    fn publish(&self, node: NodeId) -> Result<(), Errno> {
        if !self.shared.state.lock().nodes.get(node).is_ok_and(|node| node.shared_memory.is_some()) {
            return Ok(());
        }
        let mut batch = Batch::default();
        batch.content(node);
        self.shared.notices.send(&batch).and_then(|()| self.shared.notices.wait())?;
        self.shared.answer(|state| state.write_shared_memory(node))
    }

    /// Has the job see what the host wrote. A lock on SQLite's shared memory is also for the database and its log.
    fn refresh(&self, node: NodeId) -> Result<(), Errno> {
        let mut batch = Batch::default();
        batch.content(node);
        let mut state = self.shared.state.lock();
        let place =
            state.nodes.get(node).ok().and_then(|node| Some((node.parent?, node.name.to_str()?.to_owned())));
        if let Some((parent, name)) = place
            && let Some(database) = name.strip_suffix(shared_memory::ENDING)
        {
            let others = [database.into(), format!("{database}-wal")];
            others
                .iter()
                .filter_map(|name| state.nodes.child(parent, name.as_ref()))
                .for_each(|other| batch.content(other));
        }
        drop(state);
        self.shared.notices.send(&batch).and_then(|()| self.shared.catch_up())?;
        self.shared.answer(|state| state.write_shared_memory(node))
    }
}

/// A lock of the open file's own, since the daemon's process would otherwise be the one owner of them all.
#[expect(unsafe_code, reason = "rustix has no locks of this kind")]
fn record_lock(file: &File, command: i32, lock: &Lock) -> Result<libc::flock, Errno> {
    let (first, last) = lock.range.unwrap_or_default();
    let length = if last >= i64::MAX as u64 { 0 } else { last.saturating_sub(first) + 1 };
    let mut record = libc::flock {
        l_type: lock.kind as _,
        l_whence: libc::SEEK_SET as _,
        l_start: first as _,
        l_len: length as _,
        l_pid: 0,
    };
    // SAFETY: both commands read and write one `flock`, which outlives the call.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut record) } {
        -1 => Err(std::io::Error::last_os_error().into()),
        _ => Ok(record),
    }
}
