//! The release archive, made of the programs under test. `tests/installs` does the same with release builds.

use std::process::Command;

use crate::support::*;

#[test]
fn the_archive_has_all_that_a_user_needs() {
    let mut world = World::new().with_terminals();
    let mut package = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/package"));
    // Packing programs with debug information is slow otherwise.
    package.arg(&world.base).arg(world.program.parent().unwrap()).env("GZIP", "-1");
    let archive = Ran::of(package, "").ok().out;
    let mut tar = Command::new("tar");
    tar.args(["--strip-components", "1", "-xzf", archive.trim(), "-C"]).arg(&world.base);
    Ran::of(tar, "").ok();

    world.program = world.base.join("bin/cordon");
    assert_has(world.run("demo").ok().out, "allow it with: cordon ext grant");
    world.run("init --claude").ok();
    assert_has(world.run("uninstall").ok().err, "/bin/cordon and cordon-hook beside it");
    let share = world.base.join("share");
    assert_has(world.read(share.join("man/man1/cordon.1")), "cordon\\-ext(1)");
    assert_has(world.read(share.join("man/man1/cordon-ext-install.1")), "\\-\\-grant");
    assert_has(world.read(share.join("doc/cordon/THIRD-PARTY")), "==== wasmtime v48");
    for (shell, line, expected) in [
        (
            "bash",
            ". bash-completion/completions/cordon; COMP_WORDS=(cordon ext ins) COMP_CWORD=2; _cordon cordon ins ext; echo ${COMPREPLY[*]}",
            "install inspect",
        ),
        (
            "fish",
            "source fish/vendor_completions.d/cordon.fish; complete -C 'cordon ext install --gr'",
            "--grant",
        ),
        ("zsh", "zsh -n zsh/site-functions/_cordon && head -1 zsh/site-functions/_cordon", "#compdef cordon"),
    ] {
        let mut command = Command::new(shell);
        command.env_clear().envs(world.env.clone()).args(["-c", line]).current_dir(&share);
        assert_has(Ran::of(command, "").ok().out, expected);
    }
}
