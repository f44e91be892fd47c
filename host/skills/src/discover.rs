//! Finds the skills in a source, and follows paths in it.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use cordon_policy::text;
use serde_json::Value;

use crate::contents::{Contents, Node};
pub use crate::gather::{Gathered, gather, gather_each};
use crate::skill_file::{SKILL_FILE, SkillFile};
use crate::tree::{File, name_of};

const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
const MAX_SKILLS: usize = 2000;
const MAX_SKILL_FILE: u64 = 1 << 20;

/// Links to links, and folders reached through them.
pub(crate) const MAX_LINKS: u32 = 8;

pub struct Found {
    /// Its folder in the source. Empty for the top.
    pub path: String,
    pub skill: SkillFile,
    /// Why it is installed only if it is named.
    pub stray: Option<String>,
    /// Why it can't be installed.
    pub fault: Option<String>,
}

/// `below` is a folder in the source, and `top` the name that the source's own folder has.
pub fn find(contents: &dyn Contents, below: &str, top: &str) -> Result<Vec<Found>> {
    let is_skill_file = |path: &&String| {
        name_of(path).eq_ignore_ascii_case(SKILL_FILE)
            && is_within(path, below)
            && !path.split('/').any(|part| part == "node_modules")
    };
    // By each skill's folder: the real path of its file, or why that can't be read.
    let mut files: BTreeMap<&str, Result<String, String>> = BTreeMap::new();
    for path in contents.nodes().keys().filter(is_skill_file) {
        let real = match follow(contents, path).map(|real| (contents.nodes().get(&real), real)) {
            Ok((Some(Node::File { size, .. }), real)) if *size <= MAX_SKILL_FILE => Ok(real),
            Ok((Some(Node::File { .. }), _)) => Err(format!("{} is larger than 1MiB", text::line(path, 200))),
            Ok(_) => continue,
            Err(why) => Err(why.to_string()),
        };
        files.entry(parent_of(path)).or_insert(real);
    }
    anyhow::ensure!(files.len() <= MAX_SKILLS, "it has more than {MAX_SKILLS} skills; name a folder in it");
    let readable: Vec<&str> = files.values().flatten().map(String::as_str).collect();
    let mut texts = contents.read(&readable).ok().map(Vec::into_iter);
    let listed = marketplace_paths(contents);
    let is_usual = |path: &str| {
        path.split('/').any(|part| part == "skills") || listed.iter().any(|listed| listed == path)
    };
    let has_usual = files.keys().any(|path| is_usual(path));
    let mut found = Vec::new();
    for (&path, real) in &files {
        // If one file can't be read, they are read singly to learn which.
        let text = real.clone().and_then(|real| match texts.as_mut().and_then(Iterator::next) {
            Some(text) => Ok(text),
            None => contents.read(&[&real]).map(|read| read.concat()).map_err(|why| format!("{why:#}")),
        });
        let fault = text.as_ref().err().cloned();
        let mut above = [""].into_iter().chain(path.match_indices('/').map(|(at, _)| &path[..at]));
        let outer = above.find(|outer| *outer != path && files.contains_key(outer));
        let stray = match outer {
            Some("") => Some("it is part of the skill at the top".into()),
            Some(outer) => Some(format!("it is part of the skill at {outer}")),
            None if has_usual && path != below && !is_usual(path) => {
                Some("it is outside the source's skills folders".into())
            }
            None => None,
        };
        let mut skill = SkillFile::read(&File::plain(text.unwrap_or_default()), name_of(path));
        if skill.name.is_empty() && path.is_empty() {
            skill.name = SkillFile::read(&File::plain(""), top).name;
        }
        found.push(Found { path: path.into(), skill, stray, fault });
    }
    // Collections often keep a copy of a skill in each assistant's own folder.
    found.sort_by_key(|one| (one.stray.is_some(), one.path.starts_with('.'), one.path.clone()));
    let mut first_of_name = BTreeMap::new();
    for one in found.iter_mut().filter(|one| one.stray.is_none() && !one.skill.name.is_empty()) {
        let first = first_of_name.entry(one.skill.name.clone()).or_insert(one.path.clone());
        one.stray = (*first != one.path).then(|| format!("{first} has the same name"));
    }
    Ok(found)
}

/// The folders that a plugin marketplace's list names as skills.
fn marketplace_paths(contents: &dyn Contents) -> Vec<String> {
    let is_small =
        matches!(contents.nodes().get(MARKETPLACE), Some(Node::File { size, .. }) if *size <= MAX_SKILL_FILE);
    let text = is_small.then(|| contents.read(&[MARKETPLACE]).ok()?.pop()).flatten();
    let list: Value = text.and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default();
    let mut paths = Vec::new();
    for plugin in list["plugins"].as_array().into_iter().flatten() {
        let source = plugin["source"].as_str().unwrap_or(".");
        let skills = plugin["skills"].as_array().into_iter().flatten().filter_map(Value::as_str);
        paths.extend(skills.chain(["."]).filter_map(|skill| join("", &format!("{source}/{skill}"))));
    }
    paths
}

/// The path without links. It fails if one leads out of the source.
pub fn follow(contents: &dyn Contents, path: &str) -> Result<String> {
    let mut real = path.to_owned();
    for _ in 0..MAX_LINKS {
        let mut ends = real.match_indices('/').map(|(at, _)| at).chain([real.len()]);
        let link = ends.find_map(|end| match contents.nodes().get(&real[..end]) {
            Some(Node::Link(target)) => Some((end, target)),
            _ => None,
        });
        let Some((end, target)) = link else { break };
        let Some(next) = join(parent_of(&real[..end]), &format!("{target}{}", &real[end..])) else {
            let [link, target] = [&real[..end], target].map(|path| text::line(path, 200));
            bail!("the link `{link}` leads out of it, to {target}");
        };
        real = next;
    }
    Ok(real)
}

pub fn join(folder: &str, relative: &str) -> Option<String> {
    let mut parts: Vec<&str> = folder.split('/').filter(|part| !part.is_empty()).collect();
    for part in relative.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    (!relative.starts_with('/')).then(|| parts.join("/"))
}

pub fn parent_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty()
        || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
