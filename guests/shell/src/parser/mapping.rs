//! Fills in the source map as the parser reads. Without a map, none of this allocates.

use std::ops::Range;

use super::{Parsed, Parser};
use crate::source_map::{self, Quoting, SimpleCommand, SourceMap};
use crate::syntax::{Command, Kind, Word};

impl Parser<'_> {
    /// The offset of the next byte in the whole script.
    pub(super) fn position(&self) -> usize {
        self.end - self.rest.len()
    }

    pub(super) fn record(&self, write: impl FnOnce(&mut SourceMap)) {
        if let Some(map) = self.map {
            write(&mut map.borrow_mut());
        }
    }

    /// Gives this quoting to all that was read since `start`, whatever is nested in it.
    pub(super) fn record_quoting(&self, start: usize, quoting: Quoting) {
        self.record(|map| map.quoting[start..self.position()].fill(quoting));
    }

    pub(super) fn with_quoting<T>(&mut self, quoting: Quoting, read: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.position();
        let read = read(self);
        self.record_quoting(start, quoting);
        read
    }

    /// Reads a word, and adds it to the command that is being mapped.
    pub(super) fn word_of(&mut self, command: &mut SimpleCommand) -> Parsed<Word> {
        let start = self.position();
        let word = self.word()?;
        self.record(|_| command.words.push(source_map::Word::new(start..self.position(), &word)));
        Ok(word)
    }

    /// Adds a keyword or a name that was just read to the command that is being mapped.
    pub(super) fn record_plain_word(&self, text: &str, command: &mut SimpleCommand) {
        let span = self.position() - text.len()..self.position();
        self.record(|_| command.words.push(source_map::Word { span, text: text.into() }));
    }

    /// Reads the command after a `|`. `upstream` is the part of the pipeline before it.
    pub(super) fn piped_command(&mut self, upstream: Range<usize>) -> Parsed<Command> {
        let first = self.map.map_or(0, |map| map.borrow().commands.len());
        let command = self.command(SimpleCommand::default())?;
        self.record(|map| {
            // The commands inside a compound one share its input, unless they redirect theirs.
            let is_simple = matches!(command.kind, Kind::Simple(_));
            for inner in &mut map.commands[first..] {
                if is_simple || inner.redirected_input.is_empty() {
                    inner.piped_input.push(upstream.clone());
                }
            }
        });
        Ok(command)
    }
}
