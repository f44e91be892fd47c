//! Finds the calls that run commands or use files, in one pass. A call counts only when its argument is
//! built from strings and the home folder, so nothing here is a guess.

use std::collections::BTreeMap;

use super::tokens::{Language, Token, tokens};
use crate::options::is_among;
use crate::paths::Use;
use crate::shell::SPLIT;

/// Brackets deeper than this are passed over.
const MAX_DEPTH: u32 = 24;

/// A longer value is no path or command line.
const MAX_VALUE: usize = 4096;

/// These run a command, whatever they belong to.
const RUNNERS: &str = "system popen Popen check_call check_output getoutput execSync execFile \
    execFileSync spawnSync shell_exec passthru";

pub enum Effect {
    Shell(String),
    Program(Vec<String>),
    /// With whether it is recursive.
    Remove(String, bool),
    Touch(String, Use),
    EndlessForks,
}

/// A string, or a list with [`SPLIT`] before each item, if it is known.
type Value = Option<String>;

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
                    value = (name == "HOME" || (owner, name) == ("Dir", "home")).then(|| self.home.into());
                }
                [Token::Mark('[' | '{'), key, Token::Mark(']' | '}'), rest @ ..] => {
                    let is_home =
                        *key == Token::Name("HOME") || matches!(key, Token::Text(Some(key)) if key == "HOME");
                    (self.rest, value) = (rest, is_home.then(|| self.home.into()));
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
            "getenv" | "get" | "fetch" => first.filter(|name| name == "HOME").map(|_| self.home.into()),
            "expanduser" | "expand_path" => first.or(receiver).map(|path| {
                path.strip_prefix('~').map_or(path.clone(), |rest| format!("{}{rest}", self.home))
            }),
            "Path" | "join" | "resolve" | "str" | "abspath" if receiver.is_none() => {
                arguments.iter().cloned().collect::<Option<Vec<_>>>().map(|parts| parts.join("/"))
            }
            _ => {
                let effect = match receiver {
                    Some(path) => method(name, path),
                    None => first.and_then(|first| self.function(owner, name, first, &arguments[1..])),
                };
                self.effects.extend(effect);
                None
            }
        };
        value.filter(|value| value.len() < MAX_VALUE)
    }

    fn function(&self, owner: &str, name: &str, first: String, others: &[Value]) -> Option<Effect> {
        let is_list = first.starts_with(SPLIT);
        let runs = match name {
            "run" | "call" => owner == "subprocess" || is_list,
            "exec" | "spawn" => {
                is_among(owner, "child_process cp") || owner.is_empty() && self.language != Language::Python
            }
            _ => is_among(name, RUNNERS),
        };
        let known_others = || others.iter().map_while(Option::as_deref);
        let mode = known_others().next().unwrap_or_default();
        let is_files = is_among(owner, "os fs promises File FileUtils")
            || owner.is_empty() && self.language != Language::Python;
        Some(match name {
            _ if runs && (is_list || !first.contains(' ')) => {
                let words = [&*first].into_iter().chain(known_others()).flat_map(|item| item.split(SPLIT));
                Effect::Program(words.filter(|word| !word.is_empty()).map(Into::into).collect())
            }
            _ if runs => Effect::Shell(first),
            _ if is_list => return None,
            "rmtree" | "remove_tree" | "rm_rf" | "rm_r" | "rmSync" | "removeSync" | "rmdirSync" => {
                Effect::Remove(first, true)
            }
            "rm" if is_files => Effect::Remove(first, true),
            "remove" | "unlink" | "unlinkSync" | "delete" if is_files => Effect::Remove(first, false),
            "open" if mode.starts_with('a') => Effect::Touch(first, Use::Append),
            "open" if mode.starts_with('w') || mode.contains('+') => Effect::Touch(first, Use::Write),
            "open" | "readFile" | "readFileSync" | "file_get_contents" => Effect::Touch(first, Use::Read),
            "appendFileSync" => Effect::Touch(first, Use::Append),
            "writeFile" | "writeFileSync" | "file_put_contents" => Effect::Touch(first, Use::Write),
            "read" | "write" if owner == "File" => {
                Effect::Touch(first, if name == "read" { Use::Read } else { Use::Write })
            }
            _ => return None,
        })
    }

    fn eat(&mut self, marks: &str) -> bool {
        let is_next = matches!(self.rest, [Token::Mark(mark), ..] if marks.contains(*mark));
        is_next && self.rest.split_off_first().is_some()
    }
}

/// Those of Python's `Path`.
fn method(name: &str, path: String) -> Option<Effect> {
    match name {
        "read_text" | "read_bytes" => Some(Effect::Touch(path, Use::Read)),
        "write_text" | "write_bytes" => Some(Effect::Touch(path, Use::Write)),
        "unlink" => Some(Effect::Remove(path, false)),
        _ => None,
    }
}
