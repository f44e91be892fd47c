//! Words: their quotes, parameters and substitutions.

use std::mem;

use super::{Fault, Parsed, Parser, ends_word};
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

impl Parser<'_> {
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
        let mut word = Vec::new();
        loop {
            let plain =
                self.take_while(|c| !(matches!(c, '\\' | '$' | '`' | '\'' | '"' | '}') || ends_word(c)));
            push(&mut word, plain, is_quoted);
            if within == Within::Word && self.rest.starts_with(|c| c != '(' && ends_word(c)) {
                return Ok(word);
            }
            match self.take_char() {
                mark if mark == closing => return Ok(word),
                "" => return self.tolerate().map(|()| word),
                "\\" => match self.take_char() {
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
                    word.push(Part::Quoted(self.take_while(|c| c != '\'').into()));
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
            word.push(Part::Array(self.nested(Self::array)?));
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
        if let Some(expression) = self.arithmetic()? {
            return Ok(Some(Part::Arithmetic(expression)));
        } else if self.eat("(") {
            return Ok(Some(Part::Substitution { script: self.substitution()?, is_quoted }));
        } else if !is_quoted && self.eat("'") {
            return Ok(Some(Part::Quoted(unescape(self.escaped_until('\'')?))));
        } else if !is_quoted && self.rest.starts_with('"') {
            return Ok(None);
        }
        let parameter = match self.eat("{") {
            true => self.nested(|parser| parser.parameter(is_quoted))?,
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

    /// None unless `((` comes next and is closed by `))`.
    pub(super) fn arithmetic(&mut self) -> Parsed<Option<Word>> {
        let Some(inside) = self.rest.strip_prefix("((") else { return Ok(None) };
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

    fn substitution(&mut self) -> Parsed<List> {
        let outer = (mem::take(&mut self.pending), self.in_group, self.in_substitution);
        (self.in_group, self.in_substitution) = (false, true);
        let list = self.nested(Self::list)?;
        (self.pending, self.in_group, self.in_substitution) = outer;
        self.expect(")").map(|()| list)
    }

    /// A shell parses these only when it runs them, and carries on if they make no sense.
    fn backquotes(&mut self) -> Parsed<List> {
        let pieces =
            self.escaped_until('`')?.split("\\\\").map(|piece| piece.replace("\\`", "`").replace("\\$", "$"));
        let source = pieces.collect::<Vec<_>>().join("\\");
        let script = Parser::new(&source, self.depth + 1, true).script();
        if script.fault == Some(Fault::TooComplex) { Err(Fault::TooComplex) } else { Ok(script.list) }
    }

    fn escaped_until(&mut self, closing: char) -> Parsed<&str> {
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
