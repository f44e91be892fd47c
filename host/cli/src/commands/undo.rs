use std::path::Path;

use anyhow::{Result, ensure};
use cordon_policy::text;
use cordon_protocol::undo::{
    EntryState, JOURNAL_ROUTE, JournalEntry, UNDO_ROUTE, Undo, UndoAction, UndoRequest, UndoStep,
};

use crate::connect::owner;
use crate::help::example;
use crate::output::{self, Format};

/// A question shows this many steps. `--dry-run` shows them all.
const STEPS_SHOWN: usize = 30;

/// Undo what an assistant's command, an extension's call or a script's run did to your files
///
/// Later work is never overwritten: both versions stay. An undo can be undone too.
#[derive(clap::Args)]
#[command(after_help = example!("cordon undo --dry-run", "cordon undo", "cordon undo --list"))]
pub struct Args {
    /// An entry of the journal; without one, this project's newest
    id: Option<String>,
    /// List this project's entries, or outside a project all of them
    #[arg(long, conflicts_with_all = ["id", "dry_run", "yes"])]
    list: bool,
    /// Show what would change, with a diff, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Don't ask
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(Args { mut id, list, dry_run, yes, format }: Args) -> Result<()> {
    let client = owner()?;
    if list {
        return format.report(&client.get::<Vec<JournalEntry>>(JOURNAL_ROUTE)?, |entries| listing(entries));
    }
    let undo = |id, dry_run| client.send::<Undo>("POST", UNDO_ROUTE, &UndoRequest { id, dry_run });
    if dry_run || !yes {
        let preview = undo(id, true)?;
        if dry_run {
            let diffs =
                |undo: &Undo| undo.changes.iter().filter_map(|step| step.diff.clone()).collect::<String>();
            return format.report(&preview, |undo| account(undo, true, usize::MAX) + &diffs(undo));
        }
        output::note(account(&preview, true, STEPS_SHOWN).trim_end());
        let remedy = format!("go ahead with: cordon undo {} --yes", preview.entry.id);
        ensure!(output::can_ask(), "nothing was undone, since there is no terminal to ask on\n  {remedy}");
        ensure!(output::confirm("Undo it?", false)?, "nothing was undone");
        // A newer entry may have appeared while the question was open.
        id = Some(preview.entry.id);
    }
    let done = undo(id, false)?;
    format.report(&done, |done| {
        let redo = done.recorded_as.iter().map(|id| format!("Bring it back with: cordon undo {id}\n"));
        account(done, false, usize::MAX) + &redo.collect::<String>()
    })?;
    let failed = done.changes.iter().filter(|step| matches!(step.action, UndoAction::Failed { .. })).count();
    let remedy = format!("mend the cause, and try again with: cordon undo {}", done.entry.id);
    ensure!(failed == 0, "{failed} of the steps failed\n  {remedy}");
    Ok(())
}

fn listing(entries: &[JournalEntry]) -> String {
    let row = |entry: &JournalEntry| {
        let state = match entry.state {
            EntryState::Running => "running",
            EntryState::Done => "",
            EntryState::Undone => "undone",
            EntryState::RolledBack => "rolled back",
        };
        let mut paths: Vec<String> = entry.paths.iter().map(|path| shown(path, entry)).collect();
        paths.extend(
            (entry.changed > paths.len()).then(|| format!("and {} more", entry.changed - entry.paths.len())),
        );
        [entry.id.clone(), local_time(entry), who(entry), state.into(), paths.join(", ")]
    };
    match entries {
        [] => "The journal has no entries here.".into(),
        _ => output::table("", entries.iter().map(row)),
    }
}

fn account(Undo { entry, changes, .. }: &Undo, is_preview: bool, most: usize) -> String {
    let row = |UndoStep { path, action, .. }: &UndoStep| {
        let (what, note) = match action {
            UndoAction::Remove => ("remove", String::new()),
            UndoAction::Restore => ("restore", String::new()),
            UndoAction::Recreate => ("bring back", String::new()),
            UndoAction::MoveBack { from } => ("move back", format!("from {}", shown(from, entry))),
            UndoAction::Keep { earlier: None } => ("keep", "something else has changed it since".into()),
            UndoAction::Keep { earlier: Some(earlier) } => {
                let earlier = shown(earlier, entry);
                ("keep", format!("something else has changed it since; the earlier version: {earlier}"))
            }
            UndoAction::Exchange { later } => {
                ("restore", format!("it may have been changed since; that version: {}", shown(later, entry)))
            }
            UndoAction::Failed { error } => ("FAILED", error.clone()),
        };
        [what.into(), shown(path, entry), note]
    };
    let (verb, outcome) = match (is_preview, changes.is_empty()) {
        (true, true) => ("Undoing", " would change nothing, since all is as it was before."),
        (true, false) => ("Undoing", " would:"),
        (false, true) => ("Undoing", " changed nothing, since all is as it was before."),
        (false, false) => ("Undid", ":"),
    };
    let more = (changes.len() > most)
        .then(|| format!("  and {} more, which --dry-run shows\n", changes.len() - most));
    let steps = output::table("  ", changes.iter().take(most).map(row));
    let in_git = match entry.left_to_git {
        0 => String::new(),
        files => format!(
            "Git has the other {files} files, which this leaves as they are. `git diff` shows which of them changed.\n\
             Bring back those that are missing with: git ls-files -dz | git checkout-index -z --stdin\n"
        ),
    };
    let title = format!("{verb} {} ({}, {}){outcome}", entry.id, who(entry), local_time(entry));
    format!("{title}\n{steps}{}{in_git}", more.unwrap_or_default())
}

fn who(entry: &JournalEntry) -> String {
    let extension = entry.extension.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
    text::line(&(extension + &entry.what), 120)
}

fn local_time(entry: &JournalEntry) -> String {
    entry.time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %T").to_string()
}

/// A path as it is known in the entry's project.
fn shown(path: &str, entry: &JournalEntry) -> String {
    let below =
        entry.project.as_ref().and_then(|project| Path::new(path).strip_prefix(project).ok()?.to_str());
    text::line(below.filter(|below| !below.is_empty()).unwrap_or(path), 1000)
}
