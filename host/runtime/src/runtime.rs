//! The sandbox, the compiled components, and the table that follows the catalog.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::anyhow;
use cordon_catalog::{Catalog, Identity, Inspection, InstalledExtension, built_in};
use cordon_files::Disk;
use cordon_policy::{Gate, Limits};
use cordon_protocol::package::{Component, PartKind};
use cordon_protocol::{Digest, Object, Result};
use cordon_sandbox::{ENGINE_KEY, Guest, Profile, Program, Sandbox, node};
use cordon_store::{AuditLog, Store};
use parking_lot::RwLock;

use crate::admit;
use crate::executor::guest_for;
use crate::keys::ExtensionKeys;
use crate::programs::Programs;
use crate::recorder::NoObserver;
use crate::table::Table;

pub struct Runtime {
    pub catalog: Arc<Catalog>,
    pub sandbox: Arc<Sandbox>,
    pub disk: Arc<Disk>,
    pub audit: Arc<AuditLog>,
    pub(crate) store: Arc<Store>,
    pub(crate) programs: Arc<Programs>,
    table: RwLock<Option<Arc<Table>>>,
}

impl Runtime {
    /// It must be called on the daemon's Tokio runtime, where its long-lived work then runs.
    pub fn new(
        catalog: Arc<Catalog>,
        sandbox: Sandbox,
        disk: Arc<Disk>,
        store: Arc<Store>,
        audit: Arc<AuditLog>,
    ) -> Arc<Self> {
        let sandbox = Arc::new(sandbox);
        let programs = Programs::new(Arc::clone(&catalog), Arc::clone(&sandbox));
        let mut changes = catalog.changes();
        let runtime =
            Arc::new(Self { catalog, sandbox, disk, audit, store, programs, table: RwLock::default() });
        // A change ends the extension's warm instances at once, and not at the next call.
        let follower = Arc::clone(&runtime);
        tokio::spawn(async move {
            while changes.changed().await.is_ok() {
                let _ = tokio::task::block_in_place(|| follower.table());
            }
        });
        runtime
    }

    pub(crate) fn table(&self) -> Result<Arc<Table>> {
        let set = self.catalog.installed()?;
        let is_current = |table: &&Arc<Table>| Arc::ptr_eq(&table.set, &set);
        if let Some(table) = self.table.read().as_ref().filter(is_current) {
            return Ok(Arc::clone(table));
        }
        let mut table = self.table.write();
        // The set is read again under the lock, so that an older table never replaces a newer one.
        let fresh = Arc::new(Table::new(self.catalog.installed()?, table.as_deref()));
        Ok(Arc::clone(table.insert(fresh)))
    }

    /// Compiles a staged component and runs it, with nothing granted, to learn its tools and hooks.
    pub async fn inspect(&self, inspection: Inspection<'_>) -> anyhow::Result<Component> {
        let Inspection { identity, digest, settings, limits, wit_docs } = inspection;
        let guest = self.guest_without_grants(identity, limits, settings);
        let program = self.programs.get_while_awaited(digest).await?;
        let offer = self.sandbox.offer(guest, program, wit_docs, Arc::new(NoObserver)).await;
        let offer = offer.map_err(|why| anyhow!("when it was asked for its tools, {why}"))?;
        let name = identity.name.clone();
        tokio::task::spawn_blocking(move || admit::component(&name, offer)).await?
    }

    /// Compiles the built-ins now, which their first uses after an upgrade would otherwise wait for.
    pub async fn prepare_built_ins(&self) -> Result<()> {
        let loading = built_in::ALL.iter().map(|built_in| self.programs.get(built_in.digest()));
        futures::future::try_join_all(loading).await?;
        Ok(())
    }

    /// Deletes the compiled code of all other packages.
    pub fn keep_only(&self, packages: &HashSet<Digest>) {
        self.programs.keep_only(packages);
    }

    /// Loads an interpreter's component, and keeps its compiled code beside it.
    pub async fn load_interpreter(&self, component: &Path) -> anyhow::Result<Arc<Program>> {
        let folder = component.parent().unwrap_or(component).to_owned();
        let prepare = move || {
            cordon_home::files::remove_unfinished(&folder);
            Ok(())
        };
        let compiled = component.with_extension(format!("{ENGINE_KEY}.cwasm"));
        self.programs.load(component, &compiled, prepare, Sandbox::load).await
    }

    /// Loads the component that runs Node's servers. Its compiled code is kept in the cache, under `id`.
    pub async fn load_node_runner(
        &self,
        content: &'static [u8],
        id: &str,
    ) -> anyhow::Result<Arc<node::Runner>> {
        let folder = self.catalog.home.cache.join("node");
        let component = folder.join(format!("runner-{id}.wasm"));
        let compiled = component.with_extension(format!("{ENGINE_KEY}.cwasm"));
        let file = component.clone();
        let prepare = move || {
            // All that is there is another version's, or damaged.
            let _ = cordon_home::files::remove_tree(&folder);
            cordon_home::files::create_private_folder(&folder)?;
            cordon_home::files::replace(&file, content, 0o600)
        };
        self.programs.load(&component, &compiled, prepare, Sandbox::load_node_runner).await
    }

    /// A guest for work that is done before anybody has agreed to anything.
    pub fn guest_without_grants(&self, identity: &Identity, limits: Limits, settings: Object) -> Arc<Guest> {
        Guest::new(Profile {
            gate: Gate::new(identity.name.clone(), Vec::new()),
            source: identity.source.clone(),
            is_built_in: false,
            is_installed: false,
            limits,
            lifetime: Default::default(),
            settings,
            variables: Default::default(),
            secrets: Default::default(),
            kv: Arc::new(ExtensionKeys { store: Arc::clone(&self.store), identity: identity.clone() }),
        })
    }

    /// The guest as which an interpreter runs this extension's scripts.
    pub fn script_guest(&self, extension: &InstalledExtension) -> Arc<Guest> {
        guest_for(extension, PartKind::Skill, &self.store)
    }

    /// The guest as which an interpreter runs this extension's MCP server.
    pub fn server_guest(&self, extension: &InstalledExtension) -> Arc<Guest> {
        guest_for(extension, PartKind::Server, &self.store)
    }
}
