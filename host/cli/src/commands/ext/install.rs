use anyhow::Result;
use cordon_policy::{EnvName, ExtensionName, Invalid, Limit, Limits};
use cordon_protocol::Digest;
use cordon_protocol::install::StageRequest;
use cordon_protocol::server::RunsIn;

use crate::connect::owner;
use crate::help::example;
use crate::install::consent::Terms;
use crate::install::flow;
use crate::output::{self, Format};

/// Install a component or an MCP server, after showing what it asks for
///
/// Installing again from the same source replaces it, and keeps its grants, settings and data.
#[derive(clap::Args)]
#[command(after_help = example!(
    "cordon ext install bundled:search",
    "cordon ext install npm:@modelcontextprotocol/server-filesystem -- ~/notes",
    "cordon ext install oci://registry.example.com/ada/notes --grant read:project/docs"
))]
pub struct Args {
    /// A .wasm file, an https URL, oci://REGISTRY/REPOSITORY[:TAG], bundled:search or bundled:github. For an MCP server:
    /// npm:PACKAGE[@VERSION], pypi:PACKAGE[==VERSION], exec:PROGRAM, mcp:URL, an .mcpb file or a server.json
    source: String,
    /// The MCP server's arguments
    #[arg(last = true, value_name = "ARG")]
    arguments: Vec<String>,
    /// Where the MCP server runs: wasm or container. Without this, in WASM if it can
    #[arg(long)]
    runtime: Option<RunsIn>,
    /// Offer it only in this project
    #[arg(long)]
    project: bool,
    /// Give it a variable, which it can read. Without =VALUE, the value is that of your own variable
    #[arg(long = "env", value_name = "NAME[=VALUE]", value_parser = flow::variable)]
    variables: Vec<(EnvName, String)>,
    /// Install it under this name
    #[arg(long)]
    name: Option<ExtensionName>,
    /// Put it in the place of a built-in, such as guard or session-start
    #[arg(long, value_name = "BUILTIN")]
    replace: Option<ExtensionName>,
    #[command(flatten)]
    terms: Terms,
    /// Set a limit from the start, such as component=256MiB
    #[arg(long = "limit", value_name = "LIMIT=AMOUNT", value_parser = limit)]
    limits: Vec<(Limit, String)>,
    /// Refuse it unless it has this digest
    #[arg(long, value_name = "sha256:HEX")]
    digest: Option<Digest>,
    /// Refuse it unless the key with this fingerprint signed it
    #[arg(long, value_name = "FINGERPRINT")]
    signer: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub fn pair(argument: &str) -> Result<(String, String), Invalid> {
    let (key, value) =
        argument.split_once('=').ok_or_else(|| Invalid("it needs an `=` and a value".into()))?;
    Ok((key.into(), value.into()))
}

pub fn limit(argument: &str) -> Result<(Limit, String), Invalid> {
    let (name, amount) = pair(argument)?;
    let limit = name.parse()?;
    Limits::default().set(limit, &amount)?;
    Ok((limit, amount))
}

pub fn run(args: Args) -> Result<()> {
    let client = owner()?;
    let skip_scan = args.terms.yolo;
    let answers = args.terms.answers();
    let is_attended = !answers.yes && output::can_ask();
    let request = StageRequest {
        name: args.name,
        replace: args.replace,
        limits: args.limits.into_iter().collect(),
        digest: args.digest,
        signer: args.signer,
        arguments: args.arguments,
        variables: args.variables.into_iter().collect(),
        expected_grants: answers.grants.clone(),
        runtime: args.runtime,
        only_in_project: args.project,
        directory: std::env::current_dir().ok(),
        skip_scan,
        ..flow::request_for(&args.source)?
    };
    let installed = flow::install(&client, &[flow::stage(&client, &request)?], answers, "Installed")?;
    let installed = super::login::offer(installed[0].clone(), is_attended)?;
    args.format.report(&installed, |_| String::new())
}
