//! The tool's result, with lines and columns in place of offsets.

use std::collections::BTreeMap;
use std::ops::Range;

use cordon_sdk::serde::Serialize;

use crate::findings::{Finding, Findings, Tally};
use crate::quality::{Lengths, Qualitative};
use crate::rules::Kind;

const PASS_MARK: usize = 80;
const QUALITATIVE_ABOVE_WORDS: usize = 100;

// In characters.
const VIOLATION_TEXT: usize = 120;
const CONTEXT_MARGIN: usize = 40;
const PARAGRAPH_TEXT: usize = 60;

#[derive(Serialize)]
#[serde(crate = "cordon_sdk::serde", rename_all = "camelCase")]
pub struct Report {
    score: usize,
    passes_review: bool,
    word_count: usize,
    slop_density: f64,
    summary: BTreeMap<Kind, usize>,
    violations: Vec<Violation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    qualitative: Option<Qualitative>,
    #[serde(skip_serializing_if = "Option::is_none")]
    paragraphs: Option<Vec<Paragraph>>,
}

#[derive(Serialize)]
#[serde(crate = "cordon_sdk::serde")]
struct Violation {
    r#type: Kind,
    severity: &'static str,
    line: usize,
    column: usize,
    text: String,
    context: String,
    suggestion: &'static str,
}

#[derive(Serialize)]
#[serde(crate = "cordon_sdk::serde", rename_all = "camelCase")]
struct Paragraph {
    line: usize,
    score: usize,
    word_count: usize,
    violations: usize,
    text: String,
}

impl Report {
    pub fn new(text: &str, mut findings: Findings, lengths: &Lengths) -> Self {
        let violations = violations(text, findings.first());
        let total = &findings.total;
        let density = 100.0 * total.violations() as f64 / total.words.max(1) as f64;
        let mut summary = BTreeMap::new();
        summary.extend(Kind::ALL.map(|kind| (kind, total.count(kind))));
        Self {
            score: total.score(),
            passes_review: total.score() >= PASS_MARK,
            word_count: total.words,
            slop_density: (density * 100.0).round() / 100.0,
            summary,
            violations,
            qualitative: (total.words > QUALITATIVE_ABOVE_WORDS).then(|| Qualitative::new(total, lengths)),
            paragraphs: findings.paragraphs.map(|tallies| paragraphs(text, &tallies)),
        }
    }
}

fn violations(text: &str, findings: &[Finding]) -> Vec<Violation> {
    let mut cursor = Cursor::START;
    let violation = |Finding { kind, span, suggestion }: &Finding| {
        cursor.advance(text, span.start);
        let shown = cut(&text[span.clone()], VIOLATION_TEXT);
        Violation {
            r#type: *kind,
            severity: kind.severity(),
            line: cursor.line,
            column: cursor.column,
            text: one_line(shown),
            context: context(text, span.start..span.start + shown.len()),
            suggestion,
        }
    };
    findings.iter().map(violation).collect()
}

fn paragraphs(text: &str, tallies: &[(Range<usize>, Tally)]) -> Vec<Paragraph> {
    let mut cursor = Cursor::START;
    let paragraph = |(span, tally): &(Range<usize>, Tally)| {
        cursor.advance(text, span.start);
        Paragraph {
            line: cursor.line,
            score: tally.score(),
            word_count: tally.words,
            violations: tally.violations(),
            text: cut(&one_line(&text[span.clone()]), PARAGRAPH_TEXT).to_owned(),
        }
    };
    tallies.iter().filter(|(_, tally)| tally.words + tally.violations() > 0).map(paragraph).collect()
}

struct Cursor {
    offset: usize,
    line: usize,
    column: usize,
}

impl Cursor {
    const START: Self = Self { offset: 0, line: 1, column: 1 };

    fn advance(&mut self, text: &str, offset: usize) {
        for c in text[self.offset..offset].chars() {
            (self.line, self.column) =
                if c == '\n' { (self.line + 1, 1) } else { (self.line, self.column + 1) };
        }
        self.offset = offset;
    }
}

fn context(text: &str, span: Range<usize>) -> String {
    fn margin(chars: impl Iterator<Item = char>) -> usize {
        chars.take(CONTEXT_MARGIN).take_while(|&c| c != '\n').map(char::len_utf8).sum()
    }
    let (before, after) = (margin(text[..span.start].chars().rev()), margin(text[span.end..].chars()));
    one_line(&text[span.start - before..span.end + after])
}

fn cut(text: &str, characters: usize) -> &str {
    text.char_indices().nth(characters).map_or(text, |(end, _)| &text[..end])
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
