use anyhow::Result;
use cordon_client::Client;
use cordon_extensions::Source;
use cordon_policy::{ExtensionName, Limit};
use cordon_protocol::extension::{Extension, StageRequest, Staged};

use crate::commands::{Format, consent, describe, owner, skill};
use crate::{example, output};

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
    answers: consent::Answers,
    /// Set a limit from the start, such as component=256MiB
    #[arg(long = "limit", value_name = "LIMIT=AMOUNT", value_parser = super::limit)]
    limits: Vec<(Limit, String)>,
    /// Refuse it unless the component has this digest
    #[arg(long, value_name = "sha256:HEX")]
    digest: Option<String>,
    /// Refuse it unless the key with this fingerprint signed it
    #[arg(long, value_name = "FINGERPRINT")]
    signer: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(Args { source, name, replace, answers, limits, digest, signer, format }: Args) -> Result<()> {
    let (client, limits) = (owner()?, limits.into_iter().collect());
    let staged =
        stage(&client, &StageRequest { name, replace, limits, digest, signer, ..request_for(&source)? })?;
    let extension = with_consent(&client, staged, answers)?;
    format.report(&extension, |_| String::new())
}

/// With the user's login, if it is a registry's.
pub fn request_for(source: &str) -> Result<StageRequest> {
    let source = Source::parse(source, &std::env::current_dir().unwrap_or_default())?;
    let login = if let Source::Registry(artifact) = &source { artifact.login()? } else { None };
    Ok(StageRequest { source: source.to_string(), login, ..StageRequest::default() })
}

pub fn stage(client: &Client, request: &StageRequest) -> Result<Staged> {
    output::with_progress(format!("fetching and compiling {}", request.source), || {
        client.send("POST", "/api/staged", request)
    })
}

pub fn with_consent(client: &Client, staged: Staged, answers: consent::Answers) -> Result<Extension> {
    let staged = [staged];
    let request =
        consent::obtain(&staged, answers).inspect_err(|_| consent::discard(client, &staged))?.remove(0);
    let extension: Extension = client.send("POST", "/api/extensions", &request)?;
    skill::prepare_scripts(std::slice::from_ref(&extension));
    super::announce(
        &extension,
        format!("Installed {}, with: {}", extension.name, describe::grants(&extension)),
    );
    Ok(extension)
}
