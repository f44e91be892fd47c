//! `commands-manifest.json`: which commands are installed, and where.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cordon_assistants::content::Command;
use cordon_home::{Home, files};
use serde::{Deserialize, Serialize};

use crate::library::Library;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    global: Vec<String>,
    scoped: BTreeMap<String, Vec<String>>,
}

impl Manifest {
    pub fn path(home: &Home) -> PathBuf {
        home.root.join("commands-manifest.json")
    }

    /// A manifest that can't be read lists nothing, and is written again.
    pub fn read(home: &Home) -> Self {
        let bytes = files::read_bounded(&Self::path(home), crate::files::MAX_SIZE).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// Enough of each command for an assistant to say where its file goes.
    pub fn stand_ins(self, home: &Home) -> Vec<(Command, Option<PathBuf>)> {
        let scoped =
            self.scoped.into_iter().map(|(project, names)| (Some(home.expand(Path::new(&project))), names));
        let listed = [(None, self.global)].into_iter().chain(scoped);
        let named =
            listed.flat_map(|(project, names)| names.into_iter().map(move |name| (name, project.clone())));
        let stand_in =
            |(name, project)| (Command { name, user_invocable: true, ..Command::default() }, project);
        named.filter(|(name, _)| super::check_name(name).is_ok()).map(stand_in).collect()
    }
}

impl Library {
    pub fn manifest(&self, home: &Home) -> Manifest {
        let mut manifest = Manifest::default();
        for entry in self.commands.iter().filter(|entry| entry.enabled) {
            for project in entry.loaded.iter().flat_map(|file| file.places()) {
                let list = match project {
                    Some(project) => manifest.scoped.entry(home.abbreviate(project)).or_default(),
                    None => &mut manifest.global,
                };
                list.push(entry.name.clone());
            }
        }
        manifest
    }
}
