//! Redirections and heredocs.

use std::cell::OnceCell;
use std::mem;
use std::ops::Range;
use std::rc::Rc;

use super::words::Within;
use super::{Fault, Parsed, Parser, ends_word};
use crate::source_map::{self, Quoting};
use crate::syntax::{Part, Redirect, Word};

/// Longer operators come before their own starts.
const OPERATORS: [&str; 13] = ["<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">|", ">!", ">&", ">"];

/// Dash reads these as two things: `&` and `>`, or `>` and a file named `!`.
const NOT_IN_SH: [&str; 3] = ["&>>", "&>", ">!"];

pub struct Heredoc {
    delimiter: Range<usize>,
    end: String,
    strips_tabs: bool,
    is_live: bool,
    body: Rc<OnceCell<Word>>,
}

impl Parser<'_> {
    pub(super) fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        self.skip_blanks();
        let after = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        if !after.starts_with(['<', '>', '&']) || after[1..].starts_with('(') {
            return Ok(None);
        }
        let is_next =
            |operator: &&str| after.starts_with(operator) && !(self.is_sh() && NOT_IN_SH.contains(operator));
        let Some(operator) = OPERATORS.into_iter().find(is_next) else {
            return Ok(None);
        };
        let descriptor = self.take(self.rest.len() - after.len());
        self.take(operator.len());
        self.skip_blanks();
        let is_copy =
            operator.ends_with('&') && self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '-');
        let is_stdout = matches!(descriptor, "" | "1") && operator != "<>";
        Ok(Some(match operator {
            "<<" | "<<-" => self.heredoc(operator == "<<-")?,
            "<<<" => Redirect::Text(self.word()?),
            _ if is_copy => {
                self.word()?;
                Redirect::Write {
                    target: Vec::new(),
                    appends: false,
                    is_stdout: is_stdout && operator == ">&",
                }
            }
            "<" | "<&" => Redirect::Read(self.target()?),
            _ => {
                let target = self.target()?;
                let is_stdout = is_stdout && !target.is_empty();
                Redirect::Write { target, appends: operator.ends_with(">>"), is_stdout }
            }
        }))
    }

    /// A placeholder such as `<file>` ends in a redirection that has none.
    fn target(&mut self) -> Parsed<Word> {
        if self.is_at_word() { self.word() } else { self.tolerate().map(|()| Vec::new()) }
    }

    fn heredoc(&mut self, strips_tabs: bool) -> Parsed<Redirect> {
        let start = self.position();
        let mut end = String::new();
        let mut is_live = true;
        while self.rest.starts_with(|c| !ends_word(c)) {
            match self.take_char() {
                quote @ ("'" | "\"") => {
                    end += self.take(self.rest.find(quote).ok_or(Fault::Syntax)?);
                    self.take_char();
                    is_live = false;
                }
                "\\" => is_live = false,
                other => end += other,
            }
        }
        self.record_quoting(start, Quoting::Delimiter);
        let delimiter = start..self.position();
        let body = Rc::new(OnceCell::new());
        self.pending.push(Heredoc { delimiter, end, strips_tabs, is_live, body: body.clone() });
        Ok(Redirect::Heredoc(body))
    }

    pub(super) fn heredoc_bodies(&mut self) -> Parsed<()> {
        for heredoc in mem::take(&mut self.pending) {
            let start = self.position();
            let source = self.rest;
            let (text, length, terminator) = self.heredoc_lines(&heredoc);
            // A map's offsets are those of the text as it is written, with its tabs.
            let written = if self.is_sh() { &source[..length] } else { &text };
            let body = match heredoc.is_live {
                true => self.inner(written, start, self.depth, self.is_lenient).parts(Within::Heredoc)?,
                false => vec![Part::Quoted(text)],
            };
            heredoc.body.get_or_init(|| body);
            self.record(|map| {
                let body = start..start + length;
                let is_quoted = !heredoc.is_live;
                if is_quoted {
                    map.quoting[body.clone()].fill(Quoting::QuotedHeredoc);
                }
                map.heredocs.push(source_map::Heredoc {
                    delimiter: heredoc.delimiter,
                    is_quoted,
                    body,
                    terminator,
                });
            });
        }
        Ok(())
    }

    /// Reads a body and its terminator. Gives the body's text, its length as written, and where the terminator is.
    ///
    /// A heredoc that is never ended takes the rest of the script, as it does in a shell.
    fn heredoc_lines(&mut self, heredoc: &Heredoc) -> (String, usize, Option<Range<usize>>) {
        let start = self.position();
        let mut text = String::new();
        let mut is_continued = false;
        while !self.rest.is_empty() {
            let length = self.position() - start;
            self.take_while(|c| heredoc.strips_tabs && c == '\t');
            let terminator = self.position()..self.position() + heredoc.end.len();
            let after = self.rest.strip_prefix(&heredoc.end);
            if self.in_substitution && after.is_some_and(|after| after.starts_with(")\"") || after == ")") {
                self.take(heredoc.end.len());
                return (text, length, Some(terminator));
            }
            let line = self.take(self.rest.find('\n').map_or(self.rest.len(), |end| end + 1));
            if !is_continued && line.trim_end_matches(['\r', '\n']) == heredoc.end {
                return (text, length, Some(terminator));
            }
            is_continued = self.is_sh() && heredoc.is_live && escapes_its_newline(line);
            text += line;
        }
        (text, self.position() - start, None)
    }
}

fn escapes_its_newline(line: &str) -> bool {
    line.trim_end_matches('\n').bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1
}
