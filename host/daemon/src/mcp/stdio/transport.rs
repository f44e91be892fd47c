//! The lent descriptors as a transport for the MCP library.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, GetExtensions, InitializeRequestParams,
    JsonRpcMessage, JsonRpcRequest, ServerJsonRpcMessage, ServerResult,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde_json::value::to_raw_value;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio_util::sync::CancellationToken;

use super::Resumed;
use super::frames::{Frame, Unfinished};
use super::ledger::{INBOX, Ledger};
use super::output::Output;

/// Each open request holds its arguments, and later its result, in memory.
const MAX_OPEN: usize = 1024;

pub struct Stdio {
    input: AsyncFd<OwnedFd>,
    unfinished: Unfinished,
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
        let client = ledger.client();
        let unanswered = ledger.entries.open.clone();
        let subscriptions = ledger.entries.subscriptions.iter().filter_map(|(id, request)| {
            let mut request: ClientRequest = serde_json::from_str(request.get()).ok()?;
            request.extensions_mut().insert(Resumed);
            Some(ClientJsonRpcMessage::request(request, id.clone()))
        });
        let mut stdio = Self {
            input: super::watch(input, Interest::READABLE)?,
            received: subscriptions.collect(),
            unfinished: std::mem::take(&mut ledger.entries.unfinished),
            output: Arc::new(Output::new(output, ledger)),
            greeting: None,
            ended: CancellationToken::new(),
            stopping,
            closing,
        };
        stdio.take_inbox(false)?;
        for id in unanswered {
            let lost = "Cordon's daemon ended during this request, which may or may not have run";
            stdio.write(&ServerJsonRpcMessage::error(ErrorData::internal_error(lost, None), Some(id)))?;
        }
        Ok((stdio, client))
    }

    /// Cancelled when the assistant has closed its end.
    pub fn ended(&self) -> CancellationToken {
        self.ended.clone()
    }

    /// Reads once. False at the end of the input.
    async fn read(&mut self) -> io::Result<bool> {
        // A client that sends nonsense and reads nothing has to wait.
        self.output.flush().await?;
        let read = loop {
            let mut ready = self.input.readable().await?;
            match self.output.state().ledger.receive(ready.get_inner()) {
                Err(rustix::io::Errno::AGAIN) => ready.clear_ready(),
                // A short read took all that there was, which saves asking again to be told so.
                Ok(read @ 1..INBOX) => {
                    ready.clear_ready();
                    break read;
                }
                read => break read?,
            }
        };
        self.take_inbox(read == 0)?;
        Ok(read > 0)
    }

    /// Queues or answers each line that the inbox completes.
    fn take_inbox(&mut self, at_end: bool) -> io::Result<()> {
        let output = self.output.clone();
        let mut rejected = Vec::new();
        {
            let ledger = &mut output.state().ledger;
            for frame in self.unfinished.feed(if at_end { b"\n" } else { ledger.inbox() }) {
                match frame {
                    Frame::Message(message) => rejected.extend(self.admit(message, ledger)),
                    Frame::Rejected(answer) => rejected.push(answer),
                }
            }
            ledger.entries.unfinished = self.unfinished.summary();
            ledger.empty_inbox();
        }
        rejected.iter().try_for_each(|answer| output.push(answer, None).map(drop))
    }

    /// Queues a message, or gives the answer that turns it away.
    fn admit(&mut self, message: ClientJsonRpcMessage, ledger: &mut Ledger) -> Option<ServerJsonRpcMessage> {
        match &message {
            JsonRpcMessage::Request(JsonRpcRequest { id, request, .. }) => {
                if ledger.entries.open.len() + ledger.entries.subscriptions.len() >= MAX_OPEN {
                    let busy = format!("{MAX_OPEN} requests are already waiting for an answer");
                    return Some(ServerJsonRpcMessage::error(
                        ErrorData::internal_error(busy, None),
                        Some(id.clone()),
                    ));
                }
                if let ClientRequest::InitializeRequest(greeting) = request {
                    self.greeting = Some(greeting.params.clone());
                }
                match request {
                    ClientRequest::SubscriptionsListenRequest(_) => {
                        ledger
                            .entries
                            .subscriptions
                            .extend(to_raw_value(request).map(|listen| (id.clone(), listen)));
                    }
                    _ => ledger.entries.open.push(id.clone()),
                }
            }
            JsonRpcMessage::Notification(notification) => {
                if let ClientNotification::CancelledNotification(cancelled) = &notification.notification {
                    cancelled.params.request_id.iter().for_each(|id| ledger.settle(id));
                }
            }
            _ => {}
        }
        self.received.push_back(message);
        None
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
        ledger.entries.unfinished = std::mem::take(&mut self.unfinished);
        ledger.save();
        Ok(())
    }
}
