use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{FromRequest, Request, State};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use cordon_extensions::{Output, Relay};
use cordon_policy::{Caller, ExtensionName};
use cordon_protocol::Error;
use cordon_protocol::container::Backend;
use cordon_protocol::skill::{Place, RunRequest, SyncRequest, frame};
use http::{StatusCode, header};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{App, Body, Failed, Named, Query, Reply, blocking};
use crate::Daemon;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Probe {
    afresh: bool,
}

pub async fn sync(State(daemon): App, Body(request): Body<SyncRequest>) -> Reply<Vec<String>> {
    blocking(move || daemon.extensions.sync_skills(request.program)).await
}

pub async fn probe(State(daemon): App, Query(Probe { afresh }): Query<Probe>) -> Reply<Backend> {
    Ok(Json(daemon.extensions.probe_containers(afresh).await?))
}

pub async fn places(State(daemon): App, Named(name): Named<ExtensionName>) -> Reply<BTreeMap<String, Place>> {
    Ok(Json(daemon.extensions.places(&name).await?))
}

pub async fn run(
    State(daemon): App,
    Extension(caller): Extension<Caller>,
    Named(name): Named<ExtensionName>,
    mut request: Request,
) -> Result<impl IntoResponse, Failed> {
    if request.headers().get(header::UPGRADE).is_none_or(|protocol| protocol != frame::PROTOCOL) {
        return Err(Error::invalid(
            "this route is for `cordon skill run`; other programs call the tool cordon_skill_run",
        )
        .into());
    }
    let upgrade = hyper::upgrade::on(&mut request);
    let Body(run) = Body::from_request(request, &()).await?;
    let stopping = daemon.stopping.clone();
    daemon
        .connections
        .clone()
        .spawn(stopping.run_until_cancelled_owned(serve(daemon, caller, name, run, upgrade)));
    Ok((
        StatusCode::SWITCHING_PROTOCOLS,
        [(header::CONNECTION, "upgrade"), (header::UPGRADE, frame::PROTOCOL)],
    ))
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
        let finished = daemon.extensions.run_skill(&caller, &name, run, relay).await;
        output.send((frame::END, serde_json::to_vec(&finished)?)).await?;
        std::future::pending().await
    };
    let replying = async {
        while let Some((kind, data)) = pieces.recv().await {
            to_client.write_all(&frame::encode(kind, &data)).await?;
            if kind == frame::END {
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
        let (kind, length) = (client.read_u8().await?, client.read_u32().await? as usize);
        anyhow::ensure!(length <= frame::MAX, "that frame is too long");
        let mut data = vec![0; length];
        client.read_exact(&mut data).await?;
        match (kind, data.as_slice()) {
            (frame::INPUT, _) => input.send(data).await?,
            (frame::UNREAD, [frame::OUTPUT]) => output.cancel(),
            (frame::UNREAD, [frame::ERRORS]) => errors.cancel(),
            _ => anyhow::bail!("that is no frame of a client's"),
        }
    }
}

async fn feed(
    mut input: mpsc::Receiver<Vec<u8>>,
    mut job: DuplexStream,
    to_client: &Output,
) -> anyhow::Result<()> {
    while let Some(data) = input.recv().await {
        // The job may have stopped reading.
        let _ = if data.is_empty() { job.shutdown().await } else { job.write_all(&data).await };
        to_client.send((frame::TAKEN, Vec::new())).await?;
    }
    Ok(())
}
