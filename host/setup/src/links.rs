//! The links by which assistants find the folders in `skills/`. A link is Cordon's if it leads there.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use cordon_home::files::{entries, resolve};
use cordon_skills::folder::Generated;

use crate::connection::Connection;
use crate::plan::Plan;

/// Whole folders are linked, since one assistant ignores a `SKILL.md` that is a link.
pub struct Link {
    pub path: PathBuf,
    /// Where the link leads, or none to remove the link.
    pub target: Option<PathBuf>,
}

/// Plans the links of the connections that stay, and the removal of any others that `earlier` ones had.
pub fn sync(plan: &mut Plan, earlier: &[Connection]) -> Result<()> {
    let skills = plan.home.skills();
    let mut folders = BTreeMap::new();
    for (connections, is_wanted) in [(earlier, false), (&plan.ledger.connections[..], true)] {
        for connection in connections {
            let folder = connection.adapter()?.skills_folder(&connection.site(&plan.home));
            folders.insert(resolve(&folder), is_wanted);
        }
    }
    let names = Generated::names_in(&skills);
    for (folder, is_wanted) in folders.into_iter().filter(|(folder, _)| *folder != resolve(&skills)) {
        for entry in entries(&folder) {
            let is_ours =
                fs::read_link(entry.path()).is_ok_and(|target| target == skills.join(entry.file_name()));
            if is_ours && !(is_wanted && names.iter().any(|name| entry.file_name() == **name)) {
                plan.links.push(Link { path: entry.path(), target: None });
            }
        }
        for name in names.iter().filter(|_| is_wanted) {
            let path = folder.join(name);
            let target = skills.join(name);
            if path.symlink_metadata().is_err() {
                plan.links.push(Link { path, target: Some(target) });
            } else if fs::read_link(&path).ok() != Some(target) {
                let path = plan.home.abbreviate(&path);
                plan.notes.push(format!(
                    "{path} is in the way, so Cordon's skill of that name is not linked there"
                ));
            }
        }
    }
    Ok(())
}
