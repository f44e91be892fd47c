//! Updating extensions and skills alike.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cordon_client::Client;
use cordon_policy::ExtensionName;
use cordon_protocol::extension::{Extension, StageRequest, Staged, State};
use cordon_protocol::skill::Pin;
use cordon_skills::discover;
use cordon_skills::source::{Fetched, Source};

use crate::commands::skill::install::{Packed, Terms, fetch, finish, pack, stage};
use crate::commands::{consent, owner, setup};
use crate::{example, output};

/// Fetch extensions again from their sources, and ask about anything more that they want
#[derive(clap::Args)]
#[command(after_help = example!("cordon ext update", "cordon ext update notes --yes"))]
pub struct Args {
    /// Without one, all of them
    pub name: Option<ExtensionName>,
    /// Accept this key in the place of the one that is pinned, or `none` for no signature
    #[arg(long, value_name = "FINGERPRINT", requires = "name")]
    signer: Option<String>,
    #[command(flatten)]
    terms: Terms,
}

/// Fetches each source of skills once, however many came from it. Drop it before asking the owner, since Ctrl-C
/// there would leave its downloads behind.
pub struct Refetcher<'a> {
    client: &'a Client,
    scratch: tempfile::TempDir,
    sources: Vec<(Source, Fetched)>,
}

pub fn run(Args { name, signer, terms }: Args, all: Vec<Extension>) -> Result<()> {
    let client = owner()?;
    let chosen = name.map_or(Ok(all), |name| super::inspect(&name).map(|one| vec![one]))?;
    let (mut refetcher, mut changed, mut failures) = (Refetcher::new(&client)?, Vec::new(), Vec::new());
    for old in &chosen {
        let packed = match &old.pin {
            Some(pin) => refetcher.skill(&old.name, pin),
            None => {
                let source = old.source.clone() + old.reference.as_deref().unwrap_or_default();
                refetcher
                    .component(&old.name, &source)
                    .map(|request| StageRequest { signer: signer.clone(), ..request }.into())
            }
        };
        match packed.and_then(|packed| stage(&client, vec![packed], terms.yolo, false)) {
            Ok((staged, _)) if staged.iter().all(|new| is_same(old, new)) => {
                consent::discard(&client, &staged);
                output::note(format!("{} is up to date.", old.name));
            }
            Ok((staged, _)) => changed.extend(staged.into_iter().map(|new| without_declined(old, new))),
            Err(error) => failures.push(format!("{} is as it was: {error:#}", old.name)),
        }
    }
    drop(refetcher);
    finish(&client, &changed, terms, "Updated")?;
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    if chosen.is_empty() {
        output::note("There is nothing to update.");
    } else if changed.is_empty() {
        setup::follow_extensions(&client);
    }
    Ok(())
}

fn is_same(old: &Extension, Staged { extension: new, .. }: &Staged) -> bool {
    old.state != State::NeedsConsent && (&old.digest, &old.signer) == (&new.digest, &new.signer)
}

/// What the owner has declined or revoked is not asked for again, so that `--yes` can't bring it back.
fn without_declined(old: &Extension, mut new: Staged) -> Staged {
    let is_new = |capability| old.capabilities.iter().all(|known| known.capability != capability);
    new.extension.capabilities.retain(|state| state.granted || is_new(state.capability.clone()));
    new
}

impl<'a> Refetcher<'a> {
    pub fn new(client: &'a Client) -> Result<Self> {
        Ok(Self {
            client,
            scratch: tempfile::Builder::new().prefix("cordon-skill-").tempdir()?,
            sources: Vec::new(),
        })
    }

    pub fn local_path(&self, source: &str) -> PathBuf {
        self.client.home().expand(Path::new(source))
    }

    pub fn component(&self, name: &ExtensionName, source: &str) -> Result<StageRequest> {
        let source = if source.starts_with('~') {
            self.local_path(source).to_string_lossy().into()
        } else {
            source.to_owned()
        };
        Ok(StageRequest { name: Some(name.clone()), ..super::install::request_for(&source)? })
    }

    pub fn skill(&mut self, name: &ExtensionName, pin: &Pin) -> Result<Packed> {
        let source = Source { path: String::new(), ..Source::of_pin(pin, self.client.home())? };
        if self.sources.iter().all(|(known, _)| *known != source) {
            self.sources.push((source.clone(), fetch(&source, &self.scratch.path().join(name.as_str()))?));
        }
        let fetched =
            &self.sources.iter().find(|(known, _)| *known == source).expect("it was just fetched").1;
        let found = discover::find(fetched.contents.as_ref(), &pin.path, &source.top_name())?;
        let found = found.into_iter().find(|one| one.path == pin.path).with_context(|| {
            format!("{} has no skill any more\n  remove it, and install it from its new place", pin.source())
        })?;
        Ok(pack(self.client, fetched, vec![(Some(name.clone()), found)], self.scratch.path())?.remove(0))
    }
}
