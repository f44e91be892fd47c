//! `cordon update`, with real git and cargo. The releases are of a program that only reports how it was run.

use std::fs;
use std::process::Command;

use crate::support::*;

fn release(world: &World, version: &str, body: &str) {
    world.write(
        "Cargo.toml",
        &format!("[package]\nname = \"cordon\"\nversion = \"{version}\"\nedition = \"2024\"\n"),
    );
    world.write(
        "Cargo.lock",
        &format!("version = 4\n\n[[package]]\nname = \"cordon\"\nversion = \"{version}\"\n"),
    );
    world.write("src/main.rs", &format!("fn main() {{ {body} }}"));
    ["add .", "commit -m release", &format!("tag v{version}")].iter().for_each(|line| world.git(line));
}

#[test]
fn it_installs_the_newest_tag_where_it_came_from_git() {
    let mut world = World::with_built_ins();
    assert_has(world.run("update").ok().out, "cargo install --locked --force --path host/cli");

    let report = r#"println!("{} ran {:?}", env!("CARGO_PKG_VERSION"), std::env::args().nth(1));"#;
    world.git("init");
    release(&world, "0.0.1", report);
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
    world.set("PATH", format!("{}/bin:/usr/bin:/bin", String::from_utf8(sysroot).unwrap().trim()));
    let root = world.base.join("root");
    let mut cargo = Command::new("cargo");
    cargo.args(["install", "--git", &format!("file://{}", world.project.display()), "--root"]).arg(&root);
    cargo.env_clear().envs(world.env.clone());
    Ran::of(cargo, "").ok();
    let installed = root.join("bin/cordon");
    // A copy made by this process could still be open for writing in another test's child.
    assert!(Command::new("cp").arg(&world.program).arg(&installed).status().unwrap().success());
    let own = std::mem::replace(&mut world.program, installed.clone());
    world.run("init --pi").ok();
    assert_has(world.run("update").ok().out, "is up to date");

    release(&world, "0.99.0", "broken");
    assert_has(world.run("update").err, "the installed version is as it was");
    assert_eq!(fs::metadata(&installed).unwrap().len(), fs::metadata(&own).unwrap().len());
    ["90.9.0", "90.10.0", "91.0.0-rc.1"].iter().for_each(|version| release(&world, version, report));
    world.run("update").fails("--yes");
    assert_has(world.run("update --yes").ok().out, "90.10.0 ran Some(\"reload\")");
    world.program = own;
}
