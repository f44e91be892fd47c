//! `profile`: the user's context files.

use std::io::ErrorKind;
use std::path::{Component, Path};

use cordon_home::files::{decode_text, read_bounded, resolve};
use cordon_policy::Capability;
use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker};

use crate::bindings::profile::{self, Folders};
use crate::instance::State;

const READABLE: [&str; 4] = ["config.json", "user", "customizations", "system"];
const MAX_FILE: u64 = 1 << 20;

const TRIED: &str = "read the user's profile";

pub fn link(linker: &mut Linker<State>) -> Result<()> {
    profile::add_to_linker::<_, HasSelf<_>>(linker, |state| state)
}

impl profile::Host for State {
    async fn read(&mut self, path: String) -> Result<Result<Option<String>, String>> {
        Ok(self
            .enter(Capability::Profile, TRIED)
            .await
            .and_then(|()| read(&self.machine.cordon().root, &path)))
    }

    async fn get_folders(&mut self) -> Result<Result<Folders, String>> {
        let entered = self.enter(Capability::Profile, TRIED).await;
        let (home, located) =
            (self.machine.cordon(), |folder: &Path| resolve(folder).to_string_lossy().into());
        Ok(entered.map(|()| Folders { home: located(&home.root), state: located(&home.state) }))
    }
}

/// Links are followed, since only the owner can make one there.
fn read(home: &Path, path: &str) -> Result<Option<String>, String> {
    let is_plain = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
    if !is_plain || !READABLE.iter().any(|readable| Path::new(path).starts_with(readable)) {
        return Err(format!("the profile is only {}", READABLE.join(", ")));
    }
    match read_bounded(&home.join(path), MAX_FILE) {
        Ok(bytes) => decode_text(&bytes).map(Some).map_err(|error| format!("can't read {path}: {error}")),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(format!("can't read {path}: {error}")),
    }
}
