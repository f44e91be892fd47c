//! Reads the client's lines, sends each side by side with the others, and writes the server's messages as lines.

use std::collections::HashMap;
use std::pin::pin;

use anyhow::{Context, Result};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::Remote;
use crate::endpoint::Endpoint;
use crate::message::Outgoing;
use crate::transport::Transport;

/// Each message on its way holds a connection, and a server can provoke any number by sending requests.
const MAX_IN_FLIGHT: usize = 128;
/// A server that sends faster than the client reads is made to wait once this many messages are queued.
const QUEUED_MESSAGES: usize = 4;

/// Stands in for a server on standard input and output, until the input ends.
///
/// A request that gets no answer from the server gets a JSON-RPC error. The relay itself fails, as a program would
/// crash, only when a server on the older HTTP+SSE transport drops its stream. Dropping it closes its connections.
pub async fn relay(remote: Remote, input: impl AsyncRead, output: impl AsyncWrite) -> Result<()> {
    let (lines, queued) = mpsc::channel(QUEUED_MESSAGES);
    let (transport, streams) = Transport::new(Endpoint::new(remote), lines);
    let serve = async move {
        let ended = tokio::select! {
            ended = send_lines(&transport, input) => ended,
            fault = transport.listen(streams) => Err(fault.into()),
        };
        transport.close().await;
        Ok(ended)
    };
    // The writer ends after the transport, so what is queued by then still reaches the client.
    let (ended, ()) = tokio::try_join!(serve, write_lines(queued, output))?;
    ended
}

async fn write_lines(mut queued: mpsc::Receiver<String>, output: impl AsyncWrite) -> Result<()> {
    let mut output = pin!(output);
    while let Some(mut line) = queued.recv().await {
        line.push('\n');
        output.write_all(line.as_bytes()).await?;
        output.flush().await?;
    }
    Ok(())
}

/// A request that the client can still cancel.
struct OpenRequest {
    cancelled: CancellationToken,
    is_stateless: bool,
}

async fn send_lines(transport: &Transport, input: impl AsyncRead) -> Result<()> {
    let input = pin!(input);
    let mut lines = BufReader::new(input).lines();
    let mut in_flight = FuturesUnordered::new();
    let mut open = HashMap::<String, OpenRequest>::new();
    // Servers refuse a request that overtakes `notifications/initialized`, so requests wait until that has arrived.
    let mut initialized: Option<CancellationToken> = None;
    loop {
        let line = tokio::select! {
            Some(finished) = in_flight.next() => {
                if let Some(id) = finished {
                    open.remove(&id);
                }
                continue;
            }
            line = lines.next_line(), if in_flight.len() < MAX_IN_FLIGHT => line?,
        };
        let Some(line) = line else { return Ok(()) };
        let message = Outgoing::parse(line).context("the client sent a line that is no JSON")?;

        let mut arrival = None;
        if message.method() == "notifications/initialized" {
            arrival = Some(initialized.insert(CancellationToken::new()).clone().drop_guard());
        } else if message.method() == "notifications/cancelled"
            && let Some(request) = open.remove(&message.json["params"]["requestId"].to_string())
        {
            request.cancelled.cancel();
            // Without a session, closing the request's stream is the whole signal.
            if request.is_stateless {
                continue;
            }
        }
        let id = message.request_id().map(ToString::to_string);
        let cancelled = CancellationToken::new();
        if let Some(id) = &id {
            let is_stateless = message.stateless_version().is_some();
            open.insert(id.clone(), OpenRequest { cancelled: cancelled.clone(), is_stateless });
        }
        let turn = initialized.clone().filter(|_| id.is_some());
        in_flight.push(async move {
            let send = async {
                if let Some(turn) = turn {
                    turn.cancelled().await;
                }
                transport.send(&message).await;
            };
            cancelled.run_until_cancelled(send).await;
            drop(arrival);
            id
        });
    }
}
