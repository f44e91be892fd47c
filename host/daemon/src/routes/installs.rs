use axum::routing::{delete, post};
use axum::{Json, Router};
use cordon_protocol::extension::Extension;
use cordon_protocol::install::{
    InstallRequest, PluginsRequest, Proposal, STAGE_PLUGINS_ROUTE, STAGE_SKILLS_ROUTE, STAGE_SYNC_ROUTE,
    STAGE_UPDATES_ROUTE, SkillsRequest, StageRequest, Staged, SyncRequest, UpdateRequest,
};
use cordon_protocol::{Error, ErrorCode, Result};

use super::{App, Body, Named, Reply, blocking};
use crate::Daemon;
use crate::listen::Listener;

pub(super) type Via = axum::Extension<Listener>;

pub fn router() -> Router<std::sync::Arc<Daemon>> {
    Router::new()
        .route("/api/staged", post(stage))
        .route("/api/staged/batch", post(stage_all).delete(discard_all))
        .route("/api/staged/{id}", delete(discard))
        .route(STAGE_SKILLS_ROUTE, post(stage_skills))
        .route(STAGE_PLUGINS_ROUTE, post(stage_plugins))
        .route(STAGE_UPDATES_ROUTE, post(stage_updates))
        .route(STAGE_SYNC_ROUTE, post(stage_missing))
        .route("/api/extensions", post(install))
        .route("/api/installs", post(install_all))
}

async fn stage(daemon: App, via: Via, Body(request): Body<StageRequest>) -> Reply<Staged> {
    check(request.environment.is_some(), via)?;
    Ok(Json(daemon.installer.stage(vec![request]).await.remove(0)?))
}

async fn stage_all(
    daemon: App,
    via: Via,
    Body(requests): Body<Vec<StageRequest>>,
) -> Reply<Vec<Result<Staged>>> {
    check(requests.iter().any(|request| request.environment.is_some()), via)?;
    Ok(Json(daemon.installer.stage(requests).await))
}

async fn stage_skills(daemon: App, via: Via, Body(request): Body<SkillsRequest>) -> Reply<Proposal> {
    check(request.credentials.environment.is_some(), via)?;
    Ok(Json(daemon.installer.stage_skills(request).await?))
}

async fn stage_plugins(daemon: App, via: Via, Body(request): Body<PluginsRequest>) -> Reply<Proposal> {
    check(request.credentials.environment.is_some(), via)?;
    Ok(Json(daemon.installer.stage_plugins(request).await?))
}

async fn stage_updates(daemon: App, via: Via, Body(request): Body<UpdateRequest>) -> Reply<Proposal> {
    check(request.credentials.environment.is_some(), via)?;
    let mut proposal = daemon.installer.stage_updates(request).await?;
    // Even with nothing to install, an update leaves the skills' folders up to date.
    blocking(move || {
        if proposal.staged.is_empty() && proposal.failures.is_empty() {
            proposal.notes.extend(daemon.follower.follow());
        }
        Ok(proposal)
    })
    .await
}

async fn stage_missing(daemon: App, via: Via, Body(request): Body<SyncRequest>) -> Reply<Proposal> {
    check(request.credentials.environment.is_some(), via)?;
    Ok(Json(daemon.installer.stage_missing(request).await?))
}

/// The variables of git, npm and uv can name a program to run, so a web page that held the owner's token must not be able to set them.
pub(super) fn check(has_environment: bool, axum::Extension(listener): Via) -> Result<()> {
    if has_environment && listener != Listener::Socket {
        let message = "an `environment` is taken only on the daemon's socket\n  leave it out";
        return Err(Error::new(ErrorCode::Forbidden, message));
    }
    Ok(())
}

async fn discard(app: App, Named(id): Named<u64>) -> Reply<()> {
    discard_all(app, Body(vec![id])).await
}

async fn discard_all(daemon: App, Body(ids): Body<Vec<u64>>) -> Reply<()> {
    blocking(move || {
        daemon.installer.discard(&ids);
        Ok(())
    })
    .await
}

async fn install(app: App, Body(request): Body<InstallRequest>) -> Reply<Extension> {
    Ok(Json(install_all(app, Body(vec![request])).await?.0.remove(0)))
}

/// The notes from updating the assistants are added to those of the last extension.
async fn install_all(daemon: App, Body(requests): Body<Vec<InstallRequest>>) -> Reply<Vec<Extension>> {
    let mut installed = daemon.installer.install(requests).await?;
    blocking(move || {
        let notes =
            if installed.is_empty() { Vec::new() } else { daemon.follower.follow_install(&installed) };
        if let Some(last) = installed.last_mut() {
            last.notes.extend(notes);
        }
        Ok(installed)
    })
    .await
}
