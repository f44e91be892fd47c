//! Tells when a shell is at its prompt, and asks it how its last command ended.

use unicode_width::UnicodeWidthStr;

use crate::pane::{Facts, Look};
use crate::tty::Tty;

const POSIX: [&str; 7] = ["sh", "bash", "zsh", "dash", "ash", "ksh", "mksh"];
const OTHERS: [&str; 6] = ["fish", "csh", "tcsh", "nu", "pwsh", "xonsh"];

/// In the question, so that its echo is known.
pub const QUESTION_WORD: &str = "cordon_status";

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

/// A shell's prompt, as it was when a command was typed at it.
#[derive(Debug, Clone)]
pub struct Prompt {
    pub text: String,
    /// Whether a line editor reads at it.
    pub is_edited: bool,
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
        (fits && !tty.has_unread && is_interactive(&look.facts))
            .then(|| Self { text: text.into(), is_edited: !tty.reads_lines })
    }

    /// `has_signalled` is whether a line editor has said that it waits.
    pub fn is_back(&self, look: &Look, has_signalled: bool) -> bool {
        let tty = Tty::at(&look.facts.tty);
        self.resembles(&look.prompt, has_signalled)
            && tty.reads_lines != self.is_edited
            && !tty.has_unread
            && is_interactive(&look.facts)
    }

    /// Typing at anything else would answer a command's question, or go on with an unfinished one.
    fn resembles(&self, now: &str, has_signalled: bool) -> bool {
        let asks_for_more = now
            .strip_suffix('>')
            .is_some_and(|before| before.split_whitespace().all(|word| UNFINISHED.contains(&word)));
        let ends_alike = now.ends_with(PROMPT_ENDS) && now.chars().last() == self.text.chars().last();
        !is_question(now) && !asks_for_more && (now.ends_with(&self.text) || ends_alike || has_signalled)
    }

    /// A command that reports the last one's status as shells do by OSC 133, keeps it, and wipes itself off the screen.
    pub fn question(
        &self,
        Look { facts: Facts { command, cursor, width, .. }, prompt, .. }: &Look,
    ) -> Option<String> {
        // Output with no line ending stands before the prompt, and stays.
        let column = 1 + prompt.rfind(&self.text).map_or(0, |start| prompt[..start].width());
        let spell = |rows: usize| {
            let print =
                format!("printf '\\033[{rows}A\\033[{column}G\\033[J\\033]133;D;%s\\007' ${QUESTION_WORD}");
            match command.as_str() {
                "fish" => {
                    Some(format!(" set -l {QUESTION_WORD} $status; {print}; sh -c \"exit ${QUESTION_WORD}\""))
                }
                name if POSIX.contains(&name) => {
                    Some(format!(" ({QUESTION_WORD}=$?; {print}; exit ${QUESTION_WORD})"))
                }
                _ => None,
            }
        };
        spell((cursor.0 + spell(1)?.len()).div_ceil(*width.max(&1)))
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
        for (before, now, has_signalled, expected) in [
            ("ada@box:~$", "ada@box:/tmp$", false, true),
            ("$", "no newline$", false, true),
            ("➜  app git:(main)", "➜  tmp", true, true),
            ("ada ~>", "ada /tmp>", true, true),
            ("$", "", true, false),
            ("$", ">", true, false),
            ("box%", "for dquote>", true, false),
            ("$", "Name:", true, false),
            ("$", "Go on? [y/N]", true, false),
            ("$", "50%", false, false),
            ("$", "name>", false, false),
        ] {
            assert_eq!(
                Prompt { text: before.into(), is_edited: true }.resembles(now, has_signalled),
                expected,
                "{before} {now}"
            );
        }
    }
}
