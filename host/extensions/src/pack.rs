//! Packs a component with its manifest, or a skill as a component. Nothing is built or run.

use std::path::Path;

use anyhow::{Context, Result, bail};
use cordon_home::files;
use cordon_policy::ExtensionName;
use cordon_protocol::manifest::{FORMAT, Manifest};
use cordon_skills::source::Folder;
use cordon_skills::tree::{self, Tree};
use cordon_skills::{SKILL_FILE, SkillFile, render};

use crate::component::{self, ComponentFile};
use crate::manifest;

pub struct Packed {
    pub manifest: Manifest,
    pub component: Vec<u8>,
}

/// A skill with tools or hooks has its `SKILL.md` in `skill/` instead.
pub fn is_plain_skill(folder: &Path) -> bool {
    folder.join(SKILL_FILE).exists() && !folder.join("Cargo.toml").exists()
}

pub fn pack_skill_folder(folder: &Path) -> Result<Packed> {
    let mut files = Folder::read_own(folder)?;
    // Earlier builds.
    files.retain(|path, _| path.contains('/') || !path.ends_with(".wasm") && !path.ends_with(".wasm.sig"));
    let top = files::resolve(&std::path::absolute(folder)?);
    let name =
        SkillFile::read(&files[SKILL_FILE], &top.file_name().unwrap_or_default().to_string_lossy()).name;
    pack_skill(name.parse()?, &files)
}

fn unreadable(file: &Path) -> String {
    format!("can't use {}", file.display())
}

/// Also as it is written.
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
    let mut sections = vec![(component::MANIFEST, text.as_slice())];
    sections.extend(docs.as_deref().map(|docs| (component::WIT_DOCS, docs)));
    let skill = Some(Folder::read_own(&folder.join("skill"))?).filter(|files| files.contains_key(SKILL_FILE));
    let skill = skill.as_ref().map(tree::pack).transpose()?;
    sections.extend(skill.as_deref().map(|skill| (component::FILES, skill)));
    let component = ComponentFile::parse(&bytes).with_context(|| unreadable(built))?.with(&sections);
    Ok(Packed { manifest, component })
}

/// One that was packed earlier.
pub fn read_packed(file: &Path) -> Result<Packed> {
    let read = || {
        let component = std::fs::read(file)?;
        let text = ComponentFile::parse(&component)?.custom(component::MANIFEST)?;
        let manifest = manifest::parse(
            text.context("it has no manifest\n  give it one with: cordon ext build --component")?,
        )?;
        anyhow::Ok(Packed { manifest, component })
    };
    read().with_context(|| unreadable(file))
}

/// A component with no code. The same files always give the same one. Its manifest is the skill's own, if it has one.
pub fn pack_skill(name: ExtensionName, files: &Tree) -> Result<Packed> {
    let text = match files.get(manifest::FILE) {
        Some(own) => own.content.clone(),
        None => {
            let skill = SkillFile::read(files.get(SKILL_FILE).context("it has no SKILL.md")?, "");
            let reading = ("read:project".parse()?, "for its scripts to work on your files".into());
            let manifest = Manifest {
                format: FORMAT,
                version: skill.version().unwrap_or(semver::Version::new(0, 0, 0)),
                description: skill.description,
                instance: Default::default(),
                capabilities: (!render::scripts(files).is_empty()).then_some(reading).into_iter().collect(),
                settings: Default::default(),
                name,
            };
            toml::to_string(&manifest)?.into()
        }
    };
    let component =
        ComponentFile::empty().with(&[(component::MANIFEST, &text), (component::FILES, &tree::pack(files)?)]);
    Ok(Packed { manifest: manifest::parse(&text).context("its cordon.toml")?, component })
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
