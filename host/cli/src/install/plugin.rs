//! A plugin's parts, in words.

use cordon_policy::text;
use cordon_protocol::plugin::{Info, Member, MemberKind, ServerInfo};

use crate::output::{indented, table};

const KINDS: [MemberKind; 3] = [MemberKind::Skill, MemberKind::Command, MemberKind::Agent];

/// How many it has of each kind of part, as in "2 skills, 1 server".
pub fn counts(plugin: &Info) -> String {
    let of_kind = |kind: MemberKind| {
        (plugin.members.iter().filter(|member| member.kind == kind).count(), kind.plural())
    };
    let counts = KINDS.map(of_kind).into_iter().chain([(plugin.servers.len(), "servers")]);
    let words = |(count, plural): (usize, &str)| {
        format!("{count} {}", if count == 1 { plural.trim_end_matches('s') } else { plural })
    };
    counts.filter(|(count, _)| *count > 0).map(words).collect::<Vec<_>>().join(", ")
}

/// What is said once it is installed.
pub fn summary(plugin: &Info) -> String {
    let is_renamed = |member: &&Member| member.name != cordon_skills::slug(&member.own_name);
    let renamed: Vec<_> =
        plugin.members.iter().filter(is_renamed).map(|member| member.name.as_str()).collect();
    let lines = [
        Some(counts(plugin)).filter(|counts| !counts.is_empty()).map(|counts| format!("It has {counts}.")),
        (!renamed.is_empty())
            .then(|| format!("These have another name than in the plugin: {}.", renamed.join(", "))),
        (!plugin.left_out.is_empty()).then(|| "Some of it was left out, as shown above.".into()),
    ];
    lines.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// Its parts, for the consent screen and `inspect`.
pub fn parts(plugin: &Info) -> String {
    let names = |kind: MemberKind| {
        let names: Vec<_> = plugin
            .members
            .iter()
            .filter(|member| member.kind == kind)
            .map(|member| member.name.as_str())
            .collect();
        (!names.is_empty()).then(|| [kind.plural().to_owned(), names.join(", ")])
    };
    let server = |(key, ServerInfo { source, runs_in, info }): (&String, &ServerInfo)| {
        let arguments: String = info
            .arguments
            .iter()
            .map(|word| format!(" {}", text::shell_word(&text::line(word, 300))))
            .collect();
        let reads = (!info.reads.is_empty())
            .then(|| format!(", and to run its own program has {}", text::list(&info.reads)));
        [
            "server".to_owned(),
            format!(
                "{}: {source}{arguments}, which runs {runs_in}{}",
                text::line(key, 64),
                reads.unwrap_or_default()
            ),
        ]
    };
    let rows = KINDS.into_iter().filter_map(names).chain(plugin.servers.iter().map(server));
    let left_out = plugin.left_out.iter().map(|what| format!("  left out: {}\n", indented(what)));
    table("  ", rows) + &left_out.collect::<String>()
}
