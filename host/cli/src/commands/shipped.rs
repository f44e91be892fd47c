//! `cordon shipped`.

use anyhow::{Result, bail};
use cordon_config::{Config, ConfigFile};
use cordon_home::Home;
use cordon_policy::text;
use serde::Serialize;

use super::setup;
use crate::help::example;
use crate::output::{self, Format};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the skills, commands and agents that come with Cordon
    #[command(after_help = example!("cordon shipped list"))]
    List(Format),
    /// Take some of them out of every assistant, or all
    #[command(after_help = example!("cordon shipped disable tdd architect", "cordon shipped disable --all"))]
    Disable(Chosen),
    /// Put some of them back, or all
    #[command(after_help = example!("cordon shipped enable tdd", "cordon shipped enable --all"))]
    Enable(Chosen),
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Chosen {
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// All of them, also those that later versions bring
    #[arg(long)]
    all: bool,
}

#[derive(Serialize)]
struct Listed {
    name: String,
    /// `skill`, `command` or `agent`.
    kind: &'static str,
    /// `enabled` or `disabled`.
    state: &'static str,
}

pub fn run(command: Command) -> Result<()> {
    let home = Home::from_env()?;
    match command {
        Command::List(format) => format.report(&listed(&ConfigFile::read(&home)?.config), |listed| {
            let row = |one: &Listed| [one.name.as_str(), one.kind, one.state].map(String::from);
            output::headed_table(["NAME", "KIND", "STATE"], listed.iter().map(row))
        }),
        Command::Disable(chosen) => switch(&home, &chosen, false),
        Command::Enable(chosen) => switch(&home, &chosen, true),
    }
}

fn listed(config: &Config) -> Vec<Listed> {
    let files = |kind: &'static str| {
        let files = cordon_library::shipped(format!("system/{kind}s")).into_iter();
        files.filter_map(move |(path, _)| Some((kind, path.file_stem()?.to_str()?)))
    };
    let skills = cordon_skills::shipped::names().map(|name| ("skill", name));
    let describe = |(kind, name): (&'static str, &str)| {
        let is_off = kind == "command" && config.commands.disabled.iter().any(|off| off == name);
        let state = if config.shipped.has(name) && !is_off { "enabled" } else { "disabled" };
        Listed { name: name.into(), kind, state }
    };
    skills.chain(files("command")).chain(files("agent")).map(describe).collect()
}

fn switch(home: &Home, Chosen { names, all }: &Chosen, enabled: bool) -> Result<()> {
    let turn = setup::lock()?;
    let mut file = ConfigFile::read(home)?;
    let listed = listed(&file.config);
    let known: Vec<&str> = listed.iter().map(|one| one.name.as_str()).collect();
    if *all {
        file.switch_all_shipped(enabled);
    }
    for name in names.iter().map(|name| name.trim_start_matches('/')) {
        if !known.contains(&name) {
            let close = text::did_you_mean(name, known.iter().copied());
            let name = text::line(name, 80);
            bail!("Cordon ships nothing named `{name}`{close}\n  see them with: cordon shipped list");
        }
        file.switch_shipped(name, enabled, &known);
    }
    file.save()?;
    drop(turn);
    let what = if *all { "all that ships with Cordon".into() } else { text::list(names) };
    output::note(format!("{} {what}.", if enabled { "Enabled" } else { "Disabled" }));
    setup::follow_config()
}
