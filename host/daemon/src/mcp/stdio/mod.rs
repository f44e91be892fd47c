//! MCP over the standard input and output that `cordon mcp` lends the daemon. Talking to the assistant
//! directly saves each call two trips through another process.

mod frames;
mod ledger;
mod output;
mod transport;

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::IntoResponse;
use cordon_policy::Principal;
use cordon_policy::Requester;
use cordon_protocol::Error;
use cordon_protocol::daemon::handover;
use http::{StatusCode, header};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::UnixStream;

use self::transport::Stdio;
use super::Server;
use crate::Daemon;
use crate::listen::{ConnectionPermit, Listener};
use crate::panes::Asker;
use crate::routes::Failed;

/// Marks a request that an earlier daemon had begun to serve.
#[derive(Clone)]
pub struct Resumed;

pub async fn accept(
    State(daemon): State<Arc<Daemon>>,
    Asker(caller): Asker,
    mut request: Request,
) -> Result<impl IntoResponse, Failed> {
    if matches!(request.extensions().get(), Some(Listener::Port(_))) {
        return Err(Error::invalid("this route is for `cordon mcp`; over HTTP, use /mcp").into());
    }
    let upgrade = hyper::upgrade::on(&mut request);
    let place = request.extensions_mut().remove::<ConnectionPermit>();
    daemon
        .connections
        .clone()
        .spawn(async move { report(start_thread(daemon, caller, upgrade, place).await) });
    Ok((
        StatusCode::SWITCHING_PROTOCOLS,
        [(header::CONNECTION, "upgrade"), (header::UPGRADE, handover::PROTOCOL)],
    ))
}

fn report(served: anyhow::Result<()>) {
    if let Err(error) = served {
        tracing::warn!("an MCP connection failed: {error:#}");
    }
}

/// A call passes through three tasks. On the daemon's shared runtime each step would wake another thread,
/// which takes longer than a small tool, so each connection has a thread to itself.
async fn start_thread(
    daemon: Arc<Daemon>,
    caller: Requester,
    upgrade: OnUpgrade,
    place: Option<ConnectionPermit>,
) -> anyhow::Result<()> {
    let upgraded = upgrade.await?.downcast::<TokioIo<UnixStream>>();
    let control =
        upgraded.map_err(|_| anyhow::anyhow!("it is not on the Unix socket"))?.io.into_inner().into_std()?;
    let tracked = daemon.connections.token();
    let run = move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let served = runtime.block_on(async { serve(daemon, caller, UnixStream::from_std(control)?).await });
        runtime.shutdown_background();
        drop((tracked, place));
        served
    };
    std::thread::Builder::new().name("mcp".into()).spawn(move || report(run()))?;
    Ok(())
}

async fn serve(daemon: Arc<Daemon>, caller: Requester, mut control: UnixStream) -> anyhow::Result<()> {
    control.write_u8(handover::READY).await?;
    let mut descriptors = control.async_io(Interest::READABLE, || receive_descriptors(&control)).await?;
    if caller.caller.principal == Principal::ContainedAgent {
        // The daemon maps this file, and would crash if a container could shorten it.
        descriptors[2] = tempfile::tempfile_in(&daemon.home.state)?.into();
    }

    let listener = caller.caller.clone();
    let server = Server::new(daemon.clone(), Some(caller));
    let (transport, client) = Stdio::new(descriptors, daemon.stopping.clone(), server.closing.clone())?;
    let ended = transport.ended();
    // Without the library's own handshake, since a resumed connection is past that.
    let running = rmcp::service::serve_directly(server, transport, client.clone());
    if client.is_some() {
        running.service().announce_changes(running.peer().clone(), Some(listener));
        // The list may have changed while no daemon ran.
        let _ = running.peer().notify_tool_list_changed().await;
    }
    tokio::select! {
        _ = running.waiting() => {}
        // `cordon mcp` sends nothing more, so it was killed, and its calls end with it.
        _ = control.read_u8() => return Ok(()),
    }
    Ok(control.write_u8(if ended.is_cancelled() { handover::ENDED } else { handover::STOPPING }).await?)
}

fn receive_descriptors(control: &UnixStream) -> io::Result<[OwnedFd; 3]> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut received = RecvAncillaryBuffer::new(&mut space);
    #[cfg(target_os = "linux")]
    let flags = RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    let flags = RecvFlags::empty();
    recvmsg(control, &mut [IoSliceMut::new(&mut [0])], &mut received, flags)?;
    let mut descriptors = Vec::new();
    for message in received.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            descriptors.extend(rights);
        }
    }
    descriptors
        .iter()
        .try_for_each(|descriptor| rustix::io::fcntl_setfd(descriptor, rustix::io::FdFlags::CLOEXEC))?;
    descriptors.try_into().map_err(|_| io::Error::other("`cordon mcp` sent no descriptors"))
}

#[expect(unsafe_code, reason = "Tokio has no safe way to wait on a descriptor of unknown kind")]
fn watch(descriptor: OwnedFd, interest: Interest) -> io::Result<AsyncFd<OwnedFd>> {
    // SAFETY: an `OwnedFd` stays open and the same until it is dropped, and this one is never swapped.
    Ok(unsafe { AsyncFd::register_with_interest(descriptor, interest) }?)
}
