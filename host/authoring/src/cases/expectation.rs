//! Compares what a case expects with what happened.

use std::path::Path;

use cordon_protocol::hook::Verdict;
use cordon_protocol::tool::{Content, ToolResult};
use serde_json::Value;

use super::{Answer, Case};

#[derive(Default)]
pub struct Seen {
    text: String,
    structured: Option<Value>,
    is_error: bool,
    answer: Option<Answer>,
    pub refusals: Vec<String>,
    pub log: Vec<String>,
    pub asked: Vec<String>,
    pub remembered: String,
}

impl Seen {
    pub fn of_result(result: ToolResult) -> Self {
        let shown = |block: Content| match block {
            Content::Text { text } => text,
            Content::Image { mime_type, data } | Content::Audio { mime_type, data } => {
                format!("[{mime_type} {data}]")
            }
            Content::Resource { resource } => format!("[{}]", resource.uri),
            Content::Other(fields) => Value::from(fields).to_string(),
        };
        let text = result.content.into_iter().map(shown).collect::<Vec<_>>().join("\n");
        Self { text, structured: result.structured_content, is_error: result.is_error, ..Self::default() }
    }

    pub fn of_answer(answer: Option<(Verdict, String)>) -> Self {
        let (answer, text) = match answer {
            None => (Answer::Pass, String::new()),
            Some((Verdict::Allow, text)) => (Answer::Context, text),
            Some((Verdict::Ask, text)) => (Answer::Ask, text),
            Some((Verdict::Deny, text)) => (Answer::Deny, text),
        };
        Self { text, answer: Some(answer), ..Self::default() }
    }
}

impl Case {
    /// Each way in which it differs. An error or a refusal that the case doesn't speak of is one.
    pub fn faults(&self, seen: &Seen, project: &Path) -> Vec<String> {
        let mut faults = Vec::new();
        let mut differs = |what: &str, expected: String, got: String| {
            faults.push(format!("{what}: expected {expected}, got {got}"))
        };
        let [refusals, log, asked] = [&seen.refusals, &seen.log, &seen.asked].map(|lines| lines.join("\n"));
        if seen.is_error && self.error.is_none() && self.refusal.is_none() {
            differs("error", "none".into(), seen.text.clone());
        } else if let Some(result) = self.result.as_ref().filter(|result| **result != seen.text) {
            differs("result", format!("{result:?}"), format!("{:?}", seen.text));
        }
        if !seen.is_error && self.error.is_some() {
            differs("error", "one".into(), "success".into());
        }
        if !refusals.is_empty() && self.refusal.is_none() {
            differs("refusal", "none".into(), refusals.clone());
        }
        let parts = [
            ("result", &self.contains, &seen.text),
            ("error", &self.error, &seen.text),
            ("refusal", &self.refusal, &refusals),
            ("log", &self.log, &log),
            ("asked", &self.asked, &asked),
            ("remembered", &self.remembered, &seen.remembered),
        ];
        for (what, part, whole) in parts {
            if let Some(part) = part.as_ref().filter(|part| whole.is_empty() || !whole.contains(*part)) {
                differs(what, format!("it to contain {part:?}"), format!("{whole:?}"));
            }
        }
        if let Some(structured) =
            self.structured.as_ref().filter(|value| Some(*value) != seen.structured.as_ref())
        {
            differs(
                "structured",
                structured.to_string(),
                seen.structured.as_ref().map_or("none".into(), Value::to_string),
            );
        }
        if let Some((expected, got)) = self.answer.zip(seen.answer).filter(|(expected, got)| expected != got)
        {
            let [expected, got] = [expected, got].map(|answer| format!("{answer:?}").to_lowercase());
            differs("answer", expected, format!("{got} {}", seen.text).trim_end().into());
        }
        for (path, expected) in &self.files_after {
            let found = std::fs::read_to_string(project.join(path)).ok();
            if found.as_ref() != Some(expected) {
                differs(
                    &path.to_string_lossy(),
                    format!("{expected:?}"),
                    found.map_or("no file".into(), |found| format!("{found:?}")),
                );
            }
        }
        faults
    }
}
