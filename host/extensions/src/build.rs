//! `cordon ext build`: builds the author's own source, and packs it with its manifest.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use cordon_home::files;
use cordon_policy::ExtensionName;
use cordon_protocol::manifest::{FORMAT, Manifest};
use cordon_skills::source::Folder;
use cordon_skills::tree::{self, Tree};
use cordon_skills::{SKILL_FILE, SkillFile, render};
use serde::Deserialize;

use crate::component::{self, ComponentFile};
use crate::manifest;

const TARGET: &str = "wasm32-wasip2";

pub struct Packed {
    pub manifest: Manifest,
    pub component: Vec<u8>,
}

/// Packs the folder's manifest with `built`, or else with what its source builds to.
pub fn pack(folder: &Path, built: Option<&Path>) -> Result<Packed> {
    if built.is_none() && folder.join(SKILL_FILE).exists() && !folder.join("Cargo.toml").exists() {
        let mut files = Folder::read_own(folder)?;
        // Earlier builds.
        files.retain(|path, _| path.contains('/') || !path.ends_with(".wasm"));
        let top = files::resolve(&std::path::absolute(folder)?);
        let name =
            SkillFile::read(&files[SKILL_FILE], &top.file_name().unwrap_or_default().to_string_lossy()).name;
        return pack_skill(name.parse()?, &files);
    }
    let manifest_file = folder.join(manifest::FILE);
    if !manifest_file.exists() {
        bail!(
            "{} has no {}\n  write one with `format = 1`, a `name` and a `version`",
            folder.display(),
            manifest::FILE
        );
    }
    let unreadable = |file: &Path| format!("can't use {}", file.display());
    let text = files::read_bounded(&manifest_file, manifest::MAX_SIZE)
        .with_context(|| unreadable(&manifest_file))?;
    let manifest = manifest::parse(&text).with_context(|| unreadable(&manifest_file))?;

    let built = built.map_or_else(|| build_rust(folder), |built| Ok(built.into()))?;
    let bytes = std::fs::read(&built).with_context(|| unreadable(&built))?;
    let docs = wit_docs(&folder.join("wit"))?;
    let mut sections = vec![(component::MANIFEST, text.as_slice())];
    sections.extend(docs.as_deref().map(|docs| (component::WIT_DOCS, docs)));
    let skill = Some(Folder::read_own(&folder.join("skill"))?).filter(|files| files.contains_key(SKILL_FILE));
    let skill = skill.as_ref().map(tree::pack).transpose()?;
    sections.extend(skill.as_deref().map(|skill| (component::FILES, skill)));
    let component = ComponentFile::parse(&bytes).with_context(|| unreadable(&built))?.with(&sections);
    Ok(Packed { manifest, component })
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

/// The part of one of cargo's messages that says what it made.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

fn build_rust(folder: &Path) -> Result<PathBuf> {
    let Ok(cargo_manifest) = folder.join("Cargo.toml").canonicalize() else {
        bail!(
            "{} has no Cargo.toml\n  to pack a component that was built another way, pass --component FILE",
            folder.display()
        );
    };
    let libraries = Command::new("rustc")
        .args(["--print", "target-libdir", "--target", TARGET])
        .current_dir(folder)
        .output();
    let libraries = libraries.context("can't run rustc\n  install Rust from https://rustup.rs")?;
    if !Path::new(String::from_utf8_lossy(&libraries.stdout).trim()).is_dir() {
        bail!("Rust's {TARGET} target is not installed\n  install it with: rustup target add {TARGET}");
    }
    let mut cargo = Command::new("cargo")
        .args(["build", "--release", "--target", TARGET, "--message-format", "json-render-diagnostics"])
        .current_dir(folder)
        .stdout(Stdio::piped())
        .spawn()
        .context("can't run cargo")?;
    let mut made = None;
    for line in BufReader::new(cargo.stdout.take().expect("it was piped")).lines() {
        let Ok(artifact) = serde_json::from_str::<Artifact>(&line?) else { continue };
        if artifact.manifest_path.canonicalize().is_ok_and(|path| path == cargo_manifest) {
            made = artifact
                .filenames
                .into_iter()
                .find(|file| file.extension().is_some_and(|end| end == "wasm"))
                .or(made);
        }
    }
    if !cargo.wait()?.success() {
        bail!("the build failed; cargo's messages are above");
    }
    made.context("cargo made no .wasm file\n  add this to Cargo.toml: [lib] crate-type = [\"cdylib\"]")
}
