//! Matches the rules' patterns against tokens.

use std::collections::HashMap;

use crate::findings::Findings;
use crate::rules::{Kind, PHRASES};
use crate::tokens::Token;

/// The most tokens that `...` skips: about a clause.
const MAX_GAP: usize = 20;

#[derive(Clone)]
enum Step {
    OneOf(Vec<String>),
    Gap,
}

struct Pattern {
    kind: Kind,
    suggestion: &'static str,
    is_opener: bool,
    /// Those after the first token.
    steps: Vec<Step>,
}

pub struct Phrases {
    by_first_token: HashMap<String, Vec<Pattern>>,
}

impl Phrases {
    pub fn new() -> Self {
        let mut by_first_token: HashMap<_, Vec<_>> = HashMap::new();
        for &(kind, suggestion, patterns) in PHRASES {
            for pattern in patterns {
                let is_opener = pattern.starts_with('^');
                let mut parts = pattern.trim_start_matches("^ ").split(' ');
                let first = parts.next().map(spellings).unwrap_or_default();
                let steps: Vec<_> = parts
                    .map(|part| if part == "..." { Step::Gap } else { Step::OneOf(spellings(part)) })
                    .collect();
                for token in first {
                    let pattern = Pattern { kind, suggestion, is_opener, steps: steps.clone() };
                    by_first_token.entry(token).or_default().push(pattern);
                }
            }
        }
        Self { by_first_token }
    }

    pub fn check(&self, tokens: &[Token], findings: &mut Findings) {
        // Matches of one type never overlap, so a phrase that fits two patterns is charged once.
        let mut free_from = [0; Kind::ALL.len()];
        for (index, token) in tokens.iter().enumerate() {
            for pattern in self.by_first_token.get(token.text).into_iter().flatten() {
                if index >= free_from[pattern.kind as usize]
                    && (token.starts_sentence || !pattern.is_opener)
                    && let Some(length) = matched(&pattern.steps, &tokens[index + 1..])
                {
                    findings.add(pattern.kind, token.through(&tokens[index + length]), pattern.suggestion);
                    free_from[pattern.kind as usize] = index + length + 1;
                }
            }
        }
    }
}

/// How many tokens the steps take.
fn matched(steps: &[Step], tokens: &[Token]) -> Option<usize> {
    match steps {
        [] => Some(0),
        [Step::OneOf(spellings), rest @ ..] => {
            tokens.first().filter(|token| spellings.iter().any(|spelling| spelling == token.text))?;
            Some(1 + matched(rest, &tokens[1..])?)
        }
        [Step::Gap, rest @ ..] => {
            let clause =
                tokens.iter().take(MAX_GAP).take_while(|token| !token.ends_sentence && token.text != "|");
            (1..=clause.count()).find_map(|skipped| Some(skipped + matched(rest, &tokens[skipped..])?))
        }
    }
}

fn spellings(part: &str) -> Vec<String> {
    let mut spellings = Vec::new();
    for choice in part.split('|') {
        let word = choice.trim_end_matches('+');
        spellings.push(word.to_owned());
        if choice.ends_with('+') {
            let stem = word.strip_suffix('e').unwrap_or(word);
            spellings
                .extend([[word, "s"], [word, "ly"], [stem, "ed"], [stem, "ing"]].map(|form| form.concat()));
        }
        if word.contains('\'') {
            spellings.push(word.replace('\'', "’"));
        }
    }
    spellings
}
