//! A command's file.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use cordon_assistants::content::{self, Command};
use cordon_config::front_matter::Markdown;
use cordon_home::Home;
use cordon_policy::text;

use crate::fields::{self, Fields};

const FIELDS: [&str; 8] = [
    "name",
    "description",
    "argument-hint",
    "subtask",
    "model",
    "user-invocable",
    "disable-model-invocation",
    "cwd",
];

const TEMPLATE: &str = "---
description: Say here what the command does
# argument-hint: \"[file]\"
# cwd: [~/code/app]
---

Write the prompt here.

$ARGUMENTS
";

pub struct CommandFile {
    pub by_assistant: BTreeMap<&'static str, Command>,
    /// The projects that the command is for, or none if it is for all. Folders that this machine lacks are left out.
    pub projects: Option<Vec<PathBuf>>,
}

impl CommandFile {
    pub fn description(&self) -> &str {
        self.by_assistant.values().next().map_or("", |command| &command.description)
    }

    pub(super) fn places(&self) -> Vec<Option<&Path>> {
        let Some(projects) = &self.projects else { return vec![None] };
        projects.iter().map(|path| Some(path.as_path())).collect()
    }
}

pub fn check_name(name: &str) -> Result<()> {
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    ensure!(
        name.len() <= 64 && name.split('-').all(is_word),
        "`{}` can't be its name: use up to 64 lower-case letters and digits, with `-` between words",
        text::line(name, 80)
    );
    ensure!(name != "cordon", "the name `cordon` is reserved");
    Ok(())
}

pub(super) fn parse(
    home: &Home,
    name: &str,
    markdown: Markdown,
    warnings: &mut Vec<String>,
) -> Result<CommandFile> {
    let Markdown { fields, mut body } = markdown;
    ensure!(!body.trim().is_empty(), "it has no prompt below its front matter");
    let mut positions = Vec::new();
    content::replace_positions(&body, |position| {
        positions.push(position);
        String::new()
    });
    let is_numbered = |rest: &&str| rest.starts_with(|c: char| c.is_ascii_digit());
    let numbered = body.split('$').skip(1).filter(is_numbered).count();
    if numbered > positions.iter().filter(|&&position| position > 0).count() {
        let warning =
            "the first argument is `$1`, and some assistants take a `$0` or a `$50` for an argument too";
        warnings.push(warning.into());
    }
    if !body.contains("$ARGUMENTS") && positions.iter().all(|&position| position == 0) {
        body += "\n\n$ARGUMENTS";
    }
    let mut by_assistant = BTreeMap::new();
    let mut folders = None;
    for (assistant, fields) in Fields::by_assistant(&fields, &FIELDS, warnings)? {
        if fields.text("name")?.is_some_and(|given| crate::files::name_of(&given) != name) {
            warnings.push(format!("a command is named after its file, so this one is `{name}`"));
        }
        let listed = fields::texts(fields.get("cwd"), "cwd")?;
        ensure!(*folders.get_or_insert(listed.clone()) == listed, "`cwd` can't differ between assistants");
        let command = Command {
            name: name.into(),
            description: fields.description(&body, warnings)?,
            argument_hint: fields.text("argument-hint")?.map(|hint| text::line(&hint, 100)),
            subtask: fields.flag("subtask")?.unwrap_or(false),
            model: fields.model()?,
            user_invocable: fields.flag("user-invocable")?.unwrap_or(true),
            only_by_user: fields.flag("disable-model-invocation")?.unwrap_or(false),
            extra: fields.extra(&FIELDS),
            body: body.clone(),
        };
        by_assistant.insert(assistant, command);
    }
    Ok(CommandFile { by_assistant, projects: projects(home, &folders.unwrap_or_default(), warnings)? })
}

/// The folders that a `cwd` field names. None for all.
pub fn projects(home: &Home, folders: &[String], warnings: &mut Vec<String>) -> Result<Option<Vec<PathBuf>>> {
    if folders.is_empty() || folders.iter().any(|folder| folder == "*") {
        return Ok(None);
    }
    let mut projects = Vec::new();
    for folder in folders {
        let path = home.expand(Path::new(folder));
        let shown = text::line(folder, 200);
        ensure!(path.is_absolute(), "`cwd` has `{shown}`; a project's path starts with `/` or `~/`");
        if path.is_dir() {
            projects.push(path);
        } else {
            warnings.push(format!("`cwd` has {shown}, which is no folder on this machine"));
        }
    }
    Ok(Some(projects))
}

/// Starts the user's file for a command, from the shipped one if that has the name.
pub fn create(home: &Home, name: &str) -> Result<PathBuf> {
    check_name(name)?;
    let folder = home.root.join("customizations/commands");
    let file = format!("{name}.md");
    let shipped = super::shipped("system/commands").into_iter().find(|(path, _)| path.ends_with(&file));
    let path = folder.join(file);
    let cant_write = || format!("can't write {}", path.display());
    fs::create_dir_all(&folder).with_context(cant_write)?;
    let mut created = match fs::File::create_new(&path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{} already exists; edit that", path.display())
        }
        created => created.with_context(cant_write)?,
    };
    let written = created.write_all(shipped.map_or(TEMPLATE, |(_, text)| text).as_bytes());
    if written.is_err() {
        // A half-written file would override the shipped command.
        let _ = fs::remove_file(&path);
    }
    written.with_context(cant_write)?;
    Ok(path)
}
