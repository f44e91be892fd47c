//! Backslash escapes, as in `$'…'`, `printf` and most languages' strings.

use crate::unmarked;

/// Where the first `quote` is that no backslash escapes.
pub fn closing_quote(text: &str, quote: char) -> Option<usize> {
    let mut is_escaped = false;
    text.find(|c| {
        let closes = c == quote && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        closes
    })
}

pub fn unescape(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some((before, after)) = text.split_once('\\') {
        plain += before;
        let number = |start: usize, most: usize, radix: u32| {
            let length = after[start..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
            let code = u32::from_str_radix(&after[start..start + length], radix).ok()?;
            Some((char::from_u32(code)?, start + length))
        };
        let meant = match after.chars().next() {
            Some('n' | 'r') => Some(('\n', 1)),
            Some('t') => Some(('\t', 1)),
            Some('x') => number(1, 2, 16),
            Some('u') => number(1, 4, 16),
            Some('0'..='7') => number(0, 3, 8),
            Some(mark @ ('\\' | '\'' | '"' | '`' | '/')) => Some((mark, 1)),
            _ => None,
        };
        let (character, length) = meant.unwrap_or(('\\', 0));
        plain.push(if character == '\0' { '\n' } else { unmarked(character) });
        text = &after[length..];
    }
    plain + text
}
