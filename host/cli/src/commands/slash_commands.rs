//! `cordon commands`.

use anyhow::{Result, bail};
use cordon_config::ConfigFile;
use cordon_home::Home;
use cordon_library::{self as library, CommandFile, Entry, Library};
use cordon_policy::text;
use serde::Serialize;

use super::setup;
use crate::help::example;
use crate::output::{self, Format};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the shipped commands and your own
    #[command(after_help = example!("cordon commands list"))]
    List(Format),
    /// Start a command's file, from the shipped one if that has the name
    #[command(after_help = example!("cordon commands new commit"))]
    New { name: String },
    /// Take a command out of every assistant
    #[command(after_help = example!("cordon commands disable code-review"))]
    Disable { name: String },
    /// Put a disabled command back
    #[command(after_help = example!("cordon commands enable code-review"))]
    Enable { name: String },
}

#[derive(Serialize)]
struct Listed {
    name: String,
    /// `enabled`, `disabled` or `broken`.
    state: &'static str,
    /// `system` or `customizations`.
    source: &'static str,
    file: String,
    description: String,
    cwd: Vec<String>,
    notes: Vec<String>,
}

pub fn run(command: Command) -> Result<()> {
    let home = Home::from_env()?;
    match command {
        Command::List(format) => list(&home, format),
        Command::New { name } => {
            output::print(library::create(&home, &name)?.to_string_lossy())?;
            output::note("Edit that file, and then run: cordon reload");
            Ok(())
        }
        Command::Disable { name } => switch(&home, &name, false),
        Command::Enable { name } => switch(&home, &name, true),
    }
}

fn list(home: &Home, format: Format) -> Result<()> {
    let describe = |entry: &Entry<CommandFile>| Listed {
        name: entry.name.clone(),
        state: match (&entry.loaded, entry.enabled) {
            (_, false) => "disabled",
            (Ok(_), true) => "enabled",
            (Err(_), true) => "broken",
        },
        source: if entry.is_shipped { "system" } else { "customizations" },
        file: entry.file.clone(),
        description: entry.loaded.as_ref().map_or("", CommandFile::description).into(),
        cwd: match entry.loaded.as_ref().ok().and_then(|file| file.projects.as_ref()) {
            Some(projects) => projects.iter().map(|project| home.abbreviate(project)).collect(),
            None => vec!["*".into()],
        },
        notes: entry.notes(),
    };
    let listed: Vec<Listed> =
        Library::load(home, &ConfigFile::read(home)?.config).commands.iter().map(describe).collect();
    format.report(&listed, |listed| {
        let row = |one: &Listed| {
            [&one.name, one.state, one.source, &one.cwd.join(" "), &one.description]
                .map(|cell| text::line(cell, 80))
        };
        output::headed_table(["NAME", "STATE", "FROM", "WHERE", "DESCRIPTION"], listed.iter().map(row))
    })?;
    output::notes(listed.iter().flat_map(|one| &one.notes));
    Ok(())
}

fn switch(home: &Home, name: &str, enabled: bool) -> Result<()> {
    let turn = setup::lock()?;
    let mut file = ConfigFile::read(home)?;
    let name = name.trim_start_matches('/');
    let library = Library::load(home, &file.config);
    let in_library = library.commands.iter().map(|entry| &entry.name);
    let known: Vec<_> = in_library.chain(&file.config.commands.disabled).map(String::as_str).collect();
    if !known.contains(&name) {
        let close = text::did_you_mean(name, known);
        bail!("there is no command `{}`{close}\n  see them with: cordon commands list", text::line(name, 80));
    }
    if enabled && library.ships_command(name) && !file.config.shipped.has(name) {
        bail!(
            "{name} is switched off with what ships with Cordon\n  put it back with: cordon shipped enable {name}"
        );
    }
    if file.switch_command(name, enabled) {
        file.save()?;
    }
    drop(turn);
    output::note(format!("The command {name} is {}.", if enabled { "enabled" } else { "disabled" }));
    setup::follow_config()
}
