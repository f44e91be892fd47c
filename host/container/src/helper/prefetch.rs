//! Lists the folders that the daemon names through the view, and so fills the kernel's caches for the program.

use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cordon_policy::MAX_PATH;
use rustix::fs::{CWD, Mode, OFlags, RawDir, ResolveFlags};
use rustix::net::RecvFlags;

/// Requests are answered in turn, so it takes several threads to get ahead of git, which has up to 20.
pub const THREADS: usize = 8;

/// Returns when the socket is closed.
pub fn serve(folders: &OwnedFd, view: &Path) {
    let mut message = vec![0; MAX_PATH];
    let mut entries = vec![MaybeUninit::uninit(); 64 << 10];
    while let Ok((length @ 1.., _)) = rustix::net::recv(folders, &mut message[..], RecvFlags::empty()) {
        let path = view.join(OsStr::from_bytes(&message[1..length]));
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        if let Ok(folder) = rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
            let mut listing = RawDir::new(folder, &mut entries);
            while let Some(Ok(_)) = listing.next() {}
        }
    }
}
