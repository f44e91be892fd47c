//! The loop itself.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use cordon_git::Worktree;
use cordon_library as library;
use cordon_policy::text;
use jiff::Timestamp;
use serde_json::json;

use super::experiment::{Entry, Experiment, Progress, Store, Verdict};
use super::harness::{Harness, LOG, META, SPEC, Seal, UNCOMMITTED};
use super::measure::{Bench, Measurement, Pace, figure};
use super::preparation;
use crate::agent::{Agent, Task, Turn, inert};
use crate::processes::{Exit, Supervisor};
use crate::{Interrupted, Session, files, in_words};

/// So many tries in a row whose edits were refused show that the next would be too.
const MAX_REFUSALS: u32 = 3;

pub struct Loop<'a> {
    pub session: &'a Session<'a>,
    store: Store,
    pub experiment: Experiment,
    pub worktree: Worktree,
    pub supervisor: Supervisor,
    pub agent: Option<Agent>,
    pub pace: Pace,
    /// Of the worktree as it is, if that was measured in this process.
    pub best: Option<Measurement>,
    refusals: u32,
}

/// How a try ended.
struct Judgement {
    verdict: Verdict,
    reason: Option<String>,
    measured: Option<Measurement>,
    commit: Option<Result<String, String>>,
}

impl<'a> Loop<'a> {
    pub fn open(
        session: &'a Session,
        store: Store,
        mut experiment: Experiment,
        agent: Option<Agent>,
    ) -> Result<Self> {
        let (slug, folder) = (experiment.slug.clone(), store.folder(&experiment.slug));
        let source = experiment.source().with_context(|| {
            format!(
                "{} is no longer a repository\n  move it back, or run: cordon optimize cleanup {slug}",
                experiment.root.display()
            )
        })?;
        session.home.create()?;
        cordon_home::files::create_private_folder(&folder)?;
        let supervisor = Supervisor::new(files::lock(&folder, &slug)?)?;
        // It may have gone on while this process waited.
        experiment.progress = store.read(&slug)?.and_then(|stored| stored.progress);
        store.save(&experiment)?;
        let start = experiment.progress.as_ref().map_or(&experiment.base, |progress| &progress.head);
        let worktree = Worktree::open(&source, &experiment.worktree, &experiment.branch, start)?;
        worktree.clear_locks();
        session.owner.say(&format!(
            "{slug}: working in {}, on {}",
            session.home.abbreviate(worktree.folder()),
            experiment.branch
        ));
        Ok(Self {
            session,
            store,
            experiment,
            worktree,
            supervisor,
            agent,
            pace: Pace::default(),
            best: None,
            refusals: 0,
        })
    }

    /// Adds to a failure how to go on.
    pub fn explained(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let done = work(self).map_err(|error| self.supervisor.explain(error));
        self.session.owner.show("");
        let remedy = format!("go on with: cordon optimize resume {}", self.experiment.slug);
        match done {
            Err(error) if error.is::<Interrupted>() => {
                self.session.owner.say(&format!("paused; {remedy}"));
                Err(error)
            }
            done => done.map_err(|error| anyhow!("{error:#}\n  {remedy}")),
        }
    }

    /// Among the experiment's logs.
    pub fn file(&self, name: &str) -> PathBuf {
        self.store.folder(&self.experiment.slug).join(name)
    }

    pub fn bench<'b>(&'b mut self, log: &'b File, label: &'b str) -> Bench<'b> {
        Bench {
            supervisor: &mut self.supervisor,
            owner: self.session.owner,
            folder: self.worktree.folder(),
            log,
            label,
            pace: &mut self.pace,
        }
    }

    pub fn ask(&mut self, prompt: &str, label: &str, log: &str) -> Result<Turn> {
        let (log, start, owner) = (self.file(log), Instant::now(), self.session.owner);
        let deadline = Some(start + Duration::from_millis(self.experiment.timeout_ms));
        let task = Task { prompt, model: &None, directory: self.worktree.folder(), log: &log, deadline };
        let agent = self.agent.as_ref().context("no assistant was chosen")?;
        let turn = agent.work(self.session, &mut self.supervisor, task, |doing| {
            let time = in_words(Duration::from_secs(start.elapsed().as_secs().max(1)));
            owner.show(&format!("{label}: {} ({time})  {}", agent.assistant.title(), text::line(doing, 200)));
        });
        self.supervisor.sweep();
        turn
    }

    fn progress(&mut self) -> &mut Progress {
        self.experiment.progress.as_mut().expect("the loop starts after the baseline")
    }

    /// Stores the experiment, and then brings the copies in the worktree up to date.
    fn checkpoint(&mut self, is_in_flight: bool) -> Result<()> {
        self.progress().is_in_flight = is_in_flight;
        self.store.save(&self.experiment)?;
        let meta = serde_json::to_string_pretty(
            &json!({ "schemaVersion": 1, "baseline": self.progress().baseline }),
        )? + "\n";
        for (name, whole) in [(META, meta), (LOG, files::to_lines(self.experiment.entries())?)] {
            let path = self.worktree.folder().join(name);
            let held = fs::read(&path).unwrap_or_default();
            let rest = whole.as_bytes().strip_prefix(&held[..]).filter(|_| !path.is_symlink());
            if rest.is_none() {
                let copy = self.file(&format!("{name}.changed"));
                fs::write(&copy, &held).and_then(|()| fs::remove_file(&path))?;
                self.session.owner.say(&format!(
                    "note: {name} was torn or changed, and is restored; what it held is in {}",
                    copy.display()
                ));
            }
            let written = File::options()
                .create(true)
                .append(true)
                .open(&path)
                .and_then(|mut file| file.write_all(rest.unwrap_or(whole.as_bytes())));
            written.with_context(|| format!("can't write {}", path.display()))?;
        }
        Ok(())
    }

    pub fn run(&mut self) -> Result<()> {
        if self.experiment.progress.is_none() {
            preparation::commit_baseline(self)?;
        } else if self.progress().is_in_flight {
            self.abandon()?;
        } else {
            let head = self.worktree.base()?;
            if !self.worktree.stage(&head, &UNCOMMITTED)?.is_empty() {
                self.session.owner.say("note: your changes in the worktree are now committed on its branch");
            }
            self.progress().head = self.worktree.commit("autoresearch: changes made while it was paused")?;
        }
        self.checkpoint(false)?;
        if self.experiment.limit_reached().is_none() {
            let harness = preparation::measure_again(self)?;
            self.checkpoint(true)?;
            while self.experiment.limit_reached().is_none() {
                if let Err(error) = self.iterate(&harness) {
                    self.supervisor.sweep();
                    return self.abandon().and(Err(error));
                }
                if self.refusals == MAX_REFUSALS {
                    self.checkpoint(false)?;
                    bail!(
                        "the assistant's edits were refused in {MAX_REFUSALS} tries in a row\n  mend the cause that is named above"
                    );
                }
            }
            self.checkpoint(false)?;
        }
        let limit = self.experiment.limit_reached().unwrap_or_default();
        self.session
            .owner
            .say(&format!("stopped at {limit}; resume with a higher number, or with 0 for no limit"));
        Ok(())
    }

    /// Takes an unfinished try out of the worktree, and keeps it as a patch.
    fn abandon(&mut self) -> Result<()> {
        let head = self.progress().head.clone();
        self.worktree.clear_locks();
        if !self.worktree.stage(&head, &UNCOMMITTED)?.is_empty() {
            let patch =
                self.file(&format!("unfinished-{}.diff", Timestamp::now().strftime("%Y%m%d-%H%M%S-%3f")));
            fs::write(&patch, self.worktree.staged_diff()?)?;
            self.session.owner.say(&format!(
                "note: an unfinished change was taken out of the worktree, and is in {}",
                patch.display()
            ));
        }
        self.worktree.reset(&head, &UNCOMMITTED)?;
        self.checkpoint(false)
    }

    fn iterate(&mut self, harness: &Harness) -> Result<()> {
        let (iter, start, seal) =
            (self.experiment.entries().len() as u32 + 1, Instant::now(), Seal::take(&self.worktree)?);
        let turn =
            self.ask(&self.prompt(iter, harness)?, &format!("try {iter}"), &format!("iter-{iter}.log"))?;
        let (hypothesis, asi) = read_reply(&turn.answer);
        let subject = format!("autoresearch(iter {iter}): {hypothesis}");
        let Judgement { verdict, reason, measured, commit } =
            self.judge(iter, &turn, &seal, harness, &subject)?;
        self.refusals = if turn.refusal.is_some() { self.refusals + 1 } else { 0 };

        let (commit, commit_error) = commit.map_or((None, None), |made| (made.clone().ok(), made.err()));
        let (unit, metric) =
            (self.progress().baseline.unit.clone(), measured.as_ref().map(Measurement::median));
        let head = commit.clone().unwrap_or_else(|| self.progress().head.clone());
        self.worktree.reset(&head, &UNCOMMITTED)?;
        seal.restore(self.worktree.folder())?;
        let why = reason.as_ref().map(|why| format!("\n{:21}{why}", "")).unwrap_or_default();
        let shown = metric.map(|value| figure(value, &unit)).unwrap_or_default();
        self.session.owner.say(&format!("{iter:4}  {:9} {shown:>10}  {hypothesis}{why}", verdict.name()));
        let entry = Entry {
            iter,
            ts: Timestamp::now(),
            provider: self.experiment.provider.clone().unwrap_or_default(),
            hypothesis,
            metric,
            unit,
            verdict,
            commit,
            commit_error,
            asi,
            duration_ms: start.elapsed().as_millis() as u64,
            samples: measured.as_ref().map(|own| own.samples.clone()).unwrap_or_default(),
            reason,
        };
        if verdict == Verdict::Keep {
            self.best = measured;
        }
        self.progress().head = head;
        self.progress().entries.push(entry);
        self.checkpoint(true)
    }

    fn judge(
        &mut self,
        iter: u32,
        turn: &Turn,
        seal: &Seal,
        harness: &Harness,
        subject: &str,
    ) -> Result<Judgement> {
        let against = |verdict, reason: String| Judgement {
            verdict,
            reason: Some(reason),
            measured: None,
            commit: None,
        };
        let (head, folder) = (self.progress().head.clone(), self.worktree.folder().to_owned());
        let tampering = || {
            seal.broken(&folder).map(|name| {
                against(Verdict::Incorrect, format!("it changed {name}, which is not its to change"))
            })
        };
        // What the benchmark leaves behind is then no part of the change.
        self.worktree.clear_locks();
        let changed = self.worktree.stage(&head, &UNCOMMITTED)?;
        fs::write(self.file(&format!("iter-{iter}.diff")), self.worktree.staged_diff()?)?;
        if let Some(tampering) = tampering() {
            return Ok(tampering);
        } else if turn.exit == Exit::TimedOut {
            let limit = in_words(Duration::from_millis(self.experiment.timeout_ms));
            return Ok(against(Verdict::Timeout, format!("the assistant took more than {limit}")));
        } else if let Some(failure) = &turn.failure {
            bail!(
                "{failure}\n  all that it printed is in {}",
                self.file(&format!("iter-{iter}.log")).display()
            );
        } else if let Some(refusal) = &turn.refusal {
            return Ok(against(Verdict::Incorrect, refusal.clone()));
        } else if changed.is_empty() {
            return Ok(against(Verdict::Discard, "it changed nothing".into()));
        }

        let (log, label) =
            (files::create_output(&self.file(&format!("iter-{iter}.harness.log")))?, format!("try {iter}"));
        let (best, repeats) =
            (self.best.clone().expect("the last commit was measured"), self.experiment.repeats);
        let measured = match self.bench(&log, &label).measure(repeats, Some((&best, harness.direction)))? {
            Ok(measured) => measured,
            Err(fault) => return Ok(tampering().unwrap_or(against(Verdict::Crash, fault))),
        };
        let failed_check = if harness.has_checks { self.bench(&log, &label).check()? } else { None };
        let judgement = if let Some(tampering) = tampering() {
            return Ok(tampering);
        } else if let Some(fault) = failed_check {
            against(Verdict::Incorrect, fault)
        } else if let Some(shortfall) = measured.shortfall(&best, harness.direction) {
            against(Verdict::Discard, shortfall)
        } else {
            let command = self.worktree.commit_with_hooks(subject)?;
            match self.bench(&log, &label).commit(command)? {
                Some(fault) => {
                    Judgement { commit: Some(Err(fault.clone())), ..against(Verdict::Incorrect, fault) }
                }
                None => Judgement {
                    verdict: Verdict::Keep,
                    reason: None,
                    measured: None,
                    commit: Some(Ok(self.worktree.checkout.head()?)),
                },
            }
        };
        ensure!(judgement.commit != Some(Ok(head)), "git made no commit");
        Ok(Judgement { measured: Some(measured), ..judgement })
    }

    fn prompt(&self, iter: u32, harness: &Harness) -> Result<String> {
        let protocol = library::instructions(&self.session.home, "skills/autoresearch/SKILL.md")?;
        let (best, entries) =
            (self.best.as_ref().expect("the last commit was measured"), self.experiment.entries());
        let recent = files::to_lines(&entries[entries.len().saturating_sub(5)..])?;
        let facts = format!(
            "## {SPEC}\n\n{}\n\n## This iteration\n\nThis is iteration {iter}. The value to beat is {}, by more than the noise of {}.\n\n{}",
            harness.spec.trim(),
            figure(best.median(), &best.unit),
            figure(best.noise(), &best.unit),
            if recent.is_empty() {
                "Nothing has been tried yet.".into()
            } else {
                format!("The last lines of {LOG}:\n\n{recent}")
            },
        );
        Ok(format!("{}\n\n{}", protocol.trim(), inert(&facts, self.worktree.folder())))
    }
}

/// The hypothesis and the tags.
fn read_reply(answer: &str) -> (String, Vec<String>) {
    let is_markup = |c: char| c.is_whitespace() || "*_`>#-".contains(c);
    let labelled = |label: &str| {
        answer.lines().rev().find_map(|line| {
            let (name, rest) = line.split_once(':')?;
            name.trim_matches(is_markup)
                .eq_ignore_ascii_case(label)
                .then(|| rest.strip_prefix("**").unwrap_or(rest).trim())
        })
    };
    let said = labelled("HYPOTHESIS")
        .into_iter()
        .chain(answer.lines())
        .map(|line| text::line(line, 200))
        .find(|line| !line.is_empty());
    let tags = labelled("ASI")
        .unwrap_or_default()
        .split(|c: char| c.is_whitespace() || c == ',')
        .filter(|tag| !tag.is_empty());
    (said.unwrap_or("(it gave no hypothesis)".into()), tags.take(20).map(|tag| text::line(tag, 60)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replies() {
        assert_eq!(
            read_reply("Done.\nASI: #io, #a\n**HYPOTHESIS:** less: work\n"),
            ("less: work".into(), vec!["#io".into(), "#a".into()])
        );
        assert_eq!(read_reply("\nI cached it.\nMore.").0, "I cached it.");
        assert_eq!(read_reply(&format!("HYPOTHESIS: {}", "é".repeat(300))).0.chars().count(), 200);
    }
}
