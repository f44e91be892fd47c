use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{FromRequest, Request, State};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use cordon_policy::{Caller, ExtensionName};
use cordon_protocol::Error;
use cordon_protocol::skill::{Place, RunRequest, SyncRequest, frame};
use http::{StatusCode, header};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::sync::mpsc;

use super::{App, Body, Failed, Named, Query, Reply, blocking};
use crate::Daemon;

/// While a job reads no input, only a write shows that its client has gone.
const PULSE: Duration = Duration::from_secs(1);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Probe {
    afresh: bool,
}

pub async fn sync(State(daemon): App, Body(request): Body<SyncRequest>) -> Reply<Vec<String>> {
    blocking(move || daemon.extensions.sync_skills(request.program)).await
}

pub async fn probe(State(daemon): App, Query(Probe { afresh }): Query<Probe>) -> Reply<String> {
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
    let ((to_job, input), (output, mut pieces)) = (tokio::io::duplex(64 << 10), mpsc::channel(4));
    let running = async {
        let finished = daemon.extensions.run_skill(&caller, &name, run, input, output.clone()).await;
        output.send((frame::END, serde_json::to_vec(&finished)?)).await?;
        std::future::pending().await
    };
    let replying = async {
        loop {
            let (kind, data) = tokio::time::timeout(PULSE, pieces.recv())
                .await
                .ok()
                .flatten()
                .unwrap_or((frame::OUTPUT, Vec::new()));
            to_client.write_all(&frame::encode(kind, &data)).await?;
            if kind == frame::END {
                return Ok(());
            }
        }
    };
    tokio::select! {
        ended = running => ended,
        ended = replying => ended,
        ended = receive(from_client, to_job) => ended,
    }
}

async fn receive(mut client: impl AsyncRead + Unpin, mut job: DuplexStream) -> anyhow::Result<()> {
    loop {
        let (kind, length) = (client.read_u8().await?, client.read_u32().await? as usize);
        anyhow::ensure!(kind == frame::INPUT && length <= frame::MAX, "that is no frame of input");
        let mut data = vec![0; length];
        client.read_exact(&mut data).await?;
        // The job may have stopped reading.
        let _ = if data.is_empty() { job.shutdown().await } else { job.write_all(&data).await };
    }
}
