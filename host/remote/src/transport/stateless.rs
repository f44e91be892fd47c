//! The requests of the 2026-07-28 revision, each of which stands alone.

use serde_json::{Value, json};

use super::Transport;
use super::exchange::HEADER_MISMATCH;
use super::session::Session;
use crate::fault::Result;
use crate::message::{Incoming, Outgoing};

/// A list that goes on for longer than this has no end.
const MAX_PAGES: usize = 100;

impl Transport {
    pub(super) async fn request_statelessly(&self, request: &Outgoing) -> Result<Option<Incoming>> {
        let response = self.ask(request).await?;
        let is_mismatch = response.as_ref().and_then(Incoming::error_code) == Some(HEADER_MISMATCH);
        if request.method() != "tools/call" || !is_mismatch {
            return Ok(response);
        }
        // The tool wants arguments in headers, and its schema, which says which, has changed or was never listed here.
        let before = self.tool_headers.lock().mirror(request);
        self.list_tools_for(request).await?;
        let after = self.tool_headers.lock().mirror(request);
        if before == after { Ok(response) } else { self.ask(request).await }
    }

    async fn ask(&self, request: &Outgoing) -> Result<Option<Incoming>> {
        let response = self.exchange(request, &Session::default()).await?.into_response()?;
        Ok(response.map(
            |response| if request.method() == "tools/list" { self.learn_tools(response) } else { response },
        ))
    }

    /// Notes each tool's headers. The specification has a client leave out a tool that declares them wrongly.
    fn learn_tools(&self, response: Incoming) -> Incoming {
        let mut json = response.json();
        let Some(tools) = json.pointer_mut("/result/tools").and_then(Value::as_array_mut) else {
            return response;
        };
        let listed = tools.len();
        tools.retain(|tool| {
            let learned = self.tool_headers.lock().learn(tool);
            if let Err(why) = learned {
                let tool = cordon_policy::text::line(&self.endpoint.scrub(tool["name"].to_string()), 100);
                tracing::warn!(
                    "the tool {tool} of {} is left out: {why}",
                    self.endpoint.remote.identity.name
                );
            }
            learned.is_ok()
        });
        if tools.len() == listed { response } else { Incoming::parse(&json.to_string()) }
    }

    async fn list_tools_for(&self, call: &Outgoing) -> Result<()> {
        let mut meta = call.json["params"]["_meta"].as_object().cloned().unwrap_or_default();
        meta.remove("progressToken");
        let mut list = json!({ "jsonrpc": "2.0", "id": call.request_id(), "method": "tools/list", "params": { "_meta": meta } });
        for _ in 0..MAX_PAGES {
            let page = self.ask(&Outgoing::from_json(list.clone())).await?;
            match page.map(|page| page.json()["result"]["nextCursor"].clone()) {
                Some(cursor @ Value::String(_)) => list["params"]["cursor"] = cursor,
                _ => break,
            }
        }
        Ok(())
    }
}
