//! Calling a tool: the one operation behind MCP, HTTP and `cordon tool`.

use std::sync::Arc;

use anyhow::{Context, anyhow};
use cordon_catalog::built_in;
use cordon_policy::{Caller, Limit, Principal, Refusal, format_bytes};
use cordon_protocol::package::PartKind;
use cordon_protocol::tool::ToolResult;
use cordon_protocol::{Object, Result};
use cordon_sandbox::{Call, Failure, Observer};
use serde_json::Value;

use crate::recorder::{CallOutcome, CallRecorder, NoObserver, ProgressSink};
use crate::runtime::Runtime;
use crate::table::ToolRoute;
use crate::validation;

/// Checking arguments up to this size takes microseconds, unless the schema has patterns or references.
const SMALL_ARGUMENTS: usize = 16 << 10;

impl Runtime {
    /// Fails only if there is no such tool. Whatever else goes wrong is a tool error, which a model can act on.
    /// Dropping the future stops the guest.
    pub async fn call(
        &self,
        caller: &Caller,
        name: &str,
        arguments: Object,
        progress: Option<ProgressSink>,
    ) -> Result<ToolResult> {
        let route = self.table()?.tool(name)?.clone();
        let extension = &route.executor.extension;
        if !extension.is_built_in && extension.replaces().is_none() {
            extension.require_offers(&extension.tools()[route.index].listed.name, caller.project.as_ref())?;
        }
        let recorder = CallRecorder::new(Arc::clone(&self.audit), caller, extension.name());
        let recorder = Arc::new(recorder.for_tool(&extension.tools()[route.index].listed.name, progress));
        let mut running = recorder.start();
        let result;
        (running.outcome, result) =
            match self.run_tool(&route, name, caller, arguments, recorder.clone()).await {
                Ok(result) if result.is_error => (CallOutcome::Error, result),
                Ok(result) => (CallOutcome::Ok, result),
                Err(Failure::Stopped(result)) => (CallOutcome::Stopped, result),
                Err(Failure::Arguments(why)) => {
                    (CallOutcome::Invalid, ToolResult::error(format!("invalid arguments for {name}: {why}")))
                }
            };
        Ok(result)
    }

    /// Calls one of a built-in's tools that only Cordon uses, and gives its structured result.
    pub async fn ask_built_in(&self, name: &str, tool: &str) -> Result<Value> {
        let built_in = built_in::named(name)?;
        let index = built_in.tools().iter().position(|known| known.listed.name.as_str() == tool);
        let executor = self.table()?.executor(built_in);
        let route = ToolRoute { executor, index: index.context("it has no such tool")? };
        let caller = Caller { principal: Principal::Owner, project: None, is_confined: false };
        match self.run_tool(&route, name, &caller, Object::new(), Arc::new(NoObserver)).await {
            Ok(ToolResult { structured_content: Some(answer), .. }) => Ok(answer),
            failed => Err(anyhow!("the built-in {name} gave no answer: {failed:?}").into()),
        }
    }

    async fn run_tool(
        &self,
        route: &ToolRoute,
        name: &str,
        caller: &Caller,
        arguments: Object,
        observer: Arc<dyn Observer>,
    ) -> Result<ToolResult, Failure> {
        let extension = &route.executor.extension;
        let tool = &extension.tools()[route.index];
        let arguments = check(route, arguments, &*observer).await.map_err(Failure::Arguments)?;
        let program = self.programs.get(extension.digest()).await.map_err(|error| {
            let remedy = (!extension.is_built_in)
                .then(|| format!("\n  install it again with: {}", extension.install_line()));
            let message = format!("can't load {}: {error:#}{}", extension.name(), remedy.unwrap_or_default());
            Failure::Stopped(ToolResult::error(message))
        })?;
        let call = Call {
            tool: name,
            export: &tool.export,
            arguments: &arguments,
            context: Arc::new(caller.into()),
            read_only: tool.listed.annotations.read_only_hint == Some(true),
            observer,
        };
        self.sandbox.call(route.executor.guest(&self.store), program, call).await
    }
}

/// Gives the arguments back if they are within the limit and pass the tool's schema.
async fn check(route: &ToolRoute, arguments: Object, observer: &dyn Observer) -> Result<Object, String> {
    let extension = &route.executor.extension;
    let limits = extension.limits(PartKind::Component);
    let size = serde_json::to_vec(&arguments).map_or(usize::MAX, |json| json.len());
    if size as u64 > limits.get(Limit::Arguments) {
        let tried = format!("take {} of arguments", format_bytes(size as u64));
        let refusal = Refusal::over_limit(extension.name(), &tried, Limit::Arguments, &limits);
        observer.refusal(&refusal);
        return Err(refusal.to_string());
    }
    if size <= SMALL_ARGUMENTS && validation::is_quick(extension.tools()[route.index].schema.0.get()) {
        return route.executor.validate(route.index, arguments);
    }
    // The schema is a stranger's, who can make this check slow.
    let ToolRoute { executor, index } = route.clone();
    let checking = tokio::task::spawn_blocking(move || executor.validate(index, arguments));
    match tokio::time::timeout(limits.duration(Limit::Time), checking).await {
        Ok(Ok(validated)) => validated,
        _ => Err("they could not be checked against the tool's schema in time".into()),
    }
}
