//! Workflows: steps in a YAML file, which run one after another.

mod catalog;
mod fields;
mod load;
mod outline;
#[cfg(any(test, fuzzing))]
pub mod properties;
mod record;
mod runner;
mod shell;
mod steps;
mod template;
mod working_directory;
mod yaml;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, ensure};
use cordon_assistants::content::Command;
use cordon_policy::ToolName;

use self::catalog::Catalog;
pub use self::catalog::{Listed, list};
pub use self::fields::MAX_LOOP;
pub use self::outline::Outline;
use self::record::Run;
pub use self::record::Status;
use self::shell::Script;
use self::template::Template;
use crate::agent::Agent;
use crate::{AgentChoice, Session};

struct Workflow {
    name: String,
    file: PathBuf,
    description: String,
    has_branch: bool,
    body: Group,
}

#[derive(Clone)]
struct Group {
    steps: Rc<[Step]>,
    loops: u32,
    /// The step that runs after each pass, and ends the loop by succeeding.
    until: Option<Rc<Step>>,
    /// How many steps the group has at all levels, and how many levels.
    size: usize,
    depth: usize,
}

struct Step {
    name: String,
    allows_failure: bool,
    timeout: Option<Duration>,
    action: Action,
}

enum Action {
    Command { by_assistant: BTreeMap<&'static str, Command>, arguments: Template },
    Prompt(Template),
    Run(Script),
    Tool { name: ToolName, input: Argument },
    Group(Group),
}

/// JSON whose strings are templates.
enum Argument {
    Plain(serde_json::Value),
    Text(Template),
    List(Vec<Argument>),
    Object(Vec<(String, Argument)>),
}

impl Argument {
    fn fill(&self, text_of: &mut dyn FnMut(&Template) -> Result<String>) -> Result<serde_json::Value> {
        match self {
            Self::Plain(value) => Ok(value.clone()),
            Self::Text(template) => text_of(template).map(Into::into),
            Self::List(items) => items.iter().map(|item| item.fill(text_of)).collect(),
            Self::Object(fields) => {
                fields.iter().map(|(key, value)| Ok((key.clone(), value.fill(text_of)?))).collect()
            }
        }
    }
}

impl Action {
    fn kind(&self) -> &'static str {
        match self {
            Self::Command { .. } => "command",
            Self::Prompt(_) => "prompt",
            Self::Run(_) => "run",
            Self::Tool { .. } => "tool",
            Self::Group(_) => "group",
        }
    }
}

impl Group {
    fn needs_agent(&self) -> bool {
        self.steps.iter().chain(self.until.as_deref()).any(|step| match &step.action {
            Action::Command { .. } | Action::Prompt(_) => true,
            Action::Run(_) | Action::Tool { .. } => false,
            Action::Group(group) => group.needs_agent(),
        })
    }
}

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// A count of passes, in place of the workflow's own.
    pub loops: Option<u32>,
    pub agent: AgentChoice,
}

pub struct Ended {
    pub status: Status,
    /// The name of the run's folder, by which the run is resumed.
    pub name: String,
    pub record: PathBuf,
    pub branch: Option<String>,
    /// The file with the last step's output.
    pub output: Option<PathBuf>,
    pub failure: Option<String>,
}

/// Checks the whole workflow, and says what would run.
pub fn outline(session: &Session, name: &str, options: &Options) -> Result<Outline> {
    let workflow = checked(session, name, options.loops)?;
    working_directory::check(session, &workflow)?;
    let agent = workflow.body.needs_agent().then(|| Agent::find(session, options.agent.provider.as_deref()));
    if let Some(Err(error)) = &agent {
        session.owner.say(&format!("note: {error:#}"));
    }
    Ok(Outline::of(&workflow, agent.and_then(Result::ok).map(|agent| agent.assistant.name())))
}

pub fn start(session: &Session, name: &str, input: String, options: &Options) -> Result<Ended> {
    let workflow = checked(session, name, options.loops)?;
    working_directory::check(session, &workflow)?;
    let agent = workflow.body.needs_agent().then(|| Agent::engage(session, &options.agent)).transpose()?;
    let run = Run::create(session, &workflow, input, options.loops)?;
    runner::run(session, &workflow, run, agent)
}

/// Takes a run's name, or else the latest run in this project, perhaps of one workflow. The workflow's file is read anew.
pub fn resume(session: &Session, name: Option<&str>, options: &Options) -> Result<Ended> {
    let mut run = Run::unfinished(session, name)?;
    run.summary.loop_flag = options.loops.or(run.summary.loop_flag);
    let session = &Session { folder: run.summary.folder.clone(), ..session.clone() };
    ensure!(
        session.folder.is_dir(),
        "{} ran in {}, which is gone",
        run.summary.run,
        session.folder.display()
    );
    let workflow = checked(session, &run.summary.workflow, run.summary.loop_flag)?;
    let choice = AgentChoice {
        provider: options.agent.provider.clone().or(run.summary.provider.clone()),
        ..options.agent
    };
    let agent = workflow.body.needs_agent().then(|| Agent::engage(session, &choice)).transpose()?;
    runner::run(session, &workflow, run, agent)
}

fn checked(session: &Session, name: &str, loops: Option<u32>) -> Result<Workflow> {
    let mut workflow = load::Loader::new(session, &Catalog::read(&session.home)).load(name)?;
    workflow.body.loops = loops.unwrap_or(workflow.body.loops);
    Ok(workflow)
}
