//! Who read and typed into a server's panes. It is kept in memory, and says where it has gaps.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use cordon_policy::Requester;
use cordon_protocol::automation::events::*;
use cordon_protocol::automation::{Code, Endpoint, Intent, Origin, ServerScope, Version};
use jiff::Timestamp;
use tokio::sync::watch;
use uuid::Uuid;

use crate::link::Link;
use crate::{Panes, Result, Shared};

const KEPT: usize = 256;
const BATCH: usize = 64;
const MAX_POLL_MS: u64 = 30_000;

/// Sequence numbers are set aside this many at a time, so that a later daemon never gives one out again.
const NUMBERS: u32 = 1024;

pub struct Journal {
    shared: Arc<Shared>,
    state: watch::Sender<State>,
}

struct State {
    receipts: VecDeque<Receipt>,
    last: u64,
    set_aside: u64,
    status: ObservationStatus,
    is_retired: bool,
}

impl Journal {
    pub fn new(shared: Arc<Shared>, scope: ServerScope) -> anyhow::Result<Self> {
        let last = shared.store.take_numbers(&scope.server_id, scope.generation, 0)?;
        let status = ObservationStatus {
            schema_version: Version,
            environment_id: shared.store.environment,
            server_scope: scope,
            method: "unavailable",
            capability_version: None,
            commands: &[],
            effects: [],
            coverage: "unavailable",
            cursor: (),
            last_gap: (last > 0).then(|| LastGap { reason: "epoch-reset", at: Timestamp::now(), range: () }),
            dropped_count: (last == 0).then(|| "0".into()),
        };
        let state = State { receipts: VecDeque::new(), last, set_aside: last, status, is_retired: false };
        Ok(Self { shared, state: watch::Sender::new(state) })
    }

    pub fn is_watched(&self) -> bool {
        self.state.receiver_count() > 0
    }

    pub fn method(&self) -> &'static str {
        self.state.borrow().status.method
    }

    pub fn is_retired(&self) -> bool {
        self.state.borrow().is_retired
    }

    pub fn retire(&self) {
        self.state.send_modify(|state| state.is_retired = true);
    }

    pub fn set_observing(&self, is_observing: bool) {
        self.state.send_modify(|State { status, .. }| {
            (status.method, status.coverage, status.commands) = match is_observing {
                true => ("stock-hooks", "partial", ["send-keys", "capture-pane"].as_slice()),
                false => ("unavailable", "unavailable", [].as_slice()),
            };
            status.capability_version = is_observing.then_some(1);
        });
    }

    pub fn note_gap(&self, reason: &'static str) {
        self.state.send_modify(|State { status, .. }| {
            (status.last_gap, status.dropped_count) =
                (Some(LastGap { reason, at: Timestamp::now(), range: () }), None);
        });
    }

    /// A raw tmux command, of which neither the sender nor the effect is known.
    pub fn observed(&self, destination: Endpoint, is_send: bool) {
        let (kind, command) =
            if is_send { (OperationKind::Send, "send-keys") } else { (OperationKind::Read, "capture-pane") };
        let mut receipt =
            receipt(Uuid::new_v4(), destination, kind, Phase::Observed, Observation::StockHook { command });
        receipt.evidence.actor = Actor::Unknown { reason: "stock-hook" };
        (receipt.evidence.occurred_at, receipt.evidence.time_basis) = (None, "unknown");
        self.append(receipt);
    }

    /// `submitted` is what is intended, and once the operation is observed, what happened.
    pub fn authored(
        &self,
        operation_id: Uuid,
        intent: &Intent,
        origin: Origin,
        phase: Phase,
        submitted: bool,
    ) {
        let (kind, verification, effect) = match intent {
            Intent::Send { .. } => (OperationKind::Send, "daemon-input-enqueue", Effect::InputEnqueued),
            Intent::Read { .. } => (OperationKind::Read, "daemon-snapshot", Effect::SnapshotProduced),
        };
        let mut receipt = receipt(
            operation_id,
            intent.target().clone(),
            kind,
            phase,
            Observation::Admission { operation_id },
        );
        receipt.origin = match origin {
            Origin::Cli => "cli",
            Origin::Mcp => "mcp",
            Origin::Sdk => "sdk",
        };
        if let Intent::Send { text, .. } = intent {
            let (character_count, byte_count) = (text.chars().count(), text.len());
            receipt.summary =
                Summary::Authored { operation_kind: kind, character_count, byte_count, submitted };
        }
        if phase == Phase::Observed {
            receipt.evidence.observation = Observation::CooperativeCompletion { operation_id, verification };
            receipt.evidence.effect = effect;
        }
        if let Some(source) = intent.source() {
            let binding_id = self.shared.id("binding", &[source.pane_lifetime_id.as_bytes()]);
            receipt.evidence.actor = Actor::Cooperative { binding_id, agent_run_id: () };
            receipt.evidence.endpoints.source = Some(source.clone());
            receipt.source_semantic_pane_id = (phase == Phase::Observed && kind == OperationKind::Send)
                .then(|| source.semantic_pane_id.clone());
        }
        receipt.evidence.revision = u32::from(phase != Phase::Accepted);
        self.append(receipt);
    }

    fn append(&self, receipt: Receipt) {
        self.state.send_modify(|state| {
            if state.last == state.set_aside {
                let ServerScope { server_id, generation } = &state.status.server_scope;
                let _ = self.shared.store.take_numbers(server_id, *generation, NUMBERS);
                state.set_aside += u64::from(NUMBERS);
            }
            state.last += 1;
            if state.receipts.len() == KEPT {
                state.receipts.pop_front();
            }
            state.receipts.push_back(Receipt { sequence: state.last, ..receipt });
        });
    }
}

fn receipt(
    id: Uuid,
    destination: Endpoint,
    kind: OperationKind,
    phase: Phase,
    observation: Observation,
) -> Receipt {
    let (at, semantic_pane_id) = (Timestamp::now(), destination.semantic_pane_id.clone());
    Receipt {
        sequence: 0,
        operation_id: id,
        workspace_name: destination.workspace_name.clone(),
        origin: "external",
        operation_kind: kind,
        target: Target { semantic_pane_id: semantic_pane_id.clone() },
        source_semantic_pane_id: None,
        summary: Summary::Observed { operation_kind: kind, observed_only: true },
        proof: (phase == Phase::Observed).then_some(Proof {
            operation_kind: kind,
            observed: true,
            semantic_pane_id,
        }),
        resource_revision: (),
        evidence: Evidence {
            schema_version: Version,
            interaction_id: id,
            revision: 0,
            endpoints: Endpoints { destination, source: None },
            actor: Actor::Unknown { reason: "unbound-source" },
            effect: Effect::Unknown,
            occurred_at: Some(at),
            time_basis: "daemon",
            received_at: at,
            observation,
        },
        at,
        phase,
    }
}

/// One reader's place in a journal. It is shown only the panes that it reaches.
pub struct Subscription {
    panes: Arc<Panes>,
    requester: Requester,
    link: Arc<Link>,
    state: watch::Receiver<State>,
    cursor: u64,
    told: Option<ObservationStatus>,
    has_ended: bool,
}

impl Panes {
    pub async fn subscribe(self: &Arc<Self>, requester: &Requester, resume: Resume) -> Result<Subscription> {
        let link = self.linked(requester.user(), &resume.server).await?;
        let state = link.journal.state.subscribe();
        if resume.cursor > state.borrow().last {
            return Err(Code::InvalidRequest
                .because("this server's journal never gave that cursor\n  start again from 0"));
        }
        let (panes, requester) = (self.clone(), requester.clone());
        Ok(Subscription {
            panes,
            requester,
            link,
            state,
            cursor: resume.cursor,
            told: None,
            has_ended: false,
        })
    }

    /// Waits for one batch.
    pub async fn poll(
        self: &Arc<Self>,
        requester: &Requester,
        Poll { resume, wait_ms }: Poll,
    ) -> Result<Polled> {
        let wait = Some(wait_ms.unwrap_or(1000)).filter(|wait| (1..=MAX_POLL_MS).contains(wait));
        let wait = wait.ok_or_else(|| Code::InvalidRequest.because("`waitMs` must be from 1 to 30000"))?;
        let mut subscription = self.subscribe(requester, resume.clone()).await?;
        let batch = async {
            while let Some(frame) = subscription.next().await {
                if matches!(frame.news, News::Batch { .. }) {
                    return Ok(frame);
                }
            }
            Err(crate::pane::Gone::Server.into())
        };
        let batch: Option<Result<Frame>> =
            tokio::time::timeout(Duration::from_millis(wait), batch).await.ok();
        Ok(Polled { cursor: Resume { cursor: subscription.cursor, ..resume }, batch: batch.transpose()? })
    }
}

impl Subscription {
    /// None after the frame that says that the server is gone.
    pub async fn next(&mut self) -> Option<Frame> {
        while !self.has_ended {
            match self.news() {
                Some(news) => return Some(Frame { version: Version, server: self.link.scope.clone(), news }),
                None => self.state.changed().await.ok()?,
            }
        }
        None
    }

    fn news(&mut self) -> Option<News> {
        let state = self.state.borrow_and_update();
        let (after, observation_status) = (self.cursor, state.status.clone());
        match self.told.replace(state.status.clone()) {
            None => return Some(News::Ready { after, observation_status }),
            Some(told) if told != state.status => return Some(News::Status { observation_status }),
            Some(_) => {}
        }
        let is_shown = |receipt: &&Receipt| {
            receipt.sequence > after
                && self.panes.reaches(self.requester.user(), &receipt.evidence.endpoints.destination)
        };
        let receipts: Vec<_> = state.receipts.iter().filter(is_shown).take(BATCH).cloned().collect();
        let Some(last) = receipts.last() else {
            self.has_ended = state.is_retired;
            return state.is_retired.then_some(News::Retired);
        };
        let through = state.receipts[0].sequence - 1;
        self.cursor = last.sequence;
        let gap = (through > after).then_some(Gap { from: after + 1, through });
        Some(News::Batch { after, cursor: self.cursor, gap, receipts })
    }
}
