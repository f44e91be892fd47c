use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::{FromRequest, Request};
use axum::response::IntoResponse;
use cordon_policy::{Caller, ExtensionName};
use cordon_protocol::Error;
use cordon_protocol::container::Backend;
use cordon_protocol::skill::frame::{self, FrameKind};
use cordon_protocol::skill::{Placement, RunRequest, SetUpRequest, Stopped, SyncFoldersRequest};
use cordon_scripts::{Frame, Relay};
use http::{StatusCode, header};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::installs::{self, Via};
use super::{App, Body, Failed, Named, Query, Reply, Who, blocking};
use crate::Daemon;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Probe {
    afresh: bool,
}

pub async fn sync(daemon: App, Body(request): Body<SyncFoldersRequest>) -> Reply<Vec<String>> {
    blocking(move || daemon.skills.sync(request.program.as_deref())).await
}

pub async fn set_up(daemon: App, via: Via, Body(request): Body<SetUpRequest>) -> Reply<Vec<String>> {
    installs::check(request.environment.is_some(), via)?;
    Ok(Json(daemon.scripts.set_up(&request.names, request.environment).await?))
}

pub async fn stop(daemon: App, Named(name): Named<ExtensionName>) -> Reply<Stopped> {
    Ok(Json(daemon.scripts.stop(&name).await?))
}

pub async fn probe(daemon: App, Query(Probe { afresh }): Query<Probe>) -> Reply<Backend> {
    Ok(Json(daemon.scripts.probe_containers(afresh).await?))
}

pub async fn placements(
    daemon: App,
    Named(name): Named<ExtensionName>,
) -> Reply<BTreeMap<String, Placement>> {
    Ok(Json(daemon.scripts.placements(&name).await?))
}

pub async fn run(
    daemon: App,
    caller: Who,
    Named(name): Named<ExtensionName>,
    mut request: Request,
) -> Result<impl IntoResponse, Failed> {
    if request.headers().get(header::UPGRADE).is_none_or(|protocol| protocol != frame::PROTOCOL) {
        let message = "this route is for `cordon skill run`; other programs call the tool cordon_skill_run";
        return Err(Error::invalid(message).into());
    }
    let upgrade = hyper::upgrade::on(&mut request);
    let Body(run) = Body::from_request(request, &()).await?;
    let serving = serve(Arc::clone(&daemon), caller.0, name, run, upgrade);
    daemon.connections.spawn(daemon.stopping.clone().run_until_cancelled_owned(serving));
    let headers = [(header::CONNECTION, "upgrade"), (header::UPGRADE, frame::PROTOCOL)];
    Ok((StatusCode::SWITCHING_PROTOCOLS, headers))
}

/// It ends, and the job with it, when the client goes.
async fn serve(
    daemon: Arc<Daemon>,
    caller: Caller,
    name: ExtensionName,
    run: RunRequest,
    upgrade: OnUpgrade,
) -> anyhow::Result<()> {
    let (from_client, mut to_client) = tokio::io::split(TokioIo::new(upgrade.await?));
    let (to_job, input) = tokio::io::duplex(64 << 10);
    let (output, mut pieces) = mpsc::channel(4);
    let (arrived, waiting) = mpsc::channel(frame::INPUT_AHEAD);
    let unread = <[CancellationToken; 2]>::default();
    let running = async {
        let relay = Relay { input, output: output.clone(), unread: unread.clone() };
        let finished = daemon.scripts.run(&caller, &name, run, relay).await;
        output.send(Frame { kind: FrameKind::End, data: serde_json::to_vec(&finished)? }).await?;
        std::future::pending().await
    };
    let replying = async {
        while let Some(Frame { kind, data }) = pieces.recv().await {
            to_client.write_all(&frame::encode(kind, &data)).await?;
            if kind == FrameKind::End {
                break;
            }
        }
        Ok(())
    };
    tokio::select! {
        ended = running => ended,
        ended = replying => ended,
        ended = receive(from_client, arrived, &unread) => ended,
        ended = feed(waiting, to_job, &output) => ended,
    }
}

async fn receive(
    mut client: impl AsyncRead + Unpin,
    input: mpsc::Sender<Vec<u8>>,
    [output, errors]: &[CancellationToken; 2],
) -> anyhow::Result<()> {
    loop {
        let kind = FrameKind::of(client.read_u8().await?);
        let length = client.read_u32().await? as usize;
        anyhow::ensure!(length <= frame::MAX, "that frame is too long");
        let mut data = vec![0; length];
        client.read_exact(&mut data).await?;
        match (kind, data.first().copied().and_then(FrameKind::of)) {
            (Some(FrameKind::Input), _) => input.send(data).await?,
            (Some(FrameKind::Unread), Some(FrameKind::Output)) => output.cancel(),
            (Some(FrameKind::Unread), Some(FrameKind::Errors)) => errors.cancel(),
            _ => anyhow::bail!("a client may not send that kind of frame"),
        }
    }
}

async fn feed(
    mut input: mpsc::Receiver<Vec<u8>>,
    mut job: DuplexStream,
    to_client: &mpsc::Sender<Frame>,
) -> anyhow::Result<()> {
    while let Some(data) = input.recv().await {
        // The job may have stopped reading.
        let _ = if data.is_empty() { job.shutdown().await } else { job.write_all(&data).await };
        to_client.send(Frame { kind: FrameKind::Taken, data: Vec::new() }).await?;
    }
    Ok(())
}
