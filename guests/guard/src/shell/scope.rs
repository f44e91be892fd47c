//! What is known of a shell's variables, functions and folder.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use cordon_shell::syntax::Command;

use super::{SPLIT, UNKNOWN, unknown};
use crate::judge::Place;
use crate::paths::normal;

/// A command is judged once for each value that a variable may have, so they are kept few.
const MAX_VALUES: usize = 6;

/// Layers, so that a subshell or a branch costs only what it changes.
pub struct Scope {
    layers: Vec<Layer>,
    /// Which of a variable's possible values is being tried.
    pub(super) choice: usize,
    /// The most values that any variable read by the current command may have.
    pub(super) choices: Cell<usize>,
}

#[derive(Default)]
pub struct Layer {
    /// Each with all the values that it may have. An array's items are joined by [`SPLIT`].
    variables: BTreeMap<String, Vec<Rc<str>>>,
    functions: BTreeMap<String, Rc<Command>>,
}

impl Scope {
    pub fn new(place: &Place, folder: &str) -> Self {
        let mut scope = Self { layers: vec![Layer::default()], choice: 0, choices: Cell::new(1) };
        let home = place.home.to_string_lossy();
        let user = home.rsplit('/').next().unwrap_or_default();
        for (name, value) in [("HOME", &*home), ("USER", user), ("PWD", folder)] {
            scope.set(name, value);
        }
        scope.set("CORDON_HOME", &place.cordon_home.to_string_lossy());
        scope
    }

    pub fn get(&self, name: &str) -> Option<Rc<str>> {
        let Some(values) = self.values(name) else { return self.usual(name) };
        self.choices.set(self.choices.get().max(values.len()));
        values.get(self.choice).or(values.last()).cloned()
    }

    pub fn get_or_unknown(&self, name: &str) -> String {
        self.get(name).map_or_else(unknown, |value| value.to_string())
    }

    fn values(&self, name: &str) -> Option<&Vec<Rc<str>>> {
        self.layers.iter().rev().find_map(|layer| layer.variables.get(name))
    }

    /// The guard can't see the environment, so these are taken to be as on most machines.
    fn usual(&self, name: &str) -> Option<Rc<str>> {
        let in_home = match name {
            "TMPDIR" => return Some("/tmp/".into()),
            "SHELL" | "BASH" => return Some("/bin/bash".into()),
            "RANDOM" => return Some("1".into()),
            "XDG_CONFIG_HOME" => ".config",
            "XDG_CACHE_HOME" => ".cache",
            "XDG_STATE_HOME" => ".local/state",
            "CLAUDE_CONFIG_DIR" => ".claude",
            "CODEX_HOME" => ".codex",
            _ => return None,
        };
        Some(format!("{}/{in_home}", self.get("HOME")?).into())
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.top().variables.insert(name.into(), vec![value.into()]);
    }

    pub fn set_array(&mut self, name: &str, items: &[String]) {
        self.set(name, &items.join(SPLIT));
    }

    pub fn function(&self, name: &str) -> Option<Rc<Command>> {
        self.layers.iter().rev().find_map(|layer| layer.functions.get(name)).cloned()
    }

    pub fn define(&mut self, name: &str, body: Rc<Command>) {
        self.top().functions.insert(name.into(), body);
    }

    /// The absolute path that a word means.
    pub fn path(&self, word: &str) -> String {
        match word.chars().next() {
            Some('/') => word.into(),
            Some(UNKNOWN) => format!("/{word}"),
            _ => format!("{}/{word}", self.get_or_unknown("PWD")),
        }
    }

    pub fn enter(&mut self, folder: &str) {
        let new = Some(normal(&self.path(folder))).filter(|path| path.len() < 4096);
        self.set("OLDPWD", &self.get_or_unknown("PWD"));
        self.set("PWD", &new.unwrap_or(format!("/{UNKNOWN}")));
    }

    /// Runs something whose changes are set aside, to be dropped or merged.
    pub fn apart<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> (T, Layer) {
        self.layers.push(Layer::default());
        (run(self), self.layers.pop().unwrap_or_default())
    }

    /// Takes on the changes of branches, of which any one may have run.
    pub fn merge(&mut self, branches: Vec<Layer>) {
        let names: BTreeSet<&String> = branches.iter().flat_map(|branch| branch.variables.keys()).collect();
        let mut merged: BTreeMap<&String, (usize, Vec<&Rc<str>>)> =
            names.into_iter().map(|name| (name, Default::default())).collect();
        for (name, values) in branches.iter().flat_map(|branch| &branch.variables) {
            merged.entry(name).and_modify(|(count, all)| {
                *count += 1;
                all.extend(values);
            });
        }
        for (name, (count, set)) in merged {
            let before = self.values(name).filter(|_| count < branches.len());
            let values = distinct(before.into_iter().flatten().chain(set));
            self.top().variables.insert(name.clone(), values);
        }
        self.top().functions.extend(branches.into_iter().flat_map(|branch| branch.functions));
    }

    fn top(&mut self) -> &mut Layer {
        self.layers.last_mut().expect("the first layer is never removed")
    }
}

impl Layer {
    pub fn without<'n>(mut self, names: impl IntoIterator<Item = &'n str>) -> Self {
        names.into_iter().for_each(|name| drop(self.variables.remove(name)));
        self
    }
}

/// An empty value beside others is left out: scripts test for it before they use the variable.
fn distinct<'v>(all: impl Iterator<Item = &'v Rc<str>>) -> Vec<Rc<str>> {
    let mut values = Vec::new();
    for value in all.filter(|value| !value.is_empty()) {
        if values.len() == MAX_VALUES {
            values[MAX_VALUES - 1] = unknown().into();
            break;
        } else if !values.contains(value) {
            values.push(value.clone());
        }
    }
    if values.is_empty() { vec!["".into()] } else { values }
}
