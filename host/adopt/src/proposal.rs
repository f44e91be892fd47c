//! From a survey of the assistants' settings to what can be adopted, and why the rest can't.

use std::path::{Path, PathBuf};

use cordon_assistants::inventory::{Found, Switch, Thing, Transport};
use cordon_assistants::setup::SERVER;
use cordon_home::Home;
use cordon_policy::text;
use cordon_protocol::Digest;
use cordon_protocol::extension::Extension;
use cordon_redaction::Redactor;
use cordon_setup::Setup;
use cordon_setup::survey::{Installation, RawSkill, Scope, Survey, review_plugin};

use crate::candidate::{Candidate, Description, Kind, Original, Outlook, Source};
use crate::naming;
use crate::recipe::Recipe;

const HOOK_STAYS: &str =
    "it is a command in your settings; a folder with its hooks/hooks.json installs as a plugin";

pub struct Proposal {
    pub candidates: Vec<Candidate>,
    /// Why some settings files can't be used. What they list is unknown.
    pub faults: Vec<String>,
    /// The names of the extensions that are installed.
    pub installed: Vec<String>,
    pub(crate) survey: Survey,
    pub(crate) home: Home,
}

impl Proposal {
    /// It writes nothing.
    pub fn new(home: &Home, setup: &Setup, installed: &[Extension]) -> anyhow::Result<Self> {
        let survey = setup.survey()?;
        let mut found = Vec::new();
        let mut faults: Vec<String> = Vec::new();
        for (at, installation) in survey.installations.iter().enumerate() {
            for scope in &installation.scopes {
                faults.extend(scope.faults.iter().map(|fault| Redactor::default().redact(fault)));
                let entry = |found| Entry { home, installation, at, scope, found };
                found.extend(
                    scope
                        .inventory
                        .found
                        .iter()
                        .map(entry)
                        .filter(Entry::is_active)
                        .map(|entry| entry.candidate()),
                );
            }
        }
        let is_off = |skill: &RawSkill, at: &usize| {
            let names = |off: &String| Path::new(off).starts_with(&skill.path) || skill.names.contains(off);
            let own = &survey.installations[*at].scopes[0].inventory;
            own.skills_off.iter().any(names)
        };
        for (at, skill) in survey.skills.iter().enumerate() {
            let off_in =
                skill.loaded_by.iter().find(|at| is_off(skill, at)).map(|at| &survey.installations[*at]);
            found.push(of_skill(at, skill, off_in, &survey));
        }
        faults.sort();
        faults.dedup();
        let mut candidates = merge(found);
        naming::assign(&mut candidates, installed, setup.adoptions());
        let installed = installed.iter().map(|extension| extension.name.to_string()).collect();
        Ok(Self { candidates, faults, installed, survey, home: home.clone() })
    }

    /// Whether it runs a program. A skill may be only text.
    pub fn runs_something(&self, candidate: &Candidate) -> bool {
        let is_own =
            |skill: &&RawSkill| candidate.originals.iter().any(|original| original.file == skill.path);
        candidate.kind != Kind::Skill
            || self.survey.skills.iter().filter(is_own).any(RawSkill::runs_something)
    }

    pub fn describe(&self, candidate: &Candidate) -> Description {
        let shown = |path: &PathBuf| self.home.abbreviate(path);
        let (source, arguments, mut notes) = match &candidate.source {
            Ok(Source::Server { definition, recipe }) => {
                let filled_in =
                    definition.filled_in.keys().map(|name| format!("it keeps the value that {name} has now"));
                (
                    Some(recipe.source.clone()),
                    recipe.arguments.clone(),
                    filled_in.chain(recipe.explain()).collect(),
                )
            }
            Ok(Source::Plugin { folder, .. }) => (Some(shown(folder)), Vec::new(), Vec::new()),
            _ => Default::default(),
        };
        if candidate.outlook() != Outlook::Stays {
            notes
                .extend(candidate.not_in.iter().map(|project| format!("it stays off in {}", shown(project))));
            notes.extend(
                candidate
                    .is_installed
                    .then(|| "it is installed already, so only the original has to go".into()),
            );
        }
        let originals = || candidate.originals.iter();
        Description {
            name: candidate.name.clone(),
            kind: candidate.kind,
            status: candidate.outlook(),
            reason: candidate.reason(),
            source,
            arguments,
            assistants: distinct(
                originals().map(|one| self.survey.installations[one.installation].adapter.name()),
            ),
            files: distinct(originals().map(|original| shown(&original.file))),
            projects: candidate.projects().iter().map(shown).collect(),
            notes,
        }
    }
}

/// One entry of one assistant's settings.
struct Entry<'a> {
    home: &'a Home,
    installation: &'a Installation,
    at: usize,
    scope: &'a Scope,
    found: &'a Found,
}

impl Entry<'_> {
    /// What is switched off doesn't run, and Cordon's own server is no candidate.
    fn is_active(&self) -> bool {
        let is_cordon = match &self.found.thing {
            Thing::Server(Ok(definition)) => {
                matches!(&definition.transport, Transport::Stdio { command, .. } if Path::new(command).ends_with(SERVER))
            }
            _ => false,
        };
        !is_cordon && self.found.name != SERVER && !self.scope.inventory.off.contains(&self.found.name)
    }

    fn candidate(&self) -> Candidate {
        let Found { name, file, thing, .. } = self.found;
        let folder = self.scope.project.clone();
        let root = |folder: &Path| Some(cordon_home::project::find(folder, &self.home.user)?.root);
        let (kind, source) = match thing {
            Thing::Server(definition) => {
                let source = definition.clone().and_then(|definition| {
                    let recipe = Recipe::new(&definition, folder.as_deref(), &self.home.user)?;
                    Ok(Source::Server { definition, recipe: recipe.into() })
                });
                (Kind::Server, source)
            }
            Thing::Plugin(folder) => (Kind::Plugin, folder.clone().and_then(of_plugin)),
            Thing::Hook => (Kind::Hook, Err(HOOK_STAYS.into())),
        };
        let project = folder.as_deref().and_then(root);
        let source = source.and_then(|source| self.obstacle(project.is_some()).map_or(Ok(source), Err));
        let fingerprint = match &source {
            Ok(Source::Server { recipe, .. }) => recipe.fingerprint(),
            _ => Digest::of(name).hex(),
        };
        let not_in: Vec<_> = self.projects().filter(|scope| self.is_hidden_in(scope)).collect();
        let not_in: Vec<_> = not_in.iter().filter_map(|scope| root(scope.project.as_deref()?)).collect();
        let name = text::line(&Redactor::default().redact(name), 100);
        Candidate {
            caution: source.as_ref().ok().and_then(|source| self.caution(source, !not_in.is_empty())),
            originals: vec![Original {
                name: if source.is_ok() { self.found.name.clone() } else { name.clone() },
                installation: self.at,
                file: file.clone(),
                switch_off: self.switch_off(),
                folder,
                project,
            }],
            name,
            kind,
            source,
            fingerprint,
            not_in,
            is_approved: self.found.is_approved,
            is_installed: false,
        }
    }

    /// The projects' scopes, if this entry is the user's and so holds in them too.
    fn projects(&self) -> impl Iterator<Item = &Scope> {
        self.installation.scopes.iter().skip(1).filter(|_| self.scope.project.is_none())
    }

    fn is_hidden_in(&self, scope: &Scope) -> bool {
        let is_namesake = |other: &Found| {
            other.name == self.found.name && other.is_approved && matches!(other.thing, Thing::Server(_))
        };
        scope.inventory.off.contains(&self.found.name) || scope.inventory.found.iter().any(is_namesake)
    }

    /// Why it stays, though Cordon could run it.
    fn obstacle(&self, is_in_project: bool) -> Option<String> {
        let adapter = self.installation.adapter;
        let shown = |path: &Path| self.home.abbreviate(path);
        let adjusting = self.projects().find(|scope| scope.inventory.adjusted.contains(&self.found.name));
        Some(if !self.installation.is_connected {
            not_connected(self.installation)
        } else if self.scope.inventory.off.iter().any(|off| off == SERVER) {
            format!("its project switches Cordon's own server off in {}", adapter.title())
        } else if !self.installation.scopes[0].faults.is_empty() || !self.scope.faults.is_empty() {
            format!("one of {}'s settings files can't be used, so its approvals are unknown", adapter.title())
        } else if let Some(folder) = self.scope.project.as_ref().filter(|_| !is_in_project) {
            format!("it is kept to {}, which is no project; move it to your user settings", shown(folder))
        } else if matches!(self.found.switch, Switch::Shared) {
            format!(
                "git tracks {}, and {} has no other place to switch it off",
                shown(&self.found.file),
                adapter.title()
            )
        } else {
            format!("the settings of {} change it for that project", shown(adjusting?.project.as_ref()?))
        })
    }

    fn caution(&self, source: &Source, is_off_somewhere: bool) -> Option<String> {
        if !self.found.is_approved {
            return Some("it came with the project, and you have not approved it".into());
        }
        if let Source::Plugin { folder, left_out } = source {
            if !left_out.is_empty() {
                return Some(format!("it would lose {}", left_out.join("; and ")));
            }
            let has_content = ["skills", "commands", "agents"].iter().any(|name| folder.join(name).is_dir());
            let is_limited = self.scope.project.is_some() || is_off_somewhere;
            return (has_content && is_limited)
                .then(|| "its skills, commands and agents would be in every project".into());
        }
        let start = self.installation.adapter.tool_name(&self.found.name, "");
        let start = start.trim_end_matches('_');
        let matchers = self.installation.scopes.iter().flat_map(|scope| &scope.inventory.matchers);
        let matcher = matchers.into_iter().find(|matcher| matcher.contains(start))?;
        Some(format!(
            "a hook or an agent of yours names its tools as `{}`, and their names would change",
            text::line(matcher, 60)
        ))
    }

    fn switch_off(&self) -> Vec<cordon_assistants::inventory::Edit> {
        let Switch::Edits { alone, with_namesake } = &self.found.switch else { return Vec::new() };
        let name = &self.found.name;
        let has_namesake = match self.scope.project {
            None => self.projects().any(|scope| scope.inventory.off.contains(name)),
            Some(_) => self.installation.scopes[0].inventory.found.iter().any(|other| other.name == *name),
        };
        if has_namesake { with_namesake.clone() } else { alone.clone() }
    }
}

fn of_plugin(folder: PathBuf) -> Result<Source, String> {
    match review_plugin(&folder) {
        Some((false, _)) if !folder.join(".claude-plugin/marketplace.json").exists() => {
            Err("it has no skill, command, agent, hook or MCP server; a language server can't be confined"
                .into())
        }
        reviewed => Ok(Source::Plugin { folder, left_out: reviewed.unwrap_or_default().1 }),
    }
}

fn not_connected(installation: &Installation) -> String {
    let adapter = installation.adapter;
    format!("{} is not connected; connect it with: cordon init --{}", adapter.title(), adapter.name())
}

/// `off_in` is an assistant whose settings switch the skill off.
fn of_skill(at: usize, skill: &RawSkill, off_in: Option<&Installation>, survey: &Survey) -> Candidate {
    let unconnected =
        skill.loaded_by.iter().map(|at| &survey.installations[*at]).find(|one| !one.is_connected);
    let fingerprint = match unconnected {
        _ if skill.project.is_some() => {
            Err("it belongs to a project, and Cordon's skills are in every project".into())
        }
        Some(installation) if !skill.is_replaceable => Err(not_connected(installation)),
        _ => skill.fingerprint().map_err(|error| format!("its files can't be read: {error:#}")),
    };
    let name = text::line(skill.names.last().map_or("", String::as_str), 100);
    let original = |installation: &usize| Original {
        name: skill.names[0].clone(),
        installation: *installation,
        file: skill.path.clone(),
        folder: skill.project.clone(),
        project: skill.project.clone(),
        switch_off: Vec::new(),
    };
    Candidate {
        kind: Kind::Skill,
        source: fingerprint.clone().map(|_| Source::Skill(at)),
        caution: off_in
            .map(|installation| format!("you switched it off in {}", installation.adapter.title())),
        fingerprint: fingerprint.unwrap_or_default(),
        originals: skill.loaded_by.iter().map(original).collect(),
        not_in: Vec::new(),
        is_approved: true,
        is_installed: false,
        name,
    }
}

/// Makes one candidate of those that are the same thing in several places.
fn merge(found: Vec<Candidate>) -> Vec<Candidate> {
    let mut merged: Vec<Candidate> = Vec::new();
    for new in found {
        let is_same = |known: &&mut Candidate| match (&known.source, &new.source) {
            _ if known.kind != new.kind => false,
            (Err(known_reason), Err(reason)) => known_reason == reason && known.name == new.name,
            (Ok(Source::Skill(_)), Ok(_)) => known.name == new.name,
            (Ok(_), Ok(_)) => known.fingerprint == new.fingerprint && known.caution == new.caution,
            _ => false,
        };
        let Some(known) = merged.iter_mut().find(is_same) else {
            merged.push(new);
            continue;
        };
        let differs = (known.fingerprint != new.fingerprint && new.source.is_ok())
            .then(|| "its copies differ, and the first would take the place of all".into());
        known.caution = known.caution.take().or(new.caution).or(differs);
        known.originals.extend(new.originals);
        known.not_in.extend(new.not_in);
    }
    for candidate in &mut merged {
        let is_own =
            |project: &PathBuf| candidate.originals.iter().any(|own| own.project.as_ref() == Some(project));
        candidate.not_in = distinct(candidate.not_in.iter().filter(|project| !is_own(project)).cloned());
    }
    merged.sort_by_key(|candidate| (candidate.outlook() as u8, candidate.kind));
    merged
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut distinct, item| {
        distinct.extend((!distinct.contains(&item)).then_some(item));
        distinct
    })
}
