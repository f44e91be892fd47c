//! Stages the plugins of a source, which may be a marketplace.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use cordon_home::files;
use cordon_policy::text;
use cordon_protocol::install::{
    Choice, Credentials, PluginsRequest, Proposal, SkillSummary, StageRequest, Staged,
};
use cordon_protocol::{Error, Object, Result};
use cordon_skills::contents::{Contents, Folder};
use cordon_skills::discover;
use cordon_skills::plugin::definition::{ENTRY_FILE, ENTRY_KEYS};
use cordon_skills::plugin::marketplace::{self, Listed, Place};
use cordon_skills::tree::{File, Tree};

use super::installer::Installer;
use super::plugin_package::IncomingPlugin;
use crate::catalog::blocking;
use crate::extension::InstalledExtension;
use crate::extensions_file::PluginRelease;
use crate::fetch::DOWNLOADS;
use crate::fetch::download::{Download, FilesDownload};
use crate::origin::Origin;
use crate::origin::stored::Version;
use crate::servers::{Resolve, Workshop};

/// A marketplace's list is cut here in an error.
const MAX_SHOWN: usize = 40;

impl Installer {
    /// With `all`, a plugin that can't be installed is only left out.
    pub async fn stage_plugins(self: &Arc<Self>, request: PluginsRequest) -> Result<Proposal> {
        let refuse = |error: anyhow::Error| {
            Error::invalid(format!("can't install {}: {error:#}", text::line(&request.source, 200)))
        };
        let origin = Origin::of_skills(&request.source, None, &request.directory).map_err(refuse)?;
        if !matches!(origin, Origin::Folder(_) | Origin::Git { .. } | Origin::GitPage { .. }) {
            let remedy = "name its marketplace as OWNER/REPOSITORY, by a git URL or as ./FOLDER, and the plugin with --plugin NAME";
            return Err(refuse(anyhow!("a plugin comes from a repository or a folder\n  {remedy}")));
        }
        let kept = self.awaiting_choice.lock().take_if(|(id, _)| Some(*id) == request.download);
        let source = match kept {
            Some((_, files)) => files,
            None => self.download_files(&origin, &request.credentials).await?,
        };
        let mut proposal = Proposal { notes: source.warnings.clone(), ..Proposal::default() };
        let listed = tokio::task::block_in_place(|| {
            marketplace::find(&*source.contents, &source.pin.path, &origin.base_name(), &mut proposal.notes)
        });
        let listed = listed.map_err(refuse)?;
        let Some(chosen) = select(&listed, &request).map_err(refuse)? else {
            let skills = listed.iter().map(summary).collect();
            return Ok(Proposal {
                choice: Some(Choice { download: self.await_choice(source), skills }),
                ..proposal
            });
        };

        let options = StageRequest {
            name: request.name.clone(),
            skip_scan: request.skip_scan,
            variables: request.variables.clone(),
            directory: Some(request.directory.clone()),
            only_in_project: request.only_in_project,
            environment: request.credentials.environment.clone(),
            ..StageRequest::default()
        };
        let source = Arc::new(source);
        for plugin in chosen {
            let staging = async {
                let incoming = self.fetch_plugin(&source, plugin, None, &request.credentials).await?;
                self.stage_plugin(incoming, &options, None, &proposal.staged).await
            };
            match Box::pin(staging).await {
                Ok(staged) => proposal.staged.push(staged),
                Err(error) => {
                    proposal.failures.push(format!("can't install {}: {error}", text::line(&plugin.name, 80)))
                }
            }
        }
        if !request.all && !proposal.failures.is_empty() {
            self.discard_async(proposal.staged.iter().map(|staged| staged.id).collect()).await;
            return Err(Error::invalid(proposal.failures.join("\n")));
        }
        Ok(proposal)
    }

    /// Stages an installed plugin again from its marketplace, whose files are in `source`.
    pub(super) async fn restage_plugin(
        self: &Arc<Self>,
        extension: &InstalledExtension,
        (origin, source): (&Origin, Arc<FilesDownload>),
        version: Version,
        options: &StageRequest,
        credentials: &Credentials,
    ) -> Result<Staged> {
        let release = &extension.entry.release;
        let (pin, listed_as) =
            release.pin.clone().zip(release.plugin.as_ref()).context("its entry has no pin")?;
        let listed = tokio::task::block_in_place(|| {
            marketplace::find(&*source.contents, &pin.path, &origin.base_name(), &mut Vec::new())
        })?;
        // A lone plugin may have been named after a folder that the pin doesn't end in.
        let plugin = listed
            .iter()
            .find(|plugin| plugin.name == listed_as.name)
            .or(listed.first().filter(|only| listed.len() == 1 && only.entry.is_empty()));
        let plugin = plugin.with_context(|| {
            format!(
                "{} no longer has `{}`\n  remove it, and install it from its new place",
                pin.source(),
                listed_as.name
            )
        })?;
        let restored = (version == Version::Listed).then_some(listed_as);
        let mut incoming = self.fetch_plugin(&source, plugin, restored, credentials).await?;
        incoming.listed_as = listed_as.name.clone();
        incoming.pin = cordon_protocol::skill::Pin { revision: incoming.pin.revision, ..pin };
        let options = StageRequest { environment: credentials.environment.clone(), ..options.clone() };
        self.stage_plugin(incoming, &options, restored, &[]).await
    }

    async fn download_files(&self, origin: &Origin, credentials: &Credentials) -> Result<FilesDownload> {
        match self.download(origin, credentials, &StageRequest::default()).await? {
            Download::Files(files) => Ok(files),
            Download::Package(_) => Err(Error::invalid(format!("{origin} is not a repository"))),
        }
    }

    /// `restored` pins a plugin that lies outside its marketplace.
    async fn fetch_plugin(
        &self,
        source: &Arc<FilesDownload>,
        listed: &Listed,
        restored: Option<&PluginRelease>,
        credentials: &Credentials,
    ) -> Result<IncomingPlugin> {
        let pinned = restored.and_then(|release| release.revision.clone());
        let mut notes = Vec::new();
        let (revision, (mut files, left_out)) = match listed.place.clone().map_err(Error::invalid)? {
            Place::Here(folder) => {
                let source = Arc::clone(source);
                (None, blocking(move || Ok(files_in(&*source.contents, &folder)?)).await?)
            }
            Place::Git { address, path, reference } => {
                // A stranger's marketplace may not name a folder or a repository of this machine's.
                let is_local = |url: &str| url.starts_with(['/', '.', '~']) || url.starts_with("file:");
                let url = match Origin::of_skills(&address, None, Path::new("/nonexistent"))? {
                    Origin::Git { url, .. } if !is_local(&url) || is_local(&source.pin.from) => url,
                    _ => {
                        return Err(Error::invalid(format!(
                            "its source `{}` is not a repository on a server",
                            text::line(&address, 200)
                        )));
                    }
                };
                let origin =
                    Origin::Git { url, reference: pinned.or(reference), path: path.clone() }.checked()?;
                let own = self.download_files(&origin, credentials).await?;
                notes.push(format!("its files are from {}", own.pin.source()));
                (own.pin.revision.clone(), blocking(move || Ok(files_in(&*own.contents, &path)?)).await?)
            }
            published => {
                let downloads = self.catalog.home.cache.join(DOWNLOADS);
                files::create_private_folder(&downloads)?;
                let scratch = tempfile::tempdir_in(downloads).map_err(anyhow::Error::from)?;
                let workshop = Workshop {
                    home: &self.catalog.home,
                    host: &*self.host,
                    tree: scratch.path().into(),
                    environment: credentials.environment.as_ref(),
                    resolve: Resolve::Newest,
                    installed: None,
                };
                let (folder, version) = match published {
                    Place::Npm { package, version } => {
                        workshop.fetch_package(&package, pinned.or(version).as_deref()).await?
                    }
                    Place::Archive { url, sha256 } => {
                        (workshop.fetch_archive(&url, sha256.as_deref()).await?, None)
                    }
                    _ => unreachable!("the other places are handled above"),
                };
                (version, blocking(move || Ok(files_in(&Folder::read(&folder)?, "")?)).await?)
            }
        };
        let entry: Object =
            listed.entry.clone().into_iter().filter(|(key, _)| ENTRY_KEYS.contains(&key.as_str())).collect();
        files.retain(|path, _| !discover::is_within(path, ".cordon"));
        files.insert(ENTRY_FILE.into(), File::plain(serde_json::Value::from(entry).to_string()));
        notes.extend(left_out);
        Ok(IncomingPlugin { listed_as: listed.name.clone(), pin: source.pin.clone(), revision, files, notes })
    }
}

fn files_in(contents: &dyn Contents, folder: &str) -> anyhow::Result<(Tree, Vec<String>)> {
    let (files, notes) = discover::gather(contents, &[folder])?.remove(0);
    ensure!(
        !files.is_empty(),
        "its folder ./{} is missing, or empty{}",
        text::line(folder, 200),
        text::line(&notes.join("; "), 300)
    );
    Ok((files, notes))
}

/// Gives none if the owner is to choose.
fn select<'a>(listed: &'a [Listed], request: &PluginsRequest) -> anyhow::Result<Option<Vec<&'a Listed>>> {
    ensure!(
        !listed.is_empty(),
        "it has no plugin, and no marketplace\n  if it has skills, use: cordon skill install"
    );
    let named = |name: &String| {
        listed.iter().find(|plugin| plugin.name.eq_ignore_ascii_case(name)).with_context(|| {
            let close = text::did_you_mean(name, listed.iter().map(|plugin| plugin.name.as_str()));
            format!("it has no plugin `{}`{close}{}", text::line(name, 80), listing(listed))
        })
    };
    let chosen = match request.plugins.is_empty() {
        false => request.plugins.iter().map(named).collect::<anyhow::Result<Vec<_>>>()?,
        true if request.all || listed.len() == 1 => listed.iter().collect(),
        true if request.offer_choice => return Ok(None),
        true => bail!(
            "it has {} plugins:{}\n  choose with --plugin NAME, or take them all with --all",
            listed.len(),
            listing(listed)
        ),
    };
    ensure!(
        request.name.is_none() || chosen.len() == 1,
        "--name is for one plugin, and {} were chosen",
        chosen.len()
    );
    Ok(Some(chosen))
}

fn summary(Listed { name, description, .. }: &Listed) -> SkillSummary {
    SkillSummary { name: text::line(name, 64), path: name.clone(), description: text::line(description, 70) }
}

fn listing(listed: &[Listed]) -> String {
    let shown: String =
        listed.iter().take(MAX_SHOWN).map(|plugin| format!("\n  {}", summary(plugin))).collect();
    if listed.len() > MAX_SHOWN { format!("{shown}\n  and {} more", listed.len() - MAX_SHOWN) } else { shown }
}
