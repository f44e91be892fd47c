//! Pane automation's routes.

use anyhow::Result;
use cordon_protocol::automation::{
    BASE, Code, Execute, Executed, Fault, Handle, Intent, Origin, Reserve, Reserved, Version,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Client;

impl Client {
    pub fn automation<T: DeserializeOwned>(
        &self,
        method: &str,
        route: &str,
        body: &impl Serialize,
    ) -> Result<T> {
        let route = format!("{BASE}/{route}");
        if method == "GET" { self.get(&route) } else { self.send(method, &route, body) }
    }

    pub fn reserve(&self, intent: &Intent) -> Result<Handle> {
        let request = Reserve { version: Version, intent: intent.clone(), origin: Origin::Cli };
        Ok(self.automation::<Reserved>("POST", "reserve", &request)?.handle)
    }

    /// A request whose reply was lost is made once more, which can't repeat its effect.
    pub fn execute(&self, handle: Handle, intent: Intent) -> Result<Executed> {
        let request = Execute { version: Version, handle, intent, origin: Origin::Cli };
        let (attempt, is_lost) =
            (|| self.automation("POST", "execute", &request), |error: &anyhow::Error| !error.is::<Fault>());
        attempt().or_else(|error| if is_lost(&error) { attempt() } else { Err(error) }).map_err(|error| {
            match is_lost(&error) {
                true => {
                    let Handle { generation, operation_id } = handle;
                    let remedy = format!(
                        "see whether it ran with: cordon automation status {generation} {operation_id}"
                    );
                    Code::ResponseUnconfirmed.because(format!("{error:#}\n  {remedy}")).into()
                }
                false => error,
            }
        })
    }
}
