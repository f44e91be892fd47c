//! Keeps `skills/` in Cordon's home, which assistants load, the same as the installed set.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use cordon_home::files;
use cordon_protocol::Digest;
use cordon_protocol::plugin::MemberKind;
use cordon_skills::contents::Folder;
use cordon_skills::folder::Generated;
use cordon_skills::render::{self, Launcher};
use cordon_skills::shipped;
use cordon_skills::tree::{self, Tree};
use parking_lot::Mutex;

use super::unpacked::{UnpackedSkill, UnpackedSkills};
use crate::catalog::Catalog;
use crate::extension::InstalledExtension;
use crate::package::file::{self, PackageFile};
use crate::parallel;

/// The copies of the user's edits that were set aside when a folder was written.
pub(super) type Written = Result<Vec<PathBuf>>;

/// Its methods wait for the disk.
pub struct SkillFolders {
    pub(super) catalog: Arc<Catalog>,
    /// The `cordon` that this daemon was started from, which stubs call.
    program: PathBuf,
    unpacked: UnpackedSkills,
    /// Held while the folders are written.
    syncing: Mutex<()>,
}

impl SkillFolders {
    pub fn new(catalog: Arc<Catalog>, program: PathBuf) -> Arc<Self> {
        let unpacked = UnpackedSkills::new(catalog.home.cache.join("skills"));
        Arc::new(Self { catalog, program, unpacked, syncing: Mutex::default() })
    }

    /// Gives notes on what was set aside or could not be done. With a `program`, stubs call that one, and folders
    /// that seem up to date are written too.
    pub fn sync(&self, program: Option<&str>) -> cordon_protocol::Result<Vec<String>> {
        let _syncing = self.syncing.lock();
        let home = &self.catalog.home;
        let set = self.catalog.installed()?.require_readable()?;
        self.create_root()?;
        let installed: Vec<_> = set.enabled().filter(|extension| extension.skill().is_some()).collect();
        let wanted = installed.iter().map(|skill| (skill.name().as_str(), Some(&***skill)));
        let plugins: Vec<_> =
            set.enabled().filter_map(|extension| Some((extension, extension.plugin()?))).collect();
        let mut results = Vec::new();
        let mut of_plugins = Vec::new();
        for (extension, plugin) in &plugins {
            let (whole, skills) = self.write_plugin(extension, plugin, program);
            of_plugins.push((extension.name().to_string(), whole));
            results.extend(skills);
        }
        for name in Generated::names_in(&home.plugins()) {
            if of_plugins.iter().all(|(wanted, _)| *wanted != name) {
                let removed = Generated::at(self.plugin_folder(&name)).remove(&self.set_aside_folder());
                of_plugins.push((name, removed));
            }
        }
        let is_plugins = |name: &str| {
            plugins
                .iter()
                .flat_map(|(_, plugin)| &plugin.members)
                .any(|member| member.name == name && member.kind != MemberKind::Agent)
        };
        let is_installed = |name: &str| is_plugins(name) || wanted.clone().any(|(taken, _)| taken == name);
        let wanted = shipped::choose(home, is_installed)?.into_iter().map(|name| (name, None)).chain(wanted);
        results.extend(parallel::map(wanted.collect(), |(name, skill)| {
            (name.to_owned(), self.write(name, skill, program))
        }));
        for name in self.names() {
            if results.iter().all(|(wanted, _)| *wanted != name) {
                let removed = self.folder(&name).remove(&self.set_aside_folder());
                results.push((name, removed));
            }
        }
        Generated::remove_unfinished(&home.skills());
        Generated::remove_unfinished(&home.plugins());
        let with_files = installed.iter().chain(plugins.iter().map(|(extension, _)| extension));
        self.unpacked.keep_only(&with_files.map(|extension| extension.name().as_str()).collect());
        let mut notes = Vec::new();
        let labelled = |kind: &'static str| move |(name, result)| (format!("the {kind} {name}"), result);
        for (name, result) in
            results.into_iter().map(labelled("skill")).chain(of_plugins.into_iter().map(labelled("plugin")))
        {
            match result {
                Ok(copies) => {
                    notes.extend(copies.iter().map(|copy| {
                        format!("what you changed in {name} is kept as {}", home.abbreviate(copy))
                    }))
                }
                Err(error) => notes.push(format!(
                    "the folder of {name} is not up to date: {error:#}; mend that, and run: cordon reload"
                )),
            }
        }
        Ok(notes)
    }

    /// Writes an installed skill's folder, or a shipped one's. Gives the copies of the user's edits that were set aside.
    fn write(
        &self,
        name: &str,
        installed: Option<&InstalledExtension>,
        program: Option<&str>,
    ) -> Result<Vec<PathBuf>> {
        let folder = self.folder(name);
        ensure!(!folder.is_taken(), "a folder of yours has its name");
        let overrides = self.overrides(name)?;
        let package = match installed {
            Some(extension) => extension.digest(),
            None => Digest::of(tree::pack(&shipped::files(name))?),
        };
        let version = version_of(package, &overrides)?;
        if program.is_none() && folder.has_stamp(version) {
            return Ok(Vec::new());
        }
        let mut files =
            installed.map_or_else(|| Ok(shipped::files(name)), |extension| self.files_of(extension))?;
        files.extend(overrides);
        let launcher = installed.map(|_| self.launcher(program));
        let rendered = render::render(name, &files, launcher.as_ref());
        folder.write(&rendered.files, version, &self.set_aside_folder())
    }

    /// Stubs hold this machine's paths, so the folder is kept out of a dotfiles repository.
    pub(crate) fn create_root(&self) -> Result<()> {
        for root in [self.catalog.home.skills(), self.catalog.home.plugins()] {
            fs::create_dir_all(&root).with_context(|| format!("can't create {}", root.display()))?;
            let ignore = root.join(".gitignore");
            if !ignore.exists() {
                files::replace(&ignore, b"*\n", 0o644)?;
            }
        }
        Ok(())
    }

    /// The names of the folders that Cordon made, in order.
    pub fn names(&self) -> Vec<String> {
        Generated::names_in(&self.catalog.home.skills())
    }

    /// The name becomes part of a path, so it must be an extension's or come from [`SkillFolders::names`].
    pub fn folder(&self, name: &str) -> Generated {
        Generated::at(self.catalog.home.skills().join(name))
    }

    /// A script finds its real files where their stubs are on the host, so a path means the same in both places.
    pub fn path_for_scripts(&self, extension: &InstalledExtension) -> PathBuf {
        match extension.plugin() {
            Some(_) => self.plugin_folder(extension.name().as_str()),
            None => files::resolve(&self.catalog.home.skills()).join(extension.name().as_str()),
        }
    }

    pub(super) fn plugin_folder(&self, name: &str) -> PathBuf {
        files::resolve(&self.catalog.home.plugins()).join(name)
    }

    /// The user's overrides of a plugin's skills are among its files.
    pub fn unpack(&self, extension: &InstalledExtension) -> Result<Arc<UnpackedSkill>> {
        let name = extension.name().as_str();
        let mut overrides = if extension.plugin().is_some() { Tree::new() } else { self.overrides(name)? };
        for skill in extension.plugin().into_iter().flat_map(|plugin| plugin.members_of(MemberKind::Skill)) {
            let in_plugin = |path| format!("{}/{path}", skill.path).trim_start_matches('/').to_owned();
            overrides
                .extend(self.overrides(&skill.name)?.into_iter().map(|(path, file)| (in_plugin(path), file)));
        }
        let version = version_of(extension.digest(), &overrides)?;
        self.unpacked
            .get(name, version, || Ok(self.files_of(extension)?.into_iter().chain(overrides).collect()))
    }

    pub(super) fn launcher(&self, program: Option<&str>) -> Launcher {
        let arguments = self.catalog.home.location.arguments();
        Launcher {
            program: program.map_or_else(|| self.program.to_string_lossy().into(), Into::into),
            home: arguments.iter().map(|word| word.to_string_lossy().into()).collect(),
        }
    }

    pub(super) fn overrides_folder(&self, name: &str) -> PathBuf {
        self.catalog.home.root.join("customizations/skills").join(name)
    }

    pub(super) fn overrides(&self, name: &str) -> Result<Tree> {
        Folder::read_own(&self.overrides_folder(name))
    }

    pub(super) fn set_aside_folder(&self) -> PathBuf {
        self.catalog.home.state.join("replaced")
    }

    pub(super) fn files_of(&self, extension: &InstalledExtension) -> Result<Tree> {
        let read = || {
            let package = self.catalog.packages.read(extension.digest())?;
            tree::unpack(PackageFile::parse(&package)?.custom(file::FILES)?.context("it has no files")?)
        };
        read().map_err(|error| anyhow!("{error:#}\n  install it again with: {}", extension.install_line()))
    }
}

/// The result differs whenever Cordon, the package or the user's overrides do.
pub(super) fn version_of(package: Digest, overrides: &Tree) -> Result<Digest> {
    let product = format!("{}{package}", cordon_protocol::PRODUCT);
    Ok(Digest::of([product.as_bytes(), &tree::pack(overrides)?].concat()))
}
