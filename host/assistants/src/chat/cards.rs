//! How calls, plans and questions are put to the user. The choices are the same for every assistant.

use cordon_policy::text::line;
use cordon_protocol::chat::{Card, CardKind, Choice, Question, Suggestion};
use serde_json::Value;

use super::{each, text};

const MAX_TITLE: usize = 200;
const MAX_QUESTIONS: usize = 16;
const MAX_OPTIONS: usize = 64;

/// For the model.
pub const DENIED: &str = "The user did not allow this call. Don't do the same another way.";

/// The arguments that say most about a call, the best first.
const TELLING: [&str; 9] =
    ["command", "pattern", "file_path", "filePath", "notebook_path", "path", "url", "query", "description"];

/// Arguments that make no difference to what a command does.
const INCIDENTAL: [&str; 3] = ["command", "description", "timeout"];

/// The first line of a `reason` is the title. The rest is meant for the model.
pub fn approval(tool: &str, input: &Value, reason: &str) -> Card {
    let title = reason.lines().next().map_or_else(|| format!("Allow {tool}?"), Into::into);
    card(CardKind::Approval, &title, spelled_out(input), [("allow", "Allow"), ("deny", "Deny")])
}

pub fn plan(markdown: &str) -> Card {
    let detail = if markdown.is_empty() { "The plan is in the message above." } else { markdown };
    let choices = [("approve", "Carry it out"), ("reject", "Keep planning")];
    card(CardKind::Plan, "Carry out this plan?", detail.into(), choices)
}

pub fn questions(asker: &str, list: &Value) -> Card {
    let suggestion = |option: &Value| Suggestion {
        label: option.as_str().unwrap_or(text(&option["label"])).into(),
        description: text(&option["description"]).into(),
    };
    let question = |asked: &Value| Question {
        text: text(&asked["question"]).into(),
        options: each(&asked["options"]).take(MAX_OPTIONS).map(suggestion).collect(),
        multiple: asked["multiSelect"] == true || asked["multiple"] == true,
    };
    let choices = [("submit", "Answer"), ("dismiss", "Dismiss")];
    Card {
        questions: each(list).take(MAX_QUESTIONS).map(question).collect(),
        ..card(CardKind::Question, &format!("{asker} asks"), String::new(), choices)
    }
}

fn card(kind: CardKind, title: &str, detail: String, [yes, no]: [(&str, &str); 2]) -> Card {
    let choice = |(id, label): (&str, &str), allows| Choice { id: id.into(), label: label.into(), allows };
    let choices = vec![choice(yes, true), choice(no, false)];
    Card { kind, title: line(title, MAX_TITLE), detail, choices, questions: Vec::new() }
}

pub fn summary(tool: &str, input: &Value) -> String {
    match TELLING.iter().find_map(|name| input[name].as_str()) {
        Some(subject) => line(&format!("{tool}: {subject}"), MAX_TITLE),
        None => line(tool, MAX_TITLE),
    }
}

/// A command as it is, and otherwise every argument. Later lines are indented, so that none passes for an argument.
pub fn spelled_out(input: &Value) -> String {
    let argument = |(name, value): (&String, &Value)| {
        let value = value.as_str().map_or_else(|| format!("{value:#}"), Into::into);
        let separator = if value.contains('\n') { "\n" } else { " " };
        format!("{name}:{separator}{}", value.trim_end_matches('\n')).replace('\n', "\n  ")
    };
    match input {
        Value::Object(all) => match input["command"].as_str() {
            Some(command) if all.keys().all(|name| INCIDENTAL.contains(&name.as_str())) => command.into(),
            _ => all.iter().map(argument).collect::<Vec<_>>().join("\n"),
        },
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
