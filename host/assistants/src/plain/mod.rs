//! Asking an assistant's model one question, with no tools and no hooks. The question goes to standard input.

pub(crate) mod codex;

use std::path::{Path, PathBuf};

use anyhow::Result;
use cordon_protocol::Object;
use serde_json::{Value, json};

use crate::setup::{Setup, Site};
use crate::{claude, opencode, pi};

/// In place of the assistant's own, which is long and about tools. A caller's text is never an argument.
const SYSTEM: &str = "You answer one request in text. You have no tools.";

/// These would tie the run to the conversation or the pane from which the daemon was started.
pub const INHERITED: [&str; 9] = [
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_PROJECT_DIR",
    "OPENCODE_PERMISSION",
    "PWD",
    "TMUX",
    "TMUX_PANE",
];

#[derive(Default)]
pub struct Run {
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// For an assistant that can't drop all its tools.
    pub container: Option<Contained>,
}

/// All that a run in a container is given.
pub struct Contained {
    /// One file, which needs no other.
    pub program: PathBuf,
    /// A TOML file, by its path in the container's home.
    pub settings: (PathBuf, Value),
    /// Its system prompt, by its path there.
    pub instructions: (PathBuf, &'static str),
    /// The host's file, which it may renew, and its path in that home.
    pub login: (PathBuf, PathBuf),
    /// Where its model is.
    pub urls: Vec<String>,
    /// Variables that are passed on.
    pub keys: Vec<String>,
}

pub struct Installation<'a> {
    pub site: &'a Site,
    pub program: &'a Path,
    /// Reads one of its settings files, TOML or JSON by its name.
    pub read: &'a dyn Fn(&Path) -> Result<Value>,
}

pub trait TextCompletion {
    fn plain_run(&self, installation: &Installation) -> Result<Run>;

    /// The answer in what it printed, or why there is none if it says so there.
    fn answer(&self, printed: &str) -> Result<String, String> {
        Ok(printed.into())
    }

    /// The arguments that delete what the run left in the user's list of conversations.
    fn tidy(&self, _printed: &str) -> Option<Vec<String>> {
        None
    }
}

pub(crate) fn words(line: &str, more: &[&str]) -> Vec<String> {
    line.split_whitespace().chain(more.iter().copied()).map(Into::into).collect()
}

fn events(printed: &str) -> impl Iterator<Item = Value> {
    printed.lines().filter_map(|line| serde_json::from_str(line).ok())
}

impl TextCompletion for claude::Claude {
    fn plain_run(&self, _: &Installation) -> Result<Run> {
        let flags = "-p --safe-mode --strict-mcp-config --no-session-persistence --output-format json";
        let more = ["--tools", "", "--settings", r#"{"disableAllHooks":true}"#, "--system-prompt", SYSTEM];
        Ok(Run { arguments: words(flags, &more), ..Run::default() })
    }

    /// With its `verbose` setting it prints a list, which ends in the result.
    fn answer(&self, printed: &str) -> Result<String, String> {
        let printed = events(printed).last().unwrap_or_default();
        let result = printed.as_array().and_then(|all| all.last()).unwrap_or(&printed);
        let text = crate::optional(&result["result"]);
        if result["is_error"] == true { Err(text) } else { Ok(text) }
    }
}

impl TextCompletion for opencode::Opencode {
    /// An agent's permissions come after the user's, and so win. MCP servers can only be switched off by name.
    fn plain_run(&self, Installation { site, read, .. }: &Installation) -> Result<Run> {
        let mut servers = Object::new();
        let named =
            |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        let folders =
            [self.folder(site), site.user.join(".opencode")].into_iter().chain(named("OPENCODE_CONFIG_DIR"));
        let files =
            folders.flat_map(|folder| ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name)));
        for file in files.chain([self.folder(site).join("config.json")]).chain(named("OPENCODE_CONFIG")) {
            let own = read(&file)?;
            let names = own["mcp"].as_object().into_iter().flat_map(Object::keys);
            servers.extend(names.map(|name| (name.clone(), json!({ "enabled": false }))));
        }
        let agent = json!({ "mode": "primary", "prompt": SYSTEM, "permission": { "*": "deny" } });
        let config = json!({
            "permission": { "*": "deny" },
            "share": "disabled",
            "mcp": servers,
            "agent": { "cordon-inference": agent },
        });
        Ok(Run {
            arguments: words("run --pure --format json --title Cordon --agent cordon-inference", &[]),
            variables: vec![
                ("OPENCODE_CONFIG_CONTENT".into(), config.to_string()),
                ("OPENCODE_DISABLE_PROJECT_CONFIG".into(), "1".into()),
                ("OPENCODE_DISABLE_CLAUDE_CODE_PROMPT".into(), "1".into()),
            ],
            container: None,
        })
    }

    fn answer(&self, printed: &str) -> Result<String, String> {
        let mut answer = String::new();
        for event in events(printed) {
            match event["type"].as_str() {
                Some("text") => answer += event["part"]["text"].as_str().unwrap_or_default(),
                Some("error") => return Err(event["error"].to_string()),
                _ => {}
            }
        }
        Ok(answer)
    }

    fn tidy(&self, printed: &str) -> Option<Vec<String>> {
        let id = events(printed).find_map(|event| event["sessionID"].as_str().map(String::from))?;
        id.starts_with("ses").then(|| words("session delete --pure", &[&id]))
    }
}

impl TextCompletion for pi::Pi {
    fn plain_run(&self, _: &Installation) -> Result<Run> {
        let flags = "-p --no-tools --no-extensions --no-skills --no-prompt-templates --no-context-files --no-session --offline";
        Ok(Run {
            arguments: words(flags, &["--system-prompt", SYSTEM, "--append-system-prompt", ""]),
            ..Run::default()
        })
    }
}
