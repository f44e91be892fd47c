//! The components that are part of Cordon. They run in the same sandbox as any other, with all that they ask for.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use cordon_policy::{Capability, ExtensionName, Limit, ToolName};
use cordon_protocol::package::Package;
use cordon_protocol::tool::Tool;
use cordon_protocol::{Digest, Error, Result};
use cordon_store::Consent;

use crate::extension::InstalledExtension;
use crate::extensions_file::{ExtensionEntry, Release};

pub const GUARD: &str = "guard";
pub const SESSION_END: &str = "session-end";

/// Their hooks' context reaches a model in this order.
const FILES: [(&str, &[u8]); 7] = [
    (GUARD, include_bytes!("../../../guests/prebuilt/guard.wasm")),
    ("session-start", include_bytes!("../../../guests/prebuilt/session-start.wasm")),
    ("format-reminder", include_bytes!("../../../guests/prebuilt/format-reminder.wasm")),
    ("scan", include_bytes!("../../../guests/prebuilt/scan.wasm")),
    (SESSION_END, include_bytes!("../../../guests/prebuilt/session-end.wasm")),
    ("memory-search", include_bytes!("../../../guests/prebuilt/memory-search.wasm")),
    ("inference", include_bytes!("../../../guests/prebuilt/inference.wasm")),
];

/// Each one's digest and parts, which `guests/build` records so that listing tools compiles nothing.
const PACKAGES: &str = include_str!("../../../guests/prebuilt/packages.json");

/// A built-in's tool that agents are offered.
pub struct BuiltInTool {
    /// The name that agents know.
    pub name: &'static str,
    pub built_in: &'static str,
    /// Its name in the component, and in any that replaces it.
    pub export: &'static str,
}

pub const TOOLS: [BuiltInTool; 3] = [
    BuiltInTool { name: "cordon_scan", built_in: "scan", export: "prose" },
    BuiltInTool { name: "inference", built_in: "inference", export: "ask" },
    BuiltInTool { name: "memory_search", built_in: "memory-search", export: "find" },
];

pub static ALL: LazyLock<[Arc<InstalledExtension>; FILES.len()]> = LazyLock::new(|| {
    let mut packages: BTreeMap<&str, (Digest, Package)> =
        serde_json::from_str(PACKAGES).expect("a test reads it");
    FILES.map(|(name, _)| {
        let (digest, package) = packages.remove(name).expect("a test reads it");
        Arc::new(as_extension(digest, package))
    })
});

fn as_extension(digest: Digest, package: Package) -> InstalledExtension {
    let manifest = package.manifest.clone().expect("each has a manifest");
    let release = Release {
        digest,
        version: None,
        reference: None,
        revision: None,
        signer: None,
        pin: None,
        tree: None,
        server: None,
        plugin: None,
    };
    let grants: Vec<_> = manifest.capabilities.into_keys().collect();
    let mut entry =
        ExtensionEntry { grants: grants.clone(), ..ExtensionEntry::new("built-in".into(), release) };
    // The model has a time limit of its own, which the owner sets.
    if grants.contains(&Capability::Inference) {
        entry.limits = entry.limits.with_defaults(&[(Limit::Time, 3_600_000), (Limit::EndTime, 3_600_000)]);
    }
    let consent = Consent { package: Arc::new(package), grants, replaces: None };
    InstalledExtension {
        is_built_in: true,
        ..InstalledExtension::new(manifest.name, entry, Some(consent), &BTreeMap::new())
    }
}

pub fn named(name: &str) -> Result<&'static Arc<InstalledExtension>> {
    ALL.iter().find(|built_in| built_in.name().as_str() == name).ok_or_else(|| {
        let names = FILES.map(|(name, _)| name).join(", ");
        Error::not_found(format!("there is no built-in `{name}`; there are {names}"))
    })
}

/// The file of the built-in with this digest.
pub fn file(digest: Digest) -> Option<&'static [u8]> {
    Some(FILES[ALL.iter().position(|built_in| built_in.digest() == digest)?].1)
}

pub fn tools() -> impl Iterator<Item = Tool> {
    TOOLS.iter().map(|tool| {
        let built_in = named(tool.built_in).expect("it is one of them");
        let index = tool.index_in(built_in).expect("a test lists it");
        let name = tool.name.parse().expect("it is a valid name");
        Tool { name, ..built_in.tools()[index].listed.clone() }.simplified()
    })
}

pub fn tool_of(built_in: &ExtensionName) -> Option<&'static BuiltInTool> {
    TOOLS.iter().find(|tool| tool.built_in == built_in.as_str())
}

impl BuiltInTool {
    /// Where it is among the tools of the built-in, or of a replacement.
    pub fn index_in(&self, extension: &InstalledExtension) -> Option<usize> {
        let name = ToolName::of(extension.name(), self.export).ok()?;
        extension.tools().iter().position(|tool| tool.listed.name == name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_recorded_packages_are_those_of_the_embedded_files() {
        for ((name, file), built_in) in FILES.iter().zip(&*ALL) {
            let recorded = (built_in.name().as_str(), built_in.digest());
            assert_eq!(recorded, (*name, Digest::of(file)), "run guests/build");
        }
        assert_eq!(tools().count(), TOOLS.len());
    }
}
