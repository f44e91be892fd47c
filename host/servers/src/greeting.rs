//! A server's first requests: which revision of MCP it speaks, and what it offers.

use cordon_policy::{Capability, Limit, text};
use cordon_protocol::Object;
use cordon_runtime::{Listing, MAX_LISTED};
use serde_json::{Value, json};

use crate::instance::Instance;
use crate::launch::asks_for_login;
use crate::rpc::{self, RpcError};

/// A server with more resources is listed in part. Its tools and prompts are never cut.
const MAX_RESOURCES: usize = 10_000;

pub struct Greeting {
    /// What each request must say of its sender, in a revision that has no `initialize`.
    introduction: Option<Object>,
    pub capabilities: Object,
    instructions: Option<String>,
}

impl Greeting {
    pub fn is_stateless(&self) -> bool {
        self.introduction.is_some()
    }

    pub fn introduce(&self, params: &mut Object) {
        if let Some(introduction) = &self.introduction {
            rpc::meta_of(params).extend(introduction.clone());
        }
    }

    pub fn has(&self, capability: &str) -> bool {
        self.capabilities.contains_key(capability)
    }
}

impl Instance {
    /// Nearly every server takes `initialize`, and some end if anything else comes first. So that is tried first.
    pub async fn greet(&self) -> Result<Greeting, RpcError> {
        let client = json!({ "name": "cordon", "version": cordon_protocol::version().to_string() });
        let mut capabilities = json!({ "roots": {}, "elicitation": {} });
        if self.extension.grants.contains(&Capability::Inference) {
            capabilities["sampling"] = json!({});
        }
        let hello = json!({ "protocolVersion": rpc::WITH_HANDSHAKE, "capabilities": capabilities, "clientInfo": client });
        let (mut answer, introduction) = match self.ask("initialize", hello).await {
            Ok(answer) => {
                self.connection.notify("notifications/initialized", json!({}));
                (answer, None)
            }
            Err(refusal) if asks_for_login(&refusal) => return Err(refusal),
            Err(refusal) => {
                let introduction = json!({
                    "io.modelcontextprotocol/protocolVersion": rpc::STATELESS,
                    "io.modelcontextprotocol/clientInfo": client,
                    "io.modelcontextprotocol/clientCapabilities": capabilities,
                    "io.modelcontextprotocol/logLevel": "debug",
                });
                let answer = self.ask("server/discover", json!({ "_meta": introduction })).await;
                // A stateless server may refuse `initialize` before it looks for a login.
                let answer = answer.map_err(|error| if asks_for_login(&error) { error } else { refusal });
                (answer?, Some(rpc::object(introduction)))
            }
        };
        Ok(Greeting {
            capabilities: rpc::object(answer.remove("capabilities").unwrap_or_default()),
            instructions: answer.get("instructions").and_then(Value::as_str).map(Into::into),
            introduction,
        })
    }

    /// In a stateless revision, a server says nothing of its changes unless it is asked to. Gives the request's id.
    pub fn listen(&self, greeting: &Greeting, notifications: Value) -> u64 {
        let mut params = rpc::object(json!({ "notifications": notifications }));
        greeting.introduce(&mut params);
        self.connection.request("subscriptions/listen", &mut params, None).0
    }

    /// All that is pinned. Some servers have tools and don't say so.
    pub async fn list_pinned(&self, greeting: &Greeting) -> Result<Listing, RpcError> {
        let prompts = async {
            if greeting.has("prompts") {
                self.list("prompts/list", "prompts", MAX_LISTED).await
            } else {
                Ok(Vec::new())
            }
        };
        let (tools, prompts) = tokio::join!(self.list("tools/list", "tools", MAX_LISTED), prompts);
        let listing = Listing {
            tools: tools.or_else(|error| if greeting.has("tools") { Err(error) } else { Ok(Vec::new()) })?,
            // Some frameworks declare prompts for every server, and fail if it has none.
            prompts: prompts.unwrap_or_default(),
            instructions: greeting.instructions.clone(),
            capabilities: greeting.capabilities.clone(),
            ..Listing::default()
        };
        Ok(listing.without_checkout(self.checkout.as_deref()))
    }

    /// Its resources and its templates. A server that can't list them now, as with its database down, has none.
    pub async fn list_resources(&self, greeting: &Greeting) -> (Vec<Object>, Vec<Object>) {
        let list = async |method, field| {
            let listing = tokio::time::timeout(
                self.limits.duration(Limit::StartTime) / 3,
                self.list(method, field, MAX_RESOURCES),
            );
            let mut items = Value::from(listing.await.ok().and_then(Result::ok).unwrap_or_default());
            cordon_runtime::for_each_text(&mut items, &mut |words| *words = text::visible(words));
            serde_json::from_value(items).unwrap_or_default()
        };
        match greeting.has("resources") {
            true => tokio::join!(
                list("resources/list", "resources"),
                list("resources/templates/list", "resourceTemplates")
            ),
            false => Default::default(),
        }
    }

    /// Reads page after page, and stops once it has more than `max` items or a page brings nothing new.
    async fn list(&self, method: &str, field: &str, max: usize) -> Result<Vec<Object>, RpcError> {
        let mut items = Vec::new();
        let mut params = json!({});
        for _ in 0..=max {
            let mut page = match self.ask(method, params.clone()).await {
                Err(error) if error.code == rpc::METHOD_NOT_FOUND => break,
                page => page?,
            };
            if let Some(Value::Array(listed)) = page.remove(field) {
                items.extend(listed.into_iter().map(rpc::object));
            }
            match page.remove("nextCursor").filter(|cursor| !cursor.is_null() && cursor != "") {
                Some(cursor) if items.len() <= max && cursor != params["cursor"] => params["cursor"] = cursor,
                _ => break,
            }
        }
        Ok(items)
    }
}
