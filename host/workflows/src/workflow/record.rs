//! A run's folder: `run.json`, written as it starts and ends, and `journal.jsonl`, which gets a line as each step ends.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use cordon_home::project;
use cordon_policy::text;
use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};

use super::Workflow;
use super::working_directory::Origin;
use crate::{Session, files};

/// How much of each step's output is in `run.json`. The step's file has all of it.
const MAX_RECORDED: u64 = 64 << 10;

const RECORD: &str = "run.json";
const JOURNAL: &str = "journal.jsonl";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// A run that was killed keeps this status.
    Running,
    Completed,
    Failed,
    Interrupted,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    format: u32,
    /// The name of the run's folder.
    pub run: String,
    pub workflow: String,
    pub input: String,
    pub folder: PathBuf,
    pub provider: Option<String>,
    /// The count of passes that `--loop` gave.
    pub loop_flag: Option<u32>,
    pub branch: Option<String>,
    pub origin: Option<Origin>,
    started_at: Timestamp,
    completed_at: Option<Timestamp>,
    pub total_iterations: u32,
    pub completed_iterations: u32,
    /// The pass after which `until` held.
    pub satisfied_at: Option<u32>,
    pub status: Status,
}

/// A step that has ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ending {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// The file with the step's output, below the run's folder. No two steps of a run share one.
    pub file: PathBuf,
    pub exit_code: i32,
    pub duration_ms: u64,
    pub iteration: u32,
    pub commit: Option<String>,
    pub failure: Option<String>,
}

#[derive(Serialize)]
struct Record<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    steps: Vec<Recorded<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Recorded<'a> {
    #[serde(flatten)]
    ending: &'a Ending,
    output: String,
    output_is_cut: bool,
}

pub struct Run {
    pub summary: Summary,
    pub folder: PathBuf,
    pub lock: File,
    ended: Vec<Ending>,
    /// What an earlier attempt did, and this one has not yet passed.
    earlier: VecDeque<Ending>,
    journal: Option<File>,
}

impl Run {
    pub fn create(
        session: &Session,
        workflow: &Workflow,
        input: String,
        loop_flag: Option<u32>,
    ) -> Result<Self> {
        let runs = files::runs_folder(&session.home)?;
        let (name, now) = loop {
            let now = ZonedDateTime::now();
            let name = format!("{}-{}", workflow.name, now.strftime("%Y%m%d-%H%M%S-%3f"));
            match fs::create_dir(runs.join(&name)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => {
                    break made
                        .map(|()| (name, now))
                        .with_context(|| format!("can't write in {}", runs.display()))?;
                }
            }
        };
        let folder = runs.join(&name);
        let origin = Origin::take(session, workflow, &name).inspect_err(|_| drop(fs::remove_dir(&folder)))?;
        let summary = Summary {
            format: files::FORMAT,
            workflow: workflow.name.clone(),
            input,
            folder: session.folder.clone(),
            provider: None,
            loop_flag,
            branch: origin.as_ref().map(|_| format!("cordon/run-{name}")),
            origin,
            started_at: now.timestamp(),
            completed_at: None,
            total_iterations: workflow.body.loops,
            completed_iterations: 0,
            satisfied_at: None,
            status: Status::Running,
            run: name,
        };
        let lock = files::lock(&folder, &summary.run)?;
        Ok(Self { summary, folder, lock, ended: Vec::new(), earlier: VecDeque::new(), journal: None })
    }

    pub fn unfinished(session: &Session, name: Option<&str>) -> Result<Self> {
        let runs = files::runs_folder(&session.home)?;
        let named = name.filter(|name| !name.contains('/')).map(|name| runs.join(name));
        let folder = match named.filter(|folder| folder.join(RECORD).exists()) {
            Some(folder) => folder,
            None => latest(session, &runs, name)?,
        };
        let lock = files::lock(&folder, &folder.file_name().unwrap_or_default().to_string_lossy())?;
        let summary: Summary =
            files::read_json(&folder.join(RECORD))?.context("the run's folder was deleted")?;
        ensure!(
            summary.status != Status::Completed,
            "{} is complete\n  start another with: cordon run {}",
            summary.run,
            summary.workflow
        );
        let journal = folder.join(JOURNAL);
        let earlier = if journal.exists() { files::read_lines(&journal)?.into() } else { VecDeque::new() };
        Ok(Self { summary, folder, lock, ended: Vec::new(), earlier, journal: None })
    }

    /// How this step ended in an earlier attempt, if that one got so far in the same way.
    pub fn replay(&mut self, file: &Path, is_finished: impl Fn(&Ending) -> bool) -> Option<Ending> {
        let is_usable =
            |next: &Ending| next.file == file && is_finished(next) && self.folder.join(file).is_file();
        let Some(ending) = self.earlier.pop_front().filter(is_usable) else {
            self.earlier.clear();
            return None;
        };
        self.ended.push(ending.clone());
        Some(ending)
    }

    /// Drops from the journal what is about to be done again.
    pub fn begin_step(&mut self) -> Result<()> {
        if self.journal.is_none() {
            let path = self.folder.join(JOURNAL);
            if path.exists() {
                cordon_home::files::replace(&path, files::to_lines(&self.ended)?.as_bytes(), 0o600)?;
            }
            self.journal = Some(File::options().create(true).append(true).open(&path)?);
        }
        Ok(())
    }

    pub fn end_step(&mut self, ending: &Ending) -> Result<()> {
        let line = files::to_lines(std::slice::from_ref(ending))?;
        self.ended.push(ending.clone());
        self.journal
            .iter_mut()
            .try_for_each(|journal| journal.write_all(line.as_bytes()))
            .context("can't write the run's journal")
    }

    pub fn save(&mut self, status: Status) -> Result<PathBuf> {
        (self.summary.status, self.summary.completed_at) =
            (status, (status != Status::Running).then(Timestamp::now));
        let with_output = |ending| {
            let Ending { file, .. } = ending as &Ending;
            let (output, output_is_cut) =
                files::read_start(&self.folder.join(file), MAX_RECORDED).unwrap_or_default();
            Recorded { ending, output, output_is_cut }
        };
        let record = Record {
            summary: &self.summary,
            steps: self.ended.iter().chain(&self.earlier).map(with_output).collect(),
        };
        let path = self.folder.join(RECORD);
        files::write_json(&path, &record).map(|()| path)
    }
}

/// The run that was last started in this project, perhaps of one workflow.
fn latest(session: &Session, runs: &Path, workflow: Option<&str>) -> Result<PathBuf> {
    let root_of = |folder: &Path| {
        project::find(folder, &session.home.user).map_or(folder.into(), |project| project.root)
    };
    let mut folders = fs::read_dir(runs)?.flatten().map(|entry| entry.path()).collect::<Vec<_>>();
    let here = root_of(&session.folder);
    // A run's name ends with its date, its time and its milliseconds.
    folders.sort_by_cached_key(|folder| {
        let name = folder.to_string_lossy();
        name.rmatch_indices('-').nth(2).map(|(at, _)| name[at..].to_owned())
    });
    let fits = |folder: &PathBuf| {
        let summary = files::read_json::<Summary>(&folder.join(RECORD)).ok().flatten();
        summary.is_some_and(|summary| {
            workflow.is_none_or(|name| name == summary.workflow) && root_of(&summary.folder) == here
        })
    };
    match folders.into_iter().rfind(fits) {
        Some(folder) => Ok(folder),
        None => bail!(
            "this project has no run{} to resume\n  name one of the folders in {}",
            workflow.map(|name| format!(" of `{}`", text::line(name, 100))).unwrap_or_default(),
            session.home.abbreviate(runs)
        ),
    }
}
