//! An `.mcpb` bundle: a ZIP archive with a server's files, and a manifest that says how it starts.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use cordon_policy::{EnvName, text};
use cordon_protocol::Digest;
use cordon_protocol::server::{Launch, TREE};
use cordon_skills::tree;
use serde::Deserialize;
use serde_json::{Value, json};

use super::fetched::Fetched;
use super::npm;
use super::profile::{Profile, name_for, variable_for};
use super::pypi::{self, Python};
use super::workshop::Workshop;
use crate::lock::Lock;
use crate::origin::Origin;

/// The bundle's folder in the tree, which leaves the top free for a virtual environment.
pub const FOLDER: &str = "bundle";

const MAX_FILES: usize = 200_000;
const MAX_SIZE: u64 = 2 << 30;

/// The folders that a manifest may name, each below the home folder.
const USER_FOLDERS: [(&str, &str); 4] =
    [("HOME", ""), ("DESKTOP", "/Desktop"), ("DOCUMENTS", "/Documents"), ("DOWNLOADS", "/Downloads")];

#[derive(Deserialize)]
struct Manifest {
    name: String,
    version: String,
    #[serde(default)]
    description: String,
    server: Server,
    #[serde(default)]
    user_config: BTreeMap<String, Setting>,
}

#[derive(Deserialize)]
struct Server {
    #[serde(rename = "type")]
    kind: String,
    entry_point: String,
    #[serde(default)]
    mcp_config: Command,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Command {
    command: Option<String>,
    args: Option<Vec<String>>,
    env: BTreeMap<EnvName, String>,
    platform_overrides: BTreeMap<String, Command>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Setting {
    #[serde(rename = "type")]
    kind: String,
    description: String,
    required: bool,
    sensitive: bool,
    default: Value,
}

pub async fn install(workshop: &Workshop<'_>, file: &Origin, sha256: Option<&str>) -> Result<Fetched> {
    let archive = workshop.download(file).await?;
    let digest = Digest::of(&archive);
    ensure!(
        sha256.is_none_or(|sha256| sha256 == digest.hex()),
        "its bundle has another digest than it states"
    );
    let folder = workshop.tree.join(FOLDER);
    tokio::task::spawn_blocking(move || unpack(&archive, &folder))
        .await?
        .context("it is not a whole .mcpb bundle")?;
    let manifest = workshop.read(&format!("{FOLDER}/manifest.json"))?;
    let Manifest { name, version, description, server, user_config } =
        serde_json::from_str(&manifest).context("its manifest.json")?;
    let mut command = server.mcp_config;
    if let Some(linux) = command.platform_overrides.remove("linux") {
        command.command = linux.command.or(command.command);
        command.args = linux.args.or(command.args);
        command.env.extend(linux.env);
    }
    let own_program = command.command.as_deref().filter(|_| server.kind == "binary").map(in_bundle);
    let entry = format!("{FOLDER}/{}", own_program.unwrap_or(in_bundle(&server.entry_point)));
    let program = workshop.file(&entry)?;

    let mut pinned = Vec::new();
    let mut notes = Vec::new();
    let launch = match server.kind.as_str() {
        "node" => Launch::Node { interpreter: npm::node(workshop).await, entry },
        "binary" => {
            // Many archivers lose the mode.
            std::fs::set_permissions(program, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
            Launch::Binary { entry }
        }
        "python" | "uv" => {
            let python = Python::find(workshop).await?;
            if server.kind == "uv" {
                (pinned, notes) =
                    pypi::install_all(workshop, &python, &dependencies(workshop)?, None).await?;
            } else {
                python.make_environment(&workshop.tree)?;
            }
            python.launch(entry)
        }
        other => bail!(
            "`server.type` in its manifest is {other:.40?}; Cordon runs \"node\", \"python\", \"uv\" and \"binary\""
        ),
    };
    // What comes before the entry is for the interpreter, or for uv.
    let mut arguments = command.args.unwrap_or_default();
    let entry_at =
        arguments.iter().position(|argument| in_bundle(argument) == in_bundle(&server.entry_point));
    arguments
        .drain(..entry_at.map_or(if server.kind == "uv" { arguments.len() } else { 0 }, |index| index + 1));
    let profile = needs(arguments, command.env, &user_config, &workshop.home.user)?;
    Ok(Fetched {
        version: Some(version),
        lock: Lock::of([json!({ "bundle": digest })].into_iter().chain(pinned.into_iter().map(Into::into))),
        profile: Profile { name: name_for(&name), ..profile },
        has_dependencies: false,
        description,
        notes,
        launch,
    })
}

fn in_bundle(path: &str) -> &str {
    path.trim_start_matches("${__dirname}").trim_start_matches("${/}").trim_start_matches(['/', '.'])
}

/// Links are left out, so nothing is written through one.
pub fn unpack(archive: &[u8], folder: &Path) -> Result<()> {
    let mut zip = zip::ZipArchive::new(Cursor::new(archive))?;
    ensure!(zip.len() <= MAX_FILES, "it has more than {MAX_FILES} files");
    let mut room = MAX_SIZE;
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index)?;
        if entry.is_dir() || entry.is_symlink() {
            continue;
        }
        let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
        let name = name.trim_start_matches("./");
        tree::check_path(name)?;
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
        let mode = if entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0) { 0o755 } else { 0o644 };
        let mut file =
            std::fs::File::options().write(true).create(true).truncate(true).mode(mode).open(path)?;
        // The size that it states may be false.
        room -= std::io::copy(&mut entry.by_ref().take(room), &mut file)?;
        ensure!(room > 0, "it unpacks to more than {}GiB", MAX_SIZE >> 30);
    }
    Ok(())
}

/// They are read here, since uv might run the bundle's own build to learn them.
pub fn dependencies(workshop: &Workshop) -> Result<Vec<String>> {
    let project: toml::Table = workshop.read(&format!("{FOLDER}/pyproject.toml"))?.parse()?;
    let listed = project.get("project").and_then(|project| project.get("dependencies")?.as_array());
    listed.into_iter().flatten().filter_map(toml::Value::as_str).map(checked_requirement).collect()
}

pub fn checked_requirement(requirement: &str) -> Result<String> {
    let is_plain = requirement.starts_with(char::is_alphanumeric) && text::is_plain(requirement);
    ensure!(
        is_plain && !requirement.contains(['@', '/']) && !requirement.contains("--"),
        "it depends on `{}`, which is not a package of an index",
        text::line(requirement, 200)
    );
    Ok(requirement.to_owned())
}

/// Each of the manifest's settings becomes a variable, except that the owner gives folders and files as arguments.
fn needs(
    arguments: Vec<String>,
    variables: BTreeMap<EnvName, String>,
    settings: &BTreeMap<String, Setting>,
    user: &Path,
) -> Result<Profile> {
    let mut profile = Profile::default();
    let setting_in =
        |template: &str| settings.get(template.strip_prefix("${user_config.")?.strip_suffix('}')?);
    for (variable, template) in variables {
        match setting_in(&template) {
            Some(setting) => setting.declare(variable, &mut profile, user),
            None => {
                let value = fill(&template, settings, &mut profile, user)?;
                profile.variables.insert(variable, value);
            }
        }
    }
    for (index, template) in arguments.iter().enumerate() {
        match setting_in(template).filter(|setting| ["directory", "file"].contains(&setting.kind.as_str())) {
            Some(setting) if index + 1 == arguments.len() => {
                profile.default_arguments = setting.defaults(user)
            }
            _ => {
                let argument = fill(template, settings, &mut profile, user)?;
                profile.arguments.push(argument);
            }
        }
    }
    Ok(profile)
}

fn fill(
    template: &str,
    settings: &BTreeMap<String, Setting>,
    profile: &mut Profile,
    user: &Path,
) -> Result<String> {
    let mut filled = with_folders(template, user);
    for (key, setting) in settings {
        let reference = format!("${{user_config.{key}}}");
        if filled.contains(&reference) {
            let variable = variable_for(key)?;
            filled = filled.replace(&reference, &format!("${{{variable}}}"));
            setting.declare(variable, profile, user);
        }
    }
    Ok(filled)
}

fn with_folders(template: &str, user: &Path) -> String {
    let filled = template.replace("${__dirname}", &format!("{TREE}/{FOLDER}"));
    let filled = filled.replace("${pathSeparator}", "/").replace("${/}", "/");
    USER_FOLDERS.iter().fold(filled, |filled, (name, below)| {
        filled.replace(&format!("${{{name}}}"), &format!("{}{below}", user.display()))
    })
}

impl Setting {
    fn defaults(&self, user: &Path) -> Vec<String> {
        let values = self.default.as_array().map_or(std::slice::from_ref(&self.default), Vec::as_slice);
        let word =
            |value: &Value| value.as_str().map_or_else(|| value.to_string(), |word| with_folders(word, user));
        values.iter().filter(|value| !value.is_null() && *value != "").map(word).collect()
    }

    fn declare(&self, variable: EnvName, profile: &mut Profile, user: &Path) {
        let default = self.defaults(user).join(",");
        if default.is_empty() && (self.required || self.sensitive) {
            return profile.ask_for(variable, self.sensitive, &self.description);
        }
        profile.variables.extend((!default.is_empty()).then(|| (variable.clone(), default)));
        profile.optional.push(variable);
    }
}
