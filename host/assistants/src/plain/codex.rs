//! Codex keeps a few tools whatever it is told, so it runs in a container that holds only its program and login.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cordon_home::files;
use cordon_protocol::Object;
use serde_json::Value;

use super::{Contained, Installation, Run, SYSTEM, TextCompletion, words};
use crate::codex::Codex;
use crate::setup::Setup;

/// The user's settings that say which model it asks, and how.
const KEPT: [&str; 6] = [
    "model",
    "model_provider",
    "model_providers",
    "openai_base_url",
    "chatgpt_base_url",
    "forced_login_method",
];

const OFF: [&str; 7] = ["hooks", "shell_tool", "view_image", "multi_agent", "goals", "plugins", "apps"];

const OPENAI: [&str; 3] = ["https://api.openai.com", "https://chatgpt.com", "https://auth.openai.com"];

impl TextCompletion for Codex {
    fn plain_run(&self, Installation { site, program, read }: &Installation) -> Result<Run> {
        let folder = self.folder(site);
        let own = read(&folder.join("config.toml"))?;
        let mut settings: Value = KEPT.iter().filter_map(|key| Some((*key, own.get(key)?.clone()))).collect();
        settings["features"] = OFF.iter().map(|feature| (*feature, false)).collect();
        settings["model_instructions_file"] = "instructions.md".into();
        settings["web_search"] = "disabled".into();
        settings["analytics"]["enabled"] = false.into();

        let name = own["model_provider"].as_str().unwrap_or("openai");
        let provider = &own["model_providers"][name];
        let mut urls = Vec::new();
        for place in [
            format!("/model_providers/{name}/base_url"),
            "/openai_base_url".into(),
            "/chatgpt_base_url".into(),
        ] {
            if let Some(Value::String(url)) = settings.pointer_mut(&place) {
                // That name is the container's own.
                *url = url.replacen("://localhost:", "://127.0.0.1:", 1);
                urls.push(url.clone());
            }
        }
        if provider["base_url"].is_null() || provider["requires_openai_auth"] == true {
            urls.extend(OPENAI.map(Into::into));
        }
        let headers = provider["env_http_headers"].as_object().into_iter().flat_map(Object::values);
        let named = headers.chain([&provider["env_key"]]).filter_map(Value::as_str);
        let container = Contained {
            program: native(program).context("its npm package has no program for this system")?,
            settings: (".codex/config.toml".into(), settings),
            instructions: (".codex/instructions.md".into(), SYSTEM),
            login: (folder.join("auth.json"), ".codex/auth.json".into()),
            urls,
            keys: named.chain(["OPENAI_API_KEY", "CODEX_API_KEY"]).map(Into::into).collect(),
        };
        let arguments = words("exec --ephemeral --skip-git-repo-check --sandbox read-only", &[]);
        Ok(Run { arguments, variables: Vec::new(), container: Some(container) })
    }
}

/// What npm installs is a script, which starts the program in a package beside or below its own.
pub fn native(program: &Path) -> Option<PathBuf> {
    let program = program.canonicalize().ok()?;
    if program.extension().is_none_or(|extension| extension != "js") {
        return Some(program);
    }
    let package = program.parent()?.parent()?;
    let within = |folder: PathBuf| files::entries(&folder).map(|entry| entry.path());
    let packages = within(package.join("node_modules/@openai")).chain(within(package.parent()?.into()));
    let is_for_container =
        |system: &PathBuf| system.ends_with(format!("{}-unknown-linux-musl", std::env::consts::ARCH));
    let systems = packages.flat_map(|package| within(package.join("vendor"))).filter(is_for_container);
    systems
        .flat_map(|system| ["bin/codex", "codex/codex"].map(|path| system.join(path)))
        .find(|path| path.is_file())
}
