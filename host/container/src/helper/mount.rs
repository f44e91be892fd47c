//! Mounts a live view in a mount namespace of its own, and then tells the kernel what the daemon finds out of date.
//!
//! Such a notice waits, and can't be killed, for any request in flight on the same file. A daemon that was killed while it
//! gave one would wait for its own answer for ever. So this process gives them, through a connection of its own, and
//! answers what is left once the daemon has gone. It then ends, and the mount with it.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;

use cordon_container_entry::descriptors;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::mount::{MountFlags, MountPropagationFlags};
use rustix::net::{AddressFamily, Shutdown, SocketFlags, SocketType, socketpair};
use rustix::thread::UnshareFlags;

use super::prefetch;

/// The daemon sends notices as the kernel takes them, each starting with its length. This in a length's place asks for
/// one byte in answer, once all before it have been given.
pub const CAUGHT_UP: [u8; 4] = [0; 4];

/// `_IOR(229, 0, uint32_t)`, from `linux/fuse.h`.
const FUSE_DEV_IOC_CLONE: u32 = 0x8004_e500;

/// The kernel wants room for its largest request.
const MAX_REQUEST: usize = 2 << 20;

pub fn run(folder: &Path) -> io::Result<()> {
    let (device, cloned_device) = mount(folder)?;
    let daemon = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let [users, mounts] = ["user", "mnt"].map(|kind| File::open(format!("/proc/self/ns/{kind}")));
    let (folders, daemons_end) =
        socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
    descriptors::send(&daemon, &[device, users?, mounts?, daemons_end.into()])?;
    let ids = [rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw()];
    (&daemon).write_all(ids.map(u32::to_le_bytes).as_flattened())?;
    std::thread::scope(|scope| {
        scope.spawn(|| answer_the_rest(&daemon, &cloned_device));
        // These threads must end first, since each may wait for an answer from the one above.
        std::thread::scope(|scope| {
            for _ in 0..prefetch::THREADS {
                scope.spawn(|| prefetch::serve(&folders, folder));
            }
            let _ = pass_notices(&daemon, &cloned_device);
            let _ = rustix::net::shutdown(&folders, Shutdown::Both);
        });
        std::process::exit(0)
    })
}

#[expect(unsafe_code, reason = "rustix has no safe form of these two calls")]
fn mount(folder: &Path) -> io::Result<(File, File)> {
    let explain =
        |what: &'static str| move |error: io::Error| io::Error::other(format!("can't {what}: {error}"));
    let open = || File::options().read(true).write(true).open("/dev/fuse").map_err(explain("open /dev/fuse"));
    let device = open()?;
    let cloned_device = open()?;
    let mount = || {
        // SAFETY: only the table of descriptors is unsafe to unshare.
        unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWNS) }?;
        rustix::mount::mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
        let user = rustix::process::getuid().as_raw();
        let group = rustix::process::getgid().as_raw();
        let descriptor = device.as_raw_fd();
        let options = format!("fd={descriptor},rootmode=40000,user_id={user},group_id={group}");
        let flags = MountFlags::NOSUID | MountFlags::NODEV;
        Ok(rustix::mount::mount("cordon", folder, "fuse", flags, CString::new(options)?.as_c_str())?)
    };
    mount().map_err(explain("mount FUSE"))?;
    let original = device.as_raw_fd() as u32;
    // SAFETY: the request reads one `u32`, which outlives the call.
    if unsafe { libc::ioctl(cloned_device.as_raw_fd(), FUSE_DEV_IOC_CLONE as _, &original) } != 0 {
        return Err(explain("clone the FUSE connection")(io::Error::last_os_error()));
    }
    Ok((device, cloned_device))
}

fn pass_notices(mut daemon: &File, mut device: &File) -> io::Result<()> {
    let mut notices = BufReader::new(daemon);
    loop {
        let mut length = [0; 4];
        notices.read_exact(&mut length)?;
        if length == CAUGHT_UP {
            daemon.write_all(&[0])?;
            continue;
        }
        let mut notice = length.to_vec();
        let rest = u64::from(u32::from_ne_bytes(length)).saturating_sub(4);
        (&mut notices).take(rest).read_to_end(&mut notice)?;
        // It fails for what the kernel has forgotten already.
        let _ = device.write(&notice);
    }
}

fn answer_the_rest(daemon: &File, mut device: &File) -> io::Result<()> {
    rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(daemon, PollFlags::RDHUP)], None))?;
    let mut request = vec![0; MAX_REQUEST];
    loop {
        device.read(&mut request).map(drop)?;
        // An answer's header has its length, an error number and the request's id.
        let _ = device
            .write(&[&16_u32.to_ne_bytes()[..], &(-libc::ENOTCONN).to_ne_bytes(), &request[8..16]].concat());
    }
}
