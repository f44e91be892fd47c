//! Takes secrets out of a text: those that are known, the keys of known services, and values that are labelled as one.

mod labels;
mod rule_set;
mod shapes;
#[cfg(test)]
mod tests;

use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};

/// Raising it has the audit log redacted again, with rules that find more.
pub const RULES_VERSION: &str = "1";

const MASK: &str = "[redacted]";

/// A shorter value would be found in ordinary words.
const MIN_KNOWN: usize = 6;

/// Bounds the work on a text that is full of secrets.
const MAX_QUOTED: usize = 64;

/// Where a secret is in a text, in bytes.
type Span = Range<usize>;

#[derive(Default)]
pub struct Redactor {
    known: Vec<String>,
}

impl Redactor {
    pub fn new(known: impl Iterator<Item = String>) -> Self {
        let in_json = |value: &String| {
            let quoted = serde_json::Value::from(value.as_str()).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        };
        let known = known.filter(|value| value.len() >= MIN_KNOWN);
        Self { known: known.flat_map(|value| [in_json(&value), value]).collect() }
    }

    pub fn redact(&self, text: &str) -> String {
        masked(text, self.spans(text))
    }

    /// For texts that quote each other, as a verdict quotes its command. A quotation may have lost a secret's label or
    /// its end, so what is a secret in one text is masked in all.
    pub fn redact_together<const N: usize>(&self, texts: [&str; N]) -> [String; N] {
        let spans = texts.map(|text| (text, self.spans(text)));
        let found =
            spans.iter().flat_map(|(text, spans)| spans.iter().filter_map(|span| text.get(span.clone())));
        let found = found.map(|secret| secret.trim_matches(['"', '\'', '\\']));
        let secrets: Vec<&str> = found.filter(|secret| secret.len() >= MIN_KNOWN).take(MAX_QUOTED).collect();
        spans.map(|(text, mut spans)| {
            spans.extend(secrets.iter().flat_map(|secret| quotations(text, secret)));
            masked(text, spans)
        })
    }

    fn spans(&self, text: &str) -> Vec<Span> {
        let known = self.known.iter().flat_map(|value| text.match_indices(value));
        let mut spans: Vec<Span> = known.map(|(at, value)| at..at + value.len()).collect();
        shapes::find(text, &mut spans);
        labels::find(text, &mut spans);
        rule_set::find(text, &mut spans);
        spans
    }
}

/// Where a text holds a secret, or enough of its start.
fn quotations(text: &str, secret: &str) -> impl Iterator<Item = Span> {
    let start = &secret[..secret.ceil_char_boundary(2 * MIN_KNOWN)];
    text.match_indices(start).map(move |(at, _)| {
        at..at + text[at..].bytes().zip(secret.bytes()).take_while(|(one, other)| one == other).count()
    })
}

/// Spans that overlap get one mask.
fn masked(text: &str, mut spans: Vec<Span>) -> String {
    spans.sort_by_key(|span| span.start);
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for span in spans.into_iter().filter(|span| !span.is_empty()) {
        let (start, end) = (text.floor_char_boundary(span.start), text.ceil_char_boundary(span.end));
        if start >= done {
            result.extend([&text[done..start], MASK]);
        }
        done = done.max(end);
    }
    result + &text[done..]
}

/// Unicode's classes would make an expression slow to build and to run.
fn ascii(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).unicode(false).build()
}

/// Whether a value only says where a secret comes from or goes, as `$TOKEN` and `<your key>` do.
fn is_reference(value: &str) -> bool {
    value.trim_start_matches(['"', '\\']).starts_with(['$', '<', '[', '{'])
        || value.starts_with('`') && !value.ends_with('`')
}
