//! The steps of one adoption, in the order that keeps a server usable if the process is killed between any two:
//!
//! 1. It is installed on hold, so that no assistant is offered it, and must answer.
//! 2. Each assistant's rules for its tools are written under their new names.
//! 3. It is offered, in its projects and without its denied tools. Now it can be used in both places.
//! 4. Each original is switched off, after the ledger has recorded how to give it back.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail, ensure};
use cordon_assistants::inventory::Edit;
use cordon_client::Client;
use cordon_policy::{Capability, text};
use cordon_protocol::extension::{Change, Extension, INSTALLED_SET_ROUTE, Removed, SetStatus, Terms};
use cordon_protocol::install::{InstallRequest, Staged};
use cordon_protocol::server::{Changes, RunsIn};
use cordon_setup::{Adoption, Plan, Setup};

use crate::approvals;
use crate::candidate::{Candidate, Source};
use crate::proposal::Proposal;

/// An assistant that is running may write its settings between the reading and the writing.
const ATTEMPTS: usize = 3;

/// The person who adopts.
pub trait Owner {
    /// Shows what is staged, and gives what they agree to. `grants` are what Cordon adds to what it asks for.
    fn consent(&self, staged: &Staged, grants: Vec<Capability>) -> Result<InstallRequest>;

    /// Offers the login of a remote server that needs one.
    fn log_in(&self, extension: &Extension) -> Result<()>;

    /// Says what is being done while it lasts.
    fn wait(&self, doing: &str, work: &mut dyn FnMut());
}

pub struct Adopter<'a> {
    pub proposal: &'a Proposal,
    pub client: &'a Client,
    pub owner: &'a dyn Owner,
    /// The `cordon` that assistants are pointed at.
    pub program: PathBuf,
    /// The variables of the owner's shell.
    pub environment: BTreeMap<String, String>,
}

impl Adopter<'_> {
    /// Gives the extension, whose notes say what was done. `is_asked_for` is false if it was only taken with the rest.
    pub fn adopt(&self, candidate: &Candidate, is_asked_for: bool) -> Result<Extension> {
        self.try_to_adopt(candidate, is_asked_for)
            .map_err(|error| anyhow!(candidate.redact(&format!("{error:#}"))))
    }

    fn try_to_adopt(&self, candidate: &Candidate, is_asked_for: bool) -> Result<Extension> {
        let source = candidate.source.as_ref().map_err(|reason| anyhow!(reason.clone()))?;
        let mut notes = Vec::new();
        if !candidate.is_installed {
            notes = self.install(candidate, source, is_asked_for)?.notes;
        }
        if matches!(source, Source::Skill(_)) {
            notes.extend(self.replace_raw_skill(candidate)?);
        } else {
            let extension = self.require_answer(candidate)?;
            notes = self.hand_over(candidate, &extension)?;
        }
        let extension = self.inspect(&candidate.name)?;
        let adoption = Adoption {
            fingerprint: candidate.fingerprint.clone(),
            source: extension.source.clone(),
            secrets: Vec::new(),
            is_finished: true,
        };
        self.apply(|setup| Ok(setup.record_adoption(&candidate.name, Some(adoption.clone()))))?;
        Ok(Extension { notes, ..extension })
    }

    /// An install has run its servers. One that is remote, or was installed earlier, is asked again.
    fn require_answer(&self, candidate: &Candidate) -> Result<Extension> {
        let name = &candidate.name;
        let mut extension = self.inspect(name)?;
        let mut obstacles = Vec::new();
        if extension.server.is_some() && (candidate.is_installed || extension.runs_in == Some(RunsIn::Remote))
        {
            let ask = || {
                self.post::<Option<Changes>>(
                    &format!("asking {name}"),
                    &format!("/api/extensions/{name}/changes"),
                    &(),
                )
            };
            let answer = ask().or_else(|error| {
                self.owner.log_in(&Extension { notes: vec![format!("{error:#}")], ..extension.clone() })?;
                ask()
            });
            obstacles.extend(answer.err().map(|error| format!("{error:#}")));
            extension = self.inspect(name)?;
        }
        if obstacles.is_empty() {
            obstacles.extend(extension.notes.clone());
        }
        if obstacles.is_empty() {
            return Ok(extension);
        }
        let obstacles = obstacles.join("\n  ");
        // It waits on hold for a login or a value, which only an installed extension can be given.
        if candidate.is_installed || extension.plugin.is_some() || obstacles.contains("cordon ext login") {
            bail!("it has not answered yet: {obstacles}\n  after that, run: cordon adopt {name}");
        }
        self.abandon(candidate, true)?;
        bail!("it did not answer in Cordon: {obstacles}")
    }

    fn hand_over(&self, candidate: &Candidate, extension: &Extension) -> Result<Vec<String>> {
        let name = &candidate.name;
        let installations = &self.proposal.survey.installations;
        let carried = candidate
            .originals
            .iter()
            .map(|one| approvals::carry(&installations[one.installation], one, extension));
        let carried: Vec<_> = carried.collect();
        let mut hidden: Vec<_> = carried.iter().flat_map(|one| one.hidden.clone()).collect();
        hidden.sort();
        hidden.dedup();
        let is_all_hidden =
            !hidden.is_empty() && extension.tools.iter().all(|tool| hidden.contains(&tool.name));
        if is_all_hidden && extension.server.is_some() && !candidate.is_installed {
            self.abandon(candidate, true)?;
            bail!("an assistant's settings deny all its tools, so Cordon would offer none");
        }
        let mut notes = Vec::new();
        if !hidden.is_empty() {
            notes
                .push(format!("these were denied, so no assistant is offered them: {}", text::list(&hidden)));
        }

        let edit = |installation: usize, edits: &[Edit]| match edits.is_empty() {
            true => Ok(Vec::new()),
            false => self.apply(|setup| setup.edit_for(name, &installations[installation], edits)),
        };
        for (original, carried) in candidate.originals.iter().zip(&carried) {
            edit(original.installation, &carried.edits)?;
        }
        let terms = Terms { projects: candidate.projects(), not_in: candidate.not_in.clone(), hidden };
        let offered: Extension =
            self.client.send("PATCH", &format!("/api/extensions/{name}"), &Change::Offer(terms))?;
        notes.extend(offered.notes);
        for original in &candidate.originals {
            let file = self.proposal.home.abbreviate(&original.file);
            edit(original.installation, &original.switch_off).map_err(|error| {
                anyhow!("it is in Cordon now, and still runs from {file} too: {error:#}\n  mend that, and run: cordon adopt {name}")
            })?;
        }
        Ok(notes)
    }

    /// An install does this by itself, so it is left to do only for a skill that was installed earlier.
    fn replace_raw_skill(&self, candidate: &Candidate) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        if candidate.is_installed {
            let extension = [self.inspect(&candidate.name)?];
            let SetStatus { pre_approved, .. } = self.client.get(INSTALLED_SET_ROUTE)?;
            let tools: Vec<_> = pre_approved.iter().map(ToString::to_string).collect();
            notes = self.apply(|setup| setup.follow_extensions(&tools, &|_| true, &extension))?;
        }
        let is_raw = |path: &PathBuf| {
            path.exists()
                && !cordon_home::files::resolve(path)
                    .starts_with(cordon_home::files::resolve(&self.proposal.home.skills()))
        };
        let left: Vec<_> =
            candidate.originals.iter().map(|original| &original.file).filter(|path| is_raw(path)).collect();
        ensure!(
            left.is_empty(),
            "it is installed, but {} is still in use\n  `cordon reload` looks for the cause",
            left[0].display()
        );
        Ok(notes)
    }

    /// Takes back what an adoption that has failed had made.
    pub(crate) fn abandon(&self, candidate: &Candidate, is_installed: bool) -> Result<()> {
        let name = &candidate.name;
        if is_installed {
            self.client.delete::<Removed>(&format!("/api/extensions/{name}"))?;
        }
        for secret in self.unfinished_secrets(name)? {
            // A run that was killed may have recorded a secret, and not set it.
            let _ = self.client.delete::<()>(&format!("/api/secrets/{secret}"));
        }
        self.apply(|setup| Ok(setup.record_adoption(name, None))).map(drop)
    }

    pub(crate) fn unfinished_secrets(&self, name: &str) -> Result<Vec<String>> {
        Ok(self.look()?.adoptions().get(name).map(|adoption| adoption.secrets.clone()).unwrap_or_default())
    }

    pub(crate) fn inspect(&self, name: &str) -> Result<Extension> {
        self.client.get(&format!("/api/extensions/{name}"))
    }

    pub(crate) fn look(&self) -> Result<Setup> {
        Setup::read(self.proposal.home.clone(), self.program.clone())
    }

    /// Gives the plan's notes. The daemon takes the same lock, so it is never held during a request.
    pub(crate) fn apply(&self, plan: impl Fn(&Setup) -> Result<Plan>) -> Result<Vec<String>> {
        let mut setup = Setup::lock(self.proposal.home.clone(), self.program.clone())?;
        let mut attempt = || {
            let plan = plan(&setup)?;
            setup.apply(&plan).map(|()| plan.notes)
        };
        (1..ATTEMPTS).fold(attempt(), |outcome, _| outcome.or_else(|_| attempt()))
    }

    pub(crate) fn post<T: serde::de::DeserializeOwned>(
        &self,
        doing: &str,
        route: &str,
        body: &impl serde::Serialize,
    ) -> Result<T> {
        let mut reply = Err(anyhow!("the request was not sent"));
        self.owner.wait(doing, &mut || reply = self.client.send("POST", route, body));
        reply
    }
}
