use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use cordon_authoring::sources;
use cordon_client::Client;
use cordon_home::files;
use cordon_policy::{Capability, ExtensionName};
use cordon_protocol::extension::Extension;

use super::author;
use crate::commands::audit;
use crate::connect::owner;
use crate::help::example;
use crate::install::{consent, flow};
use crate::output;

const LOOK_EVERY: Duration = Duration::from_millis(200);

/// Build and install your extension each time that you save, and show its calls, log and refusals
///
/// A build that fails leaves the last good one in place. It stays installed when you stop.
#[derive(clap::Args)]
#[command(after_help = example!("cordon ext dev", "cordon ext dev ./notes --yes"))]
pub struct Args {
    #[arg(default_value = ".")]
    dir: PathBuf,
    #[command(flatten)]
    answers: consent::Answers,
}

pub fn run(Args { dir, answers }: Args) -> Result<()> {
    let client = owner()?;
    let folder = std::path::absolute(dir)?;
    if !cordon_catalog::pack::is_plain_skill(&folder) {
        cordon_catalog::pack::read_manifest(&folder)?;
    }
    let mut answered: Option<(ExtensionName, Vec<Capability>)> = None;
    loop {
        let built_from = sources::stamps(&folder);
        match swap(&client, &folder, &answers, answered.as_ref()) {
            Ok(extension) => {
                if answered.as_ref().is_none_or(|(name, _)| *name != extension.name) {
                    let name = extension.name.clone();
                    let after = audit::newest(&client)?;
                    std::thread::spawn(move || audit::follow_extension(&name, after));
                }
                output::note(format!("{} is ready. Save a file to build it again.", extension.name));
                let asked = extension.capabilities.into_iter().map(|state| state.capability);
                answered = Some((extension.name, asked.collect()));
            }
            Err(error) => output::note(format!(
                "error: {error:#}\nWhat is installed stays as it is. Save a file to try again."
            )),
        }
        // This waits until the source has changed, and then stayed the same for a moment.
        let mut last = built_from.clone();
        loop {
            std::thread::sleep(LOOK_EVERY);
            let now = sources::stamps(&folder);
            if now != built_from && now == last {
                break;
            }
            last = now;
        }
    }
}

/// Asks only the first time, and when the manifest wants something that the owner has not `answered` for.
fn swap(
    client: &Client,
    folder: &Path,
    answers: &consent::Answers,
    answered: Option<&(ExtensionName, Vec<Capability>)>,
) -> Result<Extension> {
    let packed = author::from_source(folder)?;
    let file = author::usual_file(folder, &packed);
    let last_good = std::fs::read(&file);
    files::replace(&file, &packed.file, 0o644)?;
    let staged = flow::stage(client, &flow::request_for(&file.to_string_lossy())?).inspect_err(|_| {
        let _ = last_good.map(|last_good| files::replace(&file, &last_good, 0o644));
    })?;
    let is_answered = answered.is_some_and(|(name, known)| {
        *name == staged.extension.name
            && staged.extension.capabilities.iter().all(|state| known.contains(&state.capability))
    });
    let extension: Extension = match is_answered {
        true => flow::install_unasked(client, &staged, Vec::new())?,
        false => flow::install(client, &[staged], answers.clone(), "Installed")?.remove(0),
    };
    output::warnings(
        extension.withheld.iter().map(|tool| format!("{} is withheld: {}", tool.name, tool.reason)),
    );
    Ok(extension)
}
