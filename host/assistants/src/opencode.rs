//! opencode.

use std::path::{Path, PathBuf};

use cordon_protocol::automation::wait::AgentStatus;
use cordon_protocol::hook::{Decision, Event, PROBE_SESSION, Session};
use cordon_protocol::{Error, Object};
use serde_json::{Value, json};

use crate::calls::{Does, Tools};
use crate::content::{Agent, Command, Generated, Model};
use crate::json::text_of;
use crate::setup::{Probe, Setup, Site, Wiring};
use crate::workspace::MODEL_HOSTS;
use crate::{Assistant, Descriptor, optional, plugin, required};

pub struct Opencode;

static DESCRIPTOR: Descriptor = Descriptor {
    name: "opencode",
    title: "opencode",
    folder_variable: "XDG_CONFIG_HOME",
    tools: &TOOLS,
    context_limit: plugin::CONTEXT_LIMIT,
    start_context_limit: 2 * plugin::CONTEXT_LIMIT,
    cheap_model: None,
    allowance: "It edits files in the working folder, and uses any tool or shell command that your settings don't deny, with your account.",
    vendor_hosts: MODEL_HOSTS,
    login_files: &[".local/share/opencode/auth.json"],
    how_to_sign_in: "type /connect, and choose an API key or a headless method",
    workspace_switches: &[
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_LSP_DOWNLOAD",
        "OPENCODE_DISABLE_MODELS_FETCH",
    ],
    // Once there is a plugin, it waits for npm to install this package, unless that seems done. Cordon's needs none.
    first_files: &[
        ("package.json", r#"{"dependencies":{"@opencode-ai/plugin":"*"}}"#),
        ("package-lock.json", r#"{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}"#),
        ("node_modules/.keep", ""),
    ],
    hook_wrapper: None,
};

pub const TOOLS: Tools = Tools {
    table: &[
        ("bash", Does::Shell("command", Some("workdir"))),
        ("read", Does::Read("filePath")),
        ("grep", Does::Search("include")),
        ("write", Does::Write("filePath")),
        ("edit", Does::Write("filePath")),
        ("apply_patch", Does::Patch("patchText")),
    ],
    spell: |path, _| path.into(),
};

/// Each of its permissions, and the tools of an agent that need it.
const PERMISSIONS: [(&str, &[&str]); 8] = [
    ("read", &["Read"]),
    ("grep", &["Grep"]),
    ("glob", &["Glob"]),
    ("bash", &["Bash"]),
    ("edit", &["Edit", "Write"]),
    ("webfetch", &["WebFetch"]),
    ("websearch", &["WebSearch"]),
    ("task", &["Agent", "Task"]),
];

impl Assistant for Opencode {
    fn descriptor(&self) -> &'static Descriptor {
        &DESCRIPTOR
    }

    /// Its plugins have a hook for that, which is never called. In a chat, Cordon's plugin asks by itself.
    fn can_ask(&self, payload: &Value) -> bool {
        payload["inChat"] == true
    }

    fn awaits_verdict(&self, payload: &Value) -> bool {
        payload["hook"].as_str().is_none_or(|hook| hook == "tool.execute.before")
    }

    fn read(&self, payload: &Value, user: &Path) -> Result<(Session, Vec<Event>), Error> {
        let (input, output, directory) =
            (&payload["args"][0], &payload["args"][1], required(payload, "directory")?);
        let calls = |arguments: &Value| TOOLS.calls(required(input, "tool")?, arguments, directory, user);
        let events = match required(payload, "hook")? {
            "session.start" => vec![Event::SessionStart { reason: optional(&input["reason"]) }],
            "session.end" => vec![Event::SessionEnd { reason: optional(&input["reason"]) }],
            "chat.message" => vec![Event::PromptSubmit { prompt: text_of(&output["parts"]) }],
            "turn.end" => vec![Event::turn_end(optional(&input["message"]))],
            "tool.execute.before" => calls(&output["args"])?.before(),
            "tool.execute.after" => {
                let text = output["output"].as_str().map_or_else(|| text_of(&output["content"]), Into::into);
                let failed = output["isError"] == true
                    || output["metadata"]["exit"].as_i64().is_some_and(|code| code != 0);
                calls(&input["args"])?.after(&text, failed)
            }
            _ => Vec::new(),
        };
        Ok((DESCRIPTOR.session(&input["sessionID"], directory), events))
    }

    fn status(&self, payload: &Value) -> Option<AgentStatus> {
        Some(match payload["hook"].as_str()? {
            "session.idle" => AgentStatus::Done,
            "permission.asked" | "question.asked" => AgentStatus::Blocked,
            "chat.message" | "tool.execute.before" | "tool.execute.after" | "permission.replied" => {
                AgentStatus::Working
            }
            _ => return None,
        })
    }

    fn write(&self, _: &Value, decision: &Decision) -> String {
        plugin::write(decision)
    }
}

impl Setup for Opencode {
    fn folder(&self, site: &Site) -> PathBuf {
        site.moved.clone().unwrap_or_else(|| site.user.join(".config")).join("opencode")
    }

    fn plugin(&self, site: &Site, wiring: &Wiring) -> Option<Generated> {
        let path = self.folder(site).join("plugins/cordon.js");
        Some(plugin::generate(path, include_str!("../plugins/opencode.js"), wiring))
    }

    fn command(&self, site: &Site, command: &Command, project: Option<&Path>) -> Option<Generated> {
        let folder = project.map_or_else(|| self.folder(site), |project| project.join(".opencode"));
        let fields = json!({
            "description": command.description,
            "model": Model::name_if(&command.model, has_provider),
            "subtask": command.subtask.then_some(true),
        });
        let path = folder.join(format!("commands/{}.md", command.name));
        command.user_invocable.then(|| Generated::markdown(path, fields, command.body.clone()))
    }

    /// No permission is ever `allow`, which would override the user's own choice to be asked.
    fn agent(&self, site: &Site, agent: &Agent) -> Option<Generated> {
        let limit = |(permission, tools): &(&str, &[&str])| {
            let is_asked = agent.asked.iter().any(|asked| tools.contains(&asked.as_str()));
            let limit = if tools.iter().any(|tool| agent.may_use(tool)) {
                is_asked.then_some("ask")?
            } else {
                "deny"
            };
            Some((permission.to_string(), json!(limit)))
        };
        let permission: Object = match agent.tools.as_deref() {
            Some([]) => Object::from_iter([("*".into(), "deny".into())]),
            _ => PERMISSIONS.iter().filter_map(limit).collect(),
        };
        let fields = json!({
            "description": agent.description,
            "mode": agent.mode.as_deref().unwrap_or("subagent"),
            "model": Model::name_if(&agent.model, has_provider),
            "hidden": agent.hidden.then_some(true),
            "permission": (!permission.is_empty()).then_some(permission),
        });
        let path = self.folder(site).join(format!("agents/{}.md", agent.name));
        Some(Generated::markdown(path, fields, agent.body.clone()))
    }

    fn probes(&self, _: &[Value], wiring: &Wiring, directory: &str) -> Vec<Probe> {
        let events = [
            "session.start",
            "chat.message",
            "tool.execute.before",
            "tool.execute.after",
            "turn.end",
            "session.end",
        ];
        let call = json!({ "sessionID": PROBE_SESSION, "tool": "bash", "args": { "command": "true" } });
        plugin::probes(
            events,
            wiring,
            |event| json!({ "hook": event, "args": [call, call], "directory": directory }),
        )
    }
}

/// It names a model as `provider/model`, and fails on any other name.
pub fn has_provider(name: &str) -> bool {
    name.contains('/')
}
