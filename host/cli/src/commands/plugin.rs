//! `cordon plugin`.

use anyhow::{Result, ensure};
use cordon_policy::{EnvName, ExtensionName, text};
use cordon_protocol::extension::{Extension, Removed};
use cordon_protocol::install::{Choice, PluginsRequest, STAGE_PLUGINS_ROUTE};

use super::update_extensions::{self, Which};
use crate::connect::owner;
use crate::help::example;
use crate::install::consent::Terms;
use crate::install::{describe, flow, plugin};
use crate::output::{self, Format};

#[derive(clap::Subcommand)]
pub enum Command {
    Install(Install),
    /// List the installed plugins
    #[command(after_help = example!("cordon plugin list"))]
    List(Format),
    #[command(about = "Fetch plugins again, scan them, and show what has changed")]
    #[command(after_help = example!("cordon plugin update", "cordon plugin update superpowers --yes"))]
    Update(update_extensions::Args),
    /// Remove a plugin, with all its parts and its grants
    #[command(after_help = example!("cordon plugin remove superpowers"))]
    Remove {
        name: ExtensionName,
        /// Leave its container's home for a later install under the same name, from the same source
        #[arg(long)]
        keep_data: bool,
    },
}

/// Install a plugin of Claude Code's or Codex's, for all your assistants. Its scripts, hooks and servers run confined
#[derive(clap::Args)]
#[command(after_help = example!(
    "cordon plugin install obra/superpowers",
    "cordon plugin install anthropics/claude-plugins-official --plugin hookify"
))]
pub struct Install {
    /// A plugin or a marketplace: OWNER/REPOSITORY[#REF], a git URL, the page of a repository, or a folder
    source: String,
    /// Of a marketplace's plugins, this one
    #[arg(long = "plugin", value_name = "NAME")]
    plugins: Vec<String>,
    /// Every plugin in the marketplace
    #[arg(long, conflicts_with_all = ["plugins", "name"])]
    all: bool,
    /// Install it under this name
    #[arg(long)]
    name: Option<ExtensionName>,
    /// Offer its hooks and tools only in this project
    #[arg(long)]
    project: bool,
    /// Give it a variable, which it can read. Without =VALUE, the value is that of your own variable
    #[arg(long = "env", value_name = "NAME[=VALUE]", value_parser = flow::variable)]
    variables: Vec<(EnvName, String)>,
    #[command(flatten)]
    terms: Terms,
    #[command(flatten)]
    format: Format,
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Install(args) => install(args),
        Command::List(format) => list(format),
        Command::Update(args) => update_extensions::run(args, Which::Plugins),
        Command::Remove { name, keep_data } => remove(&name, keep_data),
    }
}

fn install(args: Install) -> Result<()> {
    let client = owner()?;
    let doing = format!("fetching and scanning {}", text::line(&args.source, 80));
    let mut request = PluginsRequest {
        credentials: flow::credentials([]),
        source: args.source,
        directory: std::env::current_dir().unwrap_or_default().to_string_lossy().as_ref().into(),
        plugins: args.plugins,
        all: args.all,
        name: args.name,
        skip_scan: args.terms.yolo,
        only_in_project: args.project,
        variables: args.variables.into_iter().collect(),
        offer_choice: output::can_ask(),
        download: None,
    };
    let mut proposal = flow::propose(&client, &doing, STAGE_PLUGINS_ROUTE, &request)?;
    if let Some(Choice { download, skills }) = proposal.choice {
        request.plugins = flow::choose(&skills)?;
        request.download = Some(download);
        proposal = flow::propose(&client, &doing, STAGE_PLUGINS_ROUTE, &request)?;
    }
    let installed = flow::install(&client, &proposal.staged, args.terms.answers(), "Installed")?;
    args.format.report(&installed, |_| String::new())?;
    ensure!(proposal.failures.is_empty(), "these were not installed:\n{}", proposal.failures.join("\n"));
    Ok(())
}

fn list(format: Format) -> Result<()> {
    let mut installed: Vec<Extension> = owner()?.get("/api/extensions")?;
    installed.retain(describe::is_plugin);
    format.report(&installed, |installed| {
        if installed.is_empty() {
            return "No plugin is installed. Install one with: cordon plugin install SOURCE\n".into();
        }
        let row = |extension: &Extension| {
            [
                extension.name.to_string(),
                text::line(extension.version.as_deref().unwrap_or("-"), 13),
                describe::state(extension).into(),
                extension.plugin.as_ref().map(plugin::counts).unwrap_or_default(),
                describe::grants(extension),
            ]
        };
        output::headed_table(["NAME", "VERSION", "STATE", "PARTS", "GRANTS"], installed.iter().map(row))
    })
}

fn remove(name: &ExtensionName, keep_data: bool) -> Result<()> {
    let Removed { notes } =
        owner()?.delete(&format!("/api/extensions/{name}?keep_data={keep_data}&only_plugin=true"))?;
    output::note(format!("Removed {name}."));
    output::notes(&notes);
    Ok(())
}
