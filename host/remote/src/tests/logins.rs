use std::collections::HashMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use cordon_protocol::login::{BeginLogin, BegunLogin};
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;

use super::*;
use crate::{LOGIN_REQUIRED, REQUEST_FAILED};

/// A server and its authorization server, which rotates refresh tokens and takes each only once.
struct Service {
    server: Server,
    issuer: Server,
    facts: Arc<Mutex<Facts>>,
    state: State,
}

#[derive(Default)]
struct Facts {
    /// The number in the latest tokens.
    generation: u32,
    is_expired: bool,
    /// What the token endpoint answers in the place of tokens.
    failure: Option<(u16, &'static str)>,
    /// New tokens are issued at once, and sent only when this is cancelled.
    delay: Option<CancellationToken>,
    /// These replace fields of both kinds of metadata.
    overrides: Value,
}

fn fields(form: &str) -> HashMap<String, String> {
    url::form_urlencoded::parse(form.as_bytes()).into_owned().collect()
}

fn query(begun: &BegunLogin) -> HashMap<String, String> {
    fields(begun.url.split_once('?').unwrap().1)
}

impl Facts {
    fn document(&self, mut document: Value) -> Response {
        document.as_object_mut().unwrap().extend(self.overrides.as_object().cloned().unwrap_or_default());
        reply(200, &[], document.to_string())
    }

    fn answer_as_issuer(&mut self, seen: &Seen) -> Response {
        let origin = format!("http://{}", seen.header("host"));
        match seen.line.as_str() {
            "GET /tenant/.well-known/openid-configuration" => self.document(json!({
                "issuer": format!("{origin}/tenant"),
                "authorization_endpoint": format!("{origin}/authorize"),
                "token_endpoint": format!("{origin}/token"),
                "registration_endpoint": format!("{origin}/register"),
                "revocation_endpoint": format!("{origin}/revoke"),
                "code_challenge_methods_supported": ["S256"],
                "authorization_response_iss_parameter_supported": true,
            })),
            "POST /register" => reply(201, &[], r#"{"client_id":"registered"}"#),
            "POST /revoke" => reply(200, &[], ""),
            "POST /token" => self.issue(fields(&seen.body).get("refresh_token")),
            _ => reply(404, &[], ""),
        }
    }

    fn issue(&mut self, refresh_token: Option<&String>) -> Response {
        let is_spent = refresh_token.is_some_and(|token| *token != format!("refresh-{}", self.generation));
        if let Some((status, error)) = self.failure.or(is_spent.then_some((400, "invalid_grant"))) {
            return reply(
                status,
                &[],
                json!({ "error": error, "error_description": refresh_token }).to_string(),
            );
        }
        self.generation += 1;
        self.is_expired = false;
        let number = self.generation;
        let tokens = json!({ "access_token": format!("access-{number}"), "refresh_token": format!("refresh-{number}"), "expires_in": 3600 });
        let delay = self.delay.clone();
        let late = futures::stream::once(async move {
            futures::future::OptionFuture::from(delay.map(CancellationToken::cancelled_owned)).await;
            tokens.to_string()
        });
        reply(200, &[], streamed(late))
    }

    fn answer_as_server(&self, seen: &Seen, issuer: &str) -> Response {
        let origin = format!("http://{}", seen.header("host"));
        let token = seen.header("authorization");
        if seen.line == "GET /metadata" {
            self.document(json!({ "resource": format!("{origin}/mcp"), "authorization_servers": [issuer] }))
        } else if self.is_expired || token != format!("Bearer access-{}", self.generation) {
            let challenge = format!(r#"Bearer resource_metadata="{origin}/metadata", scope="read""#);
            reply(401, &[("www-authenticate", &challenge)], "")
        } else if seen.method() == "write" {
            reply(403, &[("www-authenticate", r#"Bearer error="insufficient_scope", scope="write""#)], "")
        } else {
            reply(200, &[], seen.result(json!(token)))
        }
    }
}

impl Service {
    async fn start() -> Self {
        let facts = Arc::<Mutex<Facts>>::default();
        let shared = Arc::clone(&facts);
        let issuer = Server::start(move |seen| shared.lock().answer_as_issuer(seen)).await;
        let issuer_url = format!("http://{}/tenant", issuer.address);
        let shared = Arc::clone(&facts);
        let server = Server::start(move |seen| shared.lock().answer_as_server(seen, &issuer_url)).await;
        Self { server, issuer, facts, state: State::new() }
    }

    async fn logged_in() -> (Self, Remote) {
        let service = Self::start().await;
        let remote = service.remote();
        service.log_in(&remote, BeginLogin::default()).await;
        (service, remote)
    }

    fn remote(&self) -> Remote {
        self.state.remote(&self.server)
    }

    async fn log_in(&self, remote: &Remote, asked: BeginLogin) -> BegunLogin {
        let begun = remote.logins.begin(remote, &asked).await.unwrap();
        let redirect = format!(
            "http://127.0.0.1/callback?code=c&state={}&iss=http://{}/tenant",
            begun.state, self.issuer.address
        );
        remote.logins.finish(remote, &redirect).await.unwrap();
        begun
    }

    fn token_requests(&self) -> Vec<Seen> {
        self.issuer.seen(|seen| seen.line == "POST /token")
    }
}

async fn call(remote: &Remote, method: &str) -> Value {
    Client::start(remote.clone()).ask(method, json!({})).await
}

#[tokio::test]
async fn a_login_proves_its_code_and_its_token_is_scrubbed() {
    let service = Service::start().await;
    let mut remote = service.remote();
    remote.headers.insert("x-team", "blue".parse().unwrap());
    assert_error(&call(&remote, "ping").await, LOGIN_REQUIRED, &["needs a login", "cordon ext login far"]);

    let begun = service.log_in(&remote, BeginLogin { free_port: 4321, ..BeginLogin::default() }).await;
    assert_eq!((&begun.host, &begun.scopes), (&service.issuer.address, &vec!["read".to_owned()]));
    let asked = query(&begun);
    let redeemed = fields(&service.token_requests()[0].body);
    assert_eq!(
        asked["code_challenge"],
        BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&redeemed["code_verifier"]))
    );
    for sent in [asked, redeemed] {
        let sent = ["resource", "client_id", "redirect_uri"].map(|name| sent[name].clone());
        assert_eq!(sent, [remote.url.as_str(), "registered", "http://127.0.0.1:4321/callback"]);
    }
    assert_eq!(call(&remote, "ping").await["result"], "Bearer ********");
    assert!(service.issuer.seen(|seen| seen.headers.contains_key("x-team")).is_empty());

    let moved = Remote { url: remote.url.join("/other").unwrap(), ..remote.clone() };
    assert_error(&call(&moved, "ping").await, LOGIN_REQUIRED, &["needs a login"]);

    assert!(remote.logins.log_out(&remote).await.unwrap().notes.is_empty());
    assert_eq!(
        fields(&service.issuer.seen(|seen| seen.line == "POST /revoke")[0].body)["token"],
        "refresh-1"
    );
    assert_error(&call(&remote, "ping").await, LOGIN_REQUIRED, &["needs a login"]);
}

#[tokio::test]
async fn instances_share_one_refresh_which_survives_a_restart() {
    let (service, remote) = Service::logged_in().await;
    for (remote, generation) in [(remote, 2), (service.remote(), 3)] {
        service.facts.lock().is_expired = true;
        for response in futures::future::join_all((0..8).map(|_| call(&remote, "ping"))).await {
            assert!(response["result"].is_string(), "{response}");
        }
        assert_eq!(service.token_requests().len(), generation);
    }
}

#[tokio::test]
async fn a_token_that_is_due_is_refreshed_before_it_is_sent() {
    let (service, remote) = Service::logged_in().await;
    let store = service.state.store();
    let mut login = store.login(&remote.identity).unwrap().unwrap();
    login.tokens.as_mut().unwrap().refresh_at = Some(jiff::Timestamp::now());
    store.set_login(&remote.identity, &login).unwrap();
    assert!(call(&remote, "ping").await["result"].is_string());
    assert!(service.server.seen(|seen| seen.header("authorization") == "Bearer access-1").is_empty());
}

#[tokio::test]
async fn a_refresh_outlives_its_call_but_not_its_extension() {
    for is_removed in [false, true] {
        let (service, remote) = Service::logged_in().await;
        let delay = CancellationToken::new();
        service.facts.lock().is_expired = true;
        service.facts.lock().delay = Some(delay.clone());
        let mut client = Client::start(remote.clone());
        client.send(json!({ "id": 1, "method": "ping" })).await;
        eventually(|| service.facts.lock().generation == 2).await;
        client.end().await.unwrap();
        if is_removed {
            service.state.store().withdraw_consent(&remote.identity).unwrap();
        }
        delay.cancel();
        remote.logins.settle().await;
        let stored = service.state.store().login(&remote.identity).unwrap();
        assert_eq!(stored.and_then(|login| login.tokens?.refresh), (!is_removed).then(|| "refresh-2".into()));
    }
}

#[tokio::test]
async fn only_a_refused_refresh_token_ends_the_login() {
    let (service, remote) = Service::logged_in().await;
    service.facts.lock().is_expired = true;
    service.facts.lock().failure = Some((503, "temporarily_unavailable"));
    assert_error(&call(&remote, "ping").await, REQUEST_FAILED, &["can't refresh", "503", "try again later"]);
    service.facts.lock().failure = None;
    assert!(call(&remote, "ping").await["result"].is_string());

    service.facts.lock().is_expired = true;
    service.facts.lock().failure = Some((400, "invalid_grant"));
    assert_error(
        &call(&remote, "ping").await,
        LOGIN_REQUIRED,
        &["has expired: *********", "cordon ext login far"],
    );
    let asked = service.token_requests().len();
    assert_error(&call(&remote, "ping").await, LOGIN_REQUIRED, &["cordon ext login far"]);
    assert_eq!(service.token_requests().len(), asked);
}

#[tokio::test]
async fn a_later_login_adds_a_demanded_scope_and_keeps_the_owners_client() {
    let service = Service::start().await;
    let remote = service.remote();
    let own = BeginLogin {
        client_id: Some("mine".into()),
        client_secret: Some("s:3".into()),
        callback_port: Some(4321),
        scopes: vec!["profile".into()],
        ..BeginLogin::default()
    };
    assert_eq!(service.log_in(&remote, own).await.scopes, ["profile"]);
    assert_error(&call(&remote, "write").await, LOGIN_REQUIRED, &["cordon ext login far --scope=write"]);
    let begun = service.log_in(&remote, BeginLogin::default()).await;
    assert_eq!((query(&begun)["scope"].as_str(), begun.callback_port), ("profile read write", 4321));
    assert_eq!(service.token_requests()[1].header("authorization"), "Basic bWluZTpzJTNBMw==");
    assert!(service.issuer.seen(|seen| seen.line == "POST /register").is_empty());
}

#[tokio::test]
async fn a_redirect_that_is_not_the_logins_redeems_nothing() {
    let service = Service::start().await;
    let remote = service.remote();
    let issuer = format!("http://{}/tenant", service.issuer.address);
    for (redirect, cause) in [
        ("code=c&state=other&iss=ISSUER", "does not belong"),
        ("code=c&state=STATE", "is not from"),
        ("code=c&state=STATE&iss=ISSUER/", "is not from"),
        ("error=no&state=STATE&iss=https://other.test", "is not from"),
        ("error=access_denied&state=STATE&iss=ISSUER", "was refused: access_denied"),
    ] {
        let begun = remote.logins.begin(&remote, &BeginLogin::default()).await.unwrap();
        let redirect = redirect.replace("STATE", &begun.state).replace("ISSUER", &issuer);
        let fault = remote
            .logins
            .finish(&remote, &format!("http://127.0.0.1/callback?{redirect}"))
            .await
            .unwrap_err();
        assert!(fault.message.contains(cause), "{redirect}: {fault}");
    }
    assert!(service.token_requests().is_empty());
}

#[tokio::test]
async fn metadata_that_misleads_begins_no_login() {
    let service = Service::start().await;
    let daemon = Server::start(|_| reply(200, &[], "")).await;
    let mut remote = service.remote();
    remote.daemon_port = daemon.address.split_once(':').unwrap().1.parse().unwrap();
    let at_daemon = format!("http://{}/", daemon.address);
    for (overrides, cause) in [
        (json!({ "resource": "https://other.test/mcp" }), "another server"),
        (json!({ "issuer": "https://other.test" }), "another issuer"),
        (json!({ "code_challenge_methods_supported": ["plain"] }), "PKCE"),
        (json!({ "authorization_endpoint": "file:///x" }), "not an https URL"),
        (json!({ "registration_endpoint": null }), "--client-id"),
        (json!({ "authorization_servers": [at_daemon] }), "Cordon's own port"),
        (json!({ "authorization_endpoint": at_daemon }), "Cordon's own port"),
        (json!({ "registration_endpoint": at_daemon }), "Cordon's own port"),
        (json!({ "token_endpoint": at_daemon }), "Cordon's own port"),
    ] {
        service.facts.lock().overrides = overrides;
        let fault = remote.logins.begin(&remote, &BeginLogin::default()).await.unwrap_err();
        assert!(fault.message.contains(cause), "no `{cause}` in: {fault}");
    }
    assert!(daemon.seen(|_| true).is_empty());
}
