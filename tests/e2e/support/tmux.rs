//! tmux servers of a world's own, and requests to their panes.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::containers::set_mode;
use super::web::Connection;
use super::{Ran, Value, World, eventually, json};

pub const BASH: &str = "PS1='$ ' exec bash --norc";

fn terminal_programs() -> String {
    std::env::var("CORDON_TERMINAL_PATH").expect("tmux and the shells are not set up: run tests/run")
}

impl World {
    /// With tmux and the shells on its `PATH`. No server runs yet.
    pub fn with_terminals(mut self) -> Self {
        let path = self.env.iter().rfind(|(name, _)| name == "PATH").unwrap().1.clone();
        self.set("PATH", format!("{}:{path}", terminal_programs()));
        self.set("LANG", "C.UTF-8");
        self
    }

    /// Makes a race certain. Just before the daemon attaches to a session to follow a pane's output, the shell commands
    /// in the returned file run, once. They reach the world's server as `tmux`.
    pub fn interrupt_following(&mut self) -> PathBuf {
        let (folder, commands) = (self.base.join("interrupting"), self.base.join("interruption"));
        let (real, file) = (terminal_programs(), commands.display());
        let wrapper = format!(
            "#!/bin/sh\nPATH='{real}':$PATH\n\
             case $* in *pause-after*) mv '{file}' '{file}.taken' && sh '{file}.taken' </dev/null >&2 ;; esac\n\
             exec tmux \"$@\"\n"
        );
        set_mode(&self.write(folder.join("tmux"), &wrapper), 0o755);
        let path = self.env.iter().rfind(|(name, _)| name == "PATH").unwrap().1.clone();
        self.set("PATH", format!("{}:{path}", folder.display()));
        commands
    }

    pub fn default_socket(&self) -> PathBuf {
        self.base.join(format!("tmux-{}/default", rustix::process::getuid().as_raw()))
    }

    pub fn own_socket(&self) -> PathBuf {
        self.state().join("panes.sock")
    }

    pub fn try_tmux(&self, arguments: &[&str]) -> Ran {
        let mut tmux = Command::new(Path::new(&terminal_programs()).join("tmux"));
        tmux.args(["-f", "/dev/null"]).args(arguments).env_clear().envs(self.env.clone());
        tmux.current_dir(if self.project.exists() { &self.project } else { &self.base });
        Ran::of(tmux, "")
    }

    /// On the world's default server, unless the arguments name another.
    #[track_caller]
    pub fn tmux(&self, arguments: &[&str]) -> String {
        self.try_tmux(arguments).ok().out.trim_end().into()
    }

    /// A session whose one pane has the same title, and its endpoint.
    pub fn pane(&self, name: &str, command: &str) -> Value {
        self.tmux(&[
            "new-session",
            "-d",
            "-s",
            name,
            "-x",
            "100",
            "-y",
            "30",
            command,
            ";",
            "select-pane",
            "-T",
            name,
        ]);
        let found = self.json("automation panes");
        found["panes"].as_array().unwrap().iter().find(|pane| pane["sessionName"] == name).unwrap()["endpoint"].clone()
    }

    /// A pane whose program copies its input to the file `NAME`, after the shell line `setup`.
    pub fn recorder(&self, name: &str, setup: &str) -> Value {
        let endpoint = self.pane(name, &format!("{setup}; printf ready; exec cat > {name}"));
        eventually("the recorder is ready", || {
            self.project.join(name).exists() && self.screen(name).contains("ready")
        });
        endpoint
    }

    #[track_caller]
    pub fn recorded(&self, name: &str, expected: &str) {
        eventually("the input has arrived", || {
            self.project.join(name).metadata().is_ok_and(|file| file.len() >= expected.len() as u64)
        });
        assert_eq!(self.read(name), expected);
    }

    #[track_caller]
    pub fn endpoint(&self, title: &str) -> Value {
        let found = self.json("automation panes");
        let pane = found["panes"].as_array().unwrap().iter().find(|pane| pane["title"] == title);
        pane.unwrap_or_else(|| panic!("no pane is called {title}: {found}"))["endpoint"].clone()
    }

    pub fn screen(&self, session: &str) -> String {
        self.tmux(&["capture-pane", "-p", "-t", &format!("={session}:")])
    }

    pub fn cordon(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command(arguments), "")
    }

    /// `cordon automation COMMAND --json`: its result, or its failure.
    pub fn automate(&self, command: &str, input: &Value) -> Value {
        let ran = self.run_with(&format!("automation {command} --json"), &input.to_string());
        let printed = if ran.code == 0 { &ran.out } else { &ran.err };
        assert_eq!(printed.lines().count(), 1, "{ran:?}");
        serde_json::from_str(printed).unwrap()
    }

    /// One of the `tmux_*` tools, as an agent calls it: its result, or its failure.
    pub fn as_agent(&self, tool: &str, arguments: Value) -> Value {
        let ran = self.tool(&format!("tmux_{tool}"), arguments);
        serde_json::from_str(if ran.code == 0 { &ran.out } else { ran.err.trim_start_matches("error: ") })
            .unwrap()
    }

    pub(super) fn end_tmux(&self) {
        let sockets = [self.default_socket(), self.own_socket(), self.base.join("other.sock")];
        for socket in sockets.iter().filter(|socket| socket.exists()) {
            self.try_tmux(&["-S", socket.to_str().unwrap(), "kill-server"]);
        }
    }
}

pub fn read(target: &Value) -> Value {
    json!({ "kind": "read", "target": target, "source": null })
}

pub fn send(target: &Value, text: &str, enter: bool) -> Value {
    json!({ "kind": "send", "target": target, "source": null, "text": text, "enter": enter })
}

/// The HTTP routes, with the owner's token.
pub struct Api {
    pub connection: Connection,
    pub headers: Vec<String>,
}

impl Api {
    pub fn of(world: &World) -> Self {
        let token = world.run("token").ok().out;
        Self {
            connection: Connection::to(world),
            headers: vec![format!("authorization: Bearer {}", token.trim())],
        }
    }

    pub fn get(&mut self, route: &str) -> (u16, Value) {
        self.connection.send(&format!("GET /api/v1/automation/{route}"), &self.headers, "")
    }

    pub fn post(&mut self, route: &str, body: Value) -> (u16, Value) {
        self.connection.send(&format!("POST /api/v1/automation/{route}"), &self.headers, &body.to_string())
    }

    /// Gives the body with which it is executed.
    #[track_caller]
    pub fn reserve(&mut self, intent: &Value) -> Value {
        let (status, reserved) = self.post("reserve", json!({ "version": 1, "intent": intent }));
        assert_eq!(status, 201, "{reserved}");
        json!({ "version": 1, "handle": reserved["handle"], "intent": intent })
    }

    #[track_caller]
    pub fn run(&mut self, intent: &Value) -> Value {
        let execution = self.reserve(intent);
        let (status, executed) = self.post("execute", execution);
        assert_eq!(status, 200, "{executed} {}", self.connection.last_reply.as_ref().unwrap().head);
        executed
    }

    pub fn status(&mut self, handle: &Value) -> Value {
        let (generation, id) =
            (handle["generation"].as_str().unwrap(), handle["operationId"].as_str().unwrap());
        self.get(&format!("operations/{generation}/{id}")).1
    }
}

pub fn refused(status: u16, code: &str) -> (u16, Value) {
    (status, json!({ "error": { "code": code } }))
}
