//! OAuth for remote servers: `flow` logs in and out, and this module keeps the tokens fresh in between.

mod challenge;
mod discovery;
mod flow;
mod reach;
mod registration;
mod tokens;

use std::collections::HashMap;
use std::sync::Arc;

use cordon_store::{Identity, Login, Store};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use tokio_util::task::TaskTracker;

pub(crate) use self::challenge::Challenge;
use self::flow::PendingLogin;
use self::tokens::Denial;
use crate::Remote;
use crate::fault::{Fault, Result};

/// Every extension's login. The daemon has one of these, which all instances of all servers share.
pub struct Logins {
    store: Arc<Store>,
    accounts: Mutex<HashMap<Identity, Account>>,
    refreshes: TaskTracker,
}

/// What is known of one extension's login besides what is stored.
#[derive(Default)]
struct Account {
    turn: Arc<tokio::sync::Mutex<Turn>>,
    /// The server's latest demand, which may name scopes that only some of its tools need.
    challenge: Option<Challenge>,
    pending: Option<PendingLogin>,
}

/// Whoever holds this may change the login. Using a refresh token twice makes many services end the login.
#[derive(Default)]
struct Turn {
    /// A refreshed login that the store could not take, as on a full disk. It holds the only valid refresh token.
    unsaved: Option<Login>,
}

impl Logins {
    pub fn new(store: Arc<Store>) -> Arc<Self> {
        Arc::new(Self { store, accounts: Mutex::default(), refreshes: TaskTracker::new() })
    }

    /// Waits for the refreshes under way, and lets no other begin. The daemon does so before it ends, or a rotated token would be lost.
    pub async fn settle(&self) {
        self.refreshes.close();
        self.refreshes.wait().await;
    }

    pub(crate) fn remember(&self, identity: &Identity, challenge: Challenge) {
        self.with_account(identity, |account| account.challenge = Some(challenge));
    }

    /// Gives none if there is no login. The server then says whether it needs one.
    pub(crate) async fn access_token(self: &Arc<Self>, remote: &Remote) -> Result<Option<String>> {
        let Some(tokens) = self.stored(remote).await?.and_then(|login| login.tokens) else { return Ok(None) };
        let is_due =
            tokens.refresh.is_some() && tokens.refresh_at.is_some_and(|at| at <= jiff::Timestamp::now());
        if !is_due {
            return Ok(Some(tokens.access));
        }
        // The old token may have a little time left. If not, the server refuses it, and the next refresh reports why.
        Ok(Some(self.refresh(remote, &tokens.access).await.unwrap_or(tokens.access)))
    }

    /// Gives an access token to use in the place of `stale`. It is on disk by then, with its refresh token.
    pub(crate) async fn refresh(self: &Arc<Self>, remote: &Remote, stale: &str) -> Result<String> {
        let mut turn = self.take_turn(&remote.identity).await;
        let logins = Arc::clone(self);
        let remote = remote.clone();
        let stale = stale.to_owned();
        // It has a task of its own, so that it stores the rotated token even if the call that needed it is cancelled.
        let task =
            self.refreshes.spawn(async move { logins.refresh_in_turn(&remote, &stale, &mut turn).await });
        task.await.map_err(anyhow::Error::from)?
    }

    async fn refresh_in_turn(&self, remote: &Remote, stale: &str, turn: &mut Turn) -> Result<String> {
        self.save(&remote.identity, turn).await?;
        let expired = |words: &str| {
            Fault::needs_login(
                &remote.identity.name,
                &format!("the login to {} has expired{words}", remote.host()),
            )
        };
        let mut login = self.stored(remote).await?.ok_or_else(|| expired(""))?;
        let old = login.tokens.take().ok_or_else(|| expired(""))?;
        if old.access != stale {
            // Another call refreshed it while this one waited for its turn.
            return Ok(old.access);
        }
        let refresh_token = old.refresh.ok_or_else(|| expired(""))?;
        if self.refreshes.is_closed() {
            return Err(Fault::new("the daemon is stopping").advise("try again"));
        }
        let outcome = match tokens::refresh(remote, &login, &refresh_token).await {
            Ok(mut fresh) => {
                fresh.refresh.get_or_insert(refresh_token);
                Ok(login.tokens.insert(fresh).access.clone())
            }
            Err(Denial::InvalidGrant(words)) => Err(expired(&words)),
            // The tokens are kept in these two cases, because the fault may pass.
            Err(Denial::Refused(words)) => return Err(expired(&words)),
            Err(Denial::Failed(fault)) => {
                return Err(Fault::new(format!("can't refresh the login: {fault}")));
            }
        };
        turn.unsaved = Some(login);
        self.save(&remote.identity, turn).await?;
        outcome
    }

    async fn save(&self, identity: &Identity, turn: &mut Turn) -> Result<()> {
        if let Some(login) = turn.unsaved.clone() {
            let saved =
                self.in_store(identity, move |store, identity| store.update_login(identity, &login)).await;
            saved.map_err(|fault| Fault::new(format!("can't store the refreshed login: {fault}")))?;
            turn.unsaved = None;
        }
        Ok(())
    }

    /// A login that was made for another URL is never used.
    async fn stored(&self, remote: &Remote) -> Result<Option<Login>> {
        let login = self.in_store(&remote.identity, Store::login).await?;
        Ok(login.filter(|login| login.server == remote.url.as_str()))
    }

    async fn in_store<T: Send + 'static>(
        &self,
        identity: &Identity,
        operation: impl FnOnce(&Store, &Identity) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = Arc::clone(&self.store);
        let identity = identity.clone();
        let done = tokio::task::spawn_blocking(move || operation(&store, &identity)).await;
        Ok(done.map_err(anyhow::Error::from)??)
    }

    async fn take_turn(&self, identity: &Identity) -> OwnedMutexGuard<Turn> {
        self.with_account(identity, |account| Arc::clone(&account.turn)).lock_owned().await
    }

    fn with_account<T>(&self, identity: &Identity, work: impl FnOnce(&mut Account) -> T) -> T {
        work(self.accounts.lock().entry(identity.clone()).or_default())
    }
}
