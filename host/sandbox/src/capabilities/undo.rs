//! `undo`: having the journal keep what a tool call is about to destroy.

use std::time::Instant;

use cordon_files::{Effect, KeepOutcome, KeepRequest, Loss};
use cordon_policy::Capability;

use super::paths::checked;
use crate::bindings::undo;
use crate::instance::State;

/// More than a command line holds.
const MAX_LOSSES: usize = 100_000;

/// The shares of a hook's remaining time after which keeping stops, and after which the hook stops waiting for a file
/// system that doesn't answer. The rest is for the hook to give its verdict.
const SHARE_FOR_KEEPING: f32 = 0.75;
const SHARE_FOR_WAITING: f32 = 0.85;

impl undo::Host for State {
    async fn keep(
        &mut self,
        losses: Vec<undo::Loss>,
        max_bytes: Option<u64>,
    ) -> Result<undo::Outcome, String> {
        self.enter(Capability::Undo, "have the journal keep files").await?;
        let meter = self.meter.get();
        let snapshot = meter.snapshot.get().cloned().ok_or("only a tool.before hook can have files kept")?;
        if losses.len() > MAX_LOSSES {
            return Err(format!("at most {MAX_LOSSES} paths can be kept at once"));
        }
        let loss =
            |loss: &undo::Loss| Ok(Loss { path: checked(&loss.path)?.into(), effect: loss.effect.into() });
        let time_left = meter.time_left();
        let request = KeepRequest {
            hook: self.profile.gate.extension().clone(),
            losses: losses.iter().map(loss).collect::<Result<_, String>>()?,
            max_bytes,
            deadline: Instant::now() + time_left.mul_f32(SHARE_FOR_KEEPING),
        };
        if request.losses.iter().all(Loss::is_generated) {
            return Ok(KeepOutcome::default().into());
        }
        let keeping = tokio::task::spawn_blocking(move || snapshot.keep(&request));
        match tokio::time::timeout(time_left.mul_f32(SHARE_FOR_WAITING), keeping).await {
            Ok(outcome) => {
                Ok(outcome.map_err(|_| "the journal failed; the daemon's log has the details")?.into())
            }
            Err(_) => {
                let named: Vec<&str> = losses.iter().take(3).map(|loss| loss.path.as_str()).collect();
                let missed =
                    format!("{} (its disk or its repository gave no answer in time)", named.join(", "));
                Ok(KeepOutcome { missed: Some(missed), ..KeepOutcome::default() }.into())
            }
        }
    }
}

impl From<KeepOutcome> for undo::Outcome {
    fn from(KeepOutcome { kept, missed, worktrees }: KeepOutcome) -> Self {
        let worktrees = worktrees.iter().map(|worktree| worktree.to_string_lossy().into()).collect();
        Self { kept, missed, worktrees }
    }
}

impl From<undo::Effect> for Effect {
    fn from(effect: undo::Effect) -> Self {
        match effect {
            undo::Effect::RemoveFile => Self::RemoveFile,
            undo::Effect::RemoveTree => Self::RemoveTree,
            undo::Effect::OverwriteFile => Self::OverwriteFile,
            undo::Effect::OverwriteTree => Self::OverwriteTree,
            undo::Effect::DiscardEdits => Self::DiscardEdits,
            undo::Effect::RemoveUntracked => Self::RemoveUntracked,
            undo::Effect::RemoveUntrackedAndIgnored => Self::RemoveUntrackedAndIgnored,
        }
    }
}
