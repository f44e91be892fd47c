//! `cordon skill`.

mod install;
mod run;

use anyhow::Result;
use cordon_policy::{ExtensionName, text};
use cordon_protocol::extension::{Extension, Removed};
use cordon_skills::{SKILL_FILE, SkillFile, shipped};
use serde_json::{Value, json};

use super::update_extensions;
use crate::connect::owner;
use crate::help::example;
use crate::install::{describe, scripts};
use crate::output::{self, Format};

#[derive(clap::Subcommand)]
pub enum Command {
    Install(install::Install),
    /// List Cordon's own skills and the installed ones, and where each script runs
    #[command(after_help = example!("cordon skill list"))]
    List(Format),
    #[command(about = "Fetch skills again, scan them, and show what has changed")]
    #[command(after_help = example!("cordon skill update", "cordon skill update pdf --yes"))]
    Update(update_extensions::Args),
    /// Remove a skill, with its grants and the packages in its container
    #[command(after_help = example!("cordon skill remove pdf"))]
    Remove {
        name: ExtensionName,
        /// Leave its container's home for a later install under the same name, from the same source
        #[arg(long)]
        keep_data: bool,
    },
    /// Run one of a skill's scripts in its container or in WASM, as that script's stub does
    #[command(after_help = example!("cordon skill run pdf scripts/check_fillable_fields.py form.pdf"))]
    Run(run::Args),
    /// Run any command in a skill's container
    #[command(after_help = example!("cordon skill exec pdf -- python3 merge.py"))]
    Exec(run::Args),
    /// End the servers that a skill's scripts have started, and keep what they changed
    #[command(after_help = example!("cordon skill stop brainstorming"))]
    Stop {
        name: ExtensionName,
    },
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Install(args) => install::install(args),
        Command::Update(args) => update_extensions::run(args, update_extensions::Which::Skills),
        Command::List(format) => list(format),
        Command::Remove { name, keep_data } => remove(&name, keep_data),
        Command::Run(args) => run::run(args, run::What::Script),
        Command::Exec(args) => run::run(args, run::What::Command),
        Command::Stop { name } => run::stop(&name),
    }
}

fn remove(name: &ExtensionName, keep_data: bool) -> Result<()> {
    let Removed { notes } =
        owner()?.delete(&format!("/api/extensions/{name}?keep_data={keep_data}&only_skill=true"))?;
    output::note(format!("Removed {name}."));
    output::notes(&notes);
    Ok(())
}

fn list(format: Format) -> Result<()> {
    let client = owner()?;
    let config = cordon_config::ConfigFile::read(client.home()).map(|file| file.config).unwrap_or_default();
    let shipped = shipped::names().filter(|name| shipped::has_folder(client.home(), name)).map(|name| {
        let state = if shipped::is_wanted(client.home(), &config, name) { "enabled" } else { "disabled" };
        let description = SkillFile::read(&shipped::files(name)[SKILL_FILE], name).description;
        json!({ "name": name, "source": "system", "provider": "system", "version": cordon_protocol::version(), "state": state, "description": description })
    });
    let mut installed: Vec<Extension> = client.get("/api/extensions")?;
    // A skill that waits for consent on this machine has only its pin.
    installed.retain(|extension| {
        extension.skill.is_some() || extension.pin.is_some() && !describe::is_plugin(extension)
    });
    let places = installed.iter().map(scripts::placements).collect::<Result<Vec<_>>>()?;
    let with_places = installed.iter().zip(&places).map(|(skill, places)| {
        let mut entry = describe::skill(skill);
        entry["runs"] = json!(places);
        entry
    });
    let listed: Vec<Value> = shipped.chain(with_places).collect();
    format.report(&listed, |listed| {
        let grants = |name: &Value| {
            installed.iter().find(|skill| name == skill.name.as_str()).map_or(String::new(), describe::grants)
        };
        let row = |skill: &Value| {
            let cell = |key: &str, max| text::line(skill[key].as_str().unwrap_or("-"), max);
            let grants = grants(&skill["name"]);
            [cell("name", 64), cell("version", 13), cell("state", 20), cell("source", 100), grants]
        };
        let header = ["NAME", "VERSION", "STATE", "SOURCE", "GRANTS"];
        let scripts =
            installed.iter().zip(&places).map(|(skill, places)| scripts::in_words(&skill.name, places));
        output::headed_table(header, listed.iter().map(row)) + &scripts.collect::<String>()
    })
}
