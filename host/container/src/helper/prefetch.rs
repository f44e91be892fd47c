//! Lists the folders that the daemon names through the view, and so fills the kernel's caches for the program. It also
//! touches files there, which is how a program's watches hear of the host's changes.

use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cordon_policy::MAX_PATH;
use rustix::fs::{AtFlags, CWD, Mode, OFlags, RawDir, ResolveFlags, Timespec, Timestamps, UTIME_OMIT};
use rustix::net::RecvFlags;

/// Requests are answered in turn, so it takes several threads to get ahead of git, which has up to 20.
pub const THREADS: usize = 8;

/// A message that starts with this names a file to touch. Any other is the path of a folder to list.
pub const TOUCH: u8 = b'!';

/// The view takes this time for a touch, and leaves the file as it is.
pub const TOUCH_TIME: Timespec = Timespec { tv_sec: 1, tv_nsec: 271_828_182 };

/// Returns when the socket is closed.
pub fn serve(folders: &OwnedFd, view: &Path) {
    let mut message = vec![0; MAX_PATH + 1];
    let mut entries = vec![MaybeUninit::uninit(); 64 << 10];
    while let Ok((length @ 1.., _)) = rustix::net::recv(folders, &mut message[..], RecvFlags::empty()) {
        if let [TOUCH, b'/', path @ ..] = &message[..length] {
            touch(&view.join(OsStr::from_bytes(path)));
        } else if let Some(folder) = open(&view.join(OsStr::from_bytes(&message[1..length])), OFlags::RDONLY)
        {
            let mut listing = RawDir::new(folder, &mut entries);
            while let Some(Ok(_)) = listing.next() {}
        }
    }
}

fn open(folder: &Path, flags: OFlags) -> Option<OwnedFd> {
    let flags = flags | OFlags::DIRECTORY | OFlags::CLOEXEC;
    rustix::fs::openat2(CWD, folder, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS).ok()
}

fn touch(file: &Path) -> Option<()> {
    let times = Timestamps {
        last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
        last_modification: TOUCH_TIME,
    };
    let folder = open(file.parent()?, OFlags::PATH)?;
    rustix::fs::utimensat(folder, file.file_name()?, &times, AtFlags::SYMLINK_NOFOLLOW).ok()
}
