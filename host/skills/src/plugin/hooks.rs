//! Reads a plugin's hook files. What can't be used is named with its line, and the other hooks stay.

mod handler;
mod needs;
mod place;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use cordon_policy::{Capability, text};
use cordon_protocol::script_hook::{ScriptEvent, ScriptHook};
use serde_json::Value;

use self::place::Place;
use super::definition::Settings;
use crate::tree::{File, Tree};

/// The largest public plugin has 28.
const MAX_HOOKS: usize = 128;

#[derive(Debug, Default)]
pub struct Found {
    pub hooks: Vec<ScriptHook>,
    /// What is left out, and why.
    pub notes: Vec<String>,
    /// What the hooks need, each with the reason.
    pub capabilities: BTreeMap<Capability, String>,
}

pub fn read(declared: &[Settings], tree: &Tree) -> Found {
    let text_of = |file: &str| tree.get(file).and_then(File::text).unwrap_or_default();
    let mut found = Found::default();
    for settings in declared {
        match settings {
            Settings::File(file) => found.add_file(file, &text_of(file), tree),
            Settings::Inline(manifest, value) => {
                let text = text_of(manifest);
                found.add_declaration(&value.clone().into(), &Place::new(manifest, &text).key("hooks"), tree);
            }
        }
    }
    let code = needs::code_of(&found.hooks, tree);
    found.notes.extend(needs::unmet(&code));
    found.capabilities = needs::capabilities(&found.hooks, &code);
    found
}

impl Found {
    fn add_file(&mut self, file: &str, text: &str, tree: &Tree) {
        match serde_json::from_str(text) {
            Ok(value) => self.add_declaration(&value, &Place::new(file, text), tree),
            Err(error) => {
                let (line, message) = (error.line(), error.to_string());
                let why = message.split(" at line ").next().unwrap_or_default();
                self.notes.push(format!("{file}:{line}: its hooks are left out, since it isn't JSON: {why}"));
            }
        }
    }

    /// A file has its events under `hooks`, and a manifest may have them directly.
    fn add_declaration(&mut self, value: &Value, place: &Place, tree: &Tree) {
        if value.get("modules").is_some() {
            let why = "its `modules` are left out, since they would run inside Claude Code with no sandbox";
            self.notes.push(place.key("modules").note(why));
        }
        let (events, place) =
            value.get("hooks").map_or((value, place.clone()), |all| (all, place.key("hooks")));
        let Some(events) = events.as_object() else {
            return self.notes.push(place.note("its hooks are left out, since they aren't listed by event"));
        };
        let is_event = |name: &&String| !["$schema", "description", "modules"].contains(&name.as_str());
        for (name, groups) in events.iter().filter(|(name, _)| is_event(name)) {
            let place = place.key(name);
            match (ScriptEvent::ALL.into_iter().find(|event| event.to_string() == *name), groups.as_array()) {
                (Some(event), Some(groups)) => {
                    for (index, group) in groups.iter().enumerate() {
                        self.add_group(event, group, &place.index(index), tree);
                    }
                }
                (Some(event), None) => {
                    self.notes.push(
                        place.note(&format!("its {event} hooks are left out, since they aren't a list")),
                    );
                }
                (None, _) => self.notes.push(place.note(&unknown_event(name))),
            }
        }
    }

    fn add_group(&mut self, event: ScriptEvent, group: &Value, place: &Place, tree: &Tree) {
        let left_out =
            |place: &Place, why: &str| place.note(&format!("a {event} hook is left out, since {why}"));
        let Some(handlers) = group["hooks"].as_array() else {
            return self.notes.push(left_out(place, "its group has no list named `hooks`"));
        };
        let matcher = match handler::matcher(event, &group["matcher"]) {
            Ok(matcher) => matcher,
            Err(why) => return self.notes.push(left_out(&place.key("matcher"), &why)),
        };
        for (index, handler) in handlers.iter().enumerate() {
            let place = place.key("hooks").index(index);
            match handler::read(event, matcher.clone(), handler, tree) {
                // A manifest may name the file that is read anyway.
                Ok(hook) if self.hooks.contains(&hook) => {}
                Ok(hook) if self.hooks.len() < MAX_HOOKS => self.hooks.push(hook),
                Ok(_) => {
                    let why = format!("a plugin may have {MAX_HOOKS}; so are the rest of its group");
                    return self.notes.push(left_out(&place, &why));
                }
                Err(why) => self.notes.push(left_out(&place, &why)),
            }
        }
    }
}

fn unknown_event(name: &str) -> String {
    let known = ScriptEvent::ALL.map(|event| event.to_string());
    let why = match name {
        "PermissionRequest" => "no hook may approve a call".into(),
        _ => {
            format!("Cordon has no such event{}", text::did_you_mean(name, known.iter().map(String::as_str)))
        }
    };
    format!("its {} hooks are left out, since {why}", text::line(name, 60))
}
