mod review;

use anyhow::{Result, bail};
use cordon_policy::text;
use cordon_protocol::memory::{CATEGORIES, Compiled, Consolidated, Learning, Note, Search, Stats};

use super::guard::word;
use crate::connect::{owner, post_with_progress};
use crate::help::example;
use crate::output::{self, Format};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Search this project's summaries, learnings and knowledge, with the best match first
    #[command(after_help = example!("cordon memory search login redirect", "cordon memory search --all -- --force"))]
    Search {
        #[arg(required = true)]
        query: Vec<String>,
        /// Search every project
        #[arg(long)]
        all: bool,
        #[arg(long = "type", value_name = "TYPE", value_parser = ["session", "learning", "archived", "knowledge"])]
        kind: Option<String>,
        /// Only learnings of this kind
        #[arg(long, value_parser = CATEGORIES)]
        category: Option<String>,
        /// Only memories of a folder whose path holds this text
        #[arg(long, value_name = "TEXT")]
        cwd: Option<String>,
        #[arg(long, value_parser = 1..=100)]
        limit: Option<i64>,
        #[command(flatten)]
        format: Format,
    },
    /// Count what is remembered, and show the model that is used
    #[command(after_help = example!("cordon memory stats"))]
    Stats(Format),
    /// List the learnings of all projects, with the best first
    #[command(after_help = example!("cordon memory list --archived"))]
    List {
        #[arg(long)]
        archived: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Browse, filter and delete learnings
    #[command(after_help = example!("cordon memory review --prune"))]
    Review {
        /// First have a model flag those of little use
        #[arg(long)]
        prune: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Move a learning to the archive
    #[command(after_help = example!("cordon memory forget 3f9c1b2a"))]
    Forget {
        #[arg(value_parser = word)]
        id: String,
    },
    /// Bring a learning back from the archive
    #[command(after_help = example!("cordon memory restore 3f9c1b2a"))]
    Restore {
        #[arg(value_parser = word)]
        id: String,
    },
    /// Merge duplicate learnings, settle contradictions, and condense related ones
    #[command(after_help = example!("cordon memory consolidate"))]
    Consolidate(Format),
    /// Work this project's summaries into its knowledge pages
    #[command(after_help = example!("cordon memory compile"))]
    Compile(Format),
}

pub fn run(command: Command) -> Result<()> {
    let client = owner()?;
    match command {
        Command::Search { query, all, kind, category, cwd, limit, format } => {
            let limit = limit.map(|limit| limit as u32);
            let search =
                Search { query: query.join(" "), all_projects: all, kind, category, directory: cwd, limit };
            let found: Vec<Note> = post_with_progress(&client, "searching", "/api/memory/search", &search)?;
            if found.is_empty() {
                let scope = if all { "" } else { " in this project. --all searches the others too" };
                output::note(format!("Nothing matches{scope}."));
                let waiting = client.get::<Stats>("/api/memory/stats").map_or(0, |stats| stats.waiting);
                if waiting > 0 {
                    output::note(format!("Conversations that still wait for their summary: {waiting}"));
                }
            }
            let shown = |note: &Note| hit(note, &client.home().abbreviate(note.file.as_ref()));
            format.report(&found, |found| found.iter().map(shown).collect::<Vec<_>>().join("\n"))
        }
        Command::Stats(format) => {
            let stats: Stats = client.get("/api/memory/stats")?;
            output::warnings(&stats.faults);
            format.report(&stats, figures)
        }
        Command::List { archived, format } => {
            let all: Vec<Learning> = client.get(&format!("/api/memory/learnings?archived={archived}"))?;
            format.report(&all, |all| output::table("", all.iter().map(row)))
        }
        Command::Review { prune, format } => {
            if !format.json && !review::has_terminal() {
                bail!(
                    "a review needs a terminal\n  print the learnings with --json, and delete one with: cordon memory forget ID"
                );
            }
            let all: Vec<Learning> = match prune {
                true => post_with_progress(&client, "asking the model", "/api/memory/assess", &())?,
                false => client.get("/api/memory/learnings")?,
            };
            if format.json { output::print_json(&all) } else { review::run(&client, all) }
        }
        Command::Forget { id } => {
            client.delete::<()>(&format!("/api/memory/learnings/{id}"))?;
            output::note(format!("Archived. Bring it back with: cordon memory restore {id}"));
            Ok(())
        }
        Command::Restore { id } => client.send("POST", &format!("/api/memory/learnings/{id}/restore"), &()),
        Command::Consolidate(format) => {
            let done = post_with_progress(&client, "consolidating", "/api/memory/consolidate", &())?;
            format.report(&done, |Consolidated { before, after, duplicates, contradicted, condensed, .. }| {
                format!("Learnings: {before} before, {after} now. Archived: {duplicates} duplicate, {contradicted} contradicted, {condensed} condensed.")
            })
        }
        Command::Compile(format) => {
            let done = post_with_progress(&client, "compiling", "/api/memory/compile", &())?;
            format.report(&done, |Compiled { sessions, pages }| match sessions {
                0 => "No summary of this project has new knowledge.".into(),
                _ => format!("Summaries compiled: {sessions}\n{}", pages.join("\n")),
            })
        }
    }
}

fn hit(Note { kind, title, text, date, source, .. }: &Note, file: &str) -> String {
    format!("[{kind}] {title}{}  {date}\n  {text}\n  {file}\n", review::attribution(source))
}

fn row(learning: &Learning) -> [String; 4] {
    let Learning { id, category, exposures, title, source, .. } = learning;
    let title = text::line(title, 100) + &review::attribution(source);
    [id.clone(), text::line(category, 12), format!("{exposures}x"), title]
}

fn figures(stats: &Stats) -> String {
    let categories: Vec<_> =
        stats.categories.iter().map(|(category, count)| format!("{count} {category}")).collect();
    let models = stats.models.join(", ");
    let rows = [
        ("Learnings", format!("{}, of which {} global", stats.learnings, stats.global)),
        ("Categories", categories.join(", ")),
        ("Exposures", stats.exposures.to_string()),
        ("Archived", stats.archived.to_string()),
        ("Summaries", format!("{}, and {} waiting", stats.sessions, stats.waiting)),
        ("Knowledge pages", stats.knowledge_pages.to_string()),
        ("Last maintenance", stats.last_maintenance.map_or("never".into(), |time| format!("{time:.0}"))),
        ("Models", if models.is_empty() { "none, so summaries are plain".into() } else { models }),
        ("Model calls today", format!("{} of {}", stats.model_calls_today, stats.daily_cap)),
    ];
    output::table("", rows.map(|(name, value)| [name.into(), value]))
}
