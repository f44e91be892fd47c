//! The packages that requirement files name.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Sources, is_for_jobs, pattern};
use crate::render::Language;
use crate::tree::name_of;

/// A script's own metadata, as PEP 723 has it.
static SCRIPT_BLOCK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^# /// script\r?\n((?:#.*\n)*?)# ///"));

pub fn for_python(sources: &Sources) -> Vec<String> {
    let mut lines = Vec::new();
    for text in texts_of(sources, Language::Python, "requirements.txt") {
        // With another index, the same name in the public registry may be anybody's.
        if !text.contains("index-url") && !text.lines().any(|line| line.starts_with("-i ")) {
            let uncommented = text.lines().filter_map(|line| line.split(['#', '\\']).next());
            lines.extend(uncommented.map(|line| line.trim().to_owned()));
        }
    }
    for text in texts_of(sources, Language::Python, "pyproject.toml") {
        lines.extend(dependencies_in(&text));
    }
    for script in sources.scripts.iter().filter(|script| script.text.contains("# /// script")) {
        let Some(block) = SCRIPT_BLOCK.captures(&script.text) else { continue };
        let uncommented: Vec<_> = block[1].lines().map(|line| &line[1..]).collect();
        lines.extend(dependencies_in(&uncommented.join("\n")));
    }
    lines
}

/// Each is `NAME@VERSIONS`.
pub fn for_node(sources: &Sources) -> Vec<String> {
    let mut packages = Vec::new();
    for text in texts_of(sources, Language::JavaScript, "package.json") {
        let manifest: Value = serde_json::from_str(&text).unwrap_or_default();
        let needed = manifest["dependencies"].as_object().into_iter().flatten();
        packages.extend(needed.filter_map(|(name, versions)| Some(format!("{name}@{}", versions.as_str()?))));
    }
    packages
}

/// The files of this name, if there is code in the language that they are for.
fn texts_of(sources: &Sources, language: Language, name: &str) -> Vec<String> {
    if !sources.scripts.iter().chain(&sources.samples).any(|code| code.language == language) {
        return Vec::new();
    }
    let files = sources.tree.iter().filter(|(path, _)| name_of(path) == name && is_for_jobs(path));
    files.filter_map(|(_, file)| file.text()).collect()
}

/// It gives none if uv is told to take packages from elsewhere than PyPI.
fn dependencies_in(metadata: &str) -> Vec<String> {
    let metadata: Value = toml::from_str(metadata).unwrap_or_default();
    if ["sources", "index"].iter().any(|key| !metadata["tool"]["uv"][key].is_null()) {
        return Vec::new();
    }
    let listed = metadata["dependencies"].as_array().or(metadata["project"]["dependencies"].as_array());
    listed.into_iter().flatten().filter_map(|line| Some(line.as_str()?.into())).collect()
}
