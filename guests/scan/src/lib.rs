//! Scores prose for the habits of machine-written text. It calls no model.

mod blocks;
mod dashes;
mod findings;
mod inline;
mod phrases;
mod quality;
mod report;
mod rhythm;
mod rules;
#[cfg(test)]
mod tests;
mod tokens;

use cordon_sdk::{Json, arguments, tool};

use crate::findings::Findings;
use crate::phrases::Phrases;
use crate::report::Report;
use crate::rhythm::Rhythm;

#[arguments]
struct Prose {
    /// Markdown or plain text. Front matter, code and link targets are skipped.
    text: String,
    /// Also score each paragraph.
    paragraph: Option<bool>,
}

/// Scores prose from 0 to 100 for the habits of machine writing, and says what to change. 80 passes.
#[tool(read_only, idempotent)]
fn prose(Prose { text, paragraph }: Prose) -> Json<Report> {
    Json(scan(&text, paragraph.unwrap_or(false)))
}

cordon_sdk::export!(prose);

fn scan(text: &str, by_paragraph: bool) -> Report {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let phrases = Phrases::new();
    let mut rhythm = Rhythm::default();
    let mut findings = Findings::new(by_paragraph);
    blocks::each(text, |block| {
        let masked = inline::mask(&block.text);
        let tokens = tokens::split(&masked, block.start);
        let words = tokens.iter().filter(|token| token.is_word()).count();
        findings.begin_paragraph(block.start..block.start + masked.len(), words);
        phrases.check(&tokens, &mut findings);
        dashes::check(&tokens, &mut findings);
        rhythm.check(block, &tokens, &mut findings);
    });
    Report::new(text, findings, &rhythm.lengths)
}
