//! Expands words. Substitutions in them are live, so each is judged on the way.

use cordon_shell::syntax::{Parameter, Part, Word};

use super::{REVISION, SPLIT, Scope, UNKNOWN, unknown};
use crate::judge::Judge;
use crate::options::{is_among, is_one_of};
use crate::paths::glob;
use crate::secrets;

// These stand for the unquoted characters, so that quoted ones and those in values mean nothing.
const OPEN: char = '\u{fdd3}';
const COMMA: char = '\u{fdd4}';
const CLOSE: char = '\u{fdd5}';
const TILDE: char = '\u{fdd6}';

/// Trimming tries every place in a value, so only values as short as paths are trimmed.
const MAX_TRIMMED: usize = 256;

impl Judge<'_> {
    /// The arguments that a word becomes.
    pub(super) fn fields(&mut self, word: &Word, scope: &mut Scope) -> Vec<String> {
        let may_be_empty = word.iter().any(|part| match part {
            Part::Parameter { parameter, is_quoted } => {
                *is_quoted && parameter.name != "@" && parameter.index != "@"
            }
            Part::Substitution { is_quoted, .. } => *is_quoted,
            _ => true,
        });
        let mut fields = Vec::new();
        let mut waiting = vec![self.expand(word, scope, true)];
        while let Some(text) = waiting.pop() {
            let braces =
                text.split_once(CLOSE).and_then(|(start, end)| Some((start.rsplit_once(OPEN)?, end)));
            let Some(((start, inside), end)) = braces else {
                let kept =
                    text.split(SPLIT).filter(|field| !field.is_empty() || text.is_empty() && may_be_empty);
                fields.extend(kept.map(|field| self.finish_field(field, scope)));
                continue;
            };
            for member in members(inside).iter().rev() {
                if !self.spend(text.len() + 50) {
                    return vec![unknown()];
                }
                waiting.push(format!("{start}{member}{end}"));
            }
        }
        fields
    }

    /// A word that is not split, as after a redirection.
    pub(super) fn text(&mut self, word: &Word, scope: &mut Scope) -> String {
        let text = self.assignment(word, scope);
        if text.contains(SPLIT) { text.replace(SPLIT, " ") } else { text }
    }

    /// As [`Judge::text`], but an array keeps its items apart.
    pub(super) fn assignment(&mut self, word: &Word, scope: &mut Scope) -> String {
        let text = self.expand(word, scope, false);
        self.finish_field(&text, scope)
    }

    fn expand(&mut self, word: &Word, scope: &mut Scope, splits: bool) -> String {
        let mut text = String::new();
        for part in word {
            let start = text.len();
            let split = |value: &str, is_quoted: bool| match splits && !is_quoted {
                true => value.replace([' ', '\t', '\n'], SPLIT),
                false => value.to_owned(),
            };
            match part {
                Part::Bare(bare) => text.extend(bare.chars().map(mark)),
                Part::Quoted(quoted) => text += quoted,
                Part::Parameter { parameter, is_quoted } => {
                    text += &split(&self.parameter(parameter, scope), *is_quoted)
                }
                Part::Substitution { script, is_quoted } => {
                    let output = self.subshell(scope, |judge, scope| judge.list(script, scope, &unknown()));
                    text += &split(output.trim_end_matches('\n'), *is_quoted);
                }
                Part::Process(script) => {
                    let output = self.subshell(scope, |judge, scope| judge.list(script, scope, &unknown()));
                    text += &format!("/dev/fd/{}", self.state.written.len() + 60);
                    self.remember(&text[start..], &output, false);
                }
                Part::Arithmetic(expression) => {
                    self.deeper(|judge| judge.expand(expression, scope, false));
                    text.push('1');
                }
                Part::Array(items) => {
                    for field in items.iter().flat_map(|item| self.fields(item, scope)) {
                        text.extend([SPLIT, &field]);
                    }
                }
            }
            if !self.spend(text.len() - start + 1) {
                return unknown();
            }
        }
        text
    }

    /// Expands a `~` at the start or after `=`, and turns the other marks back into their characters.
    fn finish_field(&self, field: &str, scope: &Scope) -> String {
        if !field.contains([OPEN, COMMA, CLOSE, TILDE]) {
            return field.into();
        }
        let tilde = field.split_once(TILDE).filter(|(before, _)| before.is_empty() || before.ends_with('='));
        let Some((before, after)) = tilde else { return field.chars().map(unmark).collect() };
        let (user, rest) = after.split_at(after.find(['/', ':']).unwrap_or(after.len()));
        let folder = match user {
            "" => scope.get_or_unknown("HOME"),
            "+" => scope.get_or_unknown("PWD"),
            "-" => scope.get_or_unknown("OLDPWD"),
            "root" => "/root".into(),
            _ if user.chars().all(char::is_alphanumeric) => {
                self.place.home.with_file_name(user).to_string_lossy().into()
            }
            _ => format!("~{user}"),
        };
        [before, &folder, rest].concat().chars().map(unmark).collect()
    }

    fn parameter(&mut self, parameter: &Parameter, scope: &mut Scope) -> String {
        let Parameter { name, operator, operand, .. } = parameter;
        // With `${!name}`, the variable that is read is the one whose name this one holds.
        let target = parameter.is_indirect.then(|| scope.get(name)).flatten();
        let name = target.as_deref().filter(|target| self.spend(target.len())).unwrap_or(name);
        let value = value(parameter, scope).filter(|value| self.spend(value.len() / 8));
        let is_whole = matches!(operator.trim_start_matches(':'), "" | "-" | "=" | "?");
        if let Some(mark) = secrets::in_variable(name).filter(|_| is_whole && value.is_none()) {
            self.deeper(|judge| judge.text(operand, scope));
            self.state.secret_source = format!("${}", &name[..name.floor_char_boundary(100)]);
            return mark.into();
        }
        if operator.is_empty() {
            return value.filter(|value| *value != unknown()).unwrap_or_else(|| guess(name));
        }
        let operand = self.deeper(|judge| judge.text(operand, scope));
        let is_set = |value: &String| !value.is_empty() || !operator.starts_with(':');
        match (operator.trim_start_matches(':'), value) {
            ("-" | "=" | "?", Some(value)) if is_set(&value) => value,
            ("-", value) if value.is_some() || !operand.is_empty() => operand,
            ("=", _) if !operand.is_empty() => {
                scope.set(name, &operand);
                operand
            }
            ("+", Some(value)) if !is_set(&value) => String::new(),
            ("+", _) => operand,
            ("%" | "%%" | "#" | "##", Some(value))
                if value.len() < MAX_TRIMMED
                    && !operand.contains(UNKNOWN)
                    && self.spend(value.len() * operand.len()) =>
            {
                trimmed(&value, operator, &operand).into()
            }
            _ => unknown(),
        }
    }
}

/// What its name says of a variable whose value is not known.
fn guess(name: &str) -> String {
    let is_revision = |word: &str| is_among(word, "branch ref rev revision sha commit tag version");
    match name {
        // As in `/tmp`, a part may go but not all, which would be all of `/` if the variable were unset.
        "CARGO_TARGET_DIR" | "RUNNER_TEMP" => "/tmp/".into(),
        _ if name.to_lowercase().split('_').any(is_revision) => REVISION.into(),
        // The usual port tells a data store's address from that of any other API.
        _ if is_one_of(name, "ES_URL|ES_HOST|ELASTIC*_URL|ELASTIC*_HOST|OPENSEARCH*_URL") => {
            format!("{UNKNOWN}:9200")
        }
        "QDRANT_URL" => format!("{UNKNOWN}:6333"),
        "COUCH_URL" | "COUCHDB_URL" => format!("{UNKNOWN}:5984"),
        _ => unknown(),
    }
}

fn value(parameter: &Parameter, scope: &Scope) -> Option<String> {
    let target = if parameter.is_indirect { Some(scope.get(&parameter.name)?) } else { None };
    let name = target.as_deref().unwrap_or(&parameter.name);
    let item = |array: &str, index: usize| match array.split(SPLIT).nth(index) {
        None if array.contains(UNKNOWN) => None,
        item => Some(item.unwrap_or_default().to_owned()),
    };
    match (name, name.parse::<usize>(), parameter.index.parse()) {
        ("#" | "?" | "$" | "!", ..) => Some("1".into()),
        ("*", ..) => Some(scope.get("@")?.replace(SPLIT, " ")),
        (_, Ok(position @ 1..), _) => item(&scope.get("@")?, position - 1),
        (_, _, Ok(index)) => item(&scope.get(name)?, index),
        _ => match parameter.index.as_str() {
            "" | "@" => Some(scope.get(name)?.to_string()),
            "*" => Some(scope.get(name)?.replace(SPLIT, " ")),
            _ => None,
        },
    }
}

fn trimmed<'v>(value: &'v str, operator: &str, pattern: &str) -> &'v str {
    let from_end = operator.starts_with('%');
    let mut places = (0..=value.len()).filter_map(|at| {
        let (start, end) = value.split_at_checked(at)?;
        let (cut, kept) = if from_end { (end, start) } else { (start, end) };
        glob::matches(pattern, cut).then_some(kept)
    });
    if matches!(operator, "%" | "##") { places.next_back() } else { places.next() }.unwrap_or(value)
}

/// A range stands for its first value, since the others differ from it in nothing that matters here.
fn members(inside: &str) -> Vec<String> {
    match inside.split_once("..") {
        _ if inside.contains(COMMA) => inside.split(COMMA).map(Into::into).collect(),
        Some((first, _)) if first.len() == 1 || first.parse::<i64>().is_ok() => vec![first.into()],
        _ => vec![format!("{{{inside}}}")],
    }
}

fn mark(c: char) -> char {
    match c {
        '{' => OPEN,
        ',' => COMMA,
        '}' => CLOSE,
        '~' => TILDE,
        _ => c,
    }
}

fn unmark(c: char) -> char {
    match c {
        OPEN => '{',
        COMMA => ',',
        CLOSE => '}',
        TILDE => '~',
        _ => c,
    }
}
