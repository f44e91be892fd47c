//! Memory and inference, with a scripted model behind an OpenAI-compatible URL.

mod endings;
mod extensions;
mod formats;
mod inference;
mod knowledge;
mod learnings;
mod review;
mod search;
mod start;

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use crate::support::web::{Request, Server, response};
use crate::support::*;

const MEMORY: &str = ".config/cordon/memory";

/// The system prompt and the prompt.
fn question(request: &Request) -> (String, String) {
    let body: Value = serde_json::from_str(&request.body).unwrap();
    let of = |role: &str| {
        let message = body["messages"].as_array().unwrap().iter().find(|message| message["role"] == role);
        message.map_or(String::new(), |message| message["content"].as_str().unwrap().into())
    };
    (of("system"), of("user"))
}

fn completion(text: impl ToString) -> Vec<u8> {
    let message = json!({ "role": "assistant", "content": text.to_string() });
    response(200, "", json!({ "choices": [{ "message": message }] }).to_string())
}

/// A model that takes the system prompt and the prompt.
fn model(answer: impl Fn(&str, &str) -> Value + Send + 'static) -> Server {
    Server::plain(move |request| {
        let (system, prompt) = question(request);
        let answer = answer(&system, &prompt);
        completion(answer.as_str().map_or(answer.to_string(), Into::into))
    })
}

/// It is titled with the user's first words. Those that start with `Always` are learned.
fn summary_of(prompt: &str) -> Value {
    let first: Value = serde_json::from_str(prompt.lines().next().unwrap()).unwrap();
    let said = first["user"].as_str().unwrap();
    let lesson = json!({ "category": "preference", "title": said, "body": "The user said so." });
    let learnings = Vec::from_iter(said.starts_with("Always").then_some(lesson));
    json!({ "title": said, "summary": format!("The user said: {said}"), "tags": ["talk"], "learnings": learnings })
}

fn days_ago(days: i64) -> String {
    (Timestamp::now() - SignedDuration::from_hours(24 * days)).to_string()[..10].into()
}

/// An entry of `learnings.md`, which came up on each of these days before today.
fn learning(title: &str, folder: impl AsRef<Path>, days: &[i64]) -> String {
    let exposures: Vec<_> = days.iter().map(|day| format!("{}@{day:08x}", days_ago(*day))).collect();
    let (folder, exposures) = (folder.as_ref().display(), exposures.join(","));
    format!("\n---\n\n<!-- fact | cwd: {folder} | exposures: {exposures} -->\n\n### {title}\n\nOn {title}.\n")
}

fn session(folder: &Path, date: &str, title: &str, body: &str) -> String {
    format!("---\ndate: {date}\ncwd: {}\ntags: []\n---\n\n# {title}\n\n{body}\n", folder.display())
}

fn titles(notes: &Value) -> Vec<&str> {
    notes.as_array().unwrap().iter().map(|note| note["title"].as_str().unwrap()).collect()
}

fn said(words: &str) -> String {
    format!("{}\n", json!({ "type": "user", "message": { "role": "user", "content": words } }))
}

impl World {
    fn configure(&self, config: Value) {
        self.write(self.user.join(".config/cordon/config.json"), &config.to_string());
    }

    /// `config` is the rest of `config.json`.
    fn asking(model: &Server, mut config: Value) -> Self {
        config["inference"]["url"] = format!("{}/v1", model.url).into();
        config["inference"]["retry_seconds"] = 0.into();
        let world = Self::with_built_ins();
        world.configure(config);
        world
    }

    fn in_memory(&self, path: &str) -> PathBuf {
        self.user.join(MEMORY).join(path)
    }

    fn remember(&self, path: &str, content: &str) -> PathBuf {
        self.write(self.in_memory(path), content)
    }

    fn remembered(&self, path: &str) -> String {
        self.read(self.in_memory(path))
    }

    fn slug(&self) -> String {
        self.project.to_str().unwrap().replace('/', "-")
    }

    /// What Claude Code sends when the conversation in this transcript ends.
    fn ending(&self, id: &str, transcript: &str) -> String {
        let path = self.write(self.base.join(format!("{id}.jsonl")), transcript);
        json!({ "hook_event_name": "SessionEnd", "session_id": id, "transcript_path": path, "cwd": self.project }).to_string()
    }

    /// Ends a conversation, and waits until it is remembered.
    fn converse(&self, id: &str, words: &str) {
        self.end("claude", &self.ending(id, &said(words)));
    }

    fn end(&self, assistant: &str, payload: &str) {
        let ended = self.run_with(&format!("hook {assistant}"), payload).ok();
        assert_eq!(ended.err, "");
        self.settle();
    }

    fn settle(&self) {
        eventually("no conversation is waiting", || self.json("memory stats")["waiting"] == 0);
    }

    fn summary_files(&self) -> Vec<PathBuf> {
        let listed = std::fs::read_dir(self.in_memory("sessions")).into_iter().flatten().flatten();
        listed
            .map(|entry| entry.path())
            .filter(|path| path.extension().is_some_and(|end| end == "md"))
            .collect()
    }

    #[track_caller]
    fn only_summary(&self) -> String {
        let files = self.summary_files();
        assert_eq!(files.len(), 1, "{files:?} {:?}", self.audited("log"));
        self.read(&files[0])
    }

    fn found(&self, arguments: &[&str]) -> Vec<String> {
        let printed = self.cordon(&[&["memory", "search", "--json"], arguments].concat()).ok().out;
        titles(&serde_json::from_str(&printed).unwrap()).into_iter().map(Into::into).collect()
    }

    fn learned(&self, flag: &str) -> Vec<String> {
        let mut all: Vec<_> =
            titles(&self.json(&format!("memory list {flag}"))).into_iter().map(Into::into).collect();
        all.sort();
        all
    }

    fn at_start(&self) -> String {
        let payload = json!({ "hook_event_name": "SessionStart", "cwd": self.project });
        let answer: Value =
            serde_json::from_str(&self.run_with("hook claude", &payload.to_string()).ok().out).unwrap();
        answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap().into()
    }

    fn move_to(&mut self, folder: &str) {
        self.project = self.user.join(folder);
        std::fs::create_dir_all(&self.project).unwrap();
    }
}
