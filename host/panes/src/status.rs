//! What the assistant in a pane is doing, as the pane option `@agent_state`: `STATUS:SECONDS`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cordon_protocol::automation::wait::{AgentStatus, StatusWait, StatusWaited};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::pane::{Facts, Pane};
use crate::{Panes, Requester, Result, Whereabouts, tmux, wait};

/// An assistant that was killed says nothing more.
const STALE_SECONDS: i64 = 600;

/// The same status is written again only this often.
const REFRESH: Duration = Duration::from_secs(60);

/// Other programs publish too, and tmux doesn't say when.
const LOOK_EVERY: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Publisher {
    /// By server and pane.
    latest: Mutex<HashMap<(PathBuf, String), Published>>,
    /// The last write, which the next waits for.
    writing: Mutex<Option<tokio::task::JoinHandle<()>>>,
    written: watch::Sender<()>,
}

struct Published {
    status: AgentStatus,
    /// The server's.
    process: String,
    time: Instant,
}

pub fn of(facts: &Facts) -> AgentStatus {
    let (status, time) = facts.agent_state.split_once(':').unwrap_or((&facts.agent_state, ""));
    let is_stale = time
        .parse::<i64>()
        .is_ok_and(|time| jiff::Timestamp::now().as_second().saturating_sub(time) > STALE_SECONDS);
    match status.parse() {
        Ok(AgentStatus::Working | AgentStatus::Blocked) if is_stale || facts.is_dead => AgentStatus::Unknown,
        status => status.unwrap_or(AgentStatus::Unknown),
    }
}

impl Panes {
    /// It returns at once. The server need not have been added, since this reads nothing and attaches to nothing.
    pub fn publish(self: &Arc<Self>, whereabouts: &Whereabouts, status: AgentStatus) {
        let Some(((socket, process), pane)) = whereabouts.server().zip(whereabouts.pane.clone()) else {
            return;
        };
        let is_number = |text: &str| text.parse::<u32>().is_ok();
        if !is_number(process) || !pane.strip_prefix('%').is_some_and(is_number) {
            return;
        }
        let (mut latest, key) = (self.publisher.latest.lock(), (socket.clone(), pane.clone()));
        latest.retain(|_, own| own.time.elapsed() < REFRESH);
        if latest.get(&key).is_some_and(|own| own.status == status && own.process == process) {
            return;
        }
        latest.insert(key, Published { status, process: process.into(), time: Instant::now() });
        let same = format!("#{{==:#{{pid}}#{{pane_id}},{process}{pane}}}");
        let set =
            format!("set-option -p -t {pane} @agent_state {status}:{}", jiff::Timestamp::now().as_second());
        let (panes, mut writing) = (self.clone(), self.publisher.writing.lock());
        let earlier = writing.take();
        *writing = Some(self.shared.runtime.spawn(async move {
            if let Some(earlier) = earlier {
                let _ = earlier.await;
            }
            if tmux::is_listening(&socket) {
                let _ = tmux::once(&socket, &["if-shell", "-F", "-t", &pane, &same, &set]).await;
            }
            panes.publisher.written.send_replace(());
        }));
    }

    /// A turn that ended before the last send to its pane is not the end of the one that the send starts.
    fn status_of(&self, pane: &Pane, facts: &Facts) -> AgentStatus {
        let published = self
            .publisher
            .latest
            .lock()
            .get(&(pane.link.socket.clone(), facts.id.clone()))
            .map(|own| own.time);
        let is_old = pane.last_send().is_some_and(|sent| {
            sent.agent_state == facts.agent_state && published.is_none_or(|time| time < sent.time)
        });
        match of(facts) {
            AgentStatus::Done if is_old => AgentStatus::Idle,
            status => status,
        }
    }

    pub async fn wait_for_status(&self, requester: &Requester, wait: StatusWait) -> Result<StatusWaited> {
        let (deadline, mut written) = (wait::deadline(wait.timeout_ms), self.publisher.written.subscribe());
        let is_session =
            self.survey(requester, false).await?.iter().any(|(_, facts)| facts.session == wait.session);
        let only = if is_session { None } else { Some(self.choose(requester, &wait.session).await?.0) };
        loop {
            let panes = match &only {
                Some(pane) => vec![(pane.clone(), pane.facts(true).await??)],
                None => self
                    .survey(requester, true)
                    .await?
                    .into_iter()
                    .filter(|(_, facts)| facts.session == wait.session)
                    .collect(),
            };
            let status = panes
                .iter()
                .map(|(pane, facts)| self.status_of(pane, facts))
                .max()
                .ok_or(crate::pane::Gone::Pane)?;
            if status == wait.status || tokio::time::Instant::now() >= deadline {
                return Ok(StatusWaited { session: wait.session, status, ok: status == wait.status });
            }
            let _ = tokio::time::timeout_at(
                deadline.min(tokio::time::Instant::now() + LOOK_EVERY),
                written.changed(),
            )
            .await;
        }
    }
}
