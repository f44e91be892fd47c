//! A raw skill is one that an assistant loads as it is, outside the sandbox. Installing a skill of its name moves it to
//! `originals/` in the state folder, and it comes back when that skill or Cordon goes.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cordon_assistants::inventory::ContentKind;
use cordon_home::{Home, files};
use serde::{Deserialize, Serialize};

use crate::connection::Connection;
use crate::links;
use crate::machine::ThisMachine;
use crate::plan::{Plan, create_folder};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Replaced {
    /// The extension that has taken its place.
    pub extension: String,
    pub name: String,
    pub path: PathBuf,
    pub kept: PathBuf,
}

pub struct Move {
    pub from: PathBuf,
    pub to: PathBuf,
}

/// Plans to move aside each raw skill of this name that is loaded in every project.
pub fn replace(plan: &mut Plan, extension: &str, name: &str, machine: &ThisMachine) -> Result<()> {
    let items = plan.own.0.iter().flat_map(|loaded| &loaded.items);
    let raw: Vec<_> =
        items.filter(|item| item.kind == ContentKind::Skill && item.is_named(name)).cloned().collect();
    for item in raw {
        let shown = plan.home.abbreviate(&item.path);
        if plan.vacates(&item.path) {
            continue;
        } else if item.project.is_some() {
            plan.note(format!("{shown} belongs to its project, and stays in use there, outside the sandbox"));
        } else if !is_replaceable(&plan.home, &plan.ledger.connections, &item.path, machine)? {
            plan.note(format!("{shown} stays in use outside the sandbox, since an assistant that is not connected loads it too"));
        } else {
            let is_planned = |place: &Path| plan.moves.iter().any(|moved| moved.to == place);
            let kept = free_place(&plan.home.state.join("originals"), name, is_planned);
            let place = plan.home.abbreviate(&kept);
            plan.note(format!(
                "{shown} is no longer in use; it is kept as {place} until you remove {extension}"
            ));
            plan.moves.push(Move { from: item.path.clone(), to: kept.clone() });
            plan.ledger.skills.push(Replaced {
                extension: extension.into(),
                name: name.into(),
                path: item.path,
                kept,
            });
        }
    }
    Ok(())
}

/// Plans to put back those whose replacement is gone, or no longer reaches the assistants that loaded them.
pub fn give_back(
    plan: &mut Plan,
    staying: &[Connection],
    is_installed: &dyn Fn(&str) -> bool,
    machine: &ThisMachine,
) -> Result<()> {
    // Of two that were taken from one place, the later one goes back.
    for replaced in std::mem::take(&mut plan.ledger.skills).into_iter().rev() {
        let Replaced { extension, name, path, kept } = &replaced;
        let is_free = path.symlink_metadata().is_err() || links::is_ours(&plan.home, path);
        let [shown, place] = [path, kept].map(|path| plan.home.abbreviate(path));
        if kept.symlink_metadata().is_err() {
            continue;
        } else if is_installed(extension) && is_replaceable(&plan.home, staying, path, machine)? {
            plan.ledger.skills.insert(0, replaced);
        } else if is_free && plan.moves.iter().all(|moved| moved.to != *path) {
            plan.note(format!("your own {shown} is back in use"));
            plan.own.add_skill(path, name);
            plan.moves.push(Move { from: kept.clone(), to: path.clone() });
        } else {
            plan.note(format!(
                "something else is at {shown} now, so the skill that was there stays in {place}"
            ));
        }
    }
    Ok(())
}

/// Whether each assistant that loads a skill from this path would load Cordon's copy instead.
pub fn is_replaceable(
    home: &Home,
    connections: &[Connection],
    path: &Path,
    machine: &ThisMachine,
) -> Result<bool> {
    if links::folders(home, connections)?.iter().any(|folder| path.starts_with(folder)) {
        return Ok(true);
    }
    let loads = |connection: &Connection| {
        let content =
            connection.adapter().map(|adapter| adapter.content(&connection.site(home), None, machine));
        content.is_ok_and(|content| {
            content.folders.iter().any(|(_, folder)| path.starts_with(files::resolve(folder)))
        })
    };
    let is_connected = |here: &Connection| connections.iter().any(|known| known.assistant == here.assistant);
    let mut others =
        cordon_assistants::ALL.map(Connection::here).into_iter().filter(|here| !is_connected(here));
    Ok(connections.iter().any(loads) && !others.any(|other| loads(&other)))
}

/// `NAME` in a folder, or else `NAME-2` and so on.
pub fn free_place(folder: &Path, name: &str, is_taken: impl Fn(&Path) -> bool) -> PathBuf {
    let numbered = (2..).map(|number: u64| folder.join(format!("{name}-{number}")));
    let mut places = [folder.join(name)].into_iter().chain(numbered);
    places.find(|place| place.symlink_metadata().is_err() && !is_taken(place)).expect("the numbers never end")
}

impl Move {
    /// Between file systems it is copied whole, beside its new place, before the old one is deleted.
    pub(crate) fn apply(&self) -> Result<()> {
        let Self { from, to } = self;
        let apply = || {
            create_folder(to.parent().unwrap_or(to))?;
            match fs::rename(from, to) {
                Err(error) if error.kind() == std::io::ErrorKind::CrossesDevices => {
                    let unfinished = to.with_file_name(format!("{}skill", files::UNFINISHED));
                    let _ = files::remove_tree(&unfinished);
                    copy_tree(from, &unfinished)?;
                    fs::rename(&unfinished, to)?;
                    fs::rename(from, from.with_file_name(unfinished.file_name().unwrap_or_default()))?;
                    Ok(files::remove_tree(&from.with_file_name(unfinished.file_name().unwrap_or_default()))?)
                }
                moved => anyhow::Ok(moved?),
            }
        };
        apply().with_context(|| format!("can't move {} to {}", from.display(), to.display()))
    }
}

/// Links stay links.
pub fn copy_tree(from: &Path, to: &Path) -> std::io::Result<()> {
    let kind = from.symlink_metadata()?.file_type();
    if kind.is_symlink() {
        std::os::unix::fs::symlink(fs::read_link(from)?, to)
    } else if kind.is_dir() {
        fs::create_dir_all(to)?;
        fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            copy_tree(&from.join(&name), &to.join(&name))
        })
    } else if kind.is_file() {
        fs::copy(from, to).map(drop)
    } else {
        Ok(())
    }
}
