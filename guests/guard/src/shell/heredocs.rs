//! The parser's reader of words doesn't know that a `$(…)` can hold a heredoc, and trips over a stray quote
//! or bracket in its body. That is how assistants write commit messages, so such a body is sealed first.

use std::borrow::Cow;

const SEAL: char = '\u{fffa}';

/// The word, with the body of each `$(PROGRAM <<END` as one line of hexadecimal digits.
pub fn seal(word: &str) -> Cow<'_, str> {
    let (mut sealed, mut done, mut from) = (String::new(), 0, 0);
    while let Some(at) = word[from..].find("$(").map(|at| from + at) {
        from = at + 2;
        let Some(body) = body(&word[from..]).filter(|_| !word[..at].ends_with('\\')) else { continue };
        sealed += &word[done..from + body.start];
        sealed.push(SEAL);
        let digits = word[from + body.start..from + body.end].bytes().flat_map(|byte| [byte >> 4, byte & 15]);
        sealed.extend(digits.filter_map(|digit| char::from_digit(digit.into(), 16)));
        sealed.push('\n');
        (done, from) = (from + body.end, from + body.end);
    }
    if done == 0 { word.into() } else { (sealed + &word[done..]).into() }
}

/// Where the heredoc's body is, if the substitution's first command has one.
fn body(substitution: &str) -> Option<std::ops::Range<usize>> {
    let command_end = substitution.find(['<', '(', ')', '\'', '"', '\n'])?;
    let (opening, rest) = substitution[command_end..].strip_prefix("<<")?.split_once('\n')?;
    let end = opening.trim_start_matches('-').split_whitespace().next()?.trim_matches(['\'', '"', '\\']);
    let start = substitution.len() - rest.len();
    let mut length = 0;
    for line in rest.split_inclusive('\n') {
        let line_start = if opening.starts_with('-') { line.trim_start_matches('\t') } else { line };
        if line_start.strip_prefix(end).is_some_and(|after| after == "\n" || after.starts_with(')')) {
            return Some(start..start + length);
        }
        length += line.len();
    }
    None
}

/// A heredoc's body as it was written.
pub fn unseal(body: &str) -> Cow<'_, str> {
    let decode = |digits: &str| {
        let pairs = digits.trim_end().as_bytes().chunks(2);
        let bytes = pairs.map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok());
        String::from_utf8(bytes.collect::<Option<_>>()?).ok()
    };
    body.strip_prefix(SEAL).and_then(decode).map_or(body.into(), Into::into)
}
