//! Logging in with an authorization code and PKCE, and logging out.

use std::collections::HashMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use cordon_policy::text;
use cordon_protocol::login::{BeginLogin, BegunLogin, LoggedOut};
use cordon_store::{Login, Store, new_token};
use http::Method;
use sha2::{Digest, Sha256};
use url::Url;

use super::discovery::{self, AuthorizationServer};
use super::tokens::{self, Denial};
use super::{Challenge, Logins, reach, registration};
use crate::Remote;
use crate::endpoint::Endpoint;
use crate::fault::{Fault, Result};
use crate::web::{self, Request};

/// The scope that asks an OpenID provider for a refresh token.
const OFFLINE_ACCESS: &str = "offline_access";

/// A login that waits for its redirect. The stored one stays in use until this one has its tokens.
pub(super) struct PendingLogin {
    login: Login,
    state: String,
    verifier: String,
    /// Whether the authorization server promises to name itself in the redirect (RFC 9207).
    expects_issuer: bool,
}

impl Logins {
    pub async fn begin(&self, remote: &Remote, asked: &BeginLogin) -> Result<BegunLogin> {
        let endpoint = Endpoint::new(remote.clone());
        let name = &remote.identity.name;
        if !reach::is_secure(&remote.url) {
            let cause = format!("{} has no https, so its token could be read on the way", remote.host());
            return Err(Fault::new(cause).advise("install it from an https URL"));
        }
        if let Some(secret) = endpoint.authorizing_secret() {
            return Err(Fault::new(format!(
                "{name} sends the secret `{secret}` where a login's token would go"
            ))
            .advise(format!("take that back first with: cordon ext revoke {name} secret:{secret}")));
        }
        let challenge = self.find_challenge(&endpoint).await?;
        let prepared = self.prepare(remote, asked, challenge.as_ref()).await;
        // A server that wants credentials and points at no metadata most often takes a key.
        let may_take_a_key = challenge.is_some_and(|challenge| challenge.metadata.is_none());
        let (pending, page) = prepared.map_err(|fault| {
            if may_take_a_key { fault.advise(endpoint.how_to_use_a_key()) } else { fault }
        })?;
        let begun = BegunLogin {
            host: web::host_of(&page),
            url: pending.authorization_url(page).into(),
            scopes: pending.login.scopes.clone(),
            callback_port: pending.login.client.callback_port,
            state: pending.state.clone(),
        };
        self.with_account(&remote.identity, |account| account.pending = Some(pending));
        Ok(begun)
    }

    /// What the server demands of a request without a token, with what it demanded of a recent call.
    async fn find_challenge(&self, endpoint: &Endpoint) -> Result<Option<Challenge>> {
        let remote = &endpoint.remote;
        // Unlike `initialize`, this begins no session on a server that lets it in.
        let probe = Request::new(Method::POST, &remote.url, "application/json, text/event-stream")
            .with_body("application/json", r#"{"jsonrpc":"2.0","id":0,"method":"tools/list"}"#);
        let response = web::within(reach::PATIENCE, &remote.url, endpoint.send_with(probe, None)).await?;
        let recent = self.with_account(&remote.identity, |account| account.challenge.clone());
        Ok(match (Challenge::of(&response), recent) {
            (Some(mut challenge), Some(recent)) => {
                challenge.scopes.extend(recent.scopes);
                Some(challenge)
            }
            (challenge, recent) => challenge.or(recent),
        })
    }

    async fn prepare(
        &self,
        remote: &Remote,
        asked: &BeginLogin,
        challenge: Option<&Challenge>,
    ) -> Result<(PendingLogin, Url)> {
        let (resource, server) = discovery::discover(remote, challenge).await?;
        let page = reach::admit(remote, &server.authorization_endpoint)?;
        reach::admit(remote, &server.token_endpoint)?;

        let previous = self.stored(remote).await?;
        let demanded = challenge.map(|challenge| &challenge.scopes);
        let sources = [Some(&asked.scopes), demanded, resource.scopes_supported.as_ref()];
        let wanted = sources.into_iter().flatten().find(|scopes| !scopes.is_empty());
        // A login for one more scope keeps the earlier ones, or the tools that needed those would stop working.
        let earlier =
            previous.as_ref().filter(|login| login.issuer == server.issuer).map(|login| &login.scopes);
        let scopes = scopes_to_request(earlier.into_iter().chain(wanted).flatten(), &server);

        let client = registration::choose_client(remote, &server, asked, previous.as_ref(), &scopes).await?;
        let login = Login {
            server: remote.url.to_string(),
            resource: resource.resource,
            issuer: server.issuer,
            token_endpoint: server.token_endpoint,
            revocation_endpoint: server.revocation_endpoint,
            client,
            scopes,
            tokens: None,
        };
        let expects_issuer = server.authorization_response_iss_parameter_supported == Some(true);
        Ok((PendingLogin { login, state: new_token()?, verifier: new_token()?, expects_issuer }, page))
    }

    /// `redirect` is the URL to which the browser was sent back.
    pub async fn finish(&self, remote: &Remote, redirect: &str) -> Result<()> {
        let again = |cause: &str| Fault::needs_login(&remote.identity.name, cause);
        let redirect = Url::parse(redirect.trim()).map_err(|_| again("that is not a URL"))?;
        let query: HashMap<String, String> = redirect.query_pairs().into_owned().collect();
        let belongs = |pending: &mut PendingLogin| {
            query.get("state") == Some(&pending.state) && pending.login.server == remote.url.as_str()
        };
        let pending = self.with_account(&remote.identity, |account| account.pending.take_if(belongs));
        let pending =
            pending.ok_or_else(|| again("that URL does not belong to the login that was begun last"))?;
        let code = pending.code_in(&query).map_err(|cause| again(&cause))?;

        let PendingLogin { mut login, verifier, .. } = pending;
        login.tokens =
            Some(tokens::redeem(remote, &login, code, &verifier).await.map_err(|denial| match denial {
                Denial::InvalidGrant(words) | Denial::Refused(words) => {
                    again(&format!("no token was issued{words}"))
                }
                Denial::Failed(fault) => fault,
            })?);
        let mut turn = self.take_turn(&remote.identity).await;
        self.in_store(&remote.identity, move |store, identity| store.set_login(identity, &login)).await?;
        turn.unsaved = None;
        self.with_account(&remote.identity, |account| account.challenge = None);
        Ok(())
    }

    /// Deletes the login, whether or not the service can be told.
    pub async fn log_out(&self, remote: &Remote) -> Result<LoggedOut> {
        let mut turn = self.take_turn(&remote.identity).await;
        let stored = self.stored(remote).await.ok().flatten();
        if !self.in_store(&remote.identity, Store::remove_login).await? {
            return Ok(LoggedOut { notes: vec!["There was no login.".into()] });
        }
        let login = turn.unsaved.take().or(stored);
        drop(turn);
        let mut notes = Vec::new();
        if let Some(login) = login
            && let Err(fault) = tokens::revoke(remote, &login).await
        {
            notes.push(format!("The tokens are deleted here, but were not revoked: {fault}"));
        }
        Ok(LoggedOut { notes })
    }
}

impl PendingLogin {
    fn authorization_url(&self, mut page: Url) -> Url {
        let Login { client, resource, scopes, .. } = &self.login;
        page.query_pairs_mut()
            .append_pair("response_type", "code")
            .append_pair("client_id", &client.id)
            .append_pair("redirect_uri", &registration::redirect_uri(client.callback_port))
            .append_pair("state", &self.state)
            .append_pair("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&self.verifier)))
            .append_pair("code_challenge_method", "S256")
            .append_pair("resource", resource)
            .extend_pairs((!scopes.is_empty()).then(|| ("scope", scopes.join(" "))))
            // An OpenID provider ignores `offline_access` without this.
            .extend_pairs(
                scopes.iter().any(|scope| scope == OFFLINE_ACCESS).then_some(("prompt", "consent")),
            );
        page
    }

    /// The issuer is checked first. A code from another one must not be sent to this one, nor its error shown.
    fn code_in<'a>(&self, query: &'a HashMap<String, String>) -> std::result::Result<&'a str, String> {
        let is_from_issuer =
            query.get("iss").map_or(!self.expects_issuer, |named| *named == self.login.issuer);
        if !is_from_issuer {
            return Err(format!("the browser's answer is not from {}", text::line(&self.login.issuer, 200)));
        }
        if let Some(error) = query.get("error") {
            return Err(format!(
                "the login was refused: {}",
                text::line(query.get("error_description").unwrap_or(error), 300)
            ));
        }
        let code = query.get("code").filter(|code| !code.is_empty());
        code.map(String::as_str).ok_or("the browser's answer has no code".into())
    }
}

fn scopes_to_request<'a>(
    wanted: impl Iterator<Item = &'a String>,
    server: &AuthorizationServer,
) -> Vec<String> {
    let mut wanted: Vec<&str> = wanted.flat_map(|scopes| scopes.split_whitespace()).collect();
    // Alone, it would take the place of the service's default scopes.
    if !wanted.is_empty() && server.scopes_supported.iter().flatten().any(|scope| scope == OFFLINE_ACCESS) {
        wanted.push(OFFLINE_ACCESS);
    }
    wanted.sort_unstable();
    wanted.dedup();
    wanted.into_iter().map(Into::into).collect()
}
