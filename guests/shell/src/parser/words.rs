//! Words: their quotes, parameters and substitutions.

use std::mem;

use super::{Fault, Parsed, Parser, ends_word};
use crate::source_map::Quoting;
use crate::syntax::{List, Parameter, Part, Word};
use crate::{closing_quote, unescape};

const OPERATORS: [&str; 12] = [":-", ":=", ":+", ":?", "-", "=", "+", "?", "%%", "%", "##", "#"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Within {
    Word,
    Quotes,
    Heredoc,
    Braces {
        is_quoted: bool,
    },
    /// Arithmetic, or a group in a glob.
    Parentheses,
}

impl<'s> Parser<'s> {
    pub(super) fn word(&mut self) -> Parsed<Word> {
        if self.eat("<(") || self.eat(">(") || self.eat("=(") {
            return Ok(vec![Part::Process(self.substitution()?)]);
        }
        let word = self.parts(Within::Word)?;
        if word.is_empty() { Err(Fault::Syntax) } else { Ok(word) }
    }

    /// Reads to the end of what it is within, and past the mark that closes it.
    pub(super) fn parts(&mut self, within: Within) -> Parsed<Word> {
        let is_quoted =
            matches!(within, Within::Quotes | Within::Heredoc | Within::Braces { is_quoted: true });
        let closing = match within {
            Within::Quotes => "\"",
            Within::Braces { .. } => "}",
            Within::Parentheses => ")",
            Within::Word | Within::Heredoc => "",
        };
        let quoting = match within {
            Within::Quotes => Quoting::Double,
            Within::Heredoc => Quoting::Heredoc,
            Within::Braces { .. } => Quoting::Parameter,
            Within::Word | Within::Parentheses => Quoting::Bare,
        };
        let mut word = Vec::new();
        loop {
            let start = self.position();
            let plain =
                self.take_while(|c| !(matches!(c, '\\' | '$' | '`' | '\'' | '"' | '}') || ends_word(c)));
            push(&mut word, plain, is_quoted);
            if within == Within::Word && self.rest.starts_with(|c| c != '(' && ends_word(c)) {
                return Ok(word);
            }
            let mark = self.take_char();
            self.record_quoting(start, quoting);
            match mark {
                _ if mark == closing => return Ok(word),
                "" => return self.tolerate().map(|()| word),
                "\\" => match self.with_quoting(Quoting::Escaped, Self::take_char) {
                    "\n" => {}
                    // At the very end it has nothing to escape, and a shell takes it as it is.
                    "" => push(&mut word, "\\", true),
                    next if !is_quoted || next == closing || "$`\\".contains(next) => {
                        push(&mut word, next, true)
                    }
                    "\"" if within != Within::Heredoc => push(&mut word, "\"", true),
                    next => ["\\", next].into_iter().for_each(|text| push(&mut word, text, true)),
                },
                "'" if !is_quoted => {
                    let text = self.with_quoting(Quoting::Single, |parser| parser.take_while(|c| c != '\''));
                    word.push(Part::Quoted(text.into()));
                    self.expect("'")?;
                }
                "\"" if within != Within::Heredoc => {
                    let inside = self.nested(|parser| parser.parts(Within::Quotes))?;
                    word.extend(inside.is_empty().then(|| Part::Quoted(String::new())));
                    word.extend(inside);
                }
                "`" => word.push(Part::Substitution { script: self.backquotes()?, is_quoted }),
                "$" => word.extend(self.dollar(is_quoted)?),
                "(" if matches!(within, Within::Word | Within::Parentheses) => self.parentheses(&mut word)?,
                other => push(&mut word, other, is_quoted),
            }
        }
    }

    /// An array's values, an extended glob, or zsh's qualifiers after a glob.
    fn parentheses(&mut self, word: &mut Word) -> Parsed<()> {
        if matches!(&word[..], [Part::Bare(name)] if name.ends_with('=') && name.starts_with(is_in_name)) {
            word.push(Part::Array(
                self.with_quoting(Quoting::Unportable, |parser| parser.nested(Self::array))?,
            ));
            return Ok(());
        }
        let inside = self.nested(|parser| parser.parts(Within::Parentheses))?;
        let is_plain = inside.iter().all(|part| matches!(part, Part::Bare(_)));
        match word.last_mut() {
            Some(Part::Bare(glob)) if is_plain && glob.ends_with('!') => {
                glob.replace_range(glob.len() - 1.., "*")
            }
            Some(Part::Bare(glob))
                if is_plain
                    && glob
                        .bytes()
                        .rev()
                        .take(255)
                        .take_while(|&byte| byte != b'/')
                        .any(|byte| byte == b'*') => {}
            _ => {
                word.push(Part::Quoted("(".into()));
                word.extend(inside);
                word.push(Part::Quoted(")".into()));
            }
        }
        Ok(())
    }

    fn dollar(&mut self, is_quoted: bool) -> Parsed<Option<Part>> {
        let start = self.position();
        if let Some(expression) = self.arithmetic()? {
            return Ok(Some(Part::Arithmetic(expression)));
        } else if self.eat("(") {
            return Ok(Some(Part::Substitution { script: self.substitution()?, is_quoted }));
        } else if self.is_sh() && self.rest.starts_with('[') {
            return self.bracketed_arithmetic().map(Some);
        } else if !is_quoted && self.eat("'") {
            let text = unescape(self.escaped_until('\'')?);
            self.record_quoting(start, Quoting::Unportable);
            return Ok(Some(Part::Quoted(text)));
        } else if !is_quoted && self.rest.starts_with('"') {
            return Ok(None);
        }
        let parameter = match self.eat("{") {
            true => {
                let parameter = self.nested(|parser| parser.parameter(is_quoted))?;
                self.record_quoting(start, Quoting::Parameter);
                parameter
            }
            false => match self.name() {
                "" => return Ok(Some(Part::Quoted("$".into()))),
                name => Parameter { name: name.into(), ..Parameter::default() },
            },
        };
        Ok(Some(Part::Parameter { parameter: Box::new(parameter), is_quoted }))
    }

    fn name(&mut self) -> &str {
        match self.rest.starts_with(|c: char| c.is_ascii_digit() || "@*#?$!-".contains(c)) {
            true => self.take_char(),
            false => self.take_while(is_in_name),
        }
    }

    /// What follows `${`.
    fn parameter(&mut self, is_quoted: bool) -> Parsed<Parameter> {
        let is_indirect = self.eat("!");
        let name = if self.rest.starts_with("${") || self.rest.starts_with("$(") { "" } else { self.name() }
            .to_owned();
        let mut index = String::new();
        if self.eat("[") {
            index += self.take_while(|c| is_in_name(c) || c == '@' || c == '*');
            self.eat("]");
        }
        let operator = match self.rest.starts_with('}') {
            true => "",
            false => OPERATORS.into_iter().find(|operator| self.eat(operator)).unwrap_or("…"),
        };
        // In a pattern, single quotes count even inside double ones.
        let is_pattern = operator.starts_with(['%', '#']) || self.rest.starts_with('/');
        let operand = self.parts(Within::Braces { is_quoted: is_quoted && !is_pattern })?;
        Ok(Parameter { name, index, is_indirect, operator, operand })
    }

    /// None unless `((` comes next and starts arithmetic, rather than two subshells.
    pub(super) fn arithmetic(&mut self) -> Parsed<Option<Word>> {
        let Some(inside) = self.rest.strip_prefix("((") else { return Ok(None) };
        if self.is_sh() {
            self.rest = inside;
            return self
                .with_quoting(Quoting::Arithmetic, |parser| parser.nested(Self::sh_arithmetic))
                .map(Some);
        }
        let mut open = 1;
        let length = inside.bytes().position(|byte| {
            open += i32::from(byte == b'(') - i32::from(byte == b')');
            open == 0
        });
        self.look_ahead =
            self.look_ahead.checked_sub(length.unwrap_or(inside.len())).ok_or(Fault::TooComplex)?;
        if !length.is_some_and(|length| inside[length..].starts_with("))")) {
            return Ok(None);
        }
        self.rest = inside;
        let expression = self.nested(|parser| parser.parts(Within::Parentheses))?;
        self.expect(")").map(|()| Some(expression))
    }

    /// What follows `((`. POSIX wants a space between two subshells, so this is arithmetic however it is closed.
    fn sh_arithmetic(&mut self) -> Parsed<Word> {
        let mut expression = self.parts(Within::Parentheses)?;
        expression.extend(self.parts(Within::Parentheses)?);
        Ok(expression)
    }

    /// The old form of arithmetic, `$[…]`, from its bracket on.
    fn bracketed_arithmetic(&mut self) -> Parsed<Part> {
        let mut open = 0;
        let last = self.rest.bytes().position(|byte| {
            open += i32::from(byte == b'[') - i32::from(byte == b']');
            open == 0
        });
        let length = last.ok_or(Fault::Syntax)? + 1;
        let expression = self.with_quoting(Quoting::Arithmetic, |parser| parser.take(length));
        Ok(Part::Arithmetic(vec![Part::Bare(expression.into())]))
    }

    fn substitution(&mut self) -> Parsed<List> {
        let outer = (mem::take(&mut self.pending), self.in_group, self.in_substitution);
        (self.in_group, self.in_substitution) = (false, true);
        let list = self.nested(Self::list)?;
        (self.pending, self.in_group, self.in_substitution) = outer;
        self.expect(")").map(|()| list)
    }

    /// A shell parses backquotes only when it runs them, and carries on if they make no sense.
    fn backquotes(&mut self) -> Parsed<List> {
        let start = self.position();
        let written = self.escaped_until('`')?;
        let pieces = written.split("\\\\").map(|piece| piece.replace("\\`", "`").replace("\\$", "$"));
        // A map's offsets are those of the text as it is written.
        let source = if self.is_sh() { written.into() } else { pieces.collect::<Vec<_>>().join("\\") };
        let script = self.inner(&source, start, self.depth + 1, !self.is_sh()).script();
        // Backquotes take one layer of backslashes off, which changes what the quotes in them mean.
        if written.contains('\\') {
            self.record_quoting(start, Quoting::Unportable);
        } else if script.fault.is_some() {
            self.record_quoting(start, Quoting::Unparsed);
        }
        if script.fault == Some(Fault::TooComplex) { Err(Fault::TooComplex) } else { Ok(script.list) }
    }

    fn escaped_until(&mut self, closing: char) -> Parsed<&'s str> {
        let text = self.take(closing_quote(self.rest, closing).unwrap_or(self.rest.len()));
        if self.take_char().is_empty() {
            self.tolerate()?;
        }
        Ok(text)
    }
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn push(word: &mut Word, text: &str, is_quoted: bool) {
    match (word.last_mut(), is_quoted) {
        _ if text.is_empty() => {}
        (Some(Part::Quoted(last)), true) | (Some(Part::Bare(last)), false) => *last += text,
        (_, true) => word.push(Part::Quoted(text.into())),
        (_, false) => word.push(Part::Bare(text.into())),
    }
}
