//! Every language has this same probe, and `../cases.toml` drives them all.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use cordon_sdk::hook::{Action, Answer, Event, Session};
use cordon_sdk::memory::{self, Note, Query, Summary};
use cordon_sdk::panes::{self, Outcome, Pane, Waited};
use cordon_sdk::serde::Deserialize;
use cordon_sdk::serde_json::{self, Value, json};
use cordon_sdk::{
    Image, Json, Result, arguments, http, inference, kv, log, progress, settings, tool, transcript, ui, undo,
};

#[arguments]
struct Message {
    message: String,
}

#[arguments]
struct Fields {
    #[serde(default)]
    op: String,
    #[serde(default)]
    path: String,
    #[serde(default)]
    key: String,
    #[serde(default)]
    name: String,
    text: Option<String>,
    value: Option<String>,
    expected: Option<String>,
}

#[arguments]
struct Steps {
    steps: Vec<String>,
}

#[derive(Deserialize)]
#[serde(crate = "cordon_sdk::serde")]
struct Reply {
    answer: i64,
}

#[arguments]
struct Fetch {
    url: String,
    method: Option<String>,
    body: Option<String>,
}

/// A probe.
#[tool]
fn echo(Message { message }: Message) -> String {
    format!("Echo: {message}")
}

/// A probe.
#[tool]
fn file(Fields { op, path, text, .. }: Fields) -> Result<String> {
    match op.as_str() {
        "read" => return Ok(fs::read_to_string(path)?),
        "list" => {
            let names =
                fs::read_dir(path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
            let mut names = names.collect::<Result<Vec<_>>>()?;
            names.sort();
            return Ok(names.join(" "));
        }
        "write" => fs::write(path, text.unwrap_or_default())?,
        _ => fs::remove_file(path)?,
    }
    Ok("done".into())
}

/// A probe.
#[tool(read_only)]
fn look(Fields { path, .. }: Fields) -> Result<()> {
    Ok(fs::write(path, "x")?)
}

/// A probe.
#[tool]
fn fetch(Fetch { url, method, body }: Fetch) -> Result<String> {
    let request = http::Request::new(method.as_deref().unwrap_or("GET"), url);
    let response = body.into_iter().fold(request, http::Request::body).send()?;
    Ok(format!("{} {}", response.status, response.text()))
}

/// A probe.
#[tool]
fn store(Fields { op, key, value, expected, .. }: Fields) -> Result<String> {
    let [value, expected] = [&value, &expected].map(|text| text.as_deref().map(str::as_bytes));
    match op.as_str() {
        "get" => return Ok(kv::get(&key)?.map_or(Ok("(none)".into()), String::from_utf8)?),
        "keys" => return Ok(kv::keys(&key)?.join(" ")),
        "swap" => return Ok(kv::swap(&key, expected, value)?.to_string()),
        "set" => kv::set(&key, value.unwrap_or_default())?,
        _ => kv::delete(&key)?,
    }
    Ok("done".into())
}

/// A probe.
#[tool]
fn env(Fields { name, .. }: Fields) -> String {
    std::env::var(name).unwrap_or("(unset)".into())
}

/// A probe.
#[tool]
fn setting(Fields { key, .. }: Fields) -> Result<String> {
    Ok(settings::get::<Value>(&key)?.to_string())
}

/// A probe.
#[tool]
fn profile(Fields { op, path, .. }: Fields) -> Result<String> {
    use cordon_sdk::profile;
    Ok(match op.as_str() {
        "read" => profile::read(&path)?.unwrap_or("(none)".into()),
        "list" => profile::list_files(&path)?.join(" "),
        "config" => profile::config()?.to_string(),
        "time" => profile::local_time()?,
        _ => profile::folders()?.home,
    })
}

/// A probe.
#[tool]
fn paths(Fields { op, path, .. }: Fields) -> Result<String> {
    if op == "resolve" {
        cordon_sdk::paths::resolve(&path)
    } else if op == "new" {
        Ok(cordon_sdk::paths::is_new_to_git(&path)?.to_string())
    } else {
        Ok(cordon_sdk::paths::exists(&path)?.to_string())
    }
}

fn take_steps(steps: &[String]) -> Result<String> {
    let outcome = |waited: &Waited| match waited.outcome {
        Outcome::Matched => "matched",
        Outcome::Finished => "finished",
        Outcome::TimedOut => "timed-out",
        Outcome::Ended => "ended",
    };
    let matched = |waited: Waited| format!("{} [{}]", outcome(&waited), waited.matched.unwrap_or_default());
    let (mut pane, mut lines) = (Pane { id: "unknown".into(), title: "".into(), running: true }, Vec::new());
    for (op, text) in steps.iter().map(|step| step.split_once(' ').unwrap_or((step, ""))) {
        match op {
            "shell" => pane = panes::shell(text)?,
            "run" => pane = panes::open("program", ["sh", "-c", text])?,
            "get" => pane = panes::get(text)?,
            "id" => lines.push(pane.id.clone()),
            "send" => _ = pane.send(text)?,
            "type" => pane.type_text(text)?,
            "match" => lines.push(matched(pane.wait_for(text)?)),
            "glance" => lines.push(matched(pane.wait_within(Duration::from_millis(100), Some(text))?)),
            "wait" => {
                let waited = pane.wait()?;
                let status = waited.exit_status.unwrap_or(-1);
                lines.push(format!("{} {status} [{}]", outcome(&waited), waited.output));
            }
            "read" => lines.push(pane.read()?),
            "list" => {
                let each = panes::list()?.into_iter().map(|own| format!(" {}={}", own.title, own.running));
                lines.push(format!("panes:{}", each.collect::<String>()));
            }
            _ => pane.close()?,
        }
    }
    Ok(if lines.is_empty() { "done".into() } else { lines.join("\n") })
}

/// A probe.
#[tool]
fn pane(Steps { steps }: Steps) -> Result<String> {
    take_steps(&steps)
}

/// A probe.
#[tool(read_only)]
fn watch(Steps { steps }: Steps) -> Result<String> {
    take_steps(&steps)
}

fn show(notes: Vec<Note>) -> String {
    let each = notes.into_iter().map(|Note { kind, category, source, title, text, .. }| {
        format!(" [{kind}|{}|{}|{title}|{text}]", category.unwrap_or_default(), source.unwrap_or_default())
    });
    format!("notes:{}", each.collect::<String>())
}

fn conversation() -> Result<String> {
    let read = transcript::read()?;
    let each = read.entries.iter().map(|entry| format!(", {}: {}", entry.kind, entry.text));
    Ok(format!("{} omitted{}", read.omitted, each.collect::<String>()))
}

fn use_memory(step: &str) -> Result<String> {
    let mut parts = step.split('|');
    let [op, a, b, c, d, e] = std::array::from_fn(|_| parts.next().unwrap_or_default());
    let given = |part: &str| (!part.is_empty()).then(|| part.to_owned());
    Ok(match op {
        "ask" => match inference::ask(a, given(b).as_deref()) {
            Err(error) if matches!(error.downcast_ref(), Some(inference::Error::Unavailable(_))) => {
                "(no model)".into()
            }
            answer => answer?,
        },
        "json" => inference::ask_json::<Reply>(a, None)?.answer.to_string(),
        "recall" => show(memory::recall()?),
        "transcript" => conversation()?,
        "search" | "everywhere" => show(memory::search(Query {
            all_projects: op == "everywhere",
            kind: given(b),
            category: given(c),
            directory: given(d),
            limit: e.parse().ok(),
            ..a.into()
        })?),
        "where" => {
            let place = |note: Note| format!("{}|{}|{}", note.date, note.directories.join(","), note.file);
            memory::search(a)?.into_iter().map(place).collect()
        }
        "learn" => memory::learn(a, b, c).map(|()| "kept".into())?,
        _ => {
            let (body, tags) = (given(b).map_or_else(conversation, Ok)?, vec!["one".into(), "twö".into()]);
            memory::save_summary(&Summary { title: a.into(), tags, body, plain: c == "plain" })?;
            "kept".into()
        }
    })
}

fn use_memory_in<'a>(steps: impl Iterator<Item = &'a str>) -> Result<String> {
    Ok(steps.map(use_memory).collect::<Result<Vec<_>>>()?.join("\n"))
}

/// A probe.
#[tool]
fn remember(Steps { steps }: Steps) -> Result<String> {
    use_memory_in(steps.iter().map(String::as_str))
}

/// A probe.
#[tool(read_only)]
fn consult(Steps { steps }: Steps) -> Result<String> {
    use_memory_in(steps.iter().map(String::as_str))
}

fn use_window(step: &str) -> Result<String> {
    let describe = |ui::Window { client_id, state, .. }| match state {
        Some(ui::Shown { channel_id, tab, panes, .. }) => {
            let panes: Vec<_> = panes.into_iter().map(|pane| pane.id).collect();
            format!(" {client_id}={channel_id}/{tab}[{}]", panes.join(","))
        }
        None => format!(" {client_id}"),
    };
    let show = |ran: &ui::Ran| -> String {
        let each = ran.results.iter().map(|ui::StepResult { op, ok, pane, .. }| {
            format!(" {op}={}", if *ok { pane.as_deref().unwrap_or("ok") } else { "failed" })
        });
        each.collect()
    };
    if step == "state" {
        return Ok(format!("windows:{}", ui::state()?.clients.into_iter().map(describe).collect::<String>()));
    }
    match ui::run(&serde_json::from_str::<Vec<Value>>(step)?) {
        Ok(ran) => Ok(format!("{}:{}", ran.client_id, show(&ran))),
        Err(error) => match error.downcast_ref() {
            Some(ui::Error::Unavailable(message)) => Ok(format!("({message})")),
            Some(ui::Error::Failed(message, ran)) => Ok(format!("{message}:{}", show(ran))),
            _ => Err(error),
        },
    }
}

fn use_window_in(steps: &[String]) -> Result<String> {
    Ok(steps.iter().map(|step| use_window(step)).collect::<Result<Vec<_>>>()?.join("\n"))
}

/// A probe.
#[tool]
fn arrange(Steps { steps }: Steps) -> Result<String> {
    use_window_in(&steps)
}

/// A probe.
#[tool(read_only)]
fn survey(Steps { steps }: Steps) -> Result<String> {
    use_window_in(&steps)
}

/// A probe.
#[tool]
fn report() -> &'static str {
    log::warn("noted");
    progress(1, Some(2), Some("half"));
    "done"
}

/// A probe.
#[tool]
fn random() -> String {
    RandomState::new().hash_one(0).to_string()
}

/// A probe.
#[tool]
fn fail(Message { message }: Message) {
    panic!("{message}")
}

/// A probe.
#[tool]
fn mixed() -> (&'static str, Image, Json<Value>) {
    ("words", Image { media_type: "image/png".into(), data: vec![1, 2, 3] }, Json(json!({ "answer": 42 })))
}

/// A probe.
#[tool]
fn count() -> String {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    (CALLS.fetch_add(1, Ordering::Relaxed) + 1).to_string()
}

fn handle(_: Session, event: Event) -> Answer {
    match event {
        Event::ToolBefore(call) => match call.action {
            Action::Shell(shell) if shell.command.contains("forbidden") => {
                Answer::Deny(format!("no: {}", shell.command))
            }
            Action::Shell(shell) if shell.command.contains("careful") => Answer::Ask("sure?".into()),
            Action::Shell(shell) if shell.command.contains("crash") => panic!("crash"),
            Action::Shell(shell) if shell.command == "keep" => {
                let loss = undo::Loss {
                    path: format!("{}/*.txt", shell.directory),
                    effect: undo::Effect::RemoveTree,
                };
                let undo::Outcome { kept, missed, worktrees } = undo::keep(&[loss], Some(4)).unwrap();
                Answer::Context(format!(
                    "kept {kept}, {} worktrees, missed {}",
                    worktrees.len(),
                    missed.unwrap()
                ))
            }
            Action::Write(path) => Answer::Context(format!("writes {path}")),
            _ => Answer::Pass,
        },
        Event::ToolAfter(result) => Answer::Context(format!("saw {}", result.output)),
        Event::PromptSubmit(prompt) => Answer::Context(format!("heard {prompt}")),
        Event::SessionStart(reason) => Answer::Context(format!("started {reason}")),
        Event::SessionEnd(reason) => Answer::Context(use_memory_in(reason.split(';')).unwrap()),
        Event::Other(_) => cordon_sdk::hook::TurnEnd::of(&event).map_or(Answer::Pass, |end| {
            Answer::Deny(format!("go on from {}, after {}", end.message, end.continued))
        }),
    }
}

cordon_sdk::export!(
    echo, file, look, fetch, store, env, setting, profile, paths, pane, watch, remember, consult, report,
    random, fail, mixed, count, arrange, survey
);
cordon_sdk::export_hook!(handle, "tool.before" => "shell|write", "tool.after", "prompt.submit", "turn.end", "session.start", "session.end");
