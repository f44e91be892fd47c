//! Makes a stranger's text safe to show.

use std::borrow::Cow;
use std::fmt::Write;
use std::iter::Peekable;
use std::str::Chars;

/// Removes escape sequences and control characters. Tabs and line endings stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(|c: char| c.is_control() && c != '\n' && c != '\t') {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len());
    let mut rest = text.chars().peekable();
    while let Some(c) = rest.next() {
        match c {
            '\x1b' => match rest.next_if(char::is_ascii_graphic) {
                Some('[') => skip_control_sequence(&mut rest),
                Some(']' | 'P' | 'X' | '^' | '_') => skip_control_string(&mut rest),
                Some('!'..='/') => drop(rest.next_if(char::is_ascii_graphic)),
                _ => {}
            },
            '\u{9b}' => skip_control_sequence(&mut rest),
            '\u{90}' | '\u{98}' | '\u{9d}'..='\u{9f}' => skip_control_string(&mut rest),
            '\n' | '\t' => out.push(c),
            // Alone, a carriage return lets later text hide earlier text.
            '\r' if rest.peek() == Some(&'\n') => out.push(c),
            _ if c.is_control() => {}
            _ => out.push(c),
        }
    }
    Cow::Owned(out)
}

fn skip_control_sequence(rest: &mut Peekable<Chars>) {
    while rest.next_if(|c| (' '..='?').contains(c)).is_some() {}
    rest.next_if(|c| ('@'..='~').contains(c));
}

/// Stops at any control character, so that a string left open can't swallow the lines after it.
fn skip_control_string(rest: &mut Peekable<Chars>) {
    while rest.next_if(|c| !c.is_control()).is_some() {}
}

/// As [`printable`], and without the characters that reorder text or show as nothing.
pub fn visible(text: &str) -> String {
    printable(text).chars().filter(|&c| !is_invisible(c)).collect()
}

/// As [`visible`], on one line of at most `max` characters.
pub fn line(text: &str, max: usize) -> String {
    let text = visible(text);
    let mut chars = text.trim().chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    let mut out: String = chars.by_ref().take(max).collect();
    if chars.next().is_some() {
        out.pop();
        out.push('…');
    }
    out
}

pub fn is_invisible(c: char) -> bool {
    matches!(c, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
        | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// Whether the text shows as exactly what it is, on one line.
pub fn is_plain(text: &str) -> bool {
    !text.contains(|c: char| c.is_control() || is_invisible(c))
}

/// Escapes, without loss, the characters that JSON allows raw and a terminal acts on.
pub fn inert_json(json: String) -> String {
    let is_live = |c: char| ('\u{7f}'..='\u{9f}').contains(&c) || is_invisible(c);
    if !json.contains(is_live) {
        return json;
    }
    let mut out = String::with_capacity(json.len());
    for c in json.chars() {
        if !is_live(c) {
            out.push(c);
            continue;
        }
        for unit in c.encode_utf16(&mut [0; 2]) {
            let _ = write!(out, "\\u{unit:04x}");
        }
    }
    out
}

/// Where JSON has an escape for half of a character. JavaScript writes one where it has cut a text, and Rust's
/// strings can't hold it.
pub fn lone_surrogates(json: &[u8]) -> Vec<usize> {
    let half = |at: usize, second: &[u8]| matches!(json.get(at..at + 6), Some([b'\\', b'u', b'd' | b'D', digit, ..]) if second.contains(&digit.to_ascii_lowercase()));
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(skipped) = json.get(at..).and_then(|rest| rest.iter().position(|&byte| byte == b'\\')) {
        at += skipped;
        if half(at, b"89ab") && half(at + 6, b"cdef") {
            at += 6;
        } else if half(at, b"89abcdef") {
            found.push(at);
        }
        at += 2;
    }
    found
}

/// With U+FFFD in the place of each.
pub fn without_lone_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    let mut mended = Cow::Borrowed(json);
    for at in lone_surrogates(json) {
        mended.to_mut()[at..at + 6].copy_from_slice(br"\ufffd");
    }
    mended
}

/// The items with commas between them, or `nothing`.
pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "nothing".into() } else { items.join(", ") }
}

/// One shell word that stands for exactly this text.
pub fn shell_word(text: &str) -> Cow<'_, str> {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "_-./:@,+=".contains(c);
    if !text.is_empty() && text.chars().all(is_safe) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("'{}'", text.replace('\'', r"'\''")))
}

/// A parser's message, with words in place of Rust's names for numbers.
pub fn without_type_names(message: &str) -> String {
    let words =
        [("a nonzero u32", "a whole number above 0"), ("u32", "a whole number"), ("usize", "a whole number")];
    words.iter().fold(message.into(), |message: String, (name, words)| {
        message.replace(&format!("expected {name}"), &format!("expected {words}"))
    })
}

/// `" (did you mean `x`?)"` for the closest candidate, or nothing when none is close.
pub fn did_you_mean<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let given: String = given.chars().take(100).flat_map(char::to_lowercase).collect();
    candidates
        .into_iter()
        .map(|candidate| (strsim::damerau_levenshtein(&given, &candidate.to_lowercase()), candidate))
        .filter(|(distance, candidate)| *distance <= 1 + candidate.len() / 5)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| format!(" (did you mean `{candidate}`?)"))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printable_drops_what_a_terminal_acts_on() {
        for (text, expected) in [
            ("plain\ttext\r\nnäxt\n", "plain\ttext\r\nnäxt\n"),
            ("\x1b[31;1mred\x1b[0m", "red"),
            ("a\x1b]52;c;aGk=\x07b", "ab"),
            ("a\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\", "alink"),
            ("a\x1bPtmux;payload\x1b\\b", "ab"),
            ("a\x1b]0;left open\nnext", "a\nnext"),
            ("a\u{9b}2Jb", "ab"),
            ("a\x1bcb\x1b(0c", "abc"),
            ("\x1b\x1b[[31m", "31m"),
            ("safe\rhidden\x08\x7f\0", "safehidden"),
        ] {
            assert_eq!(printable(text), expected, "{text:?}");
        }
    }

    #[test]
    fn a_line_is_one_short_visible_line() {
        assert_eq!(line(" a\nb\u{202e}c\u{e0041} ", 10), "a bc");
        assert_eq!(line("abcdef", 4), "abc…");
        assert_eq!(line("abcd", 4), "abcd");
    }

    #[test]
    fn inert_json_escapes_without_loss() {
        assert_eq!(inert_json("\"\u{9b}é\u{e0041}\"".into()), r#""\u009bé\udb40\udc41""#);
    }

    #[test]
    fn a_shell_word_stays_one_word() {
        assert_eq!(shell_word("read:/a/b"), "read:/a/b");
        assert_eq!(shell_word("read:/a $(b)'"), r"'read:/a $(b)'\'''");
        assert_eq!(shell_word("net:*.a.com"), "'net:*.a.com'");
    }
}
