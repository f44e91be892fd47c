use axum::Json;
use cordon_files::Machine;
use cordon_policy::ExtensionName;
use cordon_protocol::extension::{Change, Extension, RemoveQuery, Removed, SetStatus};
use cordon_protocol::hook::{Trial, Verdict};
use cordon_protocol::server::{Changes, Wanted};

use super::{App, Body, Named, Query, Reply, Who, blocking};

type Name = Named<ExtensionName>;

pub async fn list(daemon: App) -> Reply<Vec<Extension>> {
    Ok(Json(daemon.catalog.installed()?.extensions.values().map(|extension| extension.describe()).collect()))
}

pub async fn status(daemon: App) -> Reply<SetStatus> {
    Ok(Json(daemon.catalog.installed()?.status()))
}

pub async fn inspect(daemon: App, Named(name): Name) -> Reply<Extension> {
    Ok(Json(daemon.catalog.installed()?.get(&name)?.describe()))
}

/// It also compiles them, so that `cordon init` points no assistant at a guard that doesn't start.
pub async fn built_ins(daemon: App) -> Reply<Vec<Extension>> {
    daemon.runtime.prepare_built_ins().await?;
    Ok(Json(daemon.catalog.installed()?.describe_built_ins()))
}

pub async fn change(daemon: App, Named(name): Name, Body(change): Body<Change>) -> Reply<Extension> {
    let concerns_assistants = !matches!(change, Change::Limits(_) | Change::Config(_));
    let may_let_it_start = matches!(change, Change::Config(_) | Change::Grant(_) | Change::Limits(_));
    let catalog = daemon.catalog.clone();
    let protections = daemon.machine.protections();
    let changed = name.clone();
    cordon_catalog::blocking(move || catalog.change(&changed, change, protections)).await?;
    daemon.servers.follow().await;
    let failures =
        daemon.servers.list_waiting(|extension| may_let_it_start && *extension.name() == name).await;
    blocking(move || {
        let mut extension = daemon.catalog.installed()?.get(&name)?.describe();
        extension.notes.extend(failures);
        if concerns_assistants || extension.server.is_some() || extension.plugin.is_some() {
            extension.notes.extend(daemon.follower.follow());
        }
        Ok(extension)
    })
    .await
}

/// What an extension's server lists beside what is approved. It is asked again, unless a change waits already.
pub async fn changes(daemon: App, caller: Who, Named(name): Name) -> Reply<Option<Changes>> {
    if !daemon.catalog.installed()?.get(&name)?.servers().any(|server| server.awaits_approval()) {
        daemon.servers.list_all_again(&name, caller.project.clone()).await?;
    }
    Ok(Json(daemon.catalog.installed()?.get(&name)?.changes()))
}

pub async fn wanted(daemon: App, Named(name): Name) -> Reply<Vec<Wanted>> {
    blocking(move || daemon.catalog.wanted(&name, daemon.machine.protections())).await
}

pub async fn roll_back(daemon: App, Named(name): Name) -> Reply<Extension> {
    blocking(move || {
        let mut extension = daemon.installer.roll_back(&name)?;
        extension.notes.extend(daemon.follower.follow());
        Ok(extension)
    })
    .await
}

pub async fn remove(daemon: App, Named(name): Name, Query(query): Query<RemoveQuery>) -> Reply<Removed> {
    blocking(move || {
        if query.only_skill {
            daemon.catalog.installed()?.get_skill(&name)?;
        }
        if query.only_plugin {
            daemon.catalog.installed()?.get_plugin(&name)?;
        }
        daemon.installer.remove(&name, query.keep_data)?;
        Ok(Removed { notes: daemon.follower.follow() })
    })
    .await
}

pub async fn try_hook(
    daemon: App,
    caller: Who,
    Named(name): Name,
    Body(trial): Body<Trial>,
) -> Reply<Option<(Verdict, String)>> {
    let answer = daemon.runtime.try_hook(&caller, &name, trial).await?;
    Ok(Json(answer.map(|answer| match answer.has_failed {
        true => (answer.verdict, format!("[hook-failed] {}", answer.text)),
        false => (answer.verdict, answer.text),
    })))
}
