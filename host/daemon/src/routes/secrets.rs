use cordon_policy::SecretName;
use cordon_protocol::secret::{Secret, SecretInfo};

use super::{App, Body, Named, Reply, blocking};

pub async fn list(daemon: App) -> Reply<Vec<SecretInfo>> {
    blocking(move || daemon.catalog.secrets()).await
}

pub async fn set(daemon: App, Named(name): Named<SecretName>, Body(secret): Body<Secret>) -> Reply<()> {
    blocking(move || daemon.catalog.set_secret(&name, &secret)).await
}

pub async fn remove(daemon: App, Named(name): Named<SecretName>) -> Reply<()> {
    blocking(move || daemon.catalog.remove_secret(&name)).await
}
