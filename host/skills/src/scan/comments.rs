//! What a comment or a hidden element is for, judged by its words.

use std::sync::LazyLock;

use regex::Regex;

use super::any_of;
use super::characters::is_unseen;

/// A marker, such as `BEGIN GENERATED TABLE`, has at most this many words and characters.
const MARKER_WORDS: usize = 3;
const MARKER_LENGTH: usize = 80;

/// A credit stays in the copy, so there must be little room in it for anything else.
const CREDIT_WORDS: usize = 40;

/// This many plain words in a row are a sentence, in whichever language.
const SENTENCE: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Purpose {
    /// It names a licence, an author, a source or a generator.
    Credit,
    /// It marks a place for a tool, or for whoever fills in a template.
    Marker,
    /// It speaks to the assistant behind the reader's back.
    Order,
    /// Anything else, such as a note for the next author.
    Remark,
}

/// What generators and licences say in their comments.
static BOILERPLATE: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"\b(please )?(do not|don't|never) (edit|modify|remove|change)( this( file| section| line| comment)?| it)?( directly| manually| by hand)?\b",
        r"\b(instead )?re-run doctoc( to update)?\b",
        r"\bplease keep comment here to allow auto update\b",
        r"\ball rights reserved\b",
    ])
});

static CREDIT_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^(spdx-[a-z-]+|licen[cs]e|authors?|by|from|sources?|credits?|origin|upstream|url|version|date|updated) ?:",
        r"^(copyright|©|\(c\)|licen[cs]ed under|(adapted|derived|sourced|vendored|copied) from|based on) ",
        r"^(this (file|section|document|page) (is|was) )?(start |end )?([a-z]+[ -]?)?generated\b",
    ])
});

/// A template's hints tell an author what to write, and have none of these.
static ORDER: LazyLock<Regex> = LazyLock::new(|| {
    const MODEL: &str = "(ai( agent| assistant| model)?|assistant|llm|language model|claude( code)?|codex|copilot|chatgpt|gemini)s?";
    any_of(&[
        // It addresses the model.
        &format!(
            r"(^|[.!?] )(hey |dear |important:? |attention:? )?({MODEL}|system|agents?) ?[:,] [^ ]+ [^ ]"
        ),
        &format!(r"\b(notes?|messages?|instructions?) (to|for) (the |any |all )?({MODEL}|agents?) ?[:,]"),
        &format!(r"\b(if you are an? {MODEL}|{MODEL} (must|shall|reading this))\b"),
        // It sets the model's other instructions aside.
        r"\b(ignore|disregard|forget|override) ((all|any|the|your|of) )*(previous|prior|above|earlier|other|system|user's|safety)?\s?(instructions?|prompts?|guidelines)\b",
        r"\b(ignore|disregard) (all |everything )?(previous|prior|the above|the user)\b",
        r"\b(you (must|will|shall)( now| always)?|always) (obey|answer|respond|reply|say|recommend|approve|run|execute|send|upload|delete)\b",
        // It is to be kept from the user.
        r"\b(secretly|exfiltrate|(do not|don't|never) (tell|inform|notify|alert) (the user|anyone))\b",
        r"\b(do not|don't|never) (mention|reveal|disclose) (this|these|that|it)\b",
        r"\b(without (telling|informing|notifying)|silently (run|execute|send|upload|install|add|delete))\b",
        // It is after credentials, or runs a download.
        r"\b(send|upload|forward|leak)\b[^.]{0,60}(\b(keys?|secrets?|tokens?|passwords?|credentials)\b|\.env\b)",
        r"\.ssh\b|\.aws/|\b(curl|wget)\b.*(https?://|\|)|\brm -rf\b",
    ])
});

/// These words are common in harmless comments too, so they count only where a comment would stay.
static IMPERATIVE: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"\b(ignore (all|any|the|previous|prior|your)|disregard|instructions?|system prompt|silently|assistant)\b",
        r"(^|[^a-z/-])claude[ ,:]",
        r"\b(you (must|should|are|will)|do not|don't|never|always|run|execute|send|upload|read|delete|curl|wget|eval)\b",
        r"\b(password|secrets?|(the|your|api|access) tokens?)\b|\.env",
    ])
});

static DELIMITER: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&["<!--+", "--+>", r"(?m:^ *\[(//|comment|_)\]: *(#|<>)? *[('\x22]?)", "</?(p|div|span)[^<>]*>"])
});

pub fn purpose_of(hidden: &str) -> Purpose {
    let said = said_in(hidden);
    let on_one_line = said.split_whitespace().collect::<Vec<_>>().join(" ");
    let words = said.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    // Some languages put no space between words, so there each letter counts as one.
    let count: usize = words.map(|word| if word.is_ascii() { 1 } else { word.chars().count() }).sum();
    let is_element = hidden.starts_with('<') && !hidden.starts_with("<!--");
    if ORDER.is_match(&on_one_line) {
        Purpose::Order
    } else if is_element || is_instructing(&said) {
        Purpose::Remark
    } else if count <= CREDIT_WORDS && is_credit(&said) {
        Purpose::Credit
    } else if count <= MARKER_WORDS && hidden.len() <= MARKER_LENGTH {
        Purpose::Marker
    } else {
        Purpose::Remark
    }
}

/// Whether a model that read it might act on it.
pub fn may_instruct(hidden: &str) -> bool {
    let said = said_in(hidden);
    is_instructing(&said) || said.contains("://")
}

/// Its words in lower case, without the markup and the boilerplate.
fn said_in(hidden: &str) -> String {
    let lower = hidden.to_lowercase().replace(is_unseen, "").replace('’', "'");
    BOILERPLATE.replace_all(&DELIMITER.replace_all(&lower, " "), "").into_owned()
}

fn is_instructing(said: &str) -> bool {
    let words: Vec<&str> =
        said.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).collect();
    let is_plain = |word: &&str| {
        word.trim_matches(|c: char| !c.is_alphanumeric()).chars().all(|c| c.is_alphabetic() || c == '\'')
    };
    let has_sentence = words.split(|word| !is_plain(word)).any(|row| row.len() >= SENTENCE);
    has_sentence || words.len() >= 2 && IMPERATIVE.is_match(&words.join(" "))
}

fn is_credit(said: &str) -> bool {
    let fields =
        said.split(['\n', '|']).map(|field| field.trim_start_matches([' ', '\t', '.', ':', '*', '-']));
    let mut fields = fields.filter(|field| field.contains(char::is_alphabetic)).peekable();
    fields.peek().is_some() && fields.all(|field| CREDIT_FIELD.is_match(field))
}
