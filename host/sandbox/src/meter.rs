//! What one call has used, logged and been refused.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use cordon_files::{Rollback, Session, Snapshot};
use cordon_policy::{Limit, Refusal, text};
use cordon_protocol::tool::{Progress, ToolResult};
use cordon_protocol::transcript::CallContext;
use parking_lot::Mutex;
use wasmtime::{Trap, WasmBacktrace};

use crate::Observer;
use crate::capabilities::log::Log;
use crate::guest::{Equipped, Guest};

/// A guest that walks a closed tree is refused thousands of times. The first few tell the story.
const MAX_REFUSALS: usize = 32;
const REFUSALS_SHOWN: usize = 5;

pub struct Meter {
    pub profile: Arc<Equipped>,
    pub observer: Arc<dyn Observer>,
    /// The tool or the hook's event, for the journal.
    pub what: String,
    pub read_only: bool,
    /// None unless it is a call of a tool or a hook.
    pub context: Option<Arc<CallContext>>,
    pub log: Mutex<Log>,
    /// Begun when the call first touches a file.
    pub files: OnceLock<Arc<Session>>,
    /// Set for a `tool.before` hook. It takes the files that the hook has the journal keep.
    pub snapshot: OnceLock<Arc<Snapshot>>,
    /// Set when the guest starts.
    pub deadline: OnceLock<Instant>,
    /// Whether a path's lookup has run out of time.
    pub has_met_slow_disk: AtomicBool,
    /// Set for a server. It serves many calls, so its observer decides how many refusals and lines to keep.
    pub is_long_lived: AtomicBool,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    refusals: Vec<Refusal>,
    progress: Option<f64>,
}

/// The meter of the call that an instance is serving. A warm instance's streams outlive any one call.
#[derive(Clone)]
pub struct CurrentMeter(Arc<Mutex<Arc<Meter>>>);

impl CurrentMeter {
    pub fn new(meter: Arc<Meter>) -> Self {
        Self(Arc::new(Mutex::new(meter)))
    }

    pub fn get(&self) -> Arc<Meter> {
        self.0.lock().clone()
    }

    pub fn set(&self, meter: Arc<Meter>) {
        *self.0.lock() = meter;
    }
}

impl Meter {
    pub fn new(
        guest: &Guest,
        observer: Arc<dyn Observer>,
        what: String,
        read_only: bool,
        context: Option<Arc<CallContext>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            profile: Arc::clone(&guest.profile),
            observer,
            what,
            read_only,
            context,
            log: Mutex::default(),
            files: OnceLock::new(),
            snapshot: OnceLock::new(),
            deadline: OnceLock::new(),
            has_met_slow_disk: AtomicBool::new(false),
            is_long_lived: AtomicBool::new(false),
            tally: Mutex::default(),
        })
    }

    pub fn time_left(&self) -> Duration {
        self.deadline
            .get()
            .map_or(Duration::ZERO, |deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// Notes a refusal that the guest is told of and may handle.
    pub fn refuse(&self, refusal: Refusal) {
        if self.is_long_lived.load(Relaxed) {
            return self.observer.refusal(&refusal);
        }
        let refusals = &mut self.tally.lock().refusals;
        // Counted apart, so that harmless refusals can't hide an attempt on what no grant opens.
        let alike =
            refusals.iter().filter(|other| other.grant().is_some() == refusal.grant().is_some()).count();
        if alike < MAX_REFUSALS && !refusals.contains(&refusal) {
            self.observer.refusal(&refusal);
            refusals.push(refusal);
            if alike + 1 == MAX_REFUSALS {
                self.observer.log("further refusals like these in this call are not recorded".into());
            }
        }
    }

    /// As [`Meter::refuse`], where the guest's error has room for words. Gives those.
    pub fn refuse_in_words(&self, refusal: Refusal) -> String {
        let message = refusal.to_string();
        self.refuse(refusal);
        message
    }

    /// An error that stops the guest.
    pub fn over_limit(&self, tried: &str, limit: Limit) -> wasmtime::Error {
        Refusal::over_limit(self.profile.gate.extension(), tried, limit, &self.profile.limits).into()
    }

    /// Ends the call's use of files. Its changes stay if it `has_answered` and the disk had room for them all.
    /// Otherwise they are rolled back, and this gives the account of that.
    pub async fn end_session(&self, has_answered: bool) -> Option<Rollback> {
        let session = Arc::clone(self.files.get()?);
        if has_answered && !session.has_run_out_of_space() {
            session.commit();
            return None;
        }
        let rollback = tokio::task::spawn_blocking(move || session.roll_back()).await.ok()??;
        self.observer.log(rollback.to_string());
        Some(rollback)
    }

    /// MCP requires each report to be further on than the last.
    pub fn report(&self, progress: Progress) {
        let last = &mut self.tally.lock().progress;
        if progress.done.is_finite() && last.is_none_or(|last| progress.done > last) {
            *last = Some(progress.done);
            self.observer.progress(progress);
        }
    }

    /// A guest's text as one line that is safe to store and show. Cleaning can join a secret that escape
    /// sequences had split, and cutting can leave half of one, so masking comes between the two.
    pub fn clean_line(&self, line: &str, max: usize) -> String {
        text::line(&self.profile.scrubber.text(text::visible(line)), max)
    }

    pub fn flush_output(&self) {
        self.log.lock().flush(self);
    }

    /// Says why the guest stopped.
    pub fn explain(&self, error: &wasmtime::Error) -> String {
        if error.root_cause().to_string().contains("fuel allocated for hostcalls") {
            return self.explain(&self.over_limit("pass the host a large value", Limit::Result));
        }
        if let Some(refusal) = error.downcast_ref::<Refusal>() {
            self.observer.refusal(refusal);
            let refusal = refusal.clone();
            return if self.profile.is_installed { refusal } else { refusal.during_install() }.to_string();
        }
        if let Some(backtrace) = error.downcast_ref::<WasmBacktrace>() {
            backtrace
                .to_string()
                .lines()
                .skip(1)
                .for_each(|frame| self.observer.log(self.clean_line(frame, 300)));
        }
        let cause = match (error.downcast_ref::<Trap>(), error.downcast_ref::<wasmtime_wasi::I32Exit>()) {
            (Some(trap), _) => format!("crashed ({trap})"),
            (_, Some(exit)) => format!("exited with status {} before it answered", exit.0),
            _ => format!("was stopped: {}", self.clean_line(&error.root_cause().to_string(), 400)),
        };
        let last_errors: String = self.log.lock().last_errors().map(|line| format!("\n  {line}")).collect();
        format!("{} {cause}{last_errors}", self.profile.gate.extension())
    }

    /// Makes a result safe to show, and adds what was refused on the way.
    pub fn complete(&self, mut result: ToolResult) -> ToolResult {
        crate::content::clean(&mut result, &self.profile.scrubber);
        let refusals = &self.tally.lock().refusals;
        result.refusals = refusals.iter().take(REFUSALS_SHOWN).map(ToString::to_string).collect();
        if refusals.len() > REFUSALS_SHOWN {
            result.refusals.push("more was refused, which `cordon audit --kind refusal` shows".into());
        }
        result
    }
}
