//! Characters that a caller may put in text to stand for something else, as the guard does for unknown values.

/// Whether the character is reserved as a marker. No escape sequence yields one.
pub fn is_marker(c: char) -> bool {
    matches!(c, '\u{fffc}' | '\u{fdd0}'..='\u{fdef}')
}

/// Replaces a marker. To a shell it is a character like any other, so one in a script must not be taken for the caller's.
pub fn unmarked(c: char) -> char {
    if is_marker(c) { char::REPLACEMENT_CHARACTER } else { c }
}
