//! `pip install` for a skill on a machine with no container. The host's pip only unpacks wheels, into a folder that the
//! skill can't write. It gets nothing but names and versions, since a URL or a path would have it build a stranger's
//! source, and so dependencies are followed here.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use cordon_home::files;
use cordon_policy::{Capability, Limit, Refusal, text};
use cordon_store::Identity;
use regex::Regex;

use super::python_runner;
use crate::Extensions;
use crate::installed::InstalledExtension;

const MAX_PACKAGES: usize = 200;

/// Among the packages, the list of those that were asked for.
const WANTED: &str = "requirements.txt";

/// They change nothing here.
const IGNORED: [&str; 6] = ["-q", "--quiet", "-U", "--upgrade", "--user", "--break-system-packages"];

/// A name, extras, versions and a marker.
static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"^([A-Za-z0-9][A-Za-z0-9._-]*) *(?:\[[A-Za-z0-9,_ -]*\])? *\(?((?:[<>=!~][<>=!~A-Za-z0-9.*+, ]*)?)\)? *(;[A-Za-z0-9_<>=!~.()'" -]*)?$"#;
    Regex::new(pattern).expect("it is a valid pattern")
});

/// The words after `pip install`, if the command is that.
pub fn asked_for(command: &[String]) -> Option<&[String]> {
    match command.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["pip" | "pip3", "install", ..] => Some(&command[2..]),
        ["python" | "python3", "-m", "pip", "install", ..] => Some(&command[4..]),
        _ => None,
    }
}

/// Gives the package's name as indexes know it, and the line for pip.
fn requirement(written: &str) -> Result<(String, String)> {
    let is_archive = |name: &str| {
        [".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".tbz", ".xz", ".txz", ".lz", ".tlz", ".lzma"]
            .iter()
            .any(|end| name.to_lowercase().ends_with(end))
    };
    let parts = REQUIREMENT
        .captures(written.trim())
        .filter(|parts| !is_archive(&parts[1]) && !is_archive(parts[2].trim()));
    let parts = parts.with_context(|| {
        format!(
            "with no container, only packages' names and versions can be installed, and not `{}`",
            text::line(written, 100)
        )
    })?;
    let marker = parts.get(3).map_or("", |marker| marker.as_str());
    Ok((parts[1].to_lowercase().replace(['_', '.'], "-"), format!("{}{}{marker}", &parts[1], &parts[2])))
}

impl Extensions {
    pub(crate) fn packages_of(&self, identity: &Identity) -> PathBuf {
        self.home_of(identity).with_added_extension("packages")
    }

    /// Gives the names of what was installed. If it fails, the packages are as they were.
    pub(super) async fn install_wheels(
        &self,
        extension: &InstalledExtension,
        words: &[String],
    ) -> Result<String> {
        let (name, limits) = (extension.name(), &extension.record.wish.limits);
        ensure!(
            extension.grants.contains(&Capability::Packages),
            "{name} may not download packages\n  allow it with: cordon ext grant {name} packages"
        );
        let (mut waiting, mut known) = (self.requirements(extension, words)?, BTreeSet::new());
        let (packages, python) = (
            self.packages_of(&extension.record.identity),
            python_runner(&self.home).with_file_name("toolchain/bin/python"),
        );
        // Beside its place, so that it can be moved there. No package's name is a file in it.
        let _one_at_a_time = self.installing_wheels.lock().await;
        let scratch = cordon_container::Scratch(packages.with_added_extension("new"));
        let new = scratch.0.join(".site");
        let _ = cordon_container::remove_tree(&scratch.0);
        files::create_private_folder(&new)?;
        // The whole is made anew, with what was asked for earlier.
        let earlier = fs::read_to_string(packages.join(WANTED)).unwrap_or_default();
        let earlier: Vec<_> = earlier
            .lines()
            .flat_map(requirement)
            .filter(|(old, _)| waiting.iter().all(|(new, _)| new != old))
            .collect();
        waiting.extend(earlier);
        fs::write(new.join(WANTED), waiting.iter().map(|(_, line)| format!("{line}\n")).collect::<String>())?;
        while !waiting.is_empty() {
            known.extend(waiting.iter().map(|(_, line)| line.clone()));
            ensure!(known.len() <= MAX_PACKAGES, "that needs more than {MAX_PACKAGES} packages");
            let mut pip = tokio::process::Command::new(&python);
            pip.args([
                "-I",
                "-m",
                "pip",
                "install",
                "--quiet",
                "--no-input",
                "--no-deps",
                "--no-compile",
                "--only-binary=:all:",
                "--target",
            ]);
            pip.arg(&new)
                .args(waiting.iter().map(|(_, line)| line))
                .current_dir(&scratch.0)
                .stdin(Stdio::null())
                .kill_on_drop(true);
            let ran = tokio::time::timeout(limits.duration(Limit::Time), pip.output())
                .await
                .context("pip took too long")?;
            let ran = ran.context("can't run pip\n  set it up again with: cordon reload")?;
            if !ran.status.success() {
                let said = String::from_utf8_lossy(&ran.stderr);
                let errors: Vec<_> = said
                    .lines()
                    .filter(|line| line.starts_with("ERROR"))
                    .map(|line| text::line(line, 300))
                    .collect();
                bail!("{}\n  check the name; a package with no wheel needs a container", errors.join("\n"));
            }
            let most = limits.get(Limit::Home);
            ensure!(
                cordon_container::size_of(&new, most) <= most,
                Refusal::over_limit(name, "install more packages", Limit::Home, limits)
            );
            let (present, needed) = read_metadata(&new)?;
            waiting = needed
                .into_iter()
                .filter(|(name, line)| !present.contains(name) && !known.contains(line))
                .collect();
        }
        let installed = read_metadata(&new)?.0;
        let _ = fs::rename(&packages, scratch.0.join(".old"));
        fs::rename(&new, &packages).context("can't keep the packages")?;
        Ok(crate::change::words(installed))
    }

    fn requirements(
        &self,
        extension: &InstalledExtension,
        words: &[String],
    ) -> Result<Vec<(String, String)>> {
        let (mut lines, mut words) =
            (Vec::new(), words.iter().filter(|word| !IGNORED.contains(&word.as_str())));
        while let Some(word) = words.next() {
            if word != "-r" && word != "--requirement" {
                lines.push(word.clone());
                continue;
            }
            let named = Path::new(words.next().context("-r needs a file")?);
            let own =
                named.strip_prefix(self.shown_folder(extension.name())).unwrap_or(named).to_string_lossy();
            let own = own.trim_start_matches("./");
            let read = || {
                anyhow::Ok(
                    cordon_skills::tree::check_path(own)
                        .and_then(|()| Ok(fs::read_to_string(self.unpacked(extension)?.join(own))?))?,
                )
            };
            let listed = read().context("with no container, -r takes only one of the skill's own files")?;
            lines.extend(
                listed
                    .lines()
                    .filter_map(|line| line.split('#').next())
                    .filter(|line| !line.trim().is_empty())
                    .map(Into::into),
            );
        }
        ensure!(!lines.is_empty(), "name a package to install");
        lines.iter().map(|line| requirement(line)).collect()
    }
}

/// The names of the packages in a folder, and what they need without their extras.
fn read_metadata(folder: &Path) -> Result<(BTreeSet<String>, Vec<(String, String)>)> {
    let (mut present, mut needed) = (BTreeSet::new(), Vec::new());
    for entry in fs::read_dir(folder)?
        .flatten()
        .filter(|entry| entry.path().extension().is_some_and(|end| end == "dist-info"))
    {
        let metadata = String::from_utf8_lossy(&fs::read(entry.path().join("METADATA"))?).into_owned();
        for (key, value) in
            metadata.lines().take_while(|line| !line.is_empty()).filter_map(|line| line.split_once(": "))
        {
            match key {
                "Name" => drop(present.insert(requirement(value)?.0)),
                "Requires-Dist"
                    if !value.split_once(';').is_some_and(|(_, marker)| marker.contains("extra")) =>
                {
                    needed.push(requirement(value)?)
                }
                _ => {}
            }
        }
    }
    Ok((present, needed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pip_gets_only_names_and_versions() {
        for (written, expected) in [
            ("pypdf", Some("pypdf")),
            ("PyYAML >=6, <7", Some("PyYAML>=6, <7")),
            ("a[b] (>=1.0) ; python_version < '3.11'", Some("a>=1.0; python_version < '3.11'")),
            ("a @ https://example.com/a.tar.gz", None),
            ("git+https://example.com/a", None),
            ("./a", None),
            ("a.tar.gz", None),
            ("--no-binary=a", None),
            ("a\n--index-url=x", None),
        ] {
            assert_eq!(requirement(written).ok().map(|(_, line)| line).as_deref(), expected, "{written}");
        }
    }
}
