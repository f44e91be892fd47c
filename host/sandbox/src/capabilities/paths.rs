//! `paths`: where a path leads.

use std::path::Path;

use cordon_policy::{Capability, MAX_PATH};
use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker};

use crate::bindings::paths;
use crate::instance::State;

pub fn link(linker: &mut Linker<State>) -> Result<()> {
    paths::add_to_linker::<_, HasSelf<_>>(linker, |state| state)
}

impl paths::Host for State {
    async fn resolve(&mut self, path: String) -> Result<Result<String, String>> {
        let entered = self.enter(Capability::Paths, "follow a path's links").await;
        Ok(entered.and(checked(&path)).map(|path| cordon_home::files::resolve(path).to_string_lossy().into()))
    }

    async fn exists(&mut self, path: String) -> Result<Result<bool, String>> {
        let entered = self.enter(Capability::Paths, "look for a path").await;
        Ok(entered.and(checked(&path)).map(|path| path.symlink_metadata().is_ok()))
    }
}

fn checked(path: &str) -> Result<&Path, String> {
    if !path.starts_with('/') || path.len() > MAX_PATH {
        return Err(format!("the path must be absolute, with at most {MAX_PATH} bytes"));
    }
    Ok(Path::new(path))
}
