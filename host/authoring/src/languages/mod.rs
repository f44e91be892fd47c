//! From the source in a folder to a component.

mod c;
mod rust;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow, bail};

use crate::toolchain::capture;
use crate::{Toolchains, embedded};

/// In a project, the folder that holds the SDK and what a build leaves. Git ignores it.
pub const OWN: &str = ".cordon";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Rust,
    JavaScript,
    TypeScript,
    Python,
    C,
}

/// The first that fits says what a project is written in. One that starts with a dot is a file's ending.
const SIGNS: [(&[&str], Language); 8] = [
    (&["Cargo.toml"], Language::Rust),
    (&["main.py"], Language::Python),
    (&["main.c"], Language::C),
    (&["package.json"], Language::JavaScript),
    (&["pyproject.toml"], Language::Python),
    (&[".c"], Language::C),
    (&[".ts", ".mts", ".js", ".mjs"], Language::JavaScript),
    (&[".py"], Language::Python),
];

impl Language {
    pub const ALL: [Self; 5] = [Self::Rust, Self::JavaScript, Self::TypeScript, Self::Python, Self::C];

    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::JavaScript => "js",
            Self::TypeScript => "ts",
            Self::Python => "python",
            Self::C => "c",
        }
    }

    /// TypeScript counts as JavaScript, since the two are built alike.
    pub fn of(project: &Path) -> Result<Self> {
        let entries =
            [project.to_owned(), project.join("src")].into_iter().flat_map(fs::read_dir).flatten().flatten();
        let names: Vec<String> = entries.map(|entry| entry.file_name().to_string_lossy().into()).collect();
        let is_there = |sign: &&str| {
            names.iter().any(|name| name == sign || sign.starts_with('.') && name.ends_with(sign))
        };
        match SIGNS.iter().find(|(signs, _)| signs.iter().any(is_there)) {
            Some((_, language)) => Ok(*language),
            None => bail!(
                "{} has no Cargo.toml, and no JavaScript, TypeScript, Python or C source\n  \
                 to pack a component that was built another way, pass --component FILE",
                project.display()
            ),
        }
    }

    /// Puts this version's SDK where the project's compiler and editor look for it.
    pub(crate) fn unpack_sdk(self, project: &Path) -> Result<()> {
        let own = project.join(OWN);
        embedded::write(&own.join(".gitignore"), b"*\n")?;
        match self {
            Self::Rust => embedded::unpack("wit", &own.join("wit"))
                .and(embedded::unpack("sdk/rust", &own.join("sdk/rust"))),
            Self::JavaScript | Self::TypeScript => embedded::unpack("sdk/js", &own.join("sdk")),
            Self::Python => embedded::unpack("sdk/python", &own.join("sdk")),
            Self::C => embedded::unpack("sdk/c", &own.join("sdk")),
        }
    }

    /// Gives the component's file.
    pub(crate) fn build(self, project: &Path, toolchains: &Toolchains) -> Result<PathBuf> {
        if self == Self::Rust {
            return rust::build(project);
        }
        self.unpack_sdk(project)?;
        let own = project.join(OWN);
        let (wit, work, built) = (own.join("wit"), own.join("build"), own.join("component.wasm"));
        embedded::unpack("sdk/wit", &wit)?;
        embedded::unpack("wit/0.1.1", &wit.join("deps/cordon"))?;
        fs::create_dir_all(&work)?;
        let drive = |interpreter: &OsStr, driver: PathBuf| {
            compile(
                Command::new(interpreter)
                    .arg(driver)
                    .args([project, &wit, &work, &built])
                    .current_dir(project),
                toolchains,
            )
        };
        match self {
            Self::C => c::build(project, &wit, &built, toolchains)?,
            Self::Python => drive(toolchains.python_for("python")?.as_ref(), own.join("sdk/build.py"))?,
            _ => drive("node".as_ref(), toolchains.javascript()?.join("build.mjs"))?,
        }
        Ok(built)
    }
}

/// What a failed compiler says is the error, and what a successful one says is a warning.
fn compile(compiler: &mut Command, toolchains: &Toolchains) -> Result<()> {
    let mut warnings = String::new();
    (toolchains.progress)("building", &mut || {
        warnings = capture(compiler)?.map_err(|said| anyhow!("the build failed:\n{said}"))?;
        Ok(())
    })?;
    if !warnings.is_empty() {
        eprintln!("{}", cordon_policy::text::printable(&warnings));
    }
    Ok(())
}
