//! Builds the CPython component in which a skill's Python scripts run. Its source is Cordon's own.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use cordon_home::{Home, files};

use crate::toolchain::quietly;
use crate::{Toolchains, embedded};

/// Whether it can be built with no download.
pub fn is_at_hand(toolchains: &Toolchains) -> bool {
    toolchains.has("python")
}

/// Builds nothing if it is there and whole. Two builds at once take turns.
pub fn build(home: &Home, toolchains: &Toolchains) -> Result<()> {
    let file = cordon_scripts::python_runner(home);
    let folder = file.parent().unwrap_or(&file);
    files::create_private_folder(folder)?;
    let turn = files::open_private(&folder.join("lock"))?;
    turn.lock()?;
    // The daemon installs wheels with its pip.
    let link = folder.join("toolchain");
    if !link.join("bin/python").exists() {
        let python = toolchains.python_for("python")?;
        let _ = fs::remove_file(&link);
        std::os::unix::fs::symlink(python.ancestors().nth(2).unwrap_or(&python), &link)?;
    }
    if is_whole(&file) {
        return Ok(());
    }
    remove_earlier(folder);
    let (python, source) = (toolchains.python_for("python")?, folder.join("source"));
    embedded::unpack("guests/python-runner", &source)?;
    let mut componentize = Command::new(python.with_file_name("componentize-py"));
    componentize.args([
        "-d",
        "wit",
        "-w",
        "runner",
        "componentize",
        "runner",
        "-p",
        ".",
        "-o",
        "runner.wasm",
    ]);
    let built = (toolchains.progress)("building Python for WASM, which happens once", &mut || {
        quietly(componentize.current_dir(&source), "try again with: cordon reload")?;
        files::replace(&file, &fs::read(source.join("runner.wasm"))?, 0o600)
    });
    fs::remove_dir_all(source)?;
    built
}

fn is_whole(component: &Path) -> bool {
    let Ok(bytes) = fs::read(component) else { return false };
    wasmparser::Parser::new(0).parse_all(&bytes).all(|part| part.is_ok())
}

/// Each version of Cordon has a component of its own, with its compiled code beside it.
fn remove_earlier(folder: &Path) {
    files::remove_unfinished(folder);
    for entry in files::entries(folder) {
        if entry.path().extension().is_some_and(|end| end == "wasm" || end == "cwasm") {
            let _ = fs::remove_file(entry.path());
        }
    }
}
