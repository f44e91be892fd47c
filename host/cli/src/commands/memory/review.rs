//! The learnings in a terminal: a list, the chosen one in full, and a filter.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use cordon_client::Client;
use cordon_policy::text;
use cordon_protocol::memory::{CATEGORIES, Learning};
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use crossterm::style::{Attribute, Print, SetAttribute};
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, execute, queue};
use unicode_width::UnicodeWidthChar;

use crate::output;

const KEYS: &str = "↑↓ move  / filter  c category  d delete  u undo  a archive  q quit";
const ARCHIVE_KEYS: &str = "↑↓ move  / filter  c category  r restore  a back  q quit";

#[derive(Default)]
struct Review {
    /// The active learnings, and the archived.
    shelves: [Vec<Learning>; 2],
    in_archive: bool,
    filter: String,
    is_typing: bool,
    category: Option<usize>,
    /// The cursor's index among the learnings that are shown.
    chosen: usize,
    /// The ids that were deleted, each with its place.
    deleted: Vec<(String, usize)>,
    message: String,
}

/// Gives the terminal back when it is dropped.
struct Screen;

impl Drop for Screen {
    fn drop(&mut self) {
        let _ =
            execute!(io::stdout(), terminal::EnableLineWrap, cursor::Show, terminal::LeaveAlternateScreen);
        let _ = terminal::disable_raw_mode();
    }
}

pub fn has_terminal() -> bool {
    output::can_ask() && io::stdout().is_terminal()
}

pub fn run(client: &Client, active: Vec<Learning>) -> Result<()> {
    let mut review =
        Review { shelves: [active, client.get("/api/memory/learnings?archived=true")?], ..Review::default() };
    terminal::enable_raw_mode()?;
    let screen = Screen;
    execute!(io::stdout(), terminal::EnterAlternateScreen, cursor::Hide, terminal::DisableLineWrap)?;
    loop {
        review.draw()?;
        let Event::Key(key) = event::read()? else { continue };
        review.message.clear();
        match review.press(client, key) {
            Ok(true) => review.chosen = review.chosen.min(review.shown().len().saturating_sub(1)),
            Ok(false) => break,
            Err(error) => review.message = format!("error: {error:#}"),
        }
    }
    drop(screen);
    if !review.deleted.is_empty() {
        let count = review.deleted.len();
        output::note(format!("Moved to the archive: {count}. See them with: cordon memory list --archived"));
    }
    Ok(())
}

impl Review {
    /// The places on the shelf of the learnings that pass the filter.
    fn shown(&self) -> Vec<usize> {
        let shelf = &self.shelves[usize::from(self.in_archive)];
        let filter = self.filter.to_lowercase();
        let fits = |&at: &usize| {
            let Learning { title, body, category, directories, source, .. } = &shelf[at];
            let source = source.as_deref().unwrap_or_default();
            let all = format!("{title} {body} {category} {} {source}", directories.join(" ")).to_lowercase();
            self.category.is_none_or(|wanted| CATEGORIES[wanted] == category)
                && filter.split(' ').all(|word| all.contains(word))
        };
        (0..shelf.len()).filter(fits).collect()
    }

    /// Handles a key, and says whether the review goes on.
    fn press(&mut self, client: &Client, KeyEvent { code, modifiers, .. }: KeyEvent) -> Result<bool> {
        let chosen = self.shown().get(self.chosen).copied();
        match (code, chosen) {
            (KeyCode::Char(c), _) if modifiers.contains(KeyModifiers::CONTROL) => return Ok(c != 'c'),
            (KeyCode::Char(c), _) if self.is_typing => {
                self.filter.push(c);
                self.chosen = 0;
            }
            (KeyCode::Backspace, _) if self.is_typing => drop(self.filter.pop()),
            (KeyCode::Enter, _) => self.is_typing = false,
            (KeyCode::Esc, _) => (self.filter, self.is_typing, self.category) = Default::default(),
            (KeyCode::Char('q'), _) => return Ok(false),
            (KeyCode::Char('/'), _) => self.is_typing = true,
            (KeyCode::Down | KeyCode::Char('j'), _) => self.chosen += 1,
            (KeyCode::Up | KeyCode::Char('k'), _) => self.chosen = self.chosen.saturating_sub(1),
            (KeyCode::PageDown, _) => self.chosen += 10,
            (KeyCode::PageUp, _) => self.chosen = self.chosen.saturating_sub(10),
            (KeyCode::Char('c'), _) => {
                self.category = Some(self.category.map_or(0, |at| at + 1)).filter(|&at| at < CATEGORIES.len())
            }
            (KeyCode::Char('a'), _) => (self.in_archive, self.chosen) = (!self.in_archive, 0),
            (KeyCode::Char('d') | KeyCode::Delete, Some(at)) if !self.in_archive => {
                client.delete::<()>(&format!("/api/memory/learnings/{}", self.shelves[0][at].id))?;
                let learning = self.shelves[0].remove(at);
                self.message = format!("Archived: {}", learning.title);
                self.deleted.push((learning.id.clone(), at));
                self.shelves[1].insert(0, learning);
            }
            (KeyCode::Char('r'), Some(at)) if self.in_archive => self.restore(client, at, 0)?,
            (KeyCode::Char('u'), _) => {
                let last = self.deleted.last().and_then(|(id, place)| {
                    Some((self.shelves[1].iter().position(|learning| learning.id == *id)?, *place))
                });
                last.into_iter().try_for_each(|(at, place)| self.restore(client, at, place))?;
            }
            _ => {}
        }
        Ok(true)
    }

    fn restore(&mut self, client: &Client, at: usize, place: usize) -> Result<()> {
        let route = format!("/api/memory/learnings/{}/restore", self.shelves[1][at].id);
        client.send::<()>("POST", &route, &())?;
        let learning = self.shelves[1].remove(at);
        self.message = format!("Restored: {}", learning.title);
        self.deleted.retain(|(id, _)| *id != learning.id);
        self.shelves[0].insert(place.min(self.shelves[0].len()), learning);
        Ok(())
    }

    fn draw(&self) -> Result<()> {
        let (width, height) = terminal::size()
            .map(|(width, height)| (usize::from(width).max(10), usize::from(height).max(8)))?;
        let shelf = &self.shelves[usize::from(self.in_archive)];
        let shown = self.shown();
        let listed = (height - 3) / 2;
        let category = self.category.map(|at| format!("  category: {}", CATEGORIES[at])).unwrap_or_default();
        let has_filter = self.is_typing || !self.filter.is_empty();
        let filter = if has_filter { format!("  filter: {}", self.filter) } else { String::new() };
        let name = if self.in_archive { "Archive" } else { "Learnings" };
        let mut rows =
            vec![(Attribute::Bold, format!("{name}: {} of {}{category}{filter}", shown.len(), shelf.len()))];
        for (number, &at) in shown.iter().enumerate().skip(self.chosen / listed * listed).take(listed) {
            let Learning { category, exposures, title, flagged, source, .. } = &shelf[at];
            let mark = if flagged.is_some() { '!' } else { '·' };
            let row = format!("{mark} {category:10} {exposures:2}x  {title}{}", attribution(source));
            rows.push((if number == self.chosen { Attribute::Reverse } else { Attribute::Reset }, row));
        }
        rows.resize(listed + 1, (Attribute::Reset, String::new()));
        rows.push((Attribute::Dim, "─".repeat(width)));
        let details =
            shown.get(self.chosen).map_or("There is nothing here.".into(), |&at| details(&shelf[at]));
        let lines = details.lines().flat_map(|line| wrapped(line, width));
        rows.extend(lines.map(|line| (Attribute::Reset, line)));
        rows.resize(height - 1, (Attribute::Reset, String::new()));
        let footer = match (self.is_typing, self.in_archive) {
            _ if !self.message.is_empty() => self.message.as_str(),
            (true, _) => "Enter keeps the filter  Esc clears it",
            (_, true) => ARCHIVE_KEYS,
            _ => KEYS,
        };
        rows.push((Attribute::Bold, footer.into()));

        let mut frame = Vec::new();
        for (number, (style, row)) in (0..).zip(rows) {
            let row = text::line(&row, width);
            queue!(frame, cursor::MoveTo(0, number), Clear(ClearType::CurrentLine))?;
            queue!(frame, SetAttribute(style), Print(row), SetAttribute(Attribute::Reset))?;
        }
        io::stdout().write_all(&frame)?;
        Ok(io::stdout().flush()?)
    }
}

fn details(Learning { id, title, body, directories, last_seen, score, flagged, .. }: &Learning) -> String {
    let flag = flagged.as_ref().map(|reason| format!("Flagged: {reason}\n")).unwrap_or_default();
    let is_global = directories.iter().any(|folder| folder == "*");
    let place = if is_global { "every project".into() } else { directories.join(", ") };
    let last_seen = last_seen.as_deref().unwrap_or("never");
    format!("{title}\n{id}  score {score:.2}  last seen {last_seen}  in {place}\n{flag}\n{body}")
}

/// Breaks after a space where there is one.
fn wrapped(line: &str, width: usize) -> Vec<String> {
    let columns = |row: &str| row.chars().filter_map(char::width).sum::<usize>();
    let mut rows = Vec::new();
    let mut row = String::new();
    for c in text::visible(line).chars() {
        if columns(&row) + c.width().unwrap_or(1) > width {
            let carried = row.split_off(row.rfind(' ').map_or(row.len(), |at| at + 1));
            rows.push(std::mem::replace(&mut row, carried));
        }
        row.push(c);
    }
    rows.push(row);
    rows
}

/// Names the extension that wrote a memory, if one did.
pub fn attribution(source: &Option<String>) -> String {
    let Some(source) = source else { return String::new() };
    format!(" (from the extension {})", text::line(source, 64))
}
