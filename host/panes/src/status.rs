//! What the assistant in a pane is doing, as the pane option `@agent_state`: `STATUS:SECONDS`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cordon_policy::{Requester, TmuxEnvironment};
use cordon_protocol::automation::wait::{AgentStatus, StatusWait, StatusWaited};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::facts::Facts;
use crate::pane::Pane;
use crate::{Panes, Result, tmux, wait};

/// An assistant that was killed says nothing more.
const STALE_SECONDS: i64 = 600;

/// The same status is written again only this often.
const REFRESH: Duration = Duration::from_secs(60);

/// Other programs publish too, and tmux doesn't say when.
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// That publish within [`REFRESH`]. A caller may name any.
const MAX_PANES: usize = 1024;

/// A server's socket and a pane's id.
type PaneAddress = (PathBuf, String);

#[derive(Default)]
pub struct Publisher {
    latest: Mutex<HashMap<PaneAddress, Published>>,
    /// Each write starts a process, so they take turns.
    writing: tokio::sync::Mutex<()>,
    written: watch::Sender<()>,
}

struct Published {
    status: AgentStatus,
    /// The server's.
    process: String,
    time: Instant,
    is_unwritten: bool,
}

impl Publisher {
    /// Says whether it needs a write of its own. One that is still waiting for its turn takes the newest status.
    fn note(&self, address: PaneAddress, process: &str, status: AgentStatus) -> bool {
        let mut latest = self.latest.lock();
        latest.retain(|_, own| own.is_unwritten || own.time.elapsed() < REFRESH);
        let is_wanted = match latest.get(&address) {
            Some(own) => own.status != status || own.process != process,
            None => latest.len() < MAX_PANES,
        };
        let new = Published { status, process: process.into(), time: Instant::now(), is_unwritten: true };
        is_wanted && latest.insert(address, new).is_none_or(|earlier| !earlier.is_unwritten)
    }

    /// The server's process and the status, which now counts as written.
    fn take(&self, address: &PaneAddress) -> Option<(String, AgentStatus)> {
        let mut latest = self.latest.lock();
        let own = latest.get_mut(address)?;
        own.is_unwritten = false;
        Some((own.process.clone(), own.status))
    }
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
    pub fn publish(self: &Arc<Self>, environment: &TmuxEnvironment, status: AgentStatus) {
        let Some(((socket, process), pane)) =
            crate::servers::callers_server(environment).zip(environment.pane.clone())
        else {
            return;
        };
        let is_number = |text: &str| text.parse::<u32>().is_ok();
        if !is_number(process) || !pane.strip_prefix('%').is_some_and(is_number) {
            return;
        }
        if self.publisher.note((socket.clone(), pane.clone()), process, status) {
            self.shared.runtime.spawn(self.clone().write_status((socket, pane)));
        }
    }

    async fn write_status(self: Arc<Self>, address: PaneAddress) {
        let _alone = self.publisher.writing.lock().await;
        let Some((process, status)) = self.publisher.take(&address) else { return };
        let (socket, pane) = &address;
        let same = format!("#{{==:#{{pid}}#{{pane_id}},{process}{pane}}}");
        let set =
            format!("set-option -p -t {pane} @agent_state {status}:{}", jiff::Timestamp::now().as_second());
        if tmux::is_listening(socket) {
            let _ = tmux::once(socket, &["if-shell", "-F", "-t", pane, &same, &set]).await;
        }
        self.publisher.written.send_replace(());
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_writes_wait_however_fast_statuses_come() {
        let (publisher, address) = (Publisher::default(), |pane: usize| (PathBuf::new(), format!("%{pane}")));
        let writes = [AgentStatus::Working, AgentStatus::Blocked, AgentStatus::Done]
            .map(|status| publisher.note(address(0), "1", status));
        assert_eq!(writes, [true, false, false]);
        assert_eq!(publisher.take(&address(0)), Some(("1".to_owned(), AgentStatus::Done)));
        assert!(!publisher.note(address(0), "1", AgentStatus::Done));
        assert!(publisher.note(address(0), "1", AgentStatus::Working));
        let others =
            (1..MAX_PANES + 10).filter(|pane| publisher.note(address(*pane), "1", AgentStatus::Idle));
        assert_eq!(others.count(), MAX_PANES - 1);
    }
}
