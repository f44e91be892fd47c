//! Pinned toolchain packages, which are set up in Cordon's cache on first need.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use cordon_home::{Home, files};
use cordon_policy::text;

use crate::embedded;

const OLDEST_PYTHON: [u32; 2] = [3, 10];
const OLDEST_NODE: [u32; 2] = [20, 0];

/// Of what a package manager says when it fails.
const LAST_LINES: usize = 12;

/// Runs a long step, and may show that it is at work.
pub type Progress = fn(&str, &mut dyn FnMut() -> Result<()>) -> Result<()>;

pub struct Toolchains {
    folder: PathBuf,
    pub(crate) progress: Progress,
}

impl Toolchains {
    pub fn new(home: &Home, progress: Progress) -> Self {
        Self { folder: files::resolve(&home.cache.join("toolchains")), progress }
    }

    /// Gives the interpreter of an environment that has the packages which an SDK lists.
    pub(crate) fn python_for(&self, sdk: &str) -> Result<PathBuf> {
        let requirements = format!("sdk/{sdk}/requirements.txt");
        let works = |folder: &Path| folder.join("bin/python").exists();
        let folder = self.set_up(sdk, &embedded::key(&[&requirements]), works, |folder| {
            let remedy = "install Python 3.10 or newer, as with `sudo apt install python3-venv` or `brew install python`";
            require("python3", OLDEST_PYTHON, remedy)?;
            quietly(Command::new("python3").args(["-m", "venv"]).arg(folder), remedy)?;
            embedded::write(&folder.join("requirements.txt"), embedded::text(&requirements).as_bytes())?;
            let mut pip = Command::new(folder.join("bin/python"));
            pip.args(["-m", "pip", "install", "--quiet", "--only-binary=:all:", "-r", "requirements.txt"]);
            quietly(pip.current_dir(folder), "check that pip can reach its index, and try again")
        })?;
        Ok(folder.join("bin/python"))
    }

    /// Whether an earlier build has set up this SDK's toolchain, in any version.
    pub(crate) fn has(&self, sdk: &str) -> bool {
        self.versions(sdk).any(|folder| folder.join(".ready").exists())
    }

    /// Gives a copy of the JavaScript SDK with its packages.
    pub(crate) fn javascript(&self) -> Result<PathBuf> {
        let remedy = "install Node.js 20 or newer, with npm, from https://nodejs.org";
        require("node", OLDEST_NODE, remedy)?;
        self.set_up(
            "js",
            &embedded::key(&["sdk/js/"]),
            |folder| folder.join("build.mjs").exists() && folder.join("node_modules").exists(),
            |folder| {
                require("npm", [7, 0], remedy)?;
                embedded::unpack("sdk/js", folder)?;
                let mut npm = Command::new("npm");
                npm.args([
                    "ci",
                    "--omit=dev",
                    "--ignore-scripts",
                    "--no-audit",
                    "--no-fund",
                    "--loglevel=error",
                ]);
                quietly(npm.current_dir(folder), "check that npm can reach its registry, and try again")
            },
        )
    }

    /// What a download left half done is made again. Two builds at once take turns.
    fn set_up(
        &self,
        sdk: &str,
        key: &str,
        works: impl Fn(&Path) -> bool,
        install: impl Fn(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        files::create_private_folder(&self.folder)?;
        let (folder, turn) = (
            self.folder.join(format!("{sdk}-{key}")),
            File::create(self.folder.join(format!("{sdk}.lock")))?,
        );
        turn.lock()?;
        if !folder.join(".ready").exists() || !works(&folder) {
            self.versions(sdk).for_each(|other| drop(fs::remove_dir_all(other)));
            (self.progress)("setting up the toolchain, which happens once", &mut || install(&folder))
                .with_context(|| format!("can't set up the {sdk} toolchain"))?;
            embedded::write(&folder.join(".ready"), b"")?;
        }
        Ok(folder)
    }

    fn versions(&self, sdk: &str) -> impl Iterator<Item = PathBuf> {
        let start = format!("{sdk}-");
        files::entries(&self.folder)
            .filter(move |entry| entry.file_name().to_string_lossy().starts_with(&start))
            .map(|entry| entry.path())
    }
}

fn require(program: &str, oldest: [u32; 2], remedy: &str) -> Result<()> {
    let Ok(said) = Command::new(program).arg("--version").output() else {
        bail!("{program} is not installed\n  {remedy}")
    };
    let said = String::from_utf8_lossy(&said.stdout);
    let numbers = said.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse::<u32>().ok());
    ensure!(numbers.ge(oldest), "{program} is too old: {}\n  {remedy}", text::line(&said, 60));
    Ok(())
}

/// Shows nothing unless it fails.
pub(crate) fn quietly(command: &mut Command, remedy: &str) -> Result<()> {
    if let Err(said) = capture(command)? {
        let lines: Vec<&str> = said.lines().collect();
        bail!("{}\n  {remedy}", lines[lines.len().saturating_sub(LAST_LINES)..].join("\n"));
    }
    Ok(())
}

/// All that it printed, as an error if it failed.
pub(crate) fn capture(command: &mut Command) -> Result<Result<String, String>> {
    let ran = command
        .env("PYTHONDONTWRITEBYTECODE", "1")
        .env_remove("PYTHONPATH")
        .env_remove("PYTHONHOME")
        .stdin(Stdio::null())
        .output();
    let ran = ran.with_context(|| format!("can't run {}", command.get_program().display()))?;
    let said = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).trim().to_owned();
    Ok(match ran.status.success() {
        true => Ok(said),
        false if said.is_empty() => {
            Err(format!("{} ended with {}", command.get_program().display(), ran.status))
        }
        false => Err(said),
    })
}
