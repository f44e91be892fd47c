//! The files at the worktree's root that say what is measured, and how.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use cordon_git::Worktree;
use cordon_library as library;
use serde::{Deserialize, Serialize};

pub const SPEC: &str = "autoresearch.md";
pub const BENCHMARK: &str = "autoresearch.sh";
pub const CHECKS: &str = "autoresearch.checks.sh";
pub const LOG: &str = "autoresearch.jsonl";
pub const META: &str = "autoresearch.meta.json";

/// The runner's, and never committed.
pub const UNCOMMITTED: [&str; 2] = [LOG, META];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Minimize,
    Maximize,
}

impl Direction {
    /// By how much `new` is better.
    pub fn gain(self, old: f64, new: f64) -> f64 {
        if self == Self::Minimize { old - new } else { new - old }
    }
}

pub struct Harness {
    pub spec: String,
    pub direction: Direction,
    /// For a benchmark that prints none.
    pub unit: String,
    pub has_checks: bool,
}

pub fn is_in(folder: &Path) -> bool {
    [SPEC, BENCHMARK].iter().all(|name| folder.join(name).is_file())
}

impl Harness {
    /// Also makes the scripts executable.
    pub fn read(folder: &Path) -> Result<Self> {
        let spec = library::read_text(&folder.join(SPEC)).with_context(|| format!("can't read {SPEC}"))?;
        let has_checks = folder.join(CHECKS).symlink_metadata().is_ok();
        for name in [BENCHMARK].into_iter().chain(has_checks.then_some(CHECKS)) {
            let path = folder.join(name);
            let about = path.metadata().with_context(|| format!("can't read {name}"))?;
            let start =
                crate::files::read_start(&path, 1024).with_context(|| format!("can't read {name}"))?.0;
            ensure!(
                !start.contains("\r\n") && !start.starts_with('\u{feff}'),
                "{name} has Windows line endings or a byte order mark; save it without"
            );
            if about.permissions().mode() & 0o100 == 0 {
                fs::set_permissions(&path, Permissions::from_mode(about.permissions().mode() | 0o111))?;
            }
        }
        let unit = values(&spec, "unit").next().unwrap_or_default().into();
        Ok(Self { direction: direction(&spec)?, unit, spec, has_checks })
    }
}

/// The first word of each line such as `- unit: s`, with or without emphasis.
fn values<'a>(spec: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let bare = |text: &'a str| text.trim_matches(|c: char| c.is_whitespace() || "-*_`.,".contains(c));
    spec.lines().filter_map(move |line| {
        let (name, value) = line.split_once(':')?;
        bare(name).eq_ignore_ascii_case(key).then(|| bare(value).split_whitespace().next().map(bare))?
    })
}

fn direction(spec: &str) -> Result<Direction> {
    let mut given = values(spec, "direction").map(|word| match word.to_lowercase().as_str() {
        "minimize" | "minimise" => Some(Direction::Minimize),
        "maximize" | "maximise" => Some(Direction::Maximize),
        _ => None,
    });
    match given.next().flatten() {
        Some(first) if given.all(|other| other == Some(first)) => Ok(first),
        _ => bail!("{SPEC} needs one line that reads `- direction: minimize` or `- direction: maximize`"),
    }
}

/// The five files, and any other `autoresearch.*` that is committed, as they were before a try.
pub struct Seal(BTreeMap<String, Option<(u32, Vec<u8>)>>);

impl Seal {
    pub fn take(worktree: &Worktree) -> Result<Self> {
        let names = [SPEC, BENCHMARK, CHECKS, LOG, META]
            .map(String::from)
            .into_iter()
            .chain(worktree.tracked("autoresearch.*")?);
        Ok(Self(names.map(|name| (name.clone(), state(&worktree.folder().join(name)))).collect()))
    }

    pub fn broken(&self, folder: &Path) -> Option<&str> {
        self.0
            .iter()
            .find(|(name, before)| state(&folder.join(name)) != **before)
            .map(|(name, _)| name.as_str())
    }

    /// For what git wouldn't put back, such as a file that it was told to overlook.
    pub fn restore(&self, folder: &Path) -> Result<()> {
        for (name, before) in self.0.iter().filter(|(name, before)| state(&folder.join(name)) != **before) {
            let path = folder.join(name);
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
            if let Some((mode, bytes)) = before {
                fs::write(&path, bytes)
                    .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(*mode)))
                    .with_context(|| format!("can't restore {name}"))?;
            }
        }
        Ok(())
    }
}

fn state(path: &Path) -> Option<(u32, Vec<u8>)> {
    Some((
        path.symlink_metadata().ok()?.permissions().mode(),
        cordon_home::files::read_bounded(path, 256 << 20).unwrap_or_default(),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_direction_is_read_as_people_write_it() {
        for (spec, expected) in [
            ("# a\r\n- direction: minimize\r\n", Some(Direction::Minimize)),
            ("  * **Direction:** `Maximise` (more is better)", Some(Direction::Maximize)),
            ("- direction: minimize\n- direction: maximize", None),
            ("- direction: down", None),
            ("the direction: minimize", None),
        ] {
            assert_eq!(direction(spec).ok(), expected, "{spec}");
        }
    }
}
