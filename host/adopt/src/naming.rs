//! Gives each candidate an extension's name, which is its own unless something else has that.

use std::collections::{BTreeMap, BTreeSet};

use cordon_catalog::built_in;
use cordon_policy::ExtensionName;
use cordon_protocol::extension::{Extension, State};
use cordon_setup::Adoption;

use crate::candidate::{Candidate, Kind, Outlook, Source};

/// This leaves room for a number, and for a tool's name after it.
const MAX_NAME: usize = 40;

/// The candidates that must be asked for come after the adoptable ones, and never get the name of another.
pub fn assign(candidates: &mut [Candidate], installed: &[Extension], adoptions: &BTreeMap<String, Adoption>) {
    let staying = candidates.iter().filter(|candidate| candidate.outlook() == Outlook::Stays);
    let staying: BTreeSet<String> = staying.map(|candidate| plain(&candidate.name)).collect();
    let mut given = BTreeSet::new();
    for candidate in candidates.iter_mut().filter(|candidate| candidate.outlook() != Outlook::Stays) {
        if candidate.kind == Kind::Skill {
            name_skill(candidate, installed, adoptions);
        } else if let Some(extension) = installed.iter().find(|extension| {
            !given.contains(extension.name.as_str()) && is_installed_as(candidate, extension, adoptions)
        }) {
            candidate.name = extension.name.to_string();
            candidate.is_installed = extension.state == State::Enabled;
        } else {
            let is_free = |name: &String| {
                !given.contains(name)
                    && installed.iter().all(|extension| extension.name.as_str() != name)
                    && (candidate.caution.is_none() || !staying.contains(name))
            };
            candidate.name = choices(candidate).find(is_free).expect("the numbers never end");
        }
        given.insert(candidate.name.clone());
    }
}

/// A skill can't take another name, since people and other skills call it by this one.
fn name_skill(candidate: &mut Candidate, installed: &[Extension], adoptions: &BTreeMap<String, Adoption>) {
    let own = [&candidate.name, &candidate.originals[0].name];
    let Some(name) = own.into_iter().find_map(|name| name.to_lowercase().parse::<ExtensionName>().ok())
    else {
        candidate.source = Err("its name has other characters than letters, digits, `-` and `_`".into());
        return;
    };
    candidate.name = name.to_string();
    let Some(extension) = installed.iter().find(|extension| extension.name == name) else { return };
    match &extension.skill {
        Some(skill) if extension.state == State::Enabled => {
            candidate.is_installed = true;
            if skill.tree.hex() != candidate.fingerprint && !is_installed_as(candidate, extension, adoptions)
            {
                candidate.caution =
                    Some(format!("it differs from the installed {name}, which would take its place"));
            }
        }
        _ => {
            candidate.source =
                Err(format!("the extension {name} has its name, and is no skill that is in use"))
        }
    }
}

/// Whether an earlier run installed it as this extension, or the owner did with just the same words.
fn is_installed_as(
    candidate: &Candidate,
    extension: &Extension,
    adoptions: &BTreeMap<String, Adoption>,
) -> bool {
    match (adoptions.get(extension.name.as_str()), &candidate.source, &extension.server) {
        (Some(adoption), ..) => {
            adoption.fingerprint == candidate.fingerprint && adoption.source == extension.source
        }
        (None, Ok(Source::Server { recipe, .. }), Some(server)) => {
            let is_bare =
                recipe.variables.is_empty() && recipe.tokens.is_empty() && extension.variables.is_empty();
            let source = extension.source.clone() + extension.reference.as_deref().unwrap_or_default();
            is_bare
                && extension.state == State::Enabled
                && source == recipe.source
                && server.arguments == recipe.arguments
        }
        _ => false,
    }
}

/// Its own name, then that with its project's, and then with a number.
fn choices(candidate: &Candidate) -> impl Iterator<Item = String> + use<> {
    let own = match candidate.kind {
        Kind::Plugin => plain(candidate.name.split('@').next().unwrap_or_default()),
        _ => plain(&candidate.name),
    };
    let is_allowed = own.parse::<ExtensionName>().is_ok_and(|name| name.check_third_party().is_ok());
    let own = if is_allowed && built_in::named(&own).is_err() { own } else { plain(&format!("mcp-{own}")) };
    let project =
        candidate.projects().first().and_then(|root| Some(root.file_name()?.to_string_lossy().into_owned()));
    let with_project = project.map(|project| plain(&format!("{own}-{project}")));
    [own.clone()]
        .into_iter()
        .chain(with_project)
        .chain((2..).map(move |number: u64| format!("{own}-{number}")))
}

fn plain(name: &str) -> String {
    let lower = name.to_lowercase();
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").trim_start_matches('_').chars().take(MAX_NAME).collect()
}
