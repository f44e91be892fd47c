//! One command: its assignments, its redirections, and the function or program that it names.

use cordon_shell::syntax::{Command, Part, Redirect, Word};

use super::{Call, SPLIT, Scope, UNKNOWN, unknown};
use crate::judge::Judge;
use crate::options::{is_among, is_one_of};
use crate::paths::{Use, normal};
use crate::patterns::Line;
use crate::programs::{self, Run};
use crate::rules::FORK_BOMB;

impl Judge<'_> {
    pub(super) fn simple(
        &mut self,
        written: &[Word],
        redirects: &[Redirect],
        scope: &mut Scope,
        input: &str,
        line: &mut Line,
    ) -> String {
        let (assignments, written) =
            written.split_at(written.iter().take_while(|word| is_assignment(word)).count());
        let declares = written.first().is_some_and(is_declaration);
        let mut outputs = self.each_choice(scope, |judge, scope| {
            let mut words = Vec::new();
            for word in written {
                match declares && is_assignment(word) {
                    true => words.push(judge.assignment(word, scope)),
                    false => words.extend(judge.fields(word, scope)),
                }
            }
            let mut assigned = Vec::new();
            let output = judge.redirected(redirects, &words, scope, input, line, |judge, scope, input| {
                judge.assigning(assignments, &mut assigned, &words, scope, input)
            });
            line.put_in_front(&assigned, judge.patterns);
            output
        });
        outputs.dedup();
        if outputs.len() == 1 { outputs.remove(0) } else { outputs.concat() }
    }

    /// Assignments in front of a command hold for that command alone.
    fn assigning(
        &mut self,
        assignments: &[Word],
        expanded: &mut Vec<String>,
        words: &[String],
        scope: &mut Scope,
        input: &str,
    ) -> String {
        let mut names = Vec::new();
        let (output, changes) = scope.apart(|scope| {
            for word in assignments {
                let assignment = self.assignment(word, scope);
                names.extend(self.assign(&assignment, scope).filter(|_| !words.is_empty()));
                expanded.push(assignment);
            }
            match words.first().map(|name| scope.function(name)) {
                None => String::new(),
                Some(Some(body)) => self.call(&body, words, scope, input),
                Some(None) => programs::run(self, Run { words, scope, input }),
            }
        });
        scope.merge(vec![changes.without(names.iter().map(String::as_str))]);
        output
    }

    /// Carries out an expanded `NAME=VALUE`, and gives the name.
    pub fn assign(&mut self, assignment: &str, scope: &mut Scope) -> Option<String> {
        let (target, value) = assignment.split_once('=')?;
        let name = target.split(['[', '+']).next()?;
        match scope.get(name).filter(|before| name != target && self.spend(before.len())) {
            Some(before) if target.ends_with(']') => scope.set(name, &format!("{before}{SPLIT}{value}")),
            Some(before) => scope.set(name, format!("{before}{value}").trim_start_matches(SPLIT)),
            None => scope.set(name, value.trim_start_matches(SPLIT)),
        }
        Some(name.into())
    }

    fn call(&mut self, body: &Command, words: &[String], scope: &mut Scope, input: &str) -> String {
        if let Some(running) = self.state.calls.iter().find(|call| call.words[0] == words[0]) {
            // One that walks a tree passes itself something new.
            let is_endless = running.words == words && !words.iter().any(|word| word.contains(UNKNOWN));
            self.flag_if(is_endless && self.state.forks > running.forks, FORK_BOMB);
            return unknown();
        }
        self.state.calls.push(Call {
            words: words.into(),
            forks: self.state.forks,
            locals: vec!["@".into()],
        });
        let (output, changes) = scope.apart(|scope| {
            scope.set_array("@", &words[1..]);
            self.with_traps(scope, |judge, scope| judge.command(body, scope, input, &mut Line::default()))
        });
        let locals = self.state.calls.pop().map(|call| call.locals).unwrap_or_default();
        scope.merge(vec![changes.without(locals.iter().map(String::as_str))]);
        output
    }

    pub(super) fn redirected(
        &mut self,
        redirects: &[Redirect],
        words: &[String],
        scope: &mut Scope,
        input: &str,
        line: &mut Line,
        run: impl FnOnce(&mut Self, &mut Scope, &str) -> String,
    ) -> String {
        let mut redirected_input = None;
        let mut destination = None;
        let mut is_shown = false;
        line.push(words, self.patterns);
        for redirect in redirects {
            let (word, operator, used) = match redirect {
                Redirect::Read(word) => (word, "<", Use::Read),
                Redirect::Write { target, appends: true, .. } => (target, ">>", Use::Append),
                Redirect::Write { target, .. } => (target, ">", Use::Write),
                Redirect::Text(word) => {
                    redirected_input = Some(self.text(word, scope) + "\n");
                    continue;
                }
                Redirect::Heredoc(body) => {
                    redirected_input = body.get().map(|body| self.text(body, scope));
                    continue;
                }
            };
            let target = self.text(word, scope);
            let path = if target.is_empty() { "/dev/null".into() } else { scope.path(&target) };
            if !target.is_empty() {
                self.set_subject(words.iter().map(String::as_str).chain([operator, &target]));
                line.redirect(operator, &target);
                self.touch(&path, used);
                if operator == ">" {
                    self.overwritten(&path);
                }
            }
            match redirect {
                Redirect::Write { is_stdout: true, appends, .. } => {
                    // An empty target is another descriptor, as in `>&2`.
                    is_shown = target.is_empty() || is_among(&path, "/dev/stderr /dev/stdout /dev/tty");
                    destination = Some((path, *appends));
                }
                Redirect::Read(_) => redirected_input = Some(self.content(&path)),
                _ => {}
            }
        }
        self.set_subject(words.iter().map(String::as_str));
        let output = run(self, scope, redirected_input.as_deref().unwrap_or(input));
        if is_shown {
            self.prints(&output);
        }
        match destination {
            // Bash opens a connection for such a path.
            Some((path, _)) if is_one_of(&path, "/dev/tcp/*|/dev/udp/*") => {
                if !is_one_of(&path, "*/localhost/*|*/127.0.0.1/*") {
                    self.sends(&output);
                }
            }
            Some((path, appends)) => self.remember(&path, &output, appends),
            None if words.is_empty() && output.is_empty() => return redirected_input.unwrap_or_default(),
            None => return output,
        }
        String::new()
    }

    /// What a file holds, if this call wrote it or its name tells.
    pub fn content(&mut self, path: &str) -> String {
        if !self.spend(path.len()) {
            return unknown();
        }
        let path = normal(path);
        let text = self.state.written.get(&path).cloned().filter(|text| self.spend(text.len()));
        match (text, self.secret_in_file(&path)) {
            (Some(text), secret) => text + &secret.unwrap_or_default(),
            (None, secret) => secret.unwrap_or_else(unknown),
        }
    }

    pub fn remember(&mut self, path: &str, text: &str, appends: bool) {
        if path != "/dev/null" && self.spend(text.len()) {
            let content = self.state.written.entry(normal(path)).or_default();
            content.truncate(if appends { content.len() } else { 0 });
            *content += text;
        }
    }
}

fn is_declaration(word: &Word) -> bool {
    matches!(&word[..], [Part::Bare(name)] if is_among(name, programs::DECLARATIONS))
}

fn is_assignment(word: &Word) -> bool {
    let Some(Part::Bare(text)) = word.first() else { return false };
    let after = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    after.len() < text.len()
        && (after.starts_with('=')
            || after.starts_with("+=")
            || after.starts_with('[') && after.contains("]="))
}
