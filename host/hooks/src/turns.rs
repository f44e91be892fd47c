//! What hooks can do to a turn as a whole: keep its prompt from the model, and have it go on at its end.

use std::collections::HashMap;

use cordon_policy::{Caller, text};
use cordon_protocol::hook::{Answer, Decision, Event, MAX_CONTINUATIONS, Outcome, Session, Verdict};
use parking_lot::Mutex;

use crate::{Hooks, answers, context};

/// An assistant that is killed while it goes on leaves its count behind, so only this many are kept.
const MAX_COUNTED: usize = 1024;

/// For each conversation that hooks have had go on, how many times they have.
#[derive(Default)]
pub struct Continuations(Mutex<HashMap<(&'static str, String), Counts>>);

#[derive(Clone, Copy, Default)]
struct Counts {
    since_prompt: u32,
    /// Since the assistant last did some work.
    in_a_row: u32,
}

impl Continuations {
    /// Gives a turn's end its count, which other events start anew.
    pub fn count(&self, session: &Session, events: &mut [Event]) {
        match events {
            [Event::TurnEnd(ending)] => {
                ending.continued = self.0.lock().get(&key(session)).map_or(0, |counts| counts.since_prompt);
            }
            [Event::ToolAfter { .. }, ..] => {
                self.0.lock().entry(key(session)).and_modify(|counts| counts.in_a_row = 0);
            }
            [Event::PromptSubmit { .. } | Event::SessionEnd { .. }] => self.forget(session),
            _ => {}
        }
    }

    pub fn forget(&self, session: &Session) {
        self.0.lock().remove(&key(session));
    }

    /// An assistant goes on with the reasons of all the hooks that denied its end.
    pub fn decide(&self, session: &Session, answers: &[&Answer]) -> Decision {
        let Counts { since_prompt, in_a_row } = self.0.lock().remove(&key(session)).unwrap_or_default();
        let denials: Vec<&Answer> =
            answers.iter().copied().filter(|answer| answer.verdict == Verdict::Deny).collect();
        if denials.is_empty() {
            return Outcome::Pass.into();
        }
        let names = text::list(denials.iter().map(|answer| &answer.extension));
        if in_a_row >= MAX_CONTINUATIONS {
            let notice = format!(
                "Cordon let the turn end, since hooks have had it go on {MAX_CONTINUATIONS} times in a row with no tool call. \
                 Send a prompt to let {names} go on."
            );
            return Decision { outcome: Outcome::Pass, notice: Some(notice) };
        }
        let mut counts = self.0.lock();
        if counts.len() >= MAX_COUNTED {
            counts.extract_if(|_, _| true).next();
        }
        counts.insert(
            key(session),
            Counts { since_prompt: since_prompt.saturating_add(1), in_a_row: in_a_row + 1 },
        );
        Outcome::Deny(match context::join(denials.into_iter(), session.context_limit) {
            Outcome::Context(reasons) => reasons,
            _ => format!("The extension {names} asks you to go on."),
        })
        .into()
    }
}

impl Hooks {
    /// Only a denial stops a prompt. The user has just sent it, so there is nothing to ask them.
    pub(crate) fn decide_prompt(
        &self,
        caller: &Caller,
        session: &Session,
        prompt: &str,
        answers: &[&Answer],
    ) -> Outcome {
        let Some(denial) = answers.iter().find(|answer| answer.verdict == Verdict::Deny) else {
            return context::join(answers.iter().copied(), session.context_limit);
        };
        tokio::task::block_in_place(|| self.record_refusal(caller, denial, prompt));
        Outcome::Deny(format!("Cordon kept this prompt from the model, {}", answers::objection(denial)))
    }
}

fn key(session: &Session) -> (&'static str, String) {
    (session.assistant, session.id.clone())
}
