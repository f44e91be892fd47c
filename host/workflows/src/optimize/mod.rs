//! The optimise loop: an assistant tries one change at a time, a benchmark judges it, and only gains are committed.

mod cleanup;
mod experiment;
mod harness;
mod iterate;
mod measure;
mod preparation;
mod report;
mod wizard;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;

pub use self::cleanup::{Cleanup, Removal};
pub use self::experiment::{Entry, Verdict};
use self::experiment::{Experiment, Store};
pub use self::harness::Direction;
use self::iterate::Loop;
pub use self::measure::{figure, improvement};
use crate::{AgentChoice, Session};

/// Each replaces what the experiment had.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub agent: AgentChoice,
    /// For both of these, 0 lifts the limit.
    pub max_iterations: Option<u32>,
    pub stop_after: Option<u32>,
    pub repeats: Option<u32>,
    pub timeout: Option<Duration>,
}

/// Who writes the harness, if the repository has none.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    /// The assistant, in its own interface.
    Conversation,
    Headless,
    Wizard,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub slug: String,
    pub objective: String,
    /// `running`, `setting up`, `paused` or `finished`.
    pub state: &'static str,
    pub repository: PathBuf,
    pub branch: String,
    /// None once it has been removed.
    pub worktree: Option<PathBuf>,
    pub direction: Option<Direction>,
    pub unit: String,
    pub baseline: Option<f64>,
    pub best: Option<f64>,
    pub iterations: usize,
    pub kept: usize,
    /// The last five.
    pub recent: Vec<Entry>,
}

/// With `is_dry`, the harness is written and tried, and nothing is committed.
pub fn start(
    session: &Session,
    objective: &str,
    author: Author,
    is_dry: bool,
    options: &Options,
) -> Result<Status> {
    ensure!(!objective.trim().is_empty(), "the objective is empty\n  say what should improve");
    let (root, checkout) = session.repository()?;
    let store = Store::new(&session.home);
    let mut experiment = store.create(objective.trim(), root, &checkout)?;
    experiment.apply(options);
    // The assistant is asked for before anything is made.
    let needs_agent = !is_dry || author != Author::Wizard && !harness::is_in(&checkout.folder);
    let agent = needs_agent.then(|| experiment.engage(session, options)).transpose()?;
    let mut work = Loop::open(session, store, experiment, agent)?;
    work.explained(|work| {
        preparation::prepare(work, author)?;
        if is_dry { Ok(()) } else { work.run() }
    })?;
    Ok(work.experiment.status(false))
}

pub fn resume(session: &Session, slug: Option<&str>, options: &Options) -> Result<Status> {
    let store = Store::new(&session.home);
    let mut experiment = store.choose(session, slug)?;
    experiment.apply(options);
    let agent = experiment.engage(session, options)?;
    let mut work = Loop::open(session, store, experiment, Some(agent))?;
    work.explained(|work| {
        if work.experiment.progress.is_none() {
            preparation::prepare(
                work,
                if session.owner.can_answer() { Author::Conversation } else { Author::Headless },
            )?;
        }
        work.run()
    })?;
    Ok(work.experiment.status(false))
}

/// Of one experiment, or of all.
pub fn status(session: &Session, slug: Option<&str>) -> Result<Vec<Status>> {
    let store = Store::new(&session.home);
    let experiments = if slug.is_some() { vec![store.choose(session, slug)?] } else { store.all(session) };
    experiments.iter().map(|own| Ok(own.status(store.is_running(&own.slug)?))).collect()
}

/// Writes the page, by default beside the experiment's logs, and gives its path.
pub fn html(session: &Session, slug: Option<&str>, path: Option<PathBuf>) -> Result<PathBuf> {
    let store = Store::new(&session.home);
    let experiment: Experiment = store.choose(session, slug)?;
    let folder = store.folder(&experiment.slug);
    let path = path.unwrap_or_else(|| folder.join("report.html"));
    cordon_home::files::replace(&path, report::page(&experiment, &folder)?.as_bytes(), 0o644)?;
    Ok(std::path::absolute(path)?)
}
