//! Where things are in a script's text, for callers that check or rewrite it. Spans are in bytes.

use std::ops::Range;

use crate::syntax::Part;

/// Stands for each expansion in a word's text.
pub const EXPANSION: char = '\0';

pub struct SourceMap {
    /// How each byte is quoted.
    pub quoting: Vec<Quoting>,
    /// The simple commands at every depth. A `[[` test counts as one, and so does a `for` with its variable's name.
    pub commands: Vec<SimpleCommand>,
    pub heredocs: Vec<Heredoc>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    Bare,
    /// After a backslash.
    Escaped,
    Double,
    Single,
    Heredoc,
    QuotedHeredoc,
    Comment,
    Arithmetic,
    /// Inside `${…}`.
    Parameter,
    /// In the word after `<<`.
    Delimiter,
    /// Where shells differ, as in `$'…'` or an array.
    Unportable,
    /// In or after the first command that doesn't parse.
    Unparsed,
}

#[derive(Default)]
pub struct SimpleCommand {
    pub words: Vec<Word>,
    /// The heredoc operators, here-strings and `< <(…)` that give the command its input.
    pub redirected_input: Vec<Range<usize>>,
    /// The earlier commands of each pipeline whose output can reach the command.
    pub piped_input: Vec<Range<usize>>,
}

pub struct Word {
    pub span: Range<usize>,
    /// The word without its quotes.
    pub text: String,
}

pub struct Heredoc {
    pub delimiter: Range<usize>,
    pub is_quoted: bool,
    pub body: Range<usize>,
    /// The delimiter that ends the body, unless the script ends first.
    pub terminator: Option<Range<usize>>,
}

impl Word {
    pub(crate) fn new(span: Range<usize>, parts: &[Part]) -> Self {
        let mut text = String::new();
        for part in parts {
            match part {
                Part::Bare(literal) | Part::Quoted(literal) => text += literal,
                _ => text.push(EXPANSION),
            }
        }
        Self { span, text }
    }
}
