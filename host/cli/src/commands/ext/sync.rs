//! Makes this machine what `extensions.json` describes.

use anyhow::{Result, ensure};
use cordon_client::Client;
use cordon_extensions::{Wish, Wishes};
use cordon_policy::{Capability, ExtensionName};
use cordon_protocol::extension::{CapabilityState, Change, Extension, StageRequest, Staged, State};
use cordon_protocol::skill::{Pin, Provider};

use super::update::Refetcher;
use crate::commands::consent::{self, Answers};
use crate::commands::{Format, describe, owner, setup, skill};
use crate::{example, output};

/// Install exactly what extensions.json lists, as on a new machine, and say what is still missing
#[derive(clap::Args)]
#[command(after_help = example!("cordon ext sync"))]
pub struct Args {
    /// Agree to the grants that it lists, without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(Args { yes, format }: Args) -> Result<()> {
    let client = owner()?;
    let (wishes, here) =
        (Wishes::read(&client.home().extensions_file())?, client.get::<Vec<Extension>>("/api/extensions")?);
    let (mut refetcher, mut waiting, mut failures) = (Refetcher::new(&client)?, Vec::new(), Vec::new());
    for extension in here {
        let Some(wish) = wishes.extensions.get(&extension.name) else { continue };
        let grants: Vec<Capability> =
            wish.grants.iter().map(|grant| grant.clone().portable(&client.home().user)).collect();
        let is_held = |grant: &Capability| {
            extension.capabilities.iter().any(|state| state.granted && state.capability == *grant)
        };
        if extension.state != State::NeedsConsent && extension.replaces == wish.replaces {
            // It is here already, and has no place among what the daemon has staged.
            let is_whole = grants.iter().all(is_held);
            waiting.extend(
                (!is_whole)
                    .then(|| asking_for(grants, Staged { id: 0, extension, replaces: false, review: None })),
            );
            continue;
        }
        match restore(&client, &mut refetcher, &extension.name, wish) {
            Ok(staged) => waiting.push(asking_for(grants, staged)),
            Err(error) => failures.push(format!("{} was not installed: {error:#}", extension.name)),
        }
    }
    drop(refetcher);
    if !waiting.is_empty() {
        install(&client, &waiting, yes)?;
    }
    let all: Vec<Extension> = client.get("/api/extensions")?;
    for extension in all.iter().filter(|extension| extension.state != State::NeedsConsent) {
        extension.notes.iter().for_each(|note| output::note(format!("to do for {}: {note}", extension.name)));
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    output::note("All that extensions.json lists is installed.");
    format.report(&all, |_| String::new())
}

/// Stages the very component, or the very files, that the wish names.
fn restore(client: &Client, refetcher: &mut Refetcher, name: &ExtensionName, wish: &Wish) -> Result<Staged> {
    let is_local = wish.source.starts_with(['/', '~']);
    ensure!(
        !is_local || refetcher.local_path(&wish.source).exists(),
        "its source {} is not on this machine\n  copy it there, or run: cordon ext remove {name}",
        wish.source
    );
    let request = match &wish.pin {
        Some(pin) => {
            let reference = pin.revision.clone().filter(|_| pin.provider != Provider::Folder);
            let packed = refetcher.skill(name, &Pin { reference, ..pin.clone() })?;
            StageRequest { pin: Some(pin.clone()), ..packed.request }
        }
        None => {
            let exact = match (&wish.revision, wish.reference.as_deref().unwrap_or(":latest")) {
                (None, _) => wish.reference.clone().unwrap_or_default(),
                (Some(revision), tag) if tag.starts_with(':') => format!("{tag}@{revision}"),
                (Some(revision), _) => format!("@{revision}"),
            };
            let request = refetcher.component(name, &(wish.source.clone() + &exact))?;
            StageRequest { digest: Some(wish.digest.clone()), ..request }
        }
    };
    let staged = super::install::stage(client, &StageRequest { replace: wish.replaces.clone(), ..request })?;
    if wish.pin.is_some() && wish.tree.as_ref() != staged.extension.skill.as_ref().map(|skill| &skill.tree) {
        consent::discard(client, &[staged]);
        anyhow::bail!(
            "its files have another digest than extensions.json lists\n  to take them as they are, run: cordon skill update {name}"
        );
    }
    Ok(staged)
}

/// The owner is asked about the grants that the file lists, and not about those that the manifest would like.
fn asking_for(grants: Vec<Capability>, mut staged: Staged) -> Staged {
    let known = std::mem::take(&mut staged.extension.capabilities);
    let state = |capability: Capability| {
        let known = known.iter().find(|state| state.capability == capability).cloned();
        known.unwrap_or(CapabilityState { capability, reason: None, granted: false })
    };
    staged.extension.capabilities = grants.into_iter().map(state).collect();
    staged
}

fn install(client: &Client, waiting: &[Staged], yes: bool) -> Result<()> {
    let agreed = consent::obtain(waiting, Answers::for_restoring(yes))
        .inspect_err(|_| consent::discard(client, waiting))?;
    let mut requests = Vec::new();
    for (one, request) in waiting.iter().zip(agreed) {
        if one.id != 0 {
            requests.push(request);
            continue;
        }
        let name = &one.extension.name;
        let extension = super::change(name, Change::Grant(request.grants))?;
        if request.pre_approve {
            super::change(name, Change::PreApproved(true))?;
        }
        output::note(format!("{name} now has: {}", describe::grants(&extension)));
    }
    let installed: Vec<Extension> = client.send("POST", "/api/installs", &requests)?;
    for extension in &installed {
        output::note(format!("Installed {}, with: {}", extension.name, describe::grants(extension)));
    }
    skill::prepare_scripts(&installed);
    setup::follow_extensions(client);
    Ok(())
}
