//! `panes`: terminals that an extension opens, each in a container.

use std::path::Path;

use cordon_policy::Capability;
use futures::future::BoxFuture;

use crate::Profile;
use crate::bindings::panes;
pub use crate::bindings::panes::{Error, Outcome, Pane, Waited};
use crate::instance::State;

/// An extension, and the checkout from which it was called.
#[derive(Clone, Copy)]
pub struct User<'a> {
    pub profile: &'a Profile,
    pub checkout: Option<&'a Path>,
}

pub type Answer<'a, T> = BoxFuture<'a, Result<T, Error>>;

/// An id leads only to a pane that the same user opened.
pub trait OwnPanes: Send + Sync {
    fn open<'a>(&'a self, user: User<'a>, command: Vec<String>, title: String) -> Answer<'a, Pane>;
    fn list<'a>(&'a self, user: User<'a>) -> Answer<'a, Vec<Pane>>;
    fn read<'a>(&'a self, user: User<'a>, id: String) -> Answer<'a, String>;
    fn send<'a>(&'a self, user: User<'a>, id: String, text: String, enter: bool) -> Answer<'a, bool>;
    fn wait<'a>(
        &'a self,
        user: User<'a>,
        id: String,
        pattern: Option<String>,
        timeout_ms: u32,
    ) -> Answer<'a, Waited>;
    fn close<'a>(&'a self, user: User<'a>, id: String) -> Answer<'a, ()>;
}

impl State {
    /// `changes` is true of what a tool that only reads may not do.
    async fn with_panes<T>(
        &mut self,
        tried: &str,
        changes: bool,
        action: impl for<'a> FnOnce(&'a dyn OwnPanes, User<'a>) -> Answer<'a, T>,
    ) -> Result<T, Error> {
        let entered = match changes {
            true => self.enter_to_change(Capability::Panes, tried).await,
            false => self.enter(Capability::Panes, tried).await,
        };
        entered.map_err(Error::Denied)?;
        let user = User { profile: &self.profile, checkout: self.checkout.as_deref() };
        action(&*self.shared.services.panes, user).await
    }
}

impl panes::Host for State {
    async fn open(&mut self, command: Vec<String>, title: String) -> Result<Pane, Error> {
        self.with_panes("open a pane", true, |panes, user| panes.open(user, command, title)).await
    }

    async fn list(&mut self) -> Result<Vec<Pane>, Error> {
        self.with_panes("list its panes", false, |panes, user| panes.list(user)).await
    }

    async fn read(&mut self, id: String) -> Result<String, Error> {
        self.with_panes("read a pane", false, |panes, user| panes.read(user, id)).await
    }

    async fn send(&mut self, id: String, text: String, enter: bool) -> Result<bool, Error> {
        self.with_panes("type into a pane", true, |panes, user| panes.send(user, id, text, enter)).await
    }

    async fn wait(&mut self, id: String, pattern: Option<String>, timeout_ms: u32) -> Result<Waited, Error> {
        self.with_panes("wait on a pane", false, |panes, user| panes.wait(user, id, pattern, timeout_ms))
            .await
    }

    async fn close(&mut self, id: String) -> Result<(), Error> {
        self.with_panes("close a pane", true, |panes, user| panes.close(user, id)).await
    }
}
