//! A compiled component, linked and ready to instantiate.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use cordon_policy::text;
use cordon_protocol::Object;
use cordon_protocol::package::ToolExport;
use wasmtime::component::{Component, ComponentExportIndex, InstancePre, Val};

use crate::bindings::{self, hooks, tools};
use crate::engine::{Engines, Linked, host_error};
use crate::instance::State;

use crate::plain;

pub struct Program {
    pub(crate) pre: InstancePre<State>,
    pub(crate) tools: Option<tools::GuestIndices>,
    pub(crate) hooks: Option<hooks::GuestIndices>,
}

/// A call whose arguments are in the form that the guest takes.
pub(crate) enum Invocation {
    Listed { name: String, arguments: String },
    Function { export: ComponentExportIndex, arguments: Vec<Val>, has_result: bool },
}

impl Program {
    pub(crate) fn load(engines: &Engines, compiled: &Path) -> Result<Self> {
        crate::engine::check_compiled(compiled)?;
        let (linked, component) = match deserialize(&engines.usual, compiled) {
            Ok(component) => (&engines.usual, component),
            Err(error) => {
                let linked = engines.concurrent()?;
                (linked, deserialize(linked, compiled).map_err(|_| error)?)
            }
        };
        let shape = component.component_type();
        let mut names = shape.imports(&linked.engine).chain(shape.exports(&linked.engine));
        names.try_for_each(|(name, _)| check_version(name))?;
        let pre = linked.linker.instantiate_pre(&component).map_err(|error| {
            anyhow!(
                "it needs something that Cordon doesn't offer: {}\n  \
                 a component may import WASI 0.2 (cli, clocks, filesystem, http, io, random, sockets) and {}@{}",
                text::line(&format!("{error:#}"), 400),
                bindings::PACKAGE,
                bindings::VERSION
            )
        })?;
        let exports = |start: &str| shape.exports(&linked.engine).any(|(name, _)| name.starts_with(start));
        let tools = exports("cordon:ext/tools@")
            .then(|| tools::GuestIndices::new(&pre))
            .transpose()
            .map_err(host_error)?;
        let hooks = exports("cordon:ext/hooks@")
            .then(|| hooks::GuestIndices::new(&pre))
            .transpose()
            .map_err(host_error)?;
        Ok(Self { pre, tools, hooks })
    }

    pub(crate) fn prepare(&self, export: &ToolExport, arguments: &Object) -> Result<Invocation, String> {
        match export {
            ToolExport::Listed(name) => {
                let arguments = serde_json::to_string(arguments).map_err(|error| error.to_string())?;
                Ok(Invocation::Listed { name: name.clone(), arguments })
            }
            ToolExport::Function { interface, name } => {
                plain::prepare(self.pre.component(), interface.as_deref(), name, arguments)
            }
        }
    }
}

#[expect(unsafe_code, reason = "loading native code is unsafe by nature")]
pub(crate) fn deserialize(linked: &Linked, compiled: &Path) -> Result<Component> {
    // SAFETY: only `compile` writes these files, in an owner-only folder that no grant opens, and a file
    // is replaced by renaming, never changed while it is mapped.
    unsafe { Component::deserialize_file(&linked.engine, compiled) }.map_err(host_error)
}

fn check_version(name: &str) -> Result<()> {
    let Some((interface, version)) = name.split_once('@') else { return Ok(()) };
    let Ok(version) = version.parse::<semver::Version>() else { return Ok(()) };
    let (package, ours) = (bindings::PACKAGE, bindings::VERSION);
    let is_ours = interface.split('/').next() == Some(package);
    if is_ours && version > ours {
        bail!("it was built for {package}@{version}, and this Cordon has {ours}\n  install a newer Cordon");
    }
    if interface.starts_with("wasi:") && (version.major, version.minor) > (0, 2) {
        bail!("it uses {name}, and Cordon runs WASI 0.2\n  rebuild it for WASI 0.2 (wasm32-wasip2)");
    }
    Ok(())
}
