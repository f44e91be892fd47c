//! Requests to the server itself, which carry its headers and credentials.

use std::collections::VecDeque;

use cordon_egress::{Scrubber, secret_header};
use cordon_policy::{SecretName, text};
use cordon_protocol::secret::Secret;
use http::{HeaderValue, StatusCode, header};
use parking_lot::Mutex;

use crate::Remote;
use crate::fault::{Fault, Result};
use crate::oauth::Challenge;
use crate::web::{self, Request, Response};

/// A server could echo an access token only while it has one in mind, so the latest few are enough to scrub.
const SCRUBBED_TOKENS: usize = 8;

pub struct Endpoint {
    pub remote: Remote,
    sent: Mutex<SentCredentials>,
}

struct SentCredentials {
    tokens: VecDeque<String>,
    scrubber: Scrubber,
}

impl Endpoint {
    pub fn new(remote: Remote) -> Self {
        let sent = SentCredentials { tokens: VecDeque::new(), scrubber: scrubber(&remote, &VecDeque::new()) };
        Self { remote, sent: Mutex::new(sent) }
    }

    /// Sends the request with the login's token, which is refreshed once if the server refuses it.
    pub async fn send(&self, request: Request) -> Result<Response> {
        let Remote { logins, identity, .. } = &self.remote;
        let token = match self.authorizing_secret() {
            Some(_) => None,
            None => logins.access_token(&self.remote).await?,
        };
        let mut response = self.send_with(request.clone(), token.as_deref()).await?;
        if let (StatusCode::UNAUTHORIZED, Some(refused)) = (response.status, &token) {
            let fresh = logins.refresh(&self.remote, refused).await?;
            response = self.send_with(request, Some(&fresh)).await?;
        }
        let Some(challenge) = Challenge::of(&response) else { return Ok(response) };
        logins.remember(identity, challenge.clone());
        let words = web::last_words(&self.scrub(response.error_text().await));
        Err(self.unauthorized(&challenge, token.is_some(), &words))
    }

    pub async fn send_with(&self, mut request: Request, token: Option<&str>) -> Result<Response> {
        for (name, value) in &self.remote.headers {
            request.headers.entry(name).or_insert_with(|| value.clone());
        }
        if let Some(token) = token {
            let mut value = HeaderValue::try_from(format!("Bearer {token}")).map_err(|_| {
                Fault::needs_login(&self.remote.identity.name, "the login's token can't be sent in a header")
            })?;
            value.set_sensitive(true);
            request.headers.insert(header::AUTHORIZATION, value);
            self.scrub_from_now_on(token);
        }
        request.headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        web::send(&self.remote, &self.remote.gate, &self.remote.secrets, request).await
    }

    pub fn scrub(&self, text: String) -> String {
        let scrubber = self.sent.lock().scrubber.clone();
        scrubber.text(text)
    }

    fn scrub_from_now_on(&self, token: &str) {
        let mut sent = self.sent.lock();
        if !sent.tokens.iter().any(|known| known == token) {
            sent.tokens.push_front(token.into());
            sent.tokens.truncate(SCRUBBED_TOKENS);
            sent.scrubber = scrubber(&self.remote, &sent.tokens);
        }
    }

    fn sent_secrets(&self) -> impl Iterator<Item = (&SecretName, &Secret)> {
        let Remote { gate, secrets, url, .. } = &self.remote;
        let destination = web::destination_of(url);
        secrets.iter().filter(move |(name, secret)| {
            destination.as_ref().is_some_and(|destination| gate.sends_secret(name, &secret.host, destination))
        })
    }

    /// A secret that travels in the `Authorization` header, where it leaves no room for a login's token.
    pub fn authorizing_secret(&self) -> Option<&SecretName> {
        let is_authorization =
            |secret| secret_header(secret).is_ok_and(|(name, _)| name == header::AUTHORIZATION);
        self.sent_secrets().find(|(_, secret)| is_authorization(secret)).map(|(name, _)| name)
    }

    fn unauthorized(&self, challenge: &Challenge, had_token: bool, words: &str) -> Fault {
        let name = &self.remote.identity.name;
        let host = self.remote.host();
        let can_log_in = self.authorizing_secret().is_none() && (had_token || challenge.metadata.is_some());
        if let (Some((secret_name, secret)), false) = (self.sent_secrets().next(), can_log_in) {
            let header = text::shell_word(&secret.header);
            return Fault::new(format!("{host} did not accept the secret `{secret_name}`{words}")).advise(
                format!(
                    "replace it with: cordon secret set {secret_name} --host {} --header {header}",
                    secret.host
                ),
            );
        }
        if challenge.lacks_scope {
            let mut fault =
                Fault::needs_login(name, &format!("{host} needs more than the login allows{words}"));
            fault
                .message
                .extend(challenge.scopes.iter().map(|scope| format!(" --scope={}", text::shell_word(scope))));
            return fault;
        }
        if had_token {
            return Fault::needs_login(name, &format!("{host} no longer accepts the login{words}"));
        }
        let fault = Fault::needs_login(name, &format!("{host} needs a login{words}"));
        match challenge.metadata {
            Some(_) => fault,
            None => fault.advise(self.how_to_use_a_key()),
        }
    }

    pub fn how_to_use_a_key(&self) -> String {
        let name = &self.remote.identity.name;
        let host = web::destination_of(&self.remote.url).map_or(self.remote.host(), |host| host.to_string());
        format!(
            "or, if it takes a key: cordon secret set {name} --host {host} && cordon ext grant {name} secret:{name}"
        )
    }

    /// For a reply whose status is a failure.
    pub fn rejected(&self, response: &Response, body: String) -> Fault {
        let words = web::last_words(&self.scrub(body));
        let remedy =
            match (response.status.as_u16(), response.header(header::RETRY_AFTER).map(str::parse::<u32>)) {
                (429 | 503, Some(Ok(seconds))) => format!("try again in {seconds}s"),
                (408 | 429 | 500.., _) => "try again later".into(),
                (403, _) => "check that your account or key is allowed to use it".into(),
                (413, _) => "send less in one call".into(),
                _ => {
                    "check that the URL is the server's MCP endpoint, which often ends in /mcp or /sse".into()
                }
            };
        Fault::new(format!("{} answered {}{words}", response.host, response.status)).advise(remedy)
    }
}

fn scrubber(remote: &Remote, tokens: &VecDeque<String>) -> Scrubber {
    let granted = remote.secrets.iter().filter(|(name, _)| remote.gate.holds_secret(name));
    Scrubber::new(granted.map(|(_, secret)| secret.value.as_str()).chain(tokens.iter().map(String::as_str)))
}
