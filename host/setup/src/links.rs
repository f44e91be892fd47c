//! The links by which assistants find the folders in `skills/`. A link is Cordon's if it leads there.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cordon_config::Config;
use cordon_home::Home;
use cordon_home::files::{entries, resolve};
use cordon_skills::folder::Generated;
use cordon_skills::shipped;

use crate::connection::Connection;
use crate::plan::Plan;

/// Whole folders are linked, since one assistant ignores a `SKILL.md` that is a link.
pub struct Link {
    pub path: PathBuf,
    /// Where the link leads, or none to remove the link.
    pub target: Option<PathBuf>,
}

/// The folders that get these connections' links.
pub fn folders(home: &Home, connections: &[Connection]) -> Result<BTreeSet<PathBuf>> {
    let folder =
        |connection: &Connection| Ok(resolve(&connection.adapter()?.skills_folder(&connection.site(home))));
    let mut folders = connections.iter().map(folder).collect::<Result<BTreeSet<_>>>()?;
    folders.remove(&resolve(&home.skills()));
    Ok(folders)
}

pub fn is_ours(home: &Home, path: &Path) -> bool {
    fs::read_link(path)
        .is_ok_and(|target| Some(target) == path.file_name().map(|name| home.skills().join(name)))
}

/// The links that the connections which stay are to have.
pub fn wanted(plan: &mut Plan, staying: &[Connection], config: &Config) -> Result<BTreeSet<PathBuf>> {
    let home = plan.home.clone();
    let names = Generated::names_in(&home.skills());
    let mut wanted = BTreeSet::new();
    for folder in folders(&home, staying)? {
        for name in &names {
            let path = folder.join(name);
            let gives_way = shipped::has_folder(&home, name)
                && (!shipped::is_wanted(&home, config, name) || plan.gives_way(&path));
            if !gives_way && plan.moves.iter().all(|moved| moved.to != path) {
                wanted.insert(path);
            }
        }
    }
    Ok(wanted)
}

/// Plans the removal of these connections' other links. That comes first, since a generated file may take a link's place.
pub fn remove_others(plan: &mut Plan, connections: &[Connection], wanted: &BTreeSet<PathBuf>) -> Result<()> {
    for folder in folders(&plan.home, connections)? {
        let paths = entries(&folder).map(|entry| entry.path());
        let unwanted = paths.filter(|path| !wanted.contains(path) && is_ours(&plan.home, path));
        plan.links.extend(unwanted.map(|path| Link { path, target: None }).collect::<Vec<_>>());
    }
    Ok(())
}

/// Plans the links that are missing. That comes last, since a link may take a generated file's place.
pub fn add(plan: &mut Plan, wanted: BTreeSet<PathBuf>) {
    for path in wanted {
        let target = plan.home.skills().join(path.file_name().unwrap_or_default());
        if is_ours(&plan.home, &path) {
            continue;
        } else if path.symlink_metadata().is_err() || plan.vacates(&path) {
            plan.links.push(Link { path, target: Some(target) });
        } else {
            let path = plan.home.abbreviate(&path);
            plan.notes
                .push(format!("{path} is in the way, so Cordon's skill of that name is not linked there"));
        }
    }
}
