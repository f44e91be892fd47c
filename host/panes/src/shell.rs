//! Tells when a shell is at its prompt, and asks it how its last command ended.

use std::sync::LazyLock;

use unicode_width::UnicodeWidthStr;

use crate::facts::{Facts, RELAYED};
use crate::pane::Look;
use crate::tty::Tty;

const POSIX: [&str; 7] = ["sh", "bash", "zsh", "dash", "ash", "ksh", "mksh"];
const OTHERS: [&str; 7] = ["fish", "csh", "tcsh", "nu", "pwsh", "xonsh", RELAYED];

/// The variable in the question, by which its echo is known. No other output has it.
pub static QUESTION_WORD: LazyLock<String> =
    LazyLock::new(|| format!("cordon_{:06x}", uuid::Uuid::new_v4().as_fields().0 >> 8));

const PROMPT_ENDS: [char; 6] = ['$', '#', '%', '❯', '»', 'λ'];

/// What zsh shows while a command is incomplete. Other shells show only `>`.
const UNFINISHED: [&str; 22] = [
    "quote",
    "dquote",
    "bquote",
    "heredoc",
    "cmdsubst",
    "cmdand",
    "cmdor",
    "pipe",
    "subsh",
    "cursh",
    "function",
    "for",
    "while",
    "until",
    "if",
    "then",
    "else",
    "elif",
    "case",
    "braceparam",
    "math",
    "array",
];

pub fn is_shell(command: &str) -> bool {
    POSIX.contains(&command) || OTHERS.contains(&command)
}

/// A shell that runs a script has the same name. Only Linux tells them apart, and only on the host.
pub fn is_interactive(facts: &Facts) -> bool {
    let words = || {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", facts.pid)).ok()?;
        std::fs::read(format!("/proc/{}/cmdline", stat.rsplit(')').next()?.split(' ').nth(6)?)).ok()
    };
    let runs_script = |words: Vec<u8>| {
        let words: Vec<&[u8]> = words.split(|byte| *byte == 0).filter(|word| !word.is_empty()).collect();
        let takes_value =
            |word: &[u8]| [b"--rcfile".as_slice(), b"--init-file", b"-o", b"-O", b"-C"].contains(&word);
        words
            .windows(2)
            .any(|pair| !pair[1].starts_with(b"-") && !pair[1].starts_with(b"+") && !takes_value(pair[0]))
    };
    is_shell(&facts.command) && !words().is_some_and(runs_script)
}

/// Whether a shell waits for its first command. Until then, a row may hold what its start-up files print.
pub fn has_started(look: &Look) -> bool {
    let tty = Tty::at(&look.facts.tty);
    Prompt::of(look, tty, "").is_some()
        || !tty.reads_lines && !look.prompt.is_empty() && is_interactive(&look.facts)
}

/// What stands on a row after its prompt, if that can be told.
pub fn after_prompt(row: &str) -> Option<&str> {
    let (at, end) = row.char_indices().find(|(at, c)| {
        (PROMPT_ENDS.contains(c) || *c == '>') && row[at + c.len_utf8()..].starts_with(' ')
    })?;
    Some(row[at + end.len_utf8()..].trim_start())
}

/// A shell's prompt, as it was when a command was typed at it.
#[derive(Debug, Clone)]
pub struct Prompt {
    pub text: String,
    /// Whether a line editor reads at it.
    pub is_edited: bool,
    /// Whether the command may have the shell itself ask for a line.
    may_ask: bool,
}

/// What a shell that waits for input shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Showing {
    Prompt,
    /// Perhaps its prompt with someone's typing after it, or a command's question. Nothing may be typed there.
    Unsure,
    /// A question, an unfinished command, or nothing.
    Other,
}

/// Where a prompt begins on the screen.
#[derive(Debug, Clone, Copy, Default)]
pub struct Start {
    pub rows_above: usize,
    /// Output with no line ending stands before it.
    pub column: Option<usize>,
}

impl Prompt {
    /// `typed` is what stands on the line already.
    pub fn of(look: &Look, tty: Tty, typed: &str) -> Option<Self> {
        let text = look.prompt.strip_suffix(typed.trim_end()).unwrap_or(&look.prompt).trim_end();
        let fits = if tty.reads_lines {
            text.ends_with(PROMPT_ENDS) || text.ends_with('>')
        } else {
            !is_question(text)
        };
        (fits && !tty.has_unread && is_interactive(&look.facts)).then(|| Self {
            text: text.into(),
            is_edited: !tty.reads_lines,
            may_ask: false,
        })
    }

    pub fn taking(self, command: &str) -> Self {
        Self {
            may_ask: command
                .split(|c: char| c.is_whitespace() || ";&|({".contains(c))
                .any(|word| ["read", "vared", "select"].contains(&word)),
            ..self
        }
    }

    /// `has_signalled` is whether a line editor has said that it waits.
    pub fn showing(&self, look: &Look, has_signalled: bool) -> Showing {
        let tty = Tty::at(&look.facts.tty);
        match tty.reads_lines != self.is_edited && !tty.has_unread && is_interactive(&look.facts) {
            true => self.compare(&look.prompt, has_signalled),
            false => Showing::Other,
        }
    }

    fn compare(&self, now: &str, has_signalled: bool) -> Showing {
        let asks_for_more = now
            .strip_suffix('>')
            .is_some_and(|before| before.split_whitespace().all(|word| UNFINISHED.contains(&word)));
        let ends_alike = now.chars().last() == self.text.chars().last();
        let has_typing = after_prompt(&format!("{now} ")).is_some_and(|rest| !rest.is_empty()) && !ends_alike
            || now != self.text && now.starts_with(&self.text);
        let starts_alike = has_signalled && now.chars().next() == self.text.chars().next();
        let resembles = now.ends_with(&self.text) || ends_alike && now.ends_with(PROMPT_ENDS) || starts_alike;
        match now {
            _ if asks_for_more && now == self.text => Showing::Unsure,
            _ if is_question(now) || asks_for_more => Showing::Other,
            _ if now == self.text || resembles && !has_typing && !self.may_ask => Showing::Prompt,
            _ if has_signalled => Showing::Unsure,
            _ => Showing::Other,
        }
    }

    /// The column at which it stands now.
    pub fn column(&self, look: &Look, start: Start) -> usize {
        start
            .column
            .or_else(|| look.prompt.rfind(&self.text).map(|at| look.prompt[..at].width()))
            .unwrap_or(0)
    }

    /// A command that reports the last one's status as shells do by OSC 133, keeps it, and wipes itself off the screen.
    pub fn question(&self, look: &Look, start: Start) -> Option<String> {
        let (Facts { command, cursor, width, .. }, word, column) =
            (&look.facts, &*QUESTION_WORD, self.column(look, start) + 1);
        let spell = |rows: usize| {
            let print = format!("printf '\\033[{rows}A\\033[{column}G\\033[J\\033]133;D;%s\\007' ${word}");
            // With `&& :`, a failure doesn't end a shell that has `set -e`.
            let restore = format!("eval \"unset {word}; [ ${word} = 0 ] || (exit ${word})\" && :");
            match command.as_str() {
                "fish" => Some(format!(" set -l {word} $status; {print}; sh -c \"exit ${word}\"")),
                "bash" => Some(format!(
                    " {word}=$?; [[ $(history 1) = *{word}* ]] && history -d -1 2>&- || :; {print}; {restore}"
                )),
                name if POSIX.contains(&name) => Some(format!(" {word}=$?; {print}; {restore}")),
                _ => None,
            }
        };
        spell(start.rows_above + (cursor.0 + spell(1)?.len()).div_ceil(*width.max(&1)))
    }
}

fn is_question(line: &str) -> bool {
    line.is_empty() || line.ends_with([':', '?', ']'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_prompt_is_taken_for_one() {
        use Showing::{Other, Prompt as Back, Unsure};
        for (before, command, now, has_signalled, expected) in [
            ("ada@box:~$", "cd /tmp", "ada@box:/tmp$", false, Back),
            ("$", "printf", "no newline$", false, Back),
            ("➜  app git:(main)", "cd", "➜  tmp", true, Back),
            ("ada ~>", "cd", "ada /tmp>", true, Back),
            ("$", "ls", "$ git commit", true, Unsure),
            ("ada@box:~$", "cd /tmp", "ada@box:/tmp$ git", true, Unsure),
            ("$", "ask", "Name>", true, Unsure),
            (">", "ls", ">", true, Unsure),
            ("#", "printf 'issue #'; read n", "issue #", false, Other),
            ("$", "ls", "", true, Other),
            ("$", "echo '", ">", true, Other),
            ("box%", "for", "for dquote>", true, Other),
            ("$", "ask", "Go on? [y/N]", true, Other),
            ("$", "loop", "50%", false, Other),
        ] {
            let prompt = Prompt { text: before.into(), is_edited: true, may_ask: false }.taking(command);
            assert_eq!(prompt.compare(now, has_signalled), expected, "{before} {now}");
        }
    }
}
