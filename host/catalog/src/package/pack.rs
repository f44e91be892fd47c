//! Packs a component with its manifest and its skill, or a skill alone. Nothing is built or run.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};
use cordon_home::files;
use cordon_policy::ExtensionName;
use cordon_protocol::manifest::{FORMAT, Manifest, Packages};
use cordon_skills::contents::Folder;
use cordon_skills::tree::{self, Tree};
use cordon_skills::{SKILL_FILE, SkillFile, needs};

use super::file::{self, PackageFile};
use super::manifest;

pub struct Packed {
    pub manifest: Manifest,
    pub file: Vec<u8>,
    /// The files of its skill that are private.
    pub left_out: Vec<String>,
}

/// Whether the folder is a skill alone. An extension with tools or hooks has its `SKILL.md` in `skill/`.
pub fn is_plain_skill(folder: &Path) -> bool {
    let has = |name: &&str| folder.join(name).exists();
    let has_entry = ["main.py", "main.c", "index.js", "index.ts"].iter().any(has) && has(&manifest::FILE);
    has(&SKILL_FILE) && !has_entry && !["Cargo.toml", ".cordon"].iter().any(has)
}

pub fn pack_skill_folder(folder: &Path) -> Result<Packed> {
    let (mut files, left_out) = files_to_share(folder)?;
    // Earlier builds of the skill are not part of it.
    files.retain(|path, _| path.contains('/') || !path.ends_with(".wasm") && !path.ends_with(".wasm.sig"));
    let top = files::resolve(&std::path::absolute(folder)?);
    let skill_file = files
        .get(SKILL_FILE)
        .with_context(|| format!("{} has no file named exactly {SKILL_FILE}", folder.display()))?;
    let name = SkillFile::read(skill_file, &top.file_name().unwrap_or_default().to_string_lossy()).name;
    Ok(Packed { left_out, ..pack_skill(name.parse()?, &files)? })
}

/// An author's skill without `.env` files and what git ignores, since it may be published. Also gives those paths.
fn files_to_share(folder: &Path) -> Result<(Tree, Vec<String>)> {
    let mut files = Folder::read_own(folder)?;
    let mut git = Command::new("git");
    git.args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard"]).current_dir(folder);
    let listed =
        git.output().map(|listed| String::from_utf8_lossy(&listed.stdout).into_owned()).unwrap_or_default();
    let ignored: BTreeSet<&str> = listed.split('\0').collect();
    let is_private = |path: &String, _: &mut _| {
        let name = tree::name_of(path);
        let is_template = [".example", ".sample", ".template"].iter().any(|end| name.ends_with(end));
        // A repository around it may ignore the whole folder.
        name.starts_with(".env") && !is_template
            || ignored.contains(path.as_str()) && !ignored.contains(SKILL_FILE)
    };
    let left_out = files.extract_if(.., is_private).map(|(path, _)| path).collect();
    Ok((files, left_out))
}

fn unreadable(file: &Path) -> String {
    format!("can't use {}", file.display())
}

/// Gives the folder's manifest, and its text.
pub fn read_manifest(folder: &Path) -> Result<(Manifest, Vec<u8>)> {
    let manifest_file = folder.join(manifest::FILE);
    if !manifest_file.exists() {
        bail!(
            "{} has no {}\n  write one with `format = 1`, a `name` and a `version`, or start with: cordon ext new",
            folder.display(),
            manifest::FILE
        );
    }
    let text = files::read_bounded(&manifest_file, manifest::MAX_SIZE)
        .with_context(|| unreadable(&manifest_file))?;
    Ok((manifest::parse(&text).with_context(|| unreadable(&manifest_file))?, text))
}

/// Packs a component with the folder's manifest, its WIT's comments and its skill.
pub fn pack(folder: &Path, built: &Path) -> Result<Packed> {
    let (manifest, text) = read_manifest(folder)?;
    let bytes = std::fs::read(built).with_context(|| unreadable(built))?;
    let docs = wit_docs(&folder.join("wit"))?;
    let mut sections = vec![(file::MANIFEST, text.as_slice())];
    sections.extend(docs.as_deref().map(|docs| (file::WIT_DOCS, docs)));
    let (skill, left_out) = files_to_share(&folder.join("skill"))?;
    let skill = skill.contains_key(SKILL_FILE).then(|| tree::pack(&skill)).transpose()?;
    sections.extend(skill.as_deref().map(|skill| (file::FILES, skill)));
    let file = PackageFile::parse(&bytes).with_context(|| unreadable(built))?.with(&sections);
    Ok(Packed { manifest, file, left_out })
}

/// Reads a package that was built earlier.
pub fn read_packed(path: &Path) -> Result<Packed> {
    let read = || {
        let file = std::fs::read(path)?;
        let text = PackageFile::parse(&file)?.custom(file::MANIFEST)?;
        let text = text.context("it has no manifest\n  give it one with: cordon ext build --component")?;
        anyhow::Ok(Packed { manifest: manifest::parse(text)?, file, left_out: Vec::new() })
    };
    read().with_context(|| unreadable(path))
}

/// Packs a skill alone. The same files always give the same package. Its manifest is the skill's own, if it has one.
pub fn pack_skill(name: ExtensionName, files: &Tree) -> Result<Packed> {
    let needs = needs::of(name.as_str(), files);
    let text = match files.get(manifest::FILE) {
        Some(written) => with_packages(&written.content, needs.packages)?,
        None => {
            let skill = SkillFile::read(files.get(SKILL_FILE).context("it has no SKILL.md")?, "");
            let manifest = Manifest {
                format: FORMAT,
                version: skill.version().unwrap_or(semver::Version::new(0, 0, 0)),
                description: skill.description,
                instance: Default::default(),
                capabilities: needs.capabilities,
                packages: needs.packages,
                settings: Default::default(),
                name,
            };
            toml::to_string(&manifest)?.into()
        }
    };
    let file = PackageFile::empty().with(&[(file::MANIFEST, &text), (file::FILES, &tree::pack(files)?)]);
    Ok(Packed { manifest: manifest::parse(&text).context("its cordon.toml")?, file, left_out: Vec::new() })
}

/// Adds the packages that were found to an author's manifest, unless that has its own list.
fn with_packages(written: &[u8], found: Packages) -> Result<Vec<u8>> {
    let text = files::decode_text(written).unwrap_or_default();
    let is_silent =
        text.parse::<toml::Table>().is_ok_and(|table| !table.is_empty() && !table.contains_key("packages"));
    match is_silent && !found.is_empty() {
        true => Ok(format!("{text}\n[packages]\n{}", toml::to_string(&found)?).into()),
        false => Ok(written.into()),
    }
}

/// Compilers drop WIT's doc comments, which are the descriptions of a plain component's tools.
fn wit_docs(folder: &Path) -> Result<Option<Vec<u8>>> {
    if !folder.is_dir() {
        return Ok(None);
    }
    let mut resolve = wit_parser::Resolve::default();
    let (package, _) =
        resolve.push_path(folder).with_context(|| format!("can't read the WIT in {}", folder.display()))?;
    Ok(Some(wit_parser::PackageMetadata::extract(&resolve, package).encode()?))
}
