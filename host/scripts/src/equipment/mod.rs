//! What a container gets besides a skill's own files: the user's Python and Node.js, and the skill's packages.

mod cache;
mod fetch;
mod modules;
mod shell;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cordon_catalog::{InstalledExtension, blocking};
use cordon_container::{Bind, Files, HOME, Job, PACKAGES};
use cordon_policy::ExtensionName;
use cordon_protocol::Result;
use cordon_skills::needs::Requirement;
use tokio::task::JoinSet;

pub(crate) use self::cache::Cache;
use self::cache::{PackageSet, Registry};
pub(crate) use self::shell::{Shell, Shells};
use crate::python::wheels;
use crate::run::Scripts;
use crate::strict::home_of;
use crate::toolchain::{self, TEMP_FOR_BROWSERS};

/// An install with more skills that have packages fetches none, and each skill's first run fetches its own.
const MOST_FETCHED_AT_INSTALL: usize = 12;

/// pnpm would try hard links all over the project to choose a store, and each try would be reported as a refusal. From
/// version 11 it also fails where it skips a package's build, which breaks the scripts that were written before.
const FOR_PNPM: [(&str, &str); 3] = [
    ("pnpm_config_store_dir", "/cordon/home/.local/share/pnpm/store"),
    ("pnpm_config_package_import_method", "copy"),
    ("pnpm_config_strict_dep_builds", "false"),
];

/// Its packages stay on the disk for as long as it lives.
#[derive(Default)]
pub struct Equipment {
    binds: Vec<Bind>,
    variables: Vec<(String, String)>,
    python_path: Vec<String>,
    in_use: Vec<Arc<PackageSet>>,
    /// Which packages it lacks, and why.
    pub notes: Vec<String>,
}

impl Equipment {
    pub fn apply(&self, job: &mut Job) {
        job.binds.extend(self.binds.iter().cloned());
        self.hide_loader_refusals(job);
        // Later variables take the place of earlier ones, and the job's own come first.
        job.variables.splice(..0, self.variables.iter().cloned());
        if !self.python_path.is_empty() {
            let own =
                job.variables.iter().rfind(|(name, _)| name == "PYTHONPATH").map(|(_, path)| path.clone());
            let path: Vec<String> = own.into_iter().chain(self.python_path.iter().cloned()).collect();
            job.variables.push(("PYTHONPATH".into(), path.join(":")));
        }
    }

    /// An interpreter looks for libraries and OpenSSL's settings where it was built, and then goes on without those.
    fn hide_loader_refusals(&self, job: &mut Job) {
        let Files::Gated(gated) = &mut job.files else { return };
        let programs =
            self.binds.iter().filter_map(|bind| bind.from.parent().filter(|folder| folder.ends_with("bin")));
        let folders = programs.flat_map(|bin| ["lib", "ssl"].map(|name| bin.with_file_name(name)));
        let harmless: Vec<String> = folders.map(|folder| format!("read {}", folder.display())).collect();
        let refused = Arc::clone(&gated.refused);
        gated.refused = Arc::new(move |refusal| {
            let words = refusal.to_string();
            if !harmless.iter().any(|attempt| words.contains(attempt)) {
                refused(refusal);
            }
        });
    }

    /// What the skill has installed in its home comes before the set.
    fn add(
        &mut self,
        set: Arc<PackageSet>,
        shell: &Shell,
        private_home: &Path,
        links: &Path,
    ) -> anyhow::Result<()> {
        let at = format!("{PACKAGES}/{}", set.registry.folder());
        self.binds.push(Bind { from: set.folder.clone(), at: at.clone().into(), writable: false });
        let modules = match set.registry {
            Registry::Pypi => {
                let version = shell.python.as_ref().map(|python| python.minor_version());
                self.python_path.extend(
                    version.map(|version| format!("{HOME}/.local/lib/python{version}/site-packages")),
                );
                self.python_path.push(at);
                set.folder.clone()
            }
            Registry::Npm => {
                self.binds.push(modules::for_imports(&set.folder, &at, private_home, links)?);
                self.set("NODE_PATH", &format!("{HOME}/.local/lib/node_modules:{at}/node_modules"));
                set.folder.join("node_modules")
            }
        };
        if toolchain::has_browser_driver(&modules) {
            self.set("TMPDIR", TEMP_FOR_BROWSERS);
            self.set("PUPPETEER_EXECUTABLE_PATH", &format!("{PACKAGES}/npm/chromium"));
            fetch::FOR_PLAYWRIGHT.iter().for_each(|(name, value)| self.set(name, value));
        }
        self.in_use.push(set);
        Ok(())
    }

    fn set(&mut self, name: &str, value: &str) {
        self.variables.push((name.into(), value.into()));
    }
}

impl Scripts {
    /// Fetches the extension's packages if that has not been done. A job can still run without them, so it never fails.
    pub async fn equip(self: &Arc<Self>, extension: &InstalledExtension) -> Equipment {
        let Ok(shell) = self.shell().await else { return Equipment::default() };
        let mut equipment = Equipment {
            binds: shell.binds.clone(),
            variables: shell.variables.clone(),
            ..Equipment::default()
        };
        FOR_PNPM.iter().for_each(|(name, value)| equipment.set(name, value));
        let name = extension.name();
        for (registry, wanted) in extension.packages().into_iter().flat_map(Registry::lists) {
            let added = self.package_set(registry, wanted, &shell).await.and_then(|(set, missing)| {
                let private_home = home_of(&self.runtime.catalog.home, &extension.identity);
                equipment
                    .add(set, &shell, &private_home, &self.packages.links())
                    .map_err(|why| format!("{why:#}"))?;
                missing.map_or(Ok(()), Err)
            });
            equipment.notes.extend(added.err().map(|why| {
                format!(
                    "{name} lacks packages from {registry}: {why}\n  mend that, and then run: cordon reload"
                )
            }));
        }
        equipment
    }

    /// Takes note of the interpreters of the shell that has these variables, and fetches these extensions' packages.
    /// Gives notes for the owner.
    pub async fn set_up(
        self: &Arc<Self>,
        names: &[ExtensionName],
        environment: Option<BTreeMap<String, String>>,
    ) -> Result<Vec<String>> {
        let set = self.runtime.catalog.installed()?;
        let named = names.iter().filter_map(|name| set.extensions.get(name));
        let wanting: Vec<_> =
            named.filter(|named| named.is_enabled() && named.packages().is_some()).cloned().collect();
        let lists = set.enabled().filter_map(|extension| extension.packages()).flat_map(Registry::lists);
        self.shells.survey_later(environment, lists.map(|(registry, _)| registry).collect()).await;
        let scripts = Arc::clone(self);
        blocking(move || {
            scripts.packages.forget_failures();
            Ok(scripts.sweep_packages()?)
        })
        .await?;
        if wanting.len() > MOST_FETCHED_AT_INSTALL {
            let count = wanting.len();
            return Ok(vec![format!("{count} of them have packages, which each one's first run fetches")]);
        }
        let mut fetching = JoinSet::new();
        for extension in wanting {
            let scripts = Arc::clone(self);
            fetching.spawn(async move {
                match scripts.containers.check().await {
                    Ok(()) => scripts.equip(&extension).await.notes,
                    Err(_) => scripts.equip_for_wasm(&extension).await,
                }
            });
        }
        Ok(fetching.join_all().await.concat())
    }

    /// With no container, wheels are only unpacked.
    async fn equip_for_wasm(&self, extension: &InstalledExtension) -> Vec<String> {
        let lines = extension.packages().into_iter().flat_map(|packages| &packages.pypi);
        let wanted: Vec<_> = lines.flat_map(|line| Requirement::parse(line)).collect();
        if wanted.is_empty() || !self.python.is_set_up() {
            return Vec::new();
        }
        let failure = wheels::add(&self.runtime.catalog.home, extension, wanted).await.err();
        Vec::from_iter(failure.map(|why| format!("{} lacks packages from PyPI: {why:#}", extension.name())))
    }

    /// Deletes the sets that no installed extension has. It waits for the disk.
    pub(crate) fn sweep_packages(&self) -> anyhow::Result<()> {
        let set = self.runtime.catalog.installed()?.require_readable()?;
        let lists =
            set.extensions.values().filter_map(|extension| extension.packages()).flat_map(Registry::lists);
        self.packages.keep_only(lists);
        Ok(())
    }
}

/// Makes a folder whose name stands for its content, unless it is there.
fn make_once(folder: PathBuf, fill: impl FnOnce(&Path) -> anyhow::Result<()>) -> anyhow::Result<PathBuf> {
    if !folder.exists() {
        let parent = folder.parent().unwrap_or(&folder);
        cordon_home::files::create_private_folder(parent)?;
        let unfinished = tempfile::tempdir_in(parent)?;
        fill(unfinished.path())?;
        // Another run may have made it meanwhile.
        std::fs::rename(unfinished.path(), &folder)
            .or_else(|error| folder.exists().then_some(()).ok_or(error))?;
    }
    Ok(folder)
}
