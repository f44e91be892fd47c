//! A home that is thrown away, with a daemon of its own.

use std::path::Path;

use anyhow::Result;
use cordon_client::Client;
use cordon_home::Home;
use cordon_policy::Principal;

/// The work is also given a folder beside the home.
pub fn with_home<T>(prefix: &str, work: impl FnOnce(&Client, &Path) -> Result<T>) -> Result<T> {
    let scratch = tempfile::Builder::new().prefix(prefix).tempdir()?;
    let base = scratch.path().canonicalize()?;
    let home = Home::inside(base.join("home"), cordon_home::user_folder()?);
    let client = Client::new(home, Principal::Owner, std::env::current_exe);
    let (done, stopped) = (work(&client, &base), client.stop());
    done.and_then(|done| stopped.map(|_| done))
}
