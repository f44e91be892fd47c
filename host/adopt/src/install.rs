//! Stages a candidate, obtains the owner's consent, stores its secrets, and installs it.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use cordon_assistants::inventory::{Definition, Transport};
use cordon_policy::{Capability, EnvName, ExtensionName, SecretName};
use cordon_protocol::extension::Extension;
use cordon_protocol::install::{
    Credentials, InstallRequest, PluginsRequest, Proposal, STAGE_PLUGINS_ROUTE, STAGE_SKILLS_ROUTE,
    SkillsRequest, StageRequest, Staged,
};
use cordon_protocol::secret::{Secret, SecretInfo};
use cordon_setup::Adoption;

use crate::adopter::Adopter;
use crate::candidate::{Candidate, Kind, Source};
use crate::recipe::Recipe;

/// What is staged, with the grants and the secrets that Cordon adds to it.
struct Prepared {
    staged: Staged,
    grants: Vec<Capability>,
    secrets: Vec<(SecretName, Secret)>,
}

impl Adopter<'_> {
    pub(crate) fn install(
        &self,
        candidate: &Candidate,
        source: &Source,
        is_asked_for: bool,
    ) -> Result<Extension> {
        // A server that holds everywhere is tried in an empty project, so that none of the user's paths is taken for its own.
        let scratch = tempfile::Builder::new().prefix("cordon-adopt-").tempdir()?;
        let project = candidate.projects().into_iter().next();
        let directory = project.as_deref().unwrap_or(scratch.path());
        match source {
            Source::Server { definition, recipe } => {
                self.commit(candidate, self.prepare_server(candidate, definition, recipe, directory)?)
            }
            Source::Plugin { folder, .. } => {
                self.commit(candidate, self.prepare_plugin(candidate, folder, directory, is_asked_for)?)
            }
            Source::Skill(at) => {
                let survey = &self.proposal.survey;
                let (folder, is_copy) =
                    self.look()?.source_for(&survey.skills[*at], &candidate.name, survey)?;
                let installed = self
                    .prepare_skill(candidate, &folder)
                    .and_then(|prepared| self.commit(candidate, prepared));
                if installed.is_err() && is_copy {
                    let _ = cordon_home::files::remove_tree(&folder);
                }
                installed
            }
        }
    }

    fn prepare_server(
        &self,
        candidate: &Candidate,
        definition: &Definition,
        recipe: &Recipe,
        directory: &Path,
    ) -> Result<Prepared> {
        let prepared = self.stage_server(candidate, recipe, directory)?;
        let inherited = self.inherited(candidate, &prepared);
        let mut definition = definition.clone();
        match &mut definition.transport {
            Transport::Stdio { variables, .. } if definition.inherits_variables && !inherited.is_empty() => {
                variables.extend(inherited.into_iter().map(|(name, value)| (name.to_string(), value)));
            }
            _ => return Ok(prepared.without_unknown_values()),
        }
        self.discard(&prepared.staged);
        let recipe =
            Recipe::new(&definition, candidate.originals[0].folder.as_deref(), &self.proposal.home.user);
        Ok(self
            .stage_server(candidate, &recipe.map_err(|reason| anyhow!(reason))?, directory)?
            .without_unknown_values())
    }

    fn stage_server(&self, candidate: &Candidate, recipe: &Recipe, directory: &Path) -> Result<Prepared> {
        let mut grants = recipe.grants.clone();
        let mut secrets = Vec::new();
        for (token, name) in recipe.tokens.iter().zip(self.free_secret_names(candidate)?) {
            grants.push(match &token.variable {
                Some(variable) => Capability::SecretVariable(name.clone(), variable.clone()),
                None => Capability::Secret(name.clone()),
            });
            let (host, header, value) = (token.hosts.clone(), token.header.clone(), token.value.clone());
            secrets.push((name, Secret { host, header, value, placeholder_key: String::new() }));
        }
        grants.sort();
        grants.dedup();
        let request = StageRequest {
            source: recipe.source.clone(),
            name: Some(candidate.name.parse()?),
            arguments: recipe.arguments.clone(),
            variables: recipe.variables.clone(),
            headers: recipe.headers.clone(),
            expected_grants: grants.clone(),
            directory: Some(directory.into()),
            environment: Some(self.environment.clone()),
            ..StageRequest::default()
        };
        let staged =
            self.post(&format!("fetching and preparing {}", candidate.name), "/api/staged", &request)?;
        Ok(Prepared { staged, grants, secrets })
    }

    fn prepare_plugin(
        &self,
        candidate: &Candidate,
        folder: &Path,
        directory: &Path,
        is_asked_for: bool,
    ) -> Result<Prepared> {
        let mut request = PluginsRequest {
            source: folder.to_string_lossy().into(),
            directory: directory.into(),
            name: Some(candidate.name.parse()?),
            credentials: Credentials {
                environment: Some(self.environment.clone()),
                ..Credentials::default()
            },
            ..PluginsRequest::default()
        };
        let mut prepared = self.stage_one(candidate, STAGE_PLUGINS_ROUTE, &request).or_else(|error| {
            // A plugin that is its marketplace's whole repository has the list of all its neighbours.
            request.plugins = candidate.originals[0].name.split('@').take(1).map(Into::into).collect();
            self.stage_one(candidate, STAGE_PLUGINS_ROUTE, &request).map_err(|_| error)
        })?;
        let left_out = prepared.staged.extension.plugin.as_ref().map_or(&[][..], |plugin| &plugin.left_out);
        if !left_out.is_empty() && !is_asked_for {
            self.discard(&prepared.staged);
            bail!(
                "it would lose these parts:\n    {}\n  to adopt the rest, name it: cordon adopt {}",
                left_out.join("\n    "),
                candidate.name
            );
        }
        let mut inherited = self.inherited(candidate, &prepared);
        let secrets = self.secrets_of_plugin(&prepared.staged, &mut inherited)?;
        if !inherited.is_empty() {
            self.discard(&prepared.staged);
            request.variables = inherited;
            prepared = self.stage_one(candidate, STAGE_PLUGINS_ROUTE, &request)?;
        }
        Ok(Prepared { secrets, ..prepared })
    }

    /// Takes out of `inherited` the tokens that a plugin asks for as secrets, and binds those to its hosts.
    fn secrets_of_plugin(
        &self,
        staged: &Staged,
        inherited: &mut BTreeMap<EnvName, String>,
    ) -> Result<Vec<(SecretName, Secret)>> {
        let asked = || staged.extension.capabilities.iter().map(|state| &state.capability);
        let hosts = asked().filter_map(|capability| match capability {
            Capability::Net(host) | Capability::NetPrivate(host) => Some(host.clone()),
            _ => None,
        });
        let host = cordon_policy::HostList(hosts.collect());
        let existing: Vec<SecretInfo> = self.client.get("/api/secrets")?;
        let mut secrets = Vec::new();
        for capability in asked().filter(|_| !host.0.is_empty()) {
            let Capability::SecretVariable(name, variable) = capability else { continue };
            let value =
                inherited.remove(variable).filter(|_| existing.iter().all(|secret| secret.name != *name));
            let header = cordon_protocol::secret::DEFAULT_HEADER.into();
            secrets.extend(value.map(|value| {
                (name.clone(), Secret { host: host.clone(), header, value, placeholder_key: String::new() })
            }));
        }
        Ok(secrets)
    }

    fn prepare_skill(&self, candidate: &Candidate, folder: &Path) -> Result<Prepared> {
        let request = SkillsRequest {
            source: folder.to_string_lossy().into(),
            name: Some(candidate.name.parse::<ExtensionName>()?),
            ..SkillsRequest::default()
        };
        self.stage_one(candidate, STAGE_SKILLS_ROUTE, &request)
    }

    fn stage_one(
        &self,
        candidate: &Candidate,
        route: &str,
        request: &impl serde::Serialize,
    ) -> Result<Prepared> {
        let mut proposal: Proposal =
            self.post(&format!("scanning and preparing {}", candidate.name), route, request)?;
        let staged = proposal.staged.pop().with_context(|| proposal.failures.join("\n"))?;
        Ok(Prepared { staged, grants: Vec::new(), secrets: Vec::new() })
    }

    /// The variables that it asks for, and that the original had from the owner's shell. What the owner never approved
    /// had none.
    fn inherited(&self, candidate: &Candidate, prepared: &Prepared) -> BTreeMap<EnvName, String> {
        let asked = prepared.staged.extension.capabilities.iter().filter(|state| !state.granted);
        let asked =
            asked.filter(|state| candidate.is_approved && !prepared.grants.contains(&state.capability));
        let value = |name: &EnvName| Some((name.clone(), self.environment.get(name.as_str())?.clone()));
        asked.filter_map(|state| value(variable_of(&state.capability)?)).collect()
    }

    /// `NAME`, `NAME-2` and so on, but for those of the owner's own secrets.
    fn free_secret_names(&self, candidate: &Candidate) -> Result<impl Iterator<Item = SecretName> + use<>> {
        let mut existing: Vec<SecretInfo> = self.client.get("/api/secrets")?;
        let unfinished = self.unfinished_secrets(&candidate.name)?;
        existing.retain(|secret| !unfinished.iter().any(|name| name == secret.name.as_str()));
        // An extension may be granted a secret that the owner has yet to set.
        let installed: Vec<Extension> = self.client.get("/api/extensions")?;
        let others = installed.iter().filter(|other| other.name.as_str() != candidate.name);
        let granted = others.flat_map(|other| &other.capabilities).filter(|state| state.granted);
        let taken = granted.filter_map(|state| state.capability.secret().cloned());
        let taken: Vec<_> = taken.chain(existing.into_iter().map(|secret| secret.name)).collect();
        let name = candidate.name.clone();
        let names =
            [name.clone()].into_iter().chain((2..).map(move |number: u64| format!("{name}-{number}")));
        Ok(names.filter_map(|name| name.parse().ok()).filter(move |name| !taken.contains(name)))
    }

    fn commit(
        &self,
        candidate: &Candidate,
        Prepared { staged, grants, secrets }: Prepared,
    ) -> Result<Extension> {
        let request = self.owner.consent(&staged, grants).inspect_err(|_| self.discard(&staged))?;
        let adoption = Adoption {
            fingerprint: candidate.fingerprint.clone(),
            source: staged.extension.source.clone(),
            secrets: secrets.iter().map(|(name, _)| name.to_string()).collect(),
            is_finished: false,
        };
        self.apply(|setup| Ok(setup.record_adoption(&candidate.name, Some(adoption.clone()))))?;
        let install = || {
            for (name, secret) in &secrets {
                self.client.send::<()>("PUT", &format!("/api/secrets/{name}"), secret)?;
            }
            let request = InstallRequest { on_hold: candidate.kind != Kind::Skill, ..request };
            self.post(&format!("installing {}", candidate.name), "/api/extensions", &request)
        };
        install().inspect_err(|_| {
            self.discard(&staged);
            if !staged.replaces {
                let _ = self.abandon(candidate, false);
            }
        })
    }

    fn discard(&self, staged: &Staged) {
        // What is left is swept a day later.
        let _ = self.client.delete::<()>(&format!("/api/staged/{}", staged.id));
    }
}

impl Prepared {
    /// The original had no value for these, and a secret of the owner's with the name that it asks for is not its own.
    fn without_unknown_values(mut self) -> Self {
        self.staged.extension.capabilities.retain(|state| {
            let needs_value = variable_of(&state.capability).is_some() || state.capability.secret().is_some();
            state.granted || !needs_value || self.grants.contains(&state.capability)
        });
        self
    }
}

fn variable_of(capability: &Capability) -> Option<&EnvName> {
    match capability {
        Capability::Env(variable) | Capability::SecretVariable(_, variable) => Some(variable),
        _ => None,
    }
}
