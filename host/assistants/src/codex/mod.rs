//! Codex.

pub mod in_chat;
mod trust;

use std::path::{Path, PathBuf};

use cordon_protocol::hook::Decision;
use serde_json::{Value, json};

use crate::calls::{Does, Tools};
use crate::command_hooks::{self, settings as hooks};
use crate::content::{self, Agent, Command, Generated, Model};
use crate::json::{each, text};
use crate::setup::{
    self, Edited, Format, HookTrust, Probe, SERVER, SettingsFile, Setup, Site, Wiring, in_file,
};
use crate::{Assistant, Descriptor};

pub struct Codex;

static DESCRIPTOR: Descriptor = Descriptor {
    name: "codex",
    title: "Codex",
    folder_variable: "CODEX_HOME",
    tools: &TOOLS,
    context_limit: command_hooks::CONTEXT_LIMIT,
    start_context_limit: 2 * command_hooks::CONTEXT_LIMIT,
    cheap_model: None,
    allowance: "It edits files and runs commands in its own sandbox, which can write to the working folder and to temporary ones.",
    vendor_hosts: &["api.openai.com", "auth.openai.com", "chatgpt.com"],
    login_files: &[".codex/auth.json"],
    how_to_sign_in: "choose \"Sign in with Device Code\", or give it an API key",
    workspace_switches: &[],
    first_files: &[],
    hook_wrapper: Some(in_chat::HOOK_WRAPPER),
};

pub const TOOLS: Tools = Tools {
    table: &[
        ("Bash", Does::Shell("command", None)),
        ("view_image", Does::Read("path")),
        ("apply_patch", Does::Patch("command")),
    ],
    spell: |path, _| path.into(),
};

const HOOKS: usize = 0;
pub const CONFIG: usize = 1;

/// It gives an MCP server almost none of its environment. These say which pane the server's caller is in.
const FORWARDED: [&str; 3] = ["TMUX", "TMUX_PANE", "TMUX_TMPDIR"];

impl Assistant for Codex {
    fn descriptor(&self) -> &'static Descriptor {
        &DESCRIPTOR
    }

    /// It counts `ask` as a failed hook.
    fn can_ask(&self, payload: &Value) -> bool {
        in_chat::will_ask(payload)
    }

    fn write(&self, payload: &Value, decision: &Decision) -> String {
        in_chat::write(payload, decision)
    }
}

impl Setup for Codex {
    fn folder(&self, site: &Site) -> PathBuf {
        site.moved.clone().unwrap_or_else(|| site.user.join(".codex"))
    }

    fn settings_files(&self, site: &Site) -> Vec<SettingsFile> {
        let file = |name: &str, format| SettingsFile { path: self.folder(site).join(name), format };
        vec![file("hooks.json", Format::JsonWithoutBom), file("config.toml", Format::Toml)]
    }

    fn connect(&self, site: &Site, settings: &mut [Value], wiring: &Wiring) -> Edited {
        let before = settings[HOOKS].clone();
        // It gives no reason for a hook that failed.
        hooks::connect(
            &mut settings[HOOKS],
            &hooks::EVENTS,
            wiring,
            hooks::OR_BLOCK,
            hooks::AtStart::Unlimited,
        )
        .map_err(in_file(HOOKS))?;
        trust::follow(site, &before, settings);
        wiring.describe_server(&mut settings[CONFIG], "mcp_servers").map_err(in_file(CONFIG))?;
        let forwarded = setup::list_at(&mut settings[CONFIG], &["mcp_servers", SERVER], "env_vars")
            .map_err(in_file(CONFIG))?;
        let new: Vec<Value> =
            FORWARDED.map(Value::from).into_iter().filter(|name| !forwarded.contains(name)).collect();
        forwarded.extend(new);
        Ok(())
    }

    fn disconnect(&self, site: &Site, settings: &mut [Value]) {
        let before = settings[HOOKS].clone();
        hooks::disconnect(&mut settings[HOOKS], &[]);
        trust::follow(site, &before, settings);
        setup::remove_server(&mut settings[CONFIG], "mcp_servers");
    }

    /// A mode that the user chose for a tool, or for the whole server, stays.
    fn approve_tools(&self, settings: &mut [Value], earlier: &[String], tools: &[String]) -> Edited {
        let server = &settings[CONFIG]["mcp_servers"][SERVER];
        let tools = if server["default_tools_approval_mode"].is_null() { tools } else { &[] };
        if server.is_null() || tools.is_empty() && server["tools"].is_null() {
            return Ok(());
        }
        let modes = setup::object_at(&mut settings[CONFIG], &["mcp_servers", SERVER, "tools"])
            .map_err(in_file(CONFIG))?;
        let approved = json!({ "approval_mode": "approve" });
        modes.retain(|tool, mode| *mode != approved || !earlier.contains(tool) || tools.contains(tool));
        for tool in tools {
            modes.entry(tool).or_insert(approved.clone());
        }
        Ok(())
    }

    /// It has no commands, and its skills take no arguments: the model finds them in the message.
    fn command(&self, site: &Site, command: &Command, project: Option<&Path>) -> Option<Generated> {
        let hint =
            command.argument_hint.as_ref().map(|hint| format!(" Arguments: {hint}")).unwrap_or_default();
        let fields = json!({ "name": command.name, "description": command.description.clone() + &hint });
        let body = content::replace_positions(&command.body, |position| match position {
            0 => "$0".into(),
            _ => format!("<argument {position}>"),
        })
        .replace("$ARGUMENTS", "<the arguments>");
        let body = format!(
            "{body}\n\nAbove, the arguments are the words that follow this skill's name in the user's message, \
             and argument 1 is the first of them."
        );
        let path = project.unwrap_or(&site.user).join(".agents/skills").join(&command.name).join("SKILL.md");
        command.user_invocable.then(|| Generated::markdown(path, fields, body))
    }

    fn agent(&self, site: &Site, agent: &Agent) -> Option<Generated> {
        let fields = json!({
            "name": agent.name,
            "description": agent.description,
            "model": Model::name_if(&agent.model, is_own_model),
            "developer_instructions": agent.instructions_with_limits(),
        });
        (!agent.hidden)
            .then(|| Generated::toml(self.folder(site).join(format!("agents/{}.toml", agent.name)), fields))
    }

    fn probes(&self, settings: &[Value], _: &Wiring, directory: &str) -> Vec<Probe> {
        hooks::probes(&settings[HOOKS], &hooks::EVENTS, directory)
    }

    fn hooks_switched_off(&self, site: &Site, settings: &[Value]) -> Option<String> {
        let off =
            ["hooks", "codex_hooks"].into_iter().find(|name| settings[CONFIG]["features"][name] == false)?;
        Some(format!(
            "remove `{off} = false` from `[features]` in {}",
            self.folder(site).join("config.toml").display()
        ))
    }

    fn hook_trust(&self) -> Option<&dyn HookTrust> {
        Some(self)
    }
}

pub fn is_own_model(name: &str) -> bool {
    name.starts_with("gpt-")
}

/// What a record of its transcript says was done. Its other records repeat these, with text of its own under the user's name.
pub fn completed_item(record: &Value) -> Option<&Value> {
    let is_item = record["type"] == "event_msg" && record["payload"]["type"] == "item_completed";
    is_item.then(|| &record["payload"]["item"])
}

/// The command that an item ran, without the shell around it.
pub fn command_of(item: &Value) -> String {
    match each(&item["command"]).map(text).collect::<Vec<_>>().as_slice() {
        [_, "-c" | "-lc", command] => command.to_string(),
        command => command.join(" "),
    }
}

pub fn mcp_tool_of(item: &Value) -> String {
    format!("mcp__{}__{}", text(&item["server"]), text(&item["tool"]))
}
