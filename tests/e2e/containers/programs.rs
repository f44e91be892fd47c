//! Real programs at their everyday jobs, through the live view.

use std::path::Path;
use std::process::Command;

use crate::support::containers::{assert_same_tree, tree};
use crate::support::*;

crate::in_each!([bubblewrap, podman] { git_stages_commits_stashes_and_branches, sqlite_shares_a_database_with_the_host });

fn repository(world: &World) {
    world.write("../.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n");
    world.write("../.config/git/ignore", "*.swp\n");
    world.write("src/a.txt", "one\n");
    for line in ["init -b main", "add .", "commit -m one"] {
        world.git(line);
    }
}

fn git_stages_commits_stashes_and_branches(world: World) {
    repository(&world);
    world.write("src/a.txt", "two\n");
    world.write("a.swp", "");
    let world = world.with_demo("write:project");
    let first = tree(&world.project);
    let ran = world.inside("git status --short src").ok();
    assert_eq!((&*ran.out, &*ran.err), (" M src/a.txt\n", ""));
    let ran = world.inside("git -c user.name=a -c user.email=a@example.com stash");
    assert_ne!(ran.code, 0);
    assert_has(ran.err, "cordon ext grant demo git");
    assert_same_tree(&first, &tree(&world.project), "after a refused stash");

    world.run("ext grant demo git").ok();
    let line = "set -e; git stash -q; cat src/a.txt; git switch -qc fix; git stash pop -q; echo new > b.txt; git add -A; \
                git commit -qm two; git tag v1; git switch -q main; git merge -q fix";
    let ran = world.inside(line).ok();
    assert_eq!((&*ran.out, &*ran.err), ("one\n", ""));
    let log = "git fsck --strict 2>&1 | grep -v dangling; git log --format='%an %s' v1; git ls-files; git --no-optional-locks status -s";
    world.on_host(log, "").gives("Ada two\nt one\nb.txt\nsrc/a.txt");

    let ran = world.inside("rmdir .git .git/refs");
    assert_eq!(ran.err.matches("not empty").count(), ran.err.lines().count(), "{}", ran.err);

    let second = tree(&world.project);
    for line in [
        "git config core.fsmonitor ./evil",
        "echo x > .git/hooks/pre-commit",
        "echo '* filter=x' > .git/info/attributes",
        "echo ../x > .git/commondir",
        "echo /x > .git/objects/info/alternates",
        "mkdir .git/rebase-merge",
        "echo x > .git/refs/heads/HEAD",
        "rm .git/HEAD",
        "rm -r .git/objects/??",
    ] {
        assert_has(world.inside(line).err, "git's folders");
        assert_same_tree(&second, &tree(&world.project), line);
    }
    world.run("undo --yes").ok();
    let mut undone = tree(&world.project);
    undone.retain(|path, _| first.contains_key(path) || !path.starts_with(".git/objects"));
    assert_same_tree(&first, &undone, "after the undo");
}

#[test]
fn an_undo_leaves_the_commits_that_the_user_has_built_on() {
    let world = World::bubblewrap();
    repository(&world);
    let world = world.with_demo("write:project git");
    world.inside("echo two > src/a.txt && git commit -qam two").ok();
    world.git("branch mine");
    world.run("undo --yes").ok();
    world.on_host("git fsck --strict && git show mine:src/a.txt main:src/a.txt", "").gives("two\none");
}

#[test]
fn a_refreshed_index_is_no_later_work() {
    let world = World::bubblewrap();
    repository(&world);
    let world = world.with_demo("write:project git");
    let refresh = "touch -d yesterday src/a.txt; git status >/dev/null";
    world.inside("echo new > b.txt && git add b.txt && git commit -qm two").ok();
    world.on_host(refresh, "").ok();
    world.run("undo --yes").ok();
    world.on_host("git status -s; git log --format=%s; ls .git | grep -c before; true", "").gives("one\n0");

    let mut running =
        world.start_inside(&["sh", "-c", "touch c d; git add c; echo; read _; git add d; echo; read _"]);
    running.line();
    world.on_host(&refresh.replace("yesterday", "tomorrow"), "").ok();
    running.ask("");
    running.child.kill().unwrap();
    eventually("all is rolled back", || {
        world.on_host("git --no-optional-locks status -s", "").out.is_empty()
    });
}

#[test]
fn a_repository_with_later_work_stays_whole() {
    for (inside, later, status) in [
        (
            "git checkout -qb fix && git commit -qam two",
            "touch mine && git add mine && git commit -qm mine",
            " M src/a.txt\n",
        ),
        ("git add src", "git commit -qm mine", " M src/a.txt\n"),
        ("git commit -qam two", "touch mine && git add mine", "A  mine\n M src/a.txt\n"),
    ] {
        let world = World::bubblewrap();
        repository(&world);
        let world = world.with_demo("write:project git");
        world.inside(&format!("sed -i s/one/two/ src/a.txt && {inside}")).ok();
        world.on_host(&format!("sleep 0.05 && {later}"), "").ok();
        let git_folder = tree(&world.project.join(".git"));
        for flag in ["--dry-run", "--yes"] {
            let changes = world.json(&format!("undo {flag}"))["changes"].take();
            let actions: Vec<_> = changes.as_array().unwrap().iter().map(|step| &step["action"]).collect();
            assert_eq!(actions, ["keep", "restore"], "{changes}");
        }
        assert_same_tree(&git_folder, &tree(&world.project.join(".git")), inside);
        assert_eq!(world.on_host("git status -s", "").out, status);
    }
}

#[test]
fn python_makes_a_virtual_environment() {
    let world = World::bubblewrap().with_demo("write:project write:project/.venv");
    for folder in [".venv", "tools/env"] {
        let line = format!(
            "python3 -m venv --without-pip {folder} && touch $(echo {folder}/lib/*/site-packages)/a.py"
        );
        world.inside(&format!("{line} && {folder}/bin/python -c 'import a'")).ok();
    }
    assert_has(
        world.inside("mkdir -p own/site-packages && touch own/site-packages/a.pth").err,
        "at start-up",
    );
}

#[test]
fn a_linked_worktree_has_its_git_folder() {
    let mut world = World::bubblewrap();
    repository(&world);
    world.git("worktree add -b fix ../fix");
    world.write("only-in-main.txt", "");
    world.project = world.user.join("fix");
    let world = world.with_demo("");
    assert_eq!(world.inside("git log --format=%s; git status --short; ls ../app 2>/dev/null").out, "one\n");
    world.run("ext grant demo write:project git").ok();
    assert_eq!(world.inside("echo two > src/a.txt && git commit -qam two").ok().err, "");
    world.on_host("git -C ../app log --format=%s fix", "").gives("two\none");
    assert_has(world.inside("echo 'ref: refs/heads/fix' > ../app/.git/HEAD").err, "git's folders");
}

/// Each side adds to one counter in transactions of its own, so a lost update or a stale read shows in the end.
const COUNTING: &str = "import sqlite3, sys, time
db = sqlite3.connect(sys.argv[1], timeout=80, isolation_level=None)
db.execute('pragma wal_autocheckpoint = 20'); db.execute('pragma synchronous = off')
print(db.execute('select count(*) from rows').fetchone()[0] >= 0, flush=True); input()
for _ in range(150):
    db.execute('begin immediate')
    db.execute('insert into rows values ((select count(*) from rows), ?, zeroblob(900))', [sys.argv[2]])
    db.execute('commit')
    count, highest = db.execute('select count(*), max(number) from rows').fetchone()
    assert count == highest + 1
    time.sleep(0.001)
print('done', flush=True)";

fn sqlite_shares_a_database_with_the_host(world: World) {
    let world = world.with_demo("write:project");
    world.write("count.py", COUNTING);
    for mode in ["delete", "wal"] {
        let query = |sql: &str| {
            let script = format!(
                "import sqlite3; print(*sqlite3.connect('{mode}.db').execute('{sql}').fetchone() or [])"
            );
            world.on_host("python3 -", &script).ok().out.trim().to_owned()
        };
        assert_eq!(query(&format!("pragma journal_mode = {mode}")), mode);
        query("create table rows (number integer primary key, who, filling)");
        let mut inside = world.start_inside(&["python3", "count.py", &format!("{mode}.db"), "inside"]);
        assert_eq!(inside.line(), "True");
        let on_host = std::thread::scope(|scope| {
            let on_host = scope.spawn(|| world.on_host(&format!("python3 count.py {mode}.db host"), "\n"));
            let said = inside.ask("");
            assert_eq!((said, inside.finish().err), ("done".into(), String::new()));
            on_host.join().unwrap()
        });
        on_host.ok();
        assert_eq!(
            [query("select count(*), count(distinct who) from rows"), query("pragma integrity_check")],
            ["300 2", "ok"]
        );

        // The host has written since, so an undo must leave all of the database's files alone.
        query("create table later (a)");
        assert_has(world.run("undo --yes").ok().out, "keep");
        assert_eq!([query("select count(*) from rows"), query("pragma integrity_check")], ["300", "ok"]);
    }
}

/// Reads the newest rows until the host has written them all. A short read would be reported as damage.
const FOLLOWING: &str = "import sqlite3, sys
db = sqlite3.connect('file:' + sys.argv[1], uri=True, timeout=80, isolation_level=None)
db.execute('pragma journal_mode = wal'); db.execute('create table if not exists rows (filling)')
print('ready', flush=True)
while (db.execute('select rowid, hex(filling) from rows order by 1 desc').fetchone() or [0])[0] < 1000: pass
print('done', flush=True)";

const GROWING: &str = "import sqlite3, sys
db = sqlite3.connect(sys.argv[1], timeout=80, isolation_level=None)
db.execute('pragma wal_autocheckpoint = 1'); db.execute('pragma synchronous = off')
for _ in range(1000): db.execute('insert into rows values (zeroblob(9000))')";

#[test]
fn sqlite_follows_the_host_in_a_database_that_it_made_or_only_reads() {
    let world = World::bubblewrap().with_demo("write:project");
    world.write("follow.py", FOLLOWING);
    world.write("grow.py", GROWING);
    let make = "import sqlite3; sqlite3.connect('old.db').executescript('pragma journal_mode = wal; create table rows (filling)')";
    world.on_host("python3 -", make).ok();
    for (file, how) in [("new.db", "rwc"), ("old.db", "ro")] {
        let mut inside = world.start_inside(&["python3", "follow.py", &format!("{file}?mode={how}")]);
        assert_eq!(inside.line(), "ready");
        world.on_host(&format!("python3 grow.py {file}"), "").ok();
        assert_eq!((inside.line(), inside.finish().err), ("done".into(), String::new()));
    }
}

#[test]
fn a_new_file_of_another_kind_can_be_mapped_for_sharing() {
    let world = World::bubblewrap().with_demo("write:project");
    let script = "import mmap, tempfile
for file in open('plain', 'w+b'), tempfile.NamedTemporaryFile(dir='.'):
    file.truncate(4096); memory = mmap.mmap(file.fileno(), 0); memory[:2] = b'ok'; memory.flush(); print(file.read(2))";
    world.write("map.py", script);
    assert_eq!(world.inside("python3 map.py").ok().out, "b'ok'\nb'ok'\n");
}

#[test]
fn npm_installs_into_a_new_folder() {
    let world = World::bubblewrap().with_demo("write:project");
    let node = world.on_host("node -p process.execPath", "").ok().out;
    let toolchain = Path::new(node.trim()).parent().unwrap().parent().unwrap();
    assert!(
        toolchain.starts_with("/usr")
            || world.run(&format!("ext grant demo read:{}", toolchain.display())).code == 0
    );
    // A real package with a program and dot-named files, packed from the tests' own install.
    let package = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/clients/node_modules/which");
    let needed = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/clients/node_modules/isexe");
    let mut pack = Command::new("npm");
    pack.args(["pack", "--silent", "--ignore-scripts", package, needed])
        .env("HOME", &world.user)
        .current_dir(&world.project);
    Ran::of(pack, "").ok();
    let first = tree(&world.project);

    let ran = world.inside("mkdir site && cd site && npm init -y >/dev/null && npm install --silent --offline ../*.tgz && npx node-which sh").ok();
    assert_eq!((ran.out.ends_with("/sh\n"), &*ran.err), (true, ""));
    assert!(world.project.join("site/node_modules/.bin/node-which").is_symlink());
    assert_has(world.on_host("site/node_modules/.bin/node-which sh", "").ok().out, "/sh");
    let installed = world.newest_entry();
    assert_eq!(
        world
            .inside("cd site && npm ci --silent --offline && npm uninstall --silent --offline which")
            .ok()
            .err,
        ""
    );
    world.run("undo --yes").ok();
    world.run(&format!("undo {installed} --yes")).ok();
    assert_same_tree(&first, &tree(&world.project), "after both undos");
}

#[test]
fn an_office_file_is_unpacked_edited_and_packed_again() {
    let world = World::bubblewrap().with_demo("write:project");
    let make = "import zipfile\nwith zipfile.ZipFile('report.docx', 'w') as made:\n\
                \x20for name in '[Content_Types].xml', '_rels/.rels', 'word/_rels/document.xml.rels', 'word/document.xml': made.writestr(name, '<draft/>')";
    world.on_host("python3 -", make).ok();
    // Into a folder that the user made, and in three runs, as a skill's scripts do it.
    std::fs::create_dir(world.project.join("unpacked")).unwrap();
    for line in [
        "python3 -m zipfile -e report.docx unpacked",
        "sed -i s/draft/final/ unpacked/word/document.xml unpacked/_rels/.rels",
        "cd unpacked && python3 -m zipfile -c ../report.docx * && cd .. && rm -r unpacked",
    ] {
        assert_eq!(world.inside(line).ok().err, "", "{line}");
    }
    let read = "import zipfile; packed = zipfile.ZipFile('report.docx'); print(packed.read('_rels/.rels'), packed.read('word/document.xml'))";
    world.on_host("python3 -", read).gives("b'<final/>' b'<final/>'");
}
