//! Text in and text out, from a model with no tools: an assistant's, or one at a URL.

mod assistant;
mod contained;
mod endpoint;
mod process;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use cordon_assistants::Assistant;
use cordon_config::{Config, Watched};
use cordon_container::Containers;
use cordon_home::Home;
use cordon_policy::{ExtensionName, Principal, text};
use cordon_protocol::audit::{Entry, Kind};
use cordon_protocol::transcript::CallContext;
use cordon_store::{AuditLog, Redactor, Store};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;

/// A long conversation, with room to spare.
const MAX_QUESTION: usize = 512 << 10;
const MAX_ANSWER: usize = 4 << 20;

/// An assistant's process takes hundreds of megabytes. Memory has as many turns again, of its own.
const AT_ONCE: usize = 2;

/// More checkouts than anyone works in at once.
const MAX_AT_WORK: usize = 4096;

/// Who uses a model or memory.
#[derive(Clone)]
pub struct Asker {
    pub context: Arc<CallContext>,
    pub extension: Option<ExtensionName>,
    pub is_third_party: bool,
    /// The assistant whose conversation the questions quote, where no conversation is ending.
    pub quotes: Option<&'static str>,
}

impl Asker {
    /// For Cordon's own work.
    pub fn own(context: Arc<CallContext>) -> Self {
        Self { context, extension: None, is_third_party: false, quotes: None }
    }

    /// Whether this is anything but Cordon's own work on memory. An agent words the `inference` tool's questions.
    fn is_outsider(&self) -> bool {
        self.is_third_party || self.extension.is_some() && self.context.ending.is_none()
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub enum Failure {
    /// Asking again soon won't help.
    Unavailable(String),
    Failed(String),
}

struct Question {
    prompt: String,
    system: Option<String>,
}

enum Model<'a> {
    Endpoint(&'a str),
    Assistant(&'static dyn Assistant),
}

pub struct Inference {
    home: Home,
    config: Watched,
    store: Arc<Store>,
    audit: Arc<AuditLog>,
    containers: Arc<Containers>,
    daemon_port: u16,
    turns: [Semaphore; 2],
    /// For each checkout, the assistant that last called a tool there.
    at_work: Mutex<HashMap<Option<PathBuf>, &'static str>>,
}

impl Inference {
    pub fn new(
        home: &Home,
        store: Arc<Store>,
        audit: Arc<AuditLog>,
        daemon_port: u16,
    ) -> anyhow::Result<Self> {
        let scratch = home.cache.join("inference");
        cordon_container::Scratch::sweep(&scratch);
        Ok(Self {
            containers: Arc::new(Containers::within(scratch, home, std::env::current_exe()?)),
            config: Watched::new(home),
            home: home.clone(),
            turns: [AT_ONCE; 2].map(Semaphore::new),
            at_work: Mutex::default(),
            store,
            audit,
            daemon_port,
        })
    }

    /// Masking the owner's stored secrets for a third party would let it test guesses at them.
    pub fn redactor(&self, is_third_party: bool) -> anyhow::Result<Redactor> {
        if is_third_party { Ok(Redactor::default()) } else { self.store.redactor() }
    }

    /// Notes that an assistant is about to call a tool, whose question may then quote its conversation.
    pub fn note_at_work(&self, checkout: Option<PathBuf>, assistant: &'static str) {
        let mut at_work = self.at_work.lock();
        if at_work.len() == MAX_AT_WORK {
            at_work.clear();
        }
        at_work.insert(checkout, assistant);
    }

    /// The assistant whose conversation a question may quote, if there is one.
    fn source_of(&self, asker: &Asker) -> Option<&'static str> {
        let CallContext { caller, ending } = &*asker.context;
        let calling = || self.at_work.lock().get(&asker.context.checkout()).copied();
        let is_from_agent = caller.principal != Principal::Owner;
        ending
            .as_ref()
            .map(|ending| ending.assistant)
            .or(asker.quotes)
            .or_else(|| calling().filter(|_| is_from_agent))
    }

    /// Sends the question to one model at most. Dropping the future ends whatever it started.
    pub async fn ask(&self, asker: &Asker, prompt: &str, system: Option<&str>) -> Result<String, Failure> {
        if prompt.trim().is_empty() || prompt.len() + system.map_or(0, str::len) > MAX_QUESTION {
            return Err(Failure::Failed("a question needs some text, and may have at most 512KiB".into()));
        }
        let ending = asker.context.ending.as_ref();
        if ending.is_some_and(|ending| !ending.has_model) {
            return Err(Failure::Unavailable("the model has failed too often on this conversation".into()));
        }
        let config = self.config.get().map_err(Failure::Unavailable)?;
        let redactor = self.redactor(asker.is_outsider())?;
        let question = Question {
            prompt: redactor.redact(prompt),
            system: system.map(|system| redactor.redact(system)),
        };
        let _turn = self.turns[usize::from(asker.is_outsider())].acquire().await;
        let mut causes = Vec::new();
        for model in models(&config, self.source_of(asker))? {
            match self.attempt(asker, &config, &model, &question).await {
                // It could not be started, so it has seen nothing.
                Err(Failure::Unavailable(cause)) => causes.push(cause),
                outcome => return outcome,
            }
        }
        causes.dedup();
        Err(Failure::Unavailable(causes.join("\n")))
    }

    /// An answer that isn't JSON of this type is a failure.
    pub async fn ask_json<T: DeserializeOwned>(
        &self,
        asker: &Asker,
        prompt: &str,
        system: &str,
    ) -> Result<T, Failure> {
        let answer = self.ask(asker, prompt, Some(system)).await?;
        cordon_protocol::json_in(&answer)
            .ok_or_else(|| Failure::nonsense("it is not the JSON that was asked for"))
    }

    async fn attempt(
        &self,
        asker: &Asker,
        config: &Config,
        model: &Model<'_>,
        question: &Question,
    ) -> Result<String, Failure> {
        let name = model.describe(config);
        let unavailable = |error: anyhow::Error| Failure::Unavailable(format!("can't use {name}: {error:#}"));
        let asking: std::pin::Pin<Box<dyn Future<Output = anyhow::Result<String>> + Send>> = match model {
            Model::Endpoint(url) => {
                Box::pin(endpoint::ask(self.request(url, config, question).map_err(unavailable)?))
            }
            Model::Assistant(assistant) => {
                Box::pin(self.run(self.prepare(*assistant, config).await.map_err(unavailable)?, question))
            }
        };
        self.count(asker, config)?;
        let mut audited =
            Audited { audit: &self.audit, asker, name: &name, start: Instant::now(), outcome: "cancelled" };
        let seconds = config.inference.timeout_seconds.get();
        let answer =
            tokio::time::timeout(Duration::from_secs(seconds.into()), asking).await.unwrap_or_else(|_| {
                Err(anyhow!(
                    "it gave no answer in {seconds}s; inference.timeout_seconds in config.json allows more"
                ))
            });
        let answer = answer.and_then(|answer| {
            Some(text::visible(&answer).trim().to_owned())
                .filter(|answer| !answer.is_empty())
                .context("its answer was empty")
        });
        audited.outcome = if answer.is_ok() { "ok" } else { "failed" };
        answer.or_else(|error| {
            // A provider's complaint may quote its key.
            let cause = text::line(&self.redactor(false)?.redact(&format!("{error:#}")), 500);
            Err(Failure::Failed(format!("{name} failed: {cause}")))
        })
    }

    /// Half of the day's calls are kept for memory, so that no tool can starve it.
    fn count(&self, asker: &Asker, config: &Config) -> Result<(), Failure> {
        let (cap, is_outsider) = (config.inference.daily_cap, asker.is_outsider());
        let has_room = |all, outsiders| all < cap && (!is_outsider || outsiders < cap.div_ceil(2));
        if self.store.count_model_call(&today(), is_outsider, has_room)? {
            return Ok(());
        }
        let whose = if is_outsider { " that are not kept for memory" } else { "" };
        Err(Failure::Unavailable(format!(
            "today's model calls{whose} are used up (the daily cap is {cap})\n  raise inference.daily_cap in config.json, or wait until tomorrow"
        )))
    }

    /// The models that may be asked, today's calls, and the cap.
    pub fn status(&self) -> anyhow::Result<(Vec<String>, u32, u32)> {
        let config = self.config.get().map_err(anyhow::Error::msg)?;
        let names =
            models(&config, None).unwrap_or_default().iter().map(|model| model.describe(&config)).collect();
        Ok((names, self.store.model_calls(&today())?, config.inference.daily_cap))
    }
}

fn today() -> String {
    jiff::ZonedDateTime::now().strftime("%Y-%m-%d").to_string()
}

/// Whoever names a URL or one assistant wants no other to be asked. Otherwise what comes from an assistant's
/// conversation goes only to that `source`, whose vendor has it already.
fn models<'a>(config: &'a Config, source: Option<&str>) -> Result<Vec<Model<'a>>, Failure> {
    let assistants: Vec<_> = match (&config.inference.url, config.inference.provider.as_str()) {
        (Some(url), _) => return Ok(vec![Model::Endpoint(url)]),
        (None, _) if config.inference.model.is_some() || config.inference.secret.is_some() => {
            let remedy = "set that too, or name an assistant's model in providers.NAME.summarization_model";
            return Err(Failure::Unavailable(format!(
                "inference.model and inference.secret in config.json are for inference.url\n  {remedy}"
            )));
        }
        (None, "auto") => {
            let may_ask = |name: &str| config.is_enabled(name) && source.is_none_or(|source| source == name);
            cordon_assistants::ALL.into_iter().filter(|own| may_ask(own.name())).collect()
        }
        (None, name) => vec![cordon_assistants::named(name).map_err(|error| {
            Failure::Unavailable(format!("can't use inference.provider in config.json: {error}"))
        })?],
    };
    if assistants.is_empty() {
        let remedy = match source {
            Some(name) => format!(
                "connect this assistant with `cordon init --{name}`, or set inference.provider or inference.url in config.json"
            ),
            None => "connect an assistant with `cordon init`, or set inference.url in config.json".into(),
        };
        return Err(Failure::Unavailable(format!("there is no model to ask\n  {remedy}")));
    }
    Ok(assistants.into_iter().map(Model::Assistant).collect())
}

impl Model<'_> {
    fn describe(&self, config: &Config) -> String {
        let (place, model) = match self {
            Self::Endpoint(url) => (endpoint::describe(url), config.inference.model.as_deref()),
            Self::Assistant(assistant) => (assistant.name().into(), assistant::model_of(*assistant, config)),
        };
        model.map_or(place.clone(), |model| format!("{place} ({})", text::line(model, 80)))
    }
}

impl Failure {
    pub fn nonsense(why: &str) -> Self {
        Self::Failed(format!("the model's answer can't be used: {why}"))
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(format!("{error:#}"))
    }
}

/// Records the call when it is dropped, so that a cancelled one is in the log too.
struct Audited<'a> {
    audit: &'a AuditLog,
    asker: &'a Asker,
    name: &'a str,
    start: Instant,
    outcome: &'static str,
}

impl Drop for Audited<'_> {
    fn drop(&mut self) {
        self.audit.record(Entry {
            extension: self.asker.extension.clone(),
            micros: Some(self.start.elapsed().as_micros() as u64),
            ..Entry::new(
                Kind::Inference,
                &self.asker.context.caller,
                format!("{}: {}", self.name, self.outcome),
            )
        });
    }
}
