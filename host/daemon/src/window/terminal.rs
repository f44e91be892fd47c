//! A terminal's socket: the user's own keys in, and its output out.

use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use cordon_panes::{Shown, Terminal, View};
use cordon_protocol::window::{FromTerminal, TerminalQuery, ToTerminal};
use cordon_protocol::{Error, ErrorCode};
use futures::{SinkExt, StreamExt};
use tokio::sync::mpsc;

use super::sockets::{accept, frame, parse};
use crate::routes::{App, Query};

pub async fn open(daemon: App, Query(query): Query<TerminalQuery>, upgrade: WebSocketUpgrade) -> Response {
    accept(daemon.0, upgrade, async move |daemon, mut socket| {
        let opening = async {
            let terminal = daemon.channels.terminal(query.channel, &query.pane).await?;
            if let Some((columns, rows)) = query.cols.zip(query.rows) {
                terminal.resize(columns, rows).await?;
            }
            Ok::<_, Error>((terminal.view().await?, terminal))
        };
        match opening.await {
            Ok((view, terminal)) => relay(socket, terminal, view).await,
            // The window tries again.
            Err(error) if error.code == ErrorCode::Internal => None,
            Err(error) => socket.send(frame(&FromTerminal::Gone { reason: error.message })).await.ok(),
        }
    })
}

async fn relay(socket: WebSocket, terminal: Terminal, mut view: View) -> Option<()> {
    let (mut sink, mut frames) = socket.split();
    let (drawn, mut all_drawn) = mpsc::unbounded_channel();
    let typing = async {
        loop {
            let message = frames.next().await?.ok()?;
            // The view says so if the terminal has ended.
            let _ = match (parse(&message), message) {
                (_, Message::Binary(keys)) => terminal.press(&String::from_utf8_lossy(&keys)).await,
                (Some(ToTerminal::Paste { text }), _) => terminal.paste(&text).await,
                (Some(ToTerminal::Resize { cols, rows }), _) => terminal.resize(cols, rows).await,
                (Some(ToTerminal::Shown { bytes }), _) => Ok(drawn.send(bytes).ok()?),
                (None, _) => Ok(()),
            };
        }
    };
    let showing = async {
        loop {
            let shown = tokio::select! {
                shown = view.next() => shown,
                bytes = all_drawn.recv() => {
                    view.drawn(bytes?);
                    continue;
                }
            };
            let message = match shown {
                Shown::Output(bytes) => Message::binary(bytes),
                Shown::Screen { columns, rows } => frame(&FromTerminal::Screen { cols: columns, rows }),
                Shown::Ended(code) => frame(&FromTerminal::Ended { code }),
                Shown::Gone => {
                    let gone = FromTerminal::Gone { reason: "the terminal was closed".into() };
                    return sink.send(frame(&gone)).await.ok();
                }
                Shown::Interrupted => return None,
            };
            sink.send(message).await.ok()?;
        }
    };
    tokio::select! {
        ended = typing => ended,
        ended = showing => ended,
    }
}
