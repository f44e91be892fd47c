//! Finds how each byte of a shell script is quoted, and the script's simple commands.
//!
//! It checks nothing, and leaves a script's faults to the shell. Values reach the shell only as variables, so a mistake here
//! can misquote one, and can't make it syntax.

use std::ops::Range;

/// Deeper than this, the rest of the script counts as [`Quoting::Unknown`].
const MAX_DEPTH: usize = 64;

/// In a word's text, for whatever is expanded.
pub const EXPANSION: char = '\0';

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    Bare,
    Double,
    Single,
    Heredoc,
    QuotedHeredoc,
    Comment,
    Arithmetic,
    /// Inside `${…}`.
    Parameter,
    Delimiter,
    /// Shells differ here.
    Unknown,
}

pub struct Word {
    pub span: Range<usize>,
    /// Without its quotes.
    pub text: String,
}

#[derive(Default)]
pub struct Simple {
    pub words: Vec<Word>,
    /// The parts of the script that make its input: earlier commands of its pipeline, and its heredocs' delimiters.
    pub fed_by: Vec<Range<usize>>,
}

pub struct Heredoc {
    pub delimiter: Word,
    pub is_quoted: bool,
    strips_tabs: bool,
    pub body: Range<usize>,
    /// The delimiter's second appearance.
    pub end: Range<usize>,
}

pub struct Lexed {
    /// For each byte.
    pub quoting: Vec<Quoting>,
    pub commands: Vec<Simple>,
    pub heredocs: Vec<Heredoc>,
}

struct Lexer<'a> {
    source: &'a [u8],
    at: usize,
    depth: usize,
    /// Those whose bodies start on the next line.
    waiting: Vec<Heredoc>,
    lexed: Lexed,
}

/// Where a list of commands has got to.
#[derive(Default)]
struct List {
    command: Simple,
    pipeline: usize,
    /// The starts of the pipelines that the open compound commands are in.
    outer: Vec<usize>,
    is_piped: bool,
    is_in_pattern: bool,
}

pub fn lex(source: &str) -> Lexed {
    let lexed =
        Lexed { quoting: vec![Quoting::Bare; source.len()], commands: Vec::new(), heredocs: Vec::new() };
    let mut lexer = Lexer { source: source.as_bytes(), at: 0, depth: 0, waiting: Vec::new(), lexed };
    while lexer.peek().is_some() {
        lexer.list();
    }
    lexer.lexed
}

impl Lexer<'_> {
    fn peek(&self) -> Option<u8> {
        self.source.get(self.at).copied()
    }

    fn eat(&mut self, start: &str) -> bool {
        let is_there = self.source[self.at..].starts_with(start.as_bytes());
        self.at += if is_there { start.len() } else { 0 };
        is_there
    }

    fn take(&mut self, quoting: Quoting) -> Option<u8> {
        let byte = self.peek()?;
        self.lexed.quoting[self.at] = quoting;
        self.at += 1;
        Some(byte)
    }

    fn take_until(&mut self, end: u8, quoting: Quoting) -> Vec<u8> {
        std::iter::from_fn(|| self.peek().filter(|c| *c != end).and_then(|_| self.take(quoting))).collect()
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
    }

    /// Reads no further than `end`.
    fn nested(&mut self, end: usize, read: impl FnOnce(&mut Self)) {
        let whole = self.source;
        (self.source, self.depth) = (&whole[..end], self.depth + 1);
        if self.depth > MAX_DEPTH {
            while self.take(Quoting::Unknown).is_some() {}
        } else {
            read(self);
        }
        (self.source, self.depth) = (whole, self.depth - 1);
    }

    /// Up to and with a closing parenthesis.
    fn list(&mut self) {
        let mut list = List { pipeline: self.at, ..List::default() };
        loop {
            self.skip_blanks();
            let words = &list.command.words;
            let is_in_test =
                words.first().is_some_and(|first| first.text == "[[") && words[words.len() - 1].text != "]]";
            let may_be_arithmetic = words.iter().all(|word| word.text == "for");
            let is_array =
                words.last().is_some_and(|last| last.span.end == self.at && last.text.ends_with('='));
            match self.peek() {
                None => return self.finish(&mut list),
                Some(b'#') => drop(self.take_until(b'\n', Quoting::Comment)),
                Some(b'&' | b'|' | b'(' | b')' | b'<' | b'>') if is_in_test => self.at += 1,
                Some(b'|' | b'(' | b')') if list.is_in_pattern => {
                    list.is_in_pattern = self.take(Quoting::Bare) != Some(b')')
                }
                Some(b'\n') => {
                    let is_continued = list.is_piped && words.is_empty();
                    self.at += 1;
                    self.heredoc_bodies();
                    if !is_continued {
                        self.end_pipeline(&mut list);
                    }
                }
                Some(b'|') if !self.source[self.at..].starts_with(b"||") => {
                    self.finish(&mut list);
                    self.at += 1;
                    self.eat("&");
                    list.is_piped = true;
                    list.command.fed_by.push(list.pipeline..self.at);
                }
                Some(b';' | b'&' | b'|') => {
                    list.is_in_pattern = self.eat(";;") || self.eat(";&");
                    self.at += usize::from(!list.is_in_pattern && !self.eat("||"));
                    self.end_pipeline(&mut list);
                }
                Some(b')') => {
                    self.at += 1;
                    return self.finish(&mut list);
                }
                Some(b'(') if may_be_arithmetic && self.eat("((") => {
                    self.enclosed(b"()", 2, Quoting::Arithmetic)
                }
                Some(b'(') if is_array => {
                    self.at += 1;
                    self.enclosed(b"()", 1, Quoting::Unknown);
                }
                Some(b'(') => {
                    // After a word, it defines a function.
                    list.command.words.clear();
                    self.at += 1;
                    let first = self.lexed.commands.len();
                    self.nested(self.source.len(), Self::list);
                    self.lexed.commands[first..]
                        .iter_mut()
                        .for_each(|inner| inner.fed_by.extend(list.command.fed_by.clone()));
                }
                Some(b'<' | b'>') if self.source.get(self.at + 1) != Some(&b'(') => {
                    self.redirection(&mut list.command)
                }
                Some(_) => {
                    let word = self.word();
                    self.add(word, &mut list);
                }
            }
        }
    }

    fn add(&mut self, word: Word, list: &mut List) {
        let (written, words) = (&self.source[word.span.clone()], &mut list.command.words);
        let opening = words.first().map_or("", |first| &first.text);
        match written {
            _ if written.iter().all(u8::is_ascii_digit) && matches!(self.peek(), Some(b'<' | b'>')) => {}
            _ if list.is_in_pattern && written != b"esac" => {}
            b"in" if opening == "case" && words.len() == 2 => {
                words.clear();
                list.is_in_pattern = true;
            }
            _ if opening == "function" || opening == "for" && words.len() == 2 && written == b"do" => {
                words.clear()
            }
            _ if !words.is_empty() => words.push(word),
            b"then" | b"else" | b"elif" | b"do" | b"!" => {}
            b"if" | b"while" | b"until" | b"{" => list.outer.push(list.pipeline),
            b"for" | b"case" | b"select" => {
                list.outer.push(list.pipeline);
                words.push(word);
            }
            b"fi" | b"done" | b"esac" | b"}" => {
                (list.pipeline, list.is_in_pattern) = (list.outer.pop().unwrap_or(list.pipeline), false)
            }
            _ => words.push(word),
        }
    }

    fn finish(&mut self, list: &mut List) {
        self.lexed.commands.push(std::mem::take(&mut list.command));
    }

    fn end_pipeline(&mut self, list: &mut List) {
        self.finish(list);
        (list.pipeline, list.is_piped) = (self.at, false);
    }

    fn redirection(&mut self, command: &mut Simple) {
        let operator = ["<<<", "<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">"]
            .into_iter()
            .find(|own| self.eat(own));
        self.skip_blanks();
        let word = self.word();
        if matches!(operator, Some("<<<" | "<<-" | "<<")) || self.source[word.span.clone()].starts_with(b"<(")
        {
            command.fed_by.push(word.span.clone());
        }
        if matches!(operator, Some("<<-" | "<<")) {
            self.lexed.quoting[word.span.clone()].fill(Quoting::Delimiter);
            let is_quoted = self.source[word.span.clone()].iter().any(|c| b"'\"\\".contains(c));
            self.waiting.push(Heredoc {
                delimiter: word,
                is_quoted,
                strips_tabs: operator == Some("<<-"),
                body: 0..0,
                end: 0..0,
            });
        }
    }

    fn heredoc_bodies(&mut self) {
        for mut heredoc in std::mem::take(&mut self.waiting) {
            let (start, mut line_start, mut is_continued) = (self.at, self.at, false);
            (heredoc.body, heredoc.end) = (start..self.source.len(), self.source.len()..self.source.len());
            for line in self.source[start..].split(|c| *c == b'\n') {
                let tabs = line.iter().take_while(|c| heredoc.strips_tabs && **c == b'\t').count();
                if !is_continued && line[tabs..] == *heredoc.delimiter.text.as_bytes() {
                    (heredoc.body, heredoc.end) =
                        (start..line_start, line_start + tabs..line_start + line.len());
                    break;
                }
                is_continued =
                    !heredoc.is_quoted && line.iter().rev().take_while(|c| **c == b'\\').count() % 2 == 1;
                line_start += line.len() + 1;
            }
            if heredoc.is_quoted {
                self.lexed.quoting[heredoc.body.clone()].fill(Quoting::QuotedHeredoc);
            } else {
                self.nested(heredoc.body.end, |lexer| drop(lexer.expanded(None, Quoting::Heredoc)));
            }
            self.at = heredoc.end.end;
            self.eat("\n");
            self.lexed.heredocs.push(heredoc);
        }
    }

    fn word(&mut self) -> Word {
        let (start, mut text) = (self.at, Vec::new());
        while let Some(byte) = self.peek() {
            if self.at == start && (self.eat("<(") || self.eat(">(")) {
                self.nested(self.source.len(), Self::list);
                text.push(EXPANSION as u8);
            } else if b" \t\n;&|()<>".contains(&byte) {
                break;
            } else if self.eat("$'") {
                text.extend(self.take_until(b'\'', Quoting::Unknown));
                self.eat("'");
            } else if self.eat("'") {
                text.extend(self.take_until(b'\'', Quoting::Single));
                self.eat("'");
            } else if self.eat("\"") {
                text.extend(self.expanded(Some(b'"'), Quoting::Double));
            } else if self.expansion() {
                text.push(EXPANSION as u8);
            } else if !self.eat("\\\n") {
                self.eat("\\");
                text.extend(self.take(Quoting::Bare));
            }
        }
        Word { span: start..self.at, text: String::from_utf8_lossy(&text).into() }
    }

    /// Text in which only `$`, backquotes and backslashes count.
    fn expanded(&mut self, end: Option<u8>, quoting: Quoting) -> Vec<u8> {
        let mut text = Vec::new();
        loop {
            if self.expansion() {
                text.push(EXPANSION as u8);
                continue;
            }
            match self.take(quoting) {
                Some(b'\\') => text.extend(self.take(quoting)),
                Some(byte) if Some(byte) != end => text.push(byte),
                _ => return text,
            }
        }
    }

    /// Says whether one was there.
    fn expansion(&mut self) -> bool {
        let end = self.source.len();
        if self.eat("$((") {
            self.nested(end, |lexer| lexer.enclosed(b"()", 2, Quoting::Arithmetic));
        } else if self.eat("$(") {
            self.nested(end, Self::list);
        } else if self.eat("$[") {
            self.nested(end, |lexer| lexer.enclosed(b"[]", 1, Quoting::Arithmetic));
        } else if self.eat("${") {
            self.at -= 1;
            self.take(Quoting::Parameter);
            self.nested(end, |lexer| lexer.enclosed(b"{}", 1, Quoting::Parameter));
        } else if self.eat("`") {
            let (start, rest) = (self.at, &self.source[self.at..]);
            let closes = |at: &usize| {
                rest[*at] == b'`' && rest[..*at].iter().rev().take_while(|c| **c == b'\\').count() % 2 == 0
            };
            let end = (0..rest.len()).find(closes).map_or(end, |length| start + length);
            self.nested(end, |lexer| {
                while lexer.peek().is_some() {
                    lexer.list();
                }
            });
            // They take one layer of backslashes off, which changes what the quotes mean.
            if self.source[start..end].contains(&b'\\') {
                self.lexed.quoting[start..end].fill(Quoting::Unknown);
            }
            self.eat("`");
        } else {
            return self.eat("$$");
        }
        true
    }

    /// Up to the bracket that closes the last of those that are open. All that is in them counts as `quoting`.
    fn enclosed(&mut self, [opening, closing]: &[u8; 2], mut open: usize, quoting: Quoting) {
        let start = self.at;
        while open > 0 {
            if self.expansion() {
                continue;
            }
            match self.take(quoting) {
                None => break,
                Some(b'\\') => drop(self.take(quoting)),
                Some(b'"') => {
                    self.nested(self.source.len(), |lexer| drop(lexer.expanded(Some(b'"'), quoting)))
                }
                Some(byte) if byte == *opening => open += 1,
                Some(byte) => open -= usize::from(byte == *closing),
            }
        }
        self.lexed.quoting[start..self.at].fill(quoting);
    }
}
