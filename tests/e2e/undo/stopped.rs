//! What Cordon stops, or a crash ends, is rolled back, and the model is told.

use crate::support::containers::{assert_same_tree, tree};
use crate::support::mcp::{Mcp, text};
use crate::support::*;

const ROLLED_BACK: &str = "did not finish, so its changes to files were rolled back";

#[test]
fn a_tool_that_is_stopped_or_crashes_leaves_no_cut_file() {
    let world = World::with_probe("write:project");
    world.write("doc.txt", "work");
    world.run("ext limit probe time=1s write=1MiB").ok();
    let mut mcp = Mcp::connect(&world);
    for (tool, arguments) in [
        ("probe_file", json!({ "op": "cut-and-spin", "a": "doc.txt" })),
        ("probe_file", json!({ "op": "cut-and-panic", "a": "doc.txt" })),
        ("probe_file", json!({ "op": "fill", "a": "doc.txt", "n": 2_000_000 })),
    ] {
        let result = mcp.call(tool, arguments);
        assert_eq!((&result["isError"], world.read("doc.txt")), (&json!(true), "work".into()));
        assert_has(text(&result), format!("{ROLLED_BACK}: {}", world.project.join("doc.txt").display()));
    }
    // None of those is what the user means to undo, though each can be brought back by its id.
    world.run("undo --yes").fails("nothing to undo");
    world.run(&format!("undo {} --yes", world.newest_entry())).ok();
    assert_ne!(world.read("doc.txt"), "work");
}

#[test]
fn a_cancelled_call_and_one_that_a_kill_ended_are_told_of_at_the_next() {
    let world = World::with_probe("write:project");
    world.write("doc.txt", "work");
    let mut mcp = Mcp::connect(&world);
    for is_killed in [false, true] {
        let call = json!({ "name": "probe_file", "arguments": { "op": "cut-and-spin", "a": "doc.txt" } });
        let id = mcp.send("tools/call", call);
        eventually("the file is cut", || world.read("doc.txt").is_empty());
        if is_killed {
            kill(world.daemon());
            world.daemon();
        } else {
            mcp.notify("notifications/cancelled", json!({ "requestId": id }));
        }
        eventually("the model is told", || {
            text(&mcp.call("probe_act", json!({ "op": "echo" }))).contains(ROLLED_BACK)
        });
        assert_eq!(world.read("doc.txt"), "work");
    }
}

#[test]
fn a_hook_that_is_stopped_is_rolled_back() {
    let world = World::with_built_ins();
    world.install(&guest("hook"), "hook:tool.after write:project");
    world.run(&format!("ext config hook answer=cut:{}", world.write("doc.txt", "work").display())).ok();
    let payload = json!({
        "hook_event_name": "PostToolUse", "cwd": world.project, "session_id": "s",
        "tool_name": "Bash", "tool_input": { "command": "ls" }, "tool_response": {},
    });
    assert_has(world.run_with("hook claude", &payload.to_string()).ok().out, ROLLED_BACK);
    assert_eq!(world.read("doc.txt"), "work");
}

#[test]
fn after_a_kill_a_file_that_was_changed_since_stays_and_is_named() {
    let world = World::bubblewrap().with_demo("write:project");
    for name in ["edited.txt", "other.txt"] {
        world.write(name, "first");
    }
    let mut running = world.start_inside(&[
        "sh",
        "-c",
        "echo script > other.txt; exec 3> edited.txt; echo script >&3; ls; sleep 600",
    ]);
    running.line();
    kill(world.daemon());
    running.finish();
    world.write("edited.txt", "later work");
    let told = world.inside("true").ok().err;
    assert_has(told, "edited.txt stays, since something else has changed it; its earlier version is");
    assert_eq!(
        ["edited.txt", "edited.txt.before-1", "other.txt"].map(|path| world.read(path)),
        ["later work", "first", "first"]
    );
}

#[test]
fn what_the_host_saved_in_the_middle_of_a_run_comes_back() {
    let world = World::bubblewrap().with_demo("write:project");
    world.write("doc.txt", "first");
    let mut running = world.start_inside(&[
        "sh",
        "-c",
        "echo script > doc.txt; echo; read go; : > doc.txt; echo; sleep 600",
    ]);
    running.line();
    world.write("doc.txt", "the user's");
    running.ask("");
    running.child.kill().unwrap();
    running.finish();
    eventually("it is rolled back", || !super::has_open_entry(&world));
    assert_eq!([world.read("doc.txt"), world.read("doc.txt.before-1")], ["the user's", "first"]);
}

#[test]
fn folders_that_a_script_closed_are_no_obstacle() {
    let world = World::bubblewrap().with_demo("write:project");
    world.write("kept/a.txt", "a");
    let first = tree(&world.project);
    world.inside("mkdir -p shut/in; echo s > shut/in/s; chmod 0 shut/in/s shut/in shut; chmod 0 kept/a.txt; chmod 555 kept").ok();
    world.run("undo --yes").ok();
    assert_same_tree(&first, &tree(&world.project), "after the undo");
}

#[test]
fn an_interrupt_at_a_terminal_says_that_it_rolls_back() {
    let world = World::bubblewrap().with_demo("write:project");
    let typist = "import os, pty, sys
process, terminal = pty.fork()
process or os.execv(sys.argv[1], sys.argv[1:])
os.read(terminal, 99); os.write(terminal, b'\\x03'); status = os.waitpid(process, 0)[1]
print(os.WTERMSIG(status), os.read(terminal, 999))";
    let mut python = std::process::Command::new("python3");
    python.args(["-c", typist]).arg(&world.program).envs(world.env.clone()).current_dir(&world.project);
    python.args(["skill", "exec", "demo", "--", "sh", "-c", "touch a; printf .; sleep 99"]);
    let said = Ran::of(python, "").ok().out;
    assert!(said.starts_with("2 ") && said.contains("rolled back"), "{said}");
    eventually("the file has gone", || !world.project.join("a").exists());
}

#[test]
fn a_scripts_default_time_is_its_own() {
    let world = World::bubblewrap().with_demo("");
    world.run("ext limit demo time=1s").ok();
    assert_has(world.run("ext limit demo time=default").ok().out, "time=10m");
}
