//! Everything that the command prints passes through here, and loses any escape sequence on the way.

use std::fmt::Display;
use std::io::{self, BufRead, IsTerminal, Write};
use std::time::Duration;

use anyhow::Result;
use cordon_policy::text;
use indicatif::ProgressBar;
use serde::Serialize;

/// Whatever read the output, such as `head`, has had enough.
#[derive(Debug, thiserror::Error)]
#[error("standard output was closed")]
pub struct ReaderLeft;

/// The failure has been shown, and this is the exit code.
#[derive(Debug, thiserror::Error)]
#[error("it failed")]
pub struct Reported(pub u8);

/// A result, for standard output.
pub fn print(result: impl AsRef<str>) -> Result<()> {
    let result = text::printable(result.as_ref());
    match writeln!(io::stdout(), "{}", result.strip_suffix('\n').unwrap_or(&result)) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ReaderLeft.into()),
        written => Ok(written?),
    }
}

pub fn print_json(result: &impl Serialize) -> Result<()> {
    print(text::inert_json(serde_json::to_string_pretty(result)?))
}

pub fn print_json_line(result: &impl Serialize) -> Result<()> {
    print(text::inert_json(serde_json::to_string(result)?))
}

/// Anything else, for standard error.
pub fn note(message: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", text::printable(message.as_ref()));
}

pub fn notes(notes: impl IntoIterator<Item: Display>) {
    notes.into_iter().for_each(|message| note(format!("note: {message}")));
}

pub fn warnings(warnings: impl IntoIterator<Item: Display>) {
    warnings.into_iter().for_each(|message| note(format!("warning: {message}")));
}

pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Gives the line that the user types, without its ending.
pub fn ask(question: &str) -> Result<String> {
    Ok(ask_or_end(question)?.unwrap_or_default())
}

fn ask_or_end(question: &str) -> Result<Option<String>> {
    // What was typed before the question appeared is no answer to it.
    let _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
    write!(io::stderr(), "{} ", text::printable(question))?;
    let mut answer = String::new();
    Ok((io::stdin().lock().read_line(&mut answer)? > 0).then(|| answer.trim().to_owned()))
}

/// A question of yes or no. The end of the input is a no.
pub fn confirm(question: &str, by_default: bool) -> Result<bool> {
    let answer = ask_or_end(&format!("{question} {}", if by_default { "[Y/n]" } else { "[y/N]" }))?;
    Ok(answer.is_some_and(|answer| match answer.to_lowercase().as_str() {
        "" => by_default,
        answer => answer == "y" || answer == "yes",
    }))
}

/// Shows a spinner on a terminal while the work lasts.
pub fn with_progress<T>(doing: impl AsRef<str>, work: impl FnOnce() -> T) -> T {
    let spinner = ProgressBar::new_spinner().with_message(text::line(doing.as_ref(), 100));
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(100));
    }
    let done = work();
    spinner.finish_and_clear();
    done
}

/// Rows with their columns lined up.
pub fn table<const N: usize>(indent: &str, rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows = Vec::from_iter(rows);
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        format!("{indent}{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

pub fn headed_table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    table("", std::iter::once(header.map(String::from)).chain(rows))
}

/// The flag of a command that reports.
#[derive(clap::Args, Clone, Copy)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Format {
    /// Prints the value as JSON, or as `in_words` puts it.
    pub fn report<T: Serialize>(self, value: &T, in_words: impl FnOnce(&T) -> String) -> Result<()> {
        if self.json {
            return print_json(value);
        }
        Some(in_words(value)).filter(|words| !words.is_empty()).map_or(Ok(()), print)
    }
}

/// A note may quote a program's last lines.
pub fn indented(note: &str) -> String {
    note.lines().take(16).map(|line| text::line(line, 400)).collect::<Vec<_>>().join("\n    ")
}
