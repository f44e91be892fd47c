//! Finding a back end that works, and saying what to do where none does.

use crate::support::skills::HOME;
use crate::support::*;

#[test]
fn the_shipped_image_is_built_on_first_need() {
    let world = World::podman();
    world.write(format!("{HOME}/config.json"), r#"{"container": {"backend": "podman"}}"#);
    // The store outlives a run of the tests.
    let podman = format!("{}/podman", std::env::var("CORDON_CONTAINER_PATH").unwrap());
    world.on_host(&format!("{podman} images --format {{{{.Repository}}}}:{{{{.Tag}}}} cordon-sandbox | xargs -r {podman} rmi"), "").ok();
    assert!(!world.install_demo(&[("a.sh", "echo ran")], "").err.contains("warning"));
    world.run("skill run demo a.sh").gives("ran");
    assert_has(world.run("doctor").out, "podman, with the image cordon-sandbox:");
}

#[test]
fn an_image_needs_no_program_and_no_library() {
    let world = World::podman();
    let podman = format!("{}/podman", std::env::var("CORDON_CONTAINER_PATH").unwrap());
    world
        .on_host(
            &format!("tar -cf ../empty.tar -T /dev/null && {podman} import ../empty.tar cordon-empty"),
            "",
        )
        .ok();
    world.write(
        format!("{HOME}/config.json"),
        r#"{"container": {"backend": "podman", "image": "cordon-empty"}}"#,
    );
    assert!(!world.install_demo(&[("a.sh", "")], "").err.contains("warning"));
    assert_has(world.run("doctor").out, "podman, with the image cordon-empty");
    let ran = world.run("skill exec demo -- sh");
    assert_eq!(ran.code, 127);
    assert_has(ran.err, "has no program `sh`");
}

#[test]
fn without_a_back_end_nothing_runs_and_the_remedy_is_told_early() {
    let world = World::podman();
    world.write(format!("{HOME}/config.json"), r#"{"container": {"backend": "podman", "image": "absent"}}"#);
    assert_has(
        world.install_demo(&[("a.sh", "touch ran")], "--grant write:project").err,
        "warning: scripts that need a container can't run yet",
    );
    world.on_host("bash $S/a.sh", "").fails("install bubblewrap");
    assert_has(world.run("doctor").out, "FAULT  containers");
    assert!(!world.has("ran"));
}

#[test]
fn a_bubblewrap_that_is_installed_and_fails_is_not_to_be_installed_again() {
    let world =
        World::bubblewrap().wrapping("bwrap", "echo 'bwrap: loopback: Failed RTM_NEWADDR' >&2; exit 1");
    let told = world.install_demo(&[("a.sh", "")], "").err;
    assert_has(&told, "RTM_NEWADDR");
    assert_has(&told, "user namespaces");
    assert!(!told.contains("apt install"), "{told}");
}

#[test]
fn doctor_says_how_scripts_get_files_and_how_to_get_the_live_view() {
    assert_has(World::bubblewrap().run("doctor").out, "bubblewrap, on a live view");
    for (world, why, remedy) in [
        (World::without_fuse(), "can't open /dev/fuse", "fix: "),
        (World::remote_podman(), "in a virtual one", "fix: use bubblewrap or a local Podman"),
    ] {
        let told = world.run("doctor").out;
        for part in ["on a copy of your files", why, remedy] {
            assert_has(&told, part);
        }
    }
}

#[test]
fn the_probe_fails_where_a_job_would() {
    // As an engine in a virtual machine does with a folder that isn't shared.
    let without_home = r#"for word; do shift; case $word in --mount=*/cordon/home*) word=--tmpfs=/cordon/home;; esac; set -- "$@" "$word"; done"#;
    let world = World::podman().wrapping("podman", &format!("{without_home}\nexec \"$real\" \"$@\""));
    assert_has(world.run("doctor").out, "it doesn't share");
}

#[test]
fn an_engine_that_refuses_limits_runs_jobs_and_the_limits_still_hold() {
    let refusing = r#"case "$*" in *--memory=*) echo "rootless needs no limits" >&2; exit 126;; esac; exec "$real" "$@""#;
    let world = World::podman().wrapping("podman", refusing).with_demo("");
    world.inside("echo ran").gives("ran");
    world.run("ext limit demo memory=64MiB").ok();
    let ran = world.inside("exec python3 -c 'import time; a = b\"x\" * (400 << 20); time.sleep(600)'");
    assert_eq!(ran.code, 137);
    assert_has(ran.err, "past its memory limit");
}

/// No Docker engine runs here, so Podman stands in and answers `info` as a Docker with root does.
#[test]
fn under_docker_the_user_has_a_name() {
    let podman = format!("{}/podman", std::env::var("CORDON_CONTAINER_PATH").unwrap());
    let own_ids = if rustix::process::getuid().is_root() { "" } else { "--userns=keep-id" };
    let docker = format!(
        r#"case $1 in info) echo "Server Version: 28";; run) shift; exec {podman} run {own_ids} "$@";; *) exec {podman} "$@";; esac"#
    );
    let mut world = World::with_backend("docker").wrapping("docker", &docker);
    world.set("USER", "ada");
    let world = world.with_demo("");
    world
        .inside("whoami; echo $LOGNAME; python3 -c 'import getpass; print(getpass.getuser())'")
        .gives("ada\nada\nada");
    let ids = format!("{}\n0000000000000000", rustix::process::getuid().as_raw());
    world.inside("id -u; grep -h ^Cap /proc/self/status /proc/1/status | cut -f2 | sort -u").gives(&ids);
    assert_has(world.run("doctor").out, "Docker's daemon can't see");
}
