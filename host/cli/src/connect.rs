//! How a command reaches the daemon and the toolchains of its home.

use anyhow::Result;
use cordon_authoring::Toolchains;
use cordon_client::Client;
use cordon_home::Home;
use cordon_policy::Principal;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::output;

pub fn client(principal: Principal) -> Result<Client> {
    Ok(Client::new(Home::from_env()?, principal, std::env::current_exe))
}

pub fn owner() -> Result<Client> {
    client(Principal::Owner)
}

/// Shows a spinner with `doing` until the daemon answers.
pub fn post_with_progress<T: DeserializeOwned>(
    client: &Client,
    doing: &str,
    route: &str,
    body: &impl Serialize,
) -> Result<T> {
    output::with_progress(doing, || client.send("POST", route, body))
}

pub fn toolchains() -> Result<Toolchains> {
    Ok(Toolchains::new(&Home::from_env()?, |doing, work| output::with_progress(doing, work)))
}
