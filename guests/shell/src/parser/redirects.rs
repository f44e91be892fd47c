//! Redirections and heredocs.

use std::cell::OnceCell;
use std::mem;
use std::rc::Rc;

use super::words::Within;
use super::{Fault, Parsed, Parser, ends_word};
use crate::syntax::{Part, Redirect, Word};

/// Longer ones come before their own starts.
const OPERATORS: [&str; 13] = ["<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">|", ">!", ">&", ">"];

pub struct Heredoc {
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
        let Some(operator) = OPERATORS.into_iter().find(|operator| after.starts_with(operator)) else {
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
        let body = Rc::new(OnceCell::new());
        self.pending.push(Heredoc { end, strips_tabs, is_live, body: body.clone() });
        Ok(Redirect::Heredoc(body))
    }

    /// One that is never ended takes the rest of the script, as it does in a shell.
    pub(super) fn heredoc_bodies(&mut self) -> Parsed<()> {
        for heredoc in mem::take(&mut self.pending) {
            let mut text = String::new();
            while !self.rest.is_empty() {
                self.take_while(|c| heredoc.strips_tabs && c == '\t');
                let after = self.rest.strip_prefix(&heredoc.end);
                if self.in_substitution && after.is_some_and(|after| after.starts_with(")\"") || after == ")")
                {
                    self.take(heredoc.end.len());
                    break;
                }
                let line = self.take(self.rest.find('\n').map_or(self.rest.len(), |end| end + 1));
                if line.trim_end_matches(['\r', '\n']) == heredoc.end {
                    break;
                }
                text += line;
            }
            let body = match heredoc.is_live {
                true => Parser::new(&text, self.depth, self.is_lenient).parts(Within::Heredoc)?,
                false => vec![Part::Quoted(text)],
            };
            heredoc.body.get_or_init(|| body);
        }
        Ok(())
    }
}
