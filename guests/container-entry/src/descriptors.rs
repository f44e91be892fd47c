//! Passing descriptors through a socket, with one byte of data.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};

const MAX_DESCRIPTORS: usize = 6;

pub fn send(socket: impl AsFd, descriptors: &[impl AsFd]) -> io::Result<()> {
    let lent: Vec<_> = descriptors.iter().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let mut message = SendAncillaryBuffer::new(&mut space);
    message.push(SendAncillaryMessage::ScmRights(&lent));
    rustix::net::sendmsg(socket, &[IoSlice::new(&[0])], &mut message, SendFlags::empty())?;
    Ok(())
}

#[cfg(target_os = "linux")]
pub fn receive<const N: usize>(socket: impl AsFd) -> io::Result<[std::os::fd::OwnedFd; N]> {
    use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let mut messages = RecvAncillaryBuffer::new(&mut space);
    recvmsg(socket, &mut [io::IoSliceMut::new(&mut [0])], &mut messages, RecvFlags::CMSG_CLOEXEC)?;
    let rights = messages.drain().filter_map(|message| match message {
        RecvAncillaryMessage::ScmRights(rights) => Some(rights),
        _ => None,
    });
    rights.flatten().collect::<Vec<_>>().try_into().map_err(|_| io::ErrorKind::UnexpectedEof.into())
}

#[cfg(target_os = "linux")]
pub async fn wait_for<const N: usize>(
    socket: &tokio::net::UnixStream,
) -> io::Result<[std::os::fd::OwnedFd; N]> {
    socket.async_io(tokio::io::Interest::READABLE, || receive(socket)).await
}
