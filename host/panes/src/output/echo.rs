//! Tells the echo of a send from what the program printed.
//!
//! An echo may follow a prompt, be wrapped, or stand in a frame, so only letters and digits are compared.

/// A shorter piece of a line, alone, is as likely to be an answer.
const TELLING: usize = 16;

/// How far from a line's end a short echo may start, in characters.
const MAX_FRAME: usize = 400;

#[derive(Debug, Clone)]
pub struct Echo {
    sent: String,
    /// Where each of its lines ends.
    ends: Vec<usize>,
    /// How much of it has been echoed.
    seen: usize,
    has_letters: bool,
    /// A program that draws its own screen shows the text again with each drawing.
    pub repeats: bool,
}

impl Echo {
    pub fn new(text: &str, repeats: bool) -> Self {
        let has_letters = text.contains(char::is_alphanumeric);
        let mut echo = Self { sent: String::new(), ends: Vec::new(), seen: 0, has_letters, repeats };
        for line in cordon_policy::text::printable(&text.replace('\r', "\n")).lines() {
            echo.sent += &echo.squeeze(line);
            echo.ends.push(echo.sent.len());
        }
        echo
    }

    /// For a program that reads keys. Unless it is an assistant, a short text's second showing is more likely its answer.
    pub fn redrawn(text: &str, is_assistant: bool) -> Self {
        let echo = Self::new(text, true);
        Self { repeats: is_assistant || echo.sent.len() >= TELLING, ..echo }
    }

    fn squeeze(&self, line: &str) -> String {
        line.chars()
            .filter(|c| if self.has_letters { c.is_alphanumeric() } else { !c.is_whitespace() })
            .collect()
    }

    /// Whether this line is the next part of the echo.
    pub fn takes(&mut self, line: &str) -> bool {
        self.reach(line).inspect(|seen| self.seen = *seen).is_some()
    }

    pub fn would_take(&self, line: &str) -> bool {
        self.reach(line).is_some()
    }

    /// A short text counts only as the line's last words.
    fn holds(&self, shown: &str, squeezed: &str, part: &str) -> bool {
        let starts_word =
            |at: usize| !shown[..at].ends_with(char::is_alphanumeric) && self.squeeze(&shown[at..]) == part;
        match part.len() >= TELLING {
            true => squeezed.contains(part),
            false => {
                squeezed.ends_with(part)
                    && shown.char_indices().rev().take(MAX_FRAME).any(|(at, _)| starts_word(at))
            }
        }
    }

    fn reach(&self, line: &str) -> Option<usize> {
        if self.seen == self.sent.len() && !self.repeats {
            return None;
        }
        let (shown, line) = (line, Some(self.squeeze(line)).filter(|line| !line.is_empty())?);
        let from = |start: usize| {
            let (rest, end) = (&self.sent[start..], self.ends.iter().find(|end| **end > start)?);
            if rest.starts_with(&line) && (start > 0 || line.len() >= TELLING) {
                return Some(start + line.len());
            } else if self.holds(shown, &line, &self.sent[start..*end]) {
                return Some(*end);
            }
            let opening =
                rest.get(..rest.ceil_char_boundary(TELLING)).filter(|opening| opening.len() >= TELLING)?;
            line.match_indices(opening)
                .find(|(at, _)| rest.starts_with(&line[*at..]))
                .map(|(at, _)| start + line.len() - at)
        };
        from(self.seen).or_else(|| self.repeats.then(|| from(0))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_echo_is_left_out() {
        for (sent, repeats, printed, expected) in [
            ("hello", false, "hello\nhello", "hello"),
            ("sleep 4; echo done", false, "tick\n$ sleep 4; echo done\ndone", "tick\ndone"),
            ("a=1\necho $a", false, "$ a=1\n$ echo $a\n1", "1"),
            ("ls", false, "tools\n$ ls\nls", "tools\nls"),
            ("+++", false, "+++\n+++", "+++"),
            (
                "run the tests, and when they pass say DONE",
                true,
                "│ > run the tests, and when they pass say │\n│ DONE │\n> run the tests, and when they pass say DONE\nran\nDONE",
                "ran\nDONE",
            ),
        ] {
            let mut echo = Echo::new(sent, repeats);
            assert_eq!(
                printed.lines().filter(|line| !echo.takes(line)).collect::<Vec<_>>().join("\n"),
                expected
            );
        }
    }
}
