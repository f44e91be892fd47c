//! Finds the whole path that a program asked for. The kernel looks a path up one name at a time, so a refusal would
//! otherwise name the first hidden folder, and suggest a far wider grant than is needed. Only messages depend on this.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Component, Path, PathBuf};

use cordon_policy::{Access, MAX_PATH};

/// The path and the access of the system call that a process is waiting in, if that path leads through `hidden`.
pub fn of(process: u32, hidden: &Path) -> Option<(PathBuf, Access)> {
    let call = fs::read_to_string(format!("/proc/{process}/syscall")).ok()?;
    let mut words = call.split(' ');
    let number: i64 = words.next()?.parse().ok()?;
    let arguments: Vec<u64> =
        words.map_while(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()).collect();
    let memory = File::open(format!("/proc/{process}/mem")).ok()?;
    let folder = fs::read_link(format!("/proc/{process}/cwd")).ok()?;
    let path_at = |address: &u64| {
        let mut bytes = vec![0; MAX_PATH];
        let length = memory.read_at(&mut bytes, *address).ok()?;
        let mut path = PathBuf::new();
        for part in
            folder.join(OsStr::from_bytes(bytes[..length].split(|byte| *byte == 0).next()?)).components()
        {
            if part == Component::ParentDir { _ = path.pop() } else { path.push(part) }
        }
        path.starts_with(hidden).then_some(path)
    };
    // A call has its path first, or after a folder's descriptor.
    let path = arguments.iter().take(2).find_map(path_at)?;
    let changes = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT;
    let writes = number == libc::SYS_openat && *arguments.get(2)? as i32 & changes != 0;
    Some((path, if writes { Access::Write } else { Access::Read }))
}
