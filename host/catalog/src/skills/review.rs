//! Checks a skill before its install, and prepares what the owner is shown.

use anyhow::Context;
use cordon_policy::{ExtensionName, text};
use cordon_protocol::plugin::MemberKind;
use cordon_protocol::skill::{Finding, Review, Severity, Skill};
use cordon_protocol::{Digest, Error, Result};
use cordon_skills::render::{self, render};
use cordon_skills::tree::{self, Tree};
use cordon_skills::{SKILL_FILE, SkillFile, scan};

use super::folders::SkillFolders;
use crate::extension::InstalledExtension;

/// How many findings are shown when the scan stops an install.
const MAX_FINDINGS: usize = 10;

impl SkillFolders {
    /// `earlier` is the install that it would replace.
    pub(crate) fn review(
        &self,
        name: &ExtensionName,
        archive: &[u8],
        earlier: Option<&InstalledExtension>,
        skip_scan: bool,
    ) -> Result<(Skill, Review)> {
        self.check_name_is_free(name.as_str())?;
        let invalid = |error: anyhow::Error| Error::invalid(format!("can't install {name}: {error:#}"));
        let files = tree::unpack(archive).map_err(invalid)?;
        let skill_file = files.get(SKILL_FILE).context("its files have no SKILL.md").map_err(invalid)?;
        let findings = if skip_scan { Vec::new() } else { scan::scan(&files) };
        check_findings(name, &findings)?;
        let skill = Skill {
            description: SkillFile::read(skill_file, "").description,
            tree: Digest::of(tree::pack(&files)?),
            scripts: render::scripts(&files),
            installed_at: jiff::Timestamp::now(),
        };
        let notes = render(name.as_str(), &files, Some(&self.launcher(None))).notes;
        let mut review = Review { findings, notes, diff: String::new() };
        if let Some(old) = earlier.and_then(|earlier| self.files_of(earlier).ok()).filter(|old| *old != files)
        {
            let overrides = self.overrides(name.as_str())?;
            let outdated = overrides.keys().filter(|path| old.get(*path) != files.get(*path));
            review.notes.extend(outdated.map(|path| {
                format!("{path} has changed, and your own in customizations/ still takes its place")
            }));
            review.diff = cordon_skills::diff(&old, &files);
            self.check_no_edit_is_lost(name.as_str(), &files.into_iter().chain(overrides).collect())?;
        }
        Ok((skill, review))
    }

    fn check_name_is_free(&self, name: &str) -> Result<()> {
        let home = &self.catalog.home;
        if name.starts_with("cordon") {
            return Err(Error::conflict(format!(
                "`{name}` would pass for one of Cordon's own skills\n  choose another with --name"
            )));
        }
        if let Some(plugin) = self.catalog.installed()?.plugin_with(MemberKind::Skill, name) {
            return Err(Error::conflict(format!(
                "`{name}` is part of the plugin {}\n  choose another name with --name",
                plugin.name()
            )));
        }
        if self.folder(name).is_taken() {
            return Err(Error::conflict(format!(
                "{} exists and is not Cordon's\n  move it, or choose another name with --name",
                home.abbreviate(&home.skills().join(name))
            )));
        }
        Ok(())
    }

    fn check_no_edit_is_lost(&self, name: &str, files: &Tree) -> Result<()> {
        let home = &self.catalog.home;
        let conflicts = self.folder(name).conflicts(&render(name, files, Some(&self.launcher(None))).files);
        if conflicts.is_empty() {
            return Ok(());
        }
        Err(Error::conflict(format!(
            "you edited {} in {}, and the new version changes that too\n  \
             to keep your edit, move the file to {}; to take the new version, delete the file",
            text::line(&conflicts.join(", "), 400),
            home.abbreviate(&home.skills().join(name)),
            home.abbreviate(&self.overrides_folder(name))
        )))
    }
}

pub(crate) fn check_findings(name: &ExtensionName, findings: &[Finding]) -> Result<()> {
    let stopping = findings.iter().filter(|finding| finding.severity == Severity::Stop).take(MAX_FINDINGS);
    let stopping: String = stopping.map(|finding| format!("\n  {finding}")).collect();
    if stopping.is_empty() {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{name} has text that is hidden from you, or a disguised download:{stopping}\n  \
         if you have read it and trust it, pass --yolo, which skips the scan and keeps the sandbox"
    )))
}
