//! Reads bash, and what assistants use of zsh, in one pass and to a bounded depth.
//!
//! A grammar library won't do here: those backtrack, so that twenty nested `case`s or braces take minutes,
//! recurse without a limit, and refuse zsh.

mod compounds;
mod mapping;
mod redirects;
mod words;

use std::cell::RefCell;

use crate::source_map::{Quoting, SimpleCommand, SourceMap};
use crate::syntax::{Chain, Command, Kind, List, Part, Pipeline, Redirect};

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
    /// The offset in the whole script at which `rest` ends. Heredocs and backquotes get parsers of their own.
    end: usize,
    /// Only [`parse_sh`] keeps a map.
    map: Option<&'s RefCell<SourceMap>>,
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

/// Reads a script that is meant for `/bin/sh`, and maps its text.
///
/// That may be dash or bash, so zsh's syntax doesn't count where those would read the same text in another way.
pub fn parse_sh(source: &str) -> (Script<'_>, SourceMap) {
    let quoting = vec![Quoting::Bare; source.len()];
    let map = RefCell::new(SourceMap { quoting, commands: Vec::new(), heredocs: Vec::new() });
    let Script { list, fault, unfinished } =
        Parser { map: Some(&map), ..Parser::new(source, 0, false) }.script();
    let start = source.len() - unfinished.len();
    let mut map = map.into_inner();
    if fault.is_some() {
        map.quoting[start..].fill(Quoting::Unparsed);
    }
    (Script { list, fault, unfinished: &source[start..] }, map)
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
            end: source.len(),
            map: None,
            depth,
            pending: Vec::new(),
            in_group: false,
            in_substitution: false,
            look_ahead: source.len().saturating_mul(8),
            is_lenient,
            unfinished: source,
        }
    }

    /// A parser for a heredoc's body or the inside of backquotes, which starts at this offset in the script.
    fn inner<'t>(&self, source: &'t str, start: usize, depth: u32, is_lenient: bool) -> Parser<'t>
    where
        's: 't,
    {
        Parser { end: start + source.len(), map: self.map, ..Parser::new(source, depth, is_lenient) }
    }

    /// Whether the script is for `/bin/sh`, rather than for whichever shell an assistant uses.
    fn is_sh(&self) -> bool {
        self.map.is_some()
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
        let start = self.position();
        let mut first = SimpleCommand::default();
        while let Some(keyword) = ["!", "coproc", "time"].into_iter().find(|keyword| self.eat_word(keyword)) {
            // To dash, the last two are programs.
            if keyword != "!" {
                self.record_plain_word(keyword, &mut first);
            }
            self.eat_word("-p");
            if !self.is_at_word() {
                return Ok(Pipeline { is_fallback, commands: vec![Kind::Test(Vec::new()).into()] });
            }
        }
        let mut commands = vec![self.command(first)?];
        while !self.rest.starts_with("||") && (self.eat("|&") || self.eat("|")) {
            let upstream = start..self.position();
            self.skip_lines()?;
            commands.push(self.piped_command(upstream)?);
        }
        Ok(Pipeline { is_fallback, commands })
    }

    /// `mapped` has the words that were already read, in case the command is a simple one.
    fn command(&mut self, mapped: SimpleCommand) -> Parsed<Command> {
        let Some(kind) = self.nested(Self::compound)? else { return self.simple(mapped) };
        let mut command = Command::from(kind);
        while let Some(redirect) = self.redirect()? {
            command.redirects.push(redirect);
        }
        Ok(command)
    }

    fn simple(&mut self, mut mapped: SimpleCommand) -> Parsed<Command> {
        let mut words = Vec::new();
        let mut redirects = Vec::new();
        loop {
            let start = self.position();
            if let Some(redirect) = self.redirect()? {
                if gives_input(&redirect) {
                    self.record(|_| mapped.redirected_input.push(start..self.position()));
                }
                redirects.push(redirect);
            } else if self.is_at_word() && !(self.in_group && self.next_word() == "}") {
                words.push(self.word_of(&mut mapped)?);
            } else {
                if words.is_empty() && redirects.is_empty() {
                    self.tolerate()?;
                }
                self.record(|map| map.commands.push(mapped));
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
            self.with_quoting(Quoting::Comment, |parser| parser.take_while(|c| c != '\n'));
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

/// Whether the input is made by the script's own text, rather than read from a file.
fn gives_input(redirect: &Redirect) -> bool {
    match redirect {
        Redirect::Text(_) | Redirect::Heredoc(_) => true,
        Redirect::Read(source) => matches!(source[..], [Part::Process(_)]),
        Redirect::Write { .. } => false,
    }
}

fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}
