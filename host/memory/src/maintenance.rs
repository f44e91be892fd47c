//! When learnings are tended unasked, and which of them are of little use.

use anyhow::Result;
use cordon_config::Config;
use cordon_inference::{Asker, Failure};
use cordon_policy::text;
use cordon_protocol::memory::{Consolidated, Learning, Shelf};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::consolidate::{Step, batches, ids_of};
use crate::learnings::{ACTIVE, Entry, days_between};
use crate::scope::Scope;
use crate::{Memory, if_at_hand, today};

const STATE: &str = ".last-maintenance";

/// It is due after this long, or after this many new learnings.
const EVERY: SignedDuration = SignedDuration::from_hours(24);
const EVERY_ADDED: usize = 10;

/// A learning that has come up in this many projects holds in all.
const PROJECTS_FOR_GLOBAL: usize = 3;

const MAX_PRUNED: usize = 3;
const MIN_AGE_DAYS: i64 = 7;

const WEAK: &str = r#"Find the learnings that would not change what the assistant does in a later conversation: common knowledge, a one-off, or too vague to act on. Put the least useful first.
The form is {"weak": [{"n": n, "reason": "…"}]}. The list may be empty."#;

#[derive(Deserialize)]
struct Assessment {
    weak: Vec<Weak>,
}

#[derive(Deserialize)]
struct Weak {
    n: usize,
    reason: String,
}

impl Memory {
    /// `hash` is of the conversation that has ended.
    pub(crate) async fn maintain(&self, asker: &Asker, hash: &str, config: &Config) -> Result<()> {
        let mut plan = self.new_plan()?;
        if !plan.entries().iter().any(|entry| entry.was_exposed_in(hash)) {
            return Ok(());
        }
        let mut state = crate::read_record(&self.folder.join(STATE))?;
        let added = plan
            .preview
            .book
            .entries
            .len()
            .saturating_sub(state["entryCountAtLastRun"].as_u64().unwrap_or(0) as usize);
        let trigger = match last_run(&state) {
            Some(last) if Timestamp::now().duration_since(last).abs() < EVERY && added < EVERY_ADDED => {
                return Ok(());
            }
            _ if added >= EVERY_ADDED => "volume",
            _ => "time",
        };
        let has_model = if_at_hand(self.propose(asker, &mut plan).await)?.is_some();
        for entry in plan
            .entries()
            .into_iter()
            .filter(|entry| entry.can_widen() && projects(entry) >= PROJECTS_FOR_GLOBAL)
        {
            plan.add(Step::Generalize(entry.id));
        }
        let scope = Scope::of(asker.context.caller.project.as_ref(), &self.user);
        let mut loaded =
            self.learnings_in(plan.preview.book.clone(), &scope, config.memory.recency_window_days.get());
        // A third party's are loaded last, so they press on nothing.
        loaded.retain(|entry| entry.source().is_none());
        if has_model && loaded.iter().map(Entry::size).sum::<usize>() > config.memory.learnings_budget {
            let is_old = |entry: &Entry| {
                entry.last_seen().is_some_and(|seen| days_between(seen, today()) >= MIN_AGE_DAYS)
            };
            loaded.retain(|entry| entry.exposures().len() < 2 && entry.can_widen() && is_old(entry));
            let weak = if_at_hand(self.find_weak(asker, loaded).await)?;
            weak.into_iter().flatten().take(MAX_PRUNED).for_each(|(id, _)| plan.add(Step::Prune(id)));
        }
        let done = self.carry_out(plan)?;
        state["lastRun"] = format!("{:.3}", Timestamp::now()).into();
        state["entryCountAtLastRun"] = done.after.into();
        self.write(&self.folder.join(STATE), &format!("{state:#}\n"))?;
        self.log_maintenance(asker, trigger, &done)
    }

    /// Every learning, with those that a model thinks weak flagged and first. Nothing is changed.
    pub async fn assess(&self, asker: &Asker) -> Result<Vec<Learning>> {
        let weak = self.find_weak(asker, self.salvage_book(ACTIVE).entries).await?;
        let mut all = self.learnings(Shelf::default())?;
        for learning in &mut all {
            learning.flagged =
                weak.iter().find(|(id, _)| *id == learning.id).map(|(_, reason)| reason.clone());
        }
        all.sort_by_key(|learning| learning.flagged.is_none());
        Ok(all)
    }

    /// Each one's id, and the reason.
    async fn find_weak(&self, asker: &Asker, entries: Vec<Entry>) -> Result<Vec<(String, String)>, Failure> {
        let mut found = Vec::new();
        for batch in batches(entries) {
            let Assessment { weak } = self.ask_about(asker, &batch, WEAK).await?;
            let ids = ids_of(&batch, &weak.iter().map(|weak| weak.n).collect::<Vec<_>>())?;
            found.extend(ids.into_iter().zip(weak.iter().map(|weak| text::line(&weak.reason, 300))));
        }
        Ok(found)
    }

    pub(crate) fn last_maintenance(&self) -> Option<Timestamp> {
        last_run(&serde_json::from_str(&crate::salvage(&self.folder.join(STATE)).0).ok()?)
    }

    pub(crate) fn log_maintenance(&self, asker: &Asker, trigger: &str, done: &Consolidated) -> Result<()> {
        if done.before == 0 {
            return Ok(());
        }
        let mut line = json!({ "timestamp": format!("{:.3}", Timestamp::now()), "trigger": trigger, "cwd": self.directory_of(asker)?.to_string_lossy() });
        json!(done).as_object().into_iter().flatten().for_each(|(key, count)| line[key] = count.clone());
        self.append(&self.folder.join("maintenance.log"), &line.to_string())
    }
}

fn last_run(state: &Value) -> Option<Timestamp> {
    state["lastRun"].as_str()?.parse().ok()
}

/// Folders within another count as that one.
fn projects(entry: &Entry) -> usize {
    let all = entry.directories();
    all.iter()
        .filter(|own| !all.iter().any(|other| other != *own && std::path::Path::new(own).starts_with(other)))
        .count()
}
