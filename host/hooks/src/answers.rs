//! Puts hooks' answers into words.

use cordon_policy::text;
use cordon_protocol::hook::{Answer, Outcome, Verdict};

const MAX_REASON: usize = 1500;
const CUT: &str = "\n[cut]";

/// Of equally strict answers the first, which is a built-in's if one gave any.
pub fn strictest<'a>(answers: impl DoubleEndedIterator<Item = &'a Answer>) -> Option<&'a Answer> {
    answers.rev().max_by_key(|answer| answer.verdict)
}

pub fn is_rule_name(name: &str) -> bool {
    (1..=100).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

/// A reason may start with `[rule]`. A third party's rule carries its extension's name, so it can't pass for the guard's.
pub fn rule_and_reason(answer: &Answer) -> (String, String) {
    let named = answer
        .text
        .strip_prefix('[')
        .and_then(|rest| rest.split_once("] "))
        .filter(|(rule, _)| is_rule_name(rule));
    let rule = match named {
        Some((rule, _)) if answer.is_built_in => rule.into(),
        Some((rule, _)) => format!("{}/{rule}", answer.extension),
        None => answer.extension.to_string(),
    };
    (rule, text::line(named.map_or(&answer.text, |(_, reason)| reason), MAX_REASON))
}

pub fn explain(answer: &Answer) -> String {
    let (rule, reason) = rule_and_reason(answer);
    let verb = if answer.verdict == Verdict::Deny { "stopped" } else { "held" };
    let remedy = match answer.is_built_in {
        true if rule == "hook-failed" => "The user can see why with: cordon audit --kind log".into(),
        true => format!("The user can switch the rule off with: cordon guard disable {rule}"),
        false => format!("The user can switch that off with: cordon ext disable {}", answer.extension),
    };
    format!(
        "Cordon {verb} this by the rule {rule}: {reason}\nDon't reword it or do the same another way. {remedy}"
    )
}

/// All the answers' text within a limit in UTF-16 units. What comes first is kept first.
pub fn context<'a>(answers: impl Iterator<Item = &'a Answer>, limit: usize) -> Outcome {
    let mut pieces: Vec<String> = Vec::new();
    for answer in answers.filter(|answer| !answer.text.trim().is_empty()) {
        let text = text::visible(answer.text.trim());
        // Every line is marked, so that none can pass for the user's or for Cordon's.
        let quoted = || text.lines().map(|line| format!("\n> {line}")).collect::<String>();
        let piece = if answer.is_built_in {
            text.clone()
        } else {
            format!("From the third-party extension {}:{}", answer.extension, quoted())
        };
        pieces.extend((!pieces.contains(&piece)).then_some(piece));
    }
    let mut whole = pieces.join("\n\n");
    if whole.encode_utf16().count() > limit {
        let mut units = CUT.len();
        let end = whole.char_indices().find(|(_, c)| {
            units += c.len_utf16();
            units > limit
        });
        whole.truncate(end.map_or(0, |(at, _)| at));
        whole += CUT;
    }
    if whole.is_empty() { Outcome::Pass } else { Outcome::Context(whole) }
}
