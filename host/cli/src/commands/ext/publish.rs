use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use cordon_catalog::{Origin, pack, registry, signature};
use serde_json::json;

use crate::help::example;
use crate::output::{self, Format};

/// Build an extension and push it to an OCI registry, with the login that Docker or Podman has
#[derive(clap::Args)]
#[command(after_help = example!("cordon ext publish oci://registry.example.com/ada/notes --key ~/.ssh/id_ed25519"))]
pub struct Args {
    /// oci://REGISTRY/REPOSITORY[:TAG]. Without a tag it gets its version's, and `latest`
    target: String,
    /// Its folder, or a .wasm file that is built already
    #[arg(default_value = ".")]
    from: PathBuf,
    /// Sign it with this SSH key. For a key in an agent, name the public half
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Replace a version that is published already
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(Args { target, from, key, force, format }: Args) -> Result<()> {
    let Origin::Registry(artifact) = Origin::of_package(&target, "".as_ref())? else {
        bail!("`{target}` is not in a registry\n  write it as oci://REGISTRY/REPOSITORY[:TAG]")
    };
    let packed = if from.is_file() { pack::read_packed(&from)? } else { super::author::from_source(&from)? };
    let signed = key.map(|key| signature::sign(&packed.file, &key)).transpose()?;
    let signer = signed.as_ref().map(|signed| signature::verify(&packed.file, signed)).transpose();
    let signer = signer.context("use an Ed25519, RSA or P-256 key")?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let push =
        || runtime.block_on(registry::publish(&artifact, &packed.file, &packed.manifest, signed, force));
    let published = output::with_progress(format!("pushing to {artifact}"), push)
        .with_context(|| format!("can't publish to {artifact}"))?;
    let (signed_by, flag) = match &signer {
        Some(signer) => (format!("signed by {signer}"), format!(" --signer {signer}")),
        None => ("not signed; --key signs it".into(), String::new()),
    };
    let tags = published.tags.join(" and ");
    output::note(format!("Published {} as {tags}, {signed_by}.", packed.manifest.name));
    output::note(format!("Others install it with: cordon ext install {artifact}{flag}"));
    let exact = format!("{}:{}@{}", artifact.untagged(), published.tags[0], published.digest);
    format.report(&json!({ "source": exact, "tags": published.tags, "signer": signer }), |_| exact.clone())
}
