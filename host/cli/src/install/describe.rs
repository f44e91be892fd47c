//! Extensions and tools in words.

use std::collections::BTreeSet;

use cordon_policy::{Limit, text};
use cordon_protocol::extension::{CapabilityState, Extension, State};
use cordon_protocol::hook::Subscription;
use cordon_protocol::install::Staged;
use cordon_protocol::manifest::Instance;
use cordon_protocol::package::PartKind;
use cordon_protocol::script_hook::ScriptHook;
use cordon_protocol::server::INSTANCE_SETTING;
use cordon_protocol::skill::{Review, Severity};
use cordon_protocol::tool::Tool;

use serde_json::{Value, json};

use crate::output::{self, table};

const ITEMS_SHOWN: usize = 8;

pub fn list(extensions: &[Extension]) -> String {
    if extensions.is_empty() {
        output::note("Nothing is installed. Try: cordon ext install bundled:search");
        return String::new();
    }
    let row = |extension: &Extension| {
        let version = text::line(extension.version.as_deref().unwrap_or("-"), 64);
        let tools = extension.tools.len().to_string();
        [extension.name.to_string(), version, state(extension).into(), tools, grants(extension)]
    };
    output::headed_table(["NAME", "VERSION", "STATE", "TOOLS", "GRANTS"], extensions.iter().map(row))
}

pub fn extension(extension: &Extension) -> String {
    let row = |state: &CapabilityState| {
        let reason = state.reason.as_ref().map_or("(not asked for)".into(), |reason| format!("\"{reason}\""));
        [state.capability.to_string(), if state.granted { "granted" } else { "not granted" }.into(), reason]
    };
    let instance = match extension.settings.get(INSTANCE_SETTING).filter(|_| extension.server.is_some()) {
        Some(sharing) => format!("one for each {}", sharing.as_str().unwrap_or_default()),
        None if extension.instance == Instance::Warm => "kept warm".into(),
        None => "fresh for each call".into(),
    };
    let projects = Some(text::list(&extension.projects)).filter(|_| !extension.projects.is_empty());
    let notes: String = extension.notes.iter().map(|note| format!("  {note}\n")).collect();
    let replaces =
        extension.replaces.as_ref().map(|built_in| format!("  replaces the built-in {built_in}\n"));
    [
        heading(extension),
        format!("  state   {}, {instance}\n  limits  {}\n", state(extension), limits(extension)),
        replaces.unwrap_or_default(),
        packages(extension),
        projects.map(|projects| format!("  only in {projects}\n")).unwrap_or_default(),
        place(extension).map(|place| format!("  server  {place}\n")).unwrap_or_default(),
        if has_calls(extension) { format!("  calls   {}\n", prompting(extension)) } else { String::new() },
        section("Capabilities", table("  ", extension.capabilities.iter().map(row))),
        offer(extension),
        server_terms(extension),
        section("Settings", settings("  ", extension)),
        section("To do", notes),
    ]
    .concat()
}

/// Where its MCP server runs, and why.
pub fn place(extension: &Extension) -> Option<String> {
    Some(format!("runs {}, because {}", extension.runs_in?, extension.server.as_ref()?.why))
}

/// What its MCP server has that no capability shows.
pub fn server_terms(extension: &Extension) -> String {
    let Some(server) = &extension.server else { return String::new() };
    let words: Vec<_> =
        server.arguments.iter().map(|word| text::shell_word(&text::line(word, 300)).into_owned()).collect();
    let given = extension.variables.iter().map(|name| format!("env:{name}"));
    let lines = [
        (!words.is_empty()).then(|| format!("Its arguments are: {}", words.join(" "))),
        (!server.reads.is_empty())
            .then(|| format!("To run its own program it has: {}", text::list(&server.reads))),
        (!extension.variables.is_empty()).then(|| {
            format!("It sees the values that you gave, and can pass them on: {}", text::list(given))
        }),
        (!server.optional_variables.is_empty()).then(|| {
            format!("It also reads these, which --env sets: {}", text::list(&server.optional_variables))
        }),
    ];
    let lines: String = lines.into_iter().flatten().map(|line| line + "\n").collect();
    if lines.is_empty() { lines } else { format!("\n{lines}") }
}

pub fn has_server(extension: &Extension) -> bool {
    extension.server.is_some() || extension.plugin.as_ref().is_some_and(|plugin| !plugin.servers.is_empty())
}

/// One that waits for consent on this machine is known by its source, which is `NAME@MARKETPLACE`.
pub fn is_plugin(extension: &Extension) -> bool {
    extension.plugin.is_some()
        || extension.pin.as_ref().is_some_and(|pin| extension.source.ends_with(&format!("@{}", pin.source())))
}

/// Whether an assistant can call anything of it.
pub fn has_calls(extension: &Extension) -> bool {
    !extension.tools.is_empty()
        || has_server(extension)
        || extension.plugin.as_ref().is_some_and(|plugin| !plugin.scripts.is_empty())
        || extension.skill.as_ref().is_some_and(|skill| !skill.scripts.is_empty())
}

pub fn prompting(extension: &Extension) -> String {
    let grants: Vec<String> = extension.prompts_for.iter().map(ToString::to_string).collect();
    match grants.is_empty() {
        true => "are pre-approved".into(),
        false => format!("are not pre-approved, because of {}", grants.join(", ")),
    }
}

pub fn heading(extension: &Extension) -> String {
    let unversioned = match (&extension.server, &extension.plugin) {
        (Some(_), _) => "(an MCP server)",
        (_, Some(_)) => "(a plugin)",
        _ => "(no manifest)",
    };
    let version = extension.version.as_ref().map_or(unversioned.into(), |version| text::line(version, 64));
    let description =
        if extension.description.is_empty() { String::new() } else { format!(": {}", extension.description) };
    let source = text::line(&extension.source, 2000);
    let digest = extension.digest;
    let revision = extension.pin.as_ref().and_then(|pin| pin.revision.as_ref());
    let source =
        revision.map_or(source.clone(), |revision| format!("{source}, at {}", text::line(revision, 64)));
    let signer = extension.signer.as_ref().map(|signer| format!("  signer  {}\n", text::line(signer, 80)));
    let reference = text::line(extension.reference.as_deref().unwrap_or_default(), 200);
    let parts = extension.plugin.as_ref().map(super::plugin::parts).unwrap_or_default();
    let title = format!("{} {version}{description}", extension.name);
    format!(
        "{title}\n  source  {source}{reference}\n  digest  {digest}\n{}{parts}",
        signer.unwrap_or_default()
    )
}

/// The findings of its scan. The result is empty unless it has a skill or a server.
pub fn review(Staged { review, extension, .. }: &Staged) -> String {
    let Some(Review { findings, notes, diff }) = review else { return String::new() };
    let (routine, warnings): (Vec<_>, Vec<_>) =
        findings.iter().partition(|finding| finding.severity == Severity::Note);
    let mut lines = String::new();
    for (kind, label) in [
        ("executable", "scripts"),
        ("unknown-file", "unknown files"),
        ("url", "links to"),
        ("credit", "credits in comments"),
    ] {
        let of_kind = routine.iter().filter(|finding| finding.kind == kind);
        let items: BTreeSet<&str> = of_kind
            .map(|finding| {
                if matches!(kind, "url" | "credit") { &finding.text } else { &finding.file }.as_str()
            })
            .collect();
        let hidden = items.len().saturating_sub(ITEMS_SHOWN);
        let more = if hidden > 0 { format!(" and {hidden} more") } else { String::new() };
        let shown: Vec<_> = items.into_iter().take(ITEMS_SHOWN).collect();
        lines.extend((!shown.is_empty()).then(|| format!("  {label}: {}{more}\n", shown.join(", "))));
    }
    lines += &packages(extension);
    lines.extend(notes.iter().map(|note| format!("  note: {}\n", output::indented(note))));
    lines.extend(warnings.iter().map(|finding| format!("  warning: {finding}\n")));
    lines + &section("Changes", text::visible(diff))
}

/// They are all listed, since the owner agrees to each.
fn packages(Extension { packages, .. }: &Extension) -> String {
    let lists = [("PyPI", &packages.pypi), ("npm", &packages.npm)];
    let line = |(registry, list): &(&str, &Vec<String>)| {
        format!("  packages from {registry}, for its container: {}\n", list.join(", "))
    };
    lists.iter().filter(|(_, list)| !list.is_empty()).map(line).collect()
}

pub fn offer(extension: &Extension) -> String {
    let withheld = extension.withheld.iter().map(|tool| [tool.name.clone(), tool.reason.clone()]);
    let matcher = |hook: &Subscription| text::line(hook.matcher.as_deref().unwrap_or(""), 100);
    let hooks = extension.hooks.iter().map(|hook| [hook.event.to_string(), matcher(hook)]);
    section("Tools", tools("  ", &extension.tools))
        + &section("Withheld from agents", table("  ", withheld))
        + &section("Hooks", table("  ", hooks))
        + &section(
            "Hooks, each in its container",
            table("  ", extension.script_hooks.iter().map(script_hook)),
        )
}

fn script_hook(hook: &ScriptHook) -> [String; 3] {
    let condition = hook.condition.as_ref().map(|rule| format!(" if {rule}")).unwrap_or_default();
    let calls = text::line(&format!("{}{condition}", hook.matcher), 100);
    [hook.event.to_string(), calls, text::line(&hook.program.to_string(), 200)]
}

pub fn tools(indent: &str, tools: &[Tool]) -> String {
    let summary = |tool: &Tool| text::line(tool.description.split("\n\n").next().unwrap_or_default(), 100);
    table(indent, tools.iter().map(|tool| [tool.name.to_string(), summary(tool)]))
}

pub fn grants(extension: &Extension) -> String {
    let granted = extension.capabilities.iter().filter(|state| state.granted);
    let granted: Vec<_> = granted.map(|state| state.capability.to_string()).collect();
    if granted.is_empty() { "no grants".into() } else { granted.join(" ") }
}

/// The limits of its first part, and then those in which its scripts and its script hooks differ.
pub fn limits(extension: &Extension) -> String {
    let word = |(limit, amount): (&Limit, &String)| format!("{limit}={amount}");
    let mut words: Vec<_> = extension.limits.iter().map(word).collect();
    for (kind, label) in [(PartKind::Skill, "scripts"), (PartKind::ScriptHooks, "hooks")] {
        let of_kind = extension.parts.iter().filter(|part| part.kind == kind).flat_map(|part| &part.limits);
        let differing: Vec<_> =
            of_kind.filter(|(limit, amount)| extension.limits.get(limit) != Some(amount)).map(word).collect();
        if !differing.is_empty() {
            words.push(format!("(its {label}: {})", differing.join(" ")));
        }
    }
    words.join(" ")
}

pub fn settings(indent: &str, extension: &Extension) -> String {
    let settings =
        extension.settings.iter().map(|(key, value)| [key.clone(), text::inert_json(value.to_string())]);
    let variables = extension.variables.iter().map(|name| [format!("env:{name}"), "(set)".into()]);
    table(indent, settings.chain(variables))
}

/// An installed skill as `cordon skill list --json` has it.
pub fn skill(extension: &Extension) -> Value {
    let pin = extension.pin.as_ref();
    let skill = extension.skill.as_ref();
    let digest = skill.map(|skill| skill.tree.hex());
    json!({
        "name": extension.name,
        "source": extension.source,
        "provider": pin.map_or(json!("component"), |pin| json!(pin.provider)),
        "version": pin.map_or(extension.version.clone(), |pin| pin.revision.clone().or(digest)),
        "subdirectory": pin.map(|pin| &pin.path).filter(|path| !path.is_empty()),
        "installedAt": skill.map(|skill| skill.installed_at),
        "state": extension.state,
        "description": skill.map(|skill| &skill.description),
        "digest": skill.map(|skill| &skill.tree),
        "scripts": skill.map(|skill| &skill.scripts),
    })
}

pub fn state(extension: &Extension) -> &'static str {
    match extension.state {
        State::Enabled => "enabled",
        State::Disabled => "disabled",
        State::NeedsConsent => "needs consent",
    }
}

fn section(title: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("\n{title}:\n{body}") }
}
