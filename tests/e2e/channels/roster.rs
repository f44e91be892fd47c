//! `cordon channel` and `cordon open`.

use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn a_project_has_one_channel_and_bad_input_changes_nothing() {
    let world = world();
    world.run("channel new --parent ch-1 --worktree").fails("is not a git repository");
    repository(&world);
    world.write("src/main.rs", "");
    world.run("channel new src").gives("ch-1");
    world.run("channel new --parent ch-1").gives("ch-2");
    for (line, cause) in [
        ("new ..", "can't have a channel"),
        ("new absent", "can't have a channel"),
        ("new --parent ch-9", "there is no channel ch-9"),
        ("new --parent ch-2", "make the new one in ch-1"),
        ("new --parent ch-1 --assistant clod", "there is no assistant"),
        ("new --worktree --name a..b", "can't be a branch's name"),
        ("new --worktree --name=--force", "can't be a branch's name"),
        ("new --worktree --name main", "git says"),
        ("grant ch-1 kv", "a workspace can't have `kv`"),
        ("grant ch-1 read:~/absent", "names nothing that exists"),
        ("grant ch-1 read:~/.config/cordon", "is protected"),
        ("revoke ch-1 packages", "packages was not granted to ch-1"),
        ("remove ch-9", "cordon channel list"),
    ] {
        world.run(&format!("channel {line}")).fails(cause);
    }
    world.run("channel remove first").misuses("looks like ch-1");

    world.run("channel grant ch-1 packages net:example.com packages").ok();
    done(&world, "PUT ~/layout", json!({ "layout": { "format": 1, "tabs": ["Ünï"] }, "by": "a" }));
    kill(world.daemon());
    let listed = world.json("channel list");
    assert_eq!((listed.as_array().unwrap().len(), &listed[1]["name"]), (2, &json!("thread-1")));
    assert_eq!(
        (&listed[0]["grants"], &listed[0]["branch"]),
        (&json!(["net:example.com", "packages"]), &json!("main"))
    );
    assert_eq!(get(&world, "~/layout")["tabs"][0], "Ünï");
    world.run("channel remove ch-1").ok();
    world.run("channel new").gives("ch-3");
    assert_eq!(
        (get(&world, "/api/channels/ch-3/layout"), world.read("a.txt")),
        (Value::Null, "one\n".into())
    );
}

#[test]
fn a_worktree_is_removed_only_when_nothing_would_be_lost() {
    let world = world();
    repository(&world);
    let hook = world.write(".git/hooks/post-checkout", "#!/bin/sh\ntouch \"$HOME/ran\"\n");
    std::fs::set_permissions(hook, PermissionsExt::from_mode(0o755)).unwrap();
    let config = world.read(".git/config");
    let thread = world.json("channel new --worktree --name fix/login");
    let folder = world.user.join("app.worktrees/fix-login");
    assert_eq!((&thread["dir_path"], &thread["root_dir_path"]), (&json!(folder), &json!(world.project)));
    world.run(&format!("channel new {}", folder.display())).gives("ch-2");

    world.write(folder.join("draft"), "unsaved");
    assert_eq!(get(&world, "/api/channels/ch-2/git")["files"][0]["path"], "draft");
    world.run("channel remove ch-1").fails("cordon channel remove ch-1 --force");
    assert_eq!(world.read(folder.join("draft")), "unsaved");
    world.run("channel remove ch-2 --force").ok();
    assert!(!world.user.join("app.worktrees").exists() && !world.user.join("ran").exists());
    assert_eq!(world.read(".git/config"), config);
    assert_eq!(world.json("channel new --worktree --name fix/login")["branch"], "fix/login");
}

#[test]
fn open_starts_an_app_window_whose_link_works_once() {
    let mut world = world();
    world.run("open").fails("--print-url");
    let browser = world.write("../bin/google-chrome", "#!/bin/sh\necho \"$@\" > \"$HOME/opened\"\n");
    std::fs::set_permissions(&browser, PermissionsExt::from_mode(0o755)).unwrap();
    world.set("PATH", format!("{}:/usr/bin:/bin", browser.parent().unwrap().display()));
    world.set("DISPLAY", "made-up");
    world.run("open").ok();
    eventually("the browser has its link", || {
        std::fs::read_to_string(world.user.join("opened")).is_ok_and(|own| own.ends_with('\n'))
    });
    let (opened, mut page) = (world.read("../opened"), Connection::to(&world));
    let link = opened.strip_prefix(&format!("--app=http://{}/window/#link=", page.address)).unwrap();
    let link = json!({ "link": link.strip_suffix("&channel=ch-1\n").unwrap() }).to_string();

    let foreign = ["origin: http://example.com".into()];
    assert_eq!(Connection::to(&world).send("POST /window/session", &foreign, &link).0, 403);
    let token = page.send("POST /window/session", &[], &link).1["token"].as_str().unwrap().to_owned();
    assert_eq!(page.send("POST /window/session", &[], &link).0, 401);
    let status = |token: &str| {
        Connection::to(&world).send("GET /api/channels", &[format!("authorization: Bearer {token}")], "").0
    };
    kill(world.daemon());
    assert_eq!((status(&token), status(&token.replacen("window-", "window-0", 1))), (200, 401));

    let mut events = Socket::with(&world, "events", &format!("cordon, cordon.token.{token}")).unwrap();
    events.next_of("ready");
    world.run("token --rotate").ok();
    assert_eq!(status(&token), 401);
    while let Ok(message) = events.0.read() {
        assert_has(message.to_string(), "audit");
    }
}

#[test]
fn an_agent_gets_none_of_the_windows_routes() {
    let world = world();
    let token = world.run("token --project .").ok().out.trim().to_owned();
    for line in [
        "GET /api/channels",
        "GET ~/file?path=a",
        "PUT ~/panes/host-shell-0",
        "POST ~/messages/1/answer",
        "POST /api/window/links",
    ] {
        let line = line.replace('~', "/api/channels/ch-1");
        assert_eq!(
            Connection::to(&world).send(&line, &[format!("authorization: Bearer {token}")], "").0,
            403,
            "{line}"
        );
    }
    for route in ["ui", "events", "terminal?channel=ch-1&pane=host-shell-0"] {
        assert!(Socket::with(&world, route, &format!("cordon, cordon.token.{token}")).is_none());
        assert!(Socket::with(&world, route, "cordon").is_none());
    }
}

#[test]
fn a_worktree_thread_runs_no_filter_and_starts_afresh() {
    let world = world();
    world.write(".gitattributes", "* filter=planted\n");
    repository(&world);
    world.write(
        ".git/config",
        &(world.read(".git/config") + "[filter \"planted\"]\nsmudge = touch ~/ran && cat\n"),
    );
    assert_eq!(world.json("channel new --worktree")["branch"], "thread-1");
    assert_eq!(world.read("../app.worktrees/thread-1/a.txt"), "one\n");
    assert!(!world.has("../ran"));

    world.git("-C ../app.worktrees/thread-1 switch --detach");
    world.run("channel remove ch-2").fails("is not on a branch");
    world.run("channel remove ch-2 --force").ok();
    assert_eq!(world.json("channel new --worktree")["branch"], "thread-2");
    let renamed = world.json("channel new --name other --assistant pi");
    assert_eq!(["channel_id", "name", "assistant"].map(|key| &renamed[key]), ["ch-1", "other", "pi"]);

    std::fs::rename(&world.project, world.user.join("moved")).unwrap();
    done_elsewhere(&world, "channel remove ch-1");
    assert!(world.user.join("app.worktrees/thread-2/a.txt").exists());
}

fn done_elsewhere(world: &World, line: &str) {
    let mut command = world.command(&line.split(' ').collect::<Vec<_>>());
    command.current_dir(&world.user);
    Ran::of(command, "").ok();
}

#[test]
fn a_link_cannot_lead_a_grant_elsewhere() {
    let world = world();
    world.write("../private/key", "");
    world.write("vendor/a", "");
    world.run("channel grant ch-1 write:project/vendor").ok();
    std::fs::remove_dir_all(world.project.join("vendor")).unwrap();
    std::os::unix::fs::symlink("../private", world.project.join("vendor")).unwrap();
    refuses(&world, "PUT ~/panes/docker-shell-0", json!({}), 400, "leads through a link");
    refuses(&world, "GET ~/file?path=vendor/key", json!({}), 400, "outside this channel's folders");
    world.run("channel grant ch-1 read:project/vendor").fails("grant that path in its place");
}
