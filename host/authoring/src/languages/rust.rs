use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::{Language, OWN};

const TARGET: &str = "wasm32-wasip2";

/// The part of one of cargo's messages that says what it made.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

pub fn build(folder: &Path) -> Result<PathBuf> {
    let cargo_manifest = folder.join("Cargo.toml").canonicalize()?;
    // A project may have the SDK from elsewhere, or use none.
    if std::fs::read_to_string(&cargo_manifest)?.contains(&format!("{OWN}/sdk")) {
        Language::Rust.unpack_sdk(folder)?;
    }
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
