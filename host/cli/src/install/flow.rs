//! From a request, through the owner's consent, to the install.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use cordon_catalog::{Origin, registry};
use cordon_client::Client;
use cordon_policy::{Capability, EnvName, Invalid};
use cordon_protocol::extension::Extension;
use cordon_protocol::install::{Credentials, InstallRequest, Proposal, SkillSummary, StageRequest, Staged};
use serde::Serialize;

use super::consent::{self, Answers};
use super::{describe, scripts};
use crate::connect::post_with_progress;
use crate::output;

/// A request for a typed source, with the user's login if that is a registry's.
pub fn request_for(source: &str) -> Result<StageRequest> {
    let origin = Origin::of_package(source, &std::env::current_dir().unwrap_or_default())?;
    let login = if let Origin::Registry(artifact) = &origin { registry::login(artifact)? } else { None };
    let environment = matches!(origin, Origin::Server(_)).then(environment);
    Ok(StageRequest { source: origin.to_string(), login, environment, ..StageRequest::default() })
}

pub fn stage(client: &Client, request: &StageRequest) -> Result<Staged> {
    post_with_progress(client, &format!("fetching and preparing {}", request.source), "/api/staged", request)
}

/// This shell's variables, and the user's logins for the registries among these sources.
pub fn credentials<'a>(sources: impl IntoIterator<Item = &'a str>) -> Credentials {
    let warn = |error: &anyhow::Error| output::note(format!("warning: {error:#}"));
    let mut logins = BTreeMap::new();
    for source in sources {
        if let Ok(Origin::Registry(artifact)) = Origin::of_package(source, "".as_ref()) {
            logins
                .entry(artifact.registry.clone())
                .or_insert_with(|| registry::login(&artifact).inspect_err(warn).ok()?);
        }
    }
    Credentials {
        logins: logins.into_iter().filter_map(|(registry, login)| Some((registry, login?))).collect(),
        environment: Some(environment()),
    }
}

pub fn environment() -> BTreeMap<String, String> {
    std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
        .collect()
}

/// Asks the daemon for a proposal, and shows its notes.
pub fn propose(client: &Client, doing: &str, route: &str, request: &impl Serialize) -> Result<Proposal> {
    let proposal: Proposal = post_with_progress(client, doing, route, request)?;
    output::notes(&proposal.notes);
    Ok(proposal)
}

/// Asks the owner, and installs what is staged. Each report starts with `done`.
pub fn install(client: &Client, staged: &[Staged], answers: Answers, done: &str) -> Result<Vec<Extension>> {
    if staged.is_empty() {
        return Ok(Vec::new());
    }
    let requests = consent::obtain(staged, answers).inspect_err(|_| {
        let ids: Vec<_> = staged.iter().map(|declined| declined.id).collect();
        let _ = client.send::<()>("DELETE", "/api/staged/batch", &ids);
    })?;
    let installed: Vec<Extension> = post_with_progress(client, "installing", "/api/installs", &requests)?;
    for extension in &installed {
        output::note(format!("{done} {}, with: {}", extension.name, describe::grants(extension)));
        if let Some(place) = describe::place(extension) {
            let tools = match extension.tools.len() {
                1 => "1 tool".into(),
                count => format!("{count} tools"),
            };
            output::note(format!("It has {tools}, and {place}."));
        }
        extension.plugin.iter().for_each(|plugin| output::note(super::plugin::summary(plugin)));
        output::notes(&extension.notes);
    }
    scripts::prepare(&installed);
    Ok(installed)
}

/// Installs what is staged with these grants, and asks nothing.
pub fn install_unasked(client: &Client, staged: &Staged, grants: Vec<Capability>) -> Result<Extension> {
    client.send(
        "POST",
        "/api/extensions",
        &InstallRequest { staged: staged.id, grants, pre_approve: false, on_hold: false },
    )
}

pub fn check_no_failures(failures: &[String]) -> Result<()> {
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

/// Gives the folders of the skills, or the names of the plugins, that the owner picks.
pub fn choose(skills: &[SkillSummary]) -> Result<Vec<String>> {
    let numbered: Vec<_> = (1..).map(|number: usize| number.to_string()).zip(skills).collect();
    let row = |(number, skill): &(String, &SkillSummary)| {
        [number.clone(), skill.name.clone(), skill.description.clone()]
    };
    output::note(output::table("  ", numbered.iter().map(row)));
    let mut chosen = Vec::new();
    let answer = output::ask("Which? [numbers or names, or all]")?;
    for word in answer.split([' ', ',']).filter(|word| !word.is_empty()) {
        let named = numbered.iter().filter(|(number, skill)| ["all", number, &skill.name].contains(&word));
        let paths: Vec<_> = named.map(|(_, skill)| skill.path.clone()).collect();
        ensure!(!paths.is_empty(), "nothing was installed, since `{word}` is not in the list");
        chosen.extend(paths);
    }
    ensure!(!chosen.is_empty(), "nothing was installed, since nothing was chosen");
    Ok(chosen)
}

/// Reads the value of `--env`.
pub fn variable(argument: &str) -> Result<(EnvName, String), Invalid> {
    let own = || {
        std::env::var(argument)
            .map_err(|_| Invalid("you have no such variable; give it as NAME=VALUE".into()))
    };
    match argument.split_once('=') {
        Some((name, value)) => Ok((name.parse()?, value.into())),
        None => Ok((argument.parse()?, own()?)),
    }
}
