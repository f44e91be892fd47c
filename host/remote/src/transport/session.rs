//! The sessions of the revisions up to 2025-11-25: beginning one, replacing one that has expired, and ending it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue, Method};
use serde_json::json;
use url::Url;

use super::Transport;
use super::exchange::Outcome;
use super::headers::PROTOCOL_VERSION;
use crate::fault::{Fault, Result};
use crate::message::{Incoming, Outgoing};
use crate::web::{self, Request};

pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

/// Ending a session is a courtesy, which must not hold up the daemon's stop.
const CLOSE_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub struct Session {
    pub id: Option<HeaderValue>,
    pub version: Option<HeaderValue>,
    /// Where a server on the older transport takes messages.
    pub sse_endpoint: Option<Url>,
}

impl Session {
    fn begun_by(response: &Incoming, id: Option<HeaderValue>) -> Self {
        let version =
            response.json()["result"]["protocolVersion"].as_str().and_then(|text| text.parse().ok());
        Self { id, version, sse_endpoint: None }
    }

    pub fn headers(&self) -> HeaderMap {
        let headers = [(SESSION_ID, &self.id), (PROTOCOL_VERSION, &self.version)];
        headers.into_iter().filter_map(|(name, value)| Some((name, value.clone()?))).collect()
    }
}

/// The client's requests that a new session must hear again to be like the old one.
#[derive(Clone, Default)]
pub struct Setup {
    initialize: Option<Outgoing>,
    log_level: Option<Outgoing>,
    subscriptions: BTreeMap<String, Outgoing>,
}

impl Setup {
    fn record(&mut self, request: &Outgoing) {
        match (request.method(), request.parameter("uri")) {
            ("initialize", _) => self.initialize = Some(request.clone()),
            ("logging/setLevel", _) => self.log_level = Some(request.clone()),
            ("resources/subscribe", Some(uri)) => {
                drop(self.subscriptions.insert(uri.into(), request.clone()))
            }
            ("resources/unsubscribe", Some(uri)) => drop(self.subscriptions.remove(uri)),
            _ => {}
        }
    }
}

impl Transport {
    pub(super) async fn initialize(&self, request: &Outgoing) -> Result<Option<Incoming>> {
        match self.exchange(request, &Session::default()).await? {
            Outcome::Answered { response, session_id } => {
                *self.session.lock() = Arc::new(Session::begun_by(&response, session_id));
                self.setup.lock().record(request);
                Ok(Some(response))
            }
            Outcome::NotStreamable(fault) => {
                let session = Arc::new(self.open_sse_session().await?.ok_or(fault)?);
                *self.session.lock() = Arc::clone(&session);
                self.exchange(request, &session).await?.into_response()
            }
            Outcome::Accepted => {
                Err(Fault::new(format!("{} did not answer initialize", self.endpoint.remote.host())).advise(
                    "check that the URL is the server's MCP endpoint, which often ends in /mcp or /sse",
                ))
            }
            Outcome::SessionExpired(fault) => Err(fault),
        }
    }

    pub(super) async fn request_in_session(&self, request: &Outgoing) -> Result<Option<Incoming>> {
        let session = self.session();
        let mut outcome = self.exchange(request, &session).await?;
        if let Outcome::SessionExpired(_) = outcome {
            let session = self.renew(&session).await?;
            outcome = self.exchange(request, &session).await?;
        }
        let response = outcome.into_response()?;
        if response.as_ref().is_some_and(|response| response.error_code().is_none()) {
            self.setup.lock().record(request);
        }
        Ok(response)
    }

    /// The client sees none of the responses, since it has had one for each of these requests.
    async fn renew(&self, expired: &Arc<Session>) -> Result<Arc<Session>> {
        let _turn = self.renewal.lock().await;
        let current = self.session();
        if !Arc::ptr_eq(&current, expired) {
            return Ok(current);
        }
        let setup = self.setup.lock().clone();
        let initialize = setup.initialize.expect("only `initialize` begins a session");
        let session = match self.exchange(&initialize, &Session::default()).await? {
            Outcome::Answered { response, session_id } if response.error_code().is_none() => {
                Arc::new(Session::begun_by(&response, session_id))
            }
            outcome => {
                let said = outcome.into_response()?.map(|response| response.text).unwrap_or_default();
                let words = web::last_words(&self.endpoint.scrub(said));
                let cause =
                    format!("{} ended the session and refused a new one{words}", self.endpoint.remote.host());
                return Err(Fault::new(cause).advise("try again later"));
            }
        };
        let initialized =
            Outgoing::from_json(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        self.notify(&initialized, &session).await?;
        for request in setup.log_level.iter().chain(setup.subscriptions.values()) {
            self.exchange(request, &session).await?;
        }
        *self.session.lock() = Arc::clone(&session);
        Ok(session)
    }

    pub async fn close(&self) {
        let session = self.session();
        if session.id.is_some() {
            let mut request = Request::new(Method::DELETE, &self.endpoint.remote.url, "*/*");
            request.headers.extend(session.headers());
            let _ = tokio::time::timeout(CLOSE_PATIENCE, self.endpoint.send(request)).await;
        }
    }
}
