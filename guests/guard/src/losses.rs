//! What a call would destroy, which the journal keeps first so that `cordon undo` can bring it back.

use std::collections::BTreeSet;
use std::path::Path;

pub use cordon_sdk::undo::Effect;
use cordon_sdk::undo::{Loss, Outcome};

use crate::judge::Judge;
use crate::paths::{below, file_name, glob, normal};
use crate::programs::{PICKED, UNTRACKED};
use crate::rules::{Level, NOT_KEPT, REMOVE_WORKTREE};
use crate::shell::{UNKNOWN, is_marker};

/// A guess may cover a whole project. This has room for its source, and leaves out the data sets beside it.
const MAX_GUESSED_BYTES: u64 = 64 << 20;

/// Each removal is compared with each move, so only the first moves of a call are followed.
const MAX_MOVES: usize = 64;

/// The signature of [`cordon_sdk::undo::keep`].
type Keep<'k> = &'k mut dyn FnMut(&[Loss], Option<u64>) -> cordon_sdk::Result<Outcome>;

#[derive(Default)]
pub struct Losses {
    /// What the call names.
    named: Group,
    /// Where the call changes files whose names can't be told, as when it unpacks an archive.
    guessed: Group,
    /// Each path that the call moves something to, with where that is now.
    moves: Vec<(String, String)>,
}

impl Losses {
    pub fn count(&self) -> usize {
        self.named.losses.len() + self.guessed.losses.len()
    }
}

#[derive(Default)]
struct Group {
    losses: BTreeSet<(String, Effect)>,
    /// The first command that added one, for the reason.
    subject: String,
}

impl Judge<'_> {
    /// Notes that the current command destroys what is at an absolute path, which may hold wildcards.
    pub fn loses(&mut self, path: &str, effect: Effect) {
        if let Some(path) = self.on_host(path) {
            self.loses_on_host(&path, effect);
        }
    }

    /// Notes that the current command may overwrite any file in a folder. Outside the project that could be
    /// all of the home folder, which would take too long to look through.
    pub fn may_overwrite_in(&mut self, folder: &str) {
        if self.place.is_in_project(&normal(folder)) {
            self.loses(&format!("{}/{UNKNOWN}", normal(folder)), Effect::OverwriteTree);
        }
    }

    /// Notes a move, so that removing the new path later in the call counts for the old one.
    pub fn moves(&mut self, from: &str, to: &str) {
        if let Some((from, to)) = self.on_host(from).zip(self.on_host(to))
            && self.losses.moves.len() < MAX_MOVES
        {
            self.losses.moves.push((normal(&to), normal(&from)));
        }
    }

    pub fn loses_on_host(&mut self, path: &str, effect: Effect) {
        if self.is_remote {
            return;
        }
        let removes = matches!(effect, Effect::RemoveFile | Effect::RemoveTree);
        let plain = normal(path);
        let moved = |(to, from): &(String, String)| match glob::reach(&plain, to) {
            glob::Reach::Apart => None,
            glob::Reach::Above { .. } => Some(from.clone()).filter(|_| effect == Effect::RemoveTree),
            glob::Reach::Within => Some(normal(&format!("{from}/{}", below(&plain, to).unwrap_or("")))),
        };
        let earlier: Vec<String> = self.losses.moves.iter().filter(|_| removes).filter_map(moved).collect();
        for path in earlier.iter().map(String::as_str).chain([path]) {
            self.add_loss(path, effect, removes);
        }
    }

    fn add_loss(&mut self, path: &str, mut effect: Effect, removes: bool) {
        let any_in = |folder: &str| format!("{}/*", folder.trim_end_matches("/**"));
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        let everything = if removes { Effect::RemoveTree } else { Effect::OverwriteTree };
        let mut is_guess = path.contains(UNKNOWN);
        let path = match file_name(path) {
            // Of an unknown file that is written, nothing can be told. One that is removed is mostly the project's.
            _ if path.trim_start_matches('/').starts_with(UNKNOWN) => {
                let Some(project) = self.place.project().filter(|_| removes) else { return };
                effect = everything;
                any_in(project)
            }
            UNTRACKED => {
                effect = Effect::RemoveUntrackedAndIgnored;
                folder.into()
            }
            PICKED if removes || effect == Effect::OverwriteFile => {
                (effect, is_guess) = (everything, is_guess || !removes);
                any_in(folder)
            }
            _ => path.into(),
        };
        let path: String = path.replace(UNKNOWN, "*").chars().filter(|c| !is_marker(*c)).collect();
        // A run of unknown parts must not become `**`.
        let path = if is_guess { path.replace("**", "*") } else { path };
        let is_passing = |path: &str| self.place.is_temporary(path) || below(path, "/dev").is_some();
        // A file that is yet to be made is the usual case, and asking for it is cheaper than asking the journal.
        let exists = |path: &str| (self.place.exists)(Path::new(path));
        let may_exist = || match effect {
            // Git also brings back a file whose deletion was an edit, and drops what was staged for it.
            _ if effect == Effect::DiscardEdits || glob::has_wildcard(&path) => true,
            Effect::OverwriteFile => exists(&path) && !exists(&format!("{path}/.")),
            _ => exists(&path),
        };
        let known = if is_guess { &self.losses.guessed } else { &self.losses.named };
        let loss = (path.clone(), effect);
        if known.losses.contains(&loss) || is_passing(&normal(&path)) || !may_exist() {
            return;
        }
        let group = if is_guess { &mut self.losses.guessed } else { &mut self.losses.named };
        if group.losses.is_empty() {
            group.subject.clone_from(&self.subject);
        }
        group.losses.insert(loss);
    }

    /// Has the journal keep all that the call would destroy, and holds the call if that fails.
    pub fn keep_losses(&mut self, keep: Keep) {
        if self.level() == Some(Level::Deny) {
            return;
        }
        let Losses { named, guessed, .. } = std::mem::take(&mut self.losses);
        if let Some(Outcome { missed, worktrees, .. }) = named.keep(keep, None) {
            if let Some(worktree) = worktrees.first() {
                let reason = format!("`{}` {}: {worktree}", named.subject, REMOVE_WORKTREE.effect);
                self.add(REMOVE_WORKTREE.level, REMOVE_WORKTREE.name, reason);
            }
            if let Some(missed) = missed {
                self.warn_of_loss(NOT_KEPT.level, &named.subject, NOT_KEPT.effect, &missed);
            }
        }
        if let Some(missed) = guessed.keep(keep, Some(MAX_GUESSED_BYTES)).and_then(|outcome| outcome.missed) {
            let effect = "changes files whose names aren't known, and not all that it could reach was kept";
            self.warn_of_loss(Level::Alert, &guessed.subject, effect, &missed);
        }
    }

    /// Whoever is asked for another reason must hear of this too.
    fn warn_of_loss(&mut self, level: Level, subject: &str, effect: &str, missed: &str) {
        if !self.add_to_question(&format!("It {effect}: {missed}")) {
            self.add(level, NOT_KEPT.name, format!("`{subject}` {effect}: {missed}"));
        }
    }
}

impl Group {
    /// None if there is nothing to keep.
    fn keep(&self, keep: Keep, max_bytes: Option<u64>) -> Option<Outcome> {
        let losses: Vec<Loss> =
            self.losses.iter().map(|(path, effect)| Loss { path: path.clone(), effect: *effect }).collect();
        let failed = |error| Outcome { kept: 0, missed: Some(format!("{error:#}")), worktrees: Vec::new() };
        (!losses.is_empty()).then(|| keep(&losses, max_bytes).unwrap_or_else(failed))
    }
}
