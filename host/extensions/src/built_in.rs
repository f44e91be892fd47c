//! The components that are part of Cordon. They run in the same sandbox as any other, with what they ask for.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Context;
use cordon_policy::{Caller, Capability, ExtensionName, Limit, Limits, Principal, ToolName};
use cordon_protocol::extension::{Extension, State};
use cordon_protocol::memory::CATEGORIES;
use cordon_protocol::tool::{Hints, Tool, ToolResult};
use cordon_protocol::{Error, Object};
use cordon_sandbox::Call;
use cordon_store::{Consent, Identity};
use serde_json::{Value, json};

use crate::contents::{Contents, StoredTool};
use crate::installed::{InstalledExtension, Record};
use crate::programs::digest_of;
use crate::stage::Unheard;
use crate::wishes::Wish;
use crate::{Extensions, Result};

/// In the order in which their context is kept.
const COMPONENTS: [(&str, &[u8]); 7] = [
    (GUARD, include_bytes!("../../../guests/prebuilt/guard.wasm")),
    ("session-start", include_bytes!("../../../guests/prebuilt/session-start.wasm")),
    ("format-reminder", include_bytes!("../../../guests/prebuilt/format-reminder.wasm")),
    ("scan", include_bytes!("../../../guests/prebuilt/scan.wasm")),
    (SESSION_END, include_bytes!("../../../guests/prebuilt/session-end.wasm")),
    ("memory-search", include_bytes!("../../../guests/prebuilt/memory-search.wasm")),
    ("inference", include_bytes!("../../../guests/prebuilt/inference.wasm")),
];

pub const GUARD: &str = "guard";
pub const SESSION_END: &str = "session-end";

/// No path or URL is stored in this form.
pub const SOURCE: &str = "built-in";

pub fn names() -> [&'static str; COMPONENTS.len()] {
    COMPONENTS.map(|(name, _)| name)
}

/// A built-in's tool that agents are offered. Its listing is kept here, so that listing tools compiles nothing.
pub struct OwnTool {
    pub name: &'static str,
    built_in: &'static str,
    /// Its name in the component, and in any that replaces it.
    pub inside: &'static str,
    listing: fn(&str) -> Tool,
}

const TOOLS: [OwnTool; 3] = [
    OwnTool { name: "cordon_scan", built_in: "scan", inside: "prose", listing: scan_listing },
    OwnTool { name: "inference", built_in: "inference", inside: "ask", listing: inference_listing },
    OwnTool { name: "memory_search", built_in: "memory-search", inside: "find", listing: search_listing },
];

fn inference_listing(name: &str) -> Tool {
    let properties = json!({
        "prompt": { "type": "string" },
        "systemPrompt": { "type": "string" },
        "expectJson": { "type": "boolean", "description": "Fail unless the answer is JSON, and give only that." },
    });
    let about = "Asks the user's cheap model one question. It has no tools, and sees nothing but the prompt.";
    let annotations = Hints { read_only_hint: Some(true), open_world_hint: Some(true), ..Hints::default() };
    Tool { annotations, ..listing(name, about, properties, &["prompt"]) }
}

fn search_listing(name: &str) -> Tool {
    let properties = json!({
        "query": { "type": "string", "description": "Words, or a \"quoted phrase\"." },
        "type": { "type": "string", "enum": ["session", "learning", "archived", "knowledge"] },
        "category": { "type": "string", "enum": CATEGORIES, "description": "Only learnings of this kind." },
        "cwd": { "type": "string", "description": "Only memories of a folder whose path holds this text." },
        "all_projects": { "type": "boolean", "description": "Search other projects too." },
    });
    let about = "Searches what earlier conversations in this project found and decided, with any assistant. The best match comes first.";
    let annotations = Hints { read_only_hint: Some(true), idempotent_hint: Some(true), ..Hints::default() };
    Tool { annotations, ..listing(name, about, properties, &["query"]) }
}

fn scan_listing(name: &str) -> Tool {
    let properties = json!({
        "text": { "type": "string", "description": "Markdown or plain text." },
        "paragraph": { "type": "boolean", "description": "Also score each paragraph." },
    });
    let about =
        "Scores prose from 0 to 100 for the habits of machine writing, and says what to change. 80 passes.";
    let annotations = Hints { read_only_hint: Some(true), idempotent_hint: Some(true), ..Hints::default() };
    Tool { annotations, ..listing(name, about, properties, &["text"]) }
}

pub fn listing(name: &str, description: &str, properties: Value, required: &[&str]) -> Tool {
    let schema = [("type", json!("object")), ("properties", properties), ("required", json!(required))];
    Tool {
        name: name.parse().expect("it is a valid name"),
        description: description.into(),
        input_schema: Arc::new(schema.into_iter().map(|(key, value)| (key.into(), value)).collect()),
        annotations: Hints::default(),
    }
}

pub fn tools() -> impl Iterator<Item = Tool> {
    TOOLS.iter().map(|tool| (tool.listing)(tool.name))
}

pub fn tool_of(built_in: &str) -> Option<&'static OwnTool> {
    TOOLS.iter().find(|tool| tool.built_in == built_in)
}

impl OwnTool {
    pub fn place_in(&self, extension: &ExtensionName, tools: &[StoredTool]) -> Option<usize> {
        let name = ToolName::of(extension, self.inside).ok()?;
        tools.iter().position(|tool| tool.listed.name == name)
    }
}

impl Extensions {
    /// The component that serves one of Cordon's own tools, and the tool's place in it.
    pub(crate) async fn find_own_tool(&self, name: &str) -> Result<Option<(Arc<InstalledExtension>, usize)>> {
        let Some(tool) = TOOLS.iter().find(|tool| tool.name == name.replace('-', "_")) else {
            return Ok(None);
        };
        let (installed, own) = (self.installed()?, self.built_in(tool.built_in).await?);
        let serving = installed.replacement_of(own).unwrap_or(own);
        Ok(tool.place_in(serving.name(), serving.tools()).map(|place| (serving.clone(), place)))
    }

    /// The first use after an upgrade compiles them.
    pub(crate) async fn built_ins(&self) -> Result<&[Arc<InstalledExtension>]> {
        let prepare = async || {
            let mut prepared = Vec::new();
            for (_, component) in COMPONENTS {
                prepared.push(Arc::new(Box::pin(self.prepare_built_in(component)).await?));
            }
            // Those of the version before have just lost their consent.
            self.sweep();
            Ok(prepared)
        };
        self.built_ins.get_or_try_init(prepare).await.map(Vec::as_slice)
    }

    pub(crate) async fn built_in(&self, name: &str) -> Result<&Arc<InstalledExtension>> {
        self.built_ins().await?.iter().find(|own| own.name().as_str() == name).ok_or_else(|| {
            Error::not_found(format!("there is no built-in `{name}`; there are {}", names().join(", ")))
        })
    }

    pub async fn list_built_ins(&self) -> Result<Vec<Extension>> {
        let installed = self.installed()?;
        let describe = |own: &Arc<InstalledExtension>| {
            let replacement = installed.replacement_of(own);
            Extension {
                state: if replacement.is_some() { State::Disabled } else { State::Enabled },
                notes: Vec::from_iter(replacement.map(|other| format!("{} takes its place", other.name()))),
                tools: Vec::new(),
                ..own.describe()
            }
        };
        Ok(self.built_ins().await?.iter().map(describe).collect())
    }

    /// Calls one of a built-in's tools that only Cordon uses, and gives its structured result.
    pub async fn ask_built_in(&self, name: &str, tool: &str) -> Result<Value> {
        let own = self.built_in(name).await?;
        let tool =
            own.tools().iter().find(|own| own.listed.name.as_str() == tool).context("it has no such tool")?;
        let (arguments, observer) = (&Object::new(), Arc::new(Unheard));
        let occasion =
            Arc::new((&Caller { principal: Principal::Owner, project: None, is_confined: false }).into());
        let call = Call { tool: name, entry: &tool.entry, arguments, occasion, read_only: true, observer };
        let program = self.programs.get(&own.record.wish.digest).await?;
        match self.sandbox.call(own.guest(&self.store), program, call).await {
            Ok(ToolResult { structured_content: Some(answer), .. }) => Ok(answer),
            failed => Err(anyhow::anyhow!("the built-in {name} gave no answer: {failed:?}").into()),
        }
    }

    async fn prepare_built_in(&self, component: &[u8]) -> Result<InstalledExtension> {
        let manifest =
            self.read_sections(component)?.manifest.context("a built-in component has no manifest")?;
        let identity = Identity { name: manifest.name.clone(), source: SOURCE.into() };
        let (digest, grants): (_, Vec<_>) =
            (digest_of(component), manifest.capabilities.keys().cloned().collect());
        let known = self.store.consents()?.remove(&(identity.clone(), digest.clone()));
        // Stored again if it doesn't load, since the owner has no file to install it from.
        let consent = match known {
            Some(consent) if self.programs.get(&digest).await.is_ok() => consent,
            _ => {
                let held = self.programs.add(component)?;
                let offer =
                    self.find_offer(&identity, &held, Some(&manifest), None, Limits::default()).await?;
                let contents = Contents::new(&identity.name, Some(manifest), offer, None)?;
                let consent = Consent { grants: grants.clone(), contents: contents.stored()? };
                let _editing = self.editing.lock();
                self.store.set_consent(&identity, &digest, &consent)?;
                self.store.narrow_consent(&identity, &digest, None)?;
                consent
            }
        };
        let mut wish = Wish { grants, ..Wish::new(SOURCE.into(), digest) };
        // The model has a time limit of its own, which the owner sets.
        if wish.grants.contains(&Capability::Inference) {
            [Limit::Time, Limit::EndTime].into_iter().try_for_each(|limit| wish.limits.set(limit, "1h"))?;
        }
        let record = Record {
            identity,
            wish,
            consent: Some(consent),
            variables: BTreeMap::new(),
            pre_approved: Vec::new(),
        };
        InstalledExtension::new(record, &BTreeMap::new())
    }
}
