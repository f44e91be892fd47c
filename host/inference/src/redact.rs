//! Takes secrets out of a text: those that are known, and what looks like one.

use std::sync::LazyLock;

use regex::{Captures, Regex};

const MASK: &str = "[redacted]";

/// A shorter value would be found in ordinary words.
const MIN_KNOWN: usize = 6;

const SHAPES: [&str; 12] = [
    r"-----BEGIN [A-Z ]*PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|\z)",
    r"\bsk-[\w-]{16,}",
    r"\b[sr]k_(?:live|test)_\w{16,}",
    r"\b(?:gh[pousr]|github_pat|npm|hf|whsec)_[A-Za-z0-9]{20,}\w*",
    r"\b(?:glpat|pypi|xai)-[\w-]{20,}",
    r"\bxox[a-z]-[\w-]{10,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\bAIza[\w-]{30,}",
    r"\bya29\.[\w.-]{20,}",
    r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    r"\bcordon_[0-9a-f]{64}",
    r"hooks\.slack\.com/services/[\w/]+",
];

/// Each is followed by a value.
const LABELS: [&str; 4] = [
    r#"(?:pass(?:word|wd|phrase)|secret|token|credentials?|(?:api|access|secret|private|signing)[_ -]?key)\\?["']?(?:[ \t]*[:=][ \t]*| is )"#,
    r"--(?:password|token|secret|api-key)[ =]",
    r#"authorization\\?["']?:[ \t]*\\?["']?(?:bearer|basic|token) "#,
    r"\bbearer ",
];

static SHAPED: LazyLock<Regex> = LazyLock::new(|| ascii(&SHAPES.join("|")));
static IN_URL: LazyLock<Regex> = LazyLock::new(|| ascii(r"(://[^\s/:@]*:)[^\s/]+@"));
static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    ascii(&format!(r#"((?i:{}))(\\?"[^"\n]{{4,}}"|'[^'\n]{{4,}}'|[^\s"',;&\\]{{6,}})"#, LABELS.join("|")))
});

/// Unicode's word classes would make these slow to build and to run.
fn ascii(pattern: &str) -> Regex {
    Regex::new(&pattern.replace(r"\w", "[[:word:]]").replace(r"\b", r"(?-u:\b)")).expect("it is valid")
}

pub struct Redactor {
    known: Vec<String>,
}

impl Redactor {
    pub fn new(known: impl Iterator<Item = String>) -> Self {
        let mut known: Vec<_> = known.filter(|value| value.len() >= MIN_KNOWN).collect();
        known.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self { known }
    }

    pub fn redact(&self, text: &str) -> String {
        let text = self.known.iter().fold(text.to_owned(), |text, value| text.replace(value, MASK));
        let text = SHAPED.replace_all(&text, MASK);
        let text = IN_URL.replace_all(&text, format!("${{1}}{MASK}@"));
        let labelled = |found: &Captures| {
            let (label, value) = (&found[1], &found[2]);
            let is_reference =
                value.trim_start_matches(['"', '\'', '\\']).starts_with(['$', '<', '[', '{', '`']);
            let word = value.trim_end_matches(['.', ')', '!', '?']);
            let is_prose = !label.ends_with('=')
                && !label.starts_with("--")
                && word.chars().all(|c| c.is_alphabetic() || c == '-');
            if is_reference || is_prose && word.len() < 20 {
                found[0].to_owned()
            } else {
                format!("{label}{MASK}")
            }
        };
        LABELLED.replace_all(&text, labelled).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_prose_stays() {
        let redactor = Redactor::new(["open sesame".into(), "a".into()].into_iter());
        let made_up = "A1b2".repeat(9);
        for (given, left) in [
            ("say open sesame".into(), "say [redacted]"),
            (format!("use sk-ant-{made_up} now"), "use [redacted] now"),
            (format!("键是ghp_{made_up}。"), "键是[redacted]。"),
            (format!("AKIA{}", "Q".repeat(16)), "[redacted]"),
            (
                format!("a\n-----BEGIN RSA PRIVATE KEY-----\n{made_up}\n-----END RSA PRIVATE KEY-----\nb"),
                "a\n[redacted]\nb",
            ),
            (format!("-----BEGIN PRIVATE KEY-----\n{made_up}\n[cut]"), "[redacted]"),
            ("postgres://app:p@ss@db/x".into(), "postgres://app:[redacted]@db/x"),
            ("DB_PASSWORD=letmein make".into(), "DB_PASSWORD=[redacted] make"),
            (r#"{"api_key": "two words"}"#.into(), r#"{"api_key": [redacted]}"#),
            ("my password is hunter22".into(), "my password is [redacted]"),
            ("x --token abcdef".into(), "x --token [redacted]"),
            (format!("-H 'Authorization: Basic {made_up}=='"), "-H 'Authorization: Basic [redacted]'"),
        ] {
            let given: String = given;
            assert_eq!(redactor.redact(&given), left);
            assert_eq!(redactor.redact(left), left);
        }
        for prose in [
            "the token is refreshed hourly, and the secret: rotation.",
            "TOKEN=$GITHUB_TOKEN task-runner-configuration-file",
            "Bearer authentication at https://example.com:8080/a@b",
            "max_tokens: 100000, npm_config_registry_address",
        ] {
            assert_eq!(redactor.redact(prose), prose);
        }
    }
}
