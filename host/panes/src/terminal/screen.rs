//! Turns what tmux knows of a pane into bytes that draw the same in another terminal.

use std::fmt::Write;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::observe;
use crate::pane::Pane;
use crate::tmux::{Reply, quote};

const NUMBERS: [&str; 10] = [
    "pane_width",
    "pane_height",
    "history_size",
    "alternate_on",
    "alternate_saved_x",
    "alternate_saved_y",
    "cursor_x",
    "cursor_y",
    "scroll_region_upper",
    "scroll_region_lower",
];

/// Each flag, and what sets it and clears it.
const MODES: [(&str, &str, &str); 9] = [
    ("cursor_flag", "", "[?25l"),
    ("wrap_flag", "", "[?7l"),
    ("insert_flag", "[4h", ""),
    ("keypad_cursor_flag", "[?1h", ""),
    ("keypad_flag", "=", ""),
    ("mouse_standard_flag", "[?1000h", ""),
    ("mouse_button_flag", "[?1002h", ""),
    ("mouse_all_flag", "[?1003h", ""),
    ("mouse_sgr_flag", "[?1006h", ""),
];

pub struct Screen {
    pub columns: u16,
    pub rows: u16,
    pub drawing: String,
}

/// For its facts, its history, the screen behind a full-screen program, the screen, a sequence that has begun, and the rows.
pub fn commands(pane: &Pane, history: usize) -> String {
    let (capture, target) = (observe::own_capture(&pane.link), pane.target());
    let format: String =
        NUMBERS.into_iter().chain(MODES.map(|(flag, ..)| flag)).map(|name| format!("#{{{name}}},")).collect();
    let captures = [&format!("-eJ -S -{history} -E -1"), "-eJaq", "-eJ", "-PC", "-N"];
    let captures: String = captures.iter().map(|flags| format!(" ; {capture} {flags} -t {target}")).collect();
    format!("display-message -p -t {target} {}{captures}", quote(&format))
}

impl Screen {
    /// From the replies to [`commands`].
    pub fn of(replies: &[Reply]) -> Option<Self> {
        let [Ok(facts), Ok(history), Ok(behind), Ok(screen), Ok(begun), Ok(plain), ..] = replies else {
            return None;
        };
        let numbers: Vec<u16> = facts.split(',').map(|number| number.parse().unwrap_or(0)).collect();
        let (&[columns, rows, kept, alternate, saved_x, saved_y, x, y, upper, lower], flags) =
            numbers.split_first_chunk()?;
        // A capture switches to the set of line drawings with SO and SI.
        let mut drawing = String::from("\x1b)0");
        let lines = |text: &str| text.replace('\n', "\r\n") + "\x1b[m\x0f";
        if kept > 0 {
            drawing += &(lines(history) + "\r\n");
        }
        if alternate == 1 {
            let _ = write!(
                drawing,
                "{}\x1b[{};{}H\x1b[?1049h\x1b[H",
                lines(behind),
                saved_y.min(rows) + 1,
                saved_x.min(columns) + 1
            );
        }
        let _ =
            write!(drawing, "{}\x1b[{};{}r\x1b[{};{}H", lines(screen), upper + 1, lower + 1, y + 1, x + 1);
        // No sequence moves the cursor past a full row, where the next character wraps. Printing the last one again does.
        if x >= columns {
            let row = plain.split('\n').nth(y.into()).unwrap_or_default();
            let last = row
                .rfind(|c: char| c.width() > Some(0))
                .filter(|_| row.width() >= columns.into())
                .map_or(" ", |at| &row[at..]);
            let _ =
                write!(drawing, "\x1b[{}G{last}", (usize::from(columns) + 1).saturating_sub(last.width()));
        }
        for (flag, (_, set, clear)) in flags.iter().zip(MODES) {
            let sequence = if *flag == 1 { set } else { clear };
            drawing.extend((!sequence.is_empty()).then_some(["\x1b", sequence]).into_iter().flatten());
        }
        drawing += &String::from_utf8_lossy(&crate::tmux::unescape(begun.as_bytes()));
        Some(Self { columns, rows, drawing })
    }
}

/// Takes out `ESC k TITLE ESC \`, which tmux knows and other terminals would print.
#[derive(Default, Clone, Copy, PartialEq)]
pub enum TitleFilter {
    #[default]
    Text,
    Escape,
    Title,
}

impl TitleFilter {
    pub fn pass(&mut self, printed: Vec<u8>) -> Vec<u8> {
        if *self == Self::Text && !printed.contains(&0x1b) {
            return printed;
        }
        let mut passed = Vec::with_capacity(printed.len() + 1);
        for byte in printed {
            *self = match (*self, byte) {
                (Self::Escape, b'k') => Self::Title,
                (_, 0x1b) => Self::Escape,
                (Self::Title, _) => Self::Title,
                (state, _) => {
                    passed.extend((state == Self::Escape).then_some(0x1b).into_iter().chain([byte]));
                    Self::Text
                }
            };
        }
        passed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_taken_out_wherever_the_output_is_split() {
        let printed = b"a\x1b[1m\x1bkvim\x1b\\k";
        for at in 0..printed.len() {
            let mut filter = TitleFilter::default();
            let passed = [&printed[..at], &printed[at..]].map(|piece| filter.pass(piece.into())).concat();
            assert_eq!(passed, b"a\x1b[1m\x1b\\k", "{at}");
        }
    }
}
