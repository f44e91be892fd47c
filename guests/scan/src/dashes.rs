//! Finds dashes with a space on each side.

use crate::findings::Findings;
use crate::rules::Kind;
use crate::tokens::Token;

pub fn check(tokens: &[Token], findings: &mut Findings) {
    for window in tokens.windows(3) {
        let [before, dash, after] = window else { continue };
        if !dash.is_spaced || !matches!(dash.text, "-" | "--" | "---" | "–" | "—") {
            continue;
        }
        let is_empty_cell = before.text == "|" || after.text == "|";
        let is_range_or_minus = matches!(dash.text, "-" | "–") && is_operand(before) && is_operand(after);
        if !is_empty_cell && !is_range_or_minus {
            findings.add(Kind::Dash, dash.through(dash), "Use a comma, a colon or a full stop.");
        }
    }
}

fn is_operand(token: &Token) -> bool {
    let is_letter = token.is_word() && token.text.len() == 1;
    is_letter || token.is_code() || token.text.starts_with(|c: char| c.is_ascii_digit())
}
