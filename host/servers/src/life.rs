//! The task that runs a server, from its start to the account of its end.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use cordon_catalog::{InstalledExtension, PackageLease};
use cordon_container::{CatchUp, Ending, Streams};
use cordon_policy::{Caller, Capability, Limit, Refusal};
use cordon_protocol::package::PartKind;
use cordon_protocol::server::RunsIn;
use cordon_runtime::{CallRecorder, Notes, Observer};
use serde_json::json;
use tokio::net::unix::pipe;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::advice;
use crate::connection::Connection;
use crate::instance::{Failure, Instance, Phase, Use};
use crate::launch::{Purpose, Stopped};
use crate::pool::Servers;
use crate::reader::Reader;
use crate::rpc::RpcError;

/// How long a server has to end once its input has, and to exit once its output has.
const GRACE: Duration = Duration::from_secs(2);

/// A running server looks this often whether it is idle, and whether `extensions.json` was edited.
const TICK: Duration = Duration::from_secs(1);

/// What a server changes between calls is kept at once, but in no more than one entry in this time.
const BETWEEN_ENTRIES: Duration = Duration::from_secs(10);
pub const BETWEEN_CALLS: &str = "between calls";

/// A server's own ends of its pipes, and Cordon's ends of those that it prints to.
struct Pipes {
    streams: Streams,
    output: Reader,
    errors: pipe::Receiver,
}

impl Servers {
    /// Starts a server on the daemon's own runtime, since a caller's ends with its connection.
    pub(crate) fn start(
        self: &Arc<Self>,
        extension: Arc<InstalledExtension>,
        caller: &Caller,
        session: Option<u64>,
        purpose: Purpose,
    ) -> Result<Use> {
        let _runtime = self.background.enter();
        let (input, to_server) = std::io::pipe()?;
        let (from_server, output) = std::io::pipe()?;
        let (errors_from_server, errors) = std::io::pipe()?;
        let pipes = Pipes {
            streams: Streams { input: input.into(), output: output.into(), errors: errors.into() },
            output: Reader::new(from_server.into(), self.resource_changes.clone())?,
            errors: pipe::Receiver::from_owned_fd(errors_from_server.into())?,
        };
        let recorder = match purpose {
            Purpose::Trial { has_consent: false, .. } => CallRecorder::silent(caller, extension.name()),
            _ => CallRecorder::new(Arc::clone(&self.runtime.audit), caller, extension.name()),
        };
        let checkout = caller.project.as_ref().map(|project| project.checkout.clone());
        let lease = self.runtime.catalog.packages.lease(extension.require_server()?.folder);
        let instance = Arc::new(Instance {
            limits: extension.limits(PartKind::Server),
            roots: self.roots_of(&extension, checkout.as_deref()),
            connection: Connection::new(pipe::Sender::from_owned_fd(to_server.into())?),
            notes: Notes::new(Arc::new(recorder)),
            reader_place: Default::default(),
            log: Default::default(),
            files: OnceLock::new(),
            catch_up: CatchUp::default(),
            greeting: OnceLock::new(),
            phase: watch::Sender::new(Phase::Starting),
            has_changed: Default::default(),
            listing: Default::default(),
            subscribers: Default::default(),
            attention: Default::default(),
            stop: Default::default(),
            state: Default::default(),
            extension,
            checkout,
            session,
        });
        let first_use = instance.try_use().expect("it is new");
        self.background.spawn(Arc::clone(self).live(instance, pipes, purpose, lease));
        Ok(first_use)
    }

    /// `lease` keeps an update from deleting the server's files.
    async fn live(
        self: Arc<Self>,
        instance: Arc<Instance>,
        pipes: Pipes,
        purpose: Purpose,
        lease: PackageLease,
    ) {
        let Pipes { streams, output, errors } = pipes;
        let mut reading = tokio::spawn(Arc::clone(&instance).read_output(output));
        let reader = Arc::clone(&instance);
        let logging = tokio::spawn(async move { reader.read_errors(errors).await });
        let mut has_read_all = false;
        let mut running = Box::pin(self.launch(&instance, streams, purpose));
        let mut tending = Box::pin(self.tend(&instance, purpose));
        let mut writing = std::pin::pin!(instance.connection.write_backlog());
        let mut has_stopped_reading = false;
        let mut deadline = std::pin::pin!(sleep(Duration::MAX));
        let stopped = loop {
            tokio::select! {
                biased;
                _ = &mut reading, if !has_read_all => {
                    has_read_all = true;
                    instance.retire();
                    deadline.as_mut().reset(tokio::time::Instant::now() + GRACE);
                }
                stopped = &mut running => break stopped,
                never = &mut tending => match never {},
                () = &mut writing, if !has_stopped_reading => {
                    has_stopped_reading = true;
                    instance.halt_because(format!("{} was stopped, since it no longer reads its input", instance.name()));
                }
                () = &mut deadline, if !instance.stop.is_cancelled() => {
                    instance.halt_because(format!("{} was stopped, since it closed its output", instance.name()));
                }
            }
        };
        drop((running, tending));
        instance.retire();
        for reader in [(!has_read_all).then_some(reading), Some(logging)].into_iter().flatten() {
            let _ = timeout(GRACE, AbortOnDropHandle::new(reader)).await;
        }
        let failure = tokio::task::block_in_place(|| self.finish(&instance, stopped, purpose));
        // Whoever waits for its end may then delete its files.
        drop(lease);
        instance.subscribers.lock().clear();
        instance.connection.close(failure.why.as_str().into());
        instance.phase.send_replace(Phase::Ended(Arc::new(failure)));
        self.forget(&instance);
    }

    /// Greets the server, and then looks after it until it is to end.
    async fn tend(&self, instance: &Arc<Instance>, purpose: Purpose) -> std::convert::Infallible {
        let limit = instance.start_limit();
        match timeout(instance.limits.duration(limit), self.begin(instance, purpose)).await {
            Ok(Ok(())) => self.watch(instance, purpose).await,
            Ok(Err(error)) => instance.halt(instance.failed_to_start(&error)),
            Err(_) if instance.extension.server().is_some_and(|server| server.runs_in == RunsIn::Remote) => {
                instance
                    .halt_because(instance.over_limit("keep starting without answering at its URL", limit));
            }
            Err(_) => instance.halt_because(format!(
                "{}\n  if it needs an argument to speak MCP on its standard input, give that after `--`",
                instance.over_limit("keep starting without answering `initialize` and `tools/list`", limit)
            )),
        }
        instance.connection.close_input();
        sleep(GRACE).await;
        instance.stop.cancel();
        std::future::pending().await
    }

    async fn begin(&self, instance: &Arc<Instance>, purpose: Purpose) -> Result<(), RpcError> {
        let greeting = instance.greet().await?;
        let greeting = instance.greeting.get_or_init(|| greeting);
        if purpose == Purpose::Serve {
            if greeting.is_stateless() {
                let all = json!({ "toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true });
                instance.listen(greeting, all);
            }
            instance.has_changed.store(true, Ordering::Relaxed);
            self.check_pins(instance).await?;
            // What a server probes for as it starts is in the audit log, and is no concern of its first caller's.
            instance.take_notes(false);
        }
        instance.phase.send_replace(Phase::Ready);
        if greeting.has("resources") && purpose == Purpose::Serve {
            self.resource_changes.send_replace(());
        }
        Ok(())
    }

    /// Returns when the server is to end.
    async fn watch(&self, instance: &Arc<Instance>, purpose: Purpose) {
        let mut last_entry: Option<Instant> = None;
        let mut last_hand_over = Instant::now();
        while !instance.is_done() {
            let _ = timeout(TICK, instance.attention.notified()).await;
            if purpose != Purpose::Serve {
                continue;
            }
            // A hand edit is noticed when the set is asked for.
            let _ = self.runtime.catalog.installed();
            if instance.has_changed.load(Ordering::Relaxed) {
                let _ = timeout(instance.limits.duration(Limit::StartTime), self.check_pins(instance)).await;
                sleep(TICK / 10).await;
            }
            if last_hand_over.elapsed() > BETWEEN_ENTRIES && instance.connection.calls_in_flight() == 0 {
                instance.take_changes_of_copy().await;
                last_hand_over = Instant::now();
            }
            let is_due = last_entry.is_none_or(|last| last.elapsed() > BETWEEN_ENTRIES);
            let files = instance.files.get().filter(|files| is_due && files.has_changes());
            if let Some(files) = files.filter(|_| instance.connection.calls_in_flight() == 0) {
                files.checkpoint(BETWEEN_CALLS);
                last_entry = Some(Instant::now());
            }
        }
    }

    /// Lists the server's tools if they may have changed, and has the catalog withhold those that did.
    pub(crate) async fn check_pins(&self, instance: &Arc<Instance>) -> Result<(), RpcError> {
        let _alone = instance.listing.lock().await;
        let Some(greeting) =
            instance.greeting.get().filter(|_| instance.has_changed.swap(false, Ordering::Relaxed))
        else {
            return Ok(());
        };
        let mut listing = instance.list_pinned(greeting).await?;
        let failed = |error: cordon_protocol::Error| RpcError::internal(error.message);
        let set = self.runtime.catalog.installed().map_err(failed)?;
        let known = set.server_like(&instance.extension).and_then(|now| now.server()?.newest());
        if known.is_some_and(|known| known.digest == listing.digest()) {
            return Ok(());
        }
        (listing.resources, listing.templates) = instance.list_resources(greeting).await;
        let catalog = Arc::clone(&self.runtime.catalog);
        let extension = Arc::clone(&instance.extension);
        let record = move || catalog.record_offer(&extension, listing.admit(extension.label())?);
        cordon_catalog::blocking(record).await.map_err(failed)
    }

    /// Keeps the server's last changes or rolls them back, and says why it ended. It waits for the disk.
    fn finish(&self, instance: &Instance, stopped: Result<Stopped>, purpose: Purpose) -> Failure {
        let name = instance.name();
        let (halted, last_call, owes_changes) = {
            let mut state = instance.state.lock();
            (state.halted.take(), state.last_call.take(), state.owes_changes)
        };
        let because = |why: String| Failure { why, ..Failure::default() };
        let mut failure = match (halted, stopped) {
            (Some(halted), _) => halted,
            (_, Err(error)) => because(format!("{name} can't be started: {error:#}")),
            (_, Ok(Stopped::Container(Ending::Exited(code)))) => Failure {
                has_exited: true,
                ..because(format!("{name} {} before it answered", exit_in_words(code)))
            },
            (_, Ok(Stopped::Container(Ending::Stopped(limit)))) => {
                instance.notes.passed(name, limit, &instance.limits);
                Failure {
                    has_lost_changes: instance.catch_up.has_copy(),
                    ..because(format!("{name} was stopped"))
                }
            }
            (_, Ok(Stopped::Container(Ending::NotApplied { why, .. }))) => {
                Failure { has_lost_changes: true, ..because(why) }
            }
            (_, Ok(Stopped::Crashed(why))) => Failure { has_exited: true, ..because(why) },
            (_, Ok(Stopped::Lacked(what))) => {
                let why = format!("{name} was stopped, since it {what}");
                Failure { has_exited: true, lacked: Some(what), ..because(why) }
            }
        };
        if let Some(what) = failure.lacked.as_ref().filter(|_| purpose == Purpose::Serve) {
            failure.why += &self.leave_wasm(&instance.extension, what);
        }

        let is_unfinished = instance.connection.calls_in_flight() > 0 || failure.has_lost_changes;
        failure.has_lost_changes |= is_unfinished && owes_changes;
        let mut rollback = None;
        if let Some(files) = instance.files.get() {
            if is_unfinished || purpose != Purpose::Serve {
                rollback = files.roll_back().filter(|_| purpose == Purpose::Serve);
            } else {
                files.checkpoint(last_call.as_deref().filter(|_| owes_changes).unwrap_or(BETWEEN_CALLS));
                files.commit();
            }
        }
        let mut notes = instance.take_notes(true);
        let is_host = |grant: &Capability| grant.opens_network() && *grant != Capability::Packages;
        failure.was_refused_a_host =
            notes.iter().filter_map(|words| Refusal::grant_in(name, words)).any(|(_, grant)| is_host(&grant));
        let was_needed = is_unfinished || instance.greeting.get().is_none();
        if was_needed {
            instance.notes.log(failure.why.lines().next().unwrap_or_default().into());
        }
        failure.why += &instance.last_words();
        let to_do = instance.extension.missing_values().into_iter().filter(|_| failure.has_exited);
        notes.extend(
            advice::for_failure(&instance.extension, &failure.why).into_iter().filter(|_| failure.has_exited),
        );
        // A remote server's error is the refusal itself.
        notes.retain(|note| !failure.why.contains(note));
        let rest = to_do.chain(notes).chain(rollback.map(|rollback| rollback.to_string()));
        failure.why.extend(rest.map(|note| format!("\n{note}")));
        if failure.has_exited && purpose == Purpose::Serve {
            failure.why += &format!(
                "\nthe next call starts it again; see its log with: cordon audit --extension {name}"
            );
        }
        failure
    }

    /// Gives what the caller is told.
    fn leave_wasm(&self, extension: &InstalledExtension, lacked: &str) -> String {
        if extension.is_kept_in_wasm() {
            return format!("\n  move it with: {} --runtime container", extension.install_line());
        }
        match self.runtime.catalog.move_server(extension, RunsIn::Container, format!("it {lacked}")) {
            Ok(()) => "\n  it runs in a container from now on, so try again".into(),
            Err(error) => format!("\n  it can't be moved to a container: {error}"),
        }
    }
}

/// As in a shell, a status above 128 stands for a signal.
fn exit_in_words(code: u8) -> String {
    match code.checked_sub(128).filter(|signal| (1..32).contains(signal)) {
        Some(signal) => format!("was ended by signal {signal}"),
        None => format!("exited with status {code}"),
    }
}
