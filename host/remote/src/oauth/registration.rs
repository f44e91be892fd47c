//! The OAuth client that a login uses: the owner's own, or one that Cordon registers (RFC 7591).

use cordon_protocol::login::{BeginLogin, CALLBACK_PATH};
use cordon_store::{ClientAuthentication, Login, OAuthClient};
use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::discovery::AuthorizationServer;
use super::reach;
use crate::Remote;
use crate::fault::{Fault, Result};
use crate::web::{self, Request};

const PUBLIC: &str = "none";
const BASIC: &str = "client_secret_basic";
const POST: &str = "client_secret_post";

#[derive(Deserialize)]
struct Registered {
    client_id: String,
    client_secret: Option<String>,
    token_endpoint_auth_method: Option<String>,
}

pub fn redirect_uri(port: u16) -> String {
    format!("http://127.0.0.1:{port}{CALLBACK_PATH}")
}

/// Cordon's own clients are registered anew for each login. A service may forget one, and says so only in the browser.
pub async fn choose_client(
    remote: &Remote,
    server: &AuthorizationServer,
    asked: &BeginLogin,
    previous: Option<&Login>,
    scopes: &[String],
) -> Result<OAuthClient> {
    let callback_port = asked.callback_port.unwrap_or(asked.free_port);
    if let Some(id) = &asked.client_id {
        let authentication =
            authentication(first_offered(server, &[BASIC, POST]), asked.client_secret.clone());
        return Ok(OAuthClient { id: id.clone(), authentication, callback_port, is_pre_registered: true });
    }
    match previous.filter(|login| login.client.is_pre_registered) {
        Some(Login { issuer, client, .. }) if *issuer == server.issuer => Ok(OAuthClient {
            callback_port: asked.callback_port.unwrap_or(client.callback_port),
            ..client.clone()
        }),
        Some(_) => Err(Fault::new(format!(
            "{} now names another authorization server than your client's",
            remote.host()
        ))
        .advise(format!(
            "give --client-id again, or forget the client with: cordon ext login {} --logout",
            remote.identity.name
        ))),
        None => register(remote, server, callback_port, scopes).await,
    }
}

async fn register(
    remote: &Remote,
    server: &AuthorizationServer,
    callback_port: u16,
    scopes: &[String],
) -> Result<OAuthClient> {
    let by_hand = |cause: String| {
        Fault::new(cause).advise(format!(
            "register a client there with the redirect URI {}, then run: cordon ext login {} --client-id ID --callback-port {callback_port}",
            redirect_uri(callback_port),
            remote.identity.name,
        ))
    };
    let Some(endpoint) = &server.registration_endpoint else {
        return Err(by_hand(format!(
            "{} does not let Cordon register itself",
            cordon_policy::text::line(&server.issuer, 200)
        )));
    };
    let method = match server.token_endpoint_auth_methods_supported {
        Some(_) => first_offered(server, &[PUBLIC, BASIC, POST]),
        None => PUBLIC,
    };
    let mut client = json!({
        "client_name": "Cordon",
        "application_type": "native",
        "redirect_uris": [redirect_uri(callback_port)],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    });
    if !scopes.is_empty() {
        client["scope"] = scopes.join(" ").into();
    }
    let url = reach::admit(remote, endpoint)?;
    let request = Request::new(Method::POST, &url, "application/json")
        .with_body("application/json", client.to_string());
    let (status, body) = reach::fetch(remote, request).await?;
    let Some(registered) = serde_json::from_str::<Registered>(&body).ok().filter(|_| status.is_success())
    else {
        // A successful reply is not quoted, because it may hold a secret.
        let words = if status.is_success() { String::new() } else { web::last_words(&body) };
        return Err(by_hand(format!(
            "{} did not register Cordon, and answered {status}{words}",
            web::host_of(&url)
        )));
    };
    let secret = registered.client_secret.filter(|secret| !secret.is_empty());
    let method = match registered.token_endpoint_auth_method.as_deref() {
        Some(named) => named,
        // A server that issues a secret unasked means it to be used.
        None if method == PUBLIC && !offers(server, PUBLIC) => first_offered(server, &[BASIC, POST]),
        None => method,
    };
    let authentication = authentication(method, secret);
    Ok(OAuthClient { id: registered.client_id, authentication, callback_port, is_pre_registered: false })
}

fn offers(server: &AuthorizationServer, method: &str) -> bool {
    server.token_endpoint_auth_methods_supported.iter().flatten().any(|offered| offered == method)
}

/// Falls back on the first of the methods.
fn first_offered(server: &AuthorizationServer, methods: &[&'static str]) -> &'static str {
    methods.iter().find(|method| offers(server, method)).unwrap_or(&methods[0])
}

fn authentication(method: &str, secret: Option<String>) -> ClientAuthentication {
    match (method, secret) {
        (PUBLIC, _) | (_, None) => ClientAuthentication::None,
        (POST, Some(secret)) => ClientAuthentication::Post(secret),
        (_, Some(secret)) => ClientAuthentication::Basic(secret),
    }
}
