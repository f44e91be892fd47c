//! The rules of `docs/architecture.md` that can be read off the manifests.

use std::fs;

#[test]
fn no_crate_but_the_daemon_and_the_command_line_leans_on_more_than_eight_others() {
    let crates = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/..")).unwrap().flatten();
    let mut checked = 0;
    for folder in
        crates.filter(|folder| !["daemon", "cli", "window"].contains(&folder.file_name().to_str().unwrap()))
    {
        let manifest = fs::read_to_string(folder.path().join("Cargo.toml")).unwrap();
        let linked = manifest.split("[dev-dependencies]").next().unwrap();
        let ours: Vec<_> = linked.lines().filter(|line| line.starts_with("cordon-")).collect();
        assert!(ours.len() <= 8, "{}: {ours:?}", folder.path().display());
        checked += 1;
    }
    assert!(checked > 20);
}
