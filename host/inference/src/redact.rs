//! Takes secrets out of a text: those that are known, and what looks like one.

use std::sync::LazyLock;

use regex::{Captures, Regex};

const MASK: &str = "[redacted]";

/// A shorter value would be found in ordinary words.
const MIN_KNOWN: usize = 6;

/// Each starts a word.
const SHAPES: [&str; 11] = [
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

const PRIVATE_KEY: &str =
    r"-----BEGIN [A-Z ]*PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|\z)";

/// Each is followed by a value.
const LABELS: [&str; 8] = [
    r#"(?:pass(?:word|wd|phrase)|secret|token|credentials?|(?:api|access|secret|private|signing)[_ -]?key)\\?["']?(?:[ \t]*[:=][ \t]*| is )"#,
    r"(?-i:_(?:PASS|PWD|KEY|AUTH))[ \t]*=[ \t]*",
    r"--(?:password|token|secret|api-key)[ =]",
    r#"authorization\\?["']?:[ \t]*\\?["']?(?:bearer|basic|token) "#,
    r"\bbearer ",
    r#"\bcurl (?:[^\n]*? )?(?:-u|--user) ?["']?[^\s:]+:"#,
    r"\b(?:mysql|mariadb)\w* (?:[^\n]*? )?(?-i:-p)",
    r"\bsshpass -p ?",
];

/// In JSON, a word may follow `\n`.
static SHAPED: LazyLock<Regex> =
    LazyLock::new(|| ascii(&format!(r"{PRIVATE_KEY}|(\\[nrt]|\b)(?:{})", SHAPES.join("|"))));
static IN_URL: LazyLock<Regex> =
    LazyLock::new(|| ascii(r"(://[^\s/:@]*:)(?:[^\s/]+|[0-9]*[^\s0-9/]\S*?)@|(://)[\w-]{16,}@"));
static COOKIE: LazyLock<Regex> = LazyLock::new(|| ascii(r#"((?i:cookie): *[\w.-]+=)[^\n"'\\]+"#));
static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    ascii(&format!(r#"((?i:{}))(\\?"[^"\n]{{4,}}"|'[^'\n]{{4,}}'|[^\s"',;\\]{{6,}})"#, LABELS.join("|")))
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
        let in_json = |value: &String| {
            let quoted = serde_json::Value::from(value.as_str()).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        };
        let mut known: Vec<_> = known
            .filter(|value| value.len() >= MIN_KNOWN)
            .flat_map(|value| [in_json(&value), value])
            .collect();
        known.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self { known }
    }

    pub fn redact(&self, text: &str) -> String {
        let text = self.known.iter().fold(text.to_owned(), |text, value| text.replace(value, MASK));
        let text = SHAPED.replace_all(&text, format!("${{1}}{MASK}"));
        let text = IN_URL.replace_all(&text, format!("${{1}}${{2}}{MASK}@"));
        let text = COOKIE.replace_all(&text, format!("${{1}}{MASK}"));
        let labelled = |found: &Captures| {
            let (label, value) = (&found[1], &found[2]);
            let is_reference = value.trim_start_matches(['"', '\\']).starts_with(['$', '<', '[', '{', '`']);
            let (words, word) = (label.to_lowercase(), value.trim_end_matches(['.', ')', '!', '?']));
            let may_be_prose = words.ends_with(" is ")
                || words == "bearer "
                || words.trim_end().ends_with(':')
                    && !words.starts_with("pass")
                    && !words.starts_with("curl");
            if is_reference
                || may_be_prose && word.len() < 20 && word.chars().all(|c| c.is_alphabetic() || c == '-')
            {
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
        let redactor =
            Redactor::new(["open sesame".into(), r#"say "friend""#.into(), "a".into()].into_iter());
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
            (r#"{"word":"say \"friend\""}"#.into(), r#"{"word":"[redacted]"}"#),
            (format!(r"key:\nsk-{made_up}"), r"key:\n[redacted]"),
            ("DB_PASS=let&mein STRIPE_KEY='$ecret'".into(), "DB_PASS=[redacted] STRIPE_KEY=[redacted]"),
            ("password: letmein\nPASSWORD = letmein".into(), "password: [redacted]\nPASSWORD = [redacted]"),
            ("curl -s -u ada:letmein x".into(), "curl -s -u ada:[redacted] x"),
            (
                "mysql -u ada -pletmein; sshpass -p letmein ssh".into(),
                "mysql -u ada -p[redacted]; sshpass -p [redacted] ssh",
            ),
            ("-H 'Cookie: id=abc; other=def' x".into(), "-H 'Cookie: id=[redacted]' x"),
            (format!("https://{made_up}@example.com/x"), "https://[redacted]@example.com/x"),
            ("redis://:a/b+c@db/0".into(), "redis://:[redacted]@db/0"),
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
            "docker run -u ubuntu:ubuntu, ssh://git@example.com, mkdir -parents, SORT_KEY=name",
            "max_tokens: 100000, npm_config_registry_address",
        ] {
            assert_eq!(redactor.redact(prose), prose);
        }
    }
}
