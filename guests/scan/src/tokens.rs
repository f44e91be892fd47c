//! Splits masked text into words and punctuation, and marks where sentences end.

use std::ops::Range;

use crate::inline::{CODE, HIDDEN};

const ABBREVIATIONS: &[&str] = &["approx", "cf", "dr", "e.g", "etc", "fig", "i.e", "mr", "mrs", "prof", "vs"];
const MARKUP: [char; 6] = [HIDDEN, '*', '_', '~', '[', ']'];
const CLOSERS: [char; 5] = [')', '"', '\'', '”', '’'];

/// Between letters these make one word, so that a file's name or an identifier matches no rule.
const JOINERS: [char; 7] = ['\'', '’', '-', '_', '.', '/', '@'];

pub struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
    pub starts_sentence: bool,
    pub ends_sentence: bool,
    pub is_spaced: bool,
}

impl Token<'_> {
    pub fn is_word(&self) -> bool {
        self.text.starts_with(char::is_alphanumeric)
    }

    pub fn is_code(&self) -> bool {
        self.text.starts_with(CODE)
    }

    pub fn is_term(&self) -> bool {
        self.is_word() || self.is_code()
    }

    pub fn through(&self, last: &Token) -> Range<usize> {
        self.start..last.start + last.text.len()
    }
}

pub fn split(masked: &str, offset: usize) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut is_between_sentences = true;
    let mut rest = masked;
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || MARKUP.contains(&c));
        let Some(first) = rest.chars().next() else { return tokens };
        let start = masked.len() - rest.len();
        let (text, after) = rest.split_at(length(first, rest));
        let ends_sentence = matches!(first, '.' | '!' | '?')
            && is_at_gap(after)
            && !(first == '.' && tokens.last().is_some_and(|last| ABBREVIATIONS.contains(&last.text)));
        let is_spaced =
            masked[..start].ends_with(char::is_whitespace) && after.starts_with(char::is_whitespace);
        let token = Token {
            text,
            start: offset + start,
            starts_sentence: is_between_sentences,
            ends_sentence,
            is_spaced,
        };
        is_between_sentences = ends_sentence || first == '|' || (is_between_sentences && !token.is_term());
        tokens.push(token);
        rest = after;
    }
}

fn length(first: char, text: &str) -> usize {
    if matches!(first, CODE | '-' | '.') {
        return text.len() - text.trim_start_matches(first).len();
    }
    if !first.is_alphanumeric() {
        return first.len_utf8();
    }
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(char::is_alphanumeric);
        match rest.strip_prefix(JOINERS).filter(|next| next.starts_with(char::is_alphanumeric)) {
            Some(next) => rest = next,
            None => return text.len() - rest.len(),
        }
    }
}

fn is_at_gap(text: &str) -> bool {
    text.chars().find(|c| !MARKUP.contains(c) && !CLOSERS.contains(c)).is_none_or(char::is_whitespace)
}
