//! The workflows that there are: those that ship with Cordon, and the user's, which override them by name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cordon_home::Home;
use cordon_library as library;
use cordon_policy::text;
use serde::Serialize;

use super::load::Loader;
use crate::Session;

pub struct Catalog(BTreeMap<String, Source>);

pub struct Source {
    pub path: PathBuf,
    shipped: Option<&'static str>,
    /// Another of the user's files with the same name.
    twin: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct Listed {
    pub name: String,
    /// `system` or `customizations`.
    pub source: &'static str,
    pub file: PathBuf,
    pub description: String,
    /// Why it can't run here.
    pub fault: Option<String>,
}

impl Catalog {
    pub fn read(home: &Home) -> Self {
        let mut all = BTreeMap::new();
        for (path, text) in library::shipped("system/workflows") {
            let source = Source { path: home.root.join(path), shipped: Some(text), twin: None };
            all.extend(name_of(path).map(|name| (name, source)));
        }
        for path in library::visible_entries(&home.root.join("customizations/workflows")) {
            let Some(name) = name_of(&path) else { continue };
            let twin =
                all.remove(&name).filter(|other: &Source| other.shipped.is_none()).map(|other| other.path);
            all.insert(name, Source { path, shipped: None, twin });
        }
        Self(all)
    }

    pub fn find(&self, name: &str) -> Result<&Source> {
        self.0.get(name).with_context(|| {
            let stem = name_of(Path::new(name));
            let hint = text::did_you_mean(stem.as_deref().unwrap_or(name), self.0.keys().map(String::as_str));
            format!("there is no workflow `{}`{hint}", text::line(name, 80))
        })
    }
}

impl Source {
    pub fn text(&self, name: &str) -> Result<String> {
        library::check_name(name)?;
        ensure!(
            self.twin.is_none(),
            "{} has the same name; keep one of them",
            self.twin.clone().unwrap_or_default().display()
        );
        self.shipped.map_or_else(|| library::read_text(&self.path), |text| Ok(text.into()))
    }
}

fn name_of(path: &Path) -> Option<String> {
    let is_yaml = ["yaml", "yml"]
        .iter()
        .any(|ending| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending)));
    is_yaml.then(|| path.file_stem().unwrap_or_default().to_string_lossy().into())
}

pub fn list(session: &Session) -> Vec<Listed> {
    let catalog = Catalog::read(&session.home);
    let describe = |(name, source): (&String, &Source)| {
        let loaded = Loader::new(session, &catalog).load(name);
        Listed {
            name: name.clone(),
            source: if source.shipped.is_some() { "system" } else { "customizations" },
            file: source.path.clone(),
            description: loaded.as_ref().map(|own| own.description.clone()).unwrap_or_default(),
            fault: loaded.err().map(|error| format!("{error:#}")),
        }
    };
    catalog.0.iter().map(describe).collect()
}
