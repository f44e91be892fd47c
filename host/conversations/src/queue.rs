//! The durable queue, and the work on each conversation in it.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use cordon_assistants::Assistant;
use cordon_assistants::transcript::{Reader, Source};
use cordon_home::{Home, files};
use cordon_memory::Memory;
use cordon_policy::{Caller, MAX_PATH, Principal, text};
use cordon_protocol::Digest;
use cordon_protocol::audit::{Entry, Kind};
use cordon_protocol::hook::{Event, Session};
use cordon_protocol::transcript::{CallContext, Conversation, Ending};
use cordon_runtime::Runtime;
use cordon_store::{AuditLog, Queued, Store};
use cordon_workspace::PrivateHome;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::projects::SessionProjects;

/// Most of a job's time is spent waiting for its turn at a model.
const AT_ONCE: usize = 4;

/// After this many failures, the work is done with no model. If that fails too, it is given up.
const MAX_FAILURES: u32 = 3;

/// This limit is there so that a job which brings the daemon down can't do so for ever.
const MAX_STARTS: u32 = 30;

/// The wait between two tries on a full disk, each of which may ask the model.
const ROOM_PATIENCE_MS: i64 = 3_600_000;

/// This bounds what a caller can make the queue hold.
const MAX_WAITING: usize = 1000;

/// A workspace's transcript is read while its hook waits.
const MAX_CONTAINED_FILE: u64 = 128 << 20;

/// The wait after a fault in the database, such as a full disk.
const PAUSE: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
struct Job {
    caller: Caller,
    assistant: String,
    id: String,
    directory: String,
    reason: String,
    time: Timestamp,
    /// The transcript, until it has been read.
    file: Option<PathBuf>,
    /// What the transcript held, with secrets redacted.
    conversation: Conversation,
    starts: u32,
    failures: u32,
    is_summarized: bool,
    is_announced: bool,
}

pub struct Conversations {
    home: Home,
    runtime: Arc<Runtime>,
    memory: Arc<Memory>,
    store: Arc<Store>,
    audit: Arc<AuditLog>,
    projects: SessionProjects,
    /// Wakes the worker when a conversation has ended.
    queued: Notify,
}

impl Conversations {
    pub fn new(
        home: Home,
        runtime: Arc<Runtime>,
        memory: Arc<Memory>,
        store: Arc<Store>,
        audit: Arc<AuditLog>,
    ) -> Arc<Self> {
        let projects = SessionProjects::default();
        Arc::new(Self { home, runtime, memory, store, audit, projects, queued: Notify::new() })
    }

    /// Notes which project a running conversation is in.
    pub fn note_project(&self, caller: &Caller, session: &Session) {
        self.projects.note(caller, session);
    }

    pub fn queue(
        &self,
        caller: &Caller,
        assistant: &dyn Assistant,
        session: Session,
        reason: String,
        payload: &Value,
    ) -> Result<()> {
        ensure!(self.waiting()? < MAX_WAITING, "the queue is full, with {MAX_WAITING} conversations");
        ensure!(session.directory.len() <= MAX_PATH, "the path of the conversation's folder is too long");
        let caller = &self.projects.at_end(caller, &session);
        let (file, conversation) = match self.transcript(caller, assistant, payload) {
            None => {
                let why = "a conversation is not remembered, since this caller's transcript isn't opened";
                self.audit.record(Entry::new(Kind::Log, caller, why));
                (None, Conversation::default())
            }
            Some(Source::File(path)) => (Some(path), Conversation::default()),
            Some(source) => (None, self.transcribe(assistant, &session.directory, source)?),
        };
        let time = Timestamp::now();
        let id = if session.id.is_empty() {
            format!("unnamed-{}", time.as_nanosecond())
        } else {
            text::line(&session.id, 200)
        };
        let project =
            caller.project.as_ref().map(|project| project.root.to_string_lossy()).unwrap_or_default();
        let key = format!("{} {id} {project}", assistant.name());
        let job = Job {
            caller: caller.clone(),
            assistant: assistant.name().into(),
            directory: session.directory,
            starts: 0,
            failures: 0,
            is_summarized: false,
            is_announced: false,
            id,
            reason: text::line(&reason, 100),
            time,
            file,
            conversation,
        };
        self.store.queue_ending(&key, &serde_json::to_string(&job)?, time.as_millisecond())?;
        self.queued.notify_one();
        Ok(())
    }

    /// Where a payload's conversation is, unless that is a file which this caller may not have Cordon open.
    pub fn transcript<'a>(
        &self,
        caller: &Caller,
        assistant: &dyn Assistant,
        payload: &'a Value,
    ) -> Option<Source<'a>> {
        match assistant.transcript(payload) {
            Source::File(path) if let Some(file) = self.in_workspace_home(caller, &path) => {
                Some(Source::Opened(file))
            }
            // The path could name any file of the host's.
            Source::File(path) if caller.is_confined || path.as_os_str().len() > MAX_PATH => None,
            source => Some(source),
        }
    }

    fn in_workspace_home(&self, caller: &Caller, path: &Path) -> Option<File> {
        let project = caller.project.as_ref().filter(|_| caller.principal == Principal::ContainedAgent)?;
        let file = PrivateHome::of(&self.home, &project.root).open(path).ok()?;
        file.metadata().is_ok_and(|about| about.len() <= MAX_CONTAINED_FILE).then_some(file)
    }

    pub fn waiting(&self) -> Result<usize> {
        self.store.count_endings()
    }

    /// Works through the queue until the future is dropped. With nothing queued, it sets no timer.
    pub async fn work(self: Arc<Self>) {
        let mut running = JoinSet::new();
        let mut busy = HashMap::new();
        loop {
            let mut pause = None;
            let next = self.store.next_endings(AT_ONCE + 1).unwrap_or_else(|error| {
                tracing::error!("can't read the queue of conversations: {error:#}");
                pause = Some(PAUSE);
                Vec::new()
            });
            for queued in next {
                let early = queued.due - Timestamp::now().as_millisecond();
                if early > 0 {
                    pause = pause.or(Some(Duration::from_millis(early as u64)));
                } else if busy.len() < AT_ONCE && !busy.values().any(|other| *other == queued.conversation) {
                    let conversation = queued.conversation.clone();
                    busy.insert(running.spawn(self.clone().work_on(queued)).id(), conversation);
                }
            }
            tokio::select! {
                () = self.queued.notified() => {}
                () = tokio::time::sleep(pause.unwrap_or_default()), if pause.is_some() => {}
                Some(ended) = running.join_next_with_id() => drop(busy.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id))),
            }
        }
    }

    async fn work_on(self: Arc<Self>, queued: Queued) {
        if let Err(error) = self.advance(queued).await {
            tracing::error!("can't work on a conversation that has ended: {error:#}");
            tokio::time::sleep(PAUSE).await;
        }
    }

    async fn advance(self: &Arc<Self>, mut queued: Queued) -> Result<()> {
        let job = serde_json::from_str::<Job>(&queued.job).ok();
        let Some(mut job) = job.filter(|job| job.starts < MAX_STARTS) else {
            tracing::error!("gave up on the conversation {}", queued.conversation);
            return self.store.finish_ending(&queued);
        };
        job.starts += 1;
        self.save(&mut queued, &job)?;
        let assistant = cordon_assistants::named(&job.assistant)?;
        if let Some(file) = job.file.take() {
            let conversations = Arc::clone(self);
            let directory = job.directory.clone();
            let source = Source::File(file.clone());
            let transcribe = move || conversations.transcribe(assistant, &directory, source);
            match tokio::task::spawn_blocking(transcribe).await? {
                Ok(conversation) => job.conversation = conversation,
                Err(error) => self.note(&job, &format!("can't read {}: {error:#}", file.display())),
            }
        }
        let digest = Some(Digest::of(serde_json::to_vec(&job.conversation)?).hex())
            .filter(|_| !job.conversation.entries.is_empty());
        if digest.is_some() && digest == queued.digest {
            return self.store.finish_ending(&queued);
        }
        let ending = Ending {
            assistant: assistant.name(),
            id: job.id.clone(),
            time: job.time,
            conversation: job.conversation.clone(),
            has_model: job.failures < MAX_FAILURES,
        };
        let context = Arc::new(CallContext { caller: job.caller.clone(), ending: Some(ending) });
        let session = Session {
            assistant: assistant.name(),
            id: job.id.clone(),
            directory: job.directory.clone(),
            context_limit: 0,
        };
        let event = Event::SessionEnd { reason: job.reason.clone() };
        let is_announced = job.is_announced;
        let announce =
            async { is_announced || self.runtime.announce_end(&context, &session, &event).await.is_ok() };
        let remember = async {
            if digest.is_none() || !self.memory.config()?.memory.enabled {
                return Ok(());
            } else if !job.is_summarized {
                self.runtime.summarize(&context, &session, &event).await?;
                job.is_summarized = true;
                if job.failures < MAX_FAILURES {
                    job.failures = 0;
                }
                self.save(&mut queued, &job)?;
            }
            self.memory.follow_up(Arc::clone(&context)).await
        };
        let remembered;
        (job.is_announced, remembered) = tokio::join!(announce, remember);
        let Err(error) = remembered else {
            return self.store.finish_ending(&Queued { digest: digest.or(queued.digest.clone()), ..queued });
        };
        // The conversation waits until there is room for it.
        let folders = [&self.home.root.join("memory"), &self.home.root, &self.home.state, &self.home.cache];
        if folders.into_iter().any(|folder| files::is_disk_full(folder)) {
            queued.due = Timestamp::now().as_millisecond() + ROOM_PATIENCE_MS;
            return self.save(&mut queued, &job);
        }
        job.failures += 1;
        if job.failures > MAX_FAILURES {
            self.note(&job, &format!("gave up: {error:#}"));
            return self.store.finish_ending(&queued);
        }
        self.note(&job, &format!("try {} failed: {error:#}", job.failures));
        let seconds = i64::from(self.memory.config().unwrap_or_default().inference.retry_seconds);
        let waits = if job.failures < MAX_FAILURES { 4_i64.pow(job.failures - 1) } else { 0 };
        queued.due = Timestamp::now().as_millisecond() + seconds * waits * 1000;
        self.save(&mut queued, &job)
    }

    fn save(&self, queued: &mut Queued, job: &Job) -> Result<()> {
        queued.job = serde_json::to_string(job)?;
        self.store.update_ending(queued)
    }

    fn transcribe(&self, assistant: &dyn Assistant, directory: &str, source: Source) -> Result<Conversation> {
        let mut conversation = Reader::new(directory, &self.home.user).read(assistant, source)?;
        let redactor = self.store.redactor()?;
        conversation.entries.iter_mut().for_each(|entry| entry.text = redactor.redact(&entry.text));
        Ok(conversation)
    }

    fn note(&self, job: &Job, what: &str) {
        let message = format!("remembering the conversation {} of {}: {what}", job.id, job.assistant);
        self.audit.record(Entry::new(Kind::Log, &job.caller, text::line(&message, 1000)));
    }
}
