use axum::Json;
use cordon_policy::SecretName;
use cordon_protocol::secret::{Secret, SecretInfo};

use super::{App, Body, Named, Reply, blocking};

pub async fn list(daemon: App) -> Reply<Vec<SecretInfo>> {
    blocking(move || daemon.catalog.secrets()).await
}

pub async fn set(daemon: App, Named(name): Named<SecretName>, Body(secret): Body<Secret>) -> Reply<()> {
    let catalog = daemon.catalog.clone();
    let set = name.clone();
    cordon_catalog::blocking(move || catalog.set_secret(&set, &secret)).await?;
    daemon.servers.follow().await;
    // A server that still can't start says why when the owner asks for its tools.
    daemon.servers.list_waiting(|extension| extension.secrets.contains_key(&name)).await;
    Ok(Json(()))
}

pub async fn remove(daemon: App, Named(name): Named<SecretName>) -> Reply<()> {
    let catalog = daemon.catalog.clone();
    cordon_catalog::blocking(move || catalog.remove_secret(&name)).await?;
    daemon.servers.follow().await;
    Ok(Json(()))
}
