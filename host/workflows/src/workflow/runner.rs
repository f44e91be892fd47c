//! Takes a run through its steps, groups and passes.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use cordon_policy::text;

use super::record::{Ending, Run, Status};
use super::steps::{Outcome, Scope, Work};
use super::working_directory::WorkingDirectory;
use super::{Action, Ended, Group, Step, Workflow};
use crate::agent::Agent;
use crate::processes::{Exit, Supervisor};
use crate::{Interrupted, Session, files, in_words};

/// The time limit of a step that sets none, nor is in a group that does.
const TIMEOUT: Duration = Duration::from_secs(3600);

struct Runner<'a> {
    session: &'a Session<'a>,
    agent: Option<&'a Agent>,
    input: &'a str,
    supervisor: Supervisor,
    directory: WorkingDirectory,
    run: Run,
    previous: Option<Outcome>,
}

/// Where in the workflow a step is.
#[derive(Clone, Default)]
struct Position {
    /// Where the step's files go, below the run's folder.
    folder: PathBuf,
    /// Names the groups and passes around the step, for the user.
    label: String,
    deadline: Option<Instant>,
    /// Whether a group around the step may fail.
    is_tolerated: bool,
    is_nested: bool,
}

/// The words for a failure that ends its group.
type Failure = Option<String>;

pub fn run(session: &Session, workflow: &Workflow, mut run: Run, agent: Option<Agent>) -> Result<Ended> {
    let supervisor = Supervisor::new(run.lock.try_clone()?)?;
    run.summary.provider = agent.as_ref().map(|agent| agent.assistant.name().into());
    run.summary.total_iterations = workflow.body.loops;
    run.summary.completed_iterations = 0;
    run.save(Status::Running)?;
    let summary = run.summary.clone();
    let directory = WorkingDirectory::open(session, summary.origin.as_ref().zip(summary.branch.as_deref()))
        .map_err(|error| supervisor.explain(error))?;
    let on = summary.branch.as_ref().map(|branch| format!(" on the branch {branch}")).unwrap_or_default();
    session.owner.say(&format!("running {}{on}", workflow.name));

    let mut runner = Runner {
        session,
        agent: agent.as_ref(),
        input: &summary.input,
        supervisor,
        directory,
        run,
        previous: None,
    };
    let done = runner.group(&workflow.body, &Position::default());
    let Runner { mut supervisor, directory, mut run, previous, .. } = runner;
    supervisor.sweep();
    session.owner.show("");
    let (status, failure) = match done.map_err(|error| supervisor.explain(error)) {
        Ok(None) => (Status::Completed, None),
        Ok(failure) => (Status::Failed, failure),
        Err(error) if error.is::<Interrupted>() => (Status::Interrupted, None),
        Err(error) => (Status::Failed, Some(format!("{error:#}"))),
    };
    let record = run.save(status)?;
    let rest = if status == Status::Completed { "end" } else { "unfinished" };
    let left = directory
        .commit(&format!("cordon({rest}): {}", workflow.name))
        .and_then(|_| directory.leave(session, status == Status::Completed));
    if let Err(error) = left {
        session.owner.say(&format!("note: the worktree stays: {error:#}"));
    }
    Ok(Ended {
        status,
        name: summary.run,
        record,
        branch: summary.branch,
        output: previous.map(|outcome| outcome.file),
        failure,
    })
}

impl Runner<'_> {
    fn group(&mut self, group: &Group, outer: &Position) -> Result<Failure> {
        for iteration in 1..=group.loops {
            let mut at = outer.clone();
            if group.loops > 1 || group.until.is_some() {
                at.folder.push(format!("iter-{iteration}"));
                at.label += &format!("[{iteration}/{}] ", group.loops);
            }
            fs::create_dir_all(self.run.folder.join(&at.folder))?;
            let mut scope = Scope {
                input: self.input,
                previous: self.previous.clone(),
                steps: HashMap::new(),
                iteration,
                total: group.loops,
            };
            for step in group.steps.iter() {
                let failure = self.step(step, &scope, &at)?;
                // A step may fail, but the group has then still run out of time.
                if failure.is_some()
                    && (!step.allows_failure
                        || at.deadline.is_some_and(|deadline| Instant::now() >= deadline))
                {
                    return Ok(failure);
                }
                scope.previous.clone_from(&self.previous);
                scope.steps.extend(self.previous.clone().map(|outcome| (step.name.as_str(), outcome)));
            }
            let is_satisfied = match &group.until {
                Some(until) => match self.judge(until, &scope, &at)? {
                    Ok(is_satisfied) => is_satisfied,
                    Err(failure) => return Ok(Some(failure)),
                },
                None => false,
            };
            if !outer.is_nested {
                self.run.summary.completed_iterations = iteration;
                self.run.summary.satisfied_at = is_satisfied.then_some(iteration);
            }
            if is_satisfied {
                return Ok(None);
            }
        }
        if group.until.is_some() {
            self.session
                .owner
                .say(&format!("note: {}`until` didn't hold in {} passes", outer.label, group.loops));
        }
        Ok(None)
    }

    fn step(&mut self, step: &Step, scope: &Scope, at: &Position) -> Result<Failure> {
        let is_tolerated = at.is_tolerated || step.allows_failure;
        if let Action::Group(group) = &step.action {
            let folder = at.folder.join(&step.name);
            let label = format!("{}{} › ", at.label, step.name);
            return self.group(
                group,
                &Position { folder, label, deadline: deadline(step, at), is_tolerated, is_nested: true },
            );
        }
        let (ending, is_replayed) =
            self.attempt(step, scope, at, false, |ending| ending.failure.is_none() || is_tolerated)?;
        let label = format!("{}{}", at.label, step.name);
        let time = in_words(Duration::from_millis(ending.duration_ms));
        self.session.owner.say(&match &ending.failure {
            _ if is_replayed => format!("  done earlier  {label}"),
            None => format!("  ok      {label} ({time})"),
            Some(why) if is_tolerated => format!("  failed  {label} ({time}), which it may: {why}"),
            Some(_) => format!("  failed  {label} ({time})"),
        });
        self.previous =
            Some(Outcome { file: self.run.folder.join(&ending.file), exit_code: ending.exit_code });
        Ok(self.in_full(&label, &ending))
    }

    /// Whether the loop is over, or why that can't be told. A script that fails says that it is not.
    fn judge(&mut self, until: &Step, scope: &Scope, at: &Position) -> Result<Result<bool, String>> {
        let is_script = matches!(until.action, Action::Run(_));
        let label = format!("{}until", at.label);
        let (ending, _) = self.attempt(until, scope, at, true, |ending| {
            is_script || ending.failure.is_none() || at.is_tolerated
        })?;
        let is_satisfied = if is_script {
            ending.failure.is_none()
        } else if let Some(failure) = self.in_full(&label, &ending) {
            return Ok(Err(failure));
        } else {
            let last = files::tail(&fs::File::open(self.run.folder.join(&ending.file))?, 1);
            last.trim_matches(|c: char| !c.is_alphanumeric()).eq_ignore_ascii_case("satisfied")
        };
        self.session.owner.say(&format!("  {:8}{label}", if is_satisfied { "holds" } else { "not yet" }));
        Ok(Ok(is_satisfied))
    }

    /// Does the step, unless an earlier attempt finished it, and says which.
    fn attempt(
        &mut self,
        step: &Step,
        scope: &Scope,
        at: &Position,
        is_until: bool,
        is_finished: impl Fn(&Ending) -> bool,
    ) -> Result<(Ending, bool)> {
        let file = at.folder.join(format!("{}.out", step.name));
        if let Some(ending) = self.run.replay(&file, is_finished) {
            return Ok((ending, true));
        }
        self.run.begin_step()?;
        let path = self.run.folder.join(&file);
        let start = Instant::now();
        let owner = self.session.owner;
        let show = |doing: &str| {
            let time = in_words(Duration::from_secs(start.elapsed().as_secs().max(1)));
            owner.show(&format!("{}{} ({time})  {}", at.label, step.name, text::line(doing, 200)));
        };
        let mut work = Work {
            session: self.session,
            supervisor: &mut self.supervisor,
            agent: self.agent,
            scope,
            directory: &self.directory.path,
            output: &files::create_output(&path)?,
            log: path.with_extension("log"),
            deadline: deadline(step, at).unwrap_or(start + TIMEOUT),
            is_until,
            show: &show,
        };
        let (exit, failure) = match work.perform(&step.action) {
            Err(error) if !error.is::<Interrupted>() => (Exit::Code(1), Some(format!("{error:#}"))),
            performed => performed?,
        };
        let remedy = if exit == Exit::TimedOut { "; give it more with `timeout`" } else { "" };
        let duration_ms = start.elapsed().as_millis() as u64;
        let pass =
            if scope.total > 1 { format!("[{}/{}]", scope.iteration, scope.total) } else { String::new() };
        let ending = Ending {
            name: step.name.clone(),
            kind: if is_until { "until" } else { step.action.kind() }.into(),
            file,
            exit_code: exit.code(),
            duration_ms,
            iteration: scope.iteration,
            commit: self
                .directory
                .commit(&format!("cordon({}){pass}: {}", step.name, self.run.summary.workflow))?,
            failure: failure.map(|why| why + remedy),
        };
        self.run.end_step(&ending)?;
        Ok((ending, false))
    }

    fn in_full(&self, label: &str, ending: &Ending) -> Failure {
        let why = ending.failure.as_ref()?;
        let output = self.run.folder.join(&ending.file);
        let last = fs::File::open(&output).map(|file| files::tail(&file, 10)).unwrap_or_default();
        let quoted: String = last.lines().map(|line| format!("\n  | {}", text::line(line, 300))).collect();
        let log = output.with_extension("log");
        let whole: &Path = if log.exists() { &log } else { &output };
        Some(format!(
            "{label} failed: {why}{quoted}\n  all that it printed is in {}",
            self.session.home.abbreviate(whole)
        ))
    }
}

fn deadline(step: &Step, at: &Position) -> Option<Instant> {
    step.timeout.map(|time| Instant::now() + time).into_iter().chain(at.deadline).min()
}
