//! The first step of an install: a package is fetched and checked, its parts are found, and it waits for consent.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use cordon_policy::{ExtensionName, Limit, Limits};
use cordon_protocol::install::{Credentials, StageRequest, Staged};
use cordon_protocol::manifest::Manifest;
use cordon_protocol::package::{Package, Part};
use cordon_protocol::skill::{Pin, Review};
use cordon_protocol::{Digest, Error, ErrorCode, Result};
use cordon_store::Identity;
use futures::StreamExt;
use tokio::task::block_in_place;

use super::candidate::{Candidate, check_name};
use super::host::Inspection;
use super::installer::Installer;
use super::publisher::check_publisher;
use super::servers::Purpose;
use crate::extension::InstalledExtension;
use crate::extensions_file::Release;
use crate::fetch::download::{Download, PackageDownload, TooLarge};
use crate::fetch::fetch;
use crate::installed_set::InstalledSet;
use crate::origin::Origin;
use crate::package::file::{self, PackageFile};
use crate::package::manifest;
use crate::signature;

/// Most of staging a package is waiting for its download.
const AT_ONCE: usize = 16;

/// A package that has been fetched or packed, and not yet checked.
pub struct Incoming {
    /// The source that its grants and data will be bound to.
    pub source: String,
    pub download: PackageDownload,
    /// Where its skill was found, if Cordon packed it.
    pub pin: Option<Pin>,
    /// Its name, if neither the request nor a manifest gives one.
    pub fallback_name: String,
    /// What was repaired or left out while it was packed.
    pub notes: Vec<String>,
}

impl Incoming {
    pub fn of_package(origin: &Origin, source: String, download: PackageDownload) -> Self {
        let base_name = origin.base_name();
        let stem = Path::new(&base_name).file_stem().unwrap_or_default().to_string_lossy();
        let fallback_name = stem.to_lowercase().replace(['.', ' '], "-");
        Self { source, download, pin: None, fallback_name, notes: Vec::new() }
    }
}

impl Installer {
    /// Stages each package, or says why it can't be.
    pub async fn stage(self: &Arc<Self>, requests: Vec<StageRequest>) -> Vec<Result<Staged>> {
        let each = futures::stream::iter(requests).map(|request| self.fetch_and_stage(request));
        let staged: Vec<_> = each.buffered(AT_ONCE).collect().await;
        if staged.iter().any(Result::is_err) {
            self.discard_async(Vec::new()).await;
        }
        staged
    }

    async fn fetch_and_stage(self: &Arc<Self>, mut request: StageRequest) -> Result<Staged> {
        let origin = Origin::of_package(&request.source, Path::new(""))
            .map_err(|why| Error::invalid(why.to_string()))?;
        if let Origin::Server(server) = &origin {
            return self.stage_server(server, request, Purpose::Install).await;
        } else if !request.arguments.is_empty() || request.runtime.is_some() {
            return Err(Error::invalid(format!(
                "{origin} is no MCP server, so it takes no arguments or --runtime"
            )));
        }
        let mut credentials = Credentials::default();
        if let (Origin::Registry(artifact), Some(login)) = (&origin, request.login.take()) {
            credentials.logins.insert(artifact.registry.clone(), login);
        }
        let source = origin.stored_source(&self.catalog.home);
        let Download::Package(download) = self.download(&origin, &credentials, &request).await? else {
            return Err(Error::invalid(format!("{origin} is not a package")));
        };
        self.stage_incoming(Incoming::of_package(&origin, source, download), request).await
    }

    pub(super) async fn download(
        &self,
        origin: &Origin,
        credentials: &Credentials,
        request: &StageRequest,
    ) -> Result<Download> {
        // A relative path would be looked for in the daemon's working folder, which no caller knows.
        if matches!(origin, Origin::File(path) | Origin::Folder(path) if path.is_relative()) {
            return Err(Error::invalid(format!("`{origin}` must be an absolute path")));
        }
        let home = &self.catalog.home;
        let set = self.catalog.installed()?.require_readable()?;
        let max = limits_for(&set, &origin.stored_source(home), request)?.get(Limit::Component);
        let is_package = matches!(origin, Origin::File(_) | Origin::Https(_) | Origin::Registry(_));
        fetch(origin, credentials, max, home).await.map_err(|error| {
            if !is_package || !error.is::<TooLarge>() {
                return Error::invalid(format!("can't read {origin}: {error:#}"));
            }
            let problem =
                format!("{origin} is larger than the component limit of {}", Limit::Component.format(max));
            let raised = Limit::Component.format(max * 2);
            Error::new(ErrorCode::TooLarge, format!("{problem}\n  raise it with: --limit component={raised}"))
        })
    }

    /// The request's `source` and `login` are not used, since the package is here.
    pub(super) async fn stage_incoming(
        self: &Arc<Self>,
        mut incoming: Incoming,
        request: StageRequest,
    ) -> Result<Staged> {
        let set = self.catalog.installed()?.require_readable()?;
        let digest = Digest::of(&incoming.download.file);
        let refuse =
            |error: anyhow::Error| Error::invalid(format!("can't install {}: {error:#}", incoming.source));
        let signer = verify(&incoming.download, digest, request.digest).map_err(refuse)?;
        let Sections { manifest, wit_docs, skill_files, has_component } =
            Sections::read(&incoming.download.file, &self.catalog.home.user).map_err(refuse)?;
        let unnamed = |why| refuse(anyhow!("{why}\n  choose one with --name"));
        let name = match request.name.clone().or(manifest.as_ref().map(|manifest| manifest.name.clone())) {
            Some(name) => name,
            None => incoming.fallback_name.parse().map_err(unnamed)?,
        };
        if has_component {
            name.check_third_party()?;
        }
        let identity = Identity { name, source: incoming.source.clone() };
        check_name(&set, &identity)?;
        let pinned = pinned_signer(&set, &identity, digest);
        signature::check_signer(signer.as_deref(), request.signer.as_deref(), pinned).map_err(refuse)?;

        let earlier = set.extensions.get(&identity.name).cloned();
        earlier
            .iter()
            .try_for_each(|earlier| check_publisher(earlier, incoming.pin.as_ref()))
            .map_err(refuse)?;
        let replaces = request.replace.clone().or_else(|| earlier.as_ref()?.replaces().cloned());
        let file = std::mem::take(&mut incoming.download.file);
        let (skill, lease) = block_in_place(|| {
            let review = |files: Vec<u8>| {
                self.review_skill(&identity.name, &files, earlier.as_deref(), request.skip_scan)
            };
            Ok::<_, Error>((
                skill_files.map(review).transpose()?,
                self.catalog.packages.add_unflushed(digest, &file)?,
            ))
        })?;
        let (skill, mut review) = skill.unzip();

        let mut package = Package { manifest, parts: Vec::new() };
        if has_component {
            let settings = package.manifest.iter().flat_map(|manifest| manifest.settings.clone()).collect();
            let limits = limits_for(&set, &identity.source, &request)?;
            let wit_docs = wit_docs.as_deref();
            let inspection = Inspection { identity: &identity, digest, settings, limits, wit_docs };
            let component = self.host.inspect(inspection).await.map_err(refuse)?;
            package.parts.push(Part::Component(component));
        }
        package.parts.extend(skill);
        check_is_useful(&package).map_err(refuse)?;

        if let Some(review) = &mut review {
            review.notes.splice(..0, incoming.notes);
        }
        let release = Release {
            version: package.manifest.as_ref().map(|manifest| manifest.version.to_string()),
            digest,
            reference: incoming.download.reference,
            revision: incoming.download.revision,
            signer,
            tree: incoming.pin.as_ref().and(package.skill()).map(|skill| skill.tree),
            pin: incoming.pin,
            server: None,
            plugin: None,
        };
        if request.only_in_project && package.skill().is_some() {
            return Err(refuse(anyhow!("assistants load its skill in every project\n  leave out --project")));
        }
        let candidate = Candidate {
            project: self.project_of(&request)?,
            limits: request.limits,
            variables: request.variables,
            replaces,
            ..Candidate::new(identity, release, Arc::new(package), lease)
        };
        self.hold(candidate, review)
    }

    /// The project to which the request keeps its extension, as `extensions.json` names it.
    pub(super) fn project_of(&self, request: &StageRequest) -> Result<Option<String>> {
        let home = &self.catalog.home;
        let project =
            request.directory.as_deref().and_then(|folder| cordon_home::project::find(folder, &home.user));
        match (request.only_in_project, project) {
            (false, _) => Ok(None),
            (true, Some(project)) => Ok(Some(home.abbreviate(&project.root))),
            (true, None) => Err(Error::invalid(
                "this folder is in no project\n  run the command from one, or leave out --project",
            )),
        }
    }

    /// Finds the parts of a component that has a manifest, and stages nothing. Gives its name too.
    pub async fn describe_file(&self, path: &Path) -> anyhow::Result<(ExtensionName, Digest, Package)> {
        let file = std::fs::read(path)?;
        let manifest =
            Sections::read(&file, &self.catalog.home.user)?.manifest.context("it has no manifest")?;
        let identity = &Identity { name: manifest.name.clone(), source: String::new() };
        let lease = self.catalog.packages.add(&file)?;
        let settings = manifest.settings.clone();
        let inspection =
            Inspection { identity, digest: *lease, settings, limits: Limits::default(), wit_docs: None };
        let parts = vec![Part::Component(self.host.inspect(inspection).await?)];
        Ok((identity.name.clone(), *lease, Package { manifest: Some(manifest), parts }))
    }

    fn review_skill(
        &self,
        name: &ExtensionName,
        archive: &[u8],
        earlier: Option<&InstalledExtension>,
        skip_scan: bool,
    ) -> Result<(Part, Review)> {
        if self.host.is_command(name.as_str())? {
            return Err(Error::conflict(format!(
                "`{name}` is a command's name\n  choose another with --name, or first run: cordon commands disable {name}"
            )));
        }
        let (skill, review) = self.skills.review(name, archive, earlier, skip_scan)?;
        Ok((Part::Skill(skill), review))
    }
}

/// What is read from a package's file without running it.
struct Sections {
    manifest: Option<Manifest>,
    wit_docs: Option<Vec<u8>>,
    skill_files: Option<Vec<u8>>,
    has_component: bool,
}

impl Sections {
    fn read(bytes: &[u8], user_folder: &Path) -> anyhow::Result<Self> {
        let package = PackageFile::parse(bytes)?;
        let mut manifest =
            package.custom(file::MANIFEST)?.map(manifest::parse).transpose().context("its manifest")?;
        if let Some(Manifest { capabilities, .. }) = &mut manifest {
            let asked = std::mem::take(capabilities).into_iter();
            *capabilities =
                asked.map(|(capability, reason)| (capability.portable(user_folder), reason)).collect();
        }
        Ok(Self {
            manifest,
            wit_docs: package.custom(file::WIT_DOCS).unwrap_or_default().map(Into::into),
            skill_files: package.custom(file::FILES)?.map(Into::into),
            has_component: package.has_component(),
        })
    }
}

/// The limits that the owner has set for this source, with those of the request.
fn limits_for(set: &InstalledSet, source: &str, request: &StageRequest) -> Result<Limits> {
    let earlier = set.extensions.values().find(|extension| extension.identity.source == source);
    let mut limits = earlier.map(|earlier| earlier.entry.limits.clone()).unwrap_or_default();
    limits.set_all(&request.limits)?;
    Ok(limits)
}

/// Checks a package against the digest that is expected, and against its signature. Gives its signer.
fn verify(
    download: &PackageDownload,
    digest: Digest,
    expected: Option<Digest>,
) -> anyhow::Result<Option<String>> {
    if let Some(expected) = expected {
        ensure!(
            digest == expected,
            "its digest is {digest}, and not {expected}\n  it has changed, or is damaged; if you trust what is there now, install that"
        );
    }
    download.signature.as_ref().map(|signed| signature::verify(&download.file, signed)).transpose()
}

/// An extension keeps its own signer. A new name for a known source starts with that source's.
fn pinned_signer<'a>(set: &'a InstalledSet, identity: &Identity, digest: Digest) -> Option<&'a str> {
    if let Some(earlier) = set.extensions.get(&identity.name) {
        return earlier.entry.pinned_signer(digest);
    }
    let mut alike = set.extensions.values().filter(|other| other.identity.source == identity.source);
    alike.find_map(|other| other.entry.pinned_signer(digest))
}

fn check_is_useful(package: &Package) -> anyhow::Result<()> {
    let is_useful = |part: &Part| match part {
        Part::Component(component) => !component.tools.is_empty() || !component.subscriptions.is_empty(),
        Part::Skill(_) | Part::Server(_) | Part::Plugin(_) | Part::ScriptHooks(_) => true,
    };
    let withheld = package.component().into_iter().flat_map(|component| &component.withheld);
    let reasons: String = withheld.map(|tool| format!("\n  {}: {}", tool.name, tool.reason)).collect();
    ensure!(package.parts.iter().any(is_useful), "it exports no function that can be a tool{reasons}");
    Ok(())
}
