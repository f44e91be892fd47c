use axum::Json;
use cordon_policy::ExtensionName;
use cordon_protocol::extension::Extension;
use cordon_protocol::login::{BeginLogin, BegunLogin, FinishLogin, LoggedOut};

use super::{App, Body, Named, Reply, Who, blocking};

type Name = Named<ExtensionName>;

pub async fn begin(
    daemon: App,
    caller: Who,
    Named(name): Name,
    Body(asked): Body<BeginLogin>,
) -> Reply<BegunLogin> {
    Ok(Json(daemon.servers.begin_login(&caller, &name, &asked).await?))
}

pub async fn finish(
    daemon: App,
    caller: Who,
    Named(name): Name,
    Body(given): Body<FinishLogin>,
) -> Reply<Extension> {
    let failure = daemon.servers.finish_login(&caller, &name, &given.redirect).await?;
    blocking(move || {
        let mut extension = daemon.catalog.installed()?.get(&name)?.describe();
        extension.notes.extend(failure.into_iter().chain(daemon.follower.follow()));
        Ok(extension)
    })
    .await
}

pub async fn log_out(daemon: App, caller: Who, Named(name): Name) -> Reply<LoggedOut> {
    Ok(Json(daemon.servers.log_out(&caller, &name).await?))
}
