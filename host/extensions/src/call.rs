//! Calling a tool: the one operation behind MCP, HTTP and `cordon tool`.

use std::sync::Arc;
use std::time::Instant;

use cordon_policy::{Caller, Limit, Refusal, ToolName, format_bytes, text};
use cordon_protocol::audit::{Entry, Kind};
use cordon_protocol::skill::RUN_TOOL;
use cordon_protocol::tool::{Progress, ToolResult};
use cordon_protocol::{Error, Object};
use cordon_sandbox::{Call, Failure, Observer};
use cordon_store::AuditLog;
use serde_json::Value;

use crate::installed::InstalledExtension;
use crate::{Extensions, Result, validation};

/// Checking arguments up to this size takes microseconds, unless the schema has patterns or references.
const SMALL_ARGUMENTS: usize = 16 << 10;

pub type ProgressSink = Box<dyn Fn(Progress) + Send + Sync>;

impl Extensions {
    /// Fails only if there is no such tool. Whatever else goes wrong is a tool error, which a model can act on.
    /// Dropping the future stops the guest.
    pub async fn call(
        self: &Arc<Self>,
        caller: &Caller,
        name: &str,
        arguments: Object,
        progress: Option<ProgressSink>,
    ) -> Result<ToolResult> {
        let (extension, index) = match self.find_tool(name) {
            Ok(found) => found,
            Err(_) if name == RUN_TOOL => return Ok(Box::pin(self.call_run_tool(caller, arguments)).await),
            Err(missing) => Box::pin(self.find_own_tool(name)).await?.ok_or(missing)?,
        };
        let tool = &extension.tools()[index];
        let template = Entry {
            extension: Some(extension.name().clone()),
            tool: Some(tool.listed.name.clone()),
            ..Entry::new(Kind::Call, caller, "")
        };
        let witness = Arc::new(Witness { audit: self.audit.clone(), template, progress });
        let mut audited = AuditedCall { witness: &witness, start: Instant::now(), outcome: "cancelled" };

        let ran = async {
            let arguments = check(&extension, index, arguments, &witness).await?;
            let program = self.programs.get(&extension.record.wish.digest).await.map_err(|error| {
                let (name, line) = (extension.name(), extension.install_line());
                Failure::Stopped(ToolResult::error(format!(
                    "can't load {name}: {error:#}\n  install it again with: {line}"
                )))
            })?;
            let call = Call {
                tool: name,
                entry: &tool.entry,
                arguments: &arguments,
                occasion: Arc::new(caller.into()),
                read_only: tool.listed.annotations.read_only_hint == Some(true),
                observer: witness.clone(),
            };
            self.sandbox.call(extension.guest(&self.store), program, call).await
        };
        let result;
        (audited.outcome, result) = match ran.await {
            Ok(result) => (if result.is_error { "error" } else { "ok" }, result),
            Err(Failure::Stopped(result)) => ("stopped", result),
            Err(Failure::Arguments(why)) => {
                ("invalid", ToolResult::error(format!("invalid arguments for {name}: {why}")))
            }
        };
        Ok(result)
    }

    pub(crate) fn find_tool(&self, name: &str) -> Result<(Arc<InstalledExtension>, usize)> {
        let installed = self.installed()?;
        match installed.tools.get(name) {
            Some((extension, index)) if extension.record.wish.enabled => Ok((extension.clone(), *index)),
            Some((extension, _)) => Err(Error::not_found(format!(
                "`{name}` belongs to {0}, which is disabled\n  turn it on with: cordon ext enable {0}",
                extension.name()
            ))),
            None => {
                let close = text::did_you_mean(name, installed.tools.keys().map(ToolName::as_str));
                Err(Error::not_found(format!(
                    "there is no tool `{}`{close}\n  see them with: cordon tool --list",
                    text::line(name, 80)
                )))
            }
        }
    }
}

/// Gives the arguments back if they are within the limit and pass the tool's schema.
async fn check(
    extension: &Arc<InstalledExtension>,
    index: usize,
    arguments: Object,
    witness: &Witness,
) -> Result<Object, Failure> {
    let limits = &extension.record.wish.limits;
    let size = serde_json::to_vec(&arguments).map_or(usize::MAX, |json| json.len());
    if size as u64 > limits.get(Limit::Arguments) {
        let tried = format!("take {} of arguments", format_bytes(size as u64));
        let refusal = Refusal::over_limit(extension.name(), &tried, Limit::Arguments, limits);
        witness.refusal(&refusal);
        return Err(Failure::Arguments(refusal.to_string()));
    }
    let schema = extension.tools()[index].schema.get();
    if size <= SMALL_ARGUMENTS && validation::is_quick(schema) {
        return validate(extension, index, arguments).map_err(Failure::Arguments);
    }
    // The schema is a stranger's, and these can be made slow.
    let own = extension.clone();
    let checking = tokio::task::spawn_blocking(move || validate(&own, index, arguments));
    match tokio::time::timeout(limits.duration(Limit::Time), checking).await {
        Ok(Ok(validated)) => validated.map_err(Failure::Arguments),
        _ => Err(Failure::Arguments("they could not be checked against the tool's schema in time".into())),
    }
}

fn validate(extension: &InstalledExtension, index: usize, arguments: Object) -> Result<Object, String> {
    let validator = extension.validators[index].get_or_init(|| {
        validation::compile(
            &serde_json::from_str(extension.tools()[index].schema.get())
                .map_err(|error| error.to_string())?,
        )
    });
    let arguments = Value::Object(arguments);
    validation::check(validator.as_ref()?, &arguments)?;
    match arguments {
        Value::Object(arguments) => Ok(arguments),
        _ => unreachable!("it was made an object above"),
    }
}

/// Passes on what happens during one call.
pub struct Witness {
    pub audit: Arc<AuditLog>,
    pub template: Entry,
    pub progress: Option<ProgressSink>,
}

impl Witness {
    pub fn entry(&self, kind: Kind, message: String) -> Entry {
        Entry { kind, message, time: jiff::Timestamp::now(), ..self.template.clone() }
    }
}

impl Observer for Witness {
    fn log(&self, line: String) {
        self.audit.record(self.entry(Kind::Log, line));
    }

    fn refusal(&self, refusal: &Refusal) {
        self.audit.record(self.entry(Kind::Refusal, refusal.to_string()));
    }

    fn progress(&self, progress: Progress) {
        if let Some(sink) = &self.progress {
            sink(progress);
        }
    }
}

/// Records the call when it is dropped, so that a cancelled one is in the log too.
pub struct AuditedCall<'a> {
    pub witness: &'a Witness,
    pub start: Instant,
    pub outcome: &'static str,
}

impl Drop for AuditedCall<'_> {
    fn drop(&mut self) {
        let micros = Some(self.start.elapsed().as_micros() as u64);
        self.witness.audit.record(Entry { micros, ..self.witness.entry(Kind::Call, self.outcome.into()) });
    }
}
