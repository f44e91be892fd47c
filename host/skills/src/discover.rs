//! Finds the skills in a source, and gathers each one's files.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::contents::{Contents, MAX_SIZE, Node};
use crate::skill_file::{SKILL_FILE, SkillFile};
use crate::tree::{self, File, Tree, name_of};

const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
const MAX_SKILLS: usize = 2000;
const MAX_SKILL_FILE: u64 = 1 << 20;

/// Links to links, and folders reached through them.
const MAX_LINKS: u32 = 8;

pub struct Found {
    /// Its folder in the source. Empty for the top.
    pub path: String,
    pub skill: SkillFile,
    /// Why it is installed only if it is named.
    pub stray: Option<String>,
}

/// `below` is a folder in the source, and `top` the name that the source's own folder has.
pub fn find(contents: &dyn Contents, below: &str, top: &str) -> Result<Vec<Found>> {
    let is_skill_file = |path: &&String| {
        name_of(path).eq_ignore_ascii_case(SKILL_FILE)
            && is_within(path, below)
            && !path.split('/').any(|part| part == "node_modules")
    };
    let mut files: BTreeMap<&str, String> = BTreeMap::new();
    for path in contents.nodes().keys().filter(is_skill_file) {
        let real = follow(contents, path)?;
        if let Some(Node::File { size, .. }) = contents.nodes().get(&real) {
            anyhow::ensure!(*size <= MAX_SKILL_FILE, "{path} is larger than 1MiB");
            files.entry(parent_of(path)).or_insert(real);
        }
    }
    anyhow::ensure!(files.len() <= MAX_SKILLS, "it has more than {MAX_SKILLS} skills; name a folder in it");
    let texts = contents.read(&files.values().map(String::as_str).collect::<Vec<_>>())?;
    let listed = marketplace_paths(contents);
    let is_usual = |path: &str| {
        path.split('/').any(|part| part == "skills") || listed.iter().any(|listed| listed == path)
    };
    let has_usual = files.keys().any(|path| is_usual(path));
    let mut found = Vec::new();
    for (&path, text) in files.keys().zip(texts) {
        let outer = files.keys().find(|outer| **outer != path && is_within(path, outer));
        let stray = match outer {
            Some(&"") => Some("it is part of the skill at the top".into()),
            Some(outer) => Some(format!("it is part of the skill at {outer}")),
            None if has_usual && path != below && !is_usual(path) => {
                Some("it is outside the source's skills folders".into())
            }
            None => None,
        };
        let mut skill = SkillFile::read(&File::plain(text), name_of(path));
        if skill.name.is_empty() && path.is_empty() {
            skill.name = SkillFile::read(&File::plain(""), top).name;
        }
        found.push(Found { path: path.into(), skill, stray });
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

/// Each skill's files, and a note on each thing that was left out. A link becomes a copy of what it leads to.
pub fn gather(contents: &dyn Contents, folders: &[&str]) -> Result<Vec<(Tree, Vec<String>)>> {
    let mut plans = Vec::new();
    for folder in folders {
        let mut plan = Gathering::default();
        plan.add_folder(contents, folder, "", 0).with_context(|| format!("the skill at ./{folder}"))?;
        plans.push(plan);
    }
    let wanted: Vec<&str> =
        plans.iter().flat_map(|plan| plan.files.values().map(|(real, _)| real.as_str())).collect();
    let size: u64 = plans.iter().map(|plan| plan.size).sum();
    anyhow::ensure!(
        size <= MAX_SIZE,
        "it is larger than {}MiB, which is the most for one install",
        MAX_SIZE >> 20
    );
    let mut read = contents.read(&wanted)?.into_iter();
    let mut gathered = Vec::new();
    for Gathering { files, notes, .. } in plans {
        let file = |((path, (_, executable)), content)| (path, File { content, executable });
        let mut tree: Tree = files.into_iter().zip(read.by_ref()).map(file).collect();
        if let Some(spelled) = tree.keys().find(|path| path.eq_ignore_ascii_case(SKILL_FILE)).cloned() {
            let file = tree.remove(&spelled).expect("it was just found");
            tree.insert(SKILL_FILE.into(), file);
        }
        gathered.push((tree, notes));
    }
    Ok(gathered)
}

#[derive(Default)]
struct Gathering {
    /// By the path in the skill: the path in the source, and whether it is executable.
    files: BTreeMap<String, (String, bool)>,
    size: u64,
    notes: Vec<String>,
}

impl Gathering {
    fn add_folder(&mut self, contents: &dyn Contents, folder: &str, prefix: &str, links: u32) -> Result<()> {
        let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let from_start = contents.nodes().range(start.clone()..).map(|(path, _)| path);
        for path in from_start.take_while(|path| path.starts_with(&start)) {
            let in_skill = format!("{prefix}{}", &path[start.len()..]);
            tree::check_path(&in_skill)?;
            let real = follow(contents, path)?;
            match contents.nodes().get(&real) {
                Some(&Node::File { size, executable }) => {
                    self.size += size;
                    self.files.insert(in_skill, (real, executable));
                }
                Some(Node::Other(what)) => self.notes.push(format!("{in_skill} was left out: it is {what}")),
                _ if is_within(path, &real) || links >= MAX_LINKS => {
                    self.notes.push(format!("{in_skill} was left out: it is a link that leads in a circle"))
                }
                _ => {
                    let before = self.files.len();
                    self.add_folder(contents, &real, &format!("{in_skill}/"), links + 1)?;
                    if self.files.len() == before {
                        self.notes.push(format!("{in_skill} was left out: it is a link to nothing"));
                    }
                }
            }
            tree::check_size(self.files.len() + self.notes.len(), self.size)?;
        }
        Ok(())
    }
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
            let [link, target] = [&real[..end], target].map(|path| cordon_policy::text::line(path, 200));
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
