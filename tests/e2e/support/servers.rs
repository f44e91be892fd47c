//! MCP servers that do what a test tells them to, and a registry that serves them.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::mcp::{Mcp, text};
use super::{Ran, Value, World, json};

pub const PYTHON_SERVER: &str = include_str!("../../servers/fixtures/server.py");
pub const NODE_SERVER: &str = include_str!("../../servers/fixtures/server.js");
const REGISTRY: &str = include_str!("../../servers/fixtures/registry.py");

/// A tool as a server lists it.
pub fn listed(name: &str, description: &str) -> Value {
    json!({ "name": name, "description": description, "inputSchema": { "type": "object" } })
}

impl World {
    /// Writes the Python server and what it offers, and gives its source.
    pub fn server(&self, name: &str, offer: Value) -> String {
        let folder = self.user.join("servers").join(name);
        let script =
            PYTHON_SERVER.replace(r#"OFFER = "{}""#, &format!("OFFER = {}", Value::from(offer.to_string())));
        format!("exec:{}", self.write(folder.join(format!("{name}.py")), &script).display())
    }

    /// Installs the Python server as `demo`, with these flags.
    pub fn with_server(self, offer: Value, flags: &str) -> Self {
        self.run(&format!("ext install {} --yes {flags}", self.server("demo", offer))).ok();
        self
    }

    /// Has `demo` run some code.
    pub fn code(&self, code: &str) -> Ran {
        self.tool("demo_run", json!({ "code": code }))
    }

    /// How many processes of the Python server are running.
    pub fn running_servers(&self) -> usize {
        self.processes()
            .iter()
            .filter(|line| line.starts_with("/usr/bin/python3 ") && line.contains("/servers/"))
            .count()
    }

    /// With npm, Node.js and uv on its `PATH`, and their settings naming a registry of its own.
    pub fn with_registry(mut self) -> Self {
        let releases = self.base.join("releases");
        std::fs::create_dir_all(&releases).unwrap();
        let mut registry = Command::new("python3");
        let mut registry =
            registry.args(["-c", REGISTRY]).arg(&releases).stdout(Stdio::piped()).spawn().unwrap();
        let mut port = String::new();
        BufReader::new(registry.stdout.take().unwrap()).read_line(&mut port).unwrap();
        self.services.push(registry);
        self.use_registry(&format!("http://127.0.0.1:{}", port.trim()));
        self
    }

    pub fn use_registry(&mut self, url: &str) {
        let programs = self.base.join("package-managers");
        std::fs::create_dir_all(&programs).unwrap();
        for name in ["node", "npm", "uv"] {
            let found = cordon_home::files::find_program(name)
                .unwrap_or_else(|| panic!("{name} is missing: run tests/run"));
            std::os::unix::fs::symlink(found.canonicalize().unwrap(), programs.join(name)).unwrap();
        }
        let path = self.variable("PATH");
        self.set("PATH", format!("{}:{path}", programs.display()));
        self.write(
            self.user.join(".npmrc"),
            &format!("registry={url}/npm/\nfetch-retries=0\nupdate-notifier=false\n"),
        );
        self.set("UV_DEFAULT_INDEX", format!("{url}/pypi/"));
        self.set("REGISTRY", url);
    }

    pub fn variable(&self, name: &str) -> String {
        self.env.iter().rfind(|(known, _)| known == name).unwrap().1.clone()
    }

    /// Adds a release to the registry. `registry.py` says what it may hold.
    pub fn publish(&self, name: &str, version: &str, year: u32, mut release: Value) {
        release["name"] = name.into();
        release["version"] = version.into();
        release["time"] = format!("{year}-01-01T00:00:00Z").into();
        let kind = if release["package"].is_null() { "pypi" } else { "npm" };
        let file = format!("releases/{kind}-{}-{version}.json", name.replace('/', "-"));
        self.write(self.base.join(file), &release.to_string());
    }

    /// The folders with servers' installed files.
    pub fn server_folders(&self) -> Vec<PathBuf> {
        cordon_home::files::entries(&self.state().join("servers")).map(|entry| entry.path()).collect()
    }
}

impl Mcp {
    /// Has `demo` run some code, and gives the text of its result.
    #[track_caller]
    pub fn code(&mut self, code: &str) -> String {
        text(&self.call("demo_run", json!({ "code": code })))
    }

    /// Starts some code in `demo`, and waits until it runs.
    pub fn begin_code(&mut self, code: &str) -> u64 {
        let code =
            format!("notify('progress', progressToken=params['_meta']['progressToken'], progress=1)\n{code}");
        let params = json!({ "name": "demo_run", "arguments": { "code": code }, "_meta": { "progressToken": "begun" } });
        let id = self.send("tools/call", params);
        self.wait(|message| message["params"]["progressToken"] == "begun");
        id
    }

    /// A client that began with these capabilities.
    pub fn connect_with(world: &World, capabilities: Value) -> Self {
        let mut mcp = Self::start(world);
        let client = json!({ "name": "test", "version": "1" });
        mcp.request(
            "initialize",
            json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": client }),
        );
        mcp.notify("notifications/initialized", json!({}));
        mcp
    }

    /// Waits for a request of the server's, and answers it. Gives its parameters.
    pub fn answer(&mut self, method: &str, result: Value) -> Value {
        let mut request = self.wait(|message| message["method"] == method);
        self.write(format!("{}\n", json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })));
        request["params"].take()
    }
}
