//! What the editor, the file tree and the git panel read and write.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

#[test]
fn a_file_is_saved_exactly_and_never_over_anothers_change() {
    let world = world();
    let path = world.write("run.sh", "\u{feff}one\r\ntwo");
    fs::set_permissions(&path, PermissionsExt::from_mode(0o750)).unwrap();
    let opened = get(&world, "~/file?path=./run.sh");
    assert_eq!((&opened["text"], &opened["path"]), (&json!("\u{feff}one\r\ntwo"), &json!("run.sh")));
    assert!(
        get(&world, &format!("~/file?path=run.sh&version={}", opened["version"].as_str().unwrap()))["text"]
            .is_null()
    );

    let save = |text: &str, version: &Value| json!({ "path": "run.sh", "text": text, "version": version });
    let saved = done(&world, "PUT ~/file", save("ö\r\n", &opened["version"]));
    assert_eq!(
        (world.read("run.sh"), path.metadata().unwrap().permissions().mode() & 0o777),
        ("ö\r\n".into(), 0o750)
    );
    world.write("run.sh", "ü\r\n");
    refuses(&world, "PUT ~/file", save("lost", &saved["version"]), 409, "has changed on disk");
    refuses(&world, "PUT ~/file", save("lost", &Value::Null), 409, "exists already");
    assert_eq!(world.read("run.sh"), "ü\r\n");

    done(&world, "PUT ~/file", json!({ "path": "new/deep.txt", "text": "x" }));
    assert_eq!(get(&world, "~/paths")["paths"], json!(["run.sh", "new/deep.txt"]));
    assert_eq!(
        get(&world, "~/files")["entries"][0],
        json!({ "name": "new", "is_folder": true, "is_link": false })
    );
}

#[test]
fn no_path_leads_out_of_the_channels_folders() {
    let world = world();
    let private = world.write("../library/private.txt", "outside");
    symlink(&private, world.project.join("link")).unwrap();
    symlink("../library", world.project.join("door")).unwrap();
    symlink("../library/absent", world.project.join("dangling")).unwrap();
    for path in [
        "../library/private.txt",
        private.to_str().unwrap(),
        "link",
        "door/private.txt",
        "door/new",
        "absent/../../library/x",
    ] {
        refuses(&world, &format!("GET ~/file?path={path}"), json!({}), 400, "outside this channel's folders");
        refuses(
            &world,
            "PUT ~/file",
            json!({ "path": path, "text": "" }),
            400,
            "outside this channel's folders",
        );
    }
    refuses(&world, "GET ~/files?path=door", json!({}), 400, "outside");
    ask(&world, "PUT ~/file", json!({ "path": "dangling", "text": "" }));
    assert_eq!(fs::read_dir(private.parent().unwrap()).unwrap().count(), 1);

    fs::write(world.project.join("image"), b"\x89PNG\0").unwrap();
    fs::File::create(world.project.join("huge")).unwrap().set_len(1 << 40).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(world.project.join("pipe")).status().unwrap().success());
    for (path, status, cause) in [
        ("image", 400, "not UTF-8"),
        ("huge", 400, "8MiB"),
        ("pipe", 400, "regular"),
        ("", 400, "folder"),
        ("absent", 404, "exist"),
    ] {
        refuses(&world, &format!("GET ~/file?path={path}"), json!({}), status, cause);
    }

    world.run("channel grant ch-1 read:~/library").ok();
    let opened = get(&world, "~/file?path=link");
    assert_eq!((&opened["text"], &opened["writable"]), (&json!("outside"), &json!(false)));
    refuses(
        &world,
        "PUT ~/file",
        json!({ "path": "link", "text": "", "version": opened["version"] }),
        400,
        "only read",
    );
}

#[test]
fn git_shows_each_kind_of_change() {
    let world = world();
    assert_eq!(get(&world, "~/git"), Value::Null);
    world.git("init -b main");
    assert_eq!(get(&world, "~/git")["commits"], json!([]));
    world.write("old", "kept\n");
    repository(&world);
    ["branch base", "branch -u base", "commit --allow-empty -m second", "pack-refs --all", "mv old moved"]
        .into_iter()
        .for_each(|line| world.git(line));
    world.write("a.txt", "two\n");
    world.write("-n ö *.txt", "new\n");
    world.write(".git/info/exclude", "ignored\n");
    world.write("ignored", "");

    let status = get(&world, "~/git");
    let change = |path, from: Option<&str>, staged: Option<&str>, unstaged: Option<&str>| json!({ "path": path, "from": from, "staged": staged, "unstaged": unstaged });
    assert_eq!(
        status["files"],
        json!([
            change("a.txt", None, None, Some("M")),
            change("moved", Some("old"), Some("R"), None),
            change("-n ö *.txt", None, None, Some("?"))
        ])
    );
    assert_eq!(
        (&status["upstream"], &status["ahead"], &status["commits"][0]["subject"]),
        (&json!("base"), &json!(1), &json!("second"))
    );
    for (query, part) in [
        ("a.txt", "-one\n+two\n"),
        ("moved&staged=true", "rename from old"),
        ("-n%20%C3%B6%20*.txt", "+new\n"),
    ] {
        assert_has(get(&world, &format!("~/git/diff?path={query}"))["diff"].as_str().unwrap(), part);
    }
    assert_eq!(get(&world, "~/git/diff?path=/etc/passwd")["diff"], "");
    assert_eq!(get(&world, "~/paths")["paths"].as_array().unwrap().len(), 3);
}

/// A container can make one in a project that had none.
#[test]
fn the_git_panel_runs_no_program_that_a_repository_names() {
    let world = world();
    repository(&world);
    let planted = world.write("../planted", "#!/bin/sh\ntouch \"$HOME/ran\"\n");
    fs::set_permissions(&planted, PermissionsExt::from_mode(0o755)).unwrap();
    for key in ["core.fsmonitor", "filter.own.clean", "diff.own.textconv", "diff.external", "core.pager"] {
        world.git(&format!("config {key} {}", planted.display()));
    }
    fs::copy(&planted, world.project.join(".git/hooks/post-index-change")).unwrap();
    world.write(".gitattributes", "* filter=own diff=own\n");
    world.write("a.txt", "two\n");
    assert_has(get(&world, "~/git/diff?path=a.txt")["diff"].as_str().unwrap(), "+two");
    assert!(get(&world, "~/paths")["paths"].is_array() && !world.user.join("ran").exists());
    world.git("status");
    assert!(world.user.join("ran").exists());
}
