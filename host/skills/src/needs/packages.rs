//! The packages of a tree: those that it declares, and then the well-known ones that its code imports.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use cordon_policy::text;
use cordon_protocol::manifest::Packages;
use regex::Regex;

use super::commands::{npm_installs, pip_installs};
use super::imports::{is_known_in_npm, is_local, known_in_pypi, modules_of};
use super::{Code, Requirement, Sources, declared, normal_name};
use crate::render::Language;
use crate::tree::extension_of;

/// For each registry. Nobody reads a longer list on a consent screen.
const MAX_PACKAGES: usize = 100;
const MAX_LENGTH: usize = 150;

/// A package, a name that its later versions have dropped, and the versions that still have it.
const DROPPED: [(&str, &str, &str); 2] =
    [("mcp", "streamablehttp_client", "<2"), ("mcp", "mcp.server.fastmcp", "<2")];

/// A name and versions. npm takes anything with a colon, a further slash or an archive's ending for an address or a file.
static NPM_PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
    let name = "[a-z0-9][a-z0-9._-]*";
    Regex::new(&format!("^((?:@{name}/)?{name})(?:@[0-9A-Za-z^~<>=*][0-9A-Za-z^~<>=*|. +-]*)?$"))
        .expect("it is valid")
});

pub fn of(sources: &Sources) -> Packages {
    Packages { pypi: for_python(sources), npm: for_node(sources) }
}

/// Fails unless each is a registry's package by its name.
pub fn check_packages(Packages { pypi, npm }: &Packages) -> Result<()> {
    ensure!(
        pypi.len().max(npm.len()) <= MAX_PACKAGES,
        "it lists more than {MAX_PACKAGES} packages of one registry"
    );
    let unfit = pypi.iter().find(|line| requirement(line).is_none());
    let unfit = unfit.or(npm.iter().find(|package| npm_name(package).is_none()));
    ensure!(
        unfit.is_none(),
        "`{}` is not a package's name with its versions, such as pypdf>=5 or docx@9",
        text::line(unfit.map_or("", String::as_str), 100)
    );
    Ok(())
}

pub fn installs_what_it_imports(document: &str, samples: &[Code]) -> bool {
    let modules: Vec<String> = samples.iter().flat_map(modules_of).collect();
    let in_pypi: BTreeSet<String> = modules.iter().map(|module| likely_package(module)).collect();
    let mut with_pip = pip_installs(document).into_iter().filter_map(|install| requirement(&install.package));
    let mut with_npm = npm_installs(document).into_iter().filter(|install| install.is_global);
    with_pip.any(|wanted| in_pypi.contains(&wanted.name))
        || with_npm.any(|install| modules.contains(&install.package))
}

fn for_python(sources: &Sources) -> Vec<String> {
    let code =
        sources.scripts.iter().chain(&sources.samples).filter(|code| code.language == Language::Python);
    let foreign = |code: &Code| {
        let mut modules = modules_of(code);
        modules.retain(|module| !is_local(module, code.path, sources.tree));
        modules
    };
    let modules: BTreeSet<String> = code.flat_map(foreign).collect();
    let imported: BTreeSet<String> = modules.iter().map(|module| likely_package(module)).collect();

    let mut lines = declared::for_python(sources);
    for (text, are_instructions) in texts_with_commands(sources) {
        let is_imported =
            |line: &str| requirement(line).is_some_and(|wanted| imported.contains(&wanted.name));
        let installs = pip_installs(text).into_iter();
        let meant =
            installs.filter(|install| are_instructions && install.is_exact || is_imported(&install.package));
        lines.extend(meant.map(|install| install.package));
    }
    lines.extend(modules.iter().filter_map(|module| Some(known_in_pypi(module)?.into())));

    // The first mention says which versions, since an environment has room for one.
    let mut by_name: BTreeMap<String, Requirement> = BTreeMap::new();
    for wanted in lines.iter().filter_map(|line| requirement(line)) {
        let first = by_name.entry(wanted.name.clone()).or_insert_with(|| wanted.clone());
        first.extras = Vec::from_iter(BTreeSet::from_iter(first.extras.drain(..).chain(wanted.extras)));
    }
    for (package, name, versions) in DROPPED {
        let is_used = || sources.scripts.iter().any(|script| script.text.contains(name));
        let is_open = |wanted: &&mut Requirement| {
            !wanted.versions.contains(['<', '~']) && !wanted.versions.contains("==")
        };
        if let Some(wanted) = by_name.get_mut(package).filter(is_open).filter(|_| is_used()) {
            wanted.versions = format!("{},{versions}", wanted.versions).trim_start_matches(',').into();
        }
    }
    let lines = by_name.values().map(Requirement::line);
    lines.filter(|line| requirement(line).is_some()).take(MAX_PACKAGES).collect()
}

fn for_node(sources: &Sources) -> Vec<String> {
    let code =
        sources.scripts.iter().chain(&sources.samples).filter(|code| code.language == Language::JavaScript);
    let imported: BTreeSet<String> = code.flat_map(modules_of).collect();

    let mut packages = declared::for_node(sources);
    for (text, are_instructions) in texts_with_commands(sources) {
        // Without `-g` a command is for the user's project, unless the skill's own code imports the package.
        let is_imported = |package: &str| npm_name(package).is_some_and(|name| imported.contains(name));
        let meant = npm_installs(text).into_iter().filter(|install| {
            are_instructions && install.is_exact && install.is_global || is_imported(&install.package)
        });
        packages.extend(meant.map(|install| install.package));
    }
    packages.extend(imported.into_iter().filter(|package| is_known_in_npm(package)));
    let is_typescript = |script: &Code| ["ts", "mts", "cts"].contains(&extension_of(script.path).as_str());
    packages.extend(sources.scripts.iter().any(is_typescript).then(|| "tsx".into()));

    let mut by_name = BTreeMap::new();
    for package in &packages {
        npm_name(package).map(|name| by_name.entry(name).or_insert(package));
    }
    by_name.into_values().take(MAX_PACKAGES).cloned().collect()
}

/// Each text that may say what to install, and whether it is one of the instructions.
fn texts_with_commands<'a>(sources: &'a Sources) -> impl Iterator<Item = (&'a str, bool)> {
    let instructions = sources.instructions.iter().map(|text| (text.as_str(), true));
    let all = instructions.chain(sources.scripts.iter().map(|script| (script.text.as_str(), false)));
    all.filter(|(text, _)| text.contains(" install ") || text.contains(" add ") || text.contains("npm i "))
}

/// It serves only to confirm a name that the author gave.
fn likely_package(module: &str) -> String {
    normal_name(known_in_pypi(module).or(module.split('.').next()).unwrap_or_default())
}

fn requirement(line: &str) -> Option<Requirement> {
    let is_whole = |wanted: &Requirement| !wanted.name.ends_with('-') && !wanted.name.ends_with("-txt");
    Requirement::parse(line).ok().filter(|wanted| line.len() <= MAX_LENGTH && is_whole(wanted))
}

fn npm_name(package: &str) -> Option<&str> {
    let is_archive = [".tgz", ".tar", ".gz"].iter().any(|end| package.to_lowercase().ends_with(end));
    Some(
        NPM_PACKAGE
            .captures(package)
            .filter(|_| !is_archive && package.len() <= MAX_LENGTH)?
            .get(1)?
            .as_str(),
    )
}
