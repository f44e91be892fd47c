//! What a program's caller is told besides its output.

use std::sync::Arc;

use cordon_policy::{ExtensionName, Limit, Limits, Refusal};
use cordon_protocol::audit::Kind;
use cordon_protocol::tool::Progress;
use cordon_sandbox::Observer;
use parking_lot::Mutex;

use crate::recorder::CallRecorder;

const NOTES_SHOWN: usize = 8;
const NOTES_AUDITED: usize = 64;

/// Each note goes to the audit log. The caller gets the first few refusals, and all else.
pub struct Notes {
    recorder: Arc<CallRecorder>,
    /// The refusals so far, and how many more there were than are kept.
    refusals: Mutex<(Vec<String>, usize)>,
    others: Mutex<Vec<String>>,
}

impl Notes {
    pub fn new(recorder: Arc<CallRecorder>) -> Arc<Self> {
        Arc::new(Self { recorder, refusals: Mutex::default(), others: Mutex::default() })
    }

    pub fn refuse(&self, refusal: String) {
        let (noted, more) = &mut *self.refusals.lock();
        if noted.len() >= NOTES_AUDITED {
            *more += 1;
        } else if !noted.contains(&refusal) {
            self.recorder.record(Kind::Refusal, refusal.clone());
            noted.push(refusal);
        }
    }

    /// Notes a refusal, and gives it in words.
    pub fn explain(&self, refusal: Refusal) -> String {
        self.refuse(refusal.to_string());
        refusal.to_string()
    }

    /// Notes that the run was stopped at one of its limits.
    pub fn passed(&self, name: &ExtensionName, limit: Limit, limits: &Limits) {
        let tried = match limit {
            Limit::Time => "keep running",
            Limit::Processes => "start more processes",
            Limit::Memory => "use more memory",
            _ => "write more to files",
        };
        self.stopped(Refusal::over_limit(name, tried, limit, limits).to_string());
    }

    /// Notes why the run was stopped, which no number of earlier refusals may hide.
    pub fn stopped(&self, why: String) {
        self.refuse(why.clone());
        self.refusals.lock().0.retain(|refusal| *refusal != why);
        self.others.lock().push(why);
    }

    pub fn tell(&self, note: String) {
        self.recorder.log(note.clone());
        self.others.lock().push(note);
    }

    pub fn shown(&self) -> Vec<String> {
        let (noted, more) = &*self.refusals.lock();
        let more = noted.len().saturating_sub(NOTES_SHOWN) + more;
        let rest =
            (more > 0).then(|| format!("and {more} more, most of which `cordon audit --kind refusal` shows"));
        noted.iter().take(NOTES_SHOWN).cloned().chain(rest).chain(self.others.lock().clone()).collect()
    }

    /// Gives the refusals and the other notes so far, and starts afresh, as a server does for each call.
    pub fn take(&self) -> (Vec<String>, Vec<String>) {
        (std::mem::take(&mut *self.refusals.lock()).0, std::mem::take(&mut *self.others.lock()))
    }
}

impl Observer for Notes {
    fn log(&self, line: String) {
        self.recorder.log(line);
    }

    fn refusal(&self, refusal: &Refusal) {
        self.refuse(refusal.to_string());
    }

    fn progress(&self, _: Progress) {}
}
