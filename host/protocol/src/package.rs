//! An extension is a package of parts, with one origin, one digest and one set of grants.
//!
//! The parts are found at install and stored with the owner's consent, so listing tools runs no guest.

use cordon_policy::{Limit, Limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::hook::Subscription;
use crate::manifest::Manifest;
use crate::plugin::Plugin;
use crate::script_hook::{self, ScriptHook};
use crate::server::Server;
use crate::skill::Skill;
use crate::tool::Tool;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Package {
    /// A component that was built with other tools has none.
    pub manifest: Option<Manifest>,
    pub parts: Vec<Part>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    Component(Component),
    Skill(Skill),
    Server(Box<Server>),
    Plugin(Box<Plugin>),
    /// A plugin's hooks, which run in its files.
    ScriptHooks(Vec<ScriptHook>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PartKind {
    Component,
    Skill,
    Server,
    Plugin,
    ScriptHooks,
}

/// The tools and hooks of a WebAssembly component.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Component {
    pub tools: Vec<ComponentTool>,
    pub withheld: Vec<Withheld>,
    pub subscriptions: Vec<Subscription>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ComponentTool {
    /// What agents are shown, with a schema that every assistant takes.
    pub listed: Tool,
    /// The guest's own schema, by which arguments are checked.
    pub schema: RawSchema,
    #[serde(rename = "entry")]
    pub export: ToolExport,
}

/// A JSON Schema, which stays text until its tool is called.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RawSchema(pub Box<RawValue>);

/// How a tool is reached inside its component.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolExport {
    /// Through the `tools` interface, by this name.
    Listed(String),
    /// A plain exported function.
    Function { interface: Option<String>, name: String },
}

/// A tool that agents are not offered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Withheld {
    pub name: String,
    pub reason: String,
}

impl Package {
    pub fn component(&self) -> Option<&Component> {
        self.parts.iter().find_map(|part| if let Part::Component(found) = part { Some(found) } else { None })
    }

    pub fn skill(&self) -> Option<&Skill> {
        self.parts.iter().find_map(|part| if let Part::Skill(found) = part { Some(found) } else { None })
    }

    pub fn server(&self) -> Option<&Server> {
        self.parts.iter().find_map(|part| if let Part::Server(found) = part { Some(&**found) } else { None })
    }

    pub fn plugin(&self) -> Option<&Plugin> {
        self.parts.iter().find_map(|part| if let Part::Plugin(found) = part { Some(&**found) } else { None })
    }

    pub fn script_hooks(&self) -> &[ScriptHook] {
        let hooks = self
            .parts
            .iter()
            .find_map(|part| if let Part::ScriptHooks(found) = part { Some(found) } else { None });
        hooks.map_or(&[], Vec::as_slice)
    }

    /// Its own server, or those of its plugin.
    pub fn servers(&self) -> impl Iterator<Item = &Server> {
        let of_plugin = self.plugin().into_iter().flat_map(|plugin| plugin.servers.values());
        self.server().into_iter().chain(of_plugin.map(|member| &member.server))
    }

    /// `member` names one of its plugin's servers. A package that is only a server needs no name.
    pub fn server_mut(&mut self, member: Option<&str>) -> Option<&mut Server> {
        self.parts.iter_mut().find_map(|part| match part {
            Part::Server(found) => Some(&mut **found),
            Part::Plugin(plugin) => Some(&mut plugin.servers.get_mut(member?)?.server),
            _ => None,
        })
    }
}

impl Part {
    pub fn kind(&self) -> PartKind {
        match self {
            Self::Component(_) => PartKind::Component,
            Self::Skill(_) => PartKind::Skill,
            Self::Server(_) => PartKind::Server,
            Self::Plugin(_) => PartKind::Plugin,
            Self::ScriptHooks(_) => PartKind::ScriptHooks,
        }
    }
}

impl PartKind {
    /// The limits of a part of this kind: those that the owner set, and the kind's defaults for the rest.
    pub fn limits(self, set_by_owner: &Limits) -> Limits {
        match self {
            Self::Component => set_by_owner.clone(),
            // A script starts interpreters and converters, and installs packages, where a tool answers one question.
            Self::Skill | Self::Plugin => set_by_owner.with_defaults(&[
                (Limit::Time, 10 * 60_000),
                (Limit::IdleTime, 60 * 60_000),
                (Limit::Memory, 2 << 30),
                (Limit::Write, 2 << 30),
            ]),
            // A hook may run a project's tests, and its author counts on the time that Claude Code gives it.
            Self::ScriptHooks => set_by_owner.with_defaults(&[
                (Limit::HookTime, script_hook::MAX_TIME.as_millis() as u64),
                (Limit::Memory, 2 << 30),
            ]),
            // A server may drive a browser or wait for a slow service, and answer with screenshots.
            Self::Server => set_by_owner.with_defaults(&[
                (Limit::Time, 5 * 60_000),
                (Limit::Memory, 2 << 30),
                (Limit::Result, 32 << 20),
            ]),
        }
    }
}

impl PartialEq for RawSchema {
    fn eq(&self, other: &Self) -> bool {
        self.0.get() == other.0.get()
    }
}
