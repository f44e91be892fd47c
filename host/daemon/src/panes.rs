//! What the pane service needs from the daemon: who asks, and the guard.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use cordon_hooks::Hooks;
use cordon_panes::Guard;
use cordon_policy::{Caller, Requester, TmuxEnvironment};
use cordon_protocol::automation::{CREDENTIAL_HEADERS, Code, Fault, PANE_HEADER};
use cordon_protocol::daemon::PATHS_HEADER;
use cordon_protocol::hook::Typed;
use http::request::Parts;

use crate::Daemon;
use crate::listen::Listener;
use crate::routes::automation::Refused;

pub struct Asker(pub Requester);

impl<S: Sync> FromRequestParts<S> for Asker {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refused> {
        Ok(Self(requester(parts)?))
    }
}

/// None for a caller that names no pane, which then costs nothing.
pub struct InPane(pub Option<TmuxEnvironment>);

impl<S: Sync> FromRequestParts<S> for InPane {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        Ok(Self(parts.headers.contains_key(PANE_HEADER).then(|| environment(parts))))
    }
}

pub fn requester(parts: &Parts) -> Result<Requester, Fault> {
    let caller = parts.extensions.get::<Caller>();
    let caller = caller.ok_or_else(|| Code::OwnerRequired.because("the caller is unknown"))?;
    Ok(Requester { caller: caller.clone(), environment: environment(parts) })
}

fn environment(Parts { headers, extensions, .. }: &Parts) -> TmuxEnvironment {
    let header =
        |name: &str| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
    let credential = CREDENTIAL_HEADERS.into_iter().find_map(header);
    match extensions.get() {
        Some(Listener::Socket) => {
            let paths = headers.get(PATHS_HEADER).map_or(&[][..], |paths| paths.as_bytes());
            let variables = || url::form_urlencoded::parse(paths);
            let variable = |name: &str| Some(variables().find(|(key, _)| key == name)?.1.into_owned());
            // A client that sends its paths and has none of this name uses tmux's default, and not the daemon's.
            let tmpdir = variable("TMUX_TMPDIR").or_else(|| (!paths.is_empty()).then(|| "/tmp".into()));
            TmuxEnvironment { tmux: variable("TMUX"), pane: header(PANE_HEADER), tmpdir, credential }
        }
        Some(Listener::Workspace(admitted)) => {
            TmuxEnvironment { credential: Some(admitted.credential.clone()), ..TmuxEnvironment::default() }
        }
        _ => TmuxEnvironment { credential, ..TmuxEnvironment::default() },
    }
}

struct HookGuard(Arc<Hooks>);

#[async_trait::async_trait]
impl Guard for HookGuard {
    async fn object(&self, caller: &Caller, typed: Typed) -> Option<String> {
        let judged = self.0.judge_typed(caller, typed).await;
        judged.unwrap_or_else(|error| Some(format!("Cordon could not check it: {error}")))
    }
}

impl Daemon {
    pub fn guard(&self) -> Arc<dyn Guard> {
        Arc::new(HookGuard(self.hooks.clone()))
    }

    pub async fn until_stopped<T>(&self, wait: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let stopped = || Code::ServerUnavailable.because("the daemon is stopping\n  wait again, on the pane");
        self.stopping.run_until_cancelled(wait).await.ok_or_else(stopped)?
    }
}
