use axum::Json;
use cordon_policy::ExtensionName;
use cordon_protocol::extension::Extension;
use cordon_protocol::login::{BeginLogin, BegunLogin, FinishLogin, LoggedOut, LoginQuery};

use super::{App, Body, Named, Query, Reply, Who, blocking};

type Name = Named<ExtensionName>;

pub async fn begin(
    daemon: App,
    caller: Who,
    Named(name): Name,
    Query(query): Query<LoginQuery>,
    Body(asked): Body<BeginLogin>,
) -> Reply<BegunLogin> {
    let server = daemon.servers.for_login(&name, query.server.as_deref())?;
    Ok(Json(daemon.servers.begin_login(&caller, &server, &asked).await?))
}

pub async fn finish(
    daemon: App,
    caller: Who,
    Named(name): Name,
    Query(query): Query<LoginQuery>,
    Body(given): Body<FinishLogin>,
) -> Reply<Extension> {
    let server = daemon.servers.for_login(&name, query.server.as_deref())?;
    let failure = daemon.servers.finish_login(&caller, server, &given.redirect).await?;
    blocking(move || {
        let mut extension = daemon.catalog.installed()?.get(&name)?.describe();
        extension.notes.extend(failure.into_iter().chain(daemon.follower.follow()));
        Ok(extension)
    })
    .await
}

pub async fn log_out(
    daemon: App,
    caller: Who,
    Named(name): Name,
    Query(query): Query<LoginQuery>,
) -> Reply<LoggedOut> {
    let server = daemon.servers.for_login(&name, query.server.as_deref())?;
    Ok(Json(daemon.servers.log_out(&caller, &server).await?))
}
