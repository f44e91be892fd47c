//! The first step of an install: a component is fetched, checked and compiled, and waits for the owner's consent.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, anyhow};
use cordon_policy::{ExtensionName, Gate, Limit, Limits, Refusal, text};
use cordon_protocol::Error;
use cordon_protocol::extension::{StageRequest, Staged};
use cordon_protocol::manifest::Manifest;
use cordon_protocol::tool::Progress;
use cordon_sandbox::{Guest, Observer, Offer, Profile};
use cordon_store::{Consent, Identity};
use futures::StreamExt;
use parking_lot::Mutex;

use crate::change::{SCRIPT_LIMITS, use_script_defaults};
use crate::component::{self, ComponentFile};
use crate::contents::Contents;
use crate::installed::{Installed, InstalledExtension, Record};
use crate::keys::OwnKeys;
use crate::programs::digest_of;
use crate::source::{Download, signature};
use crate::wishes::{Release, Wish};
use crate::{Extensions, Result, Source, built_in, manifest};

/// A client that is killed at the consent screen leaves its installs staged, until they are this many or this old.
const MAX_STAGED: usize = 4096;
const MAX_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// Most of staging a skill is waiting for the disk, which serves several together as fast as one.
const AT_ONCE: usize = 16;

#[derive(Default)]
pub struct Staging(Mutex<BTreeMap<u64, Candidate>>);

impl Staging {
    /// The id is the time, so one that a client kept from before a restart fits nothing. 53 bits suit any JSON reader.
    fn add(&self, candidate: Candidate) -> u64 {
        let (mut staged, now) = (self.0.lock(), microseconds_now());
        let id = staged.last_key_value().map_or(now, |(last, _)| now.max(last + 1));
        staged.insert(id, candidate);
        if staged.len() > MAX_STAGED {
            staged.pop_first();
        }
        id
    }

    pub(crate) fn take(&self, id: u64) -> Option<Candidate> {
        self.0.lock().remove(&id)
    }

    pub(crate) fn drop_abandoned(&self) {
        let oldest = microseconds_now().saturating_sub(MAX_WAIT.as_micros() as u64);
        self.0.lock().retain(|id, _| *id >= oldest);
    }
}

fn microseconds_now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64
}

pub(crate) struct Candidate {
    pub identity: Identity,
    /// Keeps the component's file while it waits.
    pub digest: Arc<str>,
    pub release: Release,
    /// The signer that stays pinned, whoever signed this one.
    pub trusted: Option<String>,
    pub contents: String,
    pub replaces: Option<ExtensionName>,
    pub limits: BTreeMap<Limit, String>,
}

/// What is read from a component's file without running it.
pub(crate) struct Sections {
    pub manifest: Option<Manifest>,
    docs: Option<Vec<u8>>,
    files: Option<Vec<u8>>,
    has_code: bool,
}

impl Extensions {
    pub async fn stage(self: &Arc<Self>, request: StageRequest) -> Result<Staged> {
        self.stage_all(vec![request]).await.remove(0)
    }

    pub async fn stage_all(self: &Arc<Self>, requests: Vec<StageRequest>) -> Vec<Result<Staged>> {
        let each = futures::stream::iter(requests).map(|request| self.try_stage(request));
        let staged: Vec<_> = each.buffered(AT_ONCE).collect().await;
        if staged.iter().any(Result::is_err) {
            self.sweep();
        }
        staged
    }

    async fn try_stage(self: &Arc<Self>, mut request: StageRequest) -> Result<Staged> {
        let source = Source::parse(&request.source, Path::new(""))?;
        if matches!(&source, Source::File(path) if path.is_relative()) {
            return Err(Error::invalid(format!("`{source}` must be an absolute path")));
        }
        let (installed, pinned) =
            (self.installed()?.require_readable()?, request.pin.as_ref().map(|pin| pin.source()));
        let shown = pinned.clone().unwrap_or_else(|| source.to_string());
        let refused = |error: anyhow::Error| Error::invalid(format!("can't install {shown}: {error:#}"));
        let stored_source = pinned.unwrap_or_else(|| source.stored(&self.home));
        let alike: Vec<_> =
            installed.wishes.extensions.iter().filter(|(_, wish)| wish.source == stored_source).collect();
        let earlier = alike.first().map(|(_, wish)| wish);
        let mut limits = earlier.map(|wish| wish.limits.clone()).unwrap_or_default();
        request.limits.iter().try_for_each(|(limit, amount)| limits.set(*limit, amount))?;

        let download = source.fetch(request.login.take(), limits.get(Limit::Component)).await?;
        let signer = vouch(&download, &request).map_err(refused)?;
        let Download { component: bytes, revision, .. } = download;
        let Sections { manifest, docs, files, has_code } = self.read_sections(&bytes).map_err(refused)?;
        let name = match request.name.or_else(|| Some(manifest.as_ref()?.name.clone())) {
            Some(name) => name,
            None => source
                .suggested_name()
                .parse()
                .map_err(|why| refused(anyhow!("{why}\n  choose one with --name")))?,
        };
        if has_code {
            name.check_third_party()?;
        }
        let identity = Identity { name: name.clone(), source: stored_source };
        check_name(&installed, &identity)?;
        // A new name for a known source starts with that source's pin.
        let pins = alike.iter().map(|(other, wish)| {
            (
                **other == name,
                wish.signer
                    .as_ref()
                    .or(wish.trusted.as_ref())
                    .and_then(|_| wish.pinned_signer(&digest_of(&bytes))),
            )
        });
        let pinned = pins.max().and_then(|(_, pinned)| pinned);
        signature::check_signer(signer.as_deref(), request.signer.as_deref(), pinned).map_err(refused)?;
        let earlier = installed.extensions.get(&name).cloned();
        if !has_code && earlier.is_none() {
            for (limit, _) in SCRIPT_LIMITS {
                request.limits.entry(limit).or_insert("default".into());
            }
        }
        if !has_code {
            use_script_defaults(&mut request.limits);
        }
        let replaces = request.replace.or_else(|| earlier.as_ref()?.replaces().cloned());

        let (own, own_name) = (self.clone(), name.clone());
        let store = move || {
            let reviewed = files
                .map(|files| own.review(&own_name, &files, earlier.as_deref(), request.skip_scan))
                .transpose()?;
            Result::Ok((own.programs.add(&bytes)?, reviewed.unzip()))
        };
        let (digest, (skill, review)): (_, (_, Option<_>)) = blocking(store).await?;
        let offer = match has_code {
            true => self
                .find_offer(&identity, &digest, manifest.as_ref(), docs.as_deref(), limits)
                .await
                .map_err(refused)?,
            false => Offer::default(),
        };
        let version = manifest.as_ref().map(|manifest| manifest.version.to_string());
        let tree = request.pin.as_ref().zip(skill.as_ref()).map(|(_, skill)| skill.tree.clone());
        let contents = blocking(move || Ok(Contents::new(&name, manifest, offer, skill))).await?;
        let contents = Contents { replaces: replaces.clone(), ..contents.map_err(refused)? };
        self.check_replacement(&contents, &identity.name).await?;
        let reference = if let Source::Registry(artifact) = &source { artifact.followed() } else { None };
        let release = Release {
            digest: digest.to_string(),
            pin: request.pin,
            version,
            reference,
            revision,
            signer,
            tree,
        };
        let candidate = Candidate {
            contents: contents.stored()?,
            limits: request.limits,
            trusted: None,
            identity,
            digest,
            release,
            replaces,
        };

        let installed = self.installed()?;
        let extension = candidate.among(&installed)?.describe();
        let replaces =
            installed.extensions.get(&extension.name).is_some_and(|earlier| earlier.record.consent.is_some());
        Ok(Staged { id: self.staging.add(candidate), extension, replaces, review })
    }

    pub(crate) fn read_sections(&self, bytes: &[u8]) -> anyhow::Result<Sections> {
        let file = ComponentFile::parse(bytes)?;
        let mut manifest =
            file.custom(component::MANIFEST)?.map(manifest::parse).transpose().context("its manifest")?;
        if let Some(Manifest { capabilities, .. }) = &mut manifest {
            let asked = std::mem::take(capabilities).into_iter();
            *capabilities =
                asked.map(|(capability, reason)| (capability.portable(&self.home.user), reason)).collect();
        }
        let (docs, files) =
            (file.custom(component::WIT_DOCS).unwrap_or_default(), file.custom(component::FILES)?);
        Ok(Sections {
            manifest,
            docs: docs.map(Into::into),
            files: files.map(Into::into),
            has_code: file.has_code(),
        })
    }

    /// Compiles the component and runs it, with nothing granted, to learn its tools.
    pub(crate) async fn find_offer(
        &self,
        identity: &Identity,
        digest: &str,
        manifest: Option<&Manifest>,
        docs: Option<&[u8]>,
        limits: Limits,
    ) -> anyhow::Result<Offer> {
        let guest = Guest::new(Profile {
            gate: Gate::new(identity.name.clone(), Vec::new()),
            source: identity.source.clone(),
            is_built_in: false,
            limits,
            lifetime: Default::default(),
            settings: manifest.map(|manifest| manifest.settings.clone()).unwrap_or_default(),
            variables: BTreeMap::new(),
            secrets: BTreeMap::new(),
            kv: Arc::new(OwnKeys { store: self.store.clone(), identity: identity.clone() }),
        });
        let program = self.programs.get(digest).await?;
        self.sandbox.offer(guest, program, docs, Arc::new(Unheard)).await.map_err(|why| {
            // It isn't installed, so the usual command can't raise a limit.
            let why = why.replace(&format!("cordon ext limit {} ", identity.name), "--limit ");
            anyhow!("asked for its tools, {why}")
        })
    }

    /// A replacement that never saw the built-in's events would only switch it off.
    async fn check_replacement(&self, contents: &Contents, name: &ExtensionName) -> Result<()> {
        let Some(built_in) = &contents.replaces else {
            if built_in::names().contains(&name.as_str()) {
                return Err(Error::conflict(format!(
                    "`{name}` is a built-in's name\n  choose another with --name, or take its place with --replace {name}"
                )));
            }
            return Ok(());
        };
        if let Some(tool) =
            built_in::tool_of(built_in.as_str()).filter(|tool| tool.place_in(name, &contents.tools).is_none())
        {
            return Err(Error::invalid(format!(
                "{name} can't replace {built_in}, since it has no tool `{}`",
                tool.inside
            )));
        }
        let handles = |event| contents.subscriptions.iter().any(|own| own.event == event);
        match self.built_in(built_in.as_str()).await?.subscriptions().iter().find(|own| !handles(own.event)) {
            Some(own) => Err(Error::invalid(format!(
                "{name} can't replace {built_in}, since it doesn't handle {}",
                own.event
            ))),
            None => Ok(()),
        }
    }

    pub fn discard(&self, staged: &[u64]) {
        self.staging.0.lock().retain(|id, _| !staged.contains(id));
        self.sweep();
    }
}

/// Checks it against the digest that is expected, and against its signature. Gives its signer.
fn vouch(download: &Download, request: &StageRequest) -> anyhow::Result<Option<String>> {
    if let Some(expected) = &request.digest {
        let found = digest_of(&download.component);
        anyhow::ensure!(
            found.trim_start_matches("sha256:").eq_ignore_ascii_case(expected.trim_start_matches("sha256:")),
            "its digest is {found}, and not {}\n  it has changed, or is damaged; if you trust what is there now, install that",
            text::line(expected, 80)
        );
    }
    download.signature.as_ref().map(|signed| signature::verify(&download.component, signed)).transpose()
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(anyhow::Error::from)?
}

impl Candidate {
    /// What installing it would give, with the grants, settings and limits of the install that it replaces.
    pub fn among(&self, installed: &Installed) -> Result<InstalledExtension> {
        check_name(installed, &self.identity)?;
        let earlier = installed.extensions.get(&self.identity.name);
        let wish = earlier.map(|earlier| earlier.record.wish.clone());
        let wish = wish.unwrap_or_else(|| Wish::new(self.identity.source.clone(), String::new()));
        let (mut wish, replaced) = wish.with_release(self.release.clone());
        if replaced.digest != wish.digest {
            wish.trusted = self.trusted.clone().filter(|trusted| Some(trusted) != wish.signer.as_ref());
        }
        if replaced.digest != wish.digest && earlier.is_some_and(|earlier| earlier.record.consent.is_some()) {
            wish.previous = Some(replaced);
        }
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
            pre_approved: earlier.map(|earlier| earlier.record.pre_approved.clone()).unwrap_or_default(),
            wish,
        };
        let extension = InstalledExtension::new(record, &installed.secrets)?;
        for tool in extension.tools() {
            let other = installed
                .tools
                .get(&tool.listed.name)
                .map(|(other, _)| other.name())
                .filter(|other| *other != extension.name());
            let is_own = built_in::tools().any(|own| own.name == tool.listed.name);
            if let Some(other) = other.map(ExtensionName::as_str).or(is_own.then_some("Cordon's")) {
                return Err(Error::conflict(format!(
                    "its tool `{}` would clash with one of {other}\n  install it under another name with --name",
                    tool.listed.name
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
