//! Puts hooks' answers into words.

use cordon_policy::text;
use cordon_protocol::hook::{Answer, Verdict};

const MAX_REASON: usize = 1500;

/// The strictest answer. Among equals the first wins, and built-ins come first.
pub fn strictest<'a>(answers: impl DoubleEndedIterator<Item = &'a Answer>) -> Option<&'a Answer> {
    answers.rev().max_by_key(|answer| answer.verdict)
}

fn is_rule_name(name: &str) -> bool {
    (1..=100).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

/// A reason may start with `[rule]`. A third party's rule carries its extension's name, so it can't pass for the guard's.
pub fn rule_and_reason(answer: &Answer) -> (String, String) {
    let bracketed = answer.text.strip_prefix('[').and_then(|rest| rest.split_once("] "));
    let named = match answer.has_failed {
        true => Some(("hook-failed", answer.text.as_str())),
        false => bracketed.filter(|(rule, _)| is_rule_name(rule)),
    };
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
    format!(
        "Cordon {verb} this by the rule {rule}: {reason}\nDon't reword it or do the same another way. The user can {}",
        remedy(answer, &rule)
    )
}

/// An objection in words for the user, where [`explain`] words it for the model.
pub fn objection(answer: &Answer) -> String {
    let (rule, reason) = rule_and_reason(answer);
    format!("by the rule {rule}: {reason}\n  {}", remedy(answer, &rule))
}

fn remedy(answer: &Answer, rule: &str) -> String {
    match answer.is_built_in {
        true if answer.has_failed => "see why with: cordon audit --kind log".into(),
        true => format!("switch the rule off with: cordon guard disable {rule}"),
        false => format!("switch that off with: cordon ext disable {}", answer.extension),
    }
}
