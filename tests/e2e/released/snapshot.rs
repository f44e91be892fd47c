//! What each release offered, in `tests/released/VERSION`. `CORDON_FREEZE=1` writes that folder for this version.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

const RELEASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/released");

/// Where to write this file, if it is to be written.
pub fn to_freeze(file: &str) -> Option<PathBuf> {
    let folder =
        std::env::var_os("CORDON_FREEZE").map(|_| Path::new(RELEASES).join(env!("CARGO_PKG_VERSION")))?;
    fs::create_dir_all(&folder).unwrap();
    Some(folder.join(file))
}

pub fn of_each_release(file: &str) -> Vec<PathBuf> {
    let all: Vec<_> = fs::read_dir(RELEASES).unwrap().map(|entry| entry.unwrap().path().join(file)).collect();
    assert!(!all.is_empty());
    all
}

/// Lines may be added, and none may go.
pub fn keeps(file: &str, lines: Vec<String>) {
    let lines = BTreeSet::from_iter(lines);
    if let Some(path) = to_freeze(file) {
        fs::write(path, lines.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    }
    for path in of_each_release(file) {
        let released = fs::read_to_string(&path).unwrap();
        let gone: Vec<_> = released.lines().filter(|line| !lines.contains(*line)).collect();
        assert!(gone.is_empty(), "programs may rely on these lines of {}: {gone:#?}", path.display());
    }
}
