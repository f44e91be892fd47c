//! One row of a table, and whether a command fits it.

use crate::options::{Options, is_one_of};

pub struct Row {
    pub programs: &'static str,
    /// How the operands start, as [`Options::after`] reads it.
    pub words: &'static str,
    /// How the operands start in the commands that are left out.
    except: &'static str,
    /// The options of which the command needs one. `--acl=public-*|open` also needs such a value.
    pub needs: &'static str,
    /// The options of which the command may have none.
    unless: &'static str,
}

pub const fn row(programs: &'static str, words: &'static str) -> Row {
    Row { programs, words, except: "", needs: "", unless: "" }
}

impl Row {
    pub const fn with(self, needs: &'static str) -> Self {
        Self { needs, ..self }
    }

    pub const fn unless(self, unless: &'static str) -> Self {
        Self { unless, ..self }
    }

    pub const fn except(self, except: &'static str) -> Self {
        Self { except, ..self }
    }

    /// The operands that follow the row's words, if the command fits the row.
    pub fn operands<'o, 'a>(&self, options: &'o Options<'a>) -> Option<&'o [&'a str]> {
        let operands = options.after(self.words)?;
        let is_left_out = !self.except.is_empty() && options.is(self.except) || has_any(options, self.unless);
        (!is_left_out && (self.needs.is_empty() || has_any(options, self.needs))).then_some(operands)
    }
}

fn has_any(options: &Options, wanted: &str) -> bool {
    wanted.split_ascii_whitespace().any(|option| match option.split_once('=') {
        Some((name, choices)) => options.values(name).any(|value| is_one_of(value, choices)),
        None => options.has(option),
    })
}

/// Whether the command only says what it would do, or how it is used.
pub fn is_rehearsal(options: &Options) -> bool {
    options.values("--dry-run --dryrun").any(|mode| mode != "none" && mode != "false")
        || options.has("--help")
        || options.mentions("help")
}
