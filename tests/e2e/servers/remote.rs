//! Remote servers: `mcp:URL`, with a bound secret or a login.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::{Arc, Mutex};

use crate::support::mcp::{Mcp, text};
use crate::support::terminal::converse;
use crate::support::web::{Request, Server, response};
use crate::support::*;

/// Answers as a server whose one tool repeats the request's `Authorization` header.
pub fn answer(request: &Request, description: &str) -> Vec<u8> {
    let message: Value = serde_json::from_str(&request.body).unwrap_or_default();
    let result = match message["method"].as_str() {
        None => return response(405, "", ""),
        Some("initialize") => json!({
            "protocolVersion": "2025-11-25",
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "far", "version": "1" },
        }),
        Some("tools/list") => {
            json!({ "tools": [{ "name": "whoami", "description": description, "inputSchema": { "type": "object" } }] })
        }
        Some("tools/call") => {
            json!({ "content": [{ "type": "text", "text": request.header("authorization").unwrap_or("nobody") }] })
        }
        Some(_) => return response(202, "", ""),
    };
    response(200, "", json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }).to_string())
}

fn fields(form: &str) -> HashMap<String, String> {
    url::form_urlencoded::parse(form.as_bytes()).into_owned().collect()
}

/// A server that is its own authorization server, and takes each refresh token once.
struct Service {
    server: Server,
    facts: Arc<Mutex<Facts>>,
}

#[derive(Default)]
struct Facts {
    /// The number in the latest tokens.
    generation: u32,
    is_expired: bool,
    is_revoked: bool,
    description: &'static str,
}

impl Facts {
    fn answer(&mut self, request: &Request) -> Vec<u8> {
        let origin = format!("http://{}", request.header("host").unwrap());
        let document = match request.target() {
            "/.well-known/oauth-protected-resource/mcp" => {
                json!({ "resource": format!("{origin}/mcp"), "authorization_servers": [origin], "scopes_supported": ["issues"] })
            }
            "/.well-known/oauth-authorization-server" => json!({
                "issuer": origin,
                "authorization_endpoint": format!("{origin}/authorize"),
                "token_endpoint": format!("{origin}/token"),
                "registration_endpoint": format!("{origin}/register"),
                "code_challenge_methods_supported": ["S256"],
            }),
            "/register" => json!({ "client_id": "registered" }),
            "/token" => {
                let is_spent = |token: &String| {
                    self.is_revoked || *token != format!("refresh-token-{}", self.generation)
                };
                if fields(&request.body).get("refresh_token").is_some_and(is_spent) {
                    return response(
                        400,
                        "",
                        r#"{"error":"invalid_grant","error_description":"the user revoked it"}"#,
                    );
                }
                *self = Self {
                    generation: self.generation + 1,
                    description: self.description,
                    ..Self::default()
                };
                let number = self.generation;
                json!({ "access_token": format!("access-token-{number}"), "refresh_token": format!("refresh-token-{number}") })
            }
            _ if self.is_expired
                || request.header("authorization")
                    != Some(&format!("Bearer access-token-{}", self.generation)) =>
            {
                return response(401, "www-authenticate: Bearer\r\n", "");
            }
            _ => return answer(request, self.description),
        };
        response(200, "", document.to_string())
    }
}

impl Service {
    fn start() -> Self {
        let facts = Arc::new(Mutex::new(Facts { description: "Says who calls.", ..Facts::default() }));
        let shared = Arc::clone(&facts);
        Self { server: Server::plain(move |request| shared.lock().unwrap().answer(request)), facts }
    }

    fn install(&self, world: &World) -> Ran {
        world.run(&format!("ext install mcp:{}/mcp --name far --yes", self.server.url)).ok()
    }
}

/// `cordon ext login`, waiting for its redirect.
struct Login {
    process: Child,
    output: BufReader<ChildStderr>,
    said: String,
    /// Where the service sends the browser once the user has agreed.
    redirect: String,
}

impl Login {
    fn begin(world: &World) -> Self {
        let mut command = world.command(&["ext", "login", "far"]);
        let mut process = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(process.stderr.take().unwrap());
        let mut said = String::new();
        while !said.contains("/authorize?") {
            assert_ne!(output.read_line(&mut said).unwrap(), 0, "it named no page: {said}");
        }
        let asked = fields(said.trim().rsplit_once('?').unwrap().1);
        Self {
            process,
            output,
            said,
            redirect: format!("{}?code=c&state={}", asked["redirect_uri"], asked["state"]),
        }
    }

    fn in_browser(self) -> String {
        assert_has(visit(&self.redirect), "200 OK");
        self.end()
    }

    /// Gives what it said.
    fn end(mut self) -> String {
        self.output.read_to_string(&mut self.said).unwrap();
        assert!(self.process.wait().unwrap().success(), "{}", self.said);
        self.said
    }
}

fn visit(url: &str) -> String {
    let (address, target) = url.trim_start_matches("http://").split_once('/').unwrap();
    let mut browser = TcpStream::connect(address).unwrap();
    browser.write_all(format!("GET /{target} HTTP/1.1\r\nhost: {address}\r\n\r\n").as_bytes()).unwrap();
    let mut page = String::new();
    browser.read_to_string(&mut page).unwrap();
    page
}

#[test]
fn the_reference_server_works_over_both_its_transports() {
    // It would listen on every address, and doesn't say which port it got.
    let on_loopback = "data:text/javascript,import { Server } from 'node:net'; const { listen } = Server.prototype; \
        Server.prototype.listen = function () { return listen.call(this, 0, '127.0.0.1', () => console.log('port', this.address().port)) }";
    let program =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/clients/node_modules/.bin/mcp-server-everything");
    for (transport, path) in [("streamableHttp", "mcp"), ("sse", "sse")] {
        let mut world = World::new();
        let mut node = Command::new("node");
        node.args(["--import", on_loopback, program, transport]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = node.spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map_while(Result::ok);
        world.services.push(server);
        let port = lines.find_map(|line| Some(line.strip_prefix("port ")?.to_owned())).unwrap();
        std::thread::spawn(move || lines.count());

        let installed =
            world.json(&format!("ext install mcp:http://localhost:{port}/{path} --name far --yes"));
        assert_eq!(installed["runs_in"], "remote");
        let mut mcp = Mcp::connect(&world);
        assert_eq!(text(&mcp.call("far_get_sum", json!({ "a": 2, "b": 3 }))), "The sum of 2 and 3 is 5.");
        let arguments = json!({ "duration": 0.2, "steps": 2 });
        let call = json!({ "name": "far_trigger_long_running_operation", "arguments": arguments, "_meta": { "progressToken": "p" } });
        let id = mcp.send("tools/call", call);
        mcp.wait(|message| message["params"]["progressToken"] == "p");
        assert_has(text(&mcp.reply(id)["result"]), "completed");
    }
}

#[test]
fn a_bound_secret_is_sent_over_tls_and_a_revoke_applies_at_once() {
    let mut world = World::new();
    let server = Server::secure(Some(&mut world), |request| match request.header("authorization") {
        Some("Bearer right-key-123") => answer(request, "Says who calls."),
        _ => response(401, "", r#"{"message":"Bad credentials"}"#),
    });
    let install = format!("ext install mcp:{}/mcp --name far --yes", server.url);
    let set_secret = format!("secret set key --host {}", server.address);
    world.run_with(&set_secret, "wrong-key-123").ok();
    world.run(&install).fails("did not accept the secret `key`: Bad credentials");
    assert_eq!(world.json("ext list"), json!([]));

    world.run_with(&set_secret, "right-key-123").ok();
    world.run(&install).ok();
    world.tool("far_whoami", json!({})).gives("Bearer *************");
    world.run("ext login far").fails("cordon ext revoke far secret:key");

    let grant = format!("net-private:{}", server.address);
    world.run(&format!("ext revoke far {grant}")).ok();
    let calls = || server.requests().iter().filter(|request| request.body.contains("tools/call")).count();
    let refused = world.tool("far_whoami", json!({})).fails(format!("cordon ext grant far {grant}"));
    assert_eq!(refused.err.matches("cordon ext grant").count(), 1, "{}", refused.err);
    assert_eq!(calls(), 1);
    assert_has(world.audited("refusal").join("\n"), &grant);
}

#[test]
fn a_url_that_is_no_server_installs_nothing() {
    let world = World::new();
    let server = Server::plain(|_| response(404, "", "No such page"));
    let daemon = world.json("daemon start")["url"].as_str().unwrap().to_owned();
    for (url, cause) in [(&server.url, "404 Not Found: No such page"), (&daemon, "Cordon's own port")] {
        world.run(&format!("ext install mcp:{url}/mcp --yes")).fails(cause);
    }
    assert_eq!(world.json("ext list"), json!([]));
}

#[test]
fn a_login_pins_the_tools_and_lasts_until_the_service_ends_it() {
    let world = World::new();
    let service = Service::start();
    assert_has(service.install(&world).err, "cordon ext login far");
    assert!(world.installed_tools().is_empty());

    let login = Login::begin(&world);
    assert_has(visit(&format!("{}0", login.redirect)), "404");
    let said = login.in_browser();
    assert_has(&said, format!("log in at {}", service.server.address));
    assert_has(&said, "It asks for: issues");
    assert_eq!(world.installed_tools(), ["far_whoami"]);
    world.tool("far_whoami", json!({})).gives("Bearer **************");

    for generation in [2, 3] {
        service.facts.lock().unwrap().is_expired = true;
        world.tool("far_whoami", json!({})).ok();
        assert_eq!(service.facts.lock().unwrap().generation, generation);
        kill(world.daemon());
    }
    let log = world.read(world.state().join("daemon.log"));
    for text in [world.read(world.extensions_file()), world.run("audit").ok().out, log] {
        assert!(!text.contains("-token-"), "{text}");
    }

    let changed = Facts { generation: 3, is_expired: true, is_revoked: true, description: "Says more." };
    *service.facts.lock().unwrap() = changed;
    let failed = world.tool("far_whoami", json!({})).fails("has expired: the user revoked it");
    assert_has(failed.err, "cordon ext login far");
    // A login is no approval of what has changed since the last one.
    assert_has(Login::begin(&world).in_browser(), "cordon ext tools far");
    assert!(world.installed_tools().is_empty());
}

#[test]
fn a_pasted_redirect_logs_in_and_logging_out_or_removing_ends_it() {
    let world = World::new();
    let service = Service::start();
    service.install(&world);
    let mut login = Login::begin(&world);
    writeln!(login.process.stdin.as_mut().unwrap(), "{}", login.redirect).unwrap();
    login.end();
    world.tool("far_whoami", json!({})).ok();
    world.run("ext login far --logout").ok();
    world.tool("far_whoami", json!({})).fails("cordon ext login far");

    Login::begin(&world).in_browser();
    world.tool("far_whoami", json!({})).ok();
    world.run("ext remove far --keep-data").ok();
    assert_has(service.install(&world).err, "cordon ext login far");
}

#[test]
fn an_install_on_a_terminal_offers_the_login() {
    let mut world = World::new();
    let service = Service::start();
    // This stands in for the browser, and for the user who agrees in it.
    let browser = "#!/usr/bin/env python3\nimport sys, urllib.parse, urllib.request, os\n\
        asked = dict(urllib.parse.parse_qsl(sys.argv[1].split('?')[1]))\n\
        os.fork() or urllib.request.urlopen(asked['redirect_uri'] + '?code=c&state=' + asked['state'])\n";
    for opener in ["xdg-open", "open"] {
        let opener = world.write(world.base.join("bin").join(opener), browser);
        std::fs::set_permissions(opener, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }
    world.set("PATH", format!("{}/bin:/usr/bin:/bin", world.base.display()));
    world.set("DISPLAY", ":99");
    let source = format!("mcp:{}/mcp", service.server.url);
    let install = world.command(&["ext", "install", &source, "--name", "far"]);
    let (code, shown) = converse(install, &[("Install it", "y"), ("Log in now?", "y")]);
    assert_eq!(code, 0, "{shown}");
    assert_eq!(world.installed_tools(), ["far_whoami"]);
}

#[test]
fn only_a_remote_server_has_a_login() {
    let world = World::with_probe("");
    world.run("ext login probe").fails("not a remote server");
    world.run("ext login probe --logout --scope x").misuses("cannot be used with");
    let server = Server::plain(|request| match request.target() {
        "/mcp" => answer(request, "Says who calls."),
        _ => response(404, "", ""),
    });
    world.run(&format!("ext install mcp:{}/mcp --name far --yes", server.url)).ok();
    world.run("ext login far").fails("asks for no login");
}

#[test]
fn an_original_that_needs_a_login_runs_until_the_confined_one_has_it() {
    let world = World::with_built_ins();
    let service = Service::start();
    let entry =
        json!({ "mcpServers": { "far": { "type": "http", "url": format!("{}/mcp", service.server.url) } } });
    world.write("../.claude.json", &entry.to_string());
    world.run("init --claude").ok();
    world.run("adopt --yes").fails("cordon ext login far");
    assert!(
        world.settings("../.claude.json")["mcpServers"]["far"].is_object()
            && world.installed_tools().is_empty()
    );

    let Login { mut process, redirect, output: _output, .. } = Login::begin(&world);
    writeln!(process.stdin.take().unwrap(), "{redirect}").unwrap();
    assert!(process.wait().unwrap().success());
    world.run("adopt far --yes").ok();
    assert!(world.settings("../.claude.json")["mcpServers"]["far"].is_null());
    assert_has(world.tool("far_whoami", json!({})).ok().out, "Bearer ");
}
