//! Finds the pane that a person means by a word.

use std::path::Path;

use cordon_policy::{Requester, text};
use cordon_protocol::automation::Code;
use cordon_protocol::automation::panes::Found;
use cordon_protocol::automation::wait::AgentStatus;

use crate::facts::{Facts, label};
use crate::pane::Pane;
use crate::{Panes, Result, identity, status};

const NAMED: usize = 12;

type Candidate = (Pane, Facts);

impl Panes {
    pub async fn find(&self, requester: &Requester, target: &str) -> Result<Found> {
        let (pane, facts) = self.choose(requester, target).await?;
        Ok(Found {
            endpoint: pane.link.endpoint(&pane.known),
            name: label(&facts.name),
            title: pane.title(&facts),
            role: label(&facts.role),
            class: pane.class(&facts),
            is_working: status::of(&facts) == AgentStatus::Working,
            pane_id: facts.id,
        })
    }

    /// It never guesses between two, and takes a loose match only near the caller.
    pub(crate) async fn choose(&self, requester: &Requester, target: &str) -> Result<Candidate> {
        let (panes, own) = (self.survey(requester, true).await?, self.source(requester).await?);
        let in_session = |(pane, facts): &Candidate| {
            own.as_ref()
                .is_some_and(|own| own.server_scope == pane.link.scope && own.workspace_name == facts.session)
        };
        let in_project = |(pane, facts): &Candidate| {
            requester.caller.project.as_ref().is_some_and(|project| match &pane.record {
                Some(record) => record.project.as_ref().is_some_and(|its| its.checkout == project.checkout),
                None => Path::new(&facts.directory).starts_with(&project.checkout),
            })
        };
        let is_near = |candidate: &Candidate| in_session(candidate) || in_project(candidate);
        let (lower, socket) =
            (target.to_lowercase(), crate::servers::callers_sockets(&requester.environment).remove(0));
        // An extension chooses its panes' titles, and must not get what is meant for another pane.
        let title = |(pane, facts): &Candidate| {
            pane.title(facts).filter(|_| pane.record.iter().all(|record| record.opener.is_none()))
        };
        let rules: [&dyn Fn(&Candidate) -> bool; 9] = [
            &|(pane, facts)| facts.id == target && pane.link.socket == socket,
            &|(pane, facts)| facts.id == target || identity::semantic_id(pane.known.lifetime) == target,
            &|(_, facts)| facts.name == target,
            &|candidate| title(candidate).as_deref() == Some(target),
            &|candidate| candidate.1.role == target && is_near(candidate),
            &|(_, Facts { session, place, window, .. })| {
                let (index, within) = (
                    place.split('.').next(),
                    target.strip_prefix(session).and_then(|rest| rest.strip_prefix(':')),
                );
                target == session
                    || within
                        .is_some_and(|within| within == place || within == window || Some(within) == index)
            },
            &|candidate| candidate.1.window == target && is_near(candidate),
            &|candidate| {
                title(candidate).is_some_and(|title| title.to_lowercase().contains(&lower))
                    && is_near(candidate)
            },
            &|(pane, facts)| pane.title(facts).as_deref() == Some(target),
        ];
        let matching =
            rules.iter().map(|rule| panes.iter().filter(|candidate| rule(candidate)).collect::<Vec<_>>());
        let mut found =
            matching.into_iter().find(|found| !found.is_empty() && !target.is_empty()).unwrap_or_default();
        for narrower in [&in_session as &dyn Fn(&Candidate) -> bool, &in_project] {
            if found.iter().any(|candidate| narrower(candidate)) {
                found.retain(|candidate| narrower(candidate));
            }
        }
        let target = text::line(target, 80);
        Err(Code::InvalidTarget.because(match found.as_slice() {
            [only] => return Ok((*only).clone()),
            [] if panes.is_empty() => {
                "there is no pane: no tmux server is running\n  start one with: tmux".into()
            }
            [] => format!("no pane is called `{target}`; name one of these:{}\n  or give a pane that title, from inside it: tmux select-pane -T {}", in_words(panes.iter()), text::shell_word(&target)),
            _ => format!(
                "`{target}` fits {} panes; name one of them:{}",
                found.len(),
                in_words(found.into_iter())
            ),
        }))
    }
}

fn in_words<'a>(panes: impl Iterator<Item = &'a Candidate>) -> String {
    let line = |(pane, facts): &Candidate| {
        let (id, title) = (identity::semantic_id(pane.known.lifetime), pane.title(facts).unwrap_or_default());
        format!("\n  {id}  {}:{}  {}", facts.session, facts.place, text::line(&title, 60))
    };
    panes.take(NAMED).map(line).collect()
}
