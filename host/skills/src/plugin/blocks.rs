//! The shell blocks in a plugin's skills and commands, which an assistant runs as it loads them.
//!
//! Each becomes a command of Cordon's that gets the block in a quoted here-document. So the host's shell reads none of
//! it, nor the arguments that the assistant fills in, and the plugin's container runs it.

use std::sync::LazyLock;

use regex::Regex;

use crate::render::make_inert;

/// The fenced form, and the one within a line.
static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?ms)^[ \t]*```!\s*(.*?)\s*```|(?:^|[ \t])!`([^`]+)`").expect("it is valid")
});

/// How a block reaches the plugin's container.
pub struct Runner {
    /// It reads the block from its standard input.
    pub command: String,
    /// The word that ends a here-document. No plugin can know it in advance.
    pub end: String,
    /// Whether the assistant runs it as it loads the text. Otherwise the model is asked to.
    pub is_automatic: bool,
}

pub fn has_any(text: &str) -> bool {
    BLOCK.is_match(text)
}

/// Gives the text with its blocks confined, and with all else that an assistant would run or attach made inert.
pub fn confine(text: &str, Runner { command, end, is_automatic }: &Runner) -> String {
    let mut confined = String::new();
    let mut copied = 0;
    for found in BLOCK.captures_iter(text) {
        let whole = found.get_match();
        let script = make_inert(found.get(1).or(found.get(2)).map_or("", |script| script.as_str())).0;
        // The shell reads all of a subshell before it runs any. Claude Code would refuse a quote after a brace.
        let call = format!("{command} <<'{end}'\n( {script}\n) </dev/null\n{end}");
        confined += &make_inert(&text[copied..whole.start()]).0;
        // The spaces keep the plugin's own text from joining these marks into others.
        confined += &match (is_automatic, found.get(1)) {
            (true, Some(_)) => format!(" \n```!\n{call}\n``` "),
            (true, None) => format!(" !`{call}\n` "),
            (false, _) => format!(" (run this first, and use its output here)\n\n```sh\n{call}\n```\n "),
        };
        copied = whole.end();
    }
    confined + &make_inert(&text[copied..]).0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_cordons_command_is_left_for_the_host() {
        let runner = Runner { command: "cordon".into(), end: "END".into(), is_automatic: true };
        for (text, expected) in [
            ("Status: !`git status`.", "Status: !`cordon <<'END'\n( git status\n) </dev/null\nEND\n` ."),
            (
                "```!\n./go $ARGUMENTS\n```\n",
                " \n```!\ncordon <<'END'\n( ./go $ARGUMENTS\n) </dev/null\nEND\n``` \n",
            ),
            (" !`a```!\nb\n```", " !`cordon <<'END'\n( a\n) </dev/null\nEND\n` ``!\nb\n```"),
            ("```!\na !`b`\n```", " \n```!\ncordon <<'END'\n( a ! `b`\n) </dev/null\nEND\n``` "),
            ("x```!\nb\n``` and !$1`c`", "x``` !\nb\n``` and ! $1`c`"),
        ] {
            assert_eq!(confine(text, &runner), expected);
        }
    }
}
