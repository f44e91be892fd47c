//! Codex skips a hook without a word unless `hooks.state` in its config holds the hook's hash, under a key
//! made of its file and its place there.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cordon_home::files;
use serde_json::{Value, json};

use super::{CONFIG, Codex, DESCRIPTOR, HOOKS};
use crate::command_hooks::settings::{Placed, handlers, is_ours};
use crate::optional;
use crate::setup::{self, Edited, HookTrust, Setup, Site, Trust, in_file};

/// It usually answers within a second.
const PATIENCE: Duration = Duration::from_secs(60);

impl HookTrust for Codex {
    fn by_hand(&self) -> &'static str {
        "/hooks"
    }

    fn recorded(&self, site: &Site, settings: &[Value]) -> Vec<Option<String>> {
        let state = settings[CONFIG]["hooks"]["state"].as_object();
        let hash = |placed: &Placed| {
            let mut entries = state.into_iter().flatten();
            let (_, entry) = entries.find(|(key, _)| file_in(key, site, placed).is_some())?;
            entry["trusted_hash"].as_str().filter(|_| entry["enabled"] != false).map(Into::into)
        };
        handlers(&settings[HOOKS]).iter().filter(|placed| is_ours(placed.handler)).map(hash).collect()
    }

    fn ask(&self, site: &Site) -> Result<Vec<Trust>> {
        let listed = list_hooks(site)?;
        let hooks = listed["data"][0]["hooks"].as_array().context("it gave no list of hooks")?;
        let trust = |hook: &Value| Trust {
            key: optional(&hook["key"]),
            hash: optional(&hook["currentHash"]),
            command: optional(&hook["command"]),
            obstacle: match hook["trustStatus"].as_str() {
                _ if hook["enabled"] == false => Some("disabled".into()),
                Some("trusted") => None,
                status => Some(status.unwrap_or("untrusted").into()),
            },
        };
        let is_own_file = |hook: &&Value| is_hooks_file(&optional(&hook["sourcePath"]), site);
        Ok(hooks.iter().filter(is_own_file).filter(|hook| is_ours(hook)).map(trust).collect())
    }

    fn grant(&self, settings: &mut [Value], hooks: &[Trust]) -> Edited {
        for Trust { key, hash, .. } in hooks {
            let entry =
                setup::object_at(&mut settings[CONFIG], &["hooks", "state", key]).map_err(in_file(CONFIG))?;
            entry.insert("trusted_hash".into(), json!(hash));
            entry.shift_remove("enabled");
        }
        Ok(())
    }
}

/// Takes each hook's trust along to its new place, and drops that of one which has changed or gone.
pub fn follow(site: &Site, before: &Value, settings: &mut [Value]) {
    let [hooks, config] = settings else { return };
    let Some(state) = config.pointer_mut("/hooks/state").and_then(Value::as_object_mut) else { return };
    let (mut after, mut moved) = (handlers(hooks), Vec::new());
    for old in handlers(before) {
        let same = after.iter().position(|new| (new.event, new.handler) == (old.event, old.handler));
        let new = same.map(|at| after.remove(at));
        if new.is_some_and(|new| place(&new) == place(&old)) {
            continue;
        }
        state.retain(|key, entry| {
            let Some(file) = file_in(key, site, &old) else { return true };
            moved.extend(new.map(|new| (format!("{file}{}", place(&new)), entry.clone())));
            false
        });
    }
    state.extend(moved);
}

fn place(Placed { event, group, index, .. }: &Placed) -> String {
    let snake = |c: char| if c.is_uppercase() { format!("_{}", c.to_lowercase()) } else { c.into() };
    format!(":{}:{group}:{index}", event.chars().map(snake).collect::<String>().trim_start_matches('_'))
}

/// The file as a key spells it, if the key is this handler's.
fn file_in<'a>(key: &'a str, site: &Site, placed: &Placed) -> Option<&'a str> {
    key.strip_suffix(&place(placed)).filter(|file| is_hooks_file(file, site))
}

fn is_hooks_file(path: &str, site: &Site) -> bool {
    files::resolve(Path::new(path)) == files::resolve(&Codex.folder(site).join("hooks.json"))
}

fn list_hooks(site: &Site) -> Result<Value> {
    let mut command = Command::new("codex");
    command.arg("app-server").current_dir(&site.user).process_group(0);
    match &site.moved {
        Some(folder) => command.env(DESCRIPTOR.folder_variable, folder),
        None => command.env_remove(DESCRIPTOR.folder_variable),
    };
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = Server(command.spawn().context("can't run `codex`")?);
    let (mut requests, replies) =
        server.0.stdin.take().zip(server.0.stdout.take()).context("it has no pipes")?;
    let (sender, received) = mpsc::channel();
    std::thread::spawn(move || {
        let lines = BufReader::new(replies).lines().map_while(Result::ok);
        let messages = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        messages.filter(|message| message["method"].is_null()).try_for_each(|reply| sender.send(reply))
    });
    let mut exchange = |messages: &[Value]| {
        // If it has ended, the wait below says so.
        let _ = messages.iter().try_for_each(|message| writeln!(requests, "{message}"));
        let mut reply = received.recv_timeout(PATIENCE).ok().context("`codex app-server` gave no answer")?;
        if let Some(message) = reply["error"]["message"].as_str() {
            bail!("`codex app-server` answered: {message}");
        }
        Ok(reply["result"].take())
    };
    let client = json!({ "name": "cordon", "version": cordon_protocol::version() });
    exchange(&[json!({ "id": 1, "method": "initialize", "params": { "clientInfo": client } })])?;
    let list =
        json!({ "id": 2, "method": "hooks/list", "params": { "cwds": [site.user.to_string_lossy()] } });
    exchange(&[json!({ "method": "initialized" }), list])
}

/// The `codex` on `PATH` may be a script that starts the real one, so the whole group is ended.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};
        // With its input closed it ends by itself, and leaves its own files in order.
        for _ in 0..200 {
            if !matches!(self.0.try_wait(), Ok(None)) {
                return;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}
