//! Turns what a program prints to its terminal into lines of plain text, and signs of what its shell is doing.

use std::fmt::Write;

use vte::{Params, Perform};

/// A line that never ends is broken here.
const MAX_LINE: usize = 16 << 10;

/// No line holds a control character but a tab, so these can start the log's other entries.
const SIGN: char = '\x01';
const WIPED: char = '\x02';

/// One line of the log.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Entry<'a> {
    Line(&'a str),
    /// It was on the screen, until it was written over.
    Wiped(&'a str),
    /// zsh or fish has made sure that its prompt starts a row.
    Prompting,
    /// Bracketed paste went on, as it does when a line editor waits.
    Editing,
    /// And off.
    Submitted,
    /// A shell said how its command ended.
    Status(i32),
    /// Output is missing here, and with a flood, so much that the screen shows nothing older.
    Gap {
        is_flood: bool,
    },
}

impl<'a> Entry<'a> {
    pub fn parse(line: &'a str) -> Self {
        match line.strip_prefix(SIGN) {
            Some("prompting") => Self::Prompting,
            Some("editing") => Self::Editing,
            Some("submitted") => Self::Submitted,
            Some(sign) => sign.parse().map_or(Self::Gap { is_flood: sign == "flood" }, Self::Status),
            None => line.strip_prefix(WIPED).map_or(Self::Line(line), Self::Wiped),
        }
    }

    pub fn write(self, log: &mut String) {
        let _ = match self {
            Self::Line(line) => writeln!(log, "{line}"),
            Self::Wiped(line) => writeln!(log, "{WIPED}{line}"),
            Self::Prompting => writeln!(log, "{SIGN}prompting"),
            Self::Editing => writeln!(log, "{SIGN}editing"),
            Self::Submitted => writeln!(log, "{SIGN}submitted"),
            Self::Status(status) => writeln!(log, "{SIGN}{status}"),
            Self::Gap { is_flood } => writeln!(log, "{SIGN}{}", if is_flood { "flood" } else { "gap" }),
        };
    }
}

#[derive(Default)]
pub struct Lines {
    pub log: String,
    pub width: usize,
    /// Whether the program has ever switched bracketed paste.
    pub has_signalled: bool,
    line: Vec<char>,
    /// In the whole line, however many rows it takes.
    column: usize,
    /// Whether the line has text that is not in the log yet.
    is_unlogged: bool,
    /// Whether the next line ending belongs to a line that is in the log already.
    has_ended_early: bool,
    /// Those shells draw their prompt before they switch bracketed paste on, and bash after.
    is_prompting: bool,
}

impl Lines {
    pub fn unfinished(&self) -> String {
        self.line.iter().collect()
    }

    /// Blanks what is on the line, which then counts as older than anything that follows.
    pub fn forget_line(&mut self) {
        self.line.clear();
        self.is_unlogged = false;
    }

    fn log_line(&mut self) {
        let start = self.log.len();
        self.log.extend(&self.line);
        self.log.truncate(start + self.log[start..].trim_end_matches(' ').len());
        self.log.push('\n');
        self.is_unlogged = false;
    }

    fn end_line(&mut self) {
        self.log_line();
        self.line.clear();
        self.column = 0;
    }

    fn before_wipe(&mut self) {
        if self.is_unlogged && self.line.iter().any(|c| *c != ' ') {
            self.log.push(WIPED);
            self.log_line();
        }
    }

    /// Output with no line ending is no part of the prompt that follows.
    fn end_output(&mut self) {
        if self.is_unlogged {
            self.log_line();
            self.forget_line();
        }
    }

    /// Before its prompt, such a shell prints a mark and a row's worth of spaces, which wrap only if the row was not empty.
    fn carriage_return(&mut self) {
        let spaces = self.line.iter().rev().take_while(|c| **c == ' ').count();
        if self.width > 8
            && spaces + 3 >= self.width
            && self.line.iter().rev().nth(spaces).is_some_and(|mark| "%#⏎¶".contains(*mark))
        {
            self.line.truncate(self.line.len() - spaces - 1);
            self.is_unlogged = self.line.iter().any(|c| *c != ' ');
            self.end_output();
            Entry::Prompting.write(&mut self.log);
            (self.line, self.column, self.is_prompting) = (Vec::new(), 0, true);
        }
        self.column = self.row_start();
    }

    fn row_start(&self) -> usize {
        self.column.saturating_sub(1) / self.width.max(1) * self.width.max(1)
    }
}

impl Perform for Lines {
    fn print(&mut self, c: char) {
        if c.is_control() && c != '\t' {
            return;
        }
        if self.column >= MAX_LINE {
            self.end_line();
        }
        if self.column == 0 {
            self.before_wipe();
        }
        if self.line.len() <= self.column {
            self.line.resize(self.column + 1, ' ');
        }
        self.line[self.column] = c;
        (self.column, self.is_unlogged) = (self.column + 1, true);
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' if std::mem::take(&mut self.has_ended_early) && self.line.is_empty() => {}
            b'\n' | 0x0b | 0x0c => self.end_line(),
            b'\r' => self.carriage_return(),
            0x08 => self.column = self.column.saturating_sub(1),
            b'\t' => self.print('\t'),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _: bool, action: char) {
        let first = params.iter().next().map_or(0, |param| usize::from(param[0]));
        let count = first.clamp(1, self.width.max(1));
        match (intermediates, action) {
            ([b'?'], 'h' | 'l') if params.iter().any(|param| param == [2004]) => {
                self.has_signalled = true;
                if action == 'h' && !self.is_prompting {
                    self.end_output();
                }
                self.is_prompting &= action == 'h';
                // zsh says this before it ends the command's line, and bash after.
                if action == 'l' && self.is_unlogged {
                    self.end_line();
                    self.has_ended_early = true;
                }
                if action == 'h' { Entry::Editing } else { Entry::Submitted }.write(&mut self.log);
            }
            ([], 'C') => self.column += count,
            ([], 'D') => self.column = self.column.saturating_sub(count),
            ([], 'G') => self.column = self.row_start() + count - 1,
            ([], 'K' | 'J') => {
                let kept = if first == 0 { self.column } else { self.row_start() };
                if kept < self.line.len() {
                    self.before_wipe();
                    self.line.truncate(kept);
                    self.is_unlogged = self.line.iter().any(|c| *c != ' ');
                }
            }
            ([], 'A' | 'B' | 'E' | 'F' | 'H' | 'f' | 'd') if !self.line.is_empty() => self.end_line(),
            _ => {}
        }
    }

    fn osc_dispatch(&mut self, params: &[&[u8]], _: bool) {
        if let [b"133", b"D", status, ..] = params
            && let Some(status) = str::from_utf8(status).ok().and_then(|status| status.parse().ok())
        {
            self.end_output();
            Entry::Status(status).write(&mut self.log);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Entry::*;
    use super::*;

    #[test]
    fn a_terminal_stream_becomes_lines() {
        let cases: [(&str, &[Entry], &str); 11] = [
            ("two\x1b[?2004h$ ", &[Line("two"), Editing], "   $ "),
            ("two%         \r \r$ \x1b[?2004h", &[Line("two"), Prompting, Editing], "$ "),
            ("ls\x1b[?2004l\r\r\na\r\n", &[Line("ls"), Submitted, Line("a")], ""),
            ("\x1b[31mré\x1b[0md\tx\r\n\r\n$ ", &[Line("réd\tx"), Line("")], "$ "),
            ("50%\r100%\r\n", &[Wiped("50%"), Line("100%")], ""),
            ("abc\r\x1b[Kx\x08y\x1b[2Cz\r\n", &[Wiped("abc"), Wiped("x"), Line("y  z")], ""),
            ("0123456789 \rab\r\n", &[Line("0123456789ab")], ""),
            (
                "0123456789 \r\x1b[K\x1b[?2004l\r\r\n",
                &[Wiped("0123456789"), Line("0123456789"), Submitted],
                "",
            ),
            ("a\x1b[5;1Hb", &[Line("a")], "b"),
            (
                "\x1b[?2004l\rx\r\n\x1b]133;D;7\x07\x1b[?2004h",
                &[Submitted, Line("x"), Status(7), Editing],
                "",
            ),
            ("\x01editing\u{9b}\r\n", &[Line("editing")], ""),
        ];
        for (printed, expected, unfinished) in cases {
            let (mut parser, mut lines) = (<vte::Parser>::default(), Lines { width: 10, ..Lines::default() });
            printed.bytes().for_each(|byte| parser.advance(&mut lines, &[byte]));
            assert_eq!(lines.log.lines().map(Entry::parse).collect::<Vec<_>>(), expected, "{printed:?}");
            assert_eq!(lines.unfinished(), unfinished);
        }
    }
}
