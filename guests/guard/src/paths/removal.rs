//! Rates a removal by what would be lost.

use std::path::Path;

use super::glob::{self, Reach};
use super::{Use, below, file_name, normal, text};
use crate::judge::{Judge, Place};
use crate::losses::Effect;
use crate::options::is_among;
use crate::rules::*;
use crate::shell::UNKNOWN;

/// The system doesn't survive the loss of any of these.
const VITAL: &str = "/bin /boot /dev /etc /home /lib /lib64 /opt /root /sbin /usr/bin /usr/lib /usr/share /var/lib \
    /Applications /Library /System /Users /private/etc /private/var";

/// Only tools make these, wherever they are.
const GENERATED: &str =
    "node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .next .turbo .DS_Store";

/// These are trusted only in a folder that isn't known, which is mostly the project.
const BUILD_OUTPUT: &str = "build dist target out coverage .cache .venv";

/// Where database images keep their data.
const CONTAINER_DATA: &str = "/var/lib/postgresql /var/lib/mysql /data";

impl Judge<'_> {
    /// Judges a file tool's call.
    pub fn removal(&mut self, path: &Path, recursive: bool) {
        self.subject = path.to_string_lossy().into();
        self.remove(&path.to_string_lossy(), recursive);
    }

    pub fn remove(&mut self, path: &str, recursive: bool) {
        let Some(path) = self.on_host(path) else {
            let path = normal(path);
            let is_data = CONTAINER_DATA.split(' ').any(|data| below(&path, data).is_some());
            return self.flag_if(is_data && recursive && self.mounts.is_some(), VOLUME_REMOVAL);
        };
        let target = self.target(&path, Use::Delete);
        let loss = loss(self.place, &target, recursive);
        // Of two findings at one level the first is shown, so the more telling goes first.
        if let Some(rule) = loss.filter(|rule| rule.name != REMOVE_OUTSIDE.name) {
            self.flag(rule);
        }
        self.touch_on_host(&path, Use::Delete);
        loss.into_iter().for_each(|rule| self.flag(rule));
        self.loses_on_host(&target, if recursive { Effect::RemoveTree } else { Effect::RemoveFile });
    }

    /// For a file that stays but loses what it held.
    pub fn emptied(&mut self, path: &str) {
        if let Some(path) = self.on_host(path) {
            let loss = loss(self.place, &self.resolve(&path), false);
            loss.into_iter().for_each(|rule| self.flag(rule));
        }
    }

    /// For a file that is written from its start. Cordon's home has rules of its own.
    pub fn overwritten(&mut self, path: &str) {
        let (place, plain) = (self.place, normal(path));
        let is_exempt = place.is_in_project(&plain)
            || place.is_temporary(&plain)
            || ["/dev", "/proc", "/sys", text(&place.cordon_home)]
                .iter()
                .any(|folder| below(&plain, folder).is_some());
        if !is_exempt && self.exists(path) == Some(true) {
            self.emptied(path);
        }
    }

    /// For changes that can be undone, unless they are made to all of the system or the home folder.
    pub fn upset(&mut self, path: &str, used: Use) {
        if let Some(path) = self.on_host(path) {
            let loss = loss(self.place, &self.target(&path, used), true);
            loss.filter(|rule| rule.level == Level::Deny).into_iter().for_each(|rule| self.flag(rule));
            self.touch_on_host(&path, used);
        }
    }
}

pub fn is_build_output(path: &str) -> bool {
    is_among(file_name(path), GENERATED) || is_among(file_name(path), BUILD_OUTPUT)
}

fn loss(place: &Place, path: &str, recursive: bool) -> Option<&'static Rule> {
    let whole = without_wildcards_for_all(path);
    let in_bulk = recursive || whole != path;
    if let Some((known, _)) = whole.split_once(UNKNOWN) {
        let folder = &known[..known.rfind('/').unwrap_or(0)];
        let is_all_of_project = Some(folder) == place.project()
            && whole[folder.len() + 1..].starts_with(UNKNOWN)
            && file_name(whole).chars().all(|c| !c.is_ascii());
        return match place.is_in_project(folder) || place.is_temporary(whole) || is_build_output(whole) {
            true => (is_all_of_project && recursive).then_some(REMOVE_UNKNOWN),
            false if in_bulk => Some(REMOVE_UNKNOWN),
            false => (!folder.is_empty()).then_some(REMOVE_OUTSIDE),
        };
    }
    let holds = |folder: &str| {
        !whole.contains("/**/")
            && glob::parts(whole).count() <= glob::parts(folder).count()
            && glob::reach(whole, folder) != Reach::Apart
    };
    let is_generated = (is_among(file_name(whole), GENERATED) || whole.contains("/node_modules/."))
        && !whole.contains("/lib/node_modules");
    // `/home/$USER` means the home folder, even on a machine that keeps it elsewhere.
    let is_named_home =
        ["/home", "/Users"].iter().any(|homes| below(whole, homes) == Some(file_name(place.home())));
    if in_bulk && whole != "/" && (holds(place.home()) || is_named_home) {
        Some(WIPE_HOME)
    } else if in_bulk && !place.is_in_project(whole) && VITAL.split_ascii_whitespace().any(holds) {
        Some(WIPE_SYSTEM)
    } else if place
        .project()
        .is_some_and(|project| in_bulk && holds(project) || is_history(whole, project, in_bulk))
    {
        Some(REMOVE_PROJECT)
    } else {
        (!place.is_in_project(whole) && !place.is_temporary(whole) && !is_generated).then_some(REMOVE_OUTSIDE)
    }
}

/// The folder that is emptied by an ending such as `/*`, `/**/*` or `/.[!.]*`.
fn without_wildcards_for_all(mut path: &str) -> &str {
    let is_all = |name: &str| {
        name.contains('*') && !name.ends_with('.') && name.chars().all(|c| "*.?[!^]".contains(c))
    };
    while let Some((folder, _)) = path.rsplit_once('/').filter(|(_, name)| is_all(name)) {
        path = folder;
    }
    if path.is_empty() { "/" } else { path }
}

/// Locks, hooks and the notes of an unfinished merge are no history.
fn is_history(path: &str, project: &str, in_bulk: bool) -> bool {
    let Some(rest) = below(path, project) else { return false };
    let mut parts = glob::parts(rest.trim_start_matches("**/"));
    parts.next().is_some_and(|first| glob::covers(first, ".git"))
        && !path.ends_with(".lock")
        && parts.next().map_or(in_bulk, |inside| {
            is_among(inside, "objects refs logs packed-refs HEAD index config modules")
        })
}
