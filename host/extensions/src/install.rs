//! Installing, in two steps with the owner's consent between them, and removing.
//!
//! Writing `extensions.json` is what makes either happen. All that an entry needs is on disk before it is
//! written, and is deleted only after it is gone, so a crash leaves the old state or the new.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use cordon_policy::{ExtensionName, Gate, Limit, Limits, Refusal};
use cordon_protocol::audit::Entry;
use cordon_protocol::extension::{Extension, InstallRequest, StageRequest, Staged};
use cordon_protocol::manifest::Manifest;
use cordon_protocol::tool::Progress;
use cordon_protocol::{Error, Object};
use cordon_sandbox::{Guest, Observer, Profile};
use cordon_store::{Consent, Identity};
use parking_lot::Mutex;

use crate::change::words;
use crate::component::{self, ComponentFile};
use crate::contents::Contents;
use crate::installed::{Installed, InstalledExtension, OwnKeys, Record};
use crate::wishes::Wish;
use crate::{Extensions, Result, Source, manifest};

/// A client that is killed at the consent screen leaves its install staged. The oldest make way.
const MAX_STAGED: usize = 64;

#[derive(Default)]
pub struct Staging(Mutex<BTreeMap<u64, Candidate>>);

/// A component that has been checked and compiled, and waits for consent.
struct Candidate {
    identity: Identity,
    digest: Arc<str>,
    version: Option<String>,
    contents: String,
    replaces: Option<ExtensionName>,
    limits: BTreeMap<Limit, String>,
}

impl Extensions {
    pub async fn stage(self: &Arc<Self>, request: StageRequest) -> Result<Staged> {
        let staged = self.try_stage(request).await;
        if staged.is_err() {
            self.sweep();
        }
        staged
    }

    async fn try_stage(self: &Arc<Self>, request: StageRequest) -> Result<Staged> {
        let source = Source::parse(&request.source, Path::new(""))?;
        if matches!(&source, Source::File(path) if path.is_relative()) {
            return Err(Error::invalid(format!("`{source}` must be an absolute path")));
        }
        let refused = |error: anyhow::Error| Error::invalid(format!("can't install {source}: {error:#}"));
        let (installed, stored_source) = (self.installed()?, source.stored(&self.home));
        let earlier = installed.wishes.extensions.values().find(|wish| wish.source == stored_source);
        let mut limits = earlier.map(|wish| wish.limits.clone()).unwrap_or_default();
        request.limits.iter().try_for_each(|(limit, amount)| limits.set(*limit, amount))?;

        let bytes = source.fetch(limits.get(Limit::Component)).await?;
        let (manifest, docs) = self.read_sections(&bytes).map_err(refused)?;
        let name = match request.name.or_else(|| Some(manifest.as_ref()?.name.clone())) {
            Some(name) => name,
            None => source
                .suggested_name()
                .parse()
                .map_err(|why| refused(anyhow!("{why}\n  choose one with --name")))?,
        };
        name.check_third_party()?;
        let identity = Identity { name, source: stored_source };
        check_name(&installed, &identity)?;

        let programs = self.programs.clone();
        let digest = tokio::task::spawn_blocking(move || programs.add(&bytes))
            .await
            .map_err(anyhow::Error::from)??;
        let version = manifest.as_ref().map(|manifest| manifest.version.to_string());
        let mut contents =
            self.find_contents(&identity, &digest, manifest, docs, limits).await.map_err(refused)?;
        let replaces =
            request.replace.or_else(|| installed.extensions.get(&identity.name)?.replaces().cloned());
        contents.replaces = replaces.clone();
        self.check_replacement(&contents, &identity.name).await?;
        let candidate = Candidate {
            identity,
            digest,
            version,
            contents: contents.stored()?,
            replaces,
            limits: request.limits,
        };

        let installed = self.installed()?;
        let extension = candidate.among(&installed)?.describe();
        let replaces =
            installed.extensions.get(&extension.name).is_some_and(|earlier| earlier.record.consent.is_some());
        // The time makes an id that a client kept from before a restart fit nothing. 53 bits suit any JSON reader.
        let mut staged = self.staging.0.lock();
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        let id = staged.last_key_value().map_or(now, |(last, _)| now.max(last + 1));
        staged.insert(id, candidate);
        if staged.len() > MAX_STAGED {
            staged.pop_first();
        }
        Ok(Staged { id, extension, replaces })
    }

    pub(crate) fn read_sections(&self, bytes: &[u8]) -> anyhow::Result<(Option<Manifest>, Option<Vec<u8>>)> {
        let file = ComponentFile::parse(bytes)?;
        let mut manifest =
            file.custom(component::MANIFEST)?.map(manifest::parse).transpose().context("its manifest")?;
        if let Some(Manifest { capabilities, .. }) = &mut manifest {
            let asked = std::mem::take(capabilities).into_iter();
            *capabilities =
                asked.map(|(capability, reason)| (capability.portable(&self.home.user), reason)).collect();
        }
        Ok((manifest, file.custom(component::WIT_DOCS).unwrap_or_default().map(Into::into)))
    }

    /// Compiles the component and runs it, with nothing granted, to learn its tools.
    pub(crate) async fn find_contents(
        &self,
        identity: &Identity,
        digest: &str,
        manifest: Option<Manifest>,
        docs: Option<Vec<u8>>,
        limits: Limits,
    ) -> anyhow::Result<Contents> {
        let guest = Guest::new(Profile {
            gate: Gate::new(identity.name.clone(), Vec::new()),
            is_built_in: false,
            limits,
            lifetime: Default::default(),
            settings: manifest.as_ref().map(|manifest| manifest.settings.clone()).unwrap_or_default(),
            variables: BTreeMap::new(),
            secrets: BTreeMap::new(),
            kv: Arc::new(OwnKeys { store: self.store.clone(), identity: identity.clone() }),
        });
        let program = self.programs.get(digest).await?;
        let offer =
            self.sandbox.offer(guest, program, docs.as_deref(), Arc::new(Unheard)).await.map_err(|why| {
                // It isn't installed, so the usual command can't raise a limit.
                let why = why.replace(&format!("cordon ext limit {} ", identity.name), "--limit ");
                anyhow!("asked for its tools, {why}")
            })?;
        let name = identity.name.clone();
        tokio::task::spawn_blocking(move || Contents::new(&name, manifest, offer)).await?
    }

    /// A replacement that never saw the built-in's events would only switch it off.
    async fn check_replacement(&self, contents: &Contents, name: &ExtensionName) -> Result<()> {
        let Some(built_in) = &contents.replaces else {
            if crate::built_in::names().contains(&name.as_str()) {
                return Err(Error::conflict(format!(
                    "`{name}` is a built-in's name\n  choose another with --name, or take its place with --replace {name}"
                )));
            }
            return Ok(());
        };
        let handles = |event| contents.subscriptions.iter().any(|own| own.event == event);
        match self.built_in(built_in.as_str()).await?.subscriptions().iter().find(|own| !handles(own.event)) {
            Some(own) => Err(Error::invalid(format!(
                "{name} can't replace {built_in}, since it doesn't handle {}",
                own.event
            ))),
            None => Ok(()),
        }
    }

    pub fn discard(&self, staged: u64) {
        self.staging.0.lock().remove(&staged);
        self.sweep();
    }

    pub fn install(&self, request: InstallRequest) -> Result<Extension> {
        let candidate = self.staging.0.lock().remove(&request.staged);
        let candidate =
            candidate.ok_or_else(|| Error::not_found("that install is no longer waiting; start it again"))?;
        let Identity { name, source } = candidate.identity.clone();
        let done = self.edit(|installed| {
            let grants = self.grantable(request.grants)?;
            let Record { identity, mut wish, consent, .. } = candidate.among(installed)?.record;
            let mut consent = consent.expect("a candidate is given its consent");
            crate::change::add_grants(&mut wish, &mut consent, &grants);
            self.store.set_consent(&identity, &wish.digest, &consent)?;
            installed.write_wish(&self.home, &name, Some(wish))?;
            self.store.withdraw_consent(&identity, Some(&candidate.digest))?;
            let message =
                format!("installed {} from {source}, granted {}", candidate.digest, words(&consent.grants));
            self.audit.record_now(Entry::change(Some(&name), message));
            Ok(())
        });
        drop(candidate);
        self.sweep();
        Ok(done?.1.get(&name)?.describe())
    }

    pub fn remove(&self, name: &ExtensionName, keep_data: bool) -> Result<()> {
        self.edit(|installed| {
            let identity = &installed.get(name)?.record.identity;
            installed.write_wish(&self.home, name, None)?;
            self.store.withdraw_consent(identity, None)?;
            if !keep_data {
                self.store.delete_data(identity)?;
            }
            self.audit.record_now(Entry::change(
                Some(name),
                if keep_data { "removed, keeping its data" } else { "removed" },
            ));
            Ok(())
        })?;
        self.sweep();
        Ok(())
    }

    /// Goes by consent, so that an entry which is cut from `extensions.json` and pasted back still works.
    fn sweep(&self) {
        let _editing = self.editing.lock();
        if let Ok(consents) = self.store.consents() {
            self.programs.sweep(consents.keys().map(|(_, digest)| digest.as_str()));
        }
    }
}

impl Candidate {
    /// What installing it would give, with the grants, settings and limits of the install that it replaces.
    fn among(&self, installed: &Installed) -> Result<InstalledExtension> {
        check_name(installed, &self.identity)?;
        let earlier = installed.extensions.get(&self.identity.name);
        let mut wish = earlier.map(|earlier| earlier.record.wish.clone()).unwrap_or_else(|| Wish {
            source: self.identity.source.clone(),
            version: None,
            digest: String::new(),
            enabled: true,
            replaces: None,
            grants: Vec::new(),
            settings: Object::new(),
            limits: Limits::default(),
        });
        (wish.version, wish.digest) = (self.version.clone(), self.digest.to_string());
        wish.replaces = self.replaces.clone();
        let is_rival = |other: &&Arc<InstalledExtension>| {
            other.name() != &self.identity.name && other.replaces() == self.replaces.as_ref()
        };
        if let Some((built_in, other)) =
            self.replaces.as_ref().zip(installed.extensions.values().find(is_rival))
        {
            let other = other.name();
            return Err(Error::conflict(format!(
                "{other} already replaces {built_in}\n  first run: cordon ext remove {other}"
            )));
        }
        self.limits.iter().try_for_each(|(limit, amount)| wish.limits.set(*limit, amount))?;
        let grants = earlier.map(|earlier| earlier.grants.clone()).unwrap_or_default();
        let record = Record {
            identity: self.identity.clone(),
            consent: Some(Consent { grants, contents: self.contents.clone() }),
            variables: earlier.map(|earlier| earlier.record.variables.clone()).unwrap_or_default(),
            wish,
        };
        let extension = InstalledExtension::new(record, &installed.secrets)?;
        for tool in extension.tools() {
            if let Some((other, _)) =
                installed.tools.get(&tool.listed.name).filter(|(other, _)| other.name() != extension.name())
            {
                return Err(Error::conflict(format!(
                    "its tool `{}` would clash with one of {}\n  install it under another name with --name",
                    tool.listed.name,
                    other.name()
                )));
            }
        }
        Ok(extension)
    }
}

fn check_name(installed: &Installed, identity: &Identity) -> Result<()> {
    match installed.extensions.get(&identity.name) {
        Some(other) if other.record.identity != *identity => Err(Error::conflict(format!(
            "`{0}` is already installed from {1}\n  choose another name with --name, or first run: cordon ext remove {0}",
            identity.name, other.record.identity.source
        ))),
        _ => Ok(()),
    }
}

/// Nobody has agreed to a staged component, so it doesn't get to write to the audit log.
pub struct Unheard;

impl Observer for Unheard {
    fn log(&self, _: String) {}
    fn refusal(&self, _: &Refusal) {}
    fn progress(&self, _: Progress) {}
}
