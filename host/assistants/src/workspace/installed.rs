//! Finding the files behind a program on the host's `PATH`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use cordon_home::files;
use serde_json::Value;

use super::Program;

const MAX_MANIFEST: u64 = 1 << 20;

/// Version managers that put themselves on `PATH` under each program's name.
const MANAGERS: [&str; 3] = ["mise", "snap", "volta-shim"];

/// As npm packages name the container's system.
pub fn system() -> String {
    format!("linux-{}", if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" })
}

pub fn resolve(found: &Path) -> Result<PathBuf> {
    let file = found.canonicalize().with_context(|| format!("can't find {}", found.display()))?;
    if MANAGERS.iter().any(|manager| file.ends_with(manager)) { Err(unusable(found)) } else { Ok(file) }
}

pub fn unusable(found: &Path) -> anyhow::Error {
    anyhow!(
        "{} leads to no program that a Linux container can run\n  \
         put a link to the program itself earlier on PATH, or install it with npm",
        found.display()
    )
}

pub fn is_native(file: &Path) -> bool {
    starts_with(file, b"\x7fELF")
}

fn starts_with(file: &Path, bytes: &[u8]) -> bool {
    let mut start = vec![0; bytes.len()];
    File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == bytes
}

fn manifest(package: &Path) -> Value {
    let bytes = files::read_bounded(&package.join("package.json"), MAX_MANIFEST).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

/// The npm package that holds this file, if its name ends so.
pub fn package_of<'a>(file: &'a Path, name: &str) -> Option<&'a Path> {
    let is_named = |folder: &&Path| manifest(folder)["name"].as_str().is_some_and(|own| own.ends_with(name));
    file.ancestors().skip(1).find(is_named)
}

/// The file itself, or the first of these in other packages, which the package's launcher would start.
pub fn native(file: &Path, package: &str, programs: &[String]) -> Option<PathBuf> {
    if is_native(file) {
        return Some(file.into());
    }
    let folders = package_of(file, package)?.ancestors().map(|folder| folder.join("node_modules"));
    let places = folders.flat_map(|folder| programs.iter().map(move |program| folder.join(program)));
    places.filter_map(|place| place.canonicalize().ok()).find(|program| is_native(program))
}

impl Program {
    /// `root` is the file, or a folder that holds it.
    pub(super) fn new(name: &str, file: &Path, root: &Path) -> Self {
        Self { paths: vec![root.into()], links: vec![(name.into(), file.into())] }
    }

    /// A package's script, with what it imports and the host's `node`.
    pub(super) fn for_node(name: &str, script: &Path, package: &str) -> Option<Result<Self>> {
        let package = package_of(script, package).filter(|_| starts_with(script, b"#!/usr/bin/env node"))?;
        Some(node().map(|node| Self::new(name, script, with_dependencies(package)).with("node", &node)))
    }

    /// The system's own programs are left out: a container has them, or an image that has its own.
    pub(super) fn with(mut self, name: &str, file: &Path) -> Self {
        let Some(prefix) =
            file.ancestors().nth(2).filter(|prefix| !["/", "/usr"].map(Path::new).contains(prefix))
        else {
            return self;
        };
        // Conda and Homebrew link a program to libraries that they keep beside it.
        let libraries = prefix.join("lib");
        let is_own = |entry: std::fs::DirEntry| {
            entry.file_name().to_string_lossy().starts_with(&format!("lib{name}.so"))
        };
        if files::entries(&libraries).any(is_own) {
            self.paths.push(libraries);
        }
        self.paths.push(file.into());
        self.links.push((name.into(), file.into()));
        self
    }
}

/// A global npm install keeps them inside the package. Others put them beside it.
fn with_dependencies(package: &Path) -> &Path {
    let manifest = manifest(package);
    let mut names = manifest["dependencies"].as_object().into_iter().flat_map(|all| all.keys());
    let is_inside =
        |name| package.join("node_modules").join(name).symlink_metadata().is_ok_and(|it| it.is_dir());
    let is_store = |folder: &&Path| folder.ends_with("node_modules") || folder.ends_with(".pnpm");
    if names.all(is_inside) {
        package
    } else {
        package.ancestors().filter(is_store).last().unwrap_or(package)
    }
}

/// It is asked, because the one on `PATH` may be a version manager's stand-in.
fn node() -> Result<PathBuf> {
    let found = files::find_program("node").context("it needs `node`, which is not on PATH")?;
    let mut command = Command::new(&found);
    command
        .args(["--print", "process.execPath"])
        .current_dir("/")
        .env_remove("NODE_OPTIONS")
        .stdin(Stdio::null());
    let printed = command.output().with_context(|| format!("can't run {}", found.display()))?;
    ensure!(
        printed.status.success(),
        "{} fails: {}",
        found.display(),
        String::from_utf8_lossy(&printed.stderr)
    );
    let node = resolve(Path::new(String::from_utf8_lossy(&printed.stdout).trim_end()))?;
    // On macOS, the image's own has to do.
    Ok(if is_native(&node) { node } else { "/usr/bin/node".into() })
}
