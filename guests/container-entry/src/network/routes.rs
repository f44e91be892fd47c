//! Does what `ip route add local default dev lo` does, since a container has no such program.

use std::io;
use std::os::fd::OwnedFd;

use rustix::net::netlink::SocketAddrNetlink;
use rustix::net::{RecvFlags, SendFlags};

/// The loopback device is the first in every network namespace.
const LOOPBACK_DEVICE: u32 = 1;

/// The size of `struct nlmsghdr`, with which every message starts.
const HEADER: usize = 16;

/// A connection to any address then arrives at the container's own listeners, which learn the address from it.
pub fn make_all_addresses_local(netlink: &OwnedFd) -> io::Result<()> {
    // It fails where IPv6 is switched off, and then no program can use it either.
    let _ = add_route(netlink, libc::AF_INET6);
    add_route(netlink, libc::AF_INET)
}

fn add_route(netlink: &OwnedFd, family: i32) -> io::Result<()> {
    // A `struct rtmsg` whose prefixes are empty and which has no flags, and then one attribute of eight bytes.
    let kind = [libc::RT_TABLE_LOCAL, libc::RTPROT_BOOT, libc::RT_SCOPE_HOST, libc::RTN_LOCAL];
    let route = [[family as u8, 0, 0, 0], kind, [0; 4]].concat();
    let device =
        [&8_u16.to_ne_bytes()[..], &libc::RTA_OIF.to_ne_bytes(), &LOOPBACK_DEVICE.to_ne_bytes()].concat();
    let length = (HEADER + route.len() + device.len()) as u32;
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_ACK | libc::NLM_F_CREATE) as u16;
    let header =
        [&length.to_ne_bytes()[..], &libc::RTM_NEWROUTE.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8]]
            .concat();

    // With the kernel's address given, only the sender's rights count, and not those of the socket's maker too.
    let kernel = SocketAddrNetlink::new(0, 0);
    rustix::net::sendto(netlink, &[header, route, device].concat(), SendFlags::empty(), &kernel)?;
    // The kernel has answered by now, with zero or a negative error code after the header.
    let mut answer = [0; HEADER + 4];
    rustix::net::recv(netlink, &mut answer, RecvFlags::DONTWAIT)?;
    let [.., first, second, third, fourth] = answer;
    match i32::from_ne_bytes([first, second, third, fourth]) {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(-code)),
    }
}
