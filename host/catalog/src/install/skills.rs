//! Stages the skills of a source, which may have many.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{bail, ensure};
use cordon_policy::text;
use cordon_protocol::install::{Choice, Proposal, SkillSummary, SkillsRequest, StageRequest, Staged};
use cordon_protocol::{Error, Result};
use cordon_skills::discover::{self, Found};
use cordon_skills::tree;
use tokio::runtime::Handle;

use super::installer::{Installer, new_id};
use super::skill_package::{Unpacked, gather_skills};
use super::stage::Incoming;
use crate::catalog::blocking;
use crate::fetch::download::{Download, FilesDownload};
use crate::origin::Origin;
use crate::parallel;

/// How long a source is kept while the owner picks from it. After that it is fetched again.
const TIME_TO_CHOOSE: Duration = Duration::from_secs(15 * 60);

enum Selection {
    Chosen(Vec<Found>),
    /// The source has several skills, and the request names none.
    Open(Vec<SkillSummary>),
}

impl Installer {
    /// A fault in one skill stops them all. With `all`, or a choice from a list, it is only left out.
    pub async fn stage_skills(self: &Arc<Self>, request: SkillsRequest) -> Result<Proposal> {
        let origin = Origin::of_skills(&request.source, request.provider, &request.directory)
            .map_err(|error| refuse(&request, error))?;
        let name = request.name.clone();
        let options = StageRequest { name, skip_scan: request.skip_scan, ..StageRequest::default() };
        let kept = self.awaiting_choice.lock().take_if(|(id, _)| Some(*id) == request.download);
        let download = match kept {
            Some((_, files)) => Download::Files(files),
            None => self.download(&origin, &request.credentials, &options).await?,
        };
        let (mut proposal, results) = match download {
            Download::Package(package) => {
                let source = origin.stored_source(&self.catalog.home);
                let staged =
                    self.stage_incoming(Incoming::of_package(&origin, source, package), options).await;
                (Proposal::default(), vec![staged])
            }
            Download::Files(files) => {
                let installer = Arc::clone(self);
                let request = request.clone();
                blocking(move || {
                    let selected = installer.gather_selection(files, &origin, &request);
                    let (proposal, skills) = selected.map_err(|error| refuse(&request, error))?;
                    Ok((proposal, installer.stage_each(skills, &request, &options)))
                })
                .await?
            }
        };
        let is_one = results.len() == 1;
        let keeps_rest = request.all || request.download.is_some();
        let mut faults = Vec::new();
        for result in results {
            let result = match result {
                Ok(staged) => self.check_belongs(staged, &proposal, &request).await,
                failed => failed,
            };
            match result {
                Ok(staged) => proposal.staged.push(staged),
                Err(error) if keeps_rest => proposal.failures.push(error.message),
                Err(error) => faults.push(error.message),
            }
        }
        if faults.is_empty() {
            return Ok(proposal);
        }
        self.discard_async(proposal.staged.iter().map(|staged| staged.id).collect()).await;
        let remedy = "\n  nothing was installed; name only the others with --skill";
        Err(Error::invalid(faults.join("\n") + if is_one { "" } else { remedy }))
    }

    /// The caller must be on one of the runtime's blocking threads.
    fn stage_each(
        self: &Arc<Self>,
        skills: Vec<Unpacked>,
        request: &SkillsRequest,
        options: &StageRequest,
    ) -> Vec<Result<Staged>> {
        let runtime = Handle::current();
        parallel::map(skills, |skill| {
            let package = skill.pack(request.name.as_ref()).map_err(|error| refuse(request, error))?;
            let name = options.name.clone().or_else(|| package.fallback_name.parse().ok());
            runtime.block_on(self.stage_incoming(package, StageRequest { name, ..options.clone() }))
        })
    }

    /// Discards a package that has no skill, or that has the name of another in the proposal.
    async fn check_belongs(
        self: &Arc<Self>,
        staged: Staged,
        proposal: &Proposal,
        request: &SkillsRequest,
    ) -> Result<Staged> {
        let name = &staged.extension.name;
        let error = if staged.extension.skill.is_none() {
            let source = text::shell_word(&request.source);
            Error::invalid(format!(
                "{name} has no skill in it\n  install it with: cordon ext install {source}"
            ))
        } else if proposal.staged.iter().any(|other| other.extension.name == *name) {
            Error::conflict(format!(
                "two of the skills are named `{name}`\n  install one of them with --name"
            ))
        } else {
            return Ok(staged);
        };
        self.discard_async(vec![staged.id]).await;
        Err(error)
    }

    /// Keeps a source while the owner picks from it, and gives its id.
    pub(super) fn await_choice(self: &Arc<Self>, files: FilesDownload) -> u64 {
        let download = new_id();
        *self.awaiting_choice.lock() = Some((download, files));
        let installer = Arc::clone(self);
        tokio::spawn(async move {
            tokio::time::sleep(TIME_TO_CHOOSE).await;
            installer.awaiting_choice.lock().take_if(|(id, _)| *id == download);
        });
        download
    }

    /// Gathers the skills that the request selects. If it leaves that open, the proposal has the choice.
    fn gather_selection(
        self: &Arc<Self>,
        files: FilesDownload,
        origin: &Origin,
        request: &SkillsRequest,
    ) -> anyhow::Result<(Proposal, Vec<Unpacked>)> {
        let found = discover::find(&*files.contents, &files.pin.path, &origin.base_name())?;
        let mut proposal = Proposal { notes: files.warnings.clone(), ..Proposal::default() };
        match select(found, request, &mut proposal.notes)? {
            Selection::Chosen(chosen) => {
                let count = chosen.len();
                let is_named = request.name.is_some();
                ensure!(!is_named || count == 1, "--name is for one skill, and {count} were chosen");
                Ok((proposal, gather_skills(&files, chosen)?))
            }
            Selection::Open(skills) => {
                ensure!(
                    request.offer_choice,
                    "it has {} skills:{}\n  choose with --skill NAME, or take them all with --all",
                    skills.len(),
                    listing(&skills)
                );
                let download = self.await_choice(files);
                Ok((Proposal { choice: Some(Choice { download, skills }), ..proposal }, Vec::new()))
            }
        }
    }
}

fn refuse(request: &SkillsRequest, error: anyhow::Error) -> Error {
    Error::invalid(format!("can't install {}: {error:#}", text::line(&request.source, 200)))
}

fn select(found: Vec<Found>, request: &SkillsRequest, notes: &mut Vec<String>) -> anyhow::Result<Selection> {
    ensure!(!found.is_empty(), "it has no SKILL.md");
    if !request.skills.is_empty() {
        // The answer to a choice has the very paths that were offered.
        let paths = match request.download {
            Some(_) => request.skills.clone(),
            None => request.skills.iter().map(|name| path_of(name, &found)).collect::<anyhow::Result<_>>()?,
        };
        let chosen = found.into_iter().filter(|skill| paths.contains(&skill.path));
        return Ok(Selection::Chosen(chosen.collect()));
    }
    let mut usual = Vec::new();
    for skill in found {
        let path = text::line(&skill.path, 200);
        let word = text::shell_word(&path);
        match &skill.stray {
            Some(why) => notes.push(format!("{path} is skipped, as {why}; ask for it with --skill {word}")),
            None => usual.push(skill),
        }
    }
    let is_decided = request.all || usual.len() == 1;
    Ok(if is_decided { Selection::Chosen(usual) } else { Selection::Open(summaries(&usual)) })
}

/// The folder of the skill that the user names by its name, its path or its folder's name.
fn path_of(name: &str, found: &[Found]) -> anyhow::Result<String> {
    let by = |key: fn(&Found) -> &str| {
        found.iter().find(|skill| key(skill).eq_ignore_ascii_case(name.trim_matches('/')))
    };
    let named = by(|found| &found.skill.name).or(by(|found| &found.path));
    let Some(skill) = named.or(by(|found| tree::name_of(&found.path))) else {
        let close = text::did_you_mean(name, found.iter().map(|found| found.skill.name.as_str()));
        bail!("it has no skill `{}`{close}{}", text::line(name, 80), listing(&summaries(found)))
    };
    Ok(skill.path.clone())
}

fn summaries(found: &[Found]) -> Vec<SkillSummary> {
    let summary = |Found { path, skill, .. }: &Found| SkillSummary {
        name: skill.name.clone(),
        path: path.clone(),
        description: text::line(&skill.description, 70),
    };
    found.iter().map(summary).collect()
}

fn listing(skills: &[SkillSummary]) -> String {
    skills.iter().map(|skill| format!("\n  {skill}")).collect()
}
