//! What one wait has seen: the output that counts, and what matched in it.

use std::sync::Arc;

use cordon_protocol::automation::MAX_TEXT;
use cordon_protocol::automation::wait::{Outcome, Waited};
use regex::Regex;

use super::Old;
use crate::output::{Echo, Entry, Sent};
use crate::pane::tail;
use crate::shell::{QUESTION_WORD, Start};

#[derive(Default)]
pub struct Transcript {
    pattern: Option<Regex>,
    sent: Option<Arc<Sent>>,
    echo: Option<Echo>,
    /// The end of all that counts, for a pattern that spans lines.
    window: String,
    output: String,
    unfinished: String,
    is_truncated: bool,
    has_gap: bool,
    has_flood: bool,
    /// Whether the command's own line has ended.
    has_begun: bool,
    /// Whether the output's end was reached. What follows is the prompt, or another command's.
    is_closed: bool,
    /// Whether the shell has taken another command since.
    has_moved_on: bool,
    is_being_asked: bool,
    /// Some while the shell draws its prompt, which is no output.
    drawing: Option<Start>,
    /// Whether a shell was in the pane's foreground when the entries now being added were read.
    pub is_at_shell: bool,
    /// Whether nothing has been printed for a moment.
    pub is_settled: bool,
    pub counts_prompt: bool,
    pub old: Old,
    pub is_editing: bool,
    pub is_finished: bool,
    pub matched: Option<String>,
    pub exit_status: Option<i32>,
}

impl Transcript {
    pub fn new(pattern: Option<Regex>, sent: Option<Arc<Sent>>, is_past_echo: bool) -> Self {
        Self {
            echo: sent.as_ref().and_then(|sent| sent.echo.clone()).filter(|_| !is_past_echo),
            has_begun: is_past_echo,
            pattern,
            sent,
            ..Self::default()
        }
    }

    fn prompt(&self) -> Option<&str> {
        Some(&self.sent.as_ref()?.prompt.as_ref()?.text)
    }

    /// Says whether anything was new.
    pub fn add(&mut self, mut position: u64, entries: &str, unfinished: Option<String>) -> bool {
        let next_send = self.prompt().and(self.sent.as_ref()).and_then(|sent| sent.next.get().copied());
        for line in entries.lines() {
            if next_send.is_some_and(|next| position >= next) && self.is_editing {
                self.has_moved_on = true;
            }
            position += line.len() as u64 + 1;
            self.add_entry(Entry::parse(line), next_send == Some(position));
        }
        self.match_window();
        let unfinished = unfinished.unwrap_or_default();
        std::mem::replace(&mut self.unfinished, unfinished) != self.unfinished || !entries.is_empty()
    }

    fn add_entry(&mut self, entry: Entry, precedes_send: bool) {
        match entry {
            Entry::Line(line) | Entry::Wiped(line) if line.contains(&*QUESTION_WORD) => {
                self.add_last_words(line.split(&*QUESTION_WORD).next().unwrap_or_default());
                self.is_being_asked = true;
            }
            Entry::Line(_) | Entry::Wiped(_) if self.is_being_asked => {}
            Entry::Wiped(line)
                if precedes_send && self.prompt().is_some_and(|prompt| line.ends_with(prompt)) =>
            {
                self.add_last_words(line);
                self.has_moved_on = true;
            }
            Entry::Line(line) if let Some(start) = &mut self.drawing => {
                start.column.get_or_insert(indent(line));
                start.rows_above += 1;
            }
            Entry::Wiped(_) if self.drawing.is_some() => {}
            Entry::Line(line) | Entry::Wiped(line) if self.is_editing && self.old.is_echo(line) => {}
            Entry::Prompting => self.begin_prompt(),
            Entry::Line(line) => {
                let is_echo = self.echo.as_mut().is_some_and(|echo| echo.takes(line));
                // Enter by itself ends the line of what an earlier send typed.
                if !is_echo && (self.has_begun || !line.is_empty()) {
                    push_line(&mut self.window, line);
                    if !self.is_closed && !self.has_moved_on {
                        push_line(&mut self.output, line);
                    }
                }
                self.has_begun = true;
            }
            Entry::Wiped(line) if self.echo.as_ref().is_some_and(|echo| echo.would_take(line)) => {}
            Entry::Wiped(line) => push_line(&mut self.window, line),
            Entry::Editing => {
                self.is_editing = true;
                self.begin_prompt();
                // A shell shows again what was typed ahead of its prompt.
                self.echo.iter_mut().for_each(|echo| echo.repeats = true);
            }
            Entry::Submitted => {
                (self.is_editing, self.drawing) = (false, None);
                self.echo.iter_mut().for_each(|echo| echo.repeats = false);
            }
            Entry::Status(status) => {
                self.is_being_asked = false;
                if self.prompt().is_some() && self.has_begun && !self.has_moved_on {
                    self.exit_status.get_or_insert(status);
                    self.is_closed = true;
                }
            }
            Entry::Gap { is_flood } => {
                (self.has_gap, self.has_begun, self.echo, self.is_being_asked) = (true, true, None, false);
                self.has_flood |= is_flood;
            }
        }
    }

    /// Any other program may have a line editor too.
    fn begin_prompt(&mut self) {
        if self.has_begun
            && !self.counts_prompt
            && self.prompt().is_some()
            && (self.is_at_shell || self.sent.iter().any(|sent| sent.next.get().is_some()))
        {
            self.drawing.get_or_insert_default();
        }
    }

    pub fn prompt_start(&self) -> Start {
        self.drawing.map_or_else(Start::default, |start| Start {
            column: start.column.or(Some(indent(&self.unfinished))),
            ..start
        })
    }

    /// Where the shell gives no sign, output with no line ending shares its line with the prompt.
    fn add_last_words(&mut self, line: &str) {
        let words = self.prompt().and_then(|prompt| Some(line[..line.rfind(prompt)?].to_owned()));
        if let Some(words) = words.filter(|words| {
            !words.trim().is_empty()
                && self.drawing.is_none()
                && !self.is_closed
                && !self.is_being_asked
                && !self.has_moved_on
        }) {
            push_line(&mut self.window, &words);
            self.output += &words;
        }
        self.is_closed = true;
    }

    pub fn add_screen(&mut self, screen: &str, lines: usize) {
        let all: Vec<&str> = screen.trim_end().lines().collect();
        for line in &all[all.len().saturating_sub(lines)..] {
            push_line(&mut self.window, line.trim_end());
            push_line(&mut self.output, line.trim_end());
        }
        self.match_window();
    }

    fn match_window(&mut self) {
        self.find(self.window.len().saturating_sub(1));
        self.window.drain(..self.window.len() - whole_lines(&self.window).len());
        let surplus = self.output.len() - tail(&self.output, MAX_TEXT).len();
        self.output.drain(..surplus);
        self.is_truncated |= surplus > 0;
    }

    fn find(&mut self, end: usize) {
        if let Some(pattern) =
            self.pattern.as_ref().filter(|_| self.matched.is_none() && !self.window.is_empty())
        {
            self.matched =
                pattern.find(&self.window[..end]).map(|found| tail(found.as_str(), MAX_TEXT).into());
        }
    }

    fn counts_unfinished(&self) -> bool {
        let line = &self.unfinished;
        let is_echo = self.echo.as_ref().is_some_and(|echo| echo.would_take(line));
        !(line.trim().is_empty()
            || is_echo
            || self.is_editing && self.old.is_echo(line)
            || self.drawing.is_some()
            || self.is_being_asked
            || line.contains(&*QUESTION_WORD))
    }

    pub fn match_unfinished(&mut self) {
        if self.counts_unfinished() {
            let length = self.window.len();
            self.window += &self.unfinished;
            // With and without the spaces at its end, which a shell may add to a prompt that fills its row.
            self.find(self.window.len());
            self.find(length + self.unfinished.trim_end().len());
            self.window.truncate(length);
        }
    }

    pub fn forget_match(&mut self) {
        self.matched = None;
        self.window.clear();
    }

    pub fn take_flood(&mut self) -> bool {
        std::mem::take(&mut self.has_flood)
    }

    pub fn may_be_at_prompt(&self) -> bool {
        self.has_begun && (self.is_editing || self.has_gap || !self.unfinished.trim().is_empty())
    }

    pub fn is_superseded(&self) -> bool {
        self.has_moved_on
    }

    pub fn resume(&mut self) {
        (self.exit_status, self.is_closed) = (None, false);
    }

    pub fn finish(&mut self) {
        (self.is_finished, self.is_closed) = (true, true);
    }

    /// A match comes before any other outcome.
    pub fn end(mut self, outcome: Outcome) -> Waited {
        if !self.is_closed && self.counts_unfinished() {
            self.output += self.unfinished.trim_end();
        }
        let output = tail(&self.output, MAX_TEXT);
        Waited {
            outcome: if self.matched.is_some() { Outcome::Matched } else { outcome },
            truncated: self.is_truncated || output.len() < self.output.len(),
            output: output.into(),
            matched: self.matched,
            exit_status: self.exit_status,
            gap: self.has_gap,
        }
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn push_line(text: &mut String, line: &str) {
    text.push_str(line);
    text.push('\n');
}

/// The end of a text, from the start of a line, so that `^` matches nowhere else.
fn whole_lines(text: &str) -> &str {
    match tail(text, MAX_TEXT) {
        end if end.len() == text.len() => end,
        end => end.split_once('\n').map_or("", |(_, rest)| rest),
    }
}
