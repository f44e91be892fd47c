use anyhow::Result;
use cordon_policy::{ExtensionName, Invalid, Limit, Limits};
use cordon_protocol::Digest;
use cordon_protocol::install::StageRequest;

use crate::connect::owner;
use crate::help::example;
use crate::install::consent::Terms;
use crate::install::flow;
use crate::output::Format;

/// Install a component, after showing what it asks for
///
/// Installing again from the same source replaces the component, and keeps its grants, settings and data.
#[derive(clap::Args)]
#[command(after_help = example!(
    "cordon ext install bundled:search",
    "cordon ext install oci://registry.example.com/ada/notes --grant read:project/docs"
))]
pub struct Args {
    /// A .wasm file, an https URL, oci://REGISTRY/REPOSITORY[:TAG], bundled:search or bundled:github
    source: String,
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
    /// Refuse it unless the component has this digest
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

pub fn run(Args { source, name, replace, terms, limits, digest, signer, format }: Args) -> Result<()> {
    let client = owner()?;
    let limits = limits.into_iter().collect();
    let skip_scan = terms.yolo;
    let request =
        StageRequest { name, replace, limits, digest, signer, skip_scan, ..flow::request_for(&source)? };
    let installed = flow::install(&client, &[flow::stage(&client, &request)?], terms.answers(), "Installed")?;
    format.report(&installed[0], |_| String::new())
}
