//! What every request passes first: where it comes from, who sent it, and from which project.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use cordon_home::project;
use cordon_policy::{Caller, Principal, is_loopback_name};
use cordon_protocol::daemon::{DIRECTORY_HEADER, PATHS_HEADER};
use cordon_protocol::{Error, ErrorCode};
use http::uri::Authority;
use http::{HeaderMap, header};
use subtle::ConstantTimeEq;

use crate::listen::Listener;
use crate::routes::{App, Failed, Who};
use crate::tokens::Bearer;
use crate::window::PROTOCOLS;

/// Puts the [`Caller`] and the [`Bearer`] in the request.
pub async fn authenticate(daemon: App, mut request: Request, next: Next) -> Result<Response, Failed> {
    let headers = request.headers();
    check_origin(headers)?;
    let by_socket = request.extensions().get() == Some(&Listener::Socket);
    let bearer = token_in(headers).and_then(|token| match request.extensions().get() {
        Some(Listener::Workspace(admitted)) => {
            let is_own = token.as_bytes().ct_eq(admitted.credential.as_bytes());
            bool::from(is_own).then(|| Bearer::Workspace(admitted.project.clone()))
        }
        _ => daemon.tokens.bearer(token),
    });
    let Some(bearer) = bearer.filter(|bearer| by_socket || *bearer != Bearer::HostAgent) else {
        let message = "this needs a token, as `Authorization: Bearer TOKEN`\n  get one with: cordon token --project DIR";
        return Err(Error::new(ErrorCode::Unauthorized, message).into());
    };
    if let Some(paths) = headers.get(PATHS_HEADER).filter(|_| by_socket) {
        daemon.machine.learn(paths.as_bytes());
    }
    let find = |folder: &Path| project::find(folder, &daemon.home.user);
    let project = match &bearer {
        Bearer::ProjectAgent(checkout) => Some(project::of_checkout(checkout, &daemon.home.user)),
        Bearer::Workspace(project) => Some(project.clone()),
        Bearer::Owner | Bearer::HostAgent => working_folder(headers).and_then(|folder| find(&folder)),
    };
    let principal = match bearer {
        Bearer::Owner => Principal::Owner,
        Bearer::HostAgent | Bearer::ProjectAgent(_) => Principal::Agent,
        Bearer::Workspace(_) => Principal::ContainedAgent,
    };
    let is_confined = !matches!(bearer, Bearer::Owner | Bearer::HostAgent);
    request.extensions_mut().insert(Caller { principal, project, is_confined });
    request.extensions_mut().insert(bearer);
    Ok(next.run(request).await)
}

/// A page can't give a WebSocket a header, so there it is a subprotocol.
fn token_in(headers: &HeaderMap) -> Option<&str> {
    let presented = text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let offered = || {
        let mut protocols = text(headers, header::SEC_WEBSOCKET_PROTOCOL)?.split(',');
        protocols.find_map(|protocol| {
            protocol.trim().split_once(".token.").filter(|(name, _)| PROTOCOLS.contains(name))
        })
    };
    presented
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .or_else(offered)
        .map(|(_, token)| token.trim())
}

pub async fn owner_only(caller: Who, request: Request, next: Next) -> Result<Response, Failed> {
    if !caller.principal.may_administer() {
        let message = "only the owner may do this, with the `cordon` command";
        return Err(Error::new(ErrorCode::Forbidden, message).into());
    }
    Ok(next.run(request).await)
}

/// Programs other than `cordon` have no version here, and are always served.
pub async fn same_version(request: Request, next: Next) -> Result<Response, Failed> {
    let running = cordon_protocol::version();
    match text(request.headers(), header::USER_AGENT).and_then(cordon_protocol::version_in) {
        Some(client) if client < running => Err(Error::older_client(&running.to_string()).into()),
        Some(client) if client > running => {
            let message = format!("the daemon is version {running}\n  stop it with: cordon daemon stop");
            Err(Error::new(ErrorCode::Version, message).into())
        }
        _ => Ok(next.run(request).await),
    }
}

/// Keeps out web pages: those on other sites, and those whose own name was pointed at this machine.
/// Any port passes, so that a forwarded one works.
pub fn check_origin(headers: &HeaderMap) -> Result<(), Error> {
    let host = text(headers, header::HOST).unwrap_or_default();
    let is_loopback = host.parse::<Authority>().is_ok_and(|authority| is_loopback_name(authority.host()));
    if host.contains('@') || !is_loopback {
        return Err(Error::new(ErrorCode::Forbidden, "the Host header must be 127.0.0.1 or localhost"));
    }
    let mut origins = headers.get_all(header::ORIGIN).iter();
    if origins.any(|origin| origin.as_bytes().strip_prefix(b"http://") != Some(host.as_bytes())) {
        return Err(Error::new(ErrorCode::Forbidden, "requests from other origins are refused"));
    }
    Ok(())
}

fn text(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

fn working_folder(headers: &HeaderMap) -> Option<PathBuf> {
    let bytes = percent_encoding::percent_decode(headers.get(DIRECTORY_HEADER)?.as_bytes()).collect();
    Some(PathBuf::from(OsString::from_vec(bytes))).filter(|folder| folder.is_absolute())
}
