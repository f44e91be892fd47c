//! Keeps skills' folders and links, and the assistants' lists of pre-approved tools, the same as the installed set.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use cordon_catalog::{Catalog, InstalledSet, SkillFolders};
use cordon_protocol::Digest;
use cordon_protocol::extension::Extension;
use cordon_setup::Setup;
use cordon_store::Store;
use parking_lot::Mutex;

/// The store's note of the set that was last followed. By it, a daemon makes up for a change that its predecessor missed.
const FOLLOWED: &str = "extensions-followed";

/// The operation that made a change follows it itself, and has this long to begin.
const HEAD_START: Duration = Duration::from_millis(200);

pub struct Follower {
    catalog: Arc<Catalog>,
    skills: Arc<SkillFolders>,
    store: Arc<Store>,
    program: PathBuf,
    /// The notes that no owner has been told yet. The lock is held while a change is followed.
    untold: Mutex<Vec<String>>,
}

impl Follower {
    /// It goes on to follow the changes that no operation made, such as a hand edit of `extensions.json`.
    pub fn start(
        catalog: Arc<Catalog>,
        skills: Arc<SkillFolders>,
        store: Arc<Store>,
        program: PathBuf,
    ) -> Arc<Self> {
        let mut changes = catalog.changes();
        let follower = Arc::new(Self { catalog, skills, store, program, untold: Mutex::default() });
        let listener = Arc::clone(&follower);
        tokio::spawn(async move {
            while changes.changed().await.is_ok() {
                tokio::time::sleep(HEAD_START).await;
                changes.mark_unchanged();
                if let Err(error) = tokio::task::block_in_place(|| listener.follow_if_behind()) {
                    tracing::warn!("the assistants are not up to date: {error:#}");
                }
            }
        });
        follower
    }

    /// Gives notes on what was set aside or could not be done. It waits for the disk.
    pub fn follow(&self) -> Vec<String> {
        self.follow_install(&[])
    }

    /// As [`Follower::follow`], after an install. The skills of these extensions take the places of raw ones.
    pub fn follow_install(&self, installed: &[Extension]) -> Vec<String> {
        let mut untold = self.untold.lock();
        if let Err(error) = self.apply(&mut untold, installed) {
            untold.push(format!(
                "your assistants are not up to date: {error:#}\n  mend that, and then run: cordon reload"
            ));
        }
        std::mem::take(&mut untold)
    }

    fn follow_if_behind(&self) -> Result<()> {
        let mut untold = self.untold.lock();
        let set = self.catalog.installed()?;
        if set.fault.is_none() && self.store.note(FOLLOWED)?.unwrap_or_default() != fingerprint(&set) {
            self.apply(&mut untold, &[])?;
        }
        Ok(())
    }

    fn apply(&self, notes: &mut Vec<String>, installed: &[Extension]) -> Result<()> {
        let home = &self.catalog.home;
        let set = self.catalog.installed()?.require_readable()?;
        let synced = if home.skills().exists() { self.skills.sync(None) } else { Ok(Vec::new()) };
        // A pre-approval is taken back even if the skills' folders can't be written.
        let followed = self.follow_in_assistants(&set, installed);
        notes.extend(synced?);
        notes.extend(followed?.into_iter().filter(|note| !notes.contains(note)).collect::<Vec<_>>());
        self.store.set_note(FOLLOWED, &fingerprint(&set))
    }

    fn follow_in_assistants(&self, set: &InstalledSet, installed: &[Extension]) -> Result<Vec<String>> {
        let home = &self.catalog.home;
        if !Setup::read(home.clone(), self.program.clone())?.is_connected() {
            return Ok(Vec::new());
        }
        let mut setup = Setup::lock(home.clone(), self.program.clone())?;
        let tools: Vec<_> = set.status().pre_approved.iter().map(ToString::to_string).collect();
        let plan = setup.follow_extensions(&tools, &|name| set.extensions.contains_key(name), installed)?;
        setup.apply(&plan)?;
        Ok(plan.notes)
    }
}

/// The result differs whenever what the assistants get does. It is empty while nothing is installed.
fn fingerprint(set: &InstalledSet) -> String {
    if set.extensions.is_empty() {
        return String::new();
    }
    let skills = set.enabled().filter(|extension| extension.skill().is_some());
    let skills: Vec<_> = skills.map(|skill| (skill.name(), skill.digest())).collect();
    let plugins = set.enabled().filter_map(|extension| {
        Some((extension.digest(), extension.plugin()?.renames(), extension.prompts_for().count()))
    });
    let names = Vec::from_iter(set.extensions.keys());
    let all = serde_json::json!([names, skills, Vec::from_iter(plugins), set.status().pre_approved]);
    Digest::of(all.to_string()).hex()
}
