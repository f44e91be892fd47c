//! The protected places, arranged so that a path is looked up in one walk.

use std::collections::HashMap;

use super::names::fold_name;
use super::pattern::matches;
use crate::{ProtectedPath, Protection, Why};

#[derive(Debug, Default)]
pub(super) struct ClosedPlaces {
    /// Each with the one folder in it that is not protected, if it has one.
    names: HashMap<&'static str, (Why, Option<&'static str>)>,
    patterns: Vec<(&'static str, Why)>,
    /// A folder's name, and a pattern for what is protected in it.
    pairs: Vec<(&'static str, &'static str, Why)>,
    paths: Folder,
}

#[derive(Debug, Default)]
struct Folder {
    reasons: Vec<Why>,
    /// The reason of some protected path below this one.
    reason_below: Option<Why>,
    /// By folded name.
    below: HashMap<String, Folder>,
}

/// A protected place on a path.
#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub why: Why,
    /// How many of the path's names lead to the place.
    pub depth: usize,
    pub is_by_name: bool,
}

impl ClosedPlaces {
    pub fn add(&mut self, Protection { place, why }: Protection) {
        let (name, exception) = match place {
            ProtectedPath::Name(pair) if let Some((folder, pattern)) = pair.split_once('/') => {
                return self.pairs.push((folder, pattern, why));
            }
            ProtectedPath::Name(pattern) if pattern.contains('*') => {
                return self.patterns.push((pattern, why));
            }
            ProtectedPath::Name(name) => (name, None),
            ProtectedPath::NameExcept(name, exception) => (name, Some(exception)),
            ProtectedPath::Path(path) => {
                let mut folder = &mut self.paths;
                for name in &path {
                    folder.reason_below.get_or_insert(why);
                    folder = folder.below.entry(fold_name(name)).or_default();
                }
                if !folder.reasons.contains(&why) {
                    folder.reasons.push(why);
                }
                return;
            }
        };
        let known = self.names.entry(name).or_insert((why, exception));
        if why.closes_reads() {
            *known = (why, exception);
        }
    }

    pub fn of_name(&self, name: &str) -> Option<Why> {
        let by_pattern =
            || self.patterns.iter().find(|(pattern, _)| matches(pattern, name)).map(|(_, why)| *why);
        self.names.get(name).map(|(why, _)| *why).or_else(by_pattern)
    }

    /// The first place on the path, given as folded names, for which `applies` holds.
    pub fn on(&self, names: &[String], applies: impl Fn(Hit) -> bool) -> Option<Hit> {
        let mut folder = Some(&self.paths);
        for (index, name) in names.iter().enumerate() {
            folder = folder.and_then(|folder| folder.below.get(name));
            let exception = self.names.get(name.as_str()).and_then(|(_, exception)| *exception);
            let is_in_a_checkout = names.len() > index + 3 && exception == Some(&names[index + 1]);
            let hit = |why, is_by_name| Hit { why, depth: index + 1, is_by_name };
            let by_path = folder.into_iter().flat_map(|folder| &folder.reasons).map(|why| hit(*why, false));
            let by_name = self.of_name(name).filter(|_| !is_in_a_checkout).map(|why| hit(why, true));
            let is_pair =
                |folder: &str, pattern| index > 0 && names[index - 1] == folder && matches(pattern, name);
            let by_pair =
                self.pairs.iter().filter(|pair| is_pair(pair.0, pair.1)).map(|pair| hit(pair.2, false));
            if let Some(found) = by_path.chain(by_name).chain(by_pair).find(|hit| applies(*hit)) {
                return Some(found);
            }
        }
        None
    }

    /// Why some path below this one is protected, if one is.
    pub fn below(&self, names: &[String]) -> Option<Why> {
        names.iter().try_fold(&self.paths, |folder, name| folder.below.get(name))?.reason_below
    }
}
