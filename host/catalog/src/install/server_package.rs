//! Makes a server's manifest and its part, from its profile and from what the owner typed.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use cordon_home::Home;
use cordon_policy::{Capability, Destination, EnvName, ExtensionName, text};
use cordon_protocol::Digest;
use cordon_protocol::install::StageRequest;
use cordon_protocol::manifest::{FORMAT, Manifest};
use cordon_protocol::server::{INSTANCE_SETTING, Launch, PER_CHECKOUT, PROJECT, RunsIn, Server};

use crate::extensions_file::ServerRelease;
use crate::installed_set::InstalledSet;
use crate::servers::{Fetched, Profile, arguments};

/// More would scroll the consent screen's top out of sight.
const MAX_CAPABILITIES: usize = 64;

pub struct Plan<'a> {
    pub name: &'a ExtensionName,
    pub pinned: &'a ServerRelease,
    pub request: &'a StageRequest,
    pub set: &'a InstalledSet,
    pub home: &'a Home,
    pub is_grantable: &'a (dyn Fn(&Capability) -> bool + Sync),
}

impl Plan<'_> {
    pub fn describe(
        &self,
        fetched: Fetched,
        folder: Digest,
        notes: &mut Vec<String>,
    ) -> Result<(Manifest, Server)> {
        let Fetched { mut launch, version, description, profile, .. } = fetched;
        if let Launch::Program { reads, .. } = &mut launch {
            reads.retain(self.is_grantable);
        }
        let own = &self.pinned.arguments;
        let arguments =
            [&profile.arguments[..], if own.is_empty() { &profile.default_arguments } else { own }].concat();
        let capabilities = self.asked_for(&profile, &launch, &arguments, notes);
        if capabilities.len() > MAX_CAPABILITIES {
            bail!("it asks for more than {MAX_CAPABILITIES} capabilities");
        }
        let (placed, runs_in, why) = self.place(&launch, &profile)?;
        let manifest = Manifest {
            packages: Default::default(),
            format: FORMAT,
            name: self.name.clone(),
            version: version
                .and_then(|version| version.parse().ok())
                .unwrap_or(semver::Version::new(0, 0, 0)),
            description: text::line(&description, 300),
            instance: Default::default(),
            settings: [(INSTANCE_SETTING.into(), profile.instance.as_deref().unwrap_or(PER_CHECKOUT).into())]
                .into_iter()
                .collect(),
            capabilities,
        };
        let Profile { variables, optional, .. } = profile;
        let server = Server {
            folder,
            launch,
            arguments,
            variables,
            optional,
            placed,
            runs_in,
            why,
            approved: None,
            approved_earlier: Vec::new(),
            changed: None,
        };
        Ok((manifest, server))
    }

    /// Gives where it must run, if that is settled. Its trial run decides the rest.
    fn place(&self, launch: &Launch, profile: &Profile) -> Result<(Option<RunsIn>, RunsIn, String)> {
        let (place, why) = match (launch, self.pinned.runtime) {
            (Launch::Remote { .. }, None) => (RunsIn::Remote, "it is reached at a URL"),
            (Launch::Remote { .. }, Some(_)) => bail!("it runs on another machine\n  leave out --runtime"),
            (Launch::Node { .. }, Some(chosen)) => (chosen, "you chose so with --runtime"),
            (Launch::Node { .. }, None) => match profile.runtime.zip(profile.runtime_reason.as_deref()) {
                Some(profiled) => profiled,
                None => return Ok((None, RunsIn::Container, String::new())),
            },
            (_, Some(RunsIn::Wasm)) => {
                bail!("only a Node.js server from a package can run in WASM\n  leave out --runtime")
            }
            (Launch::Python { .. }, _) => (RunsIn::Container, "it is written in Python"),
            (Launch::Binary { .. }, _) => (RunsIn::Container, "it is not written in JavaScript"),
            (Launch::Program { .. }, _) => (RunsIn::Container, "it is a program on this machine"),
        };
        Ok((Some(place), place, why.into()))
    }

    fn asked_for(
        &self,
        profile: &Profile,
        launch: &Launch,
        arguments: &[String],
        notes: &mut Vec<String>,
    ) -> BTreeMap<Capability, String> {
        let mut asked = profile.capabilities.clone();
        let on_project =
            |access: &str| format!("{access}:project").parse::<Capability>().expect("it is valid");
        let writes = !asked.contains_key(&on_project("read"));
        // The owner has named other folders in the place of the project.
        let names_project = |arguments: &[String]| arguments.iter().any(|argument| argument == PROJECT);
        if names_project(&profile.default_arguments) && !names_project(arguments) {
            asked.retain(|capability, _| {
                *capability != on_project("read") && *capability != on_project("write")
            });
        }
        // The owner's own choice for a variable takes the place of a guess.
        let StageRequest { variables, expected_grants, .. } = self.request;
        asked.retain(|capability, _| {
            let Some(variable) = variable_of(capability) else { return true };
            let mut chosen = expected_grants.iter().filter(|grant| variable_of(grant) == Some(variable));
            let is_given = variables.contains_key(variable) && capability.secret().is_some();
            !is_given && chosen.all(|grant| grant == capability)
        });
        let mut named: Vec<(&String, String)> =
            arguments.iter().map(|word| (word, "its arguments name it".into())).collect();
        let variables = profile.variables.iter().chain(&self.request.variables);
        named.extend(variables.map(|(name, value)| (value, format!("{name} names it"))));
        let mut own_files = &[][..];
        match launch {
            Launch::Remote { url, .. } => {
                named.push((url, "the server is there".into()));
                asked.extend(self.bound_secret(url).filter(|_| profile.capabilities.is_empty()));
            }
            Launch::Program { reads, .. } => own_files = reads,
            _ => {}
        }
        for (value, reason) in named {
            let wanted = arguments::grant_for(value, writes).filter(|grant| !own_files.contains(grant));
            let Some(wanted) = wanted else { continue };
            let reading = arguments::grant_for(value, false);
            match [Some(wanted.clone()), reading].into_iter().flatten().find(self.is_grantable) {
                Some(grant) => drop(asked.entry(grant).or_insert(reason)),
                None => notes.push(format!("{reason}, but {wanted} can't be granted")),
            }
        }
        asked.into_iter().map(|(capability, reason)| (capability.portable(&self.home.user), reason)).collect()
    }

    /// The one secret that the owner has bound to a remote server's host is surely meant for it.
    fn bound_secret(&self, url: &str) -> Option<(Capability, String)> {
        let destination = Destination::of(&url.parse().ok()?)?;
        let mut bound = self.set.secrets.iter().filter(|(_, secret)| secret.host.covers(&destination));
        let (name, _) = bound.next().filter(|_| bound.next().is_none())?;
        let is_chosen = self.request.expected_grants.iter().any(|grant| grant.secret().is_some());
        (!is_chosen).then(|| (Capability::Secret(name.clone()), "you bound it to that host".into()))
    }
}

fn variable_of(capability: &Capability) -> Option<&EnvName> {
    match capability {
        Capability::Env(variable) | Capability::SecretVariable(_, variable) => Some(variable),
        _ => None,
    }
}
