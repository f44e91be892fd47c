//! Breaks the marks by which an assistant, as it loads a document, runs a command or attaches a file.
//!
//! Arguments are filled in before that, and may be empty. So a mark also counts with placeholders inside it.

use std::sync::LazyLock;

use regex::Regex;

const PLACEHOLDERS: &str = r"(?:\$(?:\{[^}\s]*\}|[0-9A-Za-z_]+(?:\[[0-9]*\])?))*";

struct Mark {
    /// A space goes between its two groups.
    pattern: Regex,
    /// Ordinary text has its looser forms too, and only this one is reported.
    meant: Regex,
    what: &'static str,
}

static MARKS: LazyLock<[Mark; 3]> = LazyLock::new(|| {
    let mark = |pattern: &str, meant: &str, what| {
        let compile =
            |pattern: &str| Regex::new(&pattern.replace('P', PLACEHOLDERS)).expect("it is a valid pattern");
        Mark { pattern: compile(pattern), meant: compile(meant), what }
    };
    [
        mark(r"(!)(P`)", r"(?:^|[ \t\n])!P`[^`]+`", "a !`command` block"),
        mark(r"((?:`P){3})(!)", r"(?:`P){3}!", "a ```! block"),
        mark(r"((?:^|[^!-~])P@)(P[~/.]|\$)", r"(?:^|[^!-~])P@[~/.]", "an @ that attaches a file"),
    ]
});

/// For what an assistant expands as it loads a skill. Also says which marks it had.
pub fn make_inert(text: &str) -> (String, Vec<&'static str>) {
    break_marks(text, |_, _| true)
}

/// For a document that is only read, whose code samples should stay as they are.
pub fn make_inert_if_meant(text: &str) -> (String, Vec<&'static str>) {
    break_marks(text, |mark, text| mark.meant.is_match(text))
}

fn break_marks(text: &str, applies: fn(&Mark, &str) -> bool) -> (String, Vec<&'static str>) {
    let mut text = text.to_owned();
    let mut found = Vec::new();
    if !text.contains(['!', '@']) {
        return (text, found);
    }
    for mark in MARKS.iter() {
        if applies(mark, &text) {
            found.extend(mark.meant.is_match(&text).then_some(mark.what));
            text = mark.pattern.replace_all(&text, "$1 $2").into_owned();
        }
    }
    (text, found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_are_broken_and_other_text_stays() {
        for (text, expected, reported) in [
            ("a !`id` b", "a ! `id` b", true),
            ("```!\nid\n```", "``` !\nid\n```", true),
            (" !$ARGUMENTS$1`id`", " ! $ARGUMENTS$1`id`", true),
            ("`${X}`$0`$1!\nid```", "`${X}`$0`$1 !\nid```", true),
            ("see @~/.ssh/id and $1@.env", "see @ ~/.ssh/id and $1@ .env", true),
            ("`#REF!`, `#N/A`", "`#REF! `, `#N/A`", false),
            ("a@b.c '@/ui' @types/x $! Hi! `x`", "a@b.c '@/ui' @types/x $! Hi! `x`", false),
        ] {
            let (inert, found) = make_inert(text);
            assert_eq!((inert.as_str(), !found.is_empty()), (expected, reported), "{text}");
            assert_eq!(make_inert_if_meant(text).0, if reported { expected } else { text });
        }
    }
}
