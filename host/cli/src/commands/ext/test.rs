//! `cordon ext test`: the real daemon and sandbox, in a home that is thrown away.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cordon_authoring::cases::{self, Case, Cases, Input, Model, Seen};
use cordon_client::Client;
use cordon_policy::{Capability, ToolName, text};
use cordon_protocol::audit::{Entry, Kind};
use cordon_protocol::extension::{Change, Extension};
use cordon_protocol::secret::DEFAULT_HEADER;
use serde::Serialize;

use super::author;
use crate::commands::{audit, scratch};
use crate::help::example;
use crate::install::flow;
use crate::output::{self, Format};

/// Build your extension, and run its cases in the real sandbox. Nothing is installed
#[derive(clap::Args)]
#[command(after_help = example!("cordon ext test", "cordon ext test ./notes --cases more.toml"))]
pub struct Args {
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The file of cases [default: DIR/cases.toml]
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// Build nothing, and test this component
    #[arg(long, value_name = "FILE")]
    component: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Outcome {
    name: String,
    passed: bool,
    faults: Vec<String>,
    log: Vec<String>,
}

pub fn run(Args { dir, cases, component, format }: Args) -> Result<()> {
    let file = Cases::read(&cases.unwrap_or(dir.join(cases::FILE)))?;
    let built = component.is_none().then(|| author::from_source(&dir)).transpose()?;
    let outcomes = scratch::with_home("cordon-test-", |client, base| {
        let model = Model::start()?;
        scratch::configure(client.home(), None)?;
        let component = component.unwrap_or(base.join("built.wasm"));
        built.iter().try_for_each(|built| fs::write(&component, &built.file))?;
        let staged = flow::stage(client, &flow::request_for(&component.to_string_lossy())?)?;
        let extension = flow::install_unasked(client, &staged, Vec::new())?;
        for (name, mut secret) in file.secrets {
            secret.entry("header").or_insert(DEFAULT_HEADER.into());
            client
                .send::<()>("PUT", &format!("/api/secrets/{name}"), &secret)
                .with_context(|| format!("the secret `{name}`"))?;
        }
        let outcome = |(at, case): (usize, &Case)| {
            let project = base.join(format!("project-{}", at + 1));
            let (faults, log) = match run_case(client, &model, &extension, case, &project) {
                Ok(seen) => (case.faults(&seen, &project), seen.log),
                Err(error) => (vec![format!("{error:#}")], Vec::new()),
            };
            Outcome { name: text::line(&case.title(), 100), passed: faults.is_empty(), faults, log }
        };
        Ok(file.cases.iter().enumerate().map(outcome).collect::<Vec<_>>())
    })?;
    format.report(&outcomes, |outcomes| outcomes.iter().map(in_words).collect())?;
    let failed = outcomes.iter().filter(|outcome| !outcome.passed).count();
    ensure!(failed == 0, "{failed} of {} cases failed", outcomes.len());
    output::note(format!("{0} of {0} cases passed.", outcomes.len()));
    Ok(())
}

fn run_case(
    client: &Client,
    model: &Model,
    extension: &Extension,
    case: &Case,
    project: &Path,
) -> Result<Seen> {
    fs::create_dir(project)?;
    for (path, content) in &case.files {
        let file = project.join(path);
        fs::create_dir_all(file.parent().unwrap_or(project))?;
        fs::write(file, content)?;
    }
    std::env::set_current_dir(project)?;
    let memory = client.home().root.join("memory");
    if memory.exists() {
        // The daemon sees at once that the folder is another one, but hears of deleted files only later.
        fs::rename(&memory, project.with_extension("earlier-memory"))?;
    }
    case.fill_memory(&memory)?;
    model.prepare(&case.model);
    scratch::configure(client.home(), (!case.no_model).then_some(model.url.as_str()))?;
    let route = format!("/api/extensions/{}", extension.name);
    let change = |change: Change| client.send::<Extension>("PATCH", &route, &change);
    let asked = extension.capabilities.iter().map(|state| state.capability.clone());
    let grants: Vec<Capability> =
        case.grants.clone().unwrap_or_else(|| asked.filter(cases::is_harmless).collect());
    let held = client.get::<Extension>(&route)?.capabilities.into_iter().filter(|state| state.granted);
    // A change would end a warm instance, so none is made without need.
    let unwanted: Vec<_> = held.map(|state| state.capability).filter(|held| !grants.contains(held)).collect();
    change(Change::Revoke(unwanted))?;
    change(Change::Grant(grants))?;
    let typed = |value: &serde_json::Value| Some(value.as_str().map_or(value.to_string(), Into::into));
    change(Change::Config(case.settings.iter().map(|(key, value)| (key.clone(), typed(value))).collect()))?;

    let before = audit::newest(client)?;
    let seen = match case.input() {
        Input::Tool(tool, input) => ToolName::of(&extension.name, tool)
            .map_err(Into::into)
            .and_then(|name| client.send("POST", &format!("/api/tools/{name}"), input))
            .map(Seen::of_result),
        Input::Event(trial) => client.send("POST", &format!("{route}/trial"), &trial).map(Seen::of_answer),
    };
    // No later case could reach them from its own project, but they would count towards the extension's limit.
    scratch::close_panes(client.home())?;
    change(Change::Config(case.settings.keys().map(|key| (key.clone(), None)).collect()))?;
    let mut seen = seen?;
    let entries = client.get::<Vec<Entry>>(&format!("/api/audit?after={before}&limit=1000"))?;
    let of_kind =
        |kind| entries.iter().filter(|entry| entry.kind == kind).map(|entry| entry.message.clone()).collect();
    (seen.refusals, seen.log) = (of_kind(Kind::Refusal), of_kind(Kind::Log));
    (seen.asked, seen.remembered) = (model.asked(), cases::remembered(&memory));
    Ok(seen)
}

fn in_words(Outcome { name, passed, faults, log }: &Outcome) -> String {
    if *passed {
        return format!("ok      {name}\n");
    }
    let details = faults.iter().cloned().chain(log.iter().map(|line| format!("log: {line}")));
    let indented = details.map(|line| format!("        {}\n", line.replace('\n', "\n          ")));
    format!("FAILED  {name}\n{}", indented.collect::<String>())
}
