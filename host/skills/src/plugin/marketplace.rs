//! Finds the plugins of a source: those that its marketplace lists, or else those that lie in it.

use anyhow::{Result, ensure};
use cordon_policy::text;
use cordon_protocol::Object;
use serde_json::Value;

use super::definition::{MANIFESTS, USUAL_PARTS};
use super::read_object;
use crate::contents::{Contents, Node};
use crate::discover::{follow, is_within, join};
use crate::tree::name_of;

/// Claude Code's, Codex's and Copilot's. Each plugin's folder is named from the folder that holds the first part.
const MARKETPLACES: [&str; 3] = [
    ".claude-plugin/marketplace.json",
    ".agents/plugins/marketplace.json",
    ".github/plugin/marketplace.json",
];

const MAX_FILE: u64 = 8 << 20;
const MAX_PLUGINS: usize = 5000;

#[derive(Debug, Clone)]
pub struct Listed {
    pub name: String,
    pub description: String,
    /// The error says why it can't be fetched.
    pub place: Result<Place, String>,
    /// What the marketplace says of it. That may add to its manifest, or stand in for one.
    pub entry: Object,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Place {
    /// A folder of the source.
    Here(String),
    /// `address` is a URL or `OWNER/REPOSITORY`, and `reference` a commit, a tag or a branch.
    Git {
        address: String,
        path: String,
        reference: Option<String>,
    },
    Npm {
        package: String,
        version: Option<String>,
    },
    Archive {
        url: String,
        sha256: Option<String>,
    },
}

/// `below` is a folder in the source, and `top` the name that the source's own folder has.
pub fn find(contents: &dyn Contents, below: &str, top: &str, notes: &mut Vec<String>) -> Result<Vec<Listed>> {
    let mut listed = Vec::new();
    for file in MARKETPLACES.iter().filter_map(|file| join(below, file)) {
        match read(contents, &file)?.map(|content| read_object(&file, &content)) {
            Some(Ok(marketplace)) => listed = entries(marketplace, &file, below, notes),
            Some(Err(why)) => {
                notes.push(format!("{why}; only the plugins that lie in the source were looked for"))
            }
            None => {}
        }
        if !listed.is_empty() {
            ensure!(listed.len() <= MAX_PLUGINS, "{file} lists more than {MAX_PLUGINS} plugins");
            return Ok(listed);
        }
    }
    let mut folders = folders_with_manifests(contents, below);
    let has_parts = || {
        let has = |part: String| contents.nodes().keys().any(|path| is_within(path, &part));
        USUAL_PARTS.iter().filter_map(|part| join(below, part)).any(has)
    };
    if folders.iter().any(|folder| folder == below) || folders.is_empty() && has_parts() {
        folders = vec![below.into()];
    }
    ensure!(folders.len() <= MAX_PLUGINS, "it has more than {MAX_PLUGINS} plugins; name a folder in it");
    folders.into_iter().map(|folder| lying_in(contents, folder, top)).collect()
}

fn read(contents: &dyn Contents, path: &str) -> Result<Option<Vec<u8>>> {
    let real = follow(contents, path)?;
    let Some(Node::File { size, .. }) = contents.nodes().get(&real) else { return Ok(None) };
    ensure!(*size <= MAX_FILE, "{path} is larger than {}MiB", MAX_FILE >> 20);
    Ok(contents.read(&[&real])?.pop())
}

fn folders_with_manifests(contents: &dyn Contents, below: &str) -> Vec<String> {
    let folder_of = |path: &String| {
        let above = MANIFESTS.iter().find_map(|manifest| path.strip_suffix(manifest))?;
        (above.is_empty() || above.ends_with('/')).then(|| above.trim_end_matches('/').to_owned())
    };
    let mut folders: Vec<_> = contents.nodes().keys().filter_map(folder_of).collect();
    folders.retain(|folder| is_within(folder, below) && !name_of(folder).starts_with('.'));
    folders.sort();
    folders.dedup();
    folders
}

/// A manifest that can't be read is reported when its plugin is.
fn lying_in(contents: &dyn Contents, folder: String, top: &str) -> Result<Listed> {
    let mut manifest = Object::new();
    for file in MANIFESTS.iter().filter_map(|file| join(&folder, file)) {
        if let Some(content) = read(contents, &file)? {
            manifest = read_object(&file, &content).unwrap_or_default();
            break;
        }
    }
    let own_folder = if folder.is_empty() { top } else { name_of(&folder) };
    Ok(Listed {
        name: word(&manifest, "name").unwrap_or(own_folder.into()),
        description: word(&manifest, "description").unwrap_or_default(),
        place: Ok(Place::Here(folder)),
        entry: Object::new(),
    })
}

fn entries(mut marketplace: Object, file: &str, root: &str, notes: &mut Vec<String>) -> Vec<Listed> {
    let plugin_root =
        marketplace.get("metadata").and_then(|about| about["pluginRoot"].as_str()).map(String::from);
    let Some(Value::Array(plugins)) = marketplace.remove("plugins") else {
        notes.push(format!("{file} has no list named `plugins`"));
        return Vec::new();
    };
    let mut listed = Vec::new();
    for (number, plugin) in (1..).zip(plugins) {
        let mut entry = if let Value::Object(entry) = plugin { entry } else { Object::new() };
        let Some(name) = word(&entry, "name") else {
            notes.push(format!("plugin {number} in {file} has no `name`"));
            continue;
        };
        let place = place_of(entry.remove("source").unwrap_or_default(), root, plugin_root.as_deref());
        listed.push(Listed {
            description: word(&entry, "description").unwrap_or_default(),
            name,
            place,
            entry,
        });
    }
    listed
}

fn place_of(source: Value, root: &str, plugin_root: Option<&str>) -> Result<Place, String> {
    let here = |path: &str| {
        let start = plugin_root.filter(|_| !path.starts_with('.')).unwrap_or(".");
        let folder = join(root, &format!("{start}/{path}")).filter(|_| !path.starts_with('/'));
        folder
            .map(Place::Here)
            .ok_or(format!("its folder `{}` is outside the marketplace", text::line(path, 200)))
    };
    let source = match source {
        Value::String(path) => return here(&path),
        Value::Object(source) => source,
        _ => return Err("its entry has no `source`".into()),
    };
    let needed = |key: &str| word(&source, key).ok_or(format!("its `source` has no `{key}`"));
    let in_git = |address: String| {
        let path =
            join("", &word(&source, "path").unwrap_or_default()).ok_or("its `path` leaves its repository")?;
        Ok(Place::Git { address, path, reference: word(&source, "sha").or(word(&source, "ref")) })
    };
    match needed("source")?.as_str() {
        "local" => here(&needed("path")?),
        "github" => in_git(needed("repo")?),
        "url" | "git-subdir" => in_git(needed("url")?),
        "npm" if source.contains_key("registry") => {
            Err("it comes from an npm registry of its own; set that for its scope in your .npmrc, and install its folder".into())
        }
        "npm" => Ok(Place::Npm { package: needed("package")?, version: word(&source, "version") }),
        "archive" => Ok(Place::Archive { url: needed("url")?, sha256: word(&source, "sha256") }),
        "command" => Err("its source is a command, which would run on your machine unconfined".into()),
        other => Err(format!("its source is of the unknown kind `{}`", text::line(other, 40))),
    }
}

fn word(fields: &Object, key: &str) -> Option<String> {
    fields.get(key)?.as_str().map(str::trim).filter(|word| !word.is_empty()).map(Into::into)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_source_names_its_place() {
        let git = |path: &str, reference: &str| {
            Ok(Place::Git { address: "a/b".into(), path: path.into(), reference: Some(reference.into()) })
        };
        for (source, place) in [
            (json!("./"), Ok(Place::Here("top".into()))),
            (json!("./kit/"), Ok(Place::Here("top/kit".into()))),
            (json!("kit"), Ok(Place::Here("top/plugins/kit".into()))),
            (json!({ "source": "local", "path": "./kit" }), Ok(Place::Here("top/kit".into()))),
            (json!({ "source": "github", "repo": "a/b", "ref": "v1" }), git("", "v1")),
            (
                json!({ "source": "git-subdir", "url": "a/b", "path": "./c", "ref": "v1", "sha": "f00" }),
                git("c", "f00"),
            ),
            (json!("../../kit"), Err("outside")),
            (json!("/etc"), Err("outside")),
            (json!({ "source": "command", "command": "true" }), Err("unconfined")),
        ] {
            match (place_of(source.clone(), "top", Some("./plugins")), place) {
                (Err(why), Err(part)) => assert!(why.contains(part), "{why}"),
                (found, place) => assert_eq!(found.ok(), place.ok(), "{source}"),
            }
        }
    }
}
