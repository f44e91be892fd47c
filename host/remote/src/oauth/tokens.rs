//! Requests to the token and revocation endpoints.

use base64::prelude::{BASE64_STANDARD, Engine};
use cordon_egress::Scrubber;
use cordon_store::{ClientAuthentication, Login, Tokens};
use http::{HeaderValue, Method, StatusCode, header};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use url::form_urlencoded;

use super::{reach, registration};
use crate::Remote;
use crate::fault::{self, Fault};
use crate::web::{self, Request};

/// A token is refreshed this many seconds before it expires, so that it is still valid when a request arrives.
const EARLY_SECONDS: i64 = 60;
/// The fields of a request that an error must not be seen to repeat.
const CREDENTIAL_FIELDS: [&str; 4] = ["code", "code_verifier", "refresh_token", "token"];

/// Why no token was issued. The texts are the server's last words.
pub enum Denial {
    /// The code or the refresh token will never work again.
    InvalidGrant(String),
    Refused(String),
    /// The server could not be asked, or could not answer.
    Failed(Fault),
}

pub async fn redeem(remote: &Remote, login: &Login, code: &str, verifier: &str) -> Result<Tokens, Denial> {
    let redirect_uri = registration::redirect_uri(login.client.callback_port);
    let fields = [
        ("grant_type", "authorization_code"),
        ("code", code),
        ("code_verifier", verifier),
        ("redirect_uri", &redirect_uri),
        ("resource", &login.resource),
    ];
    request_tokens(remote, login, &fields).await
}

pub async fn refresh(remote: &Remote, login: &Login, token: &str) -> Result<Tokens, Denial> {
    let fields = [("grant_type", "refresh_token"), ("refresh_token", token), ("resource", &login.resource)];
    request_tokens(remote, login, &fields).await
}

/// Revoking the refresh token ends the access tokens that came of it too (RFC 7009).
pub async fn revoke(remote: &Remote, login: &Login) -> fault::Result<()> {
    let Some(tokens) = &login.tokens else { return Ok(()) };
    let endpoint =
        login.revocation_endpoint.as_ref().ok_or(Fault::new("the service has no revocation endpoint"))?;
    let fields = [("token", tokens.refresh.as_ref().unwrap_or(&tokens.access).as_str())];
    let (status, body) = post(remote, login, endpoint, &fields).await?;
    if status.is_success() {
        Ok(())
    } else {
        Err(Fault::new(format!("the service answered {status}{}", web::last_words(&body))))
    }
}

async fn request_tokens(remote: &Remote, login: &Login, fields: &[(&str, &str)]) -> Result<Tokens, Denial> {
    let (status, body) = post(remote, login, &login.token_endpoint, fields).await.map_err(Denial::Failed)?;
    let reply: Value = serde_json::from_str(&body).unwrap_or_default();
    let field = |name: &str| reply[name].as_str().filter(|value| !value.is_empty());
    if let (true, Some(access)) = (status.is_success(), field("access_token")) {
        // Some services send the number as a string.
        let seconds = reply["expires_in"].as_i64().or_else(|| field("expires_in")?.parse().ok());
        let refresh_at = seconds.filter(|seconds| *seconds > 0).and_then(|seconds| {
            let early = EARLY_SECONDS.min(seconds / 2);
            Timestamp::now().checked_add(SignedDuration::from_secs(seconds - early)).ok()
        });
        return Ok(Tokens {
            access: access.into(),
            refresh: field("refresh_token").map(Into::into),
            refresh_at,
        });
    }
    // A successful reply is quoted only by its error, because the rest may hold a token.
    let words = web::last_words(if status.is_success() {
        field("error").unwrap_or("it issued no token")
    } else {
        &body
    });
    let is_passing = status.is_server_error() || matches!(status.as_u16(), 408 | 429);
    Err(match field("error") {
        Some("invalid_grant") if !is_passing => Denial::InvalidGrant(words),
        _ if !is_passing => Denial::Refused(words),
        _ => Denial::Failed(
            Fault::new(format!("the authorization server answered {status}{words}"))
                .advise("try again later"),
        ),
    })
}

/// The body of a failure comes scrubbed.
async fn post(
    remote: &Remote,
    login: &Login,
    endpoint: &str,
    fields: &[(&str, &str)],
) -> fault::Result<(StatusCode, String)> {
    let mut request = Request::new(Method::POST, &reach::admit(remote, endpoint)?, "application/json");
    let mut credentials: Vec<&str> =
        fields.iter().filter(|(name, _)| CREDENTIAL_FIELDS.contains(name)).map(|(_, value)| *value).collect();
    let mut fields = fields.to_vec();
    let id = login.client.id.as_str();
    match &login.client.authentication {
        ClientAuthentication::None => fields.push(("client_id", id)),
        ClientAuthentication::Post(secret) => {
            fields.extend([("client_id", id), ("client_secret", secret)]);
            credentials.push(secret);
        }
        ClientAuthentication::Basic(secret) => {
            request.headers.insert(header::AUTHORIZATION, basic(id, secret));
            credentials.push(secret);
        }
    }
    let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    let (status, body) =
        reach::fetch(remote, request.with_body("application/x-www-form-urlencoded", form)).await?;
    Ok((status, if status.is_success() { body } else { Scrubber::new(credentials.into_iter()).text(body) }))
}

/// OAuth has both parts form-encoded before they are joined.
fn basic(id: &str, secret: &str) -> HeaderValue {
    let [id, secret] =
        [id, secret].map(|part| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>());
    let mut value =
        HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(format!("{id}:{secret}"))))
            .expect("Base64 is printable ASCII");
    value.set_sensitive(true);
    value
}
