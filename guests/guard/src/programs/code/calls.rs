//! Finds the calls that run commands or use files, in one pass. A call counts only when its argument is
//! built from strings and the home folder, so nothing here is a guess.

use std::collections::BTreeMap;

use super::library::{Effect, function, method};
use super::tokens::{Language, Token, tokens};
use crate::options::is_among;
use crate::secrets;
use crate::shell::{ENVIRONMENT, SPLIT};

/// Brackets deeper than this are passed over.
const MAX_DEPTH: u32 = 24;

/// A longer value is no path or command line.
const MAX_VALUE: usize = 4096;

/// A string, or a list with [`SPLIT`] before each item, if it is known.
pub type Value = Option<String>;

struct Reader<'t> {
    rest: &'t [Token<'t>],
    language: Language,
    home: &'t str,
    variables: BTreeMap<&'t str, Value>,
    effects: Vec<Effect>,
}

pub fn effects(code: &str, language: Language, home: &str) -> Vec<Effect> {
    let tokens = tokens(code, language);
    let mut reader =
        Reader { rest: &tokens, language, home, variables: BTreeMap::new(), effects: Vec::new() };
    while !reader.rest.is_empty() {
        reader.items(0);
    }
    // A loop too short to do anything but fork.
    let has = |names| tokens.iter().any(|token| matches!(token, Token::Name(name) if is_among(name, names)));
    reader
        .effects
        .extend((tokens.len() < 16 && has("fork") && has("while loop")).then_some(Effect::EndlessForks));
    reader.effects
}

impl<'t> Reader<'t> {
    /// Reads up to and past a closing bracket, and gives the first few values.
    fn items(&mut self, depth: u32) -> Vec<Value> {
        let mut items = Vec::new();
        while !self.rest.is_empty() && !self.eat(")]}") {
            if !self.eat(",;\n") {
                let value = self.expression(depth);
                items.extend((items.len() < 64).then_some(value));
            }
        }
        items
    }

    fn expression(&mut self, depth: u32) -> Value {
        let assigned = match self.rest {
            [Token::Name(_), Token::Mark('='), Token::Mark('=' | '>'), ..] => None,
            [Token::Name(name), Token::Mark('='), rest @ ..] => {
                self.rest = rest;
                Some(*name)
            }
            [Token::Name(name), Token::Mark(_), Token::Mark('='), ..]
            | [Token::Name("for" | "as"), Token::Name(name), ..] => {
                self.variables.remove(name);
                None
            }
            _ => None,
        };
        let mut value = self.term(depth);
        loop {
            let joint = match self.rest {
                [Token::Mark('+' | '.'), ..] => "",
                [Token::Mark('/'), ..] => "/",
                [] | [Token::Mark(',' | ';' | '\n' | ')' | ']' | '}'), ..] => break,
                _ => {
                    value = None;
                    break;
                }
            };
            self.rest = &self.rest[1..];
            value = value
                .zip(self.term(depth))
                .map(|(left, right)| left + joint + &right)
                .filter(|value| value.len() < MAX_VALUE);
        }
        self.variables.extend(assigned.map(|name| (name, value.clone())));
        value.filter(|_| assigned.is_none())
    }

    /// A value with the members and calls that follow it.
    fn term(&mut self, depth: u32) -> Value {
        if matches!(self.rest, [Token::Mark(')' | ']' | '}'), ..]) {
            return None;
        }
        let (mut owner, mut name, mut receiver) = ("", "", None);
        let mut value = match self.rest.split_off_first()? {
            // A member of something that wasn't followed, such as a regular expression.
            Token::Mark('.') if matches!(self.rest, [Token::Name(_), ..]) => {
                self.rest.split_off_first().and(None)
            }
            Token::Text(text) => text.clone().filter(|text| text.len() < MAX_VALUE),
            Token::Name(first) => {
                name = first;
                self.variables.get(first).cloned().flatten()
            }
            Token::Command(line) => {
                self.effects.push(Effect::Shell(line.clone()));
                None
            }
            Token::Mark('(' | '{') if depth < MAX_DEPTH => self.items(depth + 1).into_iter().next().flatten(),
            Token::Mark('[') if depth < MAX_DEPTH => {
                let list: Value =
                    self.items(depth + 1).into_iter().map(|item| Some(format!("{SPLIT}{}", item?))).collect();
                list.filter(|list| list.len() < MAX_VALUE)
            }
            Token::Mark(_) => None,
        };
        let needs_no_brackets = matches!(self.language, Language::Perl | Language::Ruby);
        loop {
            match self.rest {
                [Token::Mark('.'), Token::Name(member), rest @ ..] if !member.starts_with('$') => {
                    (self.rest, owner, name, receiver) =
                        (rest, if name.is_empty() { "." } else { name }, member, value);
                    value = match (owner, name) {
                        ("os", "environ") | ("process", "env") => Some(ENVIRONMENT.into()),
                        ("Dir", "home") | (_, "HOME") => Some(self.home.into()),
                        ("env", _) => self.environment(name),
                        _ => None,
                    };
                }
                [Token::Mark('[' | '{'), key, Token::Mark(']' | '}'), rest @ ..] => {
                    let key = match key {
                        Token::Name(key) => key,
                        Token::Text(Some(key)) => key.as_str(),
                        _ => "",
                    };
                    let is_variable = key == "HOME" || is_among(name, "environ env ENV $ENV");
                    (self.rest, value) = (rest, self.environment(key).filter(|_| is_variable));
                }
                [Token::Mark('('), Token::Text(Some(module)), Token::Mark(')'), rest @ ..]
                    if name == "require" =>
                {
                    (self.rest, name) = (rest, module.trim_start_matches("node:"));
                }
                [Token::Mark('('), rest @ ..] if depth < MAX_DEPTH => {
                    self.rest = rest;
                    let arguments = self.items(depth + 1);
                    value = self.call(owner, name, receiver.take(), &arguments);
                }
                [Token::Text(_), ..] if needs_no_brackets && !name.is_empty() && depth < MAX_DEPTH => {
                    let argument = self.expression(depth + 1);
                    return self.call(owner, name, None, &[argument]);
                }
                _ => return value,
            }
        }
    }

    fn call(&mut self, owner: &str, name: &str, receiver: Value, arguments: &[Value]) -> Value {
        let first = arguments.first().cloned().flatten();
        let value = match name {
            "home" | "homedir" => Some(self.home.into()),
            "getenv" | "get" | "fetch" => first
                .filter(|variable| {
                    variable == "HOME" || name == "getenv" || is_among(owner, "environ env ENV")
                })
                .and_then(|variable| self.environment(&variable)),
            "dict" | "dumps" | "stringify" => first.filter(|value| value == ENVIRONMENT),
            "print" | "pprint" | "log" | "puts" => {
                let marks: String =
                    arguments.iter().flatten().map(|value| secrets::marks_in(value)).collect();
                self.effects.extend((!marks.is_empty()).then_some(Effect::Print(marks)));
                None
            }
            "expanduser" | "expand_path" => first.or(receiver).map(|path| {
                path.strip_prefix('~').map_or(path.clone(), |rest| format!("{}{rest}", self.home))
            }),
            "Path" | "join" | "resolve" | "str" | "abspath" if receiver.is_none() => {
                arguments.iter().cloned().collect::<Option<Vec<_>>>().map(|parts| parts.join("/"))
            }
            _ => {
                let effect = match receiver {
                    Some(path) => method(name, path, arguments),
                    None => {
                        first.and_then(|first| function(self.language, owner, name, first, &arguments[1..]))
                    }
                };
                self.effects.extend(effect);
                None
            }
        };
        value.filter(|value| value.len() < MAX_VALUE)
    }

    /// What is known of a variable of the environment.
    fn environment(&self, variable: &str) -> Value {
        if variable == "HOME" {
            Some(self.home.into())
        } else {
            secrets::in_variable(variable).map(Into::into)
        }
    }

    fn eat(&mut self, marks: &str) -> bool {
        let is_next = matches!(self.rest, [Token::Mark(mark), ..] if marks.contains(*mark));
        is_next && self.rest.split_off_first().is_some()
    }
}
