//! What a plugin's scripts and shell blocks evidently need. No plugin says so itself.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use cordon_policy::Capability;
use cordon_protocol::plugin::{Member, MemberKind};
use regex::Regex;

use super::blocks;
use crate::skill_file::SKILL_FILE;
use crate::tree::Tree;

/// By custom a plugin keeps its state in `.claude/NAME.local.md`.
static STATE_FILE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\.claude/([a-z0-9][a-z0-9_-]*\.local\.md)").expect("it is valid"));

pub fn capabilities(
    own_name: &str,
    files: &Tree,
    scripts: &[String],
    members: &[Member],
) -> BTreeMap<Capability, String> {
    let text_of = |path: &str| files.get(path).and_then(|file| file.text()).unwrap_or_default();
    let has_blocks = |member: &Member| match member.kind {
        MemberKind::Skill => {
            blocks::has_any(&text_of(format!("{}/{SKILL_FILE}", member.path).trim_start_matches('/')))
        }
        MemberKind::Command => blocks::has_any(&text_of(&member.path)),
        MemberKind::Agent => false,
    };
    let mut wanted = Vec::new();
    if !scripts.is_empty() || members.iter().any(has_blocks) {
        wanted.push(("read:project".to_owned(), "for its scripts to work on your files"));
    }
    for script in scripts {
        let text = text_of(script);
        let own = STATE_FILE.captures_iter(&text).filter(|found| found[1].starts_with(own_name));
        // Scripts replace the file with one whose name goes on, as in `.tmp`.
        wanted
            .extend(own.map(|found| (format!("write:project/.claude/{}*", &found[1]), "to keep its state")));
    }
    wanted
        .into_iter()
        .filter_map(|(capability, reason)| Some((capability.parse().ok()?, reason.into())))
        .collect()
}
