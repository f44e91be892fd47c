//! Names a plugin's skills, commands and agents. Claude Code puts the plugin's name before each, and the others can't.

use cordon_policy::{ExtensionName, text};
use cordon_protocol::Result;
use cordon_protocol::install::Staged;
use cordon_protocol::plugin::{Member, MemberKind, Plugin};
use cordon_skills::slug;

use super::installer::Installer;
use crate::installed_set::InstalledSet;

/// The assistants' own commands and agents, and words that say nothing without the plugin's name.
#[rustfmt::skip]
const RESERVED: &[&str] = &[
    "access", "add", "agents", "batch", "bug", "build", "cancel", "clear", "compact", "config", "configure", "context", "copy", "cost",
    "debug", "diff", "doctor", "exit", "explore", "export", "feedback", "fork", "general", "general-purpose", "help", "hooks", "init",
    "install", "list", "login", "logout", "loop", "mcp", "memory", "model", "new", "permissions", "plan", "plugin", "quit", "reload",
    "remove", "rename", "resume", "review", "rewind", "run", "security-review", "settings", "setup", "share", "simplify", "skills",
    "start", "status", "stop", "tasks", "theme", "undo", "update", "usage",
];

impl Installer {
    /// Each member keeps the name that it has, or else gets its plain one if that is free. It waits for the disk.
    pub(super) fn name_members(
        &self,
        set: &InstalledSet,
        extension: &ExtensionName,
        members: Vec<Member>,
        beside: &[Staged],
        plugin: &mut Plugin,
    ) -> Result<()> {
        let earlier = set.extensions.get(extension).and_then(|earlier| earlier.plugin());
        let earlier = earlier.map_or(&[][..], |earlier| &earlier.members);
        let staged: Vec<&Member> = beside
            .iter()
            .flat_map(|other| &other.extension.plugin)
            .flat_map(|other| &other.members)
            .collect();
        let users_own = self.host.users_own()?;
        for member in members {
            let Member { kind, name: plain, .. } = &member;
            let known = earlier.iter().find(|old| (old.kind, &old.own_name) == (*kind, &member.own_name));
            let is_near = |name: &str| {
                let mut near = plugin.members.iter().chain(staged.iter().copied());
                near.any(|other| other.name == name && other.kind.shares_names_with(*kind))
            };
            let is_users = |name: &str| {
                users_own.iter().any(|(own, named)| named == name && own.shares_names_with(*kind))
            };
            let mut chosen = known.map(|old| old.name.clone()).filter(|name| !is_near(name));
            let whole = slug(&format!("{extension}-{plain}"));
            for name in [
                plain.clone(),
                whole.clone(),
                slug(&format!("{whole}-{}", kind.plural().trim_end_matches('s'))),
            ] {
                if chosen.is_none()
                    && !is_near(&name)
                    && !is_users(&name)
                    && self.is_free(set, *kind, &name)?
                {
                    chosen = Some(name);
                }
            }
            match chosen {
                Some(name) => plugin.members.push(Member { name, ..member }),
                None => plugin.left_out.push(format!(
                    "{}: the names `{plain}` and `{whole}` are taken",
                    text::line(&member.path, 200)
                )),
            }
        }
        Ok(())
    }

    fn is_free(&self, set: &InstalledSet, kind: MemberKind, name: &str) -> Result<bool> {
        if name.is_empty()
            || name.starts_with("cordon")
            || RESERVED.contains(&name)
            || set.plugin_with(kind, name).is_some()
        {
            return Ok(false);
        }
        let is_skill =
            || set.skills().any(|skill| skill.name().as_str() == name) || self.skills.folder(name).is_taken();
        Ok((kind == MemberKind::Agent || !is_skill()) && !self.host.is_users(kind, name)?)
    }
}
