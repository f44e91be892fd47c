//! Tells the kernel what it must no longer take from its caches. The notices go through the mount's helper.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use parking_lot::Mutex;

use super::nodes::NodeId;
use crate::helper::CAUGHT_UP;

/// From `linux/fuse.h`.
const NOTIFY_INVAL_INODE: i32 = 2;
const NOTIFY_INVAL_ENTRY: i32 = 3;

pub struct Notices {
    socket: UnixStream,
    /// Whether any notice has been sent that the kernel may not have had yet.
    is_behind: Mutex<bool>,
}

/// Notices that are gathered under a lock, and sent after it.
#[derive(Default)]
pub struct Batch(Vec<u8>);

impl Batch {
    /// A file's attributes and pages, or a folder's attributes and listing. Changed pages are written first.
    pub fn content(&mut self, node: NodeId) {
        self.add(NOTIFY_INVAL_INODE, &[&node.to_ne_bytes(), &[0; 16]]);
    }

    /// What a name leads to, or that it leads to nothing.
    pub fn name(&mut self, parent: NodeId, name: &OsStr) {
        let length = (name.len() as u32).to_ne_bytes();
        self.add(
            NOTIFY_INVAL_ENTRY,
            &[&parent.to_ne_bytes(), &length, &[0; 4], name.as_encoded_bytes(), &[0]],
        );
    }

    fn add(&mut self, code: i32, parts: &[&[u8]]) {
        let body = parts.concat();
        let length = 16 + body.len() as u32;
        self.0.extend([&length.to_ne_bytes()[..], &code.to_ne_bytes(), &[0; 8], &body].concat());
    }
}

impl Notices {
    pub fn new(socket: UnixStream) -> Self {
        Self { socket, is_behind: Mutex::new(false) }
    }

    pub fn send(&self, batch: &Batch) -> io::Result<()> {
        if batch.0.is_empty() {
            return Ok(());
        }
        let mut is_behind = self.is_behind.lock();
        *is_behind = true;
        (&self.socket).write_all(&batch.0)
    }

    pub fn is_behind(&self) -> bool {
        self.is_behind.try_lock().is_none_or(|is_behind| *is_behind)
    }

    /// Returns once the kernel has had all that were sent.
    pub fn wait(&self) -> io::Result<()> {
        let mut is_behind = self.is_behind.lock();
        if *is_behind {
            (&self.socket).write_all(&CAUGHT_UP)?;
            (&self.socket).read_exact(&mut [0])?;
            *is_behind = false;
        }
        Ok(())
    }

    /// Ends the helper, and with it the mount.
    pub fn close(&self) {
        let _ = self.socket.shutdown(std::net::Shutdown::Both);
    }

    /// The socket to the helper, which hangs up when the view has ended.
    pub fn socket(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
