//! Cordon's own commands.

use super::{Run, panes};
use crate::judge::Judge;
use crate::options::Options;
use crate::rules::{CORDON_APPROVE, CORDON_OWNER};
use crate::shell::{closing_quote, unescape};

/// What an agent may run unasked. Everything else is the owner's, so a new command starts out guarded.
const FOR_AGENTS: &[&str] = &[
    "mcp|tool|hook|audit|demo|doctor|help|completions|wait|scan|ui:state",
    "ext list|inspect|new|build|test|help",
    "secret|commands|channel|skill|memory list|help",
    "memory search|stats",
    "optimize|autoresearch status|help",
    "daemon status|start|help",
    "guard check|rules|help",
    "automation panes|read|status|events|help",
    "automation servers list|help",
];

/// With no more operands than these, they only show something.
const SHOWING: &[(&str, usize)] = &[
    ("ext|secret|commands|channel|skill|memory|daemon|guard|automation|optimize|autoresearch", 1),
    ("ext limit|config", 3),
    ("automation servers", 2),
];

pub fn judge(judge: &mut Judge, run: &mut Run) {
    let options = Options::parse(run.arguments(), "--to --match --project");
    if options.operands.is_empty() || options.has("-h") || runs_skill(run.arguments()) {
        return;
    }
    if options.is("approve") {
        judge.flag(CORDON_APPROVE);
    } else if options.is("send") {
        let text = message(run.arguments()).unwrap_or_else(|| run.content(judge, "-"));
        panes::typed(judge, run, &text);
    } else if options.is("automation send|reserve|execute") {
        for text in intended_texts(&run.content(judge, "-")) {
            panes::typed(judge, run, &text);
        }
    } else {
        let is_harmless = FOR_AGENTS.iter().any(|words| options.is(words))
            || SHOWING.iter().any(|(words, most)| options.is(words) && options.operands.len() <= *most)
            || options.is("init|reload|uninstall|run") && options.has("--dry-run")
            || options.is("run|undo") && options.has("--list");
        judge.flag_if(!is_harmless || options.has("--unset"), CORDON_OWNER);
    }
}

/// A skill runs in a container, so what it is given is not judged.
pub fn runs_skill(mut arguments: &[String]) -> bool {
    let mut operands = Vec::new();
    while operands.len() < 2
        && let Some(word) = arguments.split_off_first()
    {
        match word.as_str() {
            "--home" => arguments = arguments.get(1..).unwrap_or_default(),
            "--xdg" => arguments = arguments.get(3..).unwrap_or_default(),
            option if option.starts_with('-') => {}
            operand => operands.push(operand),
        }
    }
    matches!(operands[..], ["skill", "run" | "exec"])
}

/// The words of `send TARGET MESSAGE...`, in which `--to` may give the target.
fn message(arguments: &[String]) -> Option<String> {
    let (mut rest, mut words, mut has_target) = (arguments, Vec::new(), false);
    while let Some(word) = rest.split_off_first() {
        match word.split_once('=').map_or((word.as_str(), false), |(name, _)| (name, true)) {
            ("--", false) => words.extend(std::mem::take(&mut rest).iter().map(String::as_str)),
            ("--json" | "--no-enter" | "--wait", _) => {}
            (name @ ("--to" | "--match" | "--timeout" | "--quiet"), has_value) => {
                has_target |= name == "--to";
                rest = rest.get(usize::from(!has_value)..).unwrap_or_default();
            }
            _ => words.push(word),
        }
    }
    Some(words.get(if has_target { 1 } else { 2 }..)?.join(" ")).filter(|message| !message.is_empty())
}

/// The value of each `text` key, in JSON or in the `jq` program that makes it.
fn intended_texts(mut intent: &str) -> Vec<String> {
    let mut texts = Vec::new();
    while let Some((_, after)) = intent.split_once("text") {
        intent = after;
        let value = after.trim_start_matches(['"', ' ']).strip_prefix(':').map(str::trim_start);
        let Some(value) = value.and_then(|value| value.strip_prefix('"')) else { continue };
        let (text, rest) = value.split_at(closing_quote(value, '"').unwrap_or(value.len()));
        texts.push(unescape(text));
        intent = rest;
    }
    texts
}
