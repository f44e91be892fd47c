//! `profile`: the user's context files.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use cordon_home::files::{decode_text, read_bounded, resolve};
use cordon_policy::Capability;

use crate::bindings::profile::{self, Folders};
use crate::instance::State;

const READABLE: [&str; 3] = ["user", "customizations", "system"];
const MAX_FILE: u64 = 1 << 20;
const MAX_LISTED: usize = 1000;

/// No file on the disk, since the list follows the variables of each assistant that has called.
const GUARDED_PATHS: &str = "system/protected.json";

const TRIED: &str = "read the user's profile";

impl profile::Host for State {
    async fn read(&mut self, path: String) -> Result<Option<String>, String> {
        self.enter(Capability::Profile, TRIED).await?;
        match path.as_str() {
            GUARDED_PATHS => Ok(Some(self.shared.machine.guarded_paths())),
            _ => read(&self.shared.machine.cordon().root, &path),
        }
    }

    async fn list_files(&mut self, folder: String) -> Result<Vec<String>, String> {
        self.enter(Capability::Profile, TRIED).await?;
        list(&self.shared.machine.cordon().root, &folder)
    }

    async fn get_config(&mut self) -> Result<String, String> {
        self.enter(Capability::Profile, TRIED).await?;
        self.shared.machine.config()
    }

    async fn local_time(&mut self) -> Result<String, String> {
        self.enter(Capability::Profile, TRIED).await?;
        Ok(jiff::ZonedDateTime::now().strftime("%Y-%m-%dT%H:%M:%S%:z").to_string())
    }

    async fn get_folders(&mut self) -> Result<Folders, String> {
        self.enter(Capability::Profile, TRIED).await?;
        let home = self.shared.machine.cordon();
        let located = |folder: &Path| resolve(folder).to_string_lossy().into();
        Ok(Folders { home: located(&home.root), state: located(&home.state) })
    }
}

/// Links are followed, since only the owner can make one there.
fn locate(home: &Path, path: &str) -> Result<PathBuf, String> {
    let is_plain = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
    if !is_plain || !READABLE.iter().any(|readable| Path::new(path).starts_with(readable)) {
        return Err(format!("the profile is only {}", READABLE.join(", ")));
    }
    Ok(home.join(path))
}

fn list(home: &Path, folder: &str) -> Result<Vec<String>, String> {
    let entries = match std::fs::read_dir(locate(home, folder)?) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(|error| format!("can't list {folder}: {error}"))?,
    };
    let files = entries.flatten().filter(|entry| entry.path().is_file());
    let mut names: Vec<_> =
        files.filter_map(|entry| entry.file_name().into_string().ok()).take(MAX_LISTED).collect();
    names.sort();
    Ok(names)
}

fn read(home: &Path, path: &str) -> Result<Option<String>, String> {
    match read_bounded(&locate(home, path)?, MAX_FILE) {
        Ok(bytes) => decode_text(&bytes).map(Some).map_err(|error| format!("can't read {path}: {error}")),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(format!("can't read {path}: {error}")),
    }
}
