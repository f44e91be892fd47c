//! The modules that code imports, and the well-known packages that have them.
//!
//! An import alone never names a package. It may be a typo or a module of the author's, and anybody can publish under
//! such a name.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Code, folder_of, pattern};
use crate::render::Language;
use crate::tree::Tree;

static PYTHON: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^[ \t]*(?:from +([A-Za-z_][0-9A-Za-z_.]*) +import\b|import +([A-Za-z_][0-9A-Za-z_., ]*))")
});
static JAVASCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:\brequire\(|\bimport\(|\bfrom |^import ) *['"]((?:@[a-z0-9._-]+/)?[a-z0-9][a-z0-9._-]*)['"/]"#,
    )
});

/// Each word is a package that has a module of its name, or `MODULE=PACKAGE`.
const PYPI: &str = include_str!("known-pypi.txt");
const NPM: &str = include_str!("known-npm.txt");

/// For Python with their dots, and for JavaScript without a path inside the package.
pub fn modules_of(code: &Code) -> BTreeSet<String> {
    match code.language {
        Language::Python => {
            let lists = PYTHON.captures_iter(&code.text).filter_map(|parts| parts.get(1).or(parts.get(2)));
            let each = lists.flat_map(|list| list.as_str().split(','));
            each.filter_map(|import| Some(import.split_whitespace().next()?.into())).collect()
        }
        Language::JavaScript => JAVASCRIPT.captures_iter(&code.text).map(|parts| parts[1].into()).collect(),
        _ => BTreeSet::new(),
    }
}

pub fn known_in_pypi(module: &str) -> Option<&'static str> {
    let has_module = |(known, _): &(&str, &str)| {
        module.strip_prefix(known).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let mut known = words_of(PYPI).map(|word| word.split_once('=').unwrap_or((word, word)));
    Some(known.find(has_module)?.1)
}

pub fn is_known_in_npm(package: &str) -> bool {
    words_of(NPM).any(|known| known == package)
}

fn words_of(list: &'static str) -> impl Iterator<Item = &'static str> {
    list.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_ascii_whitespace)
}

/// Whether a Python module is in the importer's folder or in one above it.
pub fn is_local(module: &str, importer: &str, tree: &Tree) -> bool {
    let top = module.split('.').next().unwrap_or(module);
    let above = importer.match_indices('/').map(|(at, _)| &importer[..=at]);
    above.chain([""]).any(|folder| {
        let package = format!("{folder}{top}/");
        let inside = tree.range(package.clone()..).map(|(path, _)| path);
        let mut inside = inside.take_while(|path| path.starts_with(&package));
        tree.contains_key(&format!("{folder}{top}.py"))
            || inside.any(|path| folder_of(path) == package && path.ends_with(".py"))
    })
}
