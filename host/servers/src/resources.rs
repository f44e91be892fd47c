//! Servers' resources. A URI stays as its server has it, unless two servers have the same one.

use std::collections::HashMap;
use std::sync::Arc;

use cordon_catalog::InstalledExtension;
use cordon_policy::{Caller, ExtensionName, text};
use cordon_protocol::{Error, Object, Result};
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};

use crate::exchange::{Exchange, Outcome};
use crate::instance::{Instance, Phase};
use crate::pool::{Client, Servers};
use crate::rpc;

/// A URI that names its server is this, the extension's name, a slash, and the server's own URI.
const QUALIFIED: &str = "cordon://";

/// Cordon's own skills have this scheme.
const SKILLS: &str = "skill://";

const LINKS_REMEMBERED: usize = 1024;

/// What one server lists.
struct Lists {
    extension: Arc<InstalledExtension>,
    resources: Vec<Object>,
    templates: Vec<Object>,
}

/// Keeps its server running. Dropping it ends the subscription.
pub struct Subscription {
    instance: Arc<Instance>,
    uri: String,
    changes: mpsc::Receiver<()>,
    /// In a stateless revision, the request that stays open for it.
    listening: Option<u64>,
}

impl Servers {
    /// Wakes when a server's list of resources may have changed.
    pub fn resource_changes(&self) -> watch::Receiver<()> {
        self.resource_changes.subscribe()
    }

    /// It starts no server. One that isn't running has what it listed with its tools.
    pub async fn resources(&self, client: &Client) -> Result<Vec<Object>> {
        let all = self.lists(client).await?;
        Ok(joined(all.into_iter().map(|lists| (lists.extension, lists.resources)).collect(), "uri"))
    }

    /// The resources and templates that the servers listed with their tools.
    pub fn stored_resources(&self, caller: &Caller) -> Result<Vec<Object>> {
        let offered = self.offered_to(caller)?;
        let offers = offered.iter().filter_map(|extension| extension.server()?.newest());
        Ok(offers.flat_map(|offer| offer.resources.iter().chain(&offer.templates)).cloned().collect())
    }

    pub async fn resource_templates(&self, client: &Client) -> Result<Vec<Object>> {
        let all = self.lists(client).await?;
        Ok(joined(all.into_iter().map(|lists| (lists.extension, lists.templates)).collect(), "uriTemplate"))
    }

    pub async fn read_resource(self: &Arc<Self>, client: &Client, uri: &str) -> Result<Exchange> {
        let (extension, uri) = self.find_resource(client, uri).await?;
        self.exchange(&extension, client, "resources/read", rpc::object(json!({ "uri": uri })), None)
    }

    pub async fn subscribe(self: &Arc<Self>, client: &Client, uri: &str) -> Result<Subscription> {
        let (extension, uri) = self.find_resource(client, uri).await?;
        let server = self.acquire(&extension, client)?;
        let greeting = server.ready().await.map_err(|failure| Error::conflict(failure.why.clone()))?;
        let (subscriber, changes) = mpsc::channel(1);
        server.subscribers.lock().push((uri.clone(), subscriber));
        let listening = greeting
            .is_stateless()
            .then(|| server.listen(greeting, json!({ "resourceSubscriptions": [uri] })));
        let params = rpc::object(json!({ "uri": uri }));
        let subscription = Subscription { instance: Arc::clone(&server.0), uri, changes, listening };
        if listening.is_none() {
            match self
                .exchange(&extension, client, "resources/subscribe", params, None)?
                .finish_alone()
                .await
                .outcome
            {
                Outcome::Result(_) => {}
                Outcome::Error(error) => return Err(Error::invalid(error.message)),
                Outcome::Failed(why) => return Err(Error::conflict(why)),
            }
        }
        Ok(subscription)
    }

    /// Gives the server that has a resource or a template, and its own URI for that.
    pub(crate) async fn find_resource(
        &self,
        client: &Client,
        uri: &str,
    ) -> Result<(Arc<InstalledExtension>, String)> {
        let mut offered = self.offered_to(&client.caller)?;
        offered.retain(|extension| has_resources(extension));
        let named = |name: &str| offered.iter().find(|extension| extension.label().as_str() == name).cloned();
        let missing = || Error::not_found(format!("there is no resource {}", text::line(uri, 200)));
        if let Some((name, own)) = uri.strip_prefix(QUALIFIED).and_then(|rest| rest.split_once('/')) {
            return Ok((named(name).ok_or_else(missing)?, own.into()));
        } else if let [only] = &offered[..] {
            return Ok((Arc::clone(only), uri.into()));
        }
        let all = self.lists(client).await?;
        let linked =
            self.links.lock().iter().rev().find(|(link, _)| link == uri).map(|(_, name)| name.clone());
        let scheme = |uri: &str| uri.split_once(':').map(|(scheme, _)| scheme.to_owned());
        // From the surest sign to the least.
        let signs: [&dyn Fn(&Lists) -> bool; 4] = [
            &|lists| lists.uris().any(|listed| listed == uri),
            &|lists| linked.as_ref() == Some(lists.extension.label()),
            &|lists| {
                lists
                    .uris()
                    .filter_map(|listed| listed.split_once('{'))
                    .any(|(start, _)| uri.starts_with(start))
            },
            &|lists| lists.uris().any(|listed| scheme(listed) == scheme(uri)),
        ];
        for sign in signs {
            match &all.iter().filter(|lists| sign(lists)).collect::<Vec<_>>()[..] {
                [] => {}
                [only] => return Ok((Arc::clone(&only.extension), uri.into())),
                several => {
                    let choices =
                        text::list(several.iter().map(|lists| qualified(lists.extension.label(), uri)));
                    return Err(Error::invalid(format!(
                        "several servers may have that resource\n  read one of: {choices}"
                    )));
                }
            }
        }
        Err(missing())
    }

    pub(crate) fn note_links(&self, name: &ExtensionName, result: &Object) {
        let blocks = result.get("content").and_then(Value::as_array).into_iter().flatten();
        for uri in
            blocks.filter(|block| block["type"] == "resource_link").filter_map(|link| link["uri"].as_str())
        {
            let mut links = self.links.lock();
            if links.len() == LINKS_REMEMBERED {
                links.pop_front();
            }
            links.push_back((text::line(uri, 4096), name.clone()));
        }
    }

    async fn lists(&self, client: &Client) -> Result<Vec<Lists>> {
        let mut all = Vec::new();
        for extension in
            self.offered_to(&client.caller)?.into_iter().filter(|extension| has_resources(extension))
        {
            let is_ready = |instance: &&Arc<Instance>| {
                client.is_served_by(instance, &extension) && matches!(*instance.phase.borrow(), Phase::Ready)
            };
            let running = self.running.lock().iter().rfind(is_ready).cloned();
            let (resources, templates) = match running
                .as_ref()
                .and_then(|running| Some((running, running.greeting.get()?)))
            {
                Some((running, greeting)) => running.list_resources(greeting).await,
                None => {
                    let offer = extension.server().and_then(|server| server.newest());
                    offer.map(|offer| (offer.resources.clone(), offer.templates.clone())).unwrap_or_default()
                }
            };
            all.push(Lists { extension, resources, templates });
        }
        Ok(all)
    }
}

impl Lists {
    fn uris(&self) -> impl Iterator<Item = &str> {
        let resources = self.resources.iter().filter_map(|resource| resource.get("uri"));
        resources
            .chain(self.templates.iter().filter_map(|template| template.get("uriTemplate")))
            .filter_map(Value::as_str)
    }
}

fn has_resources(extension: &InstalledExtension) -> bool {
    let offer = extension.server().and_then(|server| server.newest());
    offer.is_some_and(|offer| offer.capabilities.contains_key("resources"))
}

fn qualified(name: &ExtensionName, uri: &str) -> String {
    format!("{QUALIFIED}{name}/{uri}")
}

/// One list of all the servers' items, in which no server can pass for another, or for Cordon.
fn joined(lists: Vec<(Arc<InstalledExtension>, Vec<Object>)>, field: &str) -> Vec<Object> {
    let uri_of = |item: &Object| item.get(field).and_then(Value::as_str).unwrap_or_default().to_owned();
    let mut counts = HashMap::<String, usize>::new();
    for item in lists.iter().flat_map(|(_, items)| items) {
        *counts.entry(uri_of(item)).or_default() += 1;
    }
    let mut all = Vec::new();
    for (extension, items) in lists {
        for mut item in items {
            let uri = uri_of(&item);
            if counts[&uri] > 1 || uri.starts_with(SKILLS) || uri.starts_with(QUALIFIED) {
                item.insert(field.into(), qualified(extension.label(), &uri).into());
            }
            all.push(item);
        }
    }
    all
}

impl Subscription {
    /// Waits for a change. Gives false if the server has ended, and the subscription with it.
    pub async fn changed(&mut self) -> bool {
        self.changes.recv().await.is_some()
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.changes.close();
        let mut subscribers = self.instance.subscribers.lock();
        subscribers.retain(|(_, subscriber)| !subscriber.is_closed());
        let is_last = subscribers.iter().all(|(uri, _)| *uri != self.uri);
        drop(subscribers);
        let connection = &self.instance.connection;
        match self.listening {
            Some(id) => connection.cancel(id, "the client has unsubscribed"),
            None if is_last => {
                connection.request(
                    "resources/unsubscribe",
                    &mut rpc::object(json!({ "uri": self.uri })),
                    None,
                );
            }
            None => {}
        }
    }
}
