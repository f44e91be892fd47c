//! The generated folders of a plugin: one in `plugins/` for the whole of it, and one in `skills/` for each of its skills.

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use cordon_policy::ExtensionName;
use cordon_protocol::Digest;
use cordon_protocol::plugin::{MemberKind, Plugin};
use cordon_protocol::skill::Review;
use cordon_skills::folder::Generated;
use cordon_skills::plugin::render::Copies;
use cordon_skills::render::{Launcher, Rendered};
use cordon_skills::scan;
use cordon_skills::tree::Tree;

use super::folders::{SkillFolders, Written, version_of};
use super::review::check_findings;
use crate::extension::InstalledExtension;

impl SkillFolders {
    /// Writes its folders, and gives the outcome for the whole copy, and for each skill by name.
    pub(super) fn write_plugin(
        &self,
        extension: &InstalledExtension,
        plugin: &Plugin,
        program: Option<&str>,
    ) -> (Written, Vec<(String, Written)>) {
        let name = extension.name().as_str();
        let is_pre_approved = extension.prompts_for().next().is_none();
        let state = Digest::of(format!("{:?}", (extension.digest(), plugin.renames(), is_pre_approved)));
        let root = self.plugin_folder(name);
        let launcher = self.launcher(program);
        let files = OnceCell::new();
        let write = |folder: Generated,
                     overrides: Tree,
                     render: &dyn Fn(Copies, Tree) -> Rendered|
         -> Result<Vec<PathBuf>> {
            ensure!(!folder.is_taken(), "a folder of yours has its name");
            let version = version_of(state, &overrides)?;
            if program.is_none() && folder.has_stamp(version) {
                return Ok(Vec::new());
            }
            let files = files
                .get_or_init(|| self.files_of(extension))
                .as_ref()
                .map_err(|error| anyhow::anyhow!("{error:#}"))?;
            let root = &root.to_string_lossy();
            let copies =
                Copies { extension: name, plugin, files, root, launcher: &launcher, is_pre_approved };
            folder.write(&render(copies, overrides).files, version, &self.set_aside_folder())
        };
        let whole = write(Generated::at(root.clone()), Tree::new(), &|copies, _| copies.whole());
        let skills = plugin.members_of(MemberKind::Skill).map(|skill| {
            let written = self.overrides(&skill.name).and_then(|overrides| {
                write(self.folder(&skill.name), overrides, &|copies, overrides| {
                    copies.skill(skill, overrides)
                })
            });
            (skill.name.clone(), written)
        });
        (whole, skills.collect())
    }

    /// `earlier` is the install that it would replace.
    pub(crate) fn review_plugin(
        &self,
        name: &ExtensionName,
        plugin: &Plugin,
        files: &Tree,
        earlier: Option<&InstalledExtension>,
        skip_scan: bool,
    ) -> cordon_protocol::Result<Review> {
        let findings = if skip_scan { Vec::new() } else { scan::scan(files) };
        check_findings(name, &findings)?;
        let launcher: Launcher = self.launcher(None);
        let copies = Copies {
            extension: name.as_str(),
            plugin,
            files,
            root: "",
            launcher: &launcher,
            is_pre_approved: true,
        };
        let of_skills =
            plugin.members_of(MemberKind::Skill).flat_map(|skill| copies.skill(skill, Tree::new()).notes);
        let notes = of_skills.chain(copies.whole().notes).collect();
        let old = earlier.and_then(|earlier| self.files_of(earlier).ok());
        Ok(Review {
            findings,
            notes,
            diff: old.map(|old| cordon_skills::diff(&old, files)).unwrap_or_default(),
        })
    }
}
