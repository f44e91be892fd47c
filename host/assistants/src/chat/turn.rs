//! What every dialogue keeps about the turn in progress, and the steps that it has yet to hand over.

use std::collections::VecDeque;

use cordon_policy::text::line;
use cordon_protocol::chat::{Answer, Card, CardKind, Mode, Status};
use serde_json::Value;

use super::{Step, cards};
use crate::Assistant;

/// More than any model asks at once.
const MAX_CARDS: usize = 32;
const MAX_RECENT: usize = 128;
const MAX_ID: usize = 256;
const MAX_ERROR: usize = 1000;

/// `R` is what it takes to answer the request behind a card.
pub struct Turn<R> {
    chosen: Mode,
    /// The chosen one, until a plan is approved.
    pub mode: Mode,
    pub is_running: bool,
    pub is_interrupted: bool,
    cards: Vec<Shown<R>>,
    streamed: Recent<()>,
    /// The calls that began in this turn and have not ended.
    calls: Recent<()>,
    steps: Vec<Step>,
}

struct Shown<R> {
    id: String,
    is_plan: bool,
    allowing: Vec<String>,
    request: R,
}

#[derive(Clone, Copy)]
pub enum Voice {
    Text,
    Thought,
}

impl<R> Default for Turn<R> {
    fn default() -> Self {
        Self::new(Mode::default())
    }
}

impl<R> Turn<R> {
    pub fn new(mode: Mode) -> Self {
        Self {
            chosen: mode,
            mode,
            is_running: false,
            is_interrupted: false,
            cards: Vec::new(),
            streamed: Recent::default(),
            calls: Recent::default(),
            steps: Vec::new(),
        }
    }

    pub fn begin(&mut self) {
        (self.mode, self.is_running, self.is_interrupted) = (self.chosen, true, false);
        (self.streamed, self.calls) = Default::default();
    }

    pub fn end(&mut self, outcome: Result<(), String>) {
        self.withdraw_all();
        for (id, ()) in std::mem::take(&mut self.calls).0 {
            self.push(Step::Tool { id, title: None, input: None, output: None, status: Status::Stopped });
        }
        let outcome = if self.is_interrupted { Ok(()) } else { outcome };
        self.push(Step::TurnEnded(outcome));
        (self.mode, self.is_running) = (self.chosen, false);
    }

    /// Whether there was a turn left to interrupt.
    pub fn interrupt(&mut self) -> bool {
        self.is_interrupted |= self.is_running;
        self.is_running
    }

    pub fn steps(&mut self) -> Vec<Step> {
        std::mem::take(&mut self.steps)
    }

    pub fn send(&mut self, line: Value) {
        self.steps.push(Step::Send(line));
    }

    /// Between turns there is nowhere to show anything.
    pub fn push(&mut self, step: Step) {
        if self.is_running {
            self.steps.push(step);
        }
    }

    /// The id, if it is safe to pass to a program as an argument.
    pub fn name_session(&mut self, id: &Value) -> Option<String> {
        let is_plain = |id: &&str| {
            id.len() <= MAX_ID
                && id.starts_with(|c: char| c.is_ascii_alphanumeric())
                && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        let id = id.as_str().filter(is_plain)?;
        self.steps.push(Step::Session(id.into()));
        Some(id.into())
    }

    pub fn stream(&mut self, voice: Voice, id: &str, more: &str) {
        if more.is_empty() {
            return;
        }
        self.streamed.insert(id, ());
        let (id, more) = (short(id), more.into());
        self.push(match voice {
            Voice::Text => Step::Text { id, more },
            Voice::Thought => Step::Thought { id, more },
        });
    }

    pub fn has_streamed(&self, id: &str) -> bool {
        self.streamed.get(id).is_some()
    }

    /// Some models' answers come only whole.
    pub fn complete(&mut self, voice: Voice, id: &str, whole: &str) {
        if !self.has_streamed(id) {
            self.stream(voice, id, whole);
        }
    }

    pub fn call(&mut self, id: &str, tool: &str, input: &Value) {
        self.call_titled(id, cards::summary(tool, input), cards::spelled_out(input));
    }

    pub fn call_titled(&mut self, id: &str, title: String, input: String) {
        self.calls.insert(id, ());
        let (title, input) = (Some(title), Some(input));
        self.push(Step::Tool { id: short(id), title, input, output: None, status: Status::Running });
    }

    /// News of an earlier turn's call is dropped.
    pub fn report(&mut self, id: &str, output: Option<String>, status: Status) {
        if self.calls.remove(id).is_none() {
            return;
        }
        if status == Status::Running {
            self.calls.insert(id, ());
        }
        let status = if status == Status::Failed && self.is_interrupted { Status::Stopped } else { status };
        self.push(Step::Tool { id: short(id), title: None, input: None, output, status });
    }

    /// Gives the request back if it can't be shown, to be declined. A card is never replaced by another.
    pub fn show(&mut self, key: &Value, card: Card, request: R) -> Result<(), R> {
        let id = card_id(key);
        let is_taken = self.cards.iter().any(|shown| shown.id == id);
        if !self.is_running || self.is_interrupted || is_taken || self.cards.len() >= MAX_CARDS {
            return Err(request);
        }
        let allowing = card.choices.iter().filter(|choice| choice.allows).map(|choice| choice.id.clone());
        let is_plan = card.kind == CardKind::Plan;
        self.cards.push(Shown { id: id.clone(), is_plan, allowing: allowing.collect(), request });
        self.push(Step::Card { id, card });
        Ok(())
    }

    /// The card's request, and whether the answer allows it.
    pub fn answered(&mut self, id: &str, answer: &Answer) -> Option<(R, bool)> {
        let shown = self.cards.remove(self.cards.iter().position(|shown| shown.id == id)?);
        let allows = shown.allowing.contains(&answer.choice);
        if allows && shown.is_plan && self.mode == Mode::Plan {
            self.mode = Mode::Ask;
        }
        Some((shown.request, allows))
    }

    pub fn withdraw(&mut self, key: &Value) {
        let id = card_id(key);
        if self.cards.extract_if(.., |shown| shown.id == id).count() > 0 {
            self.push(Step::Withdrawn { id });
        }
    }

    pub fn withdraw_all(&mut self) -> Vec<R> {
        let withdraw = |Shown { id, request, .. }| (Step::Withdrawn { id }, request);
        let (steps, requests): (Vec<_>, _) = self.cards.drain(..).map(withdraw).unzip();
        self.steps.extend(steps);
        requests
    }
}

/// Forgets the oldest entry when it is full.
pub struct Recent<T>(VecDeque<(String, T)>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> Recent<T> {
    pub fn insert(&mut self, id: &str, value: T) {
        self.remove(id);
        self.0.truncate(MAX_RECENT - 1);
        self.0.push_front((short(id), value));
    }

    pub fn get(&self, id: &str) -> Option<&T> {
        let id = short(id);
        self.0.iter().find(|(known, _)| *known == id).map(|(_, value)| value)
    }

    pub fn remove(&mut self, id: &str) -> Option<T> {
        let id = short(id);
        self.0.remove(self.0.iter().position(|(known, _)| *known == id)?).map(|(_, value)| value)
    }
}

pub fn short(id: &str) -> String {
    id.chars().take(MAX_ID).collect()
}

fn card_id(key: &Value) -> String {
    short(&format!("card:{}", key.as_str().map_or_else(|| key.to_string(), Into::into)))
}

pub fn signed_out(assistant: &dyn Assistant) -> String {
    let (title, how) = (assistant.title(), assistant.descriptor().how_to_sign_in);
    format!("{title} is not signed in inside Cordon's containers. Open a docker-agent pane and {how}.")
}

/// Where a program gives no code for a missing or refused login, its words have to do.
pub fn failure(assistant: &dyn Assistant, message: &str) -> String {
    const SIGNS: [&str; 8] = [
        "no api key",
        "api key is missing",
        "invalid api key",
        "incorrect api key",
        "invalid x-api-key",
        "authentication",
        "unauthorized",
        "/login",
    ];
    let message = line(message, MAX_ERROR);
    let lower = message.to_lowercase();
    if lower.starts_with("401") || SIGNS.iter().any(|sign| lower.contains(sign)) {
        format!("{}\nIt said: {message}", signed_out(assistant))
    } else if message.is_empty() {
        format!("{} failed, and gave no reason.", assistant.title())
    } else {
        format!("{} failed: {message}", assistant.title())
    }
}
