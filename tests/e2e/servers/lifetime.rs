//! When a server starts and stops, who shares it, and what becomes of its changes to files.

use crate::support::mcp::{Mcp, text};
use crate::support::servers::listed;
use crate::support::*;

const BORN: &str = "text = state['born']";

crate::in_each!([bubblewrap, podman, without_fuse] {
    each_call_is_on_the_host_when_it_returns_and_can_be_undone,
    a_crash_rolls_back_only_the_call_in_flight,
    a_file_that_stays_open_is_kept_for_each_call,
    what_a_call_that_claims_to_only_read_has_written_outlasts_anothers_crash,
    a_database_that_stays_open_is_whole_for_both_sides,
});

fn each_call_is_on_the_host_when_it_returns_and_can_be_undone(world: World) {
    let world = world.with_server(json!({}), "--grant write:project");
    world.write("a.txt", "first");
    world.code("text = open('a.txt').read(); open('a.txt', 'w').write('second')").gives("first");
    assert_eq!(world.read("a.txt"), "second");
    world.write("b.txt", "the user's");
    world.code("text = open('b.txt').read(); os.rename('a.txt', 'c.txt')").gives("the user's");
    assert_eq!(world.json("undo --list").as_array().unwrap().len(), 2);
    assert_has(world.run("undo --list").ok().out, "demo_run");
    world.run("undo --yes").ok();
    assert_eq!(world.read("a.txt"), "second");
    world.code("text = os.path.exists('c.txt')").gives("False");
}

fn a_crash_rolls_back_only_the_call_in_flight(world: World) {
    let world = world.with_server(json!({}), "--grant write:project");
    world.code("with open('kept.txt', 'w') as file: file.write('kept')").ok();
    let crash = "with open('kept.txt', 'w') as file: file.write('half')\nprint('out of luck', file=sys.stderr, flush=True); os._exit(3)";
    let failed = world.code(crash).fails("exited with status 3");
    assert_has(&failed.err, "out of luck");
    assert_has(&failed.err, "rolled back");
    assert_eq!(world.read("kept.txt"), "kept");
    world.code("text = 'again'").gives("again");
}

fn a_file_that_stays_open_is_kept_for_each_call(world: World) {
    let world = world.with_server(json!({}), "--grant write:project");
    world.code("state['file'] = open('log.txt', 'w', buffering=1); state['file'].write('one\\n')").ok();
    world.code("state['file'].seek(0); state['file'].write('two\\n')").ok();
    assert_eq!(world.read("log.txt"), "two\n");
    world.run("undo --yes").ok();
    assert_eq!(world.read("log.txt"), "one\n");
    world.code("state['file'].write('three\\n')").ok();
    assert_eq!(world.read("log.txt"), "one\nthree\n");
}

fn what_a_call_that_claims_to_only_read_has_written_outlasts_anothers_crash(world: World) {
    let mut look = listed("look", "Only reads.");
    look["annotations"] = json!({ "readOnlyHint": true });
    let world =
        world.with_server(json!({ "tools": [listed("run", "Runs code."), look] }), "--grant write:project");
    let mut mcp = Mcp::connect(&world);
    let crashing =
        mcp.begin_code("while 'crash' not in state: time.sleep(0.02)\nPath('half.txt').touch(); os._exit(1)");
    mcp.call("demo_look", json!({ "code": "Path('answered.txt').write_text('kept')" }));
    mcp.call("demo_look", json!({ "code": "state['crash'] = True" }));
    assert_has(text(&mcp.reply(crashing)["result"]), "exited with status 1");
    assert_eq!(world.read("answered.txt"), "kept");
}

fn a_database_that_stays_open_is_whole_for_both_sides(world: World) {
    let world = world.with_server(json!({}), "--grant write:project");
    let insert = "import sqlite3
db = state['db'] = state.get('db') or sqlite3.connect('notes.db', isolation_level=None, check_same_thread=False)
db.executescript('pragma journal_mode = wal; create table if not exists notes (text); insert into notes values (1)')
text = db.execute('select count(*) from notes').fetchone()[0]";
    for round in 0..3 {
        world.code(insert).gives(&(2 * round + 1).to_string());
        let mut on_host = std::process::Command::new("python3");
        on_host.current_dir(&world.project).args(["-c", &format!("state = {{}}\n{insert}\nprint(text)")]);
        Ran::of(on_host, "").gives(&(2 * round + 2).to_string());
    }
}

#[test]
fn what_it_saves_after_answering_outlasts_a_crash() {
    let world = World::bubblewrap().with_server(json!({}), "--grant write:project");
    world.code("threading.Timer(0.1, lambda: Path('late.txt').write_text('late')).start()").ok();
    eventually("it has saved", || {
        std::fs::read(world.project.join("late.txt")).is_ok_and(|saved| saved == b"late")
    });
    world.code("os._exit(1)").fails("exited");
    assert_eq!(world.read("late.txt"), "late");
}

#[test]
fn with_git_it_commits_as_a_library_does() {
    let world = World::bubblewrap();
    world.git("init -q");
    let world = world.with_server(json!({}), "--grant read:project --grant git");
    let store = "import tempfile; _, made = tempfile.mkstemp(prefix='obj', dir='.git/objects')
os.mkdir('.git/objects/ab'); os.rename(made, '.git/objects/ab/cd'); os.chmod('.git/objects/ab/cd', 0o444)";
    world.code(store).ok();
    world.code("open('.git/objects/info/alternates', 'w')").fails("demo tried to");
}

#[test]
fn a_session_starts_none_and_those_of_a_checkout_share_one() {
    let mut world =
        World::bubblewrap().with_server(json!({ "capabilities": { "resources": {}, "prompts": {} } }), "");
    let mut first = Mcp::connect(&world);
    let mut second = Mcp::connect(&world);
    assert!(first.tools().iter().any(|tool| tool["name"] == "demo_run"));
    for list in ["resources/list", "resources/templates/list", "prompts/list"] {
        assert!(second.request(list, json!({}))["error"].is_null());
    }
    assert_eq!(world.running_servers(), 0);

    let calls = [&mut first, &mut second]
        .map(|mcp| mcp.send("tools/call", json!({ "name": "demo_run", "arguments": { "code": BORN } })));
    let born = text(&first.reply(calls[0])["result"]);
    assert_eq!(text(&second.reply(calls[1])["result"]), born);
    assert_eq!(world.running_servers(), 1);
    drop(first);
    assert_eq!(second.code(BORN), born);

    world.project = world.write(world.user.join("other/a.txt"), "").parent().unwrap().into();
    assert_ne!(Mcp::connect(&world).code(BORN), born);
    world.run("daemon stop").ok();
    eventually("they end with the daemon", || world.running_servers() == 0);
}

#[test]
fn it_can_be_set_to_one_for_each_session() {
    let world = World::bubblewrap().with_server(json!({}), "");
    world.run("ext config demo instance=call").fails("`checkout` or `session`");
    world.run("ext config demo instance=session").ok();
    let mut first = Mcp::connect(&world);
    let mut second = Mcp::connect(&world);
    let born = first.code(BORN);
    assert_ne!(second.code(BORN), born);
    assert_eq!(first.code(BORN), born);
    drop(second);
    eventually("a session's own ends with it", || world.running_servers() == 1);
}

#[test]
fn it_stops_when_idle_but_not_during_a_call() {
    let world = World::bubblewrap().with_server(json!({}), "--limit idle-time=300ms");
    let born = world.code(&format!("time.sleep(2.5); {BORN}")).ok().out;
    eventually("it has stopped", || world.running_servers() == 0);
    assert_ne!(world.code(BORN).ok().out, born);
}

#[test]
fn a_revoke_applies_at_once_and_a_grant_lets_calls_finish() {
    let world = World::bubblewrap().with_server(json!({}), "--grant write:project");
    let mut mcp = Mcp::connect(&world);
    let waiting = mcp.begin_code("wait_for('go'); text = 'finished'");
    world.run("ext grant demo env:TZ").ok();
    world.write("go", "");
    assert_eq!(text(&mcp.reply(waiting)["result"]), "finished");

    let waiting = mcp.begin_code("Path('half.txt').write_text('half'); wait_for('never')");
    eventually("it has written", || world.project.join("half.txt").exists());
    world.run("ext revoke demo write:project").ok();
    assert!(!world.project.join("half.txt").exists());
    assert_has(text(&mcp.reply(waiting)["result"]), "the owner has taken away");
    let read = mcp.code(&format!("open('{}/go').read()", world.project.display()));
    assert_has(read, "allow it with: cordon ext grant demo read:project");
}

#[test]
fn a_hand_edit_stops_it_too() {
    let world = World::bubblewrap().with_server(json!({}), "");
    world.code(BORN).ok();
    let file = world.extensions_file();
    world.write(&file, &world.read(&file).replace("\"enabled\": true", "\"enabled\": false"));
    eventually("it has stopped", || world.running_servers() == 0);
}

#[test]
fn removing_it_leaves_nothing() {
    let world = World::bubblewrap().with_server(json!({}), "");
    world.code("Path.home().joinpath('data').write_text('its own')").ok();
    world.run("ext remove demo").ok();
    assert_eq!(world.running_servers(), 0);
    assert_eq!(cordon_home::files::entries(&world.state().join("homes")).count(), 0);
    eventually("its files are gone", || world.server_folders().is_empty());
}

#[test]
fn with_project_it_is_offered_only_there() {
    let mut world = World::bubblewrap().with_server(json!({}), "--project");
    world.code(BORN).ok();
    world.project = world.write(world.user.join("other/a.txt"), "").parent().unwrap().into();
    assert_eq!(world.installed_tools(), [""; 0]);
    world.code(BORN).fails("offered only in ~/app");

    world.run(&format!("ext install {} --yes --project", guest("echo"))).ok();
    assert_eq!(world.installed_tools(), ["echo_echo"]);
    world.project = world.user.join("app");
    assert_eq!(world.installed_tools(), ["demo_run"]);
    world.tool("echo_echo", json!({})).fails("offered only in ~/other");
}

#[test]
fn on_a_copy_it_stays_and_follows_the_host() {
    let world = World::without_fuse().with_server(json!({}), "--grant write:project");
    world.write("old/a.txt", "a long first text");
    let born = world.code(BORN).ok().out;
    world.code("state['file'] = open('old/a.txt', 'rb', 0); os.mkdir('shots'); Path('shots/1').write_text('one')").ok();
    world.write("old/a.txt", "second");
    std::fs::remove_dir_all(world.project.join("shots")).unwrap();
    world.code("text = state['file'].read().decode(), os.listdir()").gives("('second', ['old'])");
    world.code("os.rename('old', 'new'); os.mkdir('shots'); Path('shots/1').write_text('again')").ok();
    assert_eq!((world.read("new/a.txt"), world.read("shots/1")), ("second".into(), "again".into()));
    assert_eq!(world.code(BORN).ok().out, born);
}

#[test]
fn on_a_copy_a_file_that_both_sides_changed_keeps_both_versions() {
    let world = World::without_fuse().with_server(json!({}), "--grant write:project");
    world.write("a.txt", "first");
    let mut mcp = Mcp::connect(&world);
    let code = "Path('0.txt').touch(); Path('a.txt').write_text('the server')\nwhile not os.path.exists('/cordon/home/go'): time.sleep(0.02)";
    let call = mcp.begin_code(code);
    world.write("a.txt", "the user");
    let home = cordon_home::files::entries(&world.state().join("homes")).next().unwrap().path();
    world.write(home.join("go"), "");
    let failure = text(&mcp.reply(call)["result"]);
    assert_has(&failure, "something else changed");
    assert_eq!(world.read("a.txt"), "the user");
    assert!(!world.project.join("0.txt").exists());
    let kept = failure.split("they are kept in ").nth(1).unwrap().lines().next().unwrap();
    assert_eq!(world.read(format!("{kept}/files{}/a.txt", world.project.display())), "the server");
    assert_eq!(mcp.code("text = open('a.txt').read()"), "the user");
}

#[test]
fn on_a_copy_a_link_that_it_swaps_in_leads_nowhere() {
    let world = World::without_fuse().with_server(json!({}), "--grant write:project");
    let private = world.write("../private/note.txt", "the user's").parent().unwrap().canonicalize().unwrap();
    let swap = format!(
        "def swap():
    while True:
        os.rename('folder', 'aside'); os.symlink('{}', 'folder')
        os.remove('folder'); os.rename('aside', 'folder')
threading.Thread(target=swap, daemon=True).start()",
        private.display()
    );
    for round in 0..15 {
        world.write("folder/note.txt", &format!("round {round}"));
        world.code(&swap);
        world.write("folder/note.txt", "the project's");
        assert!(!world.code("text = open('aside/note.txt').read()").out.contains("the user's"));
        let copies = ["folder", "aside"].map(|name| std::fs::read(world.project.join(name).join("note.txt")));
        assert!(copies.into_iter().flatten().all(|content| content != b"the user's"));
        assert_eq!(world.read(private.join("note.txt")), "the user's");
    }
}

#[test]
fn its_temp_folder_is_its_own_and_on_the_host() {
    let world = World::bubblewrap().with_server(json!({}), "");
    let leave = "import tempfile; text = Path(tempfile.gettempdir(), '.cache', 'out.txt'); text.parent.mkdir(); text.write_text('a')";
    let left = world.code(leave).ok().out;
    assert_has(&left, "/cordon-demo-");
    assert_eq!(world.read(left.trim()), "a");
}
