//! One thing that runs outside the sandbox, wherever it is listed.

use std::path::PathBuf;

use cordon_assistants::inventory::{Definition, Edit};
use cordon_policy::text;
use cordon_redaction::Redactor;
use serde::Serialize;

use crate::recipe::Recipe;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    // A skill is known by its name, so it has the first pick of one.
    Skill,
    Plugin,
    Server,
    Hook,
}

pub struct Candidate {
    /// What it would be installed as. One that stays has its own name.
    pub name: String,
    pub kind: Kind,
    /// The error says why it stays.
    pub(crate) source: Result<Source, String>,
    /// Why it is adopted only if the user names it.
    pub(crate) caution: Option<String>,
    /// The digest of its definition, which is the same for each of its originals.
    pub(crate) fingerprint: String,
    pub(crate) originals: Vec<Original>,
    /// The roots of the projects in which it is switched off, or in which another has its name.
    pub(crate) not_in: Vec<PathBuf>,
    /// False if it came with a project, and the user has never agreed to it.
    pub(crate) is_approved: bool,
    /// Whether it is installed already, so that only its originals have to go.
    pub(crate) is_installed: bool,
}

pub(crate) enum Source {
    Server {
        definition: Definition,
        recipe: Box<Recipe>,
    },
    Plugin {
        folder: PathBuf,
        left_out: Vec<String>,
    },
    /// Its place among the survey's skills.
    Skill(usize),
}

/// One of the places that list a candidate.
pub(crate) struct Original {
    pub name: String,
    /// Its place among the survey's installations.
    pub installation: usize,
    /// The settings file, or a skill's folder.
    pub file: PathBuf,
    /// The folder to which it is kept, as its assistant knows that, and the root of that folder's project.
    pub folder: Option<PathBuf>,
    pub project: Option<PathBuf>,
    pub switch_off: Vec<Edit>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outlook {
    Adoptable,
    /// It is adopted only if the user names it.
    OnRequest,
    Stays,
    Adopted,
    Failed,
}

/// A candidate as it is shown. It holds no token.
#[derive(Debug, Clone, Serialize)]
pub struct Description {
    pub name: String,
    pub kind: Kind,
    pub status: Outlook,
    pub reason: Option<String>,
    /// As `cordon ext install` takes it, or else a folder.
    pub source: Option<String>,
    pub arguments: Vec<String>,
    pub assistants: Vec<&'static str>,
    pub files: Vec<String>,
    /// The only projects in which it is offered, if there are any.
    pub projects: Vec<String>,
    /// What becomes of its tokens, and what will differ.
    pub notes: Vec<String>,
}

impl Candidate {
    pub fn outlook(&self) -> Outlook {
        match (&self.source, &self.caution) {
            (Err(_), _) => Outlook::Stays,
            (_, Some(_)) => Outlook::OnRequest,
            _ => Outlook::Adoptable,
        }
    }

    /// Why it stays, for good or unless it is named.
    pub fn reason(&self) -> Option<String> {
        self.source.as_ref().err().or(self.caution.as_ref()).map(|reason| self.redact(reason))
    }

    /// An original's own name counts too, unless it would pick something that must be asked for.
    pub fn is_named(&self, name: &str) -> bool {
        let is_own =
            |original: &Original| original.name == name || original.name.split('@').next() == Some(name);
        self.name == name || self.outlook() != Outlook::OnRequest && self.originals.iter().any(is_own)
    }

    /// The only projects in which it is offered. There are none if any original holds everywhere.
    pub(crate) fn projects(&self) -> Vec<PathBuf> {
        let projects: Option<Vec<_>> =
            self.originals.iter().map(|original| original.project.clone()).collect();
        let mut projects = projects.unwrap_or_default();
        projects.sort();
        projects.dedup();
        projects
    }

    /// A server may quote its tokens when it fails.
    pub(crate) fn redact(&self, message: &str) -> String {
        let known = match &self.source {
            Ok(Source::Server { recipe, .. }) => recipe.private_values(),
            _ => Vec::new(),
        };
        text::printable(&Redactor::new(known.into_iter()).redact(message)).into()
    }
}

impl Kind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Skill => "skill",
            Self::Plugin => "plugin",
            Self::Server => "server",
            Self::Hook => "hook",
        }
    }
}
