//! What a pane may print again after a send, and is no answer to it.

use regex::Regex;

use crate::output::Echo;

/// More sends than this are not typed ahead of one prompt.
const MAX_ECHOES: usize = 32;

#[derive(Clone, Default)]
pub struct Old {
    /// Of earlier sends, which a shell shows again as it gets to each.
    echoes: Vec<Echo>,
    /// What a program that draws its own screen showed before the last send.
    screen: Option<String>,
}

impl Old {
    pub fn add(&mut self, earlier: Option<Echo>, screen: Option<String>) {
        self.echoes.extend(earlier.map(repeating));
        self.echoes.drain(..self.echoes.len().saturating_sub(MAX_ECHOES));
        self.screen = screen;
    }

    pub fn is_echo(&self, line: &str) -> bool {
        self.echoes.iter().any(|echo| echo.would_take(line))
    }

    pub fn has_screen(&self) -> bool {
        self.screen.is_some()
    }

    /// Whether each match on the screen now, outside the echo, was there before, as often and in the same line.
    pub fn has_each_match(&self, pattern: &Regex, now: &str, echo: Option<Echo>) -> bool {
        let matches = |screen: &str| -> Vec<String> {
            let mut echo = echo.clone().map(repeating);
            let lines = screen.lines().filter(|line| !echo.as_mut().is_some_and(|echo| echo.takes(line)));
            let text: String = lines.flat_map(|line| [line.trim_end(), "\n"]).collect();
            let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
            pattern
                .find_iter(&text)
                .map(|found| text[line_start(found.start())..found.end()].into())
                .collect()
        };
        let mut before = matches(self.screen.as_deref().unwrap_or_default());
        !before.is_empty()
            && matches(now).iter().all(|own| {
                before.iter().position(|old| old == own).map(|at| before.swap_remove(at)).is_some()
            })
    }
}

fn repeating(mut echo: Echo) -> Echo {
    echo.repeats = true;
    echo
}
