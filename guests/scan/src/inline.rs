//! Masks what is not prose within a block, byte for byte, so that offsets stay true.

use std::collections::BTreeMap;

/// Stands for code or an address, which takes a word's place in its sentence.
pub const CODE: char = '\u{1}';

/// Stands for markup that a reader never sees.
pub const HIDDEN: char = '\u{2}';

/// The result is also in lower case, as the rules are.
pub fn mask(text: &str) -> String {
    let mut spans = Spans::new(text);
    let mut masked = String::with_capacity(text.len());
    while let Some(next) = text[masked.len()..].chars().next() {
        match spans.at(masked.len()) {
            Some((filler, length)) => masked.extend(std::iter::repeat_n(filler, length)),
            None => masked.push(next.to_ascii_lowercase()),
        }
    }
    masked
}

/// Remembers enough that no unclosed span is searched for twice.
struct Spans<'a> {
    text: &'a str,
    /// Where the last run of backticks of each length starts.
    last_run: BTreeMap<usize, usize>,
    has_unclosed_target: bool,
    last_comment_end: Option<usize>,
}

impl<'a> Spans<'a> {
    fn new(text: &'a str) -> Self {
        let mut last_run = BTreeMap::new();
        for (start, length) in backtick_runs(text) {
            last_run.insert(length, start);
        }
        Self { text, last_run, has_unclosed_target: false, last_comment_end: text.rfind("-->") }
    }

    /// The filler and length of the span that starts here.
    fn at(&mut self, offset: usize) -> Option<(char, usize)> {
        let rest = &self.text[offset..];
        match rest.as_bytes() {
            [b'\\', b'\\' | b'`' | b'<' | b']', ..] => Some((HIDDEN, 2)),
            [b'`', ..] => self.code(offset),
            [b'!', b'[', ..] => Some((HIDDEN, 1)),
            [b']', b'(', ..] if !self.has_unclosed_target => {
                let length = link_target(rest);
                self.has_unclosed_target = length.is_none();
                Some((HIDDEN, length?))
            }
            [b']', b'[', ..] => Some((HIDDEN, 2 + enclosed(&rest[2..], '[', ']')?)),
            [b'<', b'!', b'-', b'-', ..] if self.last_comment_end > Some(offset) => {
                Some((HIDDEN, rest.find("-->")? + 3))
            }
            [b'<', b'/' | b'a'..=b'z' | b'A'..=b'Z', ..] => {
                let length = 1 + enclosed(&rest[1..], '<', '>')?;
                Some((if is_address(&rest[1..]) { CODE } else { HIDDEN }, length))
            }
            [b'h', ..] if is_address(rest) => {
                let address = rest.split(char::is_whitespace).next()?;
                Some((CODE, address.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']).len()))
            }
            _ => None,
        }
    }

    fn code(&self, offset: usize) -> Option<(char, usize)> {
        let mut runs = backtick_runs(&self.text[offset..]);
        let (_, length) = runs.next()?;
        if self.last_run.get(&length) <= Some(&offset) {
            return Some((HIDDEN, length));
        }
        runs.find(|run| run.1 == length).map(|(start, _)| (CODE, start + length))
    }
}

/// The start and length of each.
fn backtick_runs(text: &str) -> impl Iterator<Item = (usize, usize)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].find('`')?;
        end = text.len() - text[start..].trim_start_matches('`').len();
        Some((start, end - start))
    })
}

fn link_target(text: &str) -> Option<usize> {
    let mut depth = 0;
    let end = text.bytes().position(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        byte == b')' && depth == 0
    });
    Some(end? + 1)
}

/// The length up to and with `close`, unless `open` comes first.
fn enclosed(text: &str, open: char, close: char) -> Option<usize> {
    text.find([open, close]).filter(|&end| text[end..].starts_with(close)).map(|end| end + 1)
}

fn is_address(text: &str) -> bool {
    text.starts_with("http://") || text.starts_with("https://")
}
