//! Installs a server from npm, with the user's own npm and its settings.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use cordon_policy::text;
use cordon_protocol::Object;
use cordon_protocol::server::Launch;
use serde_json::{Value, json};

use super::declared;
use super::fetched::Fetched;
use super::profile::{Profile, choose_program};
use super::workshop::{Resolve, Workshop};
use crate::lock::Lock;
use crate::origin::server::ServerOrigin;

const LOCK_FILE: &str = "package-lock.json";

/// With these npm runs nothing of a package's, starts no git, and writes no registry's address into the lock.
const FLAGS: [&str; 9] = [
    "--prefix=.",
    "--global=false",
    "--ignore-scripts",
    "--git=false",
    "--package-lock",
    "--lockfile-version=3",
    "--omit-lockfile-registry-resolved",
    "--no-audit",
    "--no-fund",
];

/// The fields of a lock's entry that say nothing about what is installed.
const NOT_PINNED: [&str; 4] = ["license", "funding", "deprecated", "engines"];

/// Install scripts get their compiled addons, and Node's headers, from these.
const SCRIPT_HOSTS: [&str; 3] = ["net:github.com", "net:*.githubusercontent.com", "net:nodejs.org"];

/// It prefers the npm that came with the user's Node.js, which the container has beside that.
const REBUILD: &str = r#"own=/cordon/lib/node_modules/npm/bin/npm-cli.js
prefix=$(node -p 'path.resolve(process.execPath, "../..")')
[ -d "$prefix/include/node" ] && export npm_config_nodedir="$prefix"
[ -f "$own" ] && exec node "$own" rebuild
exec npm rebuild"#;

const UNSAFE: &str = "which can't be pinned or installed safely\n  \
    if you trust it, install it yourself, and then: cordon ext install exec:PROGRAM";

/// A package's place in the tree, and what the lock says of it.
type Entry = (String, Object);

pub async fn install(workshop: &Workshop<'_>, package: &str, version: Option<&str>) -> Result<Fetched> {
    let npm = find_npm(workshop)?;
    let wanted =
        |version: Option<&str>| [version.map_or(package.into(), |version| format!("{package}@{version}"))];
    let folder = format!("node_modules/{package}");
    let version_in = |entries: &[Entry]| {
        let own =
            entries.iter().find(|(place, _)| *place == folder).and_then(|(_, entry)| entry.get("version"));
        own.and_then(Value::as_str).map(str::to_owned).context("its lock lacks the package itself")
    };
    let entries = match workshop.resolve {
        Resolve::Locked(lock) => lock.entries()?,
        Resolve::Newest => resolve(workshop, &npm, &wanted(version), None).await?,
        Resolve::AsOfRelease => {
            let version = version_in(&resolve(workshop, &npm, &wanted(version), None).await?)?;
            let times = workshop.run(&npm, &["view", "--json", package, "time"]).await?;
            let released =
                serde_json::from_str::<Value>(&times)?[&version].as_str().map(str::parse::<jiff::Timestamp>);
            let released = released.context("the registry doesn't say when it was released")??;
            resolve(workshop, &npm, &wanted(Some(&version)), Some(declared::just_after(released))).await?
        }
    };
    entries.iter().try_for_each(check_is_from_registry)?;
    let version = version_in(&entries)?;
    workshop.check_is_new(&version)?;
    download(workshop, &npm, json!({ package: version }), &entries).await?;

    let about: Value = serde_json::from_str(&workshop.read(&format!("{folder}/package.json"))?)?;
    let profile = Profile::shipped(&format!("npm:{package}"));
    let profile = profile.unwrap_or_else(|| declared::in_package(workshop, &folder, package));
    let entry = format!("{folder}/{}", entry_of(&about, package, &profile)?.trim_start_matches("./"));
    let interpreter = node(workshop).await;
    let notes = run_install_scripts(workshop, &entries, interpreter.as_deref()).await;
    let launch = match is_javascript(&workshop.file(&entry)?)? {
        true => Launch::Node { interpreter, entry },
        false => Launch::Binary { entry },
    };
    Ok(Fetched {
        version: Some(version),
        description: about["description"].as_str().unwrap_or_default().into(),
        has_dependencies: entries.len() > 2,
        lock: Lock::of(entries.into_iter().map(|entry| json!(entry))),
        profile,
        notes,
        launch,
    })
}

/// Installs the packages that a plugin's own server needs, each within a range of versions. Also gives notes.
pub(super) async fn install_dependencies(
    workshop: &Workshop<'_>,
    wanted: &BTreeMap<String, String>,
) -> Result<(Lock, Vec<String>)> {
    if wanted.is_empty() {
        return Ok(Default::default());
    }
    let entries = download_all(workshop, wanted).await?;
    let notes = run_install_scripts(workshop, &entries, node(workshop).await.as_deref()).await;
    Ok((Lock::of(entries.into_iter().map(|entry| json!(entry))), notes))
}

pub(super) async fn download_all(
    workshop: &Workshop<'_>,
    wanted: &BTreeMap<String, String>,
) -> Result<Vec<Entry>> {
    let npm = find_npm(workshop)?;
    let wanted: Vec<_> = wanted.iter().map(|(package, range)| format!("{package}@{range}")).collect();
    wanted.iter().try_for_each(|package| ServerOrigin::npm(package).map(drop))?;
    let entries = match workshop.resolve {
        Resolve::Locked(lock) => lock.entries()?,
        _ => resolve(workshop, &npm, &wanted, None).await?,
    };
    entries.iter().try_for_each(check_is_from_registry)?;
    let top = entries.iter().find(|(place, _)| place.is_empty()).and_then(|(_, top)| top.get("dependencies"));
    download(workshop, &npm, top.cloned().unwrap_or_default(), &entries).await?;
    Ok(entries)
}

fn find_npm(workshop: &Workshop) -> Result<PathBuf> {
    let found = workshop.find_program("npm");
    found.context("it is a package of npm's, and npm is not installed\n  install Node.js, which comes with npm, and try again")
}

/// The user's Node.js itself, and not the shim of a version manager.
pub(super) async fn node(workshop: &Workshop<'_>) -> Option<PathBuf> {
    let said = workshop.run(&workshop.find_program("node")?, &["-p", "process.execPath"]).await.ok()?;
    Some(said.trim().into())
}

/// Works out the whole tree, and downloads no package.
async fn resolve(
    workshop: &Workshop<'_>,
    npm: &Path,
    wanted: &[String],
    before: Option<String>,
) -> Result<Vec<Entry>> {
    std::fs::write(workshop.tree.join("package.json"), r#"{"private":true}"#)?;
    let _ = std::fs::remove_file(workshop.tree.join(LOCK_FILE));
    let before = before.map(|time| format!("--before={time}"));
    let mut words = vec!["install", "--package-lock-only", "--save", "--save-exact"];
    words.extend(wanted.iter().map(String::as_str));
    words.extend(FLAGS.into_iter().chain(before.as_deref()));
    workshop.run(npm, &words).await.map_err(|error| explain(error, &wanted.join(" ")))?;

    let mut lock: Value = serde_json::from_str(&std::fs::read_to_string(workshop.tree.join(LOCK_FILE))?)?;
    let packages: Object = serde_json::from_value(lock["packages"].take()).context("npm wrote no lock")?;
    let is_locked =
        |name: &str| packages.keys().any(|place| place.ends_with(&format!("node_modules/{name}")));
    let entry = |(place, entry): (String, Value)| {
        let mut entry: Object = serde_json::from_value(entry)?;
        // `npm install` passes over an optional package that the registry lacks, and `npm ci` would refuse that lock.
        if let Some(Value::Object(optional)) = entry.get_mut("optionalDependencies") {
            optional.retain(|name, _| is_locked(name));
        }
        entry.retain(|field, _| {
            !NOT_PINNED.contains(&field.as_str()) && (field != "name" || !place.is_empty())
        });
        Ok((place, entry))
    };
    packages.clone().into_iter().map(entry).collect()
}

fn explain(error: anyhow::Error, wanted: &str) -> anyhow::Error {
    let said = error.to_string();
    let has_code = |code: &str| said.contains(&format!("code {code}"));
    if has_code("E404") && said.contains(&format!("'{wanted}")) {
        anyhow!(
            "npm's registry has no package `{wanted}`\n  check its name, and for a private one, your login: npm whoami"
        )
    } else if said.contains("command false ") {
        anyhow!("it depends on a repository or a folder, {UNSAFE}")
    } else if has_code("ETARGET") && said.contains(wanted) {
        anyhow!(
            "npm's registry has no version `{wanted}`\n  see those that it has with: npm view PACKAGE versions"
        )
    } else {
        error
    }
}

/// npm would build a dependency from git on the host, and link one from a folder into the tree.
fn check_is_from_registry((place, entry): &Entry) -> Result<()> {
    let resolved = entry.get("resolved").and_then(Value::as_str);
    let is_download = resolved.is_none_or(|url| url.starts_with("http") && entry.contains_key("integrity"));
    let is_inside =
        place.is_empty() || place.starts_with("node_modules/") && !cordon_skills::tree::leaves_folder(place);
    ensure!(
        is_download && is_inside && !entry.contains_key("link"),
        "it depends on {}, a repository or a folder, {UNSAFE}",
        text::line(resolved.unwrap_or(place), 200)
    );
    Ok(())
}

/// npm checks each package against the hash in the lock.
async fn download(workshop: &Workshop<'_>, npm: &Path, dependencies: Value, entries: &[Entry]) -> Result<()> {
    let packages: Object =
        entries.iter().map(|(place, entry)| (place.clone(), entry.clone().into())).collect();
    let project = json!({ "private": true, "dependencies": dependencies });
    std::fs::write(workshop.tree.join("package.json"), project.to_string())?;
    let lock = json!({ "lockfileVersion": 3, "requires": true, "packages": packages });
    std::fs::write(workshop.tree.join(LOCK_FILE), lock.to_string())?;
    let mut words = [&["ci", "--prefer-offline", "--include=optional"], &FLAGS[..]].concat();
    if !cfg!(target_os = "linux") {
        words.extend(["--os=linux", "--libc=glibc"]);
    }
    workshop.run(npm, &words).await.map(drop)
}

/// Its path in the package.
fn entry_of(about: &Value, package: &str, profile: &Profile) -> Result<String> {
    let path = match &about["bin"] {
        Value::Object(programs) if !programs.is_empty() => {
            let names: Vec<&str> = programs.keys().map(String::as_str).collect();
            let are_all_one = programs.values().all(|path| Some(path) == programs.values().next());
            &programs[if are_all_one { names[0] } else { choose_program(&names, package, profile)? }]
        }
        path @ Value::String(_) => path,
        _ => &about["main"],
    };
    match path.as_str() {
        Some(path) => Ok(path.into()),
        None => bail!("the package has no program, so it is no MCP server\n  check its name"),
    }
}

pub(super) fn is_javascript(file: &Path) -> Result<bool> {
    let mut start = Vec::new();
    std::fs::File::open(file)?.take(200).read_to_end(&mut start)?;
    let start = String::from_utf8_lossy(&start);
    Ok(match start.lines().next().and_then(|line| line.strip_prefix("#!")) {
        Some(interpreter) => interpreter.contains("node"),
        None => !start.contains('\0'),
    })
}

/// Most such scripts only print a message, so a failure is noted and the server is tried all the same.
async fn run_install_scripts(workshop: &Workshop<'_>, entries: &[Entry], node: Option<&Path>) -> Vec<String> {
    let scripted = entries.iter().filter(|(place, entry)| {
        entry.contains_key("hasInstallScript") && !place.is_empty() && workshop.tree.join(place).exists()
    });
    let names: Vec<_> = scripted.filter_map(|(place, _)| place.rsplit("node_modules/").next()).collect();
    if names.is_empty() {
        return Vec::new();
    }
    let hosts = SCRIPT_HOSTS.iter().filter_map(|host| host.parse().ok()).collect();
    let programs = node.map(Into::into).into_iter().collect();
    let ran = workshop.run_contained(&["sh", "-c", REBUILD], programs, Vec::new(), hosts).await;
    let names = text::list(names);
    vec![match ran {
        Ok(_) => format!("the install scripts of {names} ran in a container"),
        Err(error) => format!("the install scripts of {names} did not succeed: {error:#}"),
    }]
}
