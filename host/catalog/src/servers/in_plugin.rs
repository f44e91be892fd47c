//! A server whose program is among its plugin's files, or on the machine. The plugin's files go where a bundle's would.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use cordon_policy::text;
use cordon_protocol::server::{Launch, TREE};
use cordon_skills::discover::join;
use cordon_skills::tree::{self, Tree, extension_of};
use serde_json::Value;

use super::bundle::{self, FOLDER};
use super::fetched::Fetched;
use super::pypi::{self, Python};
use super::workshop::Workshop;
use super::{npm, program};
use crate::lock::Lock;

/// Takes what is for the interpreter out of `arguments`. Also gives the server's source in words.
pub async fn install(
    workshop: &Workshop<'_>,
    files: &Tree,
    command: &str,
    arguments: &mut Vec<String>,
) -> Result<(Fetched, String)> {
    let root = format!("{TREE}/{FOLDER}");
    let own_file = |word: &str| {
        let path = word.strip_prefix(&root).map_or(word, |below| below.trim_start_matches('/'));
        join("", path).filter(|path| files.contains_key(path))
    };
    let package: Value =
        (files.get("package.json").and_then(|file| serde_json::from_str(&file.text()?).ok()))
            .unwrap_or_default();
    let mut words = [vec![command.to_owned()], arguments.clone()].concat();
    if let Some(start) = start_script(&words, &package) {
        words = start;
    }
    let Some((at, script)) = words.iter().enumerate().find_map(|(at, word)| Some((at, own_file(word)?)))
    else {
        ensure!(
            !command.contains('/'),
            "its program `{}` is not among the plugin's files",
            text::line(command, 200)
        );
        let mut fetched = program::find(workshop, command, &[])?;
        fetched
            .profile
            .capabilities
            .insert("read:project".parse()?, "its server runs in your project".into());
        return Ok((fetched, format!("exec:{command}")));
    };

    let folder = workshop.tree.join(FOLDER);
    files.iter().try_for_each(|(path, file)| tree::write_file(&folder, path, file))?;
    let entry = format!("{FOLDER}/{script}");
    let interpreter = if at == 0 { "" } else { tree::name_of(&words[0]) };
    let is_python = extension_of(&script) == "py";
    let (lock, notes, launch);
    if is_python {
        let python = Python::find(workshop).await?;
        let wanted = python_requirements(workshop, files)?;
        let pinned;
        (pinned, notes) = match wanted.is_empty() {
            true => python.make_environment(&workshop.tree).map(|()| Default::default())?,
            false => pypi::install_all(workshop, &python, &wanted, None).await?,
        };
        lock = Lock::of(pinned.into_iter().map(Into::into));
        launch = python.launch(entry);
    } else {
        let is_node = interpreter == "node" || at == 0 && npm::is_javascript(&workshop.file(&entry)?)?;
        launch = match (is_node, at) {
            (true, _) => Launch::Node { interpreter: npm::node(workshop).await, entry },
            (false, 0) => Launch::Binary { entry },
            (false, _) => match program::find(workshop, interpreter, &[])?.launch {
                Launch::Program { command, reads } => {
                    let own = words[1..at].iter().cloned().chain([format!("{TREE}/{entry}")]);
                    Launch::Program { command: command.into_iter().chain(own).collect(), reads }
                }
                other => other,
            },
        };
        let wanted: BTreeMap<String, String> =
            serde_json::from_value(package["dependencies"].clone()).unwrap_or_default();
        (lock, notes) = npm::install_dependencies(workshop, &wanted).await.context("its package.json")?;
    }
    // The server starts in the project, and a relative path would lead there.
    let placed = |word: String| {
        own_file(&word).filter(|_| word.starts_with("./")).map_or(word, |path| format!("{root}/{path}"))
    };
    *arguments = words.split_off(at + 1).into_iter().map(placed).collect();
    let mut fetched = Fetched { lock, notes, ..Fetched::new(launch) };
    fetched.profile.capabilities.insert("read:project".parse()?, "its server runs in your project".into());
    Ok((fetched, format!("its own {script}")))
}

/// The last command of the script that `bun run NAME` and its like would run. What comes before mostly installs packages.
fn start_script(words: &[String], package: &Value) -> Option<Vec<String>> {
    let is_manager = ["bun", "npm", "pnpm", "yarn"].contains(&words[0].as_str());
    let script = package["scripts"][words.last()?].as_str().filter(|_| is_manager)?;
    Some(script.rsplit("&&").next()?.split_whitespace().map(Into::into).collect::<Vec<_>>())
        .filter(|words| !words.is_empty())
}

fn python_requirements(workshop: &Workshop, files: &Tree) -> Result<Vec<String>> {
    if files.contains_key("pyproject.toml") {
        return bundle::dependencies(workshop);
    }
    let listed = files.get("requirements.txt").and_then(|file| file.text()).unwrap_or_default();
    let lines = listed.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    lines.filter(|line| !line.is_empty()).map(bundle::checked_requirement).collect()
}
