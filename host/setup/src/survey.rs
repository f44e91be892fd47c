//! Everything that the assistants on this machine load besides Cordon.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cordon_assistants::Assistant;
use cordon_assistants::inventory::{ContentKind, Inventory};
use cordon_assistants::setup::{SERVER, Site};
use cordon_home::{files, project};
use cordon_protocol::plugin::MemberKind;
use cordon_skills::contents::Folder;
use cordon_skills::{SKILL_FILE, render};

use crate::connection::Connection;
use crate::machine::ThisMachine;
use crate::own_content::{Item, OwnContent};
use crate::{Setup, raw_skills};

pub struct Survey {
    pub installations: Vec<Installation>,
    pub skills: Vec<RawSkill>,
}

/// One installation of an assistant, connected or not.
pub struct Installation {
    pub adapter: &'static dyn Assistant,
    pub site: Site,
    /// Whether it gets Cordon's tools.
    pub is_connected: bool,
    /// The user's own settings come first, and then each project's.
    pub scopes: Vec<Scope>,
    pub(crate) connection: Connection,
}

pub struct Scope {
    /// The folder, as the assistant knows it.
    pub project: Option<PathBuf>,
    pub inventory: Inventory,
    /// Why some of its files can't be used.
    pub faults: Vec<String>,
}

/// A skill that assistants load as it is.
pub struct RawSkill {
    /// Its folder's name, and the one in its front matter if that differs.
    pub names: Vec<String>,
    pub path: PathBuf,
    pub project: Option<PathBuf>,
    /// The places in [`Survey::installations`] of those that load it.
    pub loaded_by: Vec<usize>,
    /// Whether each of those would load Cordon's copy instead.
    pub is_replaceable: bool,
}

impl Setup {
    /// The projects that any of these installations remembers, those that Cordon does, and the working folder's.
    pub(crate) fn projects(&self, connections: &[Connection], machine: &ThisMachine) -> BTreeSet<PathBuf> {
        let remembered = connections.iter().filter_map(|connection| {
            Some(connection.adapter().ok()?.projects(&connection.site(&self.home), machine))
        });
        let here = self.folder.as_deref().and_then(|folder| project::find(folder, &self.home.user));
        let all =
            remembered.flatten().chain(self.ledger.projects.clone()).chain(here.map(|project| project.root));
        all.filter(|folder| folder.is_absolute() && folder.is_dir()).collect()
    }

    /// The names of the skills, commands and agents that the connected assistants load from the user's own files.
    pub fn own_names(&self) -> Vec<(MemberKind, String)> {
        let machine = ThisMachine::default();
        let connections = &self.ledger.connections;
        let own = OwnContent::read(&self.home, connections, &self.projects(connections, &machine), &machine);
        let items = own
            .0
            .into_iter()
            .flat_map(|loaded| loaded.items)
            .filter(|item| item.kind != ContentKind::PluginMember);
        let named = |item: Item| {
            let kind = if item.kind == ContentKind::Agent { MemberKind::Agent } else { MemberKind::Skill };
            item.names.into_iter().map(move |name| (kind, name))
        };
        items.flat_map(named).collect()
    }

    pub fn survey(&self) -> Result<Survey> {
        let machine = ThisMachine::default();
        let mut connections = self.ledger.connections.clone();
        let here = cordon_assistants::ALL.map(Connection::here).into_iter();
        connections
            .extend(here.filter(|here| !self.ledger.connections.iter().any(|known| known.is_same(here))));
        let projects = self.projects(&connections, &machine);
        let mut installations = Vec::new();
        for (at, connection) in connections.iter().enumerate() {
            let adapter = connection.adapter()?;
            let site = connection.site(&self.home);
            let scope = |project: Option<&PathBuf>| {
                machine.take_faults();
                let inventory = adapter.inventory(&site, project.map(PathBuf::as_path), &machine);
                Scope { project: project.cloned(), inventory, faults: machine.take_faults() }
            };
            let scopes: Vec<_> = [None].into_iter().chain(projects.iter().map(Some)).map(scope).collect();
            let own = &scopes[0].inventory;
            let is_connected = at < self.ledger.connections.len()
                && own.has_cordon
                && !own.off.iter().any(|off| off == SERVER);
            installations.push(Installation {
                adapter,
                site,
                is_connected,
                scopes,
                connection: connection.clone(),
            });
        }

        let mut skills: Vec<RawSkill> = Vec::new();
        for (at, loaded) in
            OwnContent::read(&self.home, &connections, &projects, &machine).0.into_iter().enumerate()
        {
            for item in loaded.items.into_iter().filter(|item| item.kind == ContentKind::Skill) {
                if let Some(known) = skills.iter_mut().find(|known| known.path == item.path) {
                    known.loaded_by.push(at);
                    known.loaded_by.dedup();
                    continue;
                }
                let is_replaceable = item.project.is_none()
                    && raw_skills::is_replaceable(
                        &self.home,
                        &self.ledger.connections,
                        &item.path,
                        &machine,
                    )?;
                let (names, path, project) = (item.names, item.path, item.project);
                skills.push(RawSkill { names, path, project, loaded_by: vec![at], is_replaceable });
            }
        }
        Ok(Survey { installations, skills })
    }

    /// A folder that lasts, from which a raw skill can be installed and updated. That is a copy, unless the skill is only
    /// a link to a folder which no assistant loads. Says whether it is a copy.
    pub fn source_for(&self, skill: &RawSkill, name: &str, survey: &Survey) -> Result<(PathBuf, bool)> {
        let real = files::resolve(&skill.path);
        if survey.skills.iter().all(|other| !real.starts_with(&other.path)) {
            return Ok((real, false));
        }
        let copy = raw_skills::free_place(&self.home.state.join("adopted"), name, |_| false);
        raw_skills::copy_tree(&real, &copy).with_context(|| format!("can't copy {}", real.display()))?;
        Ok((copy, true))
    }
}

impl RawSkill {
    /// Whether it has scripts, or text that an assistant would run.
    pub fn runs_something(&self) -> bool {
        has_code(&files::resolve(&self.path)).unwrap_or(true)
    }

    /// Differs between two skills whose files do.
    pub fn fingerprint(&self) -> Result<String> {
        let files = Folder::read_own(&files::resolve(&self.path))?;
        Ok(cordon_protocol::Digest::of(cordon_skills::tree::pack(&files)?).hex())
    }
}

/// Whether a plugin has any part that Cordon can run, and the parts that it can't. None if its files can't be read.
pub fn review_plugin(folder: &Path) -> Option<(bool, Vec<String>)> {
    let plugin = cordon_skills::plugin::definition::read(&Folder::read_own(folder).ok()?);
    Some((
        !plugin.members.is_empty() || !plugin.hooks.is_empty() || !plugin.servers.is_empty(),
        plugin.left_out,
    ))
}

fn has_code(folder: &Path) -> Result<bool> {
    let files = Folder::read_own(folder)?;
    let text = files.get(SKILL_FILE).and_then(|file| file.text()).unwrap_or_default();
    let acts =
        text.contains("!`") || text.contains("```!") || text.lines().any(|line| line.starts_with("hooks:"));
    Ok(acts || !render::scripts(&files).is_empty())
}
