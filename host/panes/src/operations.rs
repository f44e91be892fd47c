//! Reserve, execute and status. A send is recorded as running before anything is typed, so it is made at most once.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use cordon_policy::{Principal, Requester};
use cordon_protocol::audit::{Entry, Kind};
use cordon_protocol::automation::events::Phase;
use cordon_protocol::automation::{
    Code, Done, Endpoint, Execute, Executed, Fault, Handle, Intent, MAX_CAPTURE, MAX_TEXT, Origin, Progress,
    Read, Status, Version,
};
use parking_lot::Mutex;
use uuid::Uuid;

use crate::input::{self, Undelivered};
use crate::output::Sent;
use crate::pane::{Gone, HISTORY, Pane, tail};
use crate::{Guard, Panes, Result};

const LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// About 130 MB, and over 500 a second for an hour.
const MAX_OPERATIONS: usize = 2_000_000;

/// Every so many reservations, twice as many old ones are dropped.
const SWEEP_EVERY: u32 = 256;

const SENDS_REMEMBERED: usize = 4096;

#[derive(Default)]
pub struct Operations {
    /// How many rows there are, once that is known, and how many reservations may pass before the next sweep.
    tally: Mutex<(Option<usize>, u32)>,
    /// Each is held by the one request that executes it, while the others wait.
    turns: Mutex<HashMap<Uuid, Weak<tokio::sync::Mutex<()>>>>,
    sends: Mutex<VecDeque<(Uuid, Endpoint, Weak<Sent>)>>,
}

impl Operations {
    fn turn(&self, id: Uuid) -> Arc<tokio::sync::Mutex<()>> {
        let mut turns = self.turns.lock();
        turns.retain(|_, turn| turn.strong_count() > 0);
        turns.get(&id).and_then(Weak::upgrade).unwrap_or_else(|| {
            let turn = Arc::default();
            turns.insert(id, Arc::downgrade(&turn));
            turn
        })
    }

    pub fn sent(&self, id: Uuid) -> Option<(Endpoint, Arc<Sent>)> {
        let sends = self.sends.lock();
        let (_, target, sent) = sends.iter().rev().find(|(own, ..)| *own == id)?;
        Some((target.clone(), sent.upgrade()?))
    }
}

/// Ids start with their time, so every one below this has expired.
fn oldest_id() -> Uuid {
    let millis =
        (SystemTime::now() - LIFETIME).duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis();
    Uuid::from_u128(millis << 80)
}

fn unavailable(reason: &str) -> Fault {
    Code::OperationUnavailable.because(reason)
}

impl Panes {
    /// Binds the intent, the adapter and the caller's rights. It is keyed, so the text can't be guessed from it.
    fn digest(&self, id: Uuid, requester: &Requester, intent: &Intent, origin: Origin) -> [u8; 32] {
        let caller = &requester.caller;
        let project = caller.project.as_ref().filter(|_| caller.principal != Principal::Owner);
        let bound = serde_json::to_vec(&(intent, origin, caller.principal)).expect("these are plain data");
        self.shared.digest(
            "intent",
            &[id.as_bytes(), &bound, project.map_or(&[], |own| own.root.as_os_str().as_encoded_bytes())],
        )
    }

    async fn admit_intent(&self, requester: &Requester, intent: &Intent) -> Result<Pane> {
        if let Intent::Send { text, .. } = intent {
            input::check_text(text)?;
        }
        let pane = self.resolve(requester.user(), intent.target()).await?;
        self.check_source(requester, intent.source()).await?;
        Ok(pane)
    }

    pub async fn reserve(&self, requester: &Requester, intent: &Intent, origin: Origin) -> Result<Handle> {
        let pane = self.admit_intent(requester, intent).await?;
        if !pane.seems_alive() {
            let facts = pane.facts(false).await??;
            if facts.is_dead && matches!(intent, Intent::Send { .. }) {
                return Err(Gone::Program(facts.exit_status).into());
            }
        }
        self.make_room()?;
        let id = Uuid::now_v7();
        self.shared.store.reserve(id, &self.digest(id, requester, intent, origin))?;
        Ok(Handle { generation: self.shared.store.generation, operation_id: id })
    }

    fn make_room(&self) -> Result<()> {
        let ((count, until_sweep), store) = (&mut *self.operations.tally.lock(), &self.shared.store);
        let count = match count {
            Some(count) => count,
            None => count.insert(store.count_operations()?),
        };
        if *until_sweep == 0 || *count >= MAX_OPERATIONS {
            *count -= store.drop_operations_before(oldest_id(), SWEEP_EVERY * 2)?.min(*count);
            *until_sweep = SWEEP_EVERY;
        }
        if *count >= MAX_OPERATIONS {
            return Err(Code::Capacity.because(
                "two million operations were reserved within a day\n  try again as the oldest expire",
            ));
        }
        (*count, *until_sweep) = (*count + 1, *until_sweep - 1);
        Ok(())
    }

    fn stored(&self, handle: Handle) -> Result<Option<([u8; 32], Progress)>> {
        let is_current =
            handle.generation == self.shared.store.generation && handle.operation_id >= oldest_id();
        Ok(if is_current { self.shared.store.operation(handle.operation_id)? } else { None })
    }

    pub fn status(&self, handle: Handle) -> Result<Status> {
        // Held, so that no send starts between the two looks.
        let turns = self.operations.turns.lock();
        let is_running = turns.get(&handle.operation_id).is_some_and(|turn| turn.strong_count() > 0);
        let progress = match self.stored(handle)? {
            Some((_, Progress::Running)) if !is_running => Progress::OutcomeUnknown,
            Some((_, progress)) => progress,
            None => Progress::OutcomeUnknown,
        };
        Ok(Status { version: Version, handle, progress })
    }

    /// A send goes on to its end even if the caller leaves.
    pub async fn execute(
        self: &Arc<Self>,
        requester: &Requester,
        request: Execute,
        guard: Arc<dyn Guard>,
    ) -> Result<Executed> {
        if matches!(request.intent, Intent::Read { .. }) {
            return self.execute_in_turn(requester, request, &*guard).await;
        }
        let (panes, requester) = (self.clone(), requester.clone());
        let executing = self
            .shared
            .runtime
            .spawn(async move { panes.execute_in_turn(&requester, request, &*guard).await });
        executing.await.map_err(anyhow::Error::from)?
    }

    async fn execute_in_turn(
        &self,
        requester: &Requester,
        request: Execute,
        guard: &dyn Guard,
    ) -> Result<Executed> {
        let Execute { handle, intent, origin, .. } = &request;
        let (id, pane) = (handle.operation_id, self.admit_intent(requester, intent).await?);
        let turn = self.operations.turn(id);
        let _turn = turn.lock().await;
        let (digest, progress) = self.stored(*handle)?.ok_or_else(|| {
            unavailable("the handle is unknown, or older than 24 hours\n  that doesn't show that nothing happened, so read the pane first")
        })?;
        if digest != self.digest(id, requester, intent, *origin) {
            return Err(unavailable(
                "the intent, its origin or its caller is not the one that was reserved\n  pass the intent on unchanged",
            ));
        }
        let (result, read) = match (progress, intent) {
            (Progress::Completed { result }, _) => {
                pane.facts(false).await??;
                (
                    result,
                    matches!(intent, Intent::Read { .. }).then_some(Read::ReplayUnavailable { text: () }),
                )
            }
            (Progress::Reserved, Intent::Read { .. }) => {
                let captured = pane.capture(HISTORY, true).await??;
                let (text, captured_bytes) = (tail(&captured, MAX_TEXT), captured.len().min(MAX_CAPTURE));
                let result = Done::Read {
                    captured_bytes,
                    returned_bytes: text.len(),
                    truncated: text.len() < captured_bytes,
                };
                self.shared.store.set_progress(id, Progress::Completed { result })?;
                for phase in [Phase::Accepted, Phase::Observed] {
                    pane.link.journal.authored(id, intent, *origin, phase, false);
                }
                self.audit_pane(requester, intent, "read");
                (result, Some(Read::Available { text: text.into() }))
            }
            (Progress::Reserved, Intent::Send { text, enter, .. }) => {
                (self.send(requester, &request, &pane, (text, *enter), guard).await?, None)
            }
            _ => {
                return Err(unavailable(
                    "this send was cut short, so its text may or may not have arrived\n  read the pane before you reserve another",
                ));
            }
        };
        Ok(Executed { version: Version, handle: *handle, result, read })
    }

    /// While nothing was typed, the operation stays reserved and can be tried again.
    async fn send(
        &self,
        requester: &Requester,
        request: &Execute,
        pane: &Pane,
        (text, enter): (&str, bool),
        guard: &dyn Guard,
    ) -> Result<Done> {
        let (id, store) = (request.handle.operation_id, &self.shared.store);
        let note = |phase, submitted| {
            pane.link.journal.authored(id, &request.intent, request.origin, phase, submitted)
        };
        let typing = pane.prepare(text, enter).await?;
        if requester.caller.principal != Principal::Owner
            && pane.record.is_none()
            && let Some(objection) = guard.object(&requester.caller, typing.for_guard()).await
        {
            return Err(unavailable(&format!("Nothing was typed. {objection}")));
        }
        store.set_progress(id, Progress::Running)?;
        note(Phase::Accepted, enter);
        let (submitted, sent) = match typing.deliver().await {
            Ok(delivered) => delivered,
            Err(undelivered) => {
                let is_untyped = matches!(undelivered, Undelivered::Refused(_));
                note(if is_untyped { Phase::Rejected } else { Phase::TimedOut }, enter);
                store.set_progress(
                    id,
                    if is_untyped { Progress::Reserved } else { Progress::OutcomeUnknown },
                )?;
                return Err(undelivered.into());
            }
        };
        if let Some(sent) = sent {
            let mut sends = self.operations.sends.lock();
            sends.push_back((id, request.intent.target().clone(), Arc::downgrade(&sent)));
            if sends.len() > SENDS_REMEMBERED {
                sends.pop_front();
            }
        }
        note(Phase::Observed, submitted);
        let ending = if submitted { " and Enter" } else { "" };
        self.audit_pane(requester, &request.intent, &format!("typed {} bytes{ending} into", text.len()));
        let result = Done::Send { submitted };
        store.set_progress(id, Progress::Completed { result })?;
        Ok(result)
    }

    fn audit_pane(&self, requester: &Requester, intent: &Intent, did: &str) {
        let name = |pane: &Endpoint| format!("{} in {}", pane.semantic_pane_id, pane.workspace_name);
        let from = intent.source().map(|source| format!(", from {}", name(source))).unwrap_or_default();
        self.audit.record(Entry::new(
            Kind::Pane,
            &requester.caller,
            format!("{did} {}{from}", name(intent.target())),
        ));
    }
}
