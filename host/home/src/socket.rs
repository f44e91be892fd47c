//! Unix sockets at paths of any length.

use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

/// A socket's address holds 104 bytes on macOS and 108 on Linux.
pub const MAX_ADDRESS: usize = 100;

pub fn connect(path: &Path) -> io::Result<UnixStream> {
    by_short_path(path, |path| UnixStream::connect(path))
}

pub fn listen(path: &Path) -> io::Result<UnixListener> {
    by_short_path(path, |path| UnixListener::bind(path))
}

fn by_short_path<T>(path: &Path, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let (Some(folder), Some(name), true) =
        (path.parent(), path.file_name(), path.as_os_str().len() > MAX_ADDRESS)
    else {
        return open(path);
    };
    if cfg!(target_os = "linux") {
        use std::os::fd::AsRawFd;
        let folder = std::fs::File::open(folder)?;
        return open(&Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(name));
    }
    let short = tempfile::Builder::new().prefix("cordon-").tempdir_in("/tmp")?;
    let link = short.path().join("state");
    std::os::unix::fs::symlink(folder, &link)?;
    open(&link.join(name))
}
