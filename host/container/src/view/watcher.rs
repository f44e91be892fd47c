//! A view's inotify instance.

use std::os::fd::OwnedFd;
use std::path::Path;

use parking_lot::Mutex;
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

/// The file systems that only this kernel changes, by their numbers in `statfs`: ext4, XFS, Btrfs, tmpfs, overlay, F2FS,
/// ZFS, bcachefs and eCryptfs. Changes to one that is shared over a network are not reported.
const LOCAL: [u32; 9] = [
    0xef53,
    0x5846_5342,
    0x9123_683e,
    0x0102_1994,
    0x794c_7630,
    0xf2f5_2010,
    0x2fc1_2fc1,
    0xca45_1a4e,
    0xf15f,
];

pub struct Watcher {
    /// None if the user has as many instances as the system allows.
    pub inotify: Option<OwnedFd>,
    /// Held from reading events until their notices are sent.
    pub reading: Mutex<()>,
}

impl Watcher {
    pub fn new() -> Self {
        Self {
            inotify: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok(),
            reading: Mutex::new(()),
        }
    }

    pub fn add(&self, folder: &Path) -> Option<i32> {
        rustix::fs::statfs(folder).ok().filter(|system| LOCAL.contains(&(system.f_type as u32)))?;
        let changes = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::ATTRIB;
        let flags = changes
            | WatchFlags::MODIFY
            | WatchFlags::CLOSE_WRITE
            | WatchFlags::ONLYDIR
            | WatchFlags::DONT_FOLLOW;
        inotify::add_watch(self.inotify.as_ref()?, folder, flags | WatchFlags::EXCL_UNLINK).ok()
    }

    pub fn remove(&self, watch: i32) {
        let _ = self.inotify.as_ref().map(|inotify| inotify::remove_watch(inotify, watch));
    }
}
