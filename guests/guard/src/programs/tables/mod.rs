//! Commands that can be told by their program, subcommand and options alone. To cover another, add a row to a
//! table here, and a held and a free case to `tests/cases/guard/`.

mod credentials;
mod databases;
mod exposure;
mod files;
mod infrastructure;
mod machine;
mod row;
mod services;
mod transfers;
mod version_control;

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub use self::databases::SCRIPTS as RESET_SCRIPTS;
pub use self::infrastructure::VALUED as CLOUD_VALUED;
pub use self::row::is_rehearsal;
use self::row::{Row, row};
use super::Run;
use super::transfers::{self as transfer, Transfer};
use crate::judge::Judge;
use crate::options::Options;
use crate::paths::Use;
use crate::rules::Rule;

/// Tools that a project installs. They also count as `yarn NAME` or `python NAME`.
pub static PROJECT_TOOLS: LazyLock<Index> = LazyLock::new(|| {
    Index::of(&[
        databases::TABLES,
        infrastructure::TABLES,
        services::TABLES,
        exposure::TABLES,
        credentials::TABLES,
        transfers::TABLES,
        files::PACKAGES,
    ])
});

/// The system's programs. A project's script may have such a name, so `yarn reboot` doesn't count.
pub static SYSTEM_PROGRAMS: LazyLock<Index> =
    LazyLock::new(|| Index::of(&[machine::TABLES, version_control::TABLES, files::TABLES]));

pub struct Table {
    effect: Effect,
    /// The options that take a value, in any of the table's programs, so that no value is taken for a subcommand.
    valued: &'static str,
    /// The options with which nothing happens, apart from `--dry-run`, which counts everywhere.
    harmless: &'static str,
    rows: &'static [Row],
}

/// What the commands of a table do. The operands here are those that follow a row's words.
#[derive(Clone, Copy)]
enum Effect {
    Breaks(&'static Rule),
    /// The rule is about the machine, so the command is free in a container.
    BreaksOnMachine(&'static Rule),
    /// The command also changes files in the working folder, whose names can't be told.
    BreaksAndDiscards(&'static Rule),
    /// It prints a secret, for which this mark stands.
    Prints(&'static str),
    /// It gives others its input, its arguments and the files that they name.
    Publishes,
    /// It puts the operands under version control.
    Commits,
    /// It lets the network read a folder, which is the working one unless another is named.
    Serves,
    Transfers(Transfer),
    /// It overwrites the file that is named by the option which the row needs.
    WritesOption,
    WritesLastOperand,
    WritesOperands,
    /// It searches and replaces in files under the working folder, whose names can't be told.
    RewritesProject,
    RemovesOperands,
    EmptiesTrash,
}

/// The rows by program, so that a program which no table names costs one look-up.
pub struct Index(pub BTreeMap<&'static str, Vec<(&'static Table, &'static Row)>>);

impl Index {
    fn of(groups: &[&'static [Table]]) -> Self {
        let mut index = BTreeMap::<_, Vec<_>>::new();
        for table in groups.iter().copied().flatten() {
            for row in table.rows {
                for program in row.programs.split_ascii_whitespace() {
                    index.entry(program).or_default().push((table, row));
                }
            }
        }
        Self(index)
    }

    /// Judges a command by the first row of each table that fits it, and gives the secret that it prints, if any.
    pub fn judge(&self, judge: &mut Judge, program: &str, run: &Run) -> Option<String> {
        let mut printed = None;
        for rows in self.0.get(program)?.chunk_by(|(one, _), (other, _)| std::ptr::eq(*one, *other)) {
            let table = rows[0].0;
            let options = table.options(run.arguments());
            if is_rehearsal(&options) || options.has(table.harmless) {
                continue;
            }
            if let Some((row, operands)) =
                rows.iter().find_map(|(_, row)| Some((row, row.operands(&options)?)))
            {
                printed = printed.or(apply(judge, run, table.effect, row, &options, operands));
            }
        }
        printed
    }
}

impl Table {
    pub fn options<'a>(&self, arguments: &'a [String]) -> Options<'a> {
        Options::parse(arguments, self.valued)
    }
}

fn apply(
    judge: &mut Judge,
    run: &Run,
    effect: Effect,
    row: &Row,
    options: &Options,
    operands: &[&str],
) -> Option<String> {
    let each = operands.iter().copied();
    match effect {
        Effect::Breaks(rule) => judge.flag(rule),
        Effect::BreaksOnMachine(rule) => judge.flag_if(judge.mounts.is_none(), rule),
        Effect::BreaksAndDiscards(rule) => {
            judge.flag(rule);
            judge.may_overwrite_in(&run.scope.path("."));
        }
        Effect::Prints(mark) => return Some(judge.secret(mark)),
        Effect::Publishes => transfer::publish(judge, run, options, operands),
        Effect::Commits => each.for_each(|file| judge.commits(&run.scope.path(file))),
        Effect::Serves => {
            let operand = each.into_iter().find(|word| word.parse::<u16>().is_err());
            judge.serves(&run.scope.path(options.value("-d --directory").or(operand).unwrap_or(".")));
        }
        Effect::Transfers(kind) => transfer::judge(judge, run, kind, operands),
        Effect::WritesOption => run.touch(judge, options.values(row.needs), Use::Write),
        Effect::WritesLastOperand => run.touch(judge, each.rev().take(1), Use::Write),
        Effect::WritesOperands => run.touch(judge, each, Use::Write),
        Effect::RewritesProject => judge.may_overwrite_in(&run.scope.path(".")),
        // A pattern that starts with `!` spares files.
        Effect::RemovesOperands => run.remove(judge, each.filter(|word| !word.starts_with('!')), true),
        Effect::EmptiesTrash => {
            judge.remove(&format!("{}/.local/share/Trash/files/*", judge.place.home()), true)
        }
    }
    None
}
