//! `cordon adopt`: moving the servers, plugins and skills of the user's assistants into the sandbox.

mod approvals;
mod kills;
mod plugins;
mod scopes;
mod servers;
mod skills;

use crate::servers::remote::answer;
use crate::support::servers::listed;
use crate::support::web::Server;
use crate::support::*;

const CLAUDE_STATE: &str = "../.claude.json";
const CLAUDE: &str = "../.claude/settings.json";
const CODEX: &str = "../.codex/config.toml";
const OPENCODE: &str = "../.config/opencode/opencode.json";
const PI: &str = "../.pi/agent/mcp.json";

const TOKEN: &str = "made-up-0123-token";

/// A remote server whose tool `whoami` repeats its caller's `Authorization` header.
fn far() -> Server {
    Server::plain(|request| answer(request, "Says who calls."))
}

fn remote_entry(server: &Server) -> Value {
    let headers = json!({ "Authorization": format!("Bearer {TOKEN}") });
    json!({ "type": "http", "url": format!("{}/mcp", server.url), "headers": headers })
}

impl World {
    /// Writes a Python server with these tools, and gives its script.
    fn script(&self, name: &str, tools: &[&str]) -> String {
        let tools: Vec<_> = tools.iter().map(|tool| listed(tool, "Runs code.")).collect();
        self.server(name, json!({ "tools": tools })).trim_start_matches("exec:").into()
    }

    fn write_json(&self, path: &str, value: Value) {
        self.write(path, &format!("{value:#}\n"));
    }

    fn codex(&self) -> Value {
        serde_json::to_value(self.read(CODEX).parse::<toml::Table>().unwrap()).unwrap()
    }

    /// Each item of the plan as `NAME STATUS`.
    fn plan(&self) -> Vec<String> {
        let line =
            |item: &Value| format!("{} {}", item["name"].as_str().unwrap(), item["status"].as_str().unwrap());
        self.json("adopt --dry-run")["items"].as_array().unwrap().iter().map(line).collect()
    }

    /// The tools that a caller in another folder of the user's is offered.
    fn tools_in(&mut self, folder: &str) -> Vec<String> {
        let folder = self.user.join(folder);
        std::fs::create_dir_all(&folder).unwrap();
        let project = std::mem::replace(&mut self.project, folder);
        let tools = self.installed_tools();
        self.project = project;
        tools
    }
}
