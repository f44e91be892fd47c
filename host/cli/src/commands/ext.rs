use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use cordon_extensions::Source;
use cordon_policy::{Capability, ExtensionName, Invalid, Limit, text};
use cordon_protocol::extension::{Change, Extension, InstallRequest, StageRequest, Staged};

use super::{Format, consent, describe, owner, setup, skill};
use crate::{example, output};

#[derive(clap::Subcommand)]
pub enum Command {
    Install(Install),
    /// List the installed extensions
    #[command(after_help = example!("cordon ext list"))]
    List {
        /// List the hooks that are part of Cordon instead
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
    /// Allow an extension more
    ///
    /// The capabilities are read:PATH, write:PATH, net:HOST[:PORT], net-private:HOST[:PORT], secret:NAME,
    /// env:NAME, packages, kv, hook:EVENT, profile and paths. A PATH is `project`, a path in the project, `~/…` or `/…`.
    #[command(after_help = example!("cordon ext grant search read:~/notes"))]
    Grant(Capabilities),
    /// Take capabilities back
    #[command(after_help = example!("cordon ext revoke search read:~/notes"))]
    Revoke(Capabilities),
    /// Change an extension's limits, or show them
    ///
    /// The limits are time, hook-time, end-time, memory, arguments, result, write, kv, component, processes and home. `default` resets one.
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
    /// Build your own Rust extension and pack it with its cordon.toml, or pack a skill's folder
    #[command(after_help = example!("cordon ext build ./notes -o notes.wasm"))]
    Build {
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// Where to write it [default: DIR/NAME.wasm]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// Build nothing, and pack this component, which was built another way
        #[arg(long, value_name = "FILE")]
        component: Option<PathBuf>,
    },
}

/// Install a component, after showing what it asks for
///
/// Installing again from the same source replaces the component, and keeps its grants, settings and data.
#[derive(clap::Args)]
#[command(after_help = example!(
    "cordon ext install bundled:search",
    "cordon ext install https://example.com/notes.wasm --grant read:project/docs"
))]
pub struct Install {
    /// A .wasm file, an https URL, bundled:search or bundled:github
    source: String,
    /// Install it under this name
    #[arg(long)]
    name: Option<ExtensionName>,
    /// Put it in the place of a built-in, such as guard or session-start
    #[arg(long, value_name = "BUILTIN")]
    replace: Option<ExtensionName>,
    #[command(flatten)]
    answers: consent::Answers,
    /// Set a limit from the start, such as component=256MiB
    #[arg(long = "limit", value_name = "LIMIT=AMOUNT", value_parser = limit)]
    limits: Vec<(Limit, String)>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct Capabilities {
    name: ExtensionName,
    #[arg(required = true, value_name = "CAPABILITY")]
    capabilities: Vec<Capability>,
}

fn pair(argument: &str) -> Result<(String, String), Invalid> {
    let (key, value) =
        argument.split_once('=').ok_or_else(|| Invalid("it needs an `=` and a value".into()))?;
    Ok((key.into(), value.into()))
}

fn limit(argument: &str) -> Result<(Limit, String), Invalid> {
    let (name, amount) = pair(argument)?;
    let limit = name.parse()?;
    cordon_policy::Limits::default().set(limit, &amount)?;
    Ok((limit, amount))
}

pub fn run(command: Command) -> Result<()> {
    let changes_tools = matches!(
        command,
        Command::Install(_) | Command::Remove { .. } | Command::Enable { .. } | Command::Disable { .. }
    );
    match command {
        Command::Install(args) => install(args)?,
        Command::List { built_in, format } => {
            let route = if built_in { "/api/built-ins" } else { "/api/extensions" };
            format.report(&owner()?.get::<Vec<Extension>>(route)?, |all| describe::list(all))?
        }
        Command::Inspect { name, format } => format.report(&inspect(&name)?, describe::extension)?,
        Command::Remove { name, keep_data } => {
            owner()?.delete::<()>(&format!("/api/extensions/{name}?keep_data={keep_data}"))?;
            output::note(format!(
                "Removed {name}, {} its data.",
                if keep_data { "and kept" } else { "with" }
            ));
        }
        Command::Enable { name } => {
            announce(&change(&name, Change::Enabled(true))?, format!("Enabled {name}."))
        }
        Command::Disable { name } => {
            announce(&change(&name, Change::Enabled(false))?, format!("Disabled {name}."))
        }
        Command::Grant(Capabilities { name, capabilities }) => {
            let granted: String =
                capabilities.iter().map(|capability| consent::entry(capability, None)).collect();
            announce(&change(&name, Change::Grant(capabilities))?, format!("Granted to {name}:{granted}"));
        }
        Command::Revoke(Capabilities { name, capabilities }) => {
            let extension = change(&name, Change::Revoke(capabilities))?;
            announce(&extension, format!("Revoked. {name} now has: {}", describe::grants(&extension)));
        }
        Command::Limit { name, limits, format } => {
            let extension = if limits.is_empty() {
                inspect(&name)
            } else {
                change(&name, Change::Limits(limits.into_iter().collect()))
            }?;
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
        Command::Build { dir, output, component } => build(dir, output, component)?,
    }
    if changes_tools {
        setup::follow_extensions(&owner()?);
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
    extension.notes.iter().for_each(|note| output::note(format!("note: {note}")));
}

fn install(args: Install) -> Result<()> {
    let client = owner()?;
    let source = Source::parse(&args.source, &std::env::current_dir().unwrap_or_default())?;
    let request = StageRequest {
        source: source.to_string(),
        name: args.name,
        replace: args.replace,
        limits: args.limits.into_iter().collect(),
        ..StageRequest::default()
    };
    let stage = || client.send::<Staged>("POST", "/api/staged", &request);
    let staged = [output::with_progress(format!("fetching and compiling {}", args.source), stage)?];
    let grants =
        consent::obtain(&staged, args.answers).inspect_err(|_| consent::discard(&client, &staged))?.remove(0);
    let extension: Extension =
        client.send("POST", "/api/extensions", &InstallRequest { staged: staged[0].id, grants })?;
    skill::check_containers(std::slice::from_ref(&extension));
    announce(&extension, format!("Installed {}, with: {}", extension.name, describe::grants(&extension)));
    args.format.report(&extension, |_| String::new())
}

fn build(folder: PathBuf, file: Option<PathBuf>, component: Option<PathBuf>) -> Result<()> {
    let packed = cordon_extensions::build::pack(&folder, component.as_deref())?;
    let file = file.unwrap_or_else(|| folder.join(format!("{}.wasm", packed.manifest.name)));
    cordon_home::files::replace(&file, &packed.component, 0o644)?;
    let path = file.to_str().context("the path is not UTF-8")?;
    output::note(format!(
        "Built {}. Install it with: cordon ext install {}",
        packed.manifest.name,
        text::shell_word(path)
    ));
    output::print(path)
}
