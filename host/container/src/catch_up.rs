//! Keeps a running job's files and the host's in step.

use std::sync::{Arc, OnceLock};

use tokio::task::spawn_blocking;

use crate::copy::{CopyInUse, HandOver};

/// The live view hears of the host's changes a moment after they are made, and a server's copy exchanges changes only when
/// it is told to.
#[derive(Default)]
pub struct CatchUp {
    pub(crate) view: OnceLock<Arc<dyn Lagging>>,
    pub(crate) copy: OnceLock<Arc<CopyInUse>>,
}

/// A view, as far as it may be behind the host.
pub(crate) trait Lagging: Send + Sync {
    /// It never waits, and errs on the side of yes.
    fn is_behind(&self) -> bool;
    fn catch_up(&self);
}

impl CatchUp {
    /// Whether the job is a server that works on a copy. That is known once it has started.
    pub fn has_copy(&self) -> bool {
        self.copy.get().is_some()
    }

    /// Whoever passes input to a job waits for this first, so that the job sees all that the host did before.
    pub async fn wait(&self) {
        if let Some(view) = self.view.get().filter(|view| view.is_behind()).cloned() {
            let _ = spawn_blocking(move || view.catch_up()).await;
        }
        if let Some(copy) = self.copy.get().cloned() {
            let _ = spawn_blocking(move || copy.hand_over(true)).await;
        }
    }

    /// Whoever passes a server's answer on waits for this first.
    pub async fn hand_over(&self) -> HandOver {
        let Some(copy) = self.copy.get().cloned() else { return HandOver::Done };
        spawn_blocking(move || copy.hand_over(false)).await.unwrap_or(HandOver::Failed)
    }
}
