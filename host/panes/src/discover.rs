//! From endpoints to panes and back. Every pane passes the gate here.

use std::sync::Arc;

use cordon_policy::{PaneKind, PaneUser, Requester};
use cordon_protocol::automation::{Code, Discovery, Endpoint, Fault, Listed, Version};
use uuid::Uuid;

use crate::facts::{Facts, MAX_LABEL};
use crate::link::Link;
use crate::pane::{Gone, Known, Pane};
use crate::servers::unless_stuck;
use crate::{Panes, Result, identity};

const MAX_LISTED: usize = 4096;

/// It doesn't tell a pane that is another's from one that never was.
pub fn out_of_reach() -> Fault {
    Code::InvalidTarget.because(
        "there is no such pane, or it is not yours to reach\n  \
         list the panes again; the user opens a tmux server to agents with: cordon automation servers add",
    )
}

fn false_source() -> Fault {
    Code::InvalidSource.because(
        "the source is not the pane that this request comes from, or its credential is not that pane's\n  \
         give `source` as null, or as discovery gives it",
    )
}

impl Panes {
    pub(crate) fn reaches(&self, user: PaneUser, endpoint: &Endpoint) -> bool {
        self.reaches_lifetime(user, &endpoint.server_scope.server_id, endpoint.pane_lifetime_id)
    }

    fn reaches_lifetime(&self, user: PaneUser, server: &str, lifetime: Uuid) -> bool {
        let on_added_server = self.servers.read().iter().any(|own| own.id == server && own.is_added());
        user.reaches(
            self.record(lifetime).as_ref().map_or(PaneKind::Host { on_added_server }, |record| record.kind()),
        )
    }

    pub(crate) fn admit(&self, user: PaneUser, link: &Arc<Link>, known: Arc<Known>) -> Option<Pane> {
        self.reaches_lifetime(user, &link.scope.server_id, known.lifetime).then(|| Pane {
            link: link.clone(),
            record: self.record(known.lifetime),
            known,
        })
    }

    /// tmux is asked only about a pane that is new here. Each later command checks that it is still the same.
    pub(crate) async fn resolve(&self, user: PaneUser<'_>, endpoint: &Endpoint) -> Result<Pane> {
        let lifetime = endpoint.pane_lifetime_id;
        // The name goes into the journal and the audit log as it was given.
        let is_whole = endpoint.environment_id == self.shared.store.environment
            && endpoint.workspace_name.encode_utf16().count() <= MAX_LABEL
            && endpoint.semantic_pane_id == identity::semantic_id(lifetime);
        if !is_whole || !self.reaches(user, endpoint) {
            return Err(out_of_reach());
        }
        let link = self.linked(user, &endpoint.server_scope).await?;
        let known = link.find(lifetime).await?.ok_or(Gone::Pane)?;
        // A name that no session has may be one from before a rename.
        let has_name = |known: &Arc<Known>| known.names.lock().contains(&endpoint.workspace_name);
        if !has_name(&known) && link.known.lock().values().any(has_name) {
            return Err(
                Code::InvalidTarget.because("the pane is not in that session\n  list the panes again")
            );
        }
        self.admit(user, &link, known).ok_or_else(out_of_reach)
    }

    /// Every pane that the requester reaches.
    pub(crate) async fn survey(
        &self,
        requester: &Requester,
        is_detailed: bool,
    ) -> Result<Vec<(Pane, Facts)>> {
        let (links, mut panes) = (self.links_for(requester).await?, Vec::new());
        let lists = futures::future::join_all(
            links.iter().map(|link| unless_stuck(&link.socket, link.list(is_detailed))),
        )
        .await;
        let has_answer = lists.iter().any(Result::is_ok);
        for (link, listed) in links.into_iter().zip(lists) {
            let listed = match listed {
                Err(fault) if has_answer || fault.code == Code::InvalidTarget => continue,
                listed => listed?,
            };
            link.stamp(&listed).await;
            let admitted = |(known, facts)| Some((self.admit(requester.user(), &link, known)?, facts));
            panes.extend(listed.into_iter().filter_map(admitted));
        }
        Ok(panes)
    }

    pub async fn discover(&self, requester: &Requester) -> Result<Discovery> {
        let panes = self.survey(requester, false).await?;
        if panes.len() > MAX_LISTED {
            return Err(Code::Capacity.because(format!(
                "there are more than {MAX_LISTED} panes\n  close some, or remove a server"
            )));
        }
        let listed = |(pane, facts): (Pane, Facts)| Listed {
            endpoint: pane.link.endpoint(&pane.known),
            title: pane.title(&facts),
            session_name: facts.session,
        };
        Ok(Discovery {
            version: Version,
            panes: panes.into_iter().map(listed).collect(),
            source: self.source(requester).await?,
        })
    }

    /// The pane that the request comes from. A bad credential is a fault, and never stands for none.
    pub async fn source(&self, requester: &Requester) -> Result<Option<Endpoint>> {
        Ok(self.source_pane(requester).await?.map(|pane| pane.link.endpoint(&pane.known)))
    }

    pub(crate) async fn source_pane(&self, requester: &Requester) -> Result<Option<Pane>> {
        let (user, environment) = (requester.user(), &requester.environment);
        if let Some(credential) = &environment.credential {
            let lifetime = self.shared.holder_of(credential).ok_or_else(false_source)?;
            let servers: Vec<_> =
                self.servers.read().iter().filter(|server| server.admits(user)).cloned().collect();
            for server in servers {
                let Ok(link) = server.link().await else { continue };
                if let Some(pane) =
                    link.find(lifetime).await?.and_then(|known| self.admit(user, &link, known))
                {
                    return pane.facts(false).await?.map(|_| Some(pane.clone())).map_err(|_| false_source());
                }
            }
            return Err(false_source());
        }
        let Some(((socket, process), id)) =
            crate::servers::callers_server(environment).zip(environment.pane.as_ref())
        else {
            return Ok(None);
        };
        let Some(server) = self.servers_for(requester)?.into_iter().find(|server| server.socket == socket)
        else {
            return Ok(None);
        };
        let Some(link) =
            server.link().await.ok().filter(|link| link.process.split(' ').next() == Some(process))
        else {
            return Ok(None);
        };
        for is_fresh in [false, true] {
            if is_fresh {
                link.list(false).await?;
            }
            let known = link.known.lock().values().find(|known| known.id == *id).cloned();
            if let Some(pane) = known.and_then(|known| self.admit(user, &link, known))
                && pane.facts(false).await?.is_ok()
            {
                return Ok(Some(pane));
            }
        }
        Ok(None)
    }

    pub(crate) async fn check_source(&self, requester: &Requester, claimed: Option<&Endpoint>) -> Result<()> {
        let Some(claimed) = claimed else { return Ok(()) };
        let own = self.source_pane(requester).await?.ok_or_else(false_source)?;
        match self.resolve(requester.user(), claimed).await {
            Ok(claimed) if claimed.known.lifetime == own.known.lifetime => Ok(()),
            _ => Err(false_source()),
        }
    }
}

impl Link {
    pub async fn find(self: &Arc<Self>, lifetime: Uuid) -> Result<Option<Arc<Known>>> {
        let remembered = || self.known.lock().get(&lifetime).cloned();
        if remembered().is_none() {
            self.list(false).await?;
        }
        Ok(remembered())
    }
}
