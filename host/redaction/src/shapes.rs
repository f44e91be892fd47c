//! Secrets that can be told by their form. The rule set wants a key's exact length and alphabet, which these don't, so
//! they also find a key that was cut short or whose form has changed.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::{Span, ascii, is_reference};

/// Each starts a word.
const KEYS: [&str; 11] = [
    r"sk-[\w-]{16,}",
    r"[sr]k_(?:live|test)_\w{16,}",
    r"(?:gh[pousr]|github_pat|npm|hf|whsec)_[A-Za-z0-9]{20,}\w*",
    r"(?:glpat|pypi|xai)-[\w-]{20,}",
    r"xox[a-z]-[\w-]{10,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"AIza[\w-]{30,}",
    r"ya29\.[\w.-]{20,}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    r"cordon_[0-9a-f]{64}",
    r"hooks\.slack\.com/services/[\w/]+",
];

/// In each, the one group is the secret.
const IN_PLACE: [&str; 10] = [
    r"(-----BEGIN [A-Z ]*PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|\z))",
    // A URL's login, and the signature of one that is shared.
    r"://[^\s/:@]*:([^\s/]+|[0-9]*[^\s0-9/]\S*?)@",
    r"://([\w-]{16,})@",
    r"(?i:[?&;](?:sig|signature|x-amz-signature|x-goog-signature|key)=)([\w%+/=-]{16,})",
    r#"(?i:cookie): *[\w.-]+=([^\n"'\\]+)"#,
    // A line of `.pgpass`, and of a `.netrc` that has one word on each.
    r"(?m:^)[\w.*-]+:(?:[0-9]{4,5}|\*):[\w*-]+:[A-Za-z*][\w.*-]*:(\S{4,})\r?(?m:$)",
    r"(?m:^)[ \t]*login[ \t]+\S+\s+password[ \t]+(\S+)",
    // XML, and what is piped to a program that reads a password.
    r"(?i:<[\w:.-]*(?:password|passphrase|secret|token|api_?key)>)([^<\n]{4,})</",
    r#"\b(?:echo|printf) (?:-n |["']%s["'] )?("[^"\n]+"|'[^'\n]+'|[^\s|]+) *\|[^|\n]*(?:--password-stdin|--with-token|\bsudo -S|\bchpasswd|\bsecret (?:set|put))"#,
    r#"\bhtpasswd -\w*b\w* (?:\S+ ){1,2}([^\s|>;&]+)[ \t]*(?m:$|[|>;&])"#,
];

/// In JSON, a word may follow `\n`.
static SHAPES: LazyLock<[Regex; 1 + IN_PLACE.len()]> = LazyLock::new(|| {
    let keys = format!(r"(?:\\[nrt]|\b)({})", KEYS.join("|"));
    std::array::from_fn(|at| ascii(IN_PLACE.get(at).unwrap_or(&&*keys)).expect("it is valid"))
});

pub fn find(text: &str, spans: &mut Vec<Span>) {
    let found = SHAPES.iter().flat_map(|shape| shape.captures_iter(text.as_bytes()));
    let secrets = found.filter_map(|found| Some(found.get(1)?.range()));
    spans.extend(secrets.filter(|span| !text.get(span.clone()).is_some_and(is_reference)));
}
