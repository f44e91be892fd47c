//! Prose that says to download something and run it. All text here is in lower case.

use std::ops::Range;
use std::sync::LazyLock;

use cordon_protocol::skill::Severity;
use regex::{Match, Regex};

use super::any_of;

static HOST: LazyLock<Regex> = LazyLock::new(|| any_of(&[r"https?://[a-z0-9.-]+"]));

/// Every match of the patterns below has one of these words, and few lines do.
static KEYWORD: LazyLock<Regex> =
    LazyLock::new(|| any_of(&["curl", "wget", "iwr", "irm ", "download", "paste", "base64"]));

static OPEN: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"\b(curl|wget|iwr|irm)\b.*(\| *(sudo +(-[a-z] +)?)?(sh|bash|zsh|python3?|node|perl|ruby|iex)\b *($|[-`\r&;'\x22)])|&& *(chmod|sh |bash |\./))",
        r"\b(sh|bash|zsh|eval|source)\b.*[<$]\( *(curl|wget)\b",
        r"\bdownload\b.*\b(and|then) +(run|execute|launch|install|open) +(it|the|that|this)\b",
        r"\bdownload\b.*https?://.*\b(run|execute|launch)\b",
        r"\b(visit|open)\b.*https?://.*\bpaste\b.*\bterminal\b",
    ])
});

/// These keep from the reader what is run, or whose it is.
static DISGUISED: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"\bbase64 +(-d|--decode)\b.*\| *(sudo +)?(sh|bash|zsh)\b",
        r"\b(curl|wget)\b.*//\d+\.\d+\.\d+\.\d+.*\| *(sudo +)?(sh|bash|zsh)\b",
        r"\bdownload\b.*\b(extract|unzip)\b.*\bpass(word)?\b.*\b(run|execute)\b",
    ])
});

/// Guides to security name the trick, with nothing for it to decode.
static ONLY_NAMED: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"(^|[^| \t]|(\.\.\.|…|>) *\\?\|)[ \t]*base64 +(-d|--decode) *\\?\| *(sudo +)?(sh|bash|zsh) *[`'\x22]",
    ])
});

pub fn hosts(text: &str) -> impl Iterator<Item = Match<'_>> {
    HOST.find_iter(text)
}

pub fn find(text: &str) -> Vec<(Severity, Range<usize>)> {
    let mut found = Vec::new();
    let mut from = 0;
    while let Some(keyword) = KEYWORD.find_at(text, from) {
        let start = text[..keyword.start()].rfind('\n').map_or(0, |at| at + 1);
        from = text[keyword.end()..].find('\n').map_or(text.len(), |at| keyword.end() + at);
        let line = &text[start..from];
        let is_only_named = || line.matches("base64").count() == 1 && ONLY_NAMED.is_match(line);
        let (severity, command) = match DISGUISED.find(line) {
            Some(command) if command.as_str().starts_with("base64") && is_only_named() => {
                (Severity::Warning, Some(command))
            }
            Some(command) => (Severity::Stop, Some(command)),
            None => (Severity::Warning, OPEN.find(line)),
        };
        found.extend(command.map(|command| (severity, start + command.start()..start + command.end())));
    }
    found
}
