use axum::Json;
use axum::extract::State;
use cordon_policy::{Caller, ExtensionName};
use cordon_protocol::extension::{
    Change, Extension, InstallRequest, InstalledSet, RemoveQuery, StageRequest, Staged,
};
use cordon_protocol::hook::{Trial, Verdict};

use super::{App, Body, Named, Query, Reply, blocking};

pub async fn list(State(daemon): App) -> Reply<Vec<Extension>> {
    Ok(Json(daemon.extensions.list()?))
}

pub async fn installed_set(State(daemon): App) -> Reply<InstalledSet> {
    Ok(Json(daemon.extensions.installed_set()?))
}

pub async fn inspect(State(daemon): App, Named(name): Named<ExtensionName>) -> Reply<Extension> {
    Ok(Json(daemon.extensions.inspect(&name)?))
}

pub async fn stage(State(daemon): App, Body(request): Body<StageRequest>) -> Reply<Staged> {
    Ok(Json(daemon.extensions.stage(request).await?))
}

pub async fn discard(State(daemon): App, Named(id): Named<u64>) -> Reply<()> {
    blocking(move || {
        daemon.extensions.discard(&[id]);
        Ok(())
    })
    .await
}

pub async fn install(State(daemon): App, Body(request): Body<InstallRequest>) -> Reply<Extension> {
    blocking(move || daemon.extensions.install(request)).await
}

pub async fn change(
    State(daemon): App,
    Named(name): Named<ExtensionName>,
    Body(change): Body<Change>,
) -> Reply<Extension> {
    blocking(move || daemon.extensions.change(&name, change)).await
}

pub async fn remove(
    State(daemon): App,
    Named(name): Named<ExtensionName>,
    Query(query): Query<RemoveQuery>,
) -> Reply<()> {
    blocking(move || daemon.extensions.remove(&name, query.keep_data)).await
}

pub async fn roll_back(State(daemon): App, Named(name): Named<ExtensionName>) -> Reply<Extension> {
    blocking(move || daemon.extensions.roll_back(&name)).await
}

pub async fn try_hook(
    State(daemon): App,
    axum::Extension(caller): axum::Extension<Caller>,
    Named(name): Named<ExtensionName>,
    Body(trial): Body<Trial>,
) -> Reply<Option<(Verdict, String)>> {
    Ok(Json(daemon.extensions.try_hook(&caller, &name, trial).await?))
}

pub async fn built_ins(State(daemon): App) -> Reply<Vec<Extension>> {
    Ok(Json(daemon.extensions.list_built_ins().await?))
}

pub async fn stage_all(
    State(daemon): App,
    Body(requests): Body<Vec<StageRequest>>,
) -> Reply<Vec<Result<Staged, cordon_protocol::Error>>> {
    Ok(Json(daemon.extensions.stage_all(requests).await))
}

pub async fn discard_all(State(daemon): App, Body(ids): Body<Vec<u64>>) -> Reply<()> {
    blocking(move || {
        daemon.extensions.discard(&ids);
        Ok(())
    })
    .await
}

pub async fn install_all(
    State(daemon): App,
    Body(requests): Body<Vec<InstallRequest>>,
) -> Reply<Vec<Extension>> {
    blocking(move || daemon.extensions.install_all(requests)).await
}
