//! `cordon ext`.

mod allow;
mod author;
mod dev;
mod install;
pub mod login;
mod publish;
mod sync;
mod test;
mod tools;

use std::collections::BTreeMap;

use anyhow::Result;
use cordon_policy::{Capability, ExtensionName, Limit};
use cordon_protocol::extension::{Change, Extension, INSTALLED_SET_ROUTE, Removed, SetStatus};

use self::install::{limit, pair};
use super::update_extensions;
use crate::connect::owner;
use crate::help::example;
use crate::install::{consent, describe};
use crate::output::{self, Format};

#[derive(clap::Subcommand)]
pub enum Command {
    Install(install::Args),
    /// List the installed extensions
    #[command(after_help = example!("cordon ext list"))]
    List {
        /// List the hooks and tools that are part of Cordon instead
        #[arg(long)]
        built_in: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Show an extension's capabilities, tools, settings and limits
    #[command(after_help = example!("cordon ext inspect search"))]
    Inspect {
        name: ExtensionName,
        #[command(flatten)]
        format: Format,
    },
    /// Remove an extension, with its grants and its data
    #[command(after_help = example!("cordon ext remove search"))]
    Remove {
        name: ExtensionName,
        /// Leave its keys and variables for a later install under the same name, from the same source
        #[arg(long)]
        keep_data: bool,
    },
    /// Offer an extension's tools again
    #[command(after_help = example!("cordon ext enable search"))]
    Enable {
        name: ExtensionName,
    },
    /// Stop offering an extension's tools, and keep all else
    #[command(after_help = example!("cordon ext disable search"))]
    Disable {
        name: ExtensionName,
    },
    /// Let assistants call an extension's tools without asking you, though `cordon undo` can't take back all that they do
    ///
    /// It holds on this machine, for the grants that the extension has now.
    #[command(after_help = example!("cordon ext pre-approve github"))]
    PreApprove {
        name: ExtensionName,
        /// Have assistants ask again
        #[arg(long)]
        off: bool,
    },
    #[command(about = "Allow an extension more", long_about = format!(
        "Allow an extension more\n\nThe capabilities are {}. A PATH is `project`, a path in the project, `~/…` or `/…`.",
        Capability::FORMS
    ))]
    #[command(after_help = example!("cordon ext grant search read:~/notes"))]
    Grant(Capabilities),
    Allow(allow::Args),
    Tools(tools::Args),
    /// Take capabilities back
    #[command(after_help = example!("cordon ext revoke search read:~/notes"))]
    Revoke(Capabilities),
    /// Change an extension's limits, or show them
    ///
    /// The limits are time, hook-time, end-time, memory, arguments, result, write, kv, component, processes and home, and for an MCP server start-time and idle-time. `default` resets one.
    #[command(after_help = example!("cordon ext limit search time=2s memory=64MiB"))]
    Limit {
        name: ExtensionName,
        #[arg(value_name = "LIMIT=AMOUNT", value_parser = limit)]
        limits: Vec<(Limit, String)>,
        #[command(flatten)]
        format: Format,
    },
    /// Change an extension's settings and variables, or show its settings
    #[command(after_help = example!("cordon ext config search results=20", "cordon ext config notes env:TZ=UTC"))]
    Config {
        name: ExtensionName,
        #[arg(value_name = "KEY=VALUE", value_parser = pair)]
        values: Vec<(String, String)>,
        /// Give a setting its default again, or remove a variable
        #[arg(long, value_name = "KEY")]
        unset: Vec<String>,
        #[command(flatten)]
        format: Format,
    },
    Login(login::Args),
    Update(update_extensions::Args),
    /// Go back to the version that the last update replaced, and keep grants, settings and data
    #[command(after_help = example!("cordon ext rollback notes"))]
    Rollback {
        name: ExtensionName,
    },
    Sync(sync::Args),
    New(author::New),
    Build(author::Build),
    Test(test::Args),
    Dev(dev::Args),
    Publish(publish::Args),
}

#[derive(clap::Args)]
pub struct Capabilities {
    name: ExtensionName,
    #[arg(required = true, value_name = "CAPABILITY")]
    capabilities: Vec<Capability>,
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Install(args) => install::run(args)?,
        Command::List { built_in, format } => {
            let SetStatus { fault, .. } = owner()?.get(INSTALLED_SET_ROUTE)?;
            output::warnings(&fault);
            let route = if built_in { "/api/built-ins" } else { "/api/extensions" };
            format.report(&owner()?.get::<Vec<Extension>>(route)?, |all| describe::list(all))?
        }
        Command::Inspect { name, format } => format.report(&inspect(&name)?, describe::extension)?,
        Command::Remove { name, keep_data } => {
            let Removed { notes } =
                owner()?.delete(&format!("/api/extensions/{name}?keep_data={keep_data}"))?;
            let fate = if keep_data { "and kept" } else { "with" };
            output::note(format!("Removed {name}, {fate} its data."));
            output::notes(&notes);
        }
        Command::Enable { name } => {
            announce(&change(&name, Change::Enabled(true))?, format!("Enabled {name}."))
        }
        Command::Disable { name } => {
            announce(&change(&name, Change::Enabled(false))?, format!("Disabled {name}."))
        }
        Command::PreApprove { name, off } => {
            let extension = change(&name, Change::PreApproved(!off))?;
            announce(&extension, format!("The tools of {name} {}.", describe::prompting(&extension)));
        }
        Command::Grant(Capabilities { name, capabilities }) => {
            let granted: String =
                capabilities.iter().map(|capability| consent::entry(capability, None)).collect();
            announce(&change(&name, Change::Grant(capabilities))?, format!("Granted to {name}:{granted}"));
        }
        Command::Allow(args) => allow::run(args)?,
        Command::Tools(args) => tools::run(args)?,
        Command::Revoke(Capabilities { name, capabilities }) => {
            let extension = change(&name, Change::Revoke(capabilities))?;
            announce(&extension, format!("Revoked. {name} now has: {}", describe::grants(&extension)));
        }
        Command::Limit { name, limits, format } => {
            let limits = BTreeMap::from_iter(limits);
            let extension =
                if limits.is_empty() { inspect(&name) } else { change(&name, Change::Limits(limits)) }?;
            format.report(&extension.limits, |_| describe::limits(&extension))?;
        }
        Command::Config { name, values, unset, format } => {
            let unset = unset.into_iter().map(|key| (key, None));
            let values: BTreeMap<_, _> =
                unset.chain(values.into_iter().map(|(key, value)| (key, Some(value)))).collect();
            let extension =
                if values.is_empty() { inspect(&name) } else { change(&name, Change::Config(values)) }?;
            format.report(&extension.settings, |_| describe::settings("", &extension))?;
        }
        Command::Login(args) => login::run(args)?,
        Command::Update(args) => update_extensions::run(args, update_extensions::Which::All)?,
        Command::Rollback { name } => {
            let extension: Extension =
                owner()?.send("POST", &format!("/api/extensions/{name}/rollback"), &())?;
            let version = extension.version.clone().unwrap_or(extension.digest.to_string());
            announce(&extension, format!("{name} is back at {version}. Another rollback undoes this."));
        }
        Command::Sync(args) => sync::run(args)?,
        Command::New(args) => author::new(args)?,
        Command::Build(args) => author::build(args)?,
        Command::Test(args) => test::run(args)?,
        Command::Dev(args) => dev::run(args)?,
        Command::Publish(args) => publish::run(args)?,
    }
    Ok(())
}

fn inspect(name: &ExtensionName) -> Result<Extension> {
    owner()?.get(&format!("/api/extensions/{name}"))
}

fn change(name: &ExtensionName, change: Change) -> Result<Extension> {
    owner()?.send("PATCH", &format!("/api/extensions/{name}"), &change)
}

fn announce(extension: &Extension, done: String) {
    output::note(done);
    output::notes(&extension.notes);
}
