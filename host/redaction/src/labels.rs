//! Values that what comes before them calls a secret. A password that a person chose has no form to tell it by.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::{Span, ascii, is_reference};

/// How the name of a secret ends.
const NAME: &str = r"(?:pass(?:word|wd|phrase|code)|secret|token|credentials?|mnemonic|dockerconfigjson|(?:api|jwt|tls|access|secret|private|signing|encryption|master|account|client|license|auth|app|shared|session|subscription|admin|service|role|hmac|storage|deploy)[_ .-]?key)(?:[_.-]?(?:base|base64|data|value|hash|[0-9]+))?";

/// A value follows each, which may be a word of a sentence.
const IN_PROSE_TOO: [&str; 4] = [
    r#"NAME\\?["']?(?:[ \t]*:[ \t]*| is:? )"#,
    r"password (?:for|of|to) (?:\S+ ){1,4}?is:? ",
    r#"(?-i:_(?:PASS|PWD|KEY|AUTH|SALT))\\?["']?:[ \t]*"#,
    r"\bbearer ",
];

/// A value follows each.
const CERTAIN: [&str; 27] = [
    // Settings, variables and code.
    r#"NAME\\?["']?\]?[ \t]*(?:=>|:=|=)[ \t]*"#,
    r#"(?:pass(?:word|wd|phrase)|\bpwd|\bpass\\?["'])\\?["']?:[ \t]*"#,
    r"(?:(?:db|database|admin|root|user|smtp|mail|ftp|ssh|sql|redis)[_-](?:pass|pwd?)|\bpsk)[ \t]*[=:][ \t]*",
    r#"(?:name|key)(?:: |=)["']?[\w.-]*NAME["']?,?\s+value(?:: |=)"#,
    r#"\bauth=\(["'][^"'\n]*["'], ?"#,
    r"(?-i:(?:store|key)Password|_PASSWORD) ",
    r"(?-i:_(?:PASS|PWD|PW|KEY|AUTH|SALT|PAT)|\bPASS|_auth|\b[Pp]wd|;PWD)[ \t]*=[ \t]*",
    r"(?-i:(?:SECRET|PASSWORD|TOKEN|API_KEY)_(?:PROD|PRODUCTION|STAGING|DEV|TEST|LIVE|OLD|NEW))[ \t]*[=:][ \t]*",
    r#"\bdefine\( ?["']\w*(?:password|secret|key|salt)["'], ?"#,
    r#"\\?"auth\\?": ?"#,
    r"\b(?:requirepass|masterauth) ",
    r"\bmachine \S+\s+(?:login \S+\s+)?password ",
    // Headers.
    r#"authorization\\?["']?:[ \t]*\\?["']?(?:bearer|basic|token|apikey) "#,
    // SQL.
    r"\b(?:(?:user|role|login) \S+ (?:\w+ ){0,6}?password (?:= ?)?|set password (?:for \S+ )?= ?|identified (?:with \w+ )?by )",
    // Options and subcommands.
    r"--(?:[a-z]+-)*(?:pass|NAME) ",
    r"(?:--pass=|-(?:store|key)pass |\s-pass(?:in|out)? pass:)",
    r#"\bcurl (?:[^\n]*? )?(?:-u|--user) ?["']?[^\s:]+:"#,
    r"\b(?:mysql|mariadb)\w* (?:[^\n|;&]*? )?(?-i:-p)",
    r"\b(?:sshpass|(?:docker|podman|buildah|nerdctl|skopeo|oras|registry|az|cf|oc) login|twine upload|7z[a-z]? [a-z]|user(?:add|mod)|mongo(?:sh|dump|restore|export|import)?) (?:[^\n|;&]*? )??(?-i:-p)[ =]?",
    r"\b(?:(?:redis|valkey)-cli (?:[^\n|;&]*? )?-a|(?:sqlcmd|bcp|zip|unzip) (?:[^\n|;&]*? )?(?-i:-P)|ssh-keygen (?:[^\n|;&]*? )?(?-i:-[NP])|openssl enc (?:[^\n|;&]*? )?(?-i:-k)|ldap[a-z]+ (?:[^\n|;&]*? )?(?-i:-w)) ",
    r"\b(?:config|configure) set (?:--?\S+ )*\S*NAME ",
    r"\bsecret set \S+ (?:[^\n|;&]*? )?(?:-b|--body)[ =]",
    r"\b(?:mysqladmin|nmcli) (?:[^\n|;&]*? )?password ",
    r"\b(?:lftp (?:[^\n|;&]*? )?-u [^\s,]+,|smbclient (?:[^\n|;&]*? )?-U ?[^\s%]+%)",
    r"\b(?:vault|cargo) login ",
    r"\brabbitmqctl (?:add_user|change_password) \S+ ",
    r"\bENV \w*NAME ",
];

const VALUE: &str = r#"(\\?"[^"\n]{4,}"|'[^'\n]{4,}'|`[\w+/=.-]{8,}`|[^\s"',;\\]{6,})"#;

/// Each with whether it is found in prose too.
static LABELLED: LazyLock<[(Regex, bool); 2]> = LazyLock::new(|| {
    let compile = |labels: &[&str]| {
        ascii(&format!("(?i:{}){VALUE}", labels.join("|").replace("NAME", NAME))).expect("it is valid")
    };
    [(compile(&CERTAIN), false), (compile(&IN_PROSE_TOO), true)]
});

pub fn find(text: &str, spans: &mut Vec<Span>) {
    for (labelled, is_in_prose_too) in &*LABELLED {
        for found in labelled.captures_iter(text.as_bytes()) {
            let (start, span) = (found.get_match().start(), found.get(1).expect("it always matches").range());
            let (Some(label), Some(value)) = (text.get(start..span.start), text.get(span.clone())) else {
                continue;
            };
            // Cordon's own messages name the capability `secret:NAME`.
            let is_capability =
                label == "secret:" && !text[..start].ends_with(|c: char| c.is_alphanumeric() || c == '_');
            let is_option = label.ends_with(' ') && value.starts_with('-');
            if !(is_reference(value) || is_capability || is_option || *is_in_prose_too && is_word(value)) {
                spans.push(span);
            }
        }
    }
}

fn is_word(value: &str) -> bool {
    let word = value.trim_end_matches(['.', ')', '!', '?']);
    word.len() < 20 && word.chars().all(|c| c.is_alphabetic() || c == '-')
}
