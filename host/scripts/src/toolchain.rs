//! Shows a container the user's own interpreter, if that is not among the system's programs.

use std::path::{Path, PathBuf};

use cordon_catalog::{TOOLCHAIN, is_in_system};
use cordon_container::Bind;

/// A container has this to itself, in memory.
pub const TEMP_FOR_BROWSERS: &str = "/dev/shm";

/// The packages that start Chromium. It puts sockets and absolute links in its temp folder, which the gate refuses.
const BROWSER_DRIVERS: [&str; 6] =
    ["chrome-launcher", "patchright", "playwright", "playwright-core", "puppeteer-core", "selenium"];

/// `packages` is a `node_modules` or a `site-packages`.
pub fn has_browser_driver(packages: &Path) -> bool {
    BROWSER_DRIVERS.iter().any(|driver| packages.join(driver).is_dir())
}

/// Each program alone, and the libraries of the first.
pub fn binds(programs: &[PathBuf]) -> Vec<Bind> {
    binds_at(programs, TOOLCHAIN.as_ref())
}

/// As [`binds`], below another prefix in the container.
pub(crate) fn binds_at(programs: &[PathBuf], inside: &Path) -> Vec<Bind> {
    let place_of = |program: &Path| inside.join("bin").join(program.file_name().unwrap_or_default());
    let shown = |from: PathBuf, at: PathBuf| Bind { from, at, writable: false };
    let alone = programs.iter().filter(|program| !is_in_system(program));
    let mut binds: Vec<_> = alone.map(|program| shown(program.clone(), place_of(program))).collect();
    let folder = programs.first().filter(|first| !is_in_system(first)).and_then(|first| first.parent());
    if let Some(prefix) = folder.filter(|folder| folder.ends_with("bin")).and_then(Path::parent) {
        let present = libraries_in(prefix).into_iter().filter(|part| prefix.join(part).exists());
        binds.extend(present.map(|part| shown(prefix.join(&part), inside.join(part))));
    }
    binds
}

/// The parts of a prefix that belong to Node.js or Python. A prefix such as `~/.local` holds other programs' files too.
fn libraries_in(prefix: &Path) -> Vec<PathBuf> {
    // All in a conda environment came from its packages, and its interpreters are linked with many of those.
    if prefix.join("conda-meta").is_dir() {
        return vec!["lib".into(), "include".into()];
    }
    let mut parts = vec![PathBuf::from("lib/node_modules/npm"), "include/node".into()];
    for folder in ["lib", "include"].map(Path::new) {
        let names =
            prefix.join(folder).read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        parts.extend(
            names.filter(|name| is_interpreters(&name.to_string_lossy())).map(|name| folder.join(name)),
        );
    }
    parts
}

fn is_interpreters(name: &str) -> bool {
    let is_versioned =
        |stem: &&str| name.strip_prefix(*stem).is_some_and(|rest| rest.starts_with(char::is_numeric));
    let is_shared_library = name.starts_with("lib") && (name.ends_with(".so") || name.contains(".so."));
    is_shared_library || ["python", "pypy", "tcl", "tk"].iter().any(is_versioned)
}

/// A Python that pyenv has built looks for its shared library at the path where it was built. Those of conda and uv
/// need no such help, and conda's other libraries must not be forced on the system's programs.
pub fn variables(binds: &[Bind]) -> Vec<(String, String)> {
    let libraries =
        binds.iter().find(|bind| bind.at.ends_with("lib/libpython3.so")).and_then(|bind| bind.at.parent());
    Vec::from_iter(libraries.map(|folder| ("LD_LIBRARY_PATH".into(), folder.to_string_lossy().into())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_a_shared_prefix_only_the_interpreters_parts_are_shown() {
        let prefix = tempfile::tempdir().unwrap();
        let own = [
            "bin/python3",
            "include/python3.12",
            "lib/libpython3.so",
            "lib/node_modules/npm",
            "lib/python3.12",
        ];
        let others =
            ["bin/other", "lib/node_modules/private-tool", "lib/python-notes", "lib/vault", "share/keyrings"];
        own.iter().chain(&others).for_each(|part| std::fs::create_dir_all(prefix.path().join(part)).unwrap());
        let shown = binds(&[prefix.path().join("bin/python3")]);
        let mut places: Vec<_> = shown.iter().map(|bind| bind.at.clone()).collect();
        places.sort();
        assert_eq!(places, own.map(|part| Path::new(TOOLCHAIN).join(part)));
        assert_eq!(variables(&shown), [("LD_LIBRARY_PATH".into(), "/cordon/lib".into())]);
    }
}
