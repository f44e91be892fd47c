//! Splits input into messages. Whatever is not one gets an error, where the library's reader stays silent.

use std::sync::LazyLock;

use regex::bytes::Regex;
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, GetExtensions, RequestId,
    ServerJsonRpcMessage,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::routes::MAX_REQUEST;

/// How much of each end of an oversized line is kept, to find its id in.
const END: usize = 512;

pub enum Frame {
    Message(ClientJsonRpcMessage),
    /// Not a message, with the answer to it.
    Rejected(ServerJsonRpcMessage),
}

/// The line that is still arriving.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Unfinished {
    bytes: Vec<u8>,
    /// Why its middle was dropped, if it was.
    cut: Option<Cut>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Cut {
    Oversized,
    Crash,
}

impl Unfinished {
    /// Gives what the new bytes complete.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Frame> {
        let mut frames = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.bytes.extend_from_slice(piece);
            self.cut = self.cut.or((self.bytes.len() > MAX_REQUEST).then_some(Cut::Oversized));
            if self.cut.is_some() && self.bytes.len() > 2 * END {
                self.bytes.drain(END..self.bytes.len() - END);
            }
            if !piece.ends_with(b"\n") {
                continue;
            }
            let error = self.cut.take().map(|cut| match cut {
                Cut::Oversized => ErrorData::invalid_request("a request may have at most 32MiB", None),
                Cut::Crash => {
                    ErrorData::internal_error("Cordon's daemon ended while reading this; send it again", None)
                }
            });
            frames.extend(
                error.map_or_else(|| parse(&self.bytes), |error| Some(reject(error, guess_id(&self.bytes)))),
            );
            self.bytes.clear();
            self.bytes.shrink_to(64 << 10);
        }
        frames
    }

    /// As much as is worth saving after each read: enough to answer the request with an error.
    pub fn summary(&self) -> Self {
        let cut = self.cut.or((self.bytes.len() > END).then_some(Cut::Crash));
        Self { bytes: self.bytes[..self.bytes.len().min(END)].into(), cut }
    }
}

#[derive(Deserialize)]
struct Envelope<'a> {
    jsonrpc: Option<&'a str>,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

/// None for a blank line, and for a notification that can't be read, since those are never answered.
fn parse(line: &[u8]) -> Option<Frame> {
    let line = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line).trim_ascii();
    if line.is_empty() {
        return None;
    }
    let envelope = serde_json::from_slice::<Envelope>(line).ok().filter(|_| line.starts_with(b"{"));
    let parsed = envelope.as_ref().and_then(tool_call).map_or_else(|| serde_json::from_slice(line), Ok);
    let error = match (parsed, &envelope) {
        // The library takes a request whose id it can't read for a notification.
        (Ok(ClientJsonRpcMessage::Notification(_)), Some(Envelope { id: Some(_), .. })) => {
            ErrorData::invalid_request("a request's id must be a string or an integer", None)
        }
        (Ok(message), _) => return Some(Frame::Message(message)),
        (Err(_), Some(Envelope { id: None, method: Some(_), .. })) => return None,
        (Err(error), _) if error.is_data() => {
            ErrorData::invalid_request(format!("this is not a JSON-RPC 2.0 request: {error}"), None)
        }
        (Err(error), _) => ErrorData::parse_error(format!("this is not JSON: {error}"), None),
    };
    let id =
        envelope.map_or_else(|| guess_id(line), |envelope| serde_json::from_str(envelope.id?.get()).ok());
    Some(reject(error, id))
}

/// The library finds a request's type by trying each in turn, which takes longer than running a small tool.
fn tool_call(envelope: &Envelope) -> Option<ClientJsonRpcMessage> {
    if envelope.jsonrpc? != "2.0" || envelope.method?.get() != r#""tools/call""# {
        return None;
    }
    let mut params: CallToolRequestParams = serde_json::from_str(envelope.params?.get()).ok()?;
    let meta = params.meta.take();
    let mut request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
    if let Some(meta) = meta {
        request.extensions_mut().insert(meta);
    }
    Some(ClientJsonRpcMessage::request(request, serde_json::from_str(envelope.id?.get()).ok()?))
}

fn reject(error: ErrorData, id: Option<RequestId>) -> Frame {
    Frame::Rejected(ServerJsonRpcMessage::error(error, id))
}

/// Clients put the id before or after the parameters. Without it, they would wait for an answer for good.
fn guess_id(line: &[u8]) -> Option<RequestId> {
    static ID: LazyLock<Regex> = LazyLock::new(|| {
        let (id, other) = (r#""id"\s*:\s*(-?[0-9]+|"[^"\\]*")"#, r#""(?:jsonrpc|method)"\s*:\s*"[^"]*""#);
        Regex::new(&format!(r"(?-u)^\s*\{{\s*(?:{other}\s*,\s*)*{id}|{id}(?:\s*,\s*{other})*\s*\}}\s*$"))
            .expect("it is fixed")
    });
    let found = ID.captures(line)?;
    serde_json::from_slice(found.get(1).or(found.get(2))?.as_bytes()).ok()
}
