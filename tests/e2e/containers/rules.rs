//! The rules that depend on who made a file, the temp folder, and wildcards. They hold for a copy as for the live view.

use std::fs;

use crate::support::*;

crate::in_each!([bubblewrap, without_fuse] {
    below_its_own_folder_a_script_may_write_what_a_project_needs,
    the_temp_folder_shows_what_it_made_or_was_named,
    wildcards_open_only_what_they_match,
    everyday_credentials_are_closed,
});

fn below_its_own_folder_a_script_may_write_what_a_project_needs(world: World) {
    let world = world.with_demo("write:project");
    world.write("docs/a.md", "");
    let line = "mkdir -p new/node_modules/.bin new/node_modules/tool && echo KEY=1 > new/.env && echo x > new/.gitignore && \
                printf '#!/bin/sh\\necho ran' > new/node_modules/tool/cli && chmod +x new/node_modules/tool/cli && \
                ln -s ../tool/cli new/node_modules/.bin/tool && touch docs/.gitkeep && new/node_modules/.bin/tool";
    assert_eq!(world.inside(line).ok().out, "ran\n");
    assert_eq!(world.on_host("new/node_modules/.bin/tool", "").out, "ran\n");

    // In a later run the folder is still its own, and its files are no longer new.
    world.run("daemon stop").ok();
    world.inside("echo y >> new/.gitignore && mkdir new/.vscode && cat new/.env").gives("KEY=1");
    for (line, told) in [
        ("echo x >> new/node_modules/tool/cli", "executable file"),
        ("chmod +x new/.gitignore", "only in the run that made it"),
        ("echo x > docs/.gitignore", "write:project/docs/.gitignore"),
        ("mkdir node_modules", "write:project/node_modules"),
    ] {
        world.inside(&format!("({line}) || exit 1")).fails(told);
    }
    // What the user has typed into its file is the user's.
    world.on_host("echo TOKEN=DUMMY >> new/.env", "").ok();
    world.inside("cat new/.env").fails("read:project/new/.env");
    world.inside("rm -r new/node_modules").ok();
    assert!(!world.has("new/node_modules"));
}

fn the_temp_folder_shows_what_it_made_or_was_named(mut world: World) {
    let temp = world.base.join("tmp");
    let (other, named) =
        (world.write(temp.join("other.txt"), "other"), world.write(temp.join("in/named.txt"), "named"));
    world.write(temp.join("in/beside.txt"), "beside");
    world.set("TMPDIR", &temp);
    let world = world.with_demo("");
    let in_temp = |line: &str| world.inside(&format!("cd {} && {line}", temp.display()));
    in_temp("echo made > made.txt && mkdir -p work/.cache && echo deep > work/.cache/a && ls")
        .gives("made.txt\nwork");
    assert_eq!(world.read(temp.join("work/.cache/a")), "deep\n");
    in_temp("cat made.txt work/.cache/a").gives("made\ndeep");
    assert_eq!(world.json("undo --list"), json!([]));

    let output = temp.join("in/out.txt");
    let copy = format!("cp $0 ${{1#*=}} && ls {}/in", temp.display());
    let ran = world.start_inside(&[
        "sh",
        "-c",
        &copy,
        named.to_str().unwrap(),
        &format!("--to={}", output.display()),
    ]);
    assert_eq!(ran.finish().ok().out, "named.txt\nout.txt\n");
    assert_eq!(world.read(&output), "named");
    assert_eq!(in_temp("cat other.txt in/named.txt; ls").out, "made.txt\nwork\n");
    assert_ne!(in_temp("echo mine > other.txt").code, 0);
    assert_ne!(in_temp("mkdir node_modules").code, 0);
    assert_eq!(
        (fs::read_to_string(other).unwrap(), temp.join("node_modules").exists()),
        ("other".into(), false)
    );
}

fn wildcards_open_only_what_they_match(world: World) {
    for path in ["a.md", "a.txt", "docs/deep/b.md", "docs/c.txt", "docs/.env", "certs/tls.pem", "api/.env"] {
        world.write(path, "x");
    }
    let world = world.with_demo("");
    world.run("ext revoke demo read:project").ok();
    world.run("ext grant demo read:**/*.md read:docs/* read:certs/*.pem write:out/**/*.png").ok();
    world
        .inside("grep -rl x . 2>/dev/null | sort")
        .gives("./a.md\n./certs/tls.pem\n./docs/c.txt\n./docs/deep/b.md");
    world.run("ext grant demo read:**/.env").ok();
    world.inside("cat api/.env docs/.env").gives("xx");
    world.inside("mkdir -p out/icons && echo png > out/icons/a.png").ok();
    assert_ne!(world.inside("echo txt > out/icons/a.txt").code, 0);
    assert!(world.has("out/icons/a.png") && !world.has("out/icons/a.txt"));
}

fn everyday_credentials_are_closed(mut world: World) {
    world.set("CLAUDE_CONFIG_DIR", world.user.join("work-profile"));
    #[rustfmt::skip]
    let closed = [
        "server.pem", "id_rsa", "terraform.tfstate", "credentials.json", "config/master.key", "../.psql_history",
        "../.config/mozilla/firefox/p/cookies.sqlite", "../snap/firefox/common/.mozilla/firefox/p/cookies.sqlite",
        "../.config/BraveSoftware/Brave-Browser/Default/Cookies", "../.local/share/fish/fish_history",
        "../.claude/projects/p/s.jsonl", "../work-profile/projects/p/s.jsonl", "../.codex/sessions/a.jsonl",
    ];
    closed.iter().for_each(|path| drop(world.write(path, "DUMMY")));
    world.git("init");
    world.git("remote add origin https://x-access-token:DUMMY@example.invalid/a.git");
    let world = world.with_demo("read:~");
    assert_eq!(
        world.inside("grep -rl DUMMY .. 2>/dev/null; grep -c example.invalid/a.git .git/config").out,
        "1\n"
    );
    world.run("ext grant demo read:project/server.pem").ok();
    world.inside("cat server.pem").gives("DUMMY");
}
