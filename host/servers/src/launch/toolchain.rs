//! Shows a container the user's own interpreter, if that is not among the system's programs.

use std::path::{Path, PathBuf};

use cordon_catalog::{TOOLCHAIN, is_in_system, place_of};
use cordon_container::Bind;

/// Of a toolchain's prefix only these are shown, since the prefix may be `~/.local`.
const FOLDERS: [&str; 2] = ["lib", "include"];

/// Each program alone, and the libraries of the first.
pub fn binds(programs: &[PathBuf]) -> Vec<Bind> {
    let shown = |from: PathBuf, at: PathBuf| Bind { from, at, writable: false };
    let alone = programs.iter().filter(|program| !is_in_system(program));
    let mut binds: Vec<_> = alone.map(|program| shown(program.clone(), place_of(program))).collect();
    let folder = programs.first().filter(|first| !is_in_system(first)).and_then(|first| first.parent());
    let is_home = |prefix: &&Path| std::env::home_dir().is_some_and(|home| home.starts_with(prefix));
    if let Some(prefix) = folder
        .filter(|folder| folder.ends_with("bin"))
        .and_then(Path::parent)
        .filter(|prefix| !is_home(prefix))
    {
        let present = FOLDERS.iter().filter(|name| prefix.join(name).is_dir());
        binds.extend(present.map(|name| shown(prefix.join(name), Path::new(TOOLCHAIN).join(name))));
    }
    binds
}

/// A Python that pyenv has built looks for its shared library at the path where it was built. Those of conda and uv
/// need no such help, and conda's other libraries must not be forced on the system's programs.
pub fn variables(binds: &[Bind]) -> Vec<(String, String)> {
    let libraries = Path::new(TOOLCHAIN).join("lib");
    let needs_help = |bind: &Bind| {
        bind.at == libraries
            && bind.from.join("libpython3.so").exists()
            && !bind.from.with_file_name("conda-meta").exists()
    };
    Vec::from_iter(
        binds.iter().any(needs_help).then(|| ("LD_LIBRARY_PATH".into(), libraries.to_string_lossy().into())),
    )
}
