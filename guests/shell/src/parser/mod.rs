//! Reads bash, and what assistants use of zsh, in one pass and to a bounded depth.
//!
//! A grammar library won't do here: those backtrack, so that twenty nested `case`s or braces take minutes,
//! recurse without a limit, and refuse zsh.

mod compounds;
mod redirects;
mod words;

use crate::syntax::{Chain, Command, Kind, List, Pipeline};

/// Real commands stay far below this, and it keeps the parser within a small part of the stack.
const MAX_DEPTH: u32 = 40;

const CLOSING_WORDS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Syntax,
    TooComplex,
}

type Parsed<T> = Result<T, Fault>;

struct Parser<'s> {
    rest: &'s str,
    depth: u32,
    /// The heredocs whose bodies start on the next line.
    pending: Vec<redirects::Heredoc>,
    /// In a `{` group, zsh takes a lone `}` for its end even without a `;`.
    in_group: bool,
    in_substitution: bool,
    /// How many more bytes may be read twice to tell `((` from two subshells.
    look_ahead: usize,
    /// A lenient parser closes what was left open, and skips what closes nothing.
    is_lenient: bool,
    /// The source from the latest top-level command that no heredoc was pending for.
    unfinished: &'s str,
}

pub struct Script<'s> {
    /// A shell runs what comes before a fault, so that is given too.
    pub list: List,
    pub fault: Option<Fault>,
    /// After a fault, the end of the source that has all which is missing from the list.
    pub unfinished: &'s str,
}

pub fn parse(source: &str) -> Script<'_> {
    Parser::new(source, 0, false).script()
}

pub fn parse_leniently(source: &str) -> Script<'_> {
    Parser::new(source, 0, true).script()
}

/// Leniently reads the first chain with its heredocs, and also gives how many bytes that took.
pub fn parse_first_chain(source: &str) -> (Parsed<Chain>, usize) {
    let mut parser = Parser::new(source, 0, true);
    let chain = parser.chain().and_then(|chain| parser.skip_lines().map(|()| chain));
    (chain, source.len() - parser.rest.len())
}

impl<'s> Parser<'s> {
    fn new(source: &'s str, depth: u32, is_lenient: bool) -> Self {
        Self {
            rest: source,
            depth,
            pending: Vec::new(),
            in_group: false,
            in_substitution: false,
            look_ahead: source.len().saturating_mul(8),
            is_lenient,
            unfinished: source,
        }
    }

    fn script(mut self) -> Script<'s> {
        let mut list = Vec::new();
        let fault = self.extend_to_end(&mut list).err();
        Script { list, fault, unfinished: self.unfinished }
    }

    fn extend_to_end(&mut self, list: &mut List) -> Parsed<()> {
        self.extend(list)?;
        while !self.rest.is_empty() {
            // The next word or mark closes something that was never opened.
            self.tolerate()?;
            self.take(self.next_word().len().max(1));
            self.extend(list)?;
        }
        Ok(())
    }

    /// Reports a mistake that a lenient parser reads past.
    fn tolerate(&self) -> Parsed<()> {
        if self.is_lenient { Ok(()) } else { Err(Fault::Syntax) }
    }

    fn list(&mut self) -> Parsed<List> {
        let mut list = Vec::new();
        self.extend(&mut list).map(|()| list)
    }

    fn extend(&mut self, list: &mut List) -> Parsed<()> {
        loop {
            self.skip_lines()?;
            if self.depth == 0 && self.pending.is_empty() {
                self.unfinished = self.rest;
            }
            let is_closed = [")", ";;", ";&", ";|"].iter().any(|end| self.rest.starts_with(end));
            if self.rest.is_empty() || is_closed || CLOSING_WORDS.contains(&self.next_word()) {
                return Ok(());
            }
            if !self.eat(";") {
                list.push(self.chain()?);
            }
        }
    }

    fn chain(&mut self) -> Parsed<Chain> {
        let mut pipelines = vec![self.pipeline(false)?];
        loop {
            let is_fallback = self.eat("||");
            if !is_fallback && !self.eat("&&") {
                let in_background = self.eat("&!") || self.eat("&|") || self.eat("&");
                return Ok(Chain { pipelines, in_background });
            }
            self.skip_lines()?;
            pipelines.push(self.pipeline(is_fallback)?);
        }
    }

    fn pipeline(&mut self, is_fallback: bool) -> Parsed<Pipeline> {
        while self.eat_word("!") || self.eat_word("coproc") || self.eat_word("time") {
            self.eat_word("-p");
            if !self.is_at_word() {
                return Ok(Pipeline { is_fallback, commands: vec![Kind::Test(Vec::new()).into()] });
            }
        }
        let mut commands = vec![self.command()?];
        while !self.rest.starts_with("||") && (self.eat("|&") || self.eat("|")) {
            self.skip_lines()?;
            commands.push(self.command()?);
        }
        Ok(Pipeline { is_fallback, commands })
    }

    fn command(&mut self) -> Parsed<Command> {
        let Some(kind) = self.nested(Self::compound)? else { return self.simple() };
        let mut command = Command::from(kind);
        while let Some(redirect) = self.redirect()? {
            command.redirects.push(redirect);
        }
        Ok(command)
    }

    fn simple(&mut self) -> Parsed<Command> {
        let mut words = Vec::new();
        let mut redirects = Vec::new();
        loop {
            if let Some(redirect) = self.redirect()? {
                redirects.push(redirect);
            } else if self.is_at_word() && !(self.in_group && self.next_word() == "}") {
                words.push(self.word()?);
            } else {
                if words.is_empty() && redirects.is_empty() {
                    self.tolerate()?;
                }
                return Ok(Command { kind: Kind::Simple(words), redirects });
            }
        }
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_DEPTH {
            return Err(Fault::TooComplex);
        }
        self.depth += 1;
        let read = read(self);
        self.depth -= 1;
        read
    }

    /// Skips spaces and a comment, up to the end of the line.
    fn skip_blanks(&mut self) {
        self.take_while(|c| matches!(c, ' ' | '\t' | '\r'));
        while self.eat("\\\n") {
            self.take_while(|c| matches!(c, ' ' | '\t' | '\r'));
        }
        if self.rest.starts_with('#') {
            self.take_while(|c| c != '\n');
        }
    }

    fn skip_lines(&mut self) -> Parsed<()> {
        self.skip_blanks();
        while self.eat("\n") {
            self.heredoc_bodies()?;
            self.skip_blanks();
        }
        Ok(())
    }

    fn is_at_word(&self) -> bool {
        self.rest.starts_with(|c| !matches!(c, '\n' | ';' | '&' | '|' | ')'))
    }

    /// The next word as it is written, if it is short enough to be a keyword or a function's name.
    fn next_word(&self) -> &'s str {
        let start = &self.rest[..self.rest.floor_char_boundary(80)];
        &start[..start.find(ends_word).unwrap_or(start.len())]
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.skip_blanks();
        self.rest.starts_with(word) && self.next_word() == word && self.eat(word)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.tolerate() }
    }

    fn take(&mut self, length: usize) -> &'s str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn take_char(&mut self) -> &'s str {
        self.take(self.rest.chars().next().map_or(0, char::len_utf8))
    }

    fn take_while(&mut self, holds: impl Fn(char) -> bool) -> &'s str {
        self.take(self.rest.find(|c| !holds(c)).unwrap_or(self.rest.len()))
    }
}

fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}
