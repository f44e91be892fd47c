//! Builds the CPython component in which a skill's Python scripts run. Its source is Cordon's own.

use std::process::Command;

use anyhow::Result;
use cordon_home::{Home, files};

use crate::toolchain::quietly;
use crate::{Toolchains, embedded};

/// Whether it can be built with no download.
pub fn is_at_hand(toolchains: &Toolchains) -> bool {
    toolchains.has("python")
}

/// Does nothing if it is there.
pub fn build(home: &Home, toolchains: &Toolchains) -> Result<()> {
    let file = cordon_extensions::python_runner(home);
    // The daemon installs wheels with its pip.
    let link = file.with_file_name("toolchain");
    if !link.join("bin/python").exists() {
        let python = toolchains.python_for("python")?;
        files::create_private_folder(link.parent().unwrap_or(&link))?;
        let _ = std::fs::remove_file(&link);
        std::os::unix::fs::symlink(python.ancestors().nth(2).unwrap_or(&python), &link)?;
    }
    if file.exists() {
        return Ok(());
    }
    let (python, source) =
        (toolchains.python_for("python")?, file.with_extension(std::process::id().to_string()));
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
        files::replace(&file, &std::fs::read(source.join("runner.wasm"))?, 0o600)
    });
    std::fs::remove_dir_all(source)?;
    built
}
