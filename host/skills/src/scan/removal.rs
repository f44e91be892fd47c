//! Takes hidden text out of the documents that assistants load.

use std::borrow::Cow;
use std::ops::Range;

use super::characters::{self, Effect};
use super::comments::{self, Purpose};
use super::{is_prose, line_at, markup};
use crate::render::{Kind, kind_of};
use crate::tree::{File, Tree};

/// The files as their reader sees them, with a note on each that differs. Credits and markers stay.
///
/// What is on both sides of a removal may join into a mark that an assistant acts on, so make the result inert afterwards.
pub fn without_hidden<'a>(tree: &'a Tree, notes: &mut Vec<String>) -> Cow<'a, Tree> {
    let mut cleaned = Cow::Borrowed(tree);
    for (path, file) in tree {
        let kind = kind_of(path, file);
        let Some(text) = is_prose(path, kind).then(|| file.text()).flatten() else { continue };
        if let Some(shown) = clean(path, &text, kind == Kind::Markdown, notes) {
            cleaned.to_mut().insert(path.clone(), File { content: shown.into(), ..*file });
        }
    }
    cleaned
}

/// The same for one file that assistants load as Markdown, whatever its name is.
pub fn document_without_hidden(path: &str, file: &File, notes: &mut Vec<String>) -> String {
    let text = file.text().unwrap_or_default();
    clean(path, &text, true, notes).unwrap_or(text)
}

/// Gives none if the text hides nothing.
fn clean(path: &str, text: &str, is_markdown: bool, notes: &mut Vec<String>) -> Option<String> {
    let comments = if is_markdown { comments_to_remove(text) } else { Vec::new() };
    let characters = characters_to_remove(text);
    let counts = [(comments.len(), "hidden comment"), (characters.len(), "invisible character")];
    let mut ranges = [comments, characters].concat();
    ranges.sort_by_key(|range| range.start);
    let line = line_at(text, ranges.first()?.start);
    let in_words = |(count, noun): (usize, &str)| match count {
        0 => None,
        1 => Some(format!("1 {noun}")),
        _ => Some(format!("{count} {noun}s")),
    };
    let what = counts.into_iter().filter_map(in_words).collect::<Vec<_>>().join(" and ");
    let verb = if ranges.len() == 1 { "was" } else { "were" };
    notes.push(format!("{path}:{line}: {what} {verb} taken out of the copy"));
    Some(without(text, &ranges))
}

fn comments_to_remove(text: &str) -> Vec<Range<usize>> {
    let mut hidden = markup::hidden_in(text);
    hidden.retain(|range| {
        matches!(comments::purpose_of(&text[range.clone()]), Purpose::Order | Purpose::Remark)
    });
    hidden
}

fn characters_to_remove(text: &str) -> Vec<Range<usize>> {
    let unneeded = characters::find(text).into_iter().filter(|found| found.effect != Effect::Breaks);
    unneeded.map(|found| found.at..found.at + found.character.len_utf8()).collect()
}

/// The ranges are in the order of their starts, and may overlap.
fn without(text: &str, ranges: &[Range<usize>]) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut from = 0;
    for range in ranges {
        kept += &text[from..range.start.max(from)];
        from = range.end.max(from);
    }
    kept + &text[from..]
}
