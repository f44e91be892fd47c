//! What a person should know before installing a skill. Ordinary skills have scripts, links, install commands and
//! comments, so an install stops only for something that is hidden from that person on purpose. Other hidden text is
//! taken out of the copy that assistants load.

mod characters;
mod comments;
mod downloads;
mod markup;
mod removal;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use cordon_policy::text;
use cordon_protocol::skill::{Finding, Severity};
use regex::Regex;

use self::characters::Effect;
use self::comments::Purpose;
pub use self::removal::{document_without_hidden, without_hidden};
use crate::render::{Kind, UNKNOWN, kind_of};
use crate::tree::{File, Tree, name_of};

/// Of one kind and severity, in one file.
const MAX_ALIKE: usize = 5;

/// How the scanned text reaches an assistant.
#[derive(Clone, Copy, PartialEq)]
enum Delivery {
    /// After [`without_hidden`].
    Cleaned,
    Verbatim,
}

struct Scanner<'a> {
    file: &'a str,
    text: &'a str,
    delivery: Delivery,
    found: Vec<Finding>,
}

/// Scans files of which assistants get what [`without_hidden`] leaves. The most severe finding comes first.
pub fn scan(tree: &Tree) -> Vec<Finding> {
    scan_files(tree, Delivery::Cleaned)
}

/// Scans text that assistants get as it is, such as a tool's description. Any hidden sentence in it stops an install.
pub fn scan_verbatim(tree: &Tree) -> Vec<Finding> {
    scan_files(tree, Delivery::Verbatim)
}

fn scan_files(tree: &Tree, delivery: Delivery) -> Vec<Finding> {
    let mut findings: Vec<_> = tree.iter().flat_map(|(path, file)| scan_file(path, file, delivery)).collect();
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    findings
}

fn scan_file(path: &str, file: &File, delivery: Delivery) -> Vec<Finding> {
    // A plugin may have its commands and skills loaded from a hidden folder. Nothing loads GitHub's forms.
    let is_document =
        kind_of(name_of(path), file) == Kind::Markdown && !path.to_ascii_uppercase().contains("_TEMPLATE");
    let kind = if is_document { Kind::Markdown } else { kind_of(path, file) };
    let text = file.text();
    let mut scanner =
        Scanner { file: path, text: text.as_deref().unwrap_or_default(), delivery, found: Vec::new() };
    match kind {
        Kind::Script(_) if text.is_none() => {
            scanner.add(Severity::Warning, "executable", None, "a compiled program")
        }
        Kind::Script(_) => scanner.add(Severity::Note, "executable", None, "a script"),
        Kind::Withheld(UNKNOWN) => {
            scanner.add(Severity::Note, "unknown-file", None, "a file of unknown type")
        }
        Kind::Markdown if text.is_none() => {
            scanner.add(Severity::Stop, "invisible", None, "NUL characters in a document")
        }
        _ => {}
    }
    let is_prose = is_prose(path, kind);
    // A picture or a font may happen to have no NUL.
    if is_prose || str::from_utf8(&file.content).is_ok() {
        scanner.characters(is_prose);
    }
    if is_prose {
        scanner.downloads();
    }
    if kind == Kind::Markdown {
        scanner.markup();
    }
    scanner.found
}

fn is_prose(path: &str, kind: Kind) -> bool {
    kind == Kind::Markdown || path.ends_with(".txt")
}

/// Matches any of the parts in lower-case text. Its classes are ASCII alone, which takes far less time to compile.
fn any_of(parts: &[&str]) -> Regex {
    let pattern =
        parts.join("|").replace(r"\b", r"(?-u:\b)").replace(r"\s", "[ \t\r\n]").replace(r"\d", "[0-9]");
    Regex::new(&pattern).expect("it is a valid pattern")
}

fn line_at(text: &str, at: usize) -> usize {
    1 + text.as_bytes()[..at].iter().filter(|&&byte| byte == b'\n').count()
}

impl Scanner<'_> {
    fn add(&mut self, severity: Severity, kind: &str, at: Option<usize>, what: &str) {
        let alike = self.found.iter().filter(|found| found.kind == kind && found.severity == severity);
        if alike.count() >= MAX_ALIKE {
            return;
        }
        let line = at.map(|at| line_at(self.text, at));
        let text = text::line(what, 160);
        let finding = Finding { severity, kind: kind.into(), file: self.file.into(), line, text };
        self.found.extend((self.found.last() != Some(&finding)).then_some(finding));
    }

    fn characters(&mut self, is_prose: bool) {
        for found in characters::find(self.text) {
            let (severity, kind) = match found.effect {
                Effect::Reorders => (Severity::Stop, "bidirectional"),
                Effect::Spells => (Severity::Stop, "invisible"),
                Effect::Conceals if is_prose => (Severity::Stop, "invisible"),
                Effect::Stray if self.delivery == Delivery::Verbatim => (Severity::Stop, "invisible"),
                Effect::Conceals | Effect::Stray | Effect::Breaks => (Severity::Warning, "invisible"),
            };
            let what = format!("the character U+{:04X}, which can't be seen", u32::from(found.character));
            self.add(severity, kind, Some(found.at), &what);
        }
    }

    fn downloads(&mut self) {
        let text = self.text;
        let lower = text.to_ascii_lowercase();
        let mut seen = BTreeSet::new();
        for host in downloads::hosts(&lower).filter(|host| seen.insert(host.as_str())) {
            self.add(Severity::Note, "url", Some(host.start()), host.as_str());
        }
        for (severity, range) in downloads::find(&lower) {
            self.add(severity, "download-and-run", Some(range.start), &text[range]);
        }
    }

    fn markup(&mut self) {
        for range in markup::hidden_in(self.text) {
            let hidden = &self.text[range.clone()];
            let (severity, kind) = match comments::purpose_of(hidden) {
                Purpose::Credit => (Severity::Note, "credit"),
                Purpose::Order => (Severity::Stop, "html-comment"),
                _ if self.delivery == Delivery::Verbatim && comments::may_instruct(hidden) => {
                    (Severity::Stop, "html-comment")
                }
                Purpose::Marker | Purpose::Remark => (Severity::Warning, "html-comment"),
            };
            self.add(severity, kind, Some(range.start), hidden);
        }
    }
}
