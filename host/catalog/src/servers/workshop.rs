//! The folder in which a server is installed, and the user's own package managers that work in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use cordon_home::{Home, files};
use cordon_policy::{Capability, ExtensionName, text};

use crate::fetch::download::Download;
use crate::install::{BuildStep, Host};
use crate::lock::Lock;
use crate::origin::Origin;

/// A package manager that takes longer has hung.
const PATIENCE: Duration = Duration::from_secs(20 * 60);

const MAX_TEXT_FILE: u64 = 4 << 20;
const MAX_DOWNLOAD: u64 = 1 << 30;
const LAST_LINES: usize = 12;

/// Which versions of a server's dependencies are taken.
#[derive(Clone, Copy)]
pub enum Resolve<'a> {
    Newest,
    /// The newest that there were when the server was released.
    AsOfRelease,
    Locked(&'a Lock),
}

/// The version that would be installed is the one that is there already.
#[derive(Debug, thiserror::Error)]
#[error("it is up to date")]
pub struct Unchanged;

pub struct Workshop<'a> {
    pub home: &'a Home,
    pub host: &'a dyn Host,
    /// An empty folder for the server's files.
    pub tree: PathBuf,
    /// The caller's variables, which have their `PATH` and their registry's settings.
    pub environment: Option<&'a BTreeMap<String, String>>,
    pub resolve: Resolve<'a>,
    /// In an update, the version that is installed.
    pub installed: Option<&'a str>,
}

impl Workshop<'_> {
    pub(super) fn variable(&self, name: &str) -> Option<String> {
        match self.environment {
            Some(environment) => environment.get(name).cloned(),
            None => std::env::var(name).ok(),
        }
    }

    /// Looks where the caller's shell would.
    pub(super) fn find_program(&self, name: &str) -> Option<PathBuf> {
        let path = self.variable("PATH").unwrap_or_default();
        let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
        folders.map(|folder| folder.join(name)).find(|program| program.is_file())
    }

    /// Runs one of the user's own programs in the tree, and gives what it printed.
    pub(super) async fn run(&self, program: &Path, arguments: &[&str]) -> Result<String> {
        let name = program.file_name().unwrap_or_default().display();
        let mut command = tokio::process::Command::new(program);
        if let Some(environment) = self.environment {
            command.env_clear().envs(environment);
        }
        command.args(arguments).current_dir(&self.tree).env("NO_COLOR", "1").stdin(Stdio::null());
        let output = tokio::time::timeout(PATIENCE, command.kill_on_drop(true).output()).await;
        let output = output.with_context(|| format!("{name} did not finish in 20 minutes"))?;
        let output = output.with_context(|| format!("can't start {}", program.display()))?;
        if !output.status.success() {
            bail!("{name} failed:{}", last_lines(&String::from_utf8_lossy(&output.stderr)));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }

    /// Runs a command that may run the package's own code. It reaches the tree, the registries and `hosts`.
    pub(super) async fn run_contained(
        &self,
        command: &[&str],
        programs: Vec<PathBuf>,
        variables: Vec<(String, String)>,
        hosts: Vec<Capability>,
    ) -> Result<String> {
        let step = BuildStep {
            name: "install".parse::<ExtensionName>()?,
            tree: &self.tree,
            command: command.iter().map(|word| (*word).into()).collect(),
            grants: [vec![Capability::Packages], hosts].concat(),
            programs,
            variables,
        };
        self.host.build_contained(step).await
    }

    /// The path on the host of one of the server's files. A link that its build made may lead anywhere.
    pub(super) fn file(&self, path: &str) -> Result<PathBuf> {
        let found = self.tree.join(path).canonicalize().ok();
        let found = found.filter(|found| found.starts_with(files::resolve(&self.tree)) && found.is_file());
        found.with_context(|| format!("it has no file `{}`", text::line(path, 200)))
    }

    pub(super) fn read(&self, path: &str) -> Result<String> {
        files::decode_text(&files::read_bounded(&self.file(path)?, MAX_TEXT_FILE)?)
    }

    pub(super) async fn download(&self, file: &Origin) -> Result<Vec<u8>> {
        ensure!(!matches!(file, Origin::File(path) if path.is_relative()), "its path must be absolute");
        match Box::pin(crate::fetch::fetch(file, &Default::default(), MAX_DOWNLOAD, self.home)).await? {
            Download::Package(package) => Ok(package.file),
            Download::Files(_) => bail!("it is not a file"),
        }
    }

    /// An update ends here, before anything is downloaded, unless there is another version.
    pub(super) fn check_is_new(&self, version: &str) -> Result<()> {
        if self.installed == Some(version) { Err(Unchanged.into()) } else { Ok(()) }
    }
}

/// The end of what a package manager said, with each line indented.
fn last_lines(said: &str) -> String {
    let is_noise =
        |line: &&str| line.trim().is_empty() || line.starts_with("npm warn") || line.contains("complete log");
    // npm follows some errors with the whole of a command's help.
    let is_help = |line: &&str| line.starts_with("npm error Usage:");
    let lines: Vec<_> =
        said.lines().take_while(|line| !is_help(line)).filter(|line| !is_noise(line)).collect();
    let shown = lines.iter().skip(lines.len().saturating_sub(LAST_LINES));
    let shown: String = shown.map(|line| format!("\n    {}", text::line(line, 300))).collect();
    cordon_redaction::Redactor::default().redact(&shown)
}
