//! Which of an extension's script hooks an event is for.

use std::sync::Arc;

use cordon_catalog::{InstalledExtension, InstalledSet};
use cordon_policy::{Caller, Capability};
use cordon_protocol::Object;
use cordon_protocol::script_hook::{Matcher, ScriptEvent, ScriptInputs};
use cordon_scripts::HookFiles;
use fancy_regex::Regex;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::condition::{self, Folders};

/// Further runs of one extension's hooks wait.
const RUNS_AT_ONCE: usize = 16;

/// The routes for one state of the installed set.
#[derive(Default)]
pub struct Routes(Mutex<Option<(Arc<InstalledSet>, Arc<Table>)>>);

type Table = Vec<Arc<Route>>;

/// One extension's script hooks, and what their runs have in common.
pub struct Route {
    pub extension: Arc<InstalledExtension>,
    /// Each hook has one, if its matcher is a pattern.
    patterns: Vec<Option<Regex>>,
    /// The names that its plugin's tools, skills and agents have in Claude Code, each with the one in Cordon.
    renames: Vec<(String, String)>,
    pub files: Mutex<Option<HookFiles>>,
    pub turns: Semaphore,
}

impl Routes {
    pub fn of(&self, set: Arc<InstalledSet>) -> Arc<Table> {
        let mut known = self.0.lock();
        if let Some((_, table)) = known.as_ref().filter(|(known, _)| Arc::ptr_eq(known, &set)) {
            return Arc::clone(table);
        }
        let with_hooks = set.enabled().filter(|extension| !extension.script_hooks().is_empty());
        let table: Arc<Table> =
            Arc::new(with_hooks.map(|extension| Arc::new(Route::new(extension))).collect());
        *known = Some((set, Arc::clone(&table)));
        table
    }
}

impl Route {
    fn new(extension: &Arc<InstalledExtension>) -> Self {
        let compile = |matcher: &Matcher| match matcher {
            Matcher::Pattern(pattern) => Regex::new(pattern).ok(),
            _ => None,
        };
        Self {
            extension: Arc::clone(extension),
            patterns: extension.script_hooks().iter().map(|hook| compile(&hook.matcher)).collect(),
            renames: extension.plugin().map(|plugin| plugin.renames()).unwrap_or_default(),
            files: Mutex::default(),
            turns: Semaphore::new(RUNS_AT_ONCE),
        }
    }

    /// Whether it has a hook for this event, and was granted the event in the caller's project.
    pub fn wants(&self, event: ScriptEvent, caller: &Caller) -> bool {
        self.extension.script_hooks().iter().any(|hook| hook.event == event)
            && self.extension.grants.contains(&Capability::Hook(event.kind()))
            && self.extension.is_offered_in(caller.project.as_ref())
    }

    pub fn reads_transcript(&self) -> bool {
        self.extension.grants.contains(&Capability::Transcript)
    }

    /// The index of each hook that is to run, with its payloads.
    pub fn matching(&self, inputs: &ScriptInputs, folders: Folders) -> Vec<(usize, Vec<Object>)> {
        let hooks = self.extension.script_hooks();
        let mut matching: Vec<(usize, Vec<Object>)> = Vec::new();
        for (index, hook) in hooks.iter().enumerate().filter(|(_, hook)| hook.event == inputs.event) {
            let matched = |payload: &Object| self.as_matched(index, payload);
            let mut payloads: Vec<Object> = inputs.payloads.iter().filter_map(matched).collect();
            if payloads.is_empty() {
                payloads.extend(inputs.fallback.as_ref().and_then(matched));
            }
            payloads.retain(|payload| {
                hook.condition.as_ref().is_none_or(|rule| condition::holds(rule, payload, folders))
            });
            // Claude Code runs a command once, however many groups have it.
            for (_, earlier) in matching.iter().filter(|(earlier, _)| hooks[*earlier].program == hook.program)
            {
                payloads.retain(|payload| !earlier.contains(payload));
            }
            matching.extend((!payloads.is_empty()).then_some((index, payloads)));
        }
        matching
    }

    /// The payload with the names by which the plugin knows its own things, if the hook's matcher takes it.
    fn as_matched(&self, index: usize, payload: &Object) -> Option<Object> {
        let hook = &self.extension.script_hooks()[index];
        let Some(field) = hook.event.matched_field() else { return Some(payload.clone()) };
        let given = payload.get(field).and_then(Value::as_str).unwrap_or_default();
        let is_match = |name: &str| match &hook.matcher {
            Matcher::Any => true,
            Matcher::Names(names) => names.iter().any(|listed| condition::is_same_tool(listed, name)),
            // A pattern that takes too long to tell counts as a match, so that no check is skipped.
            Matcher::Pattern(_) => {
                self.patterns[index].as_ref().is_some_and(|pattern| pattern.is_match(name).unwrap_or(true))
            }
        };
        let own_tools = self.native_names(given).filter(|name| name.starts_with("mcp__"));
        let name = own_tools.chain([given]).find(|name| is_match(name))?;
        let mut payload = payload.clone();
        payload.insert(field.into(), name.into());
        let argument = match name {
            "Skill" => "skill",
            "Agent" => "subagent_type",
            _ => return Some(payload),
        };
        if let Some(member) = payload.get_mut("tool_input").and_then(|input| input.get_mut(argument))
            && let Some(native) =
                member.as_str().and_then(|name| self.native_names(name).next()).map(Value::from)
        {
            *member = native;
        }
        Some(payload)
    }

    fn native_names<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.renames.iter().filter(move |(_, own)| own == name).map(|(native, _)| native.as_str())
    }
}
