//! `cordon skill`.

pub mod install;
pub mod places;
mod run;

use anyhow::{Result, bail};
use cordon_policy::{ExtensionName, text};
use cordon_protocol::extension::Extension;
use cordon_skills::{SKILL_FILE, SkillFile, shipped};
use serde_json::{Value, json};

pub use self::places::prepare_scripts;
use super::{Format, describe, ext, owner, setup};
use crate::{example, output};

#[derive(clap::Subcommand)]
pub enum Command {
    Install(install::Install),
    /// List Cordon's own skills and the installed ones, and where each script runs
    #[command(after_help = example!("cordon skill list"))]
    List(Format),
    #[command(about = "Fetch skills again, scan them, and show what has changed")]
    #[command(after_help = example!("cordon skill update", "cordon skill update pdf --yes"))]
    Update(ext::update::Args),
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
    #[command(after_help = example!("cordon ext grant pdf packages", "cordon skill exec pdf -- pip install pypdf"))]
    Exec(run::Args),
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Install(args) => install::install(args),
        Command::Update(args) => {
            let installed = installed()?;
            args.name.iter().try_for_each(|name| find(&installed, name).map(drop))?;
            ext::update::run(args, installed)
        }
        Command::List(format) => list(format),
        Command::Remove { name, keep_data } => remove(&name, keep_data),
        Command::Run(args) => run::run(args, run::What::Script),
        Command::Exec(args) => run::run(args, run::What::Command),
    }
}

/// Also those that wait for consent on this machine.
fn installed() -> Result<Vec<Extension>> {
    let mut all: Vec<Extension> = owner()?.get("/api/extensions")?;
    all.retain(|extension| extension.skill.is_some() || extension.pin.is_some());
    Ok(all)
}

fn find<'a>(installed: &'a [Extension], name: &ExtensionName) -> Result<&'a Extension> {
    match installed.iter().find(|skill| skill.name == *name) {
        Some(skill) => Ok(skill),
        None if shipped::names().any(|own| own == name.as_str()) => {
            bail!(
                "{name} is part of Cordon\n  to change it, put your own files in customizations/skills/{name}/ in Cordon's home"
            )
        }
        None => {
            let close = text::did_you_mean(name.as_str(), installed.iter().map(|skill| skill.name.as_str()));
            bail!("no skill is installed as `{name}`{close}\n  see them with: cordon skill list")
        }
    }
}

fn remove(name: &ExtensionName, keep_data: bool) -> Result<()> {
    find(&installed()?, name)?;
    let client = owner()?;
    client.delete::<()>(&format!("/api/extensions/{name}?keep_data={keep_data}"))?;
    output::note(format!("Removed {name}."));
    setup::follow_extensions(&client);
    Ok(())
}

fn list(format: Format) -> Result<()> {
    let own = shipped::names().map(|name| {
        let description = SkillFile::read(&shipped::files(name)[SKILL_FILE], name).description;
        json!({ "name": name, "source": "system", "provider": "system", "version": cordon_protocol::version(), "state": "enabled", "description": description })
    });
    let installed = installed()?;
    let places = installed.iter().map(places::of).collect::<Result<Vec<_>>>()?;
    let with_places = installed.iter().zip(&places).map(|(skill, places)| {
        let mut entry = entry(skill);
        entry["runs"] = json!(places);
        entry
    });
    let listed: Vec<Value> = own.chain(with_places).collect();
    format.report(&listed, |listed| {
        let grants = |name: &Value| {
            installed.iter().find(|skill| name == skill.name.as_str()).map_or(String::new(), describe::grants)
        };
        let row = |skill: &Value| {
            let cell = |key: &str, max| text::line(skill[key].as_str().unwrap_or("-"), max);
            vec![
                cell("name", 64),
                cell("version", 13),
                cell("state", 20),
                cell("source", 100),
                grants(&skill["name"]),
            ]
        };
        let header = ["NAME", "VERSION", "STATE", "SOURCE", "GRANTS"].map(String::from).to_vec();
        let scripts =
            installed.iter().zip(&places).map(|(skill, places)| places::in_words(&skill.name, places));
        output::table("", &[header].into_iter().chain(listed.iter().map(row)).collect::<Vec<_>>())
            + &scripts.collect::<String>()
    })
}

fn entry(extension: &Extension) -> Value {
    let (pin, skill) = (extension.pin.as_ref(), extension.skill.as_ref());
    let digest = skill.map(|skill| skill.tree.trim_start_matches("sha256:").to_owned());
    json!({
        "name": extension.name,
        "source": extension.source,
        "provider": pin.map_or(json!("component"), |pin| json!(pin.provider)),
        "version": pin.map_or(extension.version.clone(), |pin| pin.revision.clone().or(digest)),
        "subdirectory": pin.map(|pin| &pin.path).filter(|path| !path.is_empty()),
        "installedAt": skill.map(|skill| skill.installed_at),
        "state": extension.state,
        "description": skill.map(|skill| &skill.description),
        "digest": skill.map(|skill| &skill.tree),
        "scripts": skill.map(|skill| &skill.scripts),
    })
}
