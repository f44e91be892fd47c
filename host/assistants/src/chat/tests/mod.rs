//! Each conversation is a table: what happens, and the steps that must follow.

mod claude;
mod codex;
mod gate;
mod opencode;
mod pi;

use cordon_protocol::chat::{Answer, Mode};
use serde_json::{Value, json};

use super::{Begin, Chatting, Dialogue, Step};

const PROJECT: &str = "/project";

enum Event {
    Prompt,
    Hear(Value),
    /// A card's id and a choice. Its one question, if it has any, is answered with `b`.
    Choose(&'static str, &'static str),
    Interrupt,
}

use Event::{Choose, Hear, Interrupt, Prompt};

/// Each step is given by parts of its description, with ` … ` between them.
type Row = (Event, &'static [&'static str]);

fn dialogue(assistant: &dyn Chatting, begin: Begin, mode: Mode) -> Box<dyn Dialogue> {
    assistant.dialogue(begin, mode, PROJECT)
}

fn describe(step: &Step) -> String {
    match step {
        Step::Send(line) => format!("send {}", line.to_string().replace('"', "")),
        Step::Session(id) => format!("session {id}"),
        Step::SessionLost => "lost".into(),
        Step::Text { more, .. } => format!("text {more}"),
        Step::Thought { more, .. } => format!("thought {more}"),
        Step::Tool { id, title, output, status, .. } => {
            format!("tool {id} {status:?} {}", title.iter().chain(output).cloned().collect::<String>())
        }
        Step::Card { id, card } => format!("{:?} {id} {} {}", card.kind, card.title, card.detail),
        Step::Withdrawn { id } => format!("withdrawn {id}"),
        Step::TurnEnded(Ok(())) => "ended".into(),
        Step::TurnEnded(Err(why)) => format!("failed {why}"),
    }
}

fn play(dialogue: &mut dyn Dialogue, event: Event, answers: Vec<Vec<String>>) -> Vec<Step> {
    match event {
        Prompt => dialogue.prompt("hello"),
        Hear(line) => dialogue.hear(line),
        Choose(id, choice) => dialogue.answer(id, &Answer { choice: choice.into(), answers }),
        Interrupt => dialogue.interrupt(),
    }
}

#[track_caller]
fn check(dialogue: &mut dyn Dialogue, rows: impl IntoIterator<Item = Row>) {
    for (number, (event, expected)) in rows.into_iter().enumerate() {
        let steps = play(dialogue, event, vec![vec!["b".into()]]);
        let steps: Vec<_> = steps.iter().map(describe).collect();
        let fits = |(step, parts): (&String, &&str)| parts.split(" … ").all(|part| step.contains(part));
        assert!(
            steps.len() == expected.len() && steps.iter().zip(expected).all(fits),
            "row {number} gave {steps:#?}\nand not {expected:#?}"
        );
    }
}

fn questions() -> Value {
    json!([{ "id": "q", "question": "Which?", "options": [{ "label": "a" }, { "label": "b" }] }])
}

/// The line, with each value in it in turn replaced by one of every type.
fn spoiled(line: &Value) -> Vec<Value> {
    let mut all = vec![json!(null), json!(-1), json!("é"), json!([[]]), json!({})];
    for (key, inner) in line.as_object().into_iter().flatten() {
        all.extend(spoiled(inner).into_iter().map(|bad| {
            let mut line = line.clone();
            line[key] = bad;
            line
        }));
    }
    all
}

/// Plays the table once for each way to spoil one of its lines. Nothing may panic, or end a turn twice.
fn withstands(assistant: &dyn Chatting, table: fn() -> Vec<Row>) {
    for (spoiled_row, (event, _)) in table().into_iter().enumerate() {
        let Hear(line) = event else { continue };
        for bad in spoiled(&line) {
            let (mut dialogue, mut is_running) = (dialogue(assistant, Begin::Fresh, Mode::Ask), false);
            for (row, (event, _)) in table().into_iter().enumerate() {
                is_running |= matches!(event, Prompt);
                let event = if row == spoiled_row { Hear(bad.clone()) } else { event };
                let steps = play(&mut *dialogue, event, Vec::new());
                for _ in steps.iter().filter(|step| matches!(step, Step::TurnEnded(_))) {
                    assert!(std::mem::take(&mut is_running), "{bad} ended a turn twice");
                }
            }
        }
    }
}
