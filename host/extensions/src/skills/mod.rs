//! The installed skills: reviewing one before its install, and the folders that assistants load.

mod hints;
mod notes;
mod python;
mod relay;
mod run;
mod tool;
mod unpacked;
mod wheels;

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use cordon_policy::{ExtensionName, text};
use cordon_protocol::Error;
use cordon_protocol::skill::{Review, Severity, Skill};
use cordon_skills::folder::Generated;
use cordon_skills::render::{self, Launcher};
use cordon_skills::source::Folder;
use cordon_skills::tree::{self, Tree};
use cordon_skills::{SKILL_FILE, SkillFile, scan, shipped};

pub use self::notes::Notes;
pub use self::python::python_runner;
pub use self::relay::{Output, Relay};
pub(crate) use self::tool::listing;
use crate::component::{self, ComponentFile};
use crate::installed::InstalledExtension;
use crate::{Extensions, Result};

/// Shown when the scan stops an install.
const MAX_FINDINGS: usize = 10;

impl Extensions {
    /// `earlier` is the install that it would replace.
    pub(crate) fn review(
        &self,
        name: &ExtensionName,
        archive: &[u8],
        earlier: Option<&InstalledExtension>,
        skip_scan: bool,
    ) -> Result<(Skill, Review)> {
        let generated = self.folder_of(name.as_str());
        if shipped::names().any(|own| own == name.as_str()) || name.as_str().starts_with("cordon") {
            return Err(Error::conflict(format!(
                "`{name}` is the name of one of Cordon's own skills\n  choose another with --name"
            )));
        }
        if generated.is_taken() {
            let path = self.home.abbreviate(&self.home.skills().join(name.as_str()));
            return Err(Error::conflict(format!(
                "{path} exists and is not Cordon's\n  move it, or choose another name with --name"
            )));
        }
        let invalid = |error: anyhow::Error| Error::invalid(format!("can't install {name}: {error:#}"));
        let files = tree::unpack(archive).map_err(invalid)?;
        let skill_file = files.get(SKILL_FILE).context("its files have no SKILL.md").map_err(invalid)?;
        let findings = if skip_scan { Vec::new() } else { scan::scan(&files) };
        let stopping =
            findings.iter().filter(|finding| finding.severity == Severity::Stop).take(MAX_FINDINGS);
        let stopping: String = stopping.map(|finding| format!("\n  {finding}")).collect();
        if !stopping.is_empty() {
            return Err(Error::invalid(format!(
                "{name} has text that is hidden from you, or a disguised download:{stopping}\n  \
                 if you have read it and trust it, pass --yolo, which skips the scan and keeps the sandbox"
            )));
        }
        let skill = Skill {
            description: SkillFile::read(skill_file, "").description,
            tree: tree::digest(&tree::pack(&files)?),
            scripts: render::scripts(&files),
            installed_at: jiff::Timestamp::now(),
        };
        let launcher = self.launcher(None);
        let mut review = Review {
            findings,
            notes: render::render(name.as_str(), &files, Some(&launcher)).notes,
            diff: String::new(),
        };
        if let Some(old) = earlier.and_then(|earlier| self.files_of(earlier).ok()).filter(|old| *old != files)
        {
            let overrides = self.overrides(name.as_str())?;
            let outdated = overrides.keys().filter(|path| old.get(*path) != files.get(*path));
            review.notes.extend(outdated.map(|path| {
                format!("{path} has changed, and your own in customizations/ still takes its place")
            }));
            review.diff = cordon_skills::diff(&old, &files);
            let wanted =
                render::render(name.as_str(), &files.into_iter().chain(overrides).collect(), Some(&launcher));
            self.check_conflicts(name, generated.conflicts(&wanted.files))?;
        }
        Ok((skill, review))
    }

    fn check_conflicts(&self, name: &ExtensionName, conflicts: Vec<String>) -> Result<()> {
        let shown = |folder: PathBuf| self.home.abbreviate(&folder.join(name.as_str()));
        match conflicts.is_empty() {
            true => Ok(()),
            false => Err(Error::conflict(format!(
                "you edited {} in {}, and so does the new version\n  to keep yours, move it to {}; to take theirs, delete it",
                text::line(&conflicts.join(", "), 400),
                shown(self.home.skills()),
                shown(self.home.root.join("customizations/skills"))
            ))),
        }
    }

    /// Gives notes on what was set aside or could not be done. `program` is as in `SyncRequest`.
    pub fn sync_skills(&self, program: Option<String>) -> Result<Vec<String>> {
        let (installed, _syncing) = (self.installed()?.require_readable()?, self.syncing.lock());
        let (launcher, aside) = (self.launcher(program.clone()), self.home.state.join("replaced"));
        let usable =
            installed.extensions.values().filter(|own| own.record.wish.enabled && own.skill().is_some());
        let wanted: Vec<_> = shipped::names()
            .map(|name| (name, None))
            .chain(usable.map(|own| (own.name().as_str(), Some(own))))
            .collect();
        self.create_skills_folder()?;
        let write = |name: &str, extension: Option<&InstalledExtension>| {
            let (generated, overrides) = (self.folder_of(name), self.overrides(name)?);
            anyhow::ensure!(!generated.is_taken(), "a folder of yours has its name");
            let base = match extension {
                Some(extension) => extension.record.wish.digest.clone(),
                None => tree::digest(&tree::pack(&shipped::files(name))?),
            };
            let stamp = stamp_of(&base, &overrides)?;
            if program.is_none() && generated.has_stamp(&stamp) {
                return Ok(Vec::new());
            }
            let mut files =
                extension.map_or_else(|| Ok(shipped::files(name)), |extension| self.files_of(extension))?;
            files.extend(overrides);
            generated.write(&render::render(name, &files, extension.map(|_| &launcher)).files, stamp, &aside)
        };
        let mut done: Vec<_> = wanted
            .iter()
            .map(|(name, own)| (name.to_string(), write(name, own.map(AsRef::as_ref))))
            .collect();
        for name in
            self.generated_skills().into_iter().filter(|name| wanted.iter().all(|(own, _)| own != name))
        {
            done.push((name.clone(), self.folder_of(&name).remove(&aside)));
        }
        Generated::remove_unfinished(&self.home.skills());
        self.sweep_unpacked(
            &wanted.iter().filter_map(|(_, own)| Some(own.as_ref()?.name().as_str())).collect(),
        );
        let notes = |(name, done): (String, anyhow::Result<Vec<PathBuf>>)| match done {
            Ok(copies) => copies
                .iter()
                .map(|copy| {
                    format!("what you changed in the skill {name} is kept as {}", self.home.abbreviate(copy))
                })
                .collect(),
            Err(error) => vec![format!(
                "the folder of the skill {name} is not up to date: {error:#}; mend that, and run: cordon reload"
            )],
        };
        Ok(done.into_iter().flat_map(notes).collect())
    }

    /// Stubs hold this machine's paths, so the folder is kept out of a dotfiles repository.
    pub(crate) fn create_skills_folder(&self) -> anyhow::Result<()> {
        let (folder, ignore) = (self.home.skills(), self.home.skills().join(".gitignore"));
        fs::create_dir_all(&folder).with_context(|| format!("can't create {}", folder.display()))?;
        if ignore.exists() { Ok(()) } else { cordon_home::files::replace(&ignore, b"*\n", 0o644) }
    }

    /// The names of the folders that Cordon made, in order.
    pub fn generated_skills(&self) -> Vec<String> {
        Generated::names_in(&self.home.skills())
    }

    /// The name must be one of those.
    pub fn folder_of(&self, name: &str) -> Generated {
        Generated::at(self.home.skills().join(name))
    }

    /// A script finds its real files where their stubs are on the host, so a path means the same in both places.
    fn shown_folder(&self, name: &ExtensionName) -> PathBuf {
        cordon_home::files::resolve(&self.home.skills()).join(name.as_str())
    }

    fn launcher(&self, program: Option<String>) -> Launcher {
        let home = self.home.location.arguments().iter().map(|word| word.to_string_lossy().into()).collect();
        Launcher { program: program.unwrap_or_else(|| self.program.to_string_lossy().into()), home }
    }

    fn overrides(&self, name: &str) -> anyhow::Result<Tree> {
        Folder::read_own(&self.home.root.join("customizations/skills").join(name))
    }

    fn files_of(&self, extension: &InstalledExtension) -> anyhow::Result<Tree> {
        let read = || {
            let component = self.programs.read(&extension.record.wish.digest)?;
            tree::unpack(
                ComponentFile::parse(&component)?.custom(component::FILES)?.context("it has no files")?,
            )
        };
        read().map_err(|error| {
            anyhow::anyhow!("{error:#}\n  install it again with: {}", extension.install_line())
        })
    }
}

fn stamp_of(base: &str, overrides: &Tree) -> anyhow::Result<String> {
    Ok(tree::digest(
        &[cordon_protocol::PRODUCT.as_bytes(), base.as_bytes(), &tree::pack(overrides)?].concat(),
    ))
}
