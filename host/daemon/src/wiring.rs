//! What the installer, the hooks and the channels ask of the rest of the daemon.

use std::collections::HashSet;
use std::sync::Arc;

use cordon_assistants::Assistant;
use cordon_catalog::{BuildStep, Identity, Inspection, Trial, TrialFailure, Tried};
use cordon_channels::Reviewer;
use cordon_config::Watched;
use cordon_conversations::Conversations;
use cordon_files::Machine;
use cordon_inference::{Asker, Inference};
use cordon_library::Library;
use cordon_memory::Memory;
use cordon_policy::{Caller, Protection};
use cordon_protocol::hook::{Event, Session};
use cordon_protocol::memory::Lesson;
use cordon_protocol::package::Component;
use cordon_protocol::plugin::MemberKind;
use cordon_protocol::script_hook::ScriptAnswers;
use cordon_protocol::{Digest, Error, Result};
use cordon_runtime::Runtime;
use cordon_script_hooks::{Delivery, ScriptHooks};
use cordon_scripts::Scripts;
use cordon_servers::Servers;
use serde_json::Value;

use crate::machine::ThisMachine;

pub struct InstallHost {
    pub machine: Arc<ThisMachine>,
    pub runtime: Arc<Runtime>,
    pub scripts: Arc<Scripts>,
    pub servers: Arc<Servers>,
    pub config: Watched,
}

#[async_trait::async_trait]
impl cordon_catalog::Host for InstallHost {
    async fn inspect(&self, component: Inspection<'_>) -> anyhow::Result<Component> {
        self.runtime.inspect(component).await
    }

    async fn try_server(&self, trial: Trial) -> Result<Tried, TrialFailure> {
        self.servers.try_server(trial).await
    }

    async fn build_contained(&self, step: BuildStep<'_>) -> anyhow::Result<String> {
        self.scripts.build_contained(step).await
    }

    async fn has_system_folders(&self) -> anyhow::Result<bool> {
        self.scripts.containers.has_system_folders().await
    }

    fn protections(&self) -> Vec<Protection> {
        self.machine.protections()
    }

    fn is_command(&self, name: &str) -> anyhow::Result<bool> {
        let config = self.config.get().map_err(anyhow::Error::msg)?;
        Ok(Library::has_command(&self.runtime.catalog.home, &config, name))
    }

    fn is_users(&self, kind: MemberKind, name: &str) -> anyhow::Result<bool> {
        let folder = if kind == MemberKind::Agent { "agents" } else { "commands" };
        Ok(Library::is_users(&self.runtime.catalog.home, folder, name))
    }

    fn users_own(&self) -> anyhow::Result<Vec<(MemberKind, String)>> {
        Ok(cordon_setup::Setup::read(self.runtime.catalog.home.clone(), Default::default())?.own_names())
    }

    fn forget(&self, identity: &Identity, keep_data: bool) -> anyhow::Result<()> {
        // A server that still ran would write to its home again.
        tokio::runtime::Handle::current().block_on(self.servers.stop(&identity.name));
        if !keep_data {
            self.runtime.disk.forget(&identity.name, &identity.source);
        }
        self.scripts.forget(identity, keep_data)
    }

    fn keep_only(&self, packages: &HashSet<Digest>) {
        self.runtime.keep_only(packages);
    }
}

pub struct Sessions {
    pub inference: Arc<Inference>,
    pub conversations: Arc<Conversations>,
}

impl cordon_hooks::SessionObserver for Sessions {
    fn saw(&self, caller: &Caller, session: &Session, event: &Event) {
        self.conversations.note_project(caller, session);
        if let Event::ToolBefore(_) = event {
            let checkout = caller.project.as_ref().map(|project| project.checkout.clone());
            self.inference.note_at_work(checkout, session.assistant);
        }
    }

    fn ended(
        &self,
        caller: &Caller,
        assistant: &dyn Assistant,
        session: &Session,
        reason: &str,
        payload: &Value,
    ) -> Result<()> {
        Ok(self.conversations.queue(caller, assistant, session.clone(), reason.into(), payload)?)
    }
}

pub struct HookScripts {
    pub hooks: Arc<ScriptHooks>,
    pub conversations: Arc<Conversations>,
}

#[async_trait::async_trait]
impl cordon_hooks::ScriptRunner for HookScripts {
    async fn dispatch(
        &self,
        request: cordon_hooks::Request<'_>,
        session: &Session,
        event: &Event,
    ) -> Result<ScriptAnswers> {
        let cordon_hooks::Request { caller, assistant, payload, .. } = request;
        let transcript = &|| self.conversations.transcript(caller, assistant, payload);
        self.hooks.dispatch(Delivery { caller, assistant, payload, session, event, transcript }).await
    }
}

pub struct ReviewModel {
    pub inference: Arc<Inference>,
    pub memory: Arc<Memory>,
}

fn asker(Reviewer { owner, assistant }: Reviewer) -> Asker {
    Asker { quotes: assistant, ..Asker::own(Arc::new((&owner).into())) }
}

#[async_trait::async_trait]
impl cordon_channels::Model for ReviewModel {
    async fn ask(&self, reviewer: Reviewer, prompt: &str, system: &str) -> Result<String> {
        let answer = self.inference.ask(&asker(reviewer), prompt, Some(system)).await;
        answer.map_err(|failure| Error::conflict(failure.to_string()))
    }

    fn learn(&self, reviewer: Reviewer, lesson: Lesson) -> Result<()> {
        Ok(self.memory.learn(&asker(reviewer), lesson)?)
    }
}
