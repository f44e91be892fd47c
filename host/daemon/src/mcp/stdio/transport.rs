//! The lent descriptors as a transport for the MCP library.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, GetExtensions, InitializeRequestParams,
    JsonRpcMessage, ServerJsonRpcMessage, ServerResult,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde_json::value::to_raw_value;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio_util::sync::CancellationToken;

use super::Resumed;
use super::frames::{Frame, Frames};
use super::ledger::Ledger;
use super::output::Output;

/// Each open request holds its arguments, and later its result, in memory.
const MAX_OPEN: usize = 1024;

const READ_SIZE: usize = 64 << 10;

pub struct Stdio {
    input: AsyncFd<OwnedFd>,
    buffer: Vec<u8>,
    frames: Frames,
    received: VecDeque<ClientJsonRpcMessage>,
    output: Arc<Output>,
    /// What the client sent in an `initialize` that has not been answered yet.
    greeting: Option<InitializeRequestParams>,
    stopping: CancellationToken,
    closing: CancellationToken,
    ended: CancellationToken,
}

impl Stdio {
    /// Also gives what the client said in `initialize`, if it said that to an earlier daemon.
    pub fn new(
        [input, output, scratch]: [OwnedFd; 3],
        stopping: CancellationToken,
        closing: CancellationToken,
    ) -> io::Result<(Self, Option<InitializeRequestParams>)> {
        rustix::io::ioctl_fionbio(&input, true)?;
        rustix::io::ioctl_fionbio(&output, true)?;
        let mut ledger = Ledger::open(scratch.into())?;
        let (client, unanswered) = (ledger.client(), ledger.entries.open.clone());
        let mut frames = Frames::default();
        frames.unfinished = std::mem::take(&mut ledger.entries.unfinished);
        let subscriptions = ledger.entries.subscriptions.iter().filter_map(|(id, request)| {
            let mut request: ClientRequest = serde_json::from_str(request.get()).ok()?;
            request.extensions_mut().insert(Resumed);
            Some(ClientJsonRpcMessage::request(request, id.clone()))
        });
        let received = subscriptions.collect();
        let output = Arc::new(Output::new(output, ledger));
        for id in unanswered {
            let lost = ErrorData::internal_error(
                "Cordon's daemon ended during this request, which may or may not have run",
                None,
            );
            output.push(&ServerJsonRpcMessage::error(lost, Some(id.clone())), Some(&id))?;
        }
        let input = super::watch(input, Interest::READABLE)?;
        let (buffer, ended) = (Vec::with_capacity(READ_SIZE), CancellationToken::new());
        Ok((
            Self { input, buffer, frames, received, output, greeting: None, stopping, closing, ended },
            client,
        ))
    }

    /// Cancelled when the assistant has closed its end.
    pub fn ended(&self) -> CancellationToken {
        self.ended.clone()
    }

    /// Reads once, and queues or answers what that completes. False at the end of the input.
    async fn read(&mut self) -> io::Result<bool> {
        // A client that sends nonsense and reads nothing has to wait.
        self.output.flush().await?;
        self.buffer.clear();
        let read = loop {
            let mut ready = self.input.readable().await?;
            match rustix::io::retry_on_intr(|| {
                rustix::io::read(ready.get_inner(), rustix::buffer::spare_capacity(&mut self.buffer))
            }) {
                Err(rustix::io::Errno::AGAIN) => ready.clear_ready(),
                // A short read took all that there was, which saves asking again to be told so.
                Ok(read @ 1..READ_SIZE) => {
                    ready.clear_ready();
                    break read;
                }
                read => break read?,
            }
        };
        let mut frames = Vec::new();
        self.frames.feed(if read == 0 { b"\n" } else { &self.buffer }, |frame| frames.push(frame));
        for frame in frames {
            match self.note(frame) {
                Frame::Message(message) => self.received.push_back(message),
                Frame::Rejected(answer) => drop(self.output.push(&answer, None)?),
            }
        }
        self.output.state().ledger.save();
        Ok(read > 0)
    }

    fn note(&mut self, frame: Frame) -> Frame {
        let ledger = &mut self.output.state().ledger;
        match &frame {
            Frame::Message(JsonRpcMessage::Request(request)) => {
                if ledger.entries.open.len() + ledger.entries.subscriptions.len() >= MAX_OPEN {
                    let busy = ErrorData::internal_error(
                        format!("{MAX_OPEN} requests are already waiting for an answer"),
                        None,
                    );
                    return Frame::Rejected(ServerJsonRpcMessage::error(busy, Some(request.id.clone())));
                }
                match &request.request {
                    listen @ ClientRequest::SubscriptionsListenRequest(_) => {
                        ledger
                            .entries
                            .subscriptions
                            .extend(to_raw_value(listen).map(|listen| (request.id.clone(), listen)));
                        return frame;
                    }
                    ClientRequest::InitializeRequest(greeting) => {
                        self.greeting = Some(greeting.params.clone())
                    }
                    _ => {}
                }
                ledger.entries.open.push(request.id.clone());
            }
            Frame::Message(JsonRpcMessage::Notification(notification)) => {
                if let ClientNotification::CancelledNotification(cancelled) = &notification.notification {
                    cancelled.params.request_id.iter().for_each(|id| ledger.settle(id));
                }
            }
            _ => {}
        }
        frame
    }

    /// Says whether all of it has been written.
    fn write(&mut self, message: &ServerJsonRpcMessage) -> io::Result<bool> {
        let answers = match message {
            JsonRpcMessage::Response(response) => {
                match &response.result {
                    // The subscription stands, for the next daemon to serve.
                    ServerResult::SubscriptionsListenResult(_) if self.stopping.is_cancelled() => {
                        return Ok(true);
                    }
                    ServerResult::InitializeResult(agreed) if let Some(mut client) = self.greeting.take() => {
                        client.protocol_version = agreed.protocol_version.clone();
                        self.output.state().ledger.entries.client = to_raw_value(&client).ok();
                    }
                    _ => {}
                }
                Some(&response.id)
            }
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        self.output.push(message, answers)
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let rest = self.write(&message).map(|is_written| (!is_written).then(|| self.output.clone()));
        async move {
            match rest? {
                Some(output) => output.flush().await,
                None => Ok(()),
            }
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(message) = self.received.pop_front() {
                return Some(message);
            }
            if self.ended.is_cancelled() {
                self.closing.cancel();
                return None;
            }
            if !self.stopping.clone().run_until_cancelled(self.read()).await?.unwrap_or(false) {
                self.ended.cancel();
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        let ledger = &mut self.output.state().ledger;
        ledger.entries.unfinished = std::mem::take(&mut self.frames.unfinished);
        ledger.save();
        Ok(())
    }
}
