//! The rules of Gitleaks and Kingfisher for services' keys, as the crate `secrets_scanner` ships them.
//!
//! That crate's scanner compiles all its expressions before it starts, which a hook can't wait for. Here a rule is
//! compiled when a text first holds one of its keywords.

use std::collections::BTreeSet;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::bytes::{Captures, Regex};
use secrets_scanner::entropy::shannon_entropy;
use serde::Deserialize;

use crate::{MASK, Span, ascii, is_reference};

#[derive(Deserialize)]
struct File {
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    #[cfg(test)]
    id: String,
    regex: Option<Expression>,
    #[serde(default)]
    keywords: Vec<String>,
    /// A value with no more bits for each byte than this is no key.
    entropy: Option<f64>,
    secret_group: Option<usize>,
    /// Set if the rule is only for files of some name.
    path: Option<String>,
    #[serde(default)]
    allowlists: Vec<Exceptions>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Exceptions {
    #[serde(default)]
    regexes: Vec<Expression>,
    /// Unless it is set, the expressions are matched against the secret alone.
    regex_target: Option<String>,
    #[serde(default)]
    stopwords: Vec<String>,
}

#[derive(Deserialize)]
#[serde(from = "String")]
struct Expression {
    pattern: String,
    compiled: OnceLock<Option<Regex>>,
}

struct RuleSet {
    rules: Vec<Rule>,
    keywords: AhoCorasick,
    /// For each keyword, the index of its rule.
    rule_of_keyword: Vec<usize>,
}

static RULE_SET: LazyLock<RuleSet> = LazyLock::new(|| {
    let File { mut rules } =
        toml::from_str(secrets_scanner::rules::BUNDLED_RULES).expect("a test reads them");
    rules.retain(|rule| rule.path.is_none());
    let of_rule = |(at, rule): (usize, &Rule)| {
        rule.keywords.iter().map(|keyword| (keyword.clone(), at)).collect::<Vec<_>>()
    };
    let (keywords, rule_of_keyword): (Vec<String>, _) = rules.iter().enumerate().flat_map(of_rule).unzip();
    let keywords = AhoCorasick::builder().ascii_case_insensitive(true).build(keywords).expect("they are few");
    RuleSet { rules, keywords, rule_of_keyword }
});

pub fn find(text: &str, spans: &mut Vec<Span>) {
    let RuleSet { rules, keywords, rule_of_keyword } = &*RULE_SET;
    let named: BTreeSet<usize> =
        keywords.find_overlapping_iter(text).map(|keyword| rule_of_keyword[keyword.pattern()]).collect();
    for rule in named.into_iter().map(|at| &rules[at]) {
        let regex = rule.regex.as_ref().and_then(Expression::get);
        let found = regex.into_iter().flat_map(|regex| regex.captures_iter(text.as_bytes()));
        spans.extend(found.filter_map(|found| rule.secret_in(text, &found)));
    }
}

impl Rule {
    fn secret_in(&self, text: &str, found: &Captures) -> Option<Span> {
        let first_group = || found.iter().skip(1).flatten().next().or(found.get(0));
        let span = self.secret_group.map_or_else(first_group, |group| found.get(group))?.range();
        let secret = text.get(span.clone())?;
        let is_excepted = |exceptions: &Exceptions| {
            let target = if exceptions.regex_target.is_some() { &found[0] } else { secret.as_bytes() };
            let lower_case = secret.to_ascii_lowercase();
            exceptions.stopwords.iter().any(|word| lower_case.contains(word))
                || exceptions.regexes.iter().filter_map(Expression::get).any(|regex| regex.is_match(target))
        };
        let is_random = self.entropy.is_none_or(|least| shannon_entropy(secret) > least);
        let is_secret = is_random && !is_reference(secret) && !secret.contains(MASK);
        (is_secret && !self.allowlists.iter().any(is_excepted)).then_some(span)
    }
}

impl From<String> for Expression {
    fn from(pattern: String) -> Self {
        Self { pattern, compiled: OnceLock::new() }
    }
}

impl Expression {
    fn get(&self) -> Option<&Regex> {
        self.compiled.get_or_init(|| ascii(&self.pattern).ok()).as_ref()
    }
}

#[test]
fn each_rule_compiles() {
    let broken = RULE_SET.rules.iter().filter(|rule| rule.regex.as_ref().and_then(Expression::get).is_none());
    assert_eq!(broken.map(|rule| &*rule.id).collect::<Vec<_>>(), [""; 0]);
    assert!(RULE_SET.rules.len() > 200);
}
