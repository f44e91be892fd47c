//! Long results, a page at a time.

use std::ops::ControlFlow;

use crate::{IntoOutput, Output};

/// Some assistants cut a result at 10 KiB or 256 lines, and don't tell the model what is missing.
const MAX_BYTES: usize = 9000;
const MAX_LINES: usize = 250;

/// Collects the lines of one page. If there are more, it ends with a marker that gives the next cursor,
/// so the tool should take an optional `cursor` argument.
pub struct Page {
    cursor: usize,
    size: usize,
    /// How many lines have been pushed, with those before the cursor.
    seen: usize,
    text: String,
    has_more: bool,
}

impl Page {
    /// A page of at most `size` lines that skips the first `cursor`.
    pub fn new(cursor: Option<usize>, size: usize) -> Self {
        Self {
            cursor: cursor.unwrap_or(0),
            size: size.clamp(1, MAX_LINES),
            seen: 0,
            text: String::new(),
            has_more: false,
        }
    }

    /// Breaks once the page is full. A line longer than a page is cut, and says so.
    pub fn push(&mut self, line: &str) -> ControlFlow<()> {
        if self.seen >= self.cursor {
            let is_full = self.seen - self.cursor == self.size || self.text.len() + line.len() > MAX_BYTES;
            self.has_more |= is_full && !self.text.is_empty();
            if self.has_more {
                return ControlFlow::Break(());
            }
            let kept = &line[..line.floor_char_boundary(MAX_BYTES)];
            self.text += kept;
            self.text += if kept.len() < line.len() { " [line cut]\n" } else { "\n" };
        }
        self.seen += 1;
        ControlFlow::Continue(())
    }

    /// The page, or `if_empty` when it has no lines.
    pub fn finish(self, if_empty: &str) -> String {
        match self.has_more {
            true => format!("{}[more: call again with \"cursor\": {}]", self.text, self.seen),
            false => self.text.strip_suffix('\n').unwrap_or(if_empty).into(),
        }
    }
}

impl IntoOutput for Page {
    fn into_output(self) -> Result<Output, String> {
        self.finish("(nothing)").into_output()
    }
}
