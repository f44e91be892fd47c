//! The table from each tool and hook to its executor, for one state of the installed set.

use std::collections::HashMap;
use std::sync::Arc;

use cordon_catalog::{InstalledExtension, InstalledSet, built_in};
use cordon_policy::{ExtensionName, ToolName, text};
use cordon_protocol::{Error, Result};

use crate::executor::ComponentExecutor;

pub struct Table {
    pub set: Arc<InstalledSet>,
    /// Every executor, by whether its extension is a built-in and by its name.
    executors: HashMap<(bool, ExtensionName), Arc<ComponentExecutor>>,
    tools: HashMap<String, ToolRoute>,
    /// The enabled extensions that have hooks, in the order in which their answers count.
    pub hooks: Vec<HookRoute>,
}

#[derive(Clone)]
pub struct ToolRoute {
    pub executor: Arc<ComponentExecutor>,
    /// The tool's index in its extension.
    pub index: usize,
}

pub struct HookRoute {
    pub executor: Arc<ComponentExecutor>,
    /// The built-in that it is, or whose place it takes.
    pub role: Option<ExtensionName>,
}

impl Table {
    /// An extension that has not changed since `earlier` keeps its executor, and so its warm instances.
    pub fn new(set: Arc<InstalledSet>, earlier: Option<&Self>) -> Self {
        let mut executors = HashMap::new();
        for extension in built_in::ALL.iter().chain(set.extensions.values()) {
            let key = (extension.is_built_in, extension.name().clone());
            let known = earlier.and_then(|earlier| earlier.executors.get(&key));
            let unchanged = known.filter(|known| Arc::ptr_eq(&known.extension, extension)).cloned();
            executors.insert(key, unchanged.unwrap_or_else(|| ComponentExecutor::new(extension)));
        }
        let mut table = Self { set: Arc::clone(&set), executors, tools: HashMap::new(), hooks: Vec::new() };
        let enabled = set.tools.iter().filter(|(_, (extension, _))| extension.is_enabled());
        for (name, (extension, index)) in enabled {
            let route = ToolRoute { executor: table.executor(extension), index: *index };
            table.tools.insert(name.to_string(), route);
        }
        for original in &*built_in::ALL {
            let serving = set.replacement_of(original).unwrap_or(original);
            let role = Some(original.name().clone());
            table.hooks.push(HookRoute { executor: table.executor(serving), role });
            if let Some(tool) = built_in::tool_of(original.name())
                && let Some(index) = tool.index_in(serving)
            {
                for name in [tool.name.into(), tool.name.replace('_', "-")] {
                    table.tools.insert(name, ToolRoute { executor: table.executor(serving), index });
                }
            }
        }
        for extension in set.enabled().filter(|extension| !extension.subscriptions().is_empty()) {
            if !table.hooks.iter().any(|route| Arc::ptr_eq(&route.executor.extension, extension)) {
                table.hooks.push(HookRoute { executor: table.executor(extension), role: None });
            }
        }
        table
    }

    /// The extension must be a built-in, or be from this table's set.
    pub fn executor(&self, extension: &InstalledExtension) -> Arc<ComponentExecutor> {
        Arc::clone(&self.executors[&(extension.is_built_in, extension.name().clone())])
    }

    pub fn tool(&self, name: &str) -> Result<&ToolRoute> {
        self.tools.get(name).ok_or_else(|| match self.set.tools.get(name) {
            Some((extension, _)) => Error::not_found(format!(
                "`{name}` belongs to {0}, which is disabled\n  turn it on with: cordon ext enable {0}",
                extension.name()
            )),
            None => Error::not_found(format!(
                "there is no tool `{}`{}\n  see them with: cordon tool --list",
                text::line(name, 80),
                text::did_you_mean(
                    name,
                    self.set.tools.keys().chain(self.set.server_tools.keys()).map(ToolName::as_str)
                )
            )),
        })
    }
}
