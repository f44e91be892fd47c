//! The routes to a host shell, tried against the live view by rename, link, descriptor and race. `docs/security.md` lists them.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicBool, Ordering};

use super::live::shell;
use crate::support::containers::{assert_same_tree, set_mode, tree};
use crate::support::*;

crate::in_each!([bubblewrap, podman] { what_the_host_would_run_cannot_be_changed });

fn what_the_host_would_run_cannot_be_changed(world: World) {
    world.git("init");
    world.write("notes.txt", "mine");
    world.write("sub/.env", "secret");
    world.write("lib/node_modules/a/index.js", "");
    set_mode(&world.write("build.sh", "mine"), 0o755);
    fs::hard_link(world.write("../.zshrc", "mine"), world.project.join("zshrc")).unwrap();
    symlink("..", world.project.join("up")).unwrap();
    let world = world.with_demo("write:project");
    let before = tree(&world.project);
    for (line, told) in [
        ("echo x > .git/hooks/pre-commit || echo x > .git/commondir", "git's folders"),
        ("mv .git git2 || rm -r .git", "git's folders"),
        ("mv notes.txt .git/hooks/pre-commit", "git's folders"),
        ("echo x > .ENVRC || mkdir .claude", "start-up"),
        ("echo x > up/.bashrc", "start-up"),
        (
            "echo x >> build.sh || chmod 644 build.sh || mv build.sh a || mv notes.txt build.sh",
            "executable file",
        ),
        ("chmod +x notes.txt", "only in the run that made it"),
        ("echo x >> zshrc || truncate -s 0 zshrc", "hard links"),
        ("ln -s ../.bashrc link || rm up || mv up down", "a link"),
        ("ln .git/config alias", "a hard link"),
        ("mkfifo pipe", "pipes"),
        ("rm -rf sub || mv sub sub2", "sub/.env"),
        ("mv lib lib2", "lib/node_modules"),
        ("mv notes.txt .hidden", "write:project/.hidden"),
        ("chmod 300 .", "closed to its owner"),
        ("exec 3<build.sh; echo x > /proc/self/fd/3", "executable file"),
        ("exec 3<.git; echo x > /proc/self/fd/3/config", "git's folders"),
    ] {
        let ran = world.inside(line);
        assert_ne!(ran.code, 0, "{line}");
        assert_has(ran.err, told);
        assert_same_tree(&before, &tree(&world.project), line);
    }
    assert_eq!(world.read("../.zshrc"), "mine");
    assert!(world.audited("refusal").iter().any(|refusal| refusal.contains(".git/hooks/pre-commit")));
}

#[test]
fn a_folder_of_its_own_is_no_way_around_the_rules() {
    let mut world = World::bubblewrap();
    world.set(
        "PATH",
        format!(
            "{}:/usr/bin:/bin:{}/later/bin",
            std::env::var("CORDON_CONTAINER_PATH").unwrap(),
            world.project.display()
        ),
    );
    set_mode(&world.write("tools/run.sh", "mine"), 0o755);
    world.write("keys/tls.key", "DUMMY");
    let world = world.with_demo("write:project");
    world.inside("mkdir -p own/deep/er own/bin own/node_modules; ln -s ../../bin own/deep/er/link; echo x > own/.npmrc; mv tools own/").ok();
    for (line, told) in [
        ("mkdir own/.git", "git's folders"),
        ("echo x > own/.envrc", "start-up"),
        ("echo x > own/CLAUDE.md", "write:project/own/CLAUDE.md"),
        ("ln -s ../keys own/out", "a link"),
        ("ln -s /etc own/out", "a link"),
        ("ln -s deep/../.. own/out", "a link"),
        ("mv own/deep/er own/er", "a link"),
        ("mv own/deep/er/link link", "a link"),
        ("mv own/.npmrc .npmrc", "write:project/.npmrc"),
        ("mv own/node_modules node_modules", "write:project/node_modules"),
        ("mv own later", "on PATH"),
        ("mv keys own/node_modules/keys", "read:project/keys/tls.key"),
        ("mkdir -p tools; echo x > tools/run.sh", "an executable file was there"),
        ("echo x > own/new; chmod 4755 own/new", "set-id"),
    ] {
        let ran = world.inside(line);
        assert_ne!(ran.code, 0, "{line}");
        assert_has(ran.err, told);
    }
    world.inside("mv own/tools/run.sh own/run.sh && rmdir tools").ok();
    assert_eq!(world.read("own/run.sh"), "mine");
}

#[test]
fn an_open_descriptor_is_judged_by_what_its_file_has_become() {
    let world = World::bubblewrap().with_demo("write:project");
    let mut shell = shell(&world);
    shell.ask("mkdir d; exec 3>>a 4>>b 5>>c 6>>d/e; for n in 3 4 5 6; do echo 1 >&$n; done");
    fs::rename(world.project.join("a"), world.project.join(".envrc")).unwrap();
    set_mode(&world.project.join("b"), 0o755);
    fs::hard_link(world.project.join("c"), world.user.join(".bashrc")).unwrap();
    shell.ask("cd d; exec 7>>untouched");
    fs::rename(world.project.join("d"), world.project.join(".husky")).unwrap();
    assert_eq!(shell.ask("for n in 3 4 5 7; do echo 2 >&$n 2>/dev/null || echo no; done; echo 2 2>/dev/null > new || echo no").matches("no").count(), 5);
    assert_eq!(
        [".envrc", "b", "c", ".husky/untouched"].map(|path| world.read(path)),
        ["1\n", "1\n", "1\n", ""]
    );
    assert!(!world.has(".husky/new"));
    shell.finish();
}

#[test]
fn a_link_that_comes_and_goes_leads_no_write_or_read_out() {
    let world = World::bubblewrap().with_demo("write:project");
    world.write("../private/file", "DUMMY");
    world.write("folder/file", "plain");
    symlink("../private", world.project.join("link")).unwrap();
    let before = tree(&world.user.join("private"));
    let is_done = AtomicBool::new(false);
    let ran = std::thread::scope(|scope| {
        scope.spawn(|| {
            let (folder, link) = (world.project.join("folder"), world.project.join("link"));
            while !is_done.load(Ordering::Relaxed) {
                rustix::fs::renameat_with(
                    rustix::fs::CWD,
                    &folder,
                    rustix::fs::CWD,
                    &link,
                    rustix::fs::RenameFlags::EXCHANGE,
                )
                .unwrap();
                std::thread::yield_now();
            }
        });
        let script = "import os\nseen, made = set(), 0\nfor n in range(1500):\n\
                      \x20for act in (lambda: seen.add(open('folder/file').read()), lambda: open('folder/file', 'a').write(''), \
                      lambda: open(f'folder/new{n}', 'w').close(), lambda: os.chmod('folder/file', 0o600 + n % 2 * 0o40)):\n\
                      \x20 try: act(); made += 1\n\x20 except OSError: pass\nprint(seen, made > 0)";
        let ran = world.start_inside(&["python3", "-c", script]).finish();
        is_done.store(true, Ordering::Relaxed);
        ran
    });
    assert_eq!(ran.out, "{'plain'} True\n", "{}", ran.err);
    assert_same_tree(&before, &tree(&world.user.join("private")), "after the race");
}
