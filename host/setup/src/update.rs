//! Reinstalling from the newest release in the git repository that Cordon was installed from.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cordon_policy::text;
use semver::Version;

/// An install by `cargo install`.
pub struct Origin {
    root: PathBuf,
    pub repository: String,
}

pub struct Release {
    pub tag: String,
    pub version: Version,
}

impl Origin {
    /// Reads the origin from cargo's record beside the program: a git URL, or a clone, whose remote then counts.
    pub fn of(program: &Path) -> Option<Self> {
        let root = program.parent().filter(|folder| folder.ends_with("bin"))?.parent()?;
        let record: toml::Table = std::fs::read_to_string(root.join(".crates.toml")).ok()?.parse().ok()?;
        let package = record.get("v1")?.as_table()?.keys().find(|package| package.starts_with("cordon "))?;
        let source = package.split_once('(')?.1.strip_suffix(')')?;
        let repository = match source.split_once('+')? {
            ("git", url) => url.split(['?', '#']).next()?.into(),
            ("path", url) => remote_of(&url::Url::parse(url).ok()?.to_file_path().ok()?)?,
            _ => return None,
        };
        Some(Self { root: root.into(), repository })
    }

    /// The highest tag of the form `v1.2.3` or `1.2.3`.
    pub fn newest(&self) -> Result<Option<Release>> {
        let listed = git(Command::new("git").args(["ls-remote", "--tags", "--refs", "--", &self.repository]))
            .with_context(|| format!("can't list the releases at {}", self.repository))?;
        let release = |line: &str| {
            let tag = line.split_once("refs/tags/")?.1;
            let version = Version::parse(tag.strip_prefix('v').unwrap_or(tag)).ok()?;
            version.pre.is_empty().then(|| Release { tag: tag.into(), version })
        };
        Ok(listed.lines().filter_map(release).max_by(|a, b| a.version.cmp(&b.version)))
    }

    /// Cargo replaces the programs only once the build has succeeded.
    pub fn install(&self, release: &Release) -> Result<()> {
        let mut cargo = Command::new("cargo");
        cargo.args(["install", "--locked", "--force", "--git", &self.repository, "--tag", &release.tag]);
        cargo.arg("--root").arg(&self.root).arg("cordon").stdin(Stdio::null());
        // Git has just shown that it can sign in there, as cargo's own client may not.
        cargo.env("CARGO_NET_GIT_FETCH_WITH_CLI", "true");
        let status = cargo.status().context("can't run cargo\n  install Rust from https://rustup.rs")?;
        ensure!(status.success(), "{} could not be built; the installed version is as it was", release.tag);
        Ok(())
    }
}

impl Release {
    pub fn is_major_step_from(&self, current: &Version) -> bool {
        self.version.major > current.major
    }
}

/// A clone's remote as a URL, which is all that cargo takes.
fn remote_of(clone: &Path) -> Option<String> {
    let remote = git(Command::new("git").arg("-C").arg(clone).args(["remote", "get-url", "origin"])).ok()?;
    let remote = remote.trim();
    match remote.split_once(':') {
        _ if remote.contains("://") => Some(remote.into()),
        Some((host, path)) if !host.contains('/') => {
            Some(format!("ssh://{host}/{}", path.trim_start_matches('/')))
        }
        _ => url::Url::from_file_path(remote).ok().map(Into::into),
    }
}

fn git(command: &mut Command) -> Result<String> {
    let output =
        command.stdin(Stdio::null()).env("GIT_TERMINAL_PROMPT", "0").output().context("can't run git")?;
    ensure!(output.status.success(), "{}", text::line(&String::from_utf8_lossy(&output.stderr), 300));
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
