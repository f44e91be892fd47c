//! Pi.

use std::path::{Path, PathBuf};

use cordon_home::files::expand_tilde;
use cordon_protocol::Error;
use cordon_protocol::automation::wait::AgentStatus;
use cordon_protocol::hook::{Decision, Event, PROBE_SESSION, Session};
use serde_json::{Value, json};

use crate::calls::{Does, Tools};
use crate::content::{Agent, Command, Generated, Model};
use crate::json::text_of;
use crate::setup::{Probe, Setup, Site, Wiring};
use crate::workspace::MODEL_HOSTS;
use crate::{Assistant, Descriptor, optional, plugin, required};

pub struct Pi;

static DESCRIPTOR: Descriptor = Descriptor {
    name: "pi",
    title: "Pi",
    folder_variable: "PI_CODING_AGENT_DIR",
    tools: &TOOLS,
    context_limit: plugin::CONTEXT_LIMIT,
    start_context_limit: 2 * plugin::CONTEXT_LIMIT,
    cheap_model: None,
    allowance: "It has no permission modes: it edits any file and runs any shell command with your account.",
    vendor_hosts: MODEL_HOSTS,
    login_files: &[".pi/agent/auth.json"],
    how_to_sign_in: "type /login, and paste an API key or the address at which the browser ends up",
    workspace_switches: &["PI_OFFLINE"],
    first_files: &[],
    hook_wrapper: None,
};

pub const TOOLS: Tools = Tools {
    table: &[
        ("bash", Does::Shell("command", None)),
        ("powershell", Does::Shell("command", None)),
        ("read", Does::Read("path")),
        ("grep", Does::Search("glob")),
        ("write", Does::Write("path")),
        ("edit", Does::Write("path")),
    ],
    spell,
};

/// It drops a leading `@`, takes a `file:` URL, and reads every kind of space as the plain one.
fn spell(path: &str, user: &Path) -> PathBuf {
    let is_space = |c| matches!(c, '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}');
    let path = path.strip_prefix('@').unwrap_or(path).replace(is_space, " ");
    match path.strip_prefix("file://") {
        Some(url) => percent_encoding::percent_decode_str(url.trim_start_matches("localhost"))
            .decode_utf8_lossy()
            .into_owned()
            .into(),
        None => expand_tilde(&path, user),
    }
}

impl Assistant for Pi {
    fn descriptor(&self) -> &'static Descriptor {
        &DESCRIPTOR
    }

    fn can_ask(&self, payload: &Value) -> bool {
        payload["ctx"]["hasUI"] == true
    }

    fn awaits_verdict(&self, payload: &Value) -> bool {
        payload["event"]["type"].as_str().is_none_or(|event| event == "tool_call")
    }

    fn read(&self, payload: &Value, user: &Path) -> Result<(Session, Vec<Event>), Error> {
        let (event, directory) = (&payload["event"], required(&payload["ctx"], "cwd")?);
        let calls = || TOOLS.calls(required(event, "toolName")?, &event["input"], directory, user);
        let events = match required(event, "type")? {
            "session_start" => vec![Event::SessionStart { reason: optional(&event["reason"]) }],
            "session_shutdown" => vec![Event::SessionEnd { reason: optional(&event["reason"]) }],
            "input" => vec![Event::PromptSubmit { prompt: optional(&event["text"]) }],
            "agent_before_settle" => vec![Event::turn_end(optional(&event["message"]))],
            "tool_call" => calls()?.before(),
            "tool_result" => calls()?.after(&text_of(&event["content"]), event["isError"] == true),
            _ => Vec::new(),
        };
        Ok((DESCRIPTOR.session(&payload["ctx"]["sessionId"], directory), events))
    }

    fn status(&self, payload: &Value) -> Option<AgentStatus> {
        Some(match payload["event"]["type"].as_str()? {
            "session_start" => AgentStatus::Idle,
            "agent_settled" => AgentStatus::Done,
            "input" | "tool_call" | "tool_result" => AgentStatus::Working,
            _ => return None,
        })
    }

    fn write(&self, _: &Value, decision: &Decision) -> String {
        plugin::write(decision)
    }
}

impl Setup for Pi {
    fn folder(&self, site: &Site) -> PathBuf {
        site.moved.clone().unwrap_or_else(|| site.user.join(".pi/agent"))
    }

    fn plugin(&self, site: &Site, wiring: &Wiring) -> Option<Generated> {
        let path = self.folder(site).join("extensions/cordon.js");
        Some(plugin::generate(path, include_str!("../plugins/pi.js"), wiring))
    }

    fn command(&self, site: &Site, command: &Command, project: Option<&Path>) -> Option<Generated> {
        let folder = project.map_or_else(|| self.folder(site), |project| project.join(".pi"));
        let fields = json!({
            "description": command.description,
            "argument-hint": command.argument_hint,
            "model": Model::name_if(&command.model, crate::opencode::has_provider),
        });
        let path = folder.join(format!("prompts/{}.md", command.name));
        command.user_invocable.then(|| Generated::markdown(path, fields, command.body.clone()))
    }

    /// It has no agents, so the role is a skill that the one conversation takes on.
    fn agent(&self, site: &Site, agent: &Agent) -> Option<Generated> {
        let name = format!("cordon-agent-{}", agent.name);
        let path = self.folder(site).join("skills").join(&name).join("SKILL.md");
        let fields = json!({ "name": name, "description": agent.description });
        (!agent.hidden).then(|| Generated::markdown(path, fields, agent.instructions_with_limits()))
    }

    fn probes(&self, _: &[Value], wiring: &Wiring, directory: &str) -> Vec<Probe> {
        let events =
            ["session_start", "input", "tool_call", "tool_result", "agent_before_settle", "session_shutdown"];
        plugin::probes(events, wiring, |event| {
            json!({
                "event": { "type": event, "toolName": "bash", "input": { "command": "true" } },
                "ctx": { "cwd": directory, "sessionId": PROBE_SESSION },
            })
        })
    }
}
