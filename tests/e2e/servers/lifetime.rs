//! When a server starts and stops, who shares it, and what becomes of its changes to files.

use crate::support::mcp::{Mcp, text};
use crate::support::*;

const BORN: &str = "text = state['born']";

crate::in_each!([bubblewrap, podman, without_fuse] {
    each_call_is_on_the_host_when_it_returns_and_can_be_undone,
    a_crash_rolls_back_only_the_call_in_flight,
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

#[test]
fn a_file_that_stays_open_is_kept_for_each_call() {
    let world = World::bubblewrap().with_server(json!({}), "--grant write:project");
    world.code("state['file'] = open('log.txt', 'w', buffering=1); state['file'].write('one\\n')").ok();
    world.code("state['file'].seek(0); state['file'].write('two\\n')").ok();
    assert_eq!(world.read("log.txt"), "two\n");
    world.run("undo --yes").ok();
    assert_eq!(world.read("log.txt"), "one\n");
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
fn on_a_copy_one_that_stays_for_a_session_may_not_write() {
    let world = World::without_fuse().with_server(json!({}), "--grant write:project");
    world.run("ext config demo instance=session").ok();
    world.code("Path('a.txt').write_text('lost')").fails("cordon ext revoke demo write:project");
    world.run("ext revoke demo write:project").ok();
    let mut mcp = Mcp::connect(&world);
    assert_eq!(mcp.code(BORN), mcp.code(BORN));
}
