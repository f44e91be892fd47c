//! The wait engine.

use super::*;

fn waited(world: &World, pane: &str, command: &str, flags: &[&str]) -> Value {
    let ran = world.cordon(&[&["send", pane, "--json", "--wait"], flags, &["--", command]].concat());
    serde_json::from_str::<Value>(&ran.out).unwrap_or_else(|_| panic!("{ran:?}"))["wait"].take()
}

fn a_command_gives_its_output_and_status(shell: &str, status: &str) {
    let world = world();
    world.pane("shell", shell);
    world.run("wait output shell --match [$#%>]").ok();
    let long = format!("echo {}", "word ".repeat(60));
    for (command, output, exit_status) in [
        ("echo old-done", "old-done", 0),
        ("sleep 0.3; sh -c 'echo late; exit 3'", "late", 3),
        (&format!("echo {status}"), "3", 0),
        ("true", "", 0),
        ("printf two", "two", 0),
        ("cd /; false", "", 1),
        (&long, long[5..].trim_end(), 0),
    ] {
        let waited = waited(&world, "shell", command, &[]);
        let got = (&waited["outcome"], waited["output"].as_str().unwrap().trim_end(), &waited["exitStatus"]);
        assert_eq!(
            got,
            (&json!("finished"), output, &json!(exit_status)),
            "{command}\n{}",
            world.screen("shell")
        );
    }
    assert!(!world.screen("shell").contains("cordon_"), "{}", world.screen("shell"));
    assert_eq!(world.cordon(&["send", "shell", "--wait", "sh -c 'exit 9'"]).code, 9);

    // Neither the echo nor what is on the screen counts.
    let gate = world.project.join("gate");
    world
        .cordon(&[
            "send",
            "shell",
            &format!("sh -c 'until [ -e {} ]; do sleep 0.05; done'; echo done", gate.display()),
        ])
        .ok();
    world.run("wait output shell --match done --timeout 600").fails("600 ms have passed");
    world.write(gate, "");
    world.run("wait output shell --match ^d.ne$").gives("done");
    world.run("wait output shell --match old-d... --since screen").gives("old-done");
}

#[test]
fn bash() {
    a_command_gives_its_output_and_status(BASH, "$?");
}

#[test]
fn bash_without_bracketed_paste() {
    a_command_gives_its_output_and_status(
        "echo 'set enable-bracketed-paste off' > inputrc; INPUTRC=inputrc exec bash --norc",
        "$?",
    );
}

#[test]
fn prompts_of_two_lines_that_change() {
    a_command_gives_its_output_and_status(r"PS1='\w\n[$?] \t $ ' exec bash --norc", "$?");
    a_command_gives_its_output_and_status(
        "printf 'PS1=\"%%~\n%%* %%# \"; RPS1=right' > ~/.zshrc; exec zsh -d",
        "$?",
    );
}

#[test]
fn a_command_that_ends_at_the_panes_edge_is_no_output() {
    let world = world();
    world.write(world.user.join(".zshrc"), "PS1='$ '");
    for (pane, shell) in [("zsh", "exec zsh -d"), ("bash", "PS1='$ ' exec bash --norc")] {
        world.pane(pane, shell);
        world.run(&format!("wait output {pane} --match [$]")).ok();
        for length in 96..=100 {
            let command = format!("echo out; : {}", "x".repeat(length - 12));
            assert_eq!(waited(&world, pane, &command, &[])["output"], "out\n", "{pane}, {length}");
        }
    }
}

#[test]
fn asking_for_a_status_leaves_the_shell_as_it_was() {
    let world = world();
    world.pane("shell", r"PS1='top\n$ ' exec bash --norc");
    let run = |command: &str| world.cordon(&["send", "shell", "--wait", "--", command]);
    run("set -e; printf two").gives("two");
    assert_eq!(run("false && true").code, 1);
    assert_has(run("!!").out, "false && true");
    eventually("the prompt is back", || world.screen("shell").ends_with("top\n$"));
    assert_eq!(
        world.screen("shell"),
        "top\n$ set -e; printf two\ntwotop\n$ false && true\ntop\n$ !!\nfalse && true\ntop\n$"
    );
    world.run("send shell --match top --timeout 500 true").fails("nothing matched");

    // Where it can't be asked, that is no success.
    run("read -e -p 'Name> ' name; echo \"got $name\"").fails("status is unknown");
    assert_has(run("Ada").out, "got Ada");
    let handle = world.json("send shell sleep 0.3")["handle"].take();
    world.tmux(&["send-keys", "half a thought"]);
    assert_eq!(Api::of(&world).post("wait", json!({ "handle": handle })).1["exitStatus"], Value::Null);
    assert!(world.screen("shell").ends_with("$ half a thought"));
    world.tmux(&["send-keys", "C-u", "clear; echo theirs", "Enter"]);
    world.run("wait output shell --match ^theirs").ok();
    world.run("send shell sleep 1.5").ok();
    eventually("it runs", || world.tmux(&["display-message", "-p", "#{pane_current_command}"]) == "sleep");
    let ahead = run("echo late");
    assert!(ahead.code == 1 && ahead.out.contains("late"), "{ahead:?}");
}

#[test]
fn dash() {
    a_command_gives_its_output_and_status("exec dash", "$?");
}

#[test]
fn zsh() {
    a_command_gives_its_output_and_status("exec zsh -f", "$?");
}

#[test]
fn fish() {
    a_command_gives_its_output_and_status(
        "mkdir -p ~/.local/share/fish/generated_completions; exec fish",
        "$status",
    );
}

#[test]
fn a_handle_finds_what_has_long_scrolled_past() {
    let world = world();
    let (target, mut api) = (world.pane("shell", BASH), Api::of(&world));
    let handle = api.run(&send(&target, "seq 30000; printf last; touch ended", true))["handle"].take();
    eventually("it has ended", || world.project.join("ended").exists());
    assert_eq!(api.post("wait", json!({ "handle": handle, "match": "^17\\n18$" })).1["matched"], "17\n18");
    let whole = api.post("wait", json!({ "handle": handle })).1;
    assert!(whole["output"].as_str().unwrap().ends_with("29999\n30000\nlast\n"), "{whole}");
    assert_eq!(
        (&whole["truncated"], &whole["gap"], &whole["exitStatus"]),
        (&json!(true), &json!(false), &json!(0))
    );
    assert_has(world.screen("shell"), "last$");

    // A later command's output and status are not this one's.
    let first = api.run(&send(&target, "echo first; false", true))["handle"].take();
    eventually("the prompt is back", || world.screen("shell").ends_with("first\n$"));
    world.run("send shell --wait echo second").gives("second");
    let first = api.post("wait", json!({ "handle": first })).1;
    assert_eq!(
        (&first["outcome"], &first["output"], &first["exitStatus"]),
        (&json!("finished"), &json!("first\n"), &Value::Null)
    );

    let read = api.run(&read(&target))["handle"].take();
    assert_eq!(api.post("wait", json!({ "handle": read })), refused(409, "operation-unavailable"));
    assert_eq!(api.post("wait", json!({})), refused(400, "invalid-request"));
}

#[test]
fn a_question_or_an_unfinished_command_is_never_typed_at() {
    for shell in [BASH, "exec dash"] {
        let world = world();
        world.pane("shell", shell);
        world.write("ask.sh", "printf 'a$ '; read a; printf 'a$ '; read b; echo \"got $a$b\"");
        for (command, rest, expected) in [
            ("printf 'Name: '; read name; echo \"got $name\"", &["Ada"][..], "got Ada"),
            ("echo 'got open", &["quote'"], "got open\nquote"),
            ("sh ask.sh", &["1", "2"], "got 12"),
        ] {
            for text in [command].iter().chain(&rest[..rest.len() - 1]) {
                assert_ne!(waited(&world, "shell", text, &["--timeout", "700"])["outcome"], "finished");
            }
            assert_eq!(
                waited(&world, "shell", rest[rest.len() - 1], &["--match", expected])["outcome"],
                "matched"
            );
            eventually("the prompt is back", || world.screen("shell").ends_with(['$', '#']));
        }
    }
}

#[test]
fn another_program_is_waited_for_until_it_is_quiet() {
    let world = world();
    world.pane("python", "exec python3 -q");
    world.run("wait output python --match >>>").ok();
    let answer = waited(&world, "python", "print('six', 6 * 7)", &["--quiet", "2000"]);
    assert_eq!(
        (&answer["outcome"], &answer["output"], &answer["exitStatus"]),
        (&json!("quiet"), &json!("six 42\n>>>"), &Value::Null)
    );
    world.run("send python 5 --match ^5$").ok();
    world.pane("cat", "exec cat");
    assert_eq!(waited(&world, "cat", "twice", &["--match", "twice"])["output"], "twice\n");
}

#[test]
fn a_wait_outlasts_a_detach_and_a_move_and_ends_with_its_pane() {
    let world = world();
    let (target, mut api) =
        (world.pane("moving", "while read line; do echo \"got $line\"; done"), Api::of(&world));
    world.pane("other", "exec cat");
    for (word, disturbance) in [
        ("one", ["detach-client", "-s", "moving", ";"]),
        ("two", ["move-window", "-smoving:0", "-t", "other:9"]),
    ] {
        let handle = api.run(&send(&target, "start", true))["handle"].take();
        std::thread::scope(|scope| {
            let waiting = scope
                .spawn(|| api.post("wait", json!({ "handle": handle, "match": format!("got {word}") })).1);
            world.tmux(&disturbance);
            eventually("it has matched", || {
                world.try_tmux(&["send-keys", "-t", "%0", word, "Enter"]).code == 0 && waiting.is_finished()
            });
            let waited = waiting.join().unwrap();
            assert_eq!(waited["outcome"], "matched", "{waited}");
        });
    }
    world
        .cordon(&["send", "%0", "--no-enter", "--match", "never", "\x04"])
        .fails("nothing matched, and the pane is gone");
}

#[test]
fn a_session_that_ends_just_as_a_wait_attaches_to_it_is_no_error() {
    for (ending, outcome) in
        [("tmux move-window -s moving:0 -t other:9", "matched"), ("tmux kill-session -t moving", "pane-gone")]
    {
        let mut world = world();
        let interruption = world.interrupt_following();
        let (target, mut api) =
            (world.pane("moving", "while read line; do echo \"got $line\"; done"), Api::of(&world));
        world.pane("other", "exec cat");
        let handle = api.run(&send(&target, "start", true))["handle"].take();
        // The pause lets the clients of the session leave: tmux before 3.7 can crash if one does as another attaches.
        world.write(&interruption, &format!("{ending}; sleep 0.5"));
        world.tmux(&["detach-client", "-s", "moving"]);
        eventually("the listener has left", || {
            !world.tmux(&["list-clients", "-F", "#{client_flags}"]).contains("pause-after")
        });
        std::thread::scope(|scope| {
            let waiting =
                scope.spawn(|| api.post("wait", json!({ "handle": handle, "match": "got word" })).1);
            eventually("the wait attaches", || !interruption.exists());
            eventually("the wait has ended", || {
                world.try_tmux(&["send-keys", "-t", "%0", "word", "Enter"]);
                waiting.is_finished()
            });
            let waited = waiting.join().unwrap();
            assert_eq!(waited["outcome"], outcome, "{waited}");
        });
    }
}

#[test]
fn a_flood_holds_up_no_other_pane_and_is_not_kept() {
    let world = world();
    world.pane("quiet", BASH);
    world.tmux(&["split-window", "-d", "-t", "quiet:", BASH, ";", "select-pane", "-t", "%1", "-T", "loud"]);
    let pid = world.daemon();
    let resident = || {
        let listed =
            std::process::Command::new("ps").args(["-o", "rss=", "-p", &pid.to_string()]).output().unwrap();
        String::from_utf8(listed.stdout).unwrap().trim().parse::<u64>().unwrap() >> 10
    };
    world.run("send quiet --wait true").ok();
    let before = resident();
    let flood = format!(
        "printf '\\033]0;'; head -c 60000000 /dev/zero | tr '\\0' a; printf '\\007'; yes {} | head -c 60000000; echo the-end-$((6*7))",
        "x".repeat(90)
    );
    std::thread::scope(|scope| {
        let flooding =
            scope.spawn(|| waited(&world, "loud", &flood, &["--match", "the-end-42", "--timeout", "600000"]));
        while !flooding.is_finished() {
            world.run("send quiet --wait echo here").gives("here");
            assert!(resident() < before + 50, "{} MB, from {before}", resident());
        }
        assert_eq!(flooding.join().unwrap()["matched"], "the-end-42");
    });
}

#[test]
fn the_hook_publishes_what_an_assistant_is_doing() {
    let mut world = World::with_built_ins().with_terminals();
    let target = world.pane("team", "exec cat");
    world.set(
        "TMUX",
        format!(
            "{},{},0",
            world.default_socket().display(),
            world.tmux(&["display-message", "-p", "#{pid}"])
        ),
    );
    world.set("TMUX_PANE", "%0");
    let event = |name: &str| {
        let payload = json!({ "hook_event_name": name, "cwd": world.project, "tool_name": "Bash", "tool_input": { "command": "ls" } });
        world.run_with("hook claude", &payload.to_string()).ok();
    };
    world.run("wait agent-status team --status unknown").ok();
    for (name, status) in [
        ("SessionStart", "idle"),
        ("UserPromptSubmit", "working"),
        ("PermissionRequest", "blocked"),
        ("PostToolUse", "working"),
        ("Stop", "done"),
    ] {
        event(name);
        assert_eq!(
            world.json(&format!("wait agent-status team --status {status}")),
            json!({ "session": "team", "status": status, "ok": true })
        );
    }
    // That turn is not the one which this starts.
    world.automate("send", &send(&target, "next task", true));
    world.run("wait agent-status team --status done --timeout 300").fails("team is idle and not done");
    ["UserPromptSubmit", "Stop"].into_iter().for_each(event);
    world.run("wait agent-status %0 --status done").ok();

    world.tmux(&["set-option", "-p", "-t", "%0", "@agent_state", "working:1"]);
    world.run("wait agent-status team --status unknown").ok();
    world.run("wait agent-status team --status busy").misuses("blocked, working");
    world.run("wait agent-status nobody --status done").fails("no pane is called");
}
