//! Claude Code.

use std::path::{Path, PathBuf};

use cordon_home::files::expand_tilde;
use serde_json::{Value, json};

use crate::calls::{Does, Tools};
use crate::command_hooks::{self, settings as hooks};
use crate::content::{self, Agent, Command, Generated, Model};
use crate::setup::{self, Edited, Format, Probe, SERVER, SettingsFile, Setup, Site, Wiring, in_file};
use crate::{Assistant, Descriptor};

pub struct Claude;

static DESCRIPTOR: Descriptor = Descriptor {
    name: "claude",
    title: "Claude Code",
    folder_variable: "CLAUDE_CONFIG_DIR",
    tools: &TOOLS,
    context_limit: command_hooks::CONTEXT_LIMIT,
    start_context_limit: command_hooks::CONTEXT_LIMIT,
    cheap_model: Some("haiku"),
    allowance: "It edits files in the working folder, and runs any shell command with your account.",
    vendor_hosts: &["api.anthropic.com", "platform.claude.com", "claude.com", "claude.ai"],
    login_files: &[".claude/.credentials.json"],
    how_to_sign_in: "type /login, open the link that it prints, and paste the code from that page",
    workspace_switches: &[
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
        "DISABLE_AUTOUPDATER",
        "DISABLE_INSTALLATION_CHECKS",
    ],
    first_files: &[],
    hook_wrapper: None,
};

pub const TOOLS: Tools = Tools {
    table: &[
        ("Bash", Does::Shell("command", None)),
        ("PowerShell", Does::Shell("command", None)),
        ("Monitor", Does::MayRun("command")),
        ("Read", Does::Read("file_path")),
        ("Grep", Does::Search("glob")),
        ("Write", Does::Write("file_path")),
        ("Edit", Does::Write("file_path")),
        ("MultiEdit", Does::Write("file_path")),
        ("NotebookEdit", Does::Write("notebook_path")),
    ],
    spell: |path, user| expand_tilde(path.trim(), user),
};

const SETTINGS: usize = 0;
pub const STATE: usize = 1;

/// A failed call has an event of its own.
fn events() -> Vec<&'static str> {
    [hooks::EVENTS.as_slice(), &["PostToolUseFailure"]].concat()
}

impl Assistant for Claude {
    fn descriptor(&self) -> &'static Descriptor {
        &DESCRIPTOR
    }

    fn can_ask(&self, _: &Value) -> bool {
        true
    }
}

impl Setup for Claude {
    fn folder(&self, site: &Site) -> PathBuf {
        site.moved.clone().unwrap_or_else(|| site.user.join(".claude"))
    }

    fn settings_files(&self, site: &Site) -> Vec<SettingsFile> {
        let state = site.moved.as_ref().unwrap_or(&site.user).join(".claude.json");
        [self.folder(site).join("settings.json"), state]
            .map(|path| SettingsFile { path, format: Format::Json })
            .into()
    }

    fn connect(&self, _: &Site, settings: &mut [Value], wiring: &Wiring) -> Edited {
        hooks::connect(&mut settings[SETTINGS], &events(), wiring, "", hooks::AtStart::TwoHandlers)
            .map_err(in_file(SETTINGS))?;
        let server =
            setup::object_at(&mut settings[STATE], &["mcpServers", SERVER]).map_err(in_file(STATE))?;
        server.entry("type").or_insert("stdio".into());
        wiring.describe_server(&mut settings[STATE], "mcpServers").map_err(in_file(STATE))
    }

    fn disconnect(&self, _: &Site, settings: &mut [Value]) {
        hooks::disconnect(&mut settings[SETTINGS], &[]);
        setup::remove_server(&mut settings[STATE], "mcpServers");
        // The built-in tools' approvals are known even if the record of them is lost.
        if let Some(Value::Array(allowed)) = settings[SETTINGS].pointer_mut("/permissions/allow") {
            let prefix = format!("mcp__{SERVER}__");
            let is_built_in =
                |tool: &str| tool.starts_with("cordon_") || ["inference", "memory_search"].contains(&tool);
            allowed.retain(|rule| {
                !rule.as_str().and_then(|rule| rule.strip_prefix(&prefix)).is_some_and(is_built_in)
            });
        }
    }

    fn approve_tools(&self, settings: &mut [Value], earlier: &[String], tools: &[String]) -> Edited {
        if tools.is_empty() && !settings[SETTINGS]["permissions"]["allow"].is_array() {
            return Ok(());
        }
        let rule = |tool: &String| json!(format!("mcp__{SERVER}__{tool}"));
        let allowed =
            setup::list_at(&mut settings[SETTINGS], &["permissions"], "allow").map_err(in_file(SETTINGS))?;
        let gone: Vec<Value> = earlier.iter().filter(|tool| !tools.contains(tool)).map(rule).collect();
        allowed.retain(|held| !gone.contains(held));
        let new: Vec<Value> = tools.iter().map(rule).filter(|rule| !allowed.contains(rule)).collect();
        allowed.extend(new);
        Ok(())
    }

    fn skills_folder(&self, site: &Site) -> PathBuf {
        self.folder(site).join("skills")
    }

    fn command(&self, site: &Site, command: &Command, project: Option<&Path>) -> Option<Generated> {
        let folder = project.map_or_else(|| self.folder(site), |project| project.join(".claude"));
        let fields = json!({
            "name": command.name,
            "description": command.description,
            "argument-hint": command.argument_hint,
            "model": Model::name_if(&command.model, is_own_model),
            "user-invocable": (!command.user_invocable).then_some(false),
            "disable-model-invocation": command.only_by_user.then_some(true),
            "context": command.subtask.then_some("fork"),
        });
        // It counts arguments from zero.
        let body = content::replace_positions(&command.body, |position| match position {
            0 => r"\$0".into(),
            _ => format!("${}", position - 1),
        });
        Some(Generated::markdown(folder.join("skills").join(&command.name).join("SKILL.md"), fields, body))
    }

    fn agent(&self, site: &Site, agent: &Agent) -> Option<Generated> {
        let fields = json!({
            "name": agent.name,
            "description": agent.description,
            "model": Model::name_if(&agent.model, is_own_model),
            "tools": agent.tools.as_ref().map(|tools| if tools.is_empty() { json!([]) } else { json!(tools.join(", ")) }),
            "disallowedTools": (!agent.denied.is_empty()).then(|| agent.denied.join(", ")),
        });
        let path = self.folder(site).join(format!("agents/{}.md", agent.name));
        (!agent.hidden).then(|| Generated::markdown(path, fields, agent.body.clone()))
    }

    fn probes(&self, settings: &[Value], _: &Wiring, directory: &str) -> Vec<Probe> {
        hooks::probes(&settings[SETTINGS], &events(), directory)
    }

    fn hooks_switched_off(&self, site: &Site, settings: &[Value]) -> Option<String> {
        (settings[SETTINGS]["disableAllHooks"] == true).then(|| {
            format!("remove `disableAllHooks` from {}", self.folder(site).join("settings.json").display())
        })
    }
}

pub fn is_own_model(name: &str) -> bool {
    ["claude", "sonnet", "opus", "haiku", "inherit"].iter().any(|own| name.starts_with(own))
}
