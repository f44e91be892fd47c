//! What a skill's or a plugin's scripts evidently need, as far as their text tells. The owner is asked for it at install.

mod capabilities;
mod commands;
mod declared;
mod imports;
mod packages;
mod requirement;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use cordon_policy::Capability;
use cordon_protocol::manifest::Packages;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use regex::Regex;

pub use self::packages::check_packages;
pub use self::requirement::{Requirement, normal_name};
use crate::render::{Kind, Language, is_template, kind_of};
use crate::skill_file::SKILL_FILE;
use crate::tree::{Tree, extension_of, name_of};

/// A larger file is a bundle or data, and what it seems to do says little.
const MAX_SCRIPT: usize = 512 << 10;

#[derive(Debug, Default)]
pub struct Needs {
    /// Each with the reason that the owner is shown.
    pub capabilities: BTreeMap<Capability, String>,
    pub packages: Packages,
}

/// A script, or a block of code in a skill's instructions.
struct Code<'a> {
    path: &'a str,
    language: Language,
    text: String,
}

/// The parts of a tree that say what its jobs need.
struct Sources<'a> {
    tree: &'a Tree,
    scripts: Vec<Code<'a>>,
    /// The text of each document that tells a model how to do the jobs.
    instructions: Vec<String>,
    /// The Python and JavaScript in those documents, which a model adapts and runs.
    samples: Vec<Code<'a>>,
}

/// `name` is the extension's.
pub fn of(name: &str, tree: &Tree) -> Needs {
    let sources = Sources::read(tree);
    let packages = packages::of(&sources);
    let has_code = !packages.is_empty() || !crate::render::scripts(tree).is_empty();
    let capabilities = if has_code { capabilities::of(name, &sources) } else { BTreeMap::new() };
    Needs { capabilities, packages }
}

impl<'a> Sources<'a> {
    fn read(tree: &'a Tree) -> Self {
        let candidates =
            tree.iter().filter(|(path, file)| is_for_jobs(path) && file.content.len() <= MAX_SCRIPT);
        let scripts = candidates.filter_map(|(path, file)| match kind_of(path, file) {
            Kind::Script(language) => Some(Code { path, language, text: file.text()? }),
            _ => None,
        });
        let mut sources =
            Self { tree, scripts: scripts.collect(), instructions: Vec::new(), samples: Vec::new() };
        for skill in tree.keys().filter(|path| name_of(path) == SKILL_FILE && is_for_jobs(path)) {
            sources.read_instructions(skill);
        }
        sources
    }

    /// A skill without scripts mostly shows code for the user's own project. It has jobs of its own only if it says to
    /// install a package, and then shows code that uses it.
    fn read_instructions(&mut self, skill_file: &str) {
        let folder = folder_of(skill_file);
        let has_scripts = self.scripts.iter().any(|script| script.path.starts_with(folder));
        for (path, file) in self.tree {
            let is_beside = has_scripts && folder_of(path) == folder && extension_of(path) == "md";
            let Some(text) = (path == skill_file || is_beside).then(|| file.text()).flatten() else {
                continue;
            };
            if !has_scripts && !text.contains("pip install") && !text.contains("npm install -g") {
                continue;
            }
            let samples = samples_in(path, &text);
            if has_scripts || packages::installs_what_it_imports(&text, &samples) {
                self.samples.extend(samples);
                self.instructions.push(text);
            }
        }
    }
}

/// Templates are for the user's project, and the rest is for the skill's authors.
fn is_for_jobs(path: &str) -> bool {
    const FOLDERS: [&str; 7] = ["test", "tests", "__tests__", "evals", "fixtures", "docs", "node_modules"];
    let name = name_of(path);
    let is_test = name.starts_with("test_") || name.contains(".test.") || name.contains("_test.");
    let is_apart = path.split('/').any(|part| part.starts_with('.') || FOLDERS.contains(&part));
    !is_test && !is_apart && !is_template(path)
}

/// It is empty, or ends in a slash.
fn folder_of(path: &str) -> &str {
    &path[..path.len() - name_of(path).len()]
}

fn samples_in<'a>(path: &'a str, markdown: &str) -> Vec<Code<'a>> {
    let mut samples = Vec::new();
    let mut open = None;
    for event in Parser::new(markdown) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(label))) => {
                let language = match label.split_whitespace().next() {
                    Some("python" | "py") => Language::Python,
                    Some("javascript" | "js") => Language::JavaScript,
                    _ => continue,
                };
                open = Some(Code { path, language, text: String::new() });
            }
            Event::Text(text) => open.iter_mut().for_each(|sample| sample.text += &text),
            _ => samples.extend(open.take()),
        }
    }
    samples
}

/// `^` and `$` match at each line.
fn pattern(pattern: &str) -> Regex {
    // ASCII's classes compile and match much faster than Unicode's.
    let pattern = pattern.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[0-9A-Za-z_]");
    Regex::new(&format!("(?m){pattern}")).expect("it is a valid pattern")
}
