//! Gets a working harness into the worktree, and measures the commit that the loop starts from.

use anyhow::{Context, Result, anyhow, bail, ensure};
use cordon_library as library;
use jiff::Timestamp;

use super::experiment::{Baseline, Progress};
use super::harness::{self, BENCHMARK, CHECKS, Harness, SPEC, UNCOMMITTED};
use super::iterate::Loop;
use super::measure::{Fault, Pace, figure};
use super::{Author, wizard};
use crate::files;

const LOG: &str = "harness.log";

/// Leaves a harness that has run, with its measurement as the best so far. Commits nothing.
pub fn prepare(work: &mut Loop, author: Author) -> Result<()> {
    let (folder, objective) = (work.worktree.folder().to_owned(), work.experiment.objective.clone());
    // One that the user wrote and hasn't committed.
    for name in [SPEC, BENCHMARK, CHECKS].into_iter().filter(|_| harness::is_in(&work.experiment.checkout)) {
        let (own, copy) = (work.experiment.checkout.join(name), folder.join(name));
        if own.is_file() && copy.symlink_metadata().is_err() {
            std::fs::copy(own, copy)?;
        }
    }
    let is_given = harness::is_in(&folder) && author != Author::Wizard;
    let request = |file| {
        let instructions = library::instructions(&work.session.home, file)?;
        anyhow::Ok(format!(
            "Set up an optimization run with this objective: {objective}\n\n{}",
            instructions.trim()
        ))
    };
    let headless_request = request("agents/autoresearch-setup.md")?;
    match author {
        _ if is_given => work.session.owner.say(&format!(
            "using the {BENCHMARK} and {SPEC} that are there; to change them, edit them in the worktree"
        )),
        Author::Wizard => {
            work.supervisor.asking(|| wizard::write(work.session.owner, &objective, &folder))?
        }
        Author::Headless => set_up(work, &headless_request)?,
        Author::Conversation => {
            let agent = work.agent.as_ref().context("no assistant was chosen")?;
            work.session.owner.say(&format!(
                "{} will write the benchmark with you. Leave it when that is done.",
                agent.assistant.title()
            ));
            let ending =
                "When the harness works, tell the user to leave this program, after which the loop starts.";
            agent.converse(
                &work.supervisor,
                &format!("{}\n\n{ending}", request("skills/autoresearch-setup/SKILL.md")?),
                &folder,
            )?;
        }
    }
    let mut tried = try_harness(work)?;
    if let (Err(fault), Author::Headless, false) = (&tried, author, is_given) {
        work.session.owner.say(&format!("note: {fault}; the assistant gets one more turn"));
        let fault = crate::agent::inert(fault, &folder);
        set_up(
            work,
            &format!(
                "{headless_request}\n\nYour first attempt is in the worktree, and has this fault: {fault}"
            ),
        )?;
        tried = try_harness(work)?;
    }
    tried.map(drop).map_err(|fault| broken(work, &fault))
}

fn set_up(work: &mut Loop, prompt: &str) -> Result<()> {
    let turn = work.ask(prompt, "set-up", "setup.log")?;
    match turn.failure.or(turn.refusal) {
        Some(why) => bail!("{why}\n  all that it printed is in {}", work.file("setup.log").display()),
        None => work.session.owner.say(turn.answer.trim()),
    }
    Ok(())
}

fn broken(work: &Loop, fault: &str) -> anyhow::Error {
    anyhow!(
        "the harness doesn't work: {fault}\n  what it printed is in {}\n  mend it in {}",
        work.file(LOG).display(),
        work.worktree.folder().display()
    )
}

/// Runs the benchmark and the checks on the worktree as it is, which is staged first. What they leave behind is removed.
fn try_harness(work: &mut Loop) -> Result<Result<Harness, Fault>> {
    let harness = match Harness::read(work.worktree.folder()) {
        Ok(harness) => harness,
        Err(error) => return Ok(Err(format!("{error:#}"))),
    };
    work.worktree.stage(&work.worktree.base()?, &UNCOMMITTED)?;
    let tried = run_harness(work, &harness);
    work.worktree.drop_unstaged(&UNCOMMITTED)?;
    Ok(tried?.map(|()| harness))
}

fn run_harness(work: &mut Loop, harness: &Harness) -> Result<Result<(), Fault>> {
    let (log, repeats) = (files::create_output(&work.file(LOG))?, work.experiment.repeats);
    work.pace = Pace::default();
    let measured = match work.bench(&log, "baseline").measure(repeats, None)? {
        Ok(measured) => measured,
        Err(fault) => return Ok(Err(fault)),
    };
    if let Some(fault) =
        harness.has_checks.then(|| work.bench(&log, "baseline").check()).transpose()?.flatten()
    {
        return Ok(Err(format!("with nothing changed, {fault}")));
    }
    let [median, noise] = [measured.median(), measured.noise()].map(|value| figure(value, &measured.unit));
    work.session
        .owner
        .say(&format!("{} is {median}, with a noise of {noise} in {repeats} runs", measured.name));
    work.best = Some(measured);
    Ok(Ok(()))
}

/// Commits what [`prepare`] tried, without what the benchmark left behind.
pub fn commit_baseline(work: &mut Loop) -> Result<()> {
    let (harness, measured) =
        (Harness::read(work.worktree.folder())?, work.best.as_ref().context("nothing was measured")?);
    work.worktree.stage_even_if_ignored(&[SPEC, BENCHMARK, CHECKS][..2 + usize::from(harness.has_checks)])?;
    let commit = work.worktree.commit("autoresearch: set up the harness")?;
    let baseline = Baseline {
        ts: Timestamp::now(),
        name: measured.name.clone(),
        metric: measured.median(),
        unit: if measured.unit.is_empty() { harness.unit } else { measured.unit.clone() },
        noise: measured.noise(),
        direction: harness.direction,
        command: format!("./{BENCHMARK}"),
        commit: commit.clone(),
    };
    work.worktree.reset(&commit, &[])?;
    work.experiment.progress =
        Some(Progress { baseline, head: commit, is_in_flight: false, entries: Vec::new() });
    Ok(())
}

/// The machine may be faster or slower than when the loop last ran, and the user may have changed the harness.
pub fn measure_again(work: &mut Loop) -> Result<Harness> {
    if work.best.is_some() {
        return Harness::read(work.worktree.folder());
    }
    let tried = try_harness(work);
    let Progress { baseline, head, .. } = work.experiment.progress.as_ref().context("it has no baseline")?;
    work.worktree.reset(head, &UNCOMMITTED)?;
    let harness = tried?.map_err(|fault| broken(work, &fault))?;
    let is_alike = work
        .best
        .as_ref()
        .is_some_and(|own| own.name == baseline.name && (own.unit.is_empty() || own.unit == baseline.unit));
    ensure!(
        is_alike && harness.direction == baseline.direction,
        "the harness no longer has the baseline's metric, unit and direction\n  change it back in {}, or start another experiment",
        work.worktree.folder().display()
    );
    Ok(harness)
}
