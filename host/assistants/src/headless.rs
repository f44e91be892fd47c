//! One turn with tools and hooks, and nobody to ask. The prompt goes to standard input, and events come back as lines of
//! JSON. Each assistant gets the narrowest of its modes in which it can edit files and run commands.

use std::collections::HashMap;

use cordon_protocol::hook::Refused;
use serde_json::{Value, json};

use crate::calls::{Does, Tools};
use crate::content::Model;
use crate::json::{content_text, each, text, text_of};
use crate::plain::{Run, words};
use crate::{claude, codex, opencode, optional, pi};

/// Each would start an assistant without its hooks.
pub const UNGUARDING: [&str; 3] = ["CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE", "OPENCODE_PURE"];

#[derive(Debug, Default)]
pub struct Report {
    /// Its last message.
    pub answer: String,
    pub doing: String,
    pub failure: Option<String>,
    pub has_ended: bool,
    /// What the assistant's own rules refused. It may also list what a hook did.
    pub refused: Vec<Refused>,
    /// By the call's id.
    errors: HashMap<String, String>,
}

impl Report {
    fn refuse(&mut self, is_edit: bool, target: &str, why: &str) {
        self.refused.push(Refused { is_edit, target: target.into(), why: why.into() });
    }
}

pub trait Unattended {
    fn headless_run(&self, model: &Option<Model>) -> Run;

    /// The arguments that open its own interface with a first message, which doesn't start with `-`.
    fn opening_with(&self, prompt: &str) -> Vec<String> {
        vec![prompt.into()]
    }

    fn follow(&self, event: &Value, report: &mut Report);

    /// Takes each line of its standard error.
    fn follow_errors(&self, _line: &str, _report: &mut Report) {}
}

fn run_with(flags: &str, more: &[&str], model: Option<&str>) -> Run {
    let mut arguments = words(flags, more);
    arguments.extend(
        model.filter(|name| *name != "inherit").into_iter().flat_map(|name| ["--model".into(), name.into()]),
    );
    Run { arguments, ..Run::default() }
}

/// Whether a call edits, and what it is about.
fn about(tools: &Tools, name: &Value, input: &Value) -> (bool, String) {
    let does = tools.does(text(name));
    let target = match does {
        Some(Does::Shell(field, _) | Does::MayRun(field) | Does::Read(field) | Does::Write(field)) => {
            &input[field]
        }
        _ => name,
    };
    (matches!(does, Some(Does::Write(_) | Does::Patch(_))), optional(target))
}

impl Unattended for claude::Claude {
    /// A project's settings could switch hooks off, and these come after them.
    fn headless_run(&self, model: &Option<Model>) -> Run {
        let flags = "-p --output-format stream-json --verbose --no-session-persistence \
                     --permission-mode acceptEdits --allowedTools Bash";
        run_with(
            flags,
            &["--settings", r#"{"disableAllHooks":false}"#],
            Model::name_if(model, claude::is_own_model),
        )
    }

    fn follow(&self, event: &Value, report: &mut Report) {
        for block in each(&event["message"]["content"]) {
            if block["type"] == "tool_use" {
                report.doing = about(&claude::TOOLS, &block["name"], &block["input"]).1;
            } else if block["is_error"] == true {
                report.errors.insert(optional(&block["tool_use_id"]), content_text(&block["content"]));
            }
        }
        if event["type"] == "result" {
            (report.has_ended, report.answer) = (true, optional(&event["result"]));
            report.failure = (event["is_error"] == true)
                .then(|| optional(event.get("result").unwrap_or(&event["subtype"])));
            for denial in each(&event["permission_denials"]) {
                let (is_edit, target) = about(&claude::TOOLS, &denial["tool_name"], &denial["tool_input"]);
                let why = report.errors.remove(&optional(&denial["tool_use_id"]));
                report.refuse(is_edit, &target, why.as_deref().unwrap_or("it needs your approval"));
            }
        }
    }
}

impl Unattended for codex::Codex {
    fn headless_run(&self, model: &Option<Model>) -> Run {
        let flags = "exec --json --ephemeral --skip-git-repo-check --sandbox workspace-write --enable hooks";
        let mut run = run_with(flags, &[], Model::name_if(model, codex::is_own_model));
        run.arguments.push("-".into());
        run
    }

    fn follow(&self, event: &Value, report: &mut Report) {
        let item = &event["item"];
        match (event["type"].as_str(), item["type"].as_str()) {
            (Some("item.completed"), Some("agent_message")) => report.answer = optional(&item["text"]),
            (Some("item.completed"), Some("file_change")) if item["status"] != "completed" => {
                report.refuse(true, text(&item["changes"][0]["path"]), "its sandbox doesn't allow that");
            }
            (_, Some("file_change")) => report.doing = optional(&item["changes"][0]["path"]),
            (_, Some("command_execution")) => report.doing = optional(&item["command"]),
            (Some("turn.completed"), _) => report.has_ended = true,
            (Some("turn.failed"), _) => report.failure = Some(optional(&event["error"]["message"])),
            _ => {}
        }
    }

    fn follow_errors(&self, line: &str, report: &mut Report) {
        if let Some((_, why)) = line.split_once("patch rejected: ") {
            report.refuse(true, "a patch", why);
        }
    }
}

impl Unattended for opencode::Opencode {
    /// With `--auto` it takes each question as answered with yes, so those that keep it in the folder become denials.
    fn headless_run(&self, model: &Option<Model>) -> Run {
        let denied = json!({ "external_directory": "deny", "doom_loop": "deny" });
        Run {
            variables: vec![("OPENCODE_PERMISSION".into(), denied.to_string())],
            ..run_with(
                "run --format json --title Cordon --auto",
                &[],
                Model::name_if(model, opencode::has_provider),
            )
        }
    }

    fn opening_with(&self, prompt: &str) -> Vec<String> {
        words("--prompt", &[prompt])
    }

    fn follow(&self, event: &Value, report: &mut Report) {
        let part = &event["part"];
        match event["type"].as_str() {
            Some("text") => report.answer = optional(&part["text"]),
            Some("tool_use") => {
                let (is_edit, target) = about(&opencode::TOOLS, &part["tool"], &part["state"]["input"]);
                report.doing.clone_from(&target);
                // An edit that its settings deny outright is no tool of the model's.
                let wanted = &part["state"]["input"]["tool"];
                if part["tool"] == "invalid"
                    && optional(&part["state"]["input"]["error"]).contains("unavailable tool")
                {
                    let is_edit = ["write", "edit"].iter().any(|tool| wanted == tool);
                    report.refuse(is_edit, text(wanted), "it has no such tool");
                } else if optional(&part["state"]["error"]).starts_with("The user has specified a rule") {
                    report.refuse(is_edit, &target, "its permissions deny that");
                }
            }
            Some("step_finish") => report.has_ended = part["reason"] != "tool-calls",
            Some("error") => {
                let error = &event["error"];
                report.failure = Some(optional(error["data"].get("message").unwrap_or(&error["name"])));
            }
            _ => {}
        }
    }
}

impl Unattended for pi::Pi {
    fn headless_run(&self, model: &Option<Model>) -> Run {
        run_with("-p --mode json --no-session", &[], Model::name_if(model, opencode::has_provider))
    }

    /// It exits with 0 even when its model fails.
    fn follow(&self, event: &Value, report: &mut Report) {
        let message = &event["message"];
        match event["type"].as_str() {
            Some("tool_execution_start") => {
                report.doing = about(&pi::TOOLS, &event["toolName"], &event["args"]).1
            }
            Some("message_end") if message["role"] == "assistant" => {
                let has_failed = ["error", "aborted"].iter().any(|reason| message["stopReason"] == *reason);
                report.failure = has_failed.then(|| optional(&message["errorMessage"]));
                report.answer = text_of(&message["content"]).trim_start_matches('\n').into();
            }
            Some("agent_end" | "agent_settled") => report.has_ended = true,
            _ => {}
        }
    }
}
