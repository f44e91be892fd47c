//! The parts of a Markdown document that its rendered page doesn't show: comments, and hidden elements.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

use super::any_of;

/// A link's definition that leads nowhere is Markdown's own way to write a comment.
const DEFINITION: &str = r"(?m:^ {0,3}\[((//|comment|_)\]: |[^\]\n]+\]: *(#|<>)[ \t]).*)";
const HIDING_STYLE: &str = r"display: ?none|visibility: ?hidden|font-size: ?0[;p'\x22 ]";

/// These elements have no content.
const VOID: [&str; 7] = ["br", "hr", "img", "input", "link", "meta", "source"];

/// Parsing is slow, and a document with none of these has nothing to find.
static SIGN: LazyLock<Regex> =
    LazyLock::new(|| any_of(&["<!--", r"\]: ?[#<]", r"\[(//|comment|_)\]:", "<[a-zA-Z]"]));
static LOWER_SIGN: LazyLock<Regex> =
    LazyLock::new(|| any_of(&["<!--", DEFINITION, HIDING_STYLE, r"<[a-z][^<>]*\shidden"]));
static START: LazyLock<Regex> =
    LazyLock::new(|| any_of(&["<!--", DEFINITION, r"<[a-z]([^<>'\x22]|'[^']*'|\x22[^\x22]*\x22)*>"]));
static STYLE: LazyLock<Regex> = LazyLock::new(|| any_of(&[HIDING_STYLE]));
static QUOTED: LazyLock<Regex> = LazyLock::new(|| any_of(&[r"'[^']*'", r"\x22[^\x22]*\x22"]));

/// The ranges are in order. Those with only spaces between them are one, so that an order can't pass as many markers.
pub fn hidden_in(text: &str) -> Vec<Range<usize>> {
    let mut hidden: Vec<Range<usize>> = Vec::new();
    let Some(markup) = markup_of(text) else { return hidden };
    let mut from = 0;
    while let Some(start) = START.find_at(&markup, from) {
        let end = match start.as_str() {
            // The dashes that open a comment may also close it, as in `<!-->`.
            "<!--" => markup[start.end() - 2..].find("-->").map_or(markup.len(), |at| start.end() + at + 1),
            tag if tag.starts_with('<') && hides(tag) => element_end(&markup, tag, start.end()),
            tag if tag.starts_with('<') => {
                from = start.end();
                continue;
            }
            _ => start.end(),
        };
        match hidden.last_mut() {
            Some(last) if text[last.end..start.start()].trim().is_empty() => last.end = end,
            _ => hidden.push(start.start()..end),
        }
        from = end;
    }
    hidden
}

/// The text in lower case, with a space for each bracket that shows as itself, as in code. None if it hides nothing.
fn markup_of(text: &str) -> Option<String> {
    let lower = SIGN.is_match(text).then(|| text.to_ascii_lowercase())?;
    LOWER_SIGN.is_match(&lower).then_some(())?;
    let mut markup = lower.replace(['<', '>'], " ").into_bytes();
    // An empty destination is part of a definition, for which the parser gives no event.
    lower.match_indices("<>").for_each(|(at, empty)| markup[at..at + 2].copy_from_slice(empty.as_bytes()));
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Html(_) | Event::InlineHtml(_) => {
                markup[range.clone()].copy_from_slice(lower[range].as_bytes())
            }
            Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => {
                markup[range].iter_mut().filter(|byte| **byte == b'[').for_each(|byte| *byte = b' ')
            }
            _ => {}
        }
    }
    String::from_utf8(markup).ok()
}

fn name_of(tag: &str) -> &str {
    tag[1..].split(|c: char| c.is_whitespace() || "/<>".contains(c)).next().unwrap_or_default()
}

fn hides(tag: &str) -> bool {
    let has_attribute = || {
        let names = QUOTED.replace_all(tag, "");
        names.split([' ', '\t', '\r', '\n', '=', '/', '>']).any(|word| word == "hidden")
    };
    !VOID.contains(&name_of(tag)) && (STYLE.is_match(tag) || has_attribute())
}

/// Where the element that `tag` opens is closed. One that is left open hides the rest of the document.
fn element_end(markup: &str, tag: &str, from: usize) -> usize {
    let name = name_of(tag);
    let mut depth = 1;
    for (at, _) in markup[from..].match_indices('<') {
        let rest = &markup[from + at..];
        if rest.starts_with("</") && name_of(&rest[1..]) == name {
            depth -= 1;
        } else if name_of(rest) == name {
            depth += 1;
        }
        if depth == 0 {
            return rest.find('>').map_or(markup.len(), |end| from + at + end + 1);
        }
    }
    markup.len()
}
