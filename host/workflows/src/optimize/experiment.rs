//! What is known of an experiment. It is kept in the state folder, out of the assistant's way; the log and the baseline in
//! the worktree are copies.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use cordon_git::Checkout;
use cordon_home::{Home, project};
use cordon_policy::text;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::harness::Direction;
use super::{Options, Status};
use crate::agent::Agent;
use crate::{AgentChoice, Session, files};

const REPEATS: u32 = 5;
const TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Experiment {
    format: u32,
    pub slug: String,
    pub objective: String,
    /// The main checkout.
    pub root: PathBuf,
    /// The one that it was started in.
    pub checkout: PathBuf,
    pub worktree: PathBuf,
    pub branch: String,
    /// The commit that the branch starts from.
    pub base: String,
    pub provider: Option<String>,
    pub max_iterations: Option<u32>,
    pub stop_after: Option<u32>,
    pub repeats: u32,
    pub timeout_ms: u64,
    /// None until the harness is committed and measured.
    pub progress: Option<Progress>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    pub baseline: Baseline,
    /// The last commit that was kept.
    pub head: String,
    /// Set while the loop goes on, so after a kill what is in the worktree is known to be an unfinished try.
    pub is_in_flight: bool,
    pub entries: Vec<Entry>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Baseline {
    pub ts: Timestamp,
    pub name: String,
    pub metric: f64,
    pub unit: String,
    pub noise: f64,
    pub direction: Direction,
    pub command: String,
    pub commit: String,
}

/// A line of the log.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    pub iter: u32,
    pub ts: Timestamp,
    pub provider: String,
    pub hypothesis: String,
    /// The median of the samples.
    pub metric: Option<f64>,
    pub unit: String,
    pub verdict: Verdict,
    pub commit: Option<String>,
    #[serde(rename = "commitError", default, skip_serializing_if = "Option::is_none")]
    pub commit_error: Option<String>,
    pub asi: Vec<String>,
    pub duration_ms: u64,
    pub samples: Vec<f64>,
    /// Why it was not kept.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Keep,
    Discard,
    Incorrect,
    Crash,
    Timeout,
}

impl Verdict {
    pub const ALL: [Self; 5] = [Self::Keep, Self::Discard, Self::Incorrect, Self::Crash, Self::Timeout];

    pub fn name(self) -> &'static str {
        match self {
            Self::Keep => "keep",
            Self::Discard => "discard",
            Self::Incorrect => "incorrect",
            Self::Crash => "crash",
            Self::Timeout => "timeout",
        }
    }
}

impl Progress {
    pub fn kept(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.verdict == Verdict::Keep)
    }

    pub fn best(&self) -> f64 {
        self.kept().next_back().and_then(|entry| entry.metric).unwrap_or(self.baseline.metric)
    }
}

impl Experiment {
    pub fn apply(&mut self, options: &Options) {
        let limit = |given: Option<u32>, held| given.or(held).filter(|count| *count > 0);
        self.max_iterations = limit(options.max_iterations, self.max_iterations);
        self.stop_after = limit(options.stop_after, self.stop_after);
        self.repeats = options.repeats.unwrap_or(self.repeats);
        self.timeout_ms = options.timeout.map_or(self.timeout_ms, |time| time.as_millis() as u64);
    }

    pub fn engage(&mut self, session: &Session, options: &Options) -> Result<Agent> {
        let provider = options.agent.provider.clone().or(self.provider.clone());
        let agent = Agent::engage(session, &AgentChoice { provider, ..options.agent })?;
        self.provider = Some(agent.assistant.name().into());
        Ok(agent)
    }

    pub fn entries(&self) -> &[Entry] {
        self.progress.as_ref().map_or(&[], |progress| &progress.entries)
    }

    /// The limit that it has reached, as a flag.
    pub fn limit_reached(&self) -> Option<String> {
        let misses = self.entries().iter().rev().take_while(|entry| entry.verdict != Verdict::Keep).count();
        let reached = |flag, limit: Option<u32>, count| {
            limit.filter(|limit| count >= *limit as usize).map(|limit| format!("--{flag} {limit}"))
        };
        reached("max-iterations", self.max_iterations, self.entries().len()).or(reached(
            "stop-after",
            self.stop_after,
            misses,
        ))
    }

    /// The checkout that git is asked in.
    pub fn source(&self) -> Option<Checkout> {
        Checkout::at(&self.root).or_else(|| Checkout::at(&self.checkout))
    }

    pub fn status(&self, is_running: bool) -> Status {
        let (progress, entries) = (self.progress.as_ref(), self.entries());
        Status {
            slug: self.slug.clone(),
            objective: self.objective.clone(),
            state: match progress {
                _ if is_running => "running",
                None => "setting up",
                Some(_) if self.limit_reached().is_some() => "finished",
                Some(_) => "paused",
            },
            repository: self.root.clone(),
            branch: self.branch.clone(),
            worktree: self.worktree.is_dir().then(|| self.worktree.clone()),
            direction: progress.map(|own| own.baseline.direction),
            unit: progress.map(|own| own.baseline.unit.clone()).unwrap_or_default(),
            baseline: progress.map(|own| own.baseline.metric),
            best: progress.map(Progress::best),
            iterations: entries.len(),
            kept: progress.map_or(0, |own| own.kept().count()),
            recent: entries[entries.len().saturating_sub(5)..].into(),
        }
    }
}

/// A folder for each experiment, by its slug.
pub struct Store(PathBuf);

impl Store {
    pub fn new(home: &Home) -> Self {
        Self(home.state.join("experiments"))
    }

    pub fn folder(&self, slug: &str) -> PathBuf {
        self.0.join(slug)
    }

    pub fn read(&self, slug: &str) -> Result<Option<Experiment>> {
        files::read_json(&self.folder(slug).join("experiment.json"))
    }

    pub fn save(&self, experiment: &Experiment) -> Result<()> {
        files::write_json(&self.folder(&experiment.slug).join("experiment.json"), experiment)
    }

    pub fn is_running(&self, slug: &str) -> Result<bool> {
        Ok(files::try_lock(&self.folder(slug))?.is_none())
    }

    /// One that can't be read costs only itself.
    pub fn all(&self, session: &Session) -> Vec<Experiment> {
        let read = |folder: &PathBuf| {
            self.read(folder.file_name()?.to_str()?)
                .inspect_err(|error| session.owner.say(&format!("note: {error:#}")))
                .ok()?
        };
        cordon_library::visible_entries(&self.0).iter().filter_map(read).collect()
    }

    /// Without a slug: the one whose worktree this is, else this project's only one, else the only one.
    pub fn choose(&self, session: &Session, slug: Option<&str>) -> Result<Experiment> {
        if let Some(slug) = slug.map(|slug| slug.trim_start_matches("autoresearch/")) {
            return self.read(&slug.replace(['/', '.'], "-"))?.with_context(|| {
                let hint = text::did_you_mean(slug, self.all(session).iter().map(|own| own.slug.as_str()));
                format!(
                    "there is no experiment `{}`{hint}\n  see them with: cordon optimize status",
                    text::line(slug, 80)
                )
            });
        }
        let (mut all, root) =
            (self.all(session), project::find(&session.folder, &session.home.user).map(|own| own.root));
        let preferences: [&dyn Fn(&Experiment) -> bool; 3] = [
            &|own| session.folder.starts_with(&own.worktree),
            &|own| Some(&own.root) == root.as_ref(),
            &|own| own.worktree.is_dir(),
        ];
        for is_preferred in preferences {
            if all.iter().any(is_preferred) {
                all.retain(is_preferred);
            }
        }
        match all.len() {
            0 => bail!("there is no experiment\n  begin one with: cordon optimize start OBJECTIVE"),
            1 => Ok(all.remove(0)),
            _ => bail!(
                "there are several experiments\n  name one of {}",
                all.iter().map(|own| &*own.slug).collect::<Vec<_>>().join(", ")
            ),
        }
    }

    /// Writes nothing. One with this objective that was never set up to the end is taken up again.
    pub fn create(&self, objective: &str, root: PathBuf, checkout: &Checkout) -> Result<Experiment> {
        let (base, stem) = (checkout.head()?, slug_of(objective));
        let mut numbered = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
        let (slug, worktree, branch) = loop {
            let slug = numbered.next().expect("there is no last number");
            let (worktree, branch) = (beside(&root, &slug), format!("autoresearch/{slug}"));
            match self.read(&slug)? {
                Some(known) if known.root == root && known.objective == objective => {
                    ensure!(
                        known.progress.is_none(),
                        "{slug} has that objective already\n  go on with `cordon optimize resume {slug}`, or remove it with `cordon optimize cleanup {slug}`"
                    );
                    ensure!(
                        known.base == base,
                        "{slug} was begun with that objective, at an earlier commit\n  go on from there with `cordon optimize resume {slug}`, or remove it with `cordon optimize cleanup {slug}`"
                    );
                    return Ok(known);
                }
                None if worktree.symlink_metadata().is_err() && checkout.tip(&branch)?.is_none() => {
                    break (slug, worktree, branch);
                }
                _ => {}
            }
        };
        if let [first, more @ ..] = &checkout.changed(false)?[..] {
            let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
            bail!(
                "the experiment starts from your last commit, which lacks your changes to {}{more}\n  commit or stash them first",
                text::line(first, 200)
            );
        }
        Ok(Experiment {
            format: files::FORMAT,
            slug,
            objective: objective.into(),
            root,
            checkout: checkout.folder.clone(),
            worktree,
            branch,
            base,
            provider: None,
            max_iterations: None,
            stop_after: None,
            repeats: REPEATS,
            timeout_ms: TIMEOUT.as_millis() as u64,
            progress: None,
        })
    }

    pub fn delete(&self, slug: &str) -> Result<()> {
        fs::remove_dir_all(self.folder(slug)).context("can't delete the experiment's logs")
    }
}

fn beside(root: &Path, slug: &str) -> PathBuf {
    root.with_added_extension(format!("ar-{slug}"))
}

fn slug_of(objective: &str) -> String {
    let lower = objective.to_lowercase();
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.take(6).collect::<Vec<_>>().join("-");
    slug.truncate(50);
    if slug.is_empty() { "experiment".into() } else { slug.trim_end_matches('-').into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slugs() {
        assert_eq!(slug_of("cut bun test from 45s to <20s"), "cut-bun-test-from-45s-to");
        assert_eq!(slug_of("../--Fast.lock"), "fast-lock");
        assert_eq!(slug_of(&format!("{} b", "a".repeat(49))), "a".repeat(49));
        assert_eq!(slug_of("更快"), "experiment");
    }
}
