//! Which project a conversation was in. An assistant may delete its worktree before it reports the end.

use std::collections::VecDeque;
use std::path::{Component, Path};

use cordon_policy::{Caller, Project, text};
use cordon_protocol::hook::Session;
use parking_lot::Mutex;

const MAX_KNOWN: usize = 256;

/// Each session's project, with the latest last.
#[derive(Default)]
pub struct SessionProjects(Mutex<VecDeque<(String, Project)>>);

impl SessionProjects {
    pub fn note(&self, caller: &Caller, session: &Session) {
        let Some(project) = caller.project.clone().filter(|_| !caller.is_confined) else { return };
        let key = key_of(session);
        let mut known = self.0.lock();
        known.retain(|(other, _)| *other != key);
        if known.len() == MAX_KNOWN {
            known.pop_front();
        }
        known.push_back((key, project));
    }

    /// The caller, in the project that the session had. With no project, what it learned would hold in every one.
    pub fn at_end(&self, caller: &Caller, session: &Session) -> Caller {
        let folder = Path::new(&session.directory);
        let is_gone = folder.is_absolute()
            && !folder.components().any(|part| part == Component::ParentDir)
            && !folder.exists();
        if caller.is_confined || !is_gone {
            return caller.clone();
        }
        let key = key_of(session);
        let known = self.0.lock().iter().find(|(other, _)| *other == key).map(|(_, project)| project.clone());
        let alone = || Project { root: folder.into(), checkout: folder.into() };
        Caller { project: Some(known.or(caller.project.clone()).unwrap_or_else(alone)), ..caller.clone() }
    }
}

fn key_of(session: &Session) -> String {
    format!("{} {}", session.assistant, text::line(&session.id, 200))
}
