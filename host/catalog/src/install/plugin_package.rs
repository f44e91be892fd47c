//! Makes one package of a plugin's files, with all that its parts ask for.

use std::sync::Arc;

use anyhow::anyhow;
use cordon_policy::{ExtensionName, text};
use cordon_protocol::install::{StageRequest, Staged};
use cordon_protocol::manifest::{FORMAT, Manifest};
use cordon_protocol::package::{Package, Part};
use cordon_protocol::plugin::Plugin;
use cordon_protocol::skill::Pin;
use cordon_protocol::{Digest, Error, Result};
use cordon_skills::plugin::{definition, hooks, needs};
use cordon_skills::tree::{self, Tree};
use cordon_skills::{render, slug};
use cordon_store::Identity;
use tokio::task::block_in_place;

use super::candidate::{Candidate, check_name};
use super::installer::Installer;
use super::plugin_servers::Servers;
use crate::extensions_file::{PluginRelease, Release};
use crate::package::file::{self, PackageFile};

/// A plugin that has been fetched, and not yet checked.
pub struct IncomingPlugin {
    /// Its name in the marketplace.
    pub listed_as: String,
    /// The marketplace's.
    pub pin: Pin,
    /// Its own commit or version, if it lies outside the marketplace.
    pub revision: Option<String>,
    pub files: Tree,
    pub notes: Vec<String>,
}

impl Installer {
    /// `restored` pins its servers' packages. `beside` are the plugins that will be installed with it.
    pub(super) async fn stage_plugin(
        self: &Arc<Self>,
        IncomingPlugin { listed_as, pin, revision, files, notes }: IncomingPlugin,
        request: &StageRequest,
        restored: Option<&PluginRelease>,
        beside: &[Staged],
    ) -> Result<Staged> {
        let set = self.catalog.installed()?.require_readable()?;
        let unnamed = |why| Error::invalid(format!("{why}\n  choose a name with --name"));
        let name: ExtensionName =
            request.name.clone().map_or_else(|| slug(&listed_as).parse(), Ok).map_err(unnamed)?;
        let identity = Identity {
            name: name.clone(),
            source: format!("{}@{}", text::line(&listed_as, 64), pin.source()),
        };
        check_name(&set, &identity)?;
        if beside.iter().any(|other| other.extension.name == name) {
            return Err(Error::conflict(format!(
                "two of the plugins are named `{name}`\n  install one of them with --name"
            )));
        }
        let earlier = set.extensions.get(&name);

        let archive = tree::pack(&files)?;
        let mut defined = definition::read(&files);
        let mut plugin = Plugin {
            own_name: defined.name.clone().unwrap_or(listed_as.clone()),
            tree: Digest::of(&archive),
            scripts: render::scripts(&files),
            members: Vec::new(),
            servers: Default::default(),
            left_out: std::mem::take(&mut defined.left_out),
        };
        block_in_place(|| {
            self.name_members(&set, &name, std::mem::take(&mut defined.members), beside, &mut plugin)
        })?;
        let mut review = block_in_place(|| {
            self.skills.review_plugin(&name, &plugin, &files, earlier.map(|old| &**old), request.skip_scan)
        })?;
        review.notes.splice(..0, notes);

        let version = defined.version.as_deref().map(|version| text::line(version, 64));
        let hooks = hooks::read(&defined.hooks, &files);
        plugin.left_out.extend(hooks.notes);
        let mut of_scripts = cordon_skills::needs::of(name.as_str(), &files);
        of_scripts.capabilities.extend(needs::capabilities(
            &plugin.own_name,
            &files,
            &plugin.scripts,
            &plugin.members,
        ));
        let mut manifest = Manifest {
            format: FORMAT,
            name: name.clone(),
            version: version
                .as_deref()
                .and_then(|version| version.parse().ok())
                .unwrap_or(semver::Version::new(0, 0, 0)),
            description: defined.description.clone(),
            instance: Default::default(),
            capabilities: of_scripts.capabilities,
            packages: of_scripts.packages,
            settings: Default::default(),
        };
        for (capability, reason) in hooks.capabilities {
            manifest.capabilities.entry(capability).or_insert(reason);
        }
        let mut parts = vec![Part::Plugin(plugin.into())];
        parts.extend((!hooks.hooks.is_empty()).then_some(Part::ScriptHooks(hooks.hooks)));

        let packed = PackageFile::empty().with(&[(file::FILES, &archive)]);
        let lease = block_in_place(|| self.catalog.packages.add(&packed))?;
        let release = Release {
            digest: *lease,
            reference: None,
            revision: None,
            signer: None,
            pin: Some(pin),
            tree: Some(Digest::of(&archive)),
            server: None,
            plugin: Some(PluginRelease { name: listed_as, revision, servers: Default::default() }),
            version,
        };
        let package = Package { manifest: Some(manifest), parts };
        if request.only_in_project && package.plugin().is_some_and(|plugin| !plugin.members.is_empty()) {
            review.notes.push("--project holds for its hooks and tools; its skills, commands and agents are in every project".into());
        }
        let mut candidate = Candidate {
            project: self.project_of(request)?,
            variables: request.variables.clone(),
            ..Candidate::new(identity, release, Arc::new(package), lease)
        };
        let servers =
            Servers { installer: self, set: &set, defined: &defined, files: &files, request, restored };
        servers.add_to(&mut candidate, &mut review).await?;

        let manifest = Arc::make_mut(&mut candidate.package)
            .manifest
            .as_mut()
            .ok_or_else(|| anyhow!("it has no manifest"))?;
        manifest
            .capabilities
            .retain(|asked, _| self.catalog.grantable(vec![asked.clone()], self.host.protections()).is_ok());
        self.hold(candidate, Some(review))
    }
}
