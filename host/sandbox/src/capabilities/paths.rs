//! `paths`: where a path leads.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cordon_home::files;
use cordon_policy::{Capability, MAX_PATH};

use crate::bindings::paths;
use crate::instance::State;

/// The share of a call's remaining time for which a lookup waits on a file system that doesn't answer.
const SHARE_FOR_WAITING: f32 = 0.25;

impl paths::Host for State {
    async fn resolve(&mut self, path: String) -> Result<String, String> {
        let known = |path: &Path, _| Some(path.components().collect());
        let resolved: Result<PathBuf, _> =
            self.look_up(&path, "follow a path's links", known, files::resolve).await;
        resolved.map(|path| path.to_string_lossy().into())
    }

    async fn exists(&mut self, path: String) -> Result<bool, String> {
        let ask_disk = |path: &Path| path.symlink_metadata().is_ok();
        self.look_up(&path, "look for a path", |_, exists| Some(exists), ask_disk).await
    }

    async fn is_new_to_git(&mut self, path: String) -> Result<bool, String> {
        let (disk, known) =
            (Arc::clone(&self.shared.disk), |_: &Path, exists: bool| (!exists).then_some(Ok(false)));
        let ask_disk = move |path: &Path| disk.is_new_to_git(path).map_err(|error| format!("{error:#}"));
        self.look_up(&path, "ask git about a path", known, ask_disk).await.flatten()
    }
}

impl State {
    /// `known` may give the answer for a path with no link in it, of which the kernel knows whether it exists.
    /// Otherwise `ask_disk` runs on a thread of its own, since a mount may never answer.
    async fn look_up<T: Send + 'static>(
        &mut self,
        path: &str,
        tried: &str,
        known: fn(&Path, bool) -> Option<T>,
        ask_disk: impl FnOnce(&Path) -> T + Send + 'static,
    ) -> Result<T, String> {
        self.enter(Capability::Paths, tried).await?;
        let path = checked(path)?;
        if let Some(answer) = files::exists_as_cached(path).and_then(|exists| known(path, exists)) {
            return Ok(answer);
        }
        let (meter, path) = (self.meter.get(), path.to_owned());
        // A command may name many paths on one mount, and one wait for it is enough.
        if !meter.has_met_slow_disk.load(Relaxed) {
            let asking = tokio::task::spawn_blocking(move || ask_disk(&path));
            match tokio::time::timeout(meter.time_left().mul_f32(SHARE_FOR_WAITING), asking).await {
                Ok(Ok(answer)) => return Ok(answer),
                _ => meter.has_met_slow_disk.store(true, Relaxed),
            }
        }
        Err("a file system gave no answer in time".into())
    }
}

pub fn checked(path: &str) -> Result<&Path, String> {
    if !path.starts_with('/') || path.len() > MAX_PATH {
        return Err(format!("the path must be absolute, with at most {MAX_PATH} bytes"));
    }
    Ok(Path::new(path))
}
