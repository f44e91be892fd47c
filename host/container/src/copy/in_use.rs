//! The copy of a server, which stays alive while its changes go to the host and the host's come to it.

use std::path::PathBuf;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::WorkingCopy;
use super::apply::Outcome;
use crate::job::{Ending, KILLED};

/// Where the changes are that a job has made so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HandOver {
    /// They are on the host.
    Done,
    /// They can reach the host only once the job has ended.
    AtItsEnd,
    /// They could not be made there, and the job is being stopped. Its ending says why.
    Failed,
}

pub struct CopyInUse {
    /// None once the job has ended.
    copy: Mutex<Option<WorkingCopy>>,
    unapplied: PathBuf,
    failure: watch::Sender<Option<Ending>>,
}

impl CopyInUse {
    pub fn new(mut copy: WorkingCopy, unapplied: PathBuf) -> Self {
        copy.is_in_use = true;
        Self { copy: Mutex::new(Some(copy)), unapplied, failure: watch::Sender::new(None) }
    }

    /// Makes the job's changes on the host. With `refreshes`, the copy then gets the host's. It waits for the disk.
    pub fn hand_over(&self, refreshes: bool) -> HandOver {
        let mut copy = self.copy.lock();
        let Some(copy) = copy.as_mut().filter(|_| self.failure.borrow().is_none()) else {
            return if self.failure.borrow().is_some() { HandOver::Failed } else { HandOver::AtItsEnd };
        };
        let failure = match copy.apply(KILLED, &self.unapplied) {
            Outcome::HasOpenDatabase => return HandOver::AtItsEnd,
            Outcome::Failed(ending) => ending,
            Outcome::Applied => match refreshes.then(|| copy.sync()) {
                Some(Err(error)) => Ending::NotApplied { code: KILLED, why: format!("{error:#}") },
                _ => return HandOver::Done,
            },
        };
        self.failure.send_replace(Some(failure));
        HandOver::Failed
    }

    /// Returns if the job must be stopped, since its copy and the host no longer agree.
    pub async fn failed(&self) {
        let _ = self.failure.subscribe().wait_for(Option::is_some).await;
    }

    /// Gives the copy back once nothing in its container is alive, or else how it failed. It waits for the disk.
    pub fn release(&self) -> Result<WorkingCopy, Ending> {
        let mut copy = self.copy.lock().take().expect("a job ends once");
        copy.is_in_use = false;
        self.failure.borrow().clone().map_or(Ok(copy), Err)
    }
}
