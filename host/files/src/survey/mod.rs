//! What the gate must know about the disk. Each part is looked up when a path first needs it.

mod git;
mod links;
mod named;

use std::collections::HashMap;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cordon_home::files::{entries, resolve};
use cordon_home::project;
use cordon_policy::{Access, FileScope, GitFolders, Granted, ProtectedPath, Protection, Why};

pub use self::named::NamedFiles;
use crate::{Disk, Rights};

/// The file by which Python knows a virtual environment.
pub const ENVIRONMENT_FILE: &str = "pyvenv.cfg";

pub struct Survey {
    disk: Arc<Disk>,
    checkout: Option<PathBuf>,
    pub scope: FileScope,
    /// The protected places as they are listed, before their links are followed.
    listed: Vec<Protection>,
    /// The widest access that the scope has the protections for.
    ready_for: Option<Access>,
    layouts: HashMap<PathBuf, Layout>,
}

/// What a folder is a part of.
#[derive(Clone, Copy, Default)]
pub struct Layout {
    pub in_repository: bool,
    /// The depth of the virtual environment that it is, or is in.
    pub environment: Option<usize>,
}

impl Survey {
    pub fn new(disk: Arc<Disk>, rights: &Rights) -> Self {
        let (home, checkout) = (disk.machine.home(), rights.checkout.as_deref());
        let grants = rights.gate.paths().filter_map(|(grant, writable)| {
            let granted = grant.locate(home, checkout, writable)?;
            // The owner chose the links on the way to any other path. Those in a project came with it.
            Some(if grant.is_in_project() {
                granted
            } else {
                Granted { base: resolve(&granted.base), ..granted }
            })
        });
        let mut scope = FileScope::new(home.into(), checkout.map(Into::into), grants.collect());
        if let Some(checkout) = checkout {
            add_git_folders(&mut scope, checkout);
        }
        if let Some(arguments) = &rights.temp {
            scope.temp_folders = disk.temp_folders.clone();
            for path in arguments.iter().map(|path| resolve(path)) {
                if scope.temp_folder_of(&path).is_some() {
                    scope.grant(Granted::plain(path, true));
                }
            }
        }
        let checkout = rights.checkout.clone();
        Self { disk, checkout, scope, listed: Vec::new(), ready_for: None, layouts: HashMap::new() }
    }

    /// Gives the scope the protections that this access needs. Reading needs far fewer than writing.
    pub fn prepare_for(&mut self, access: Access) {
        let access = access.clamp(Access::Read, Access::Write);
        if self.ready_for >= Some(access) {
            return;
        }
        let disk = Arc::clone(&self.disk);
        let (home, checkout) = (disk.machine.home(), self.checkout.clone());
        if self.ready_for.is_none() {
            self.listed = disk.machine.protections();
        }
        let needed = self.listed.iter().filter(|protection| match protection.why.closes_reads() {
            true => self.ready_for.is_none(),
            false => access == Access::Write,
        });
        links::locate(&mut self.scope, needed, home, checkout.as_deref());
        for top in checkout.as_deref().into_iter().chain([home]) {
            links::follow_names(
                &mut self.scope,
                &entries(top).collect::<Vec<_>>(),
                home,
                access == Access::Write,
            );
        }
        if access == Access::Write {
            self.protect_named_files(checkout.as_deref());
        }
        self.ready_for = Some(access);
    }

    /// Also protects what the folder and those above it link to, or have git or an assistant run.
    pub fn layout_of(&mut self, folder: &Path) -> Layout {
        if let Some(layout) = self.layouts.get(folder) {
            return *layout;
        }
        let mut layout = folder.parent().map(|above| self.layout_of(above)).unwrap_or_default();
        layout.in_repository = layout.in_repository || git::is_git_folder(folder);
        if !layout.in_repository {
            let disk = Arc::clone(&self.disk);
            let home = disk.machine.home();
            self.scope.protect(git::protections(folder, &self.listed, home));
            let holds_project = self.checkout.as_deref().unwrap_or(home).starts_with(folder);
            // The checkout has been looked at, and what is outside every grant may be large and shared.
            if !holds_project && self.scope.granted_paths().any(|granted| folder.starts_with(granted)) {
                let entries: Vec<DirEntry> = entries(folder).collect();
                links::follow_names(&mut self.scope, &entries, home, true);
                let is_assistants = |entry: &DirEntry| {
                    self.scope.protection_of_name(&entry.file_name()) == Some(Why::Assistant)
                };
                if entries.iter().any(is_assistants) {
                    self.protect_named_files(Some(folder));
                }
            }
            let is_environment =
                || [ENVIRONMENT_FILE, "conda-meta"].iter().any(|name| folder.join(name).exists());
            if layout.environment.is_none() && !holds_project && is_environment() {
                layout.environment = Some(folder.iter().count());
            }
        }
        self.layouts.insert(folder.into(), layout);
        layout
    }

    /// Forgets what is known of a folder and those in it, after it has been changed.
    pub fn forget(&mut self, folder: &Path) {
        if self.layouts.contains_key(folder) {
            self.layouts.retain(|known, _| !known.starts_with(folder));
        }
    }

    fn protect_named_files(&mut self, project: Option<&Path>) {
        for Protection { place, why } in &self.listed {
            let settings = match (place, why) {
                (ProtectedPath::Path(path), Why::HookSettings | Why::Assistant) if path.is_absolute() => {
                    path.clone()
                }
                (ProtectedPath::Path(path), Why::HookSettings | Why::Assistant)
                    if let Some(project) = project =>
                {
                    project.join(path)
                }
                _ => continue,
            };
            let named = self.disk.named_files.in_settings(&settings, project, self.disk.machine.home());
            self.scope.protect(
                named
                    .into_iter()
                    .map(|file| Protection { place: ProtectedPath::Path(file), why: Why::RunByAssistant }),
            );
        }
    }
}

/// A linked worktree's git folder is outside it, and reading the project covers that too.
fn add_git_folders(scope: &mut FileScope, checkout: &Path) {
    let Some(own) = project::git_folder(checkout) else { return };
    // Anyone can ship a `.git` file that points at another project.
    let common = match project::main_checkout(checkout) {
        Some(_) => project::common_git_folder(&own),
        None if own == checkout.join(".git") => own.clone(),
        None => return,
    };
    let has_whole_project =
        scope.grants().iter().any(|granted| granted.wildcards.is_empty() && granted.base == checkout);
    if has_whole_project && !common.starts_with(checkout) {
        scope.grant(Granted::plain(common.clone(), false));
    }
    scope.git = Some(GitFolders { own, common });
}
