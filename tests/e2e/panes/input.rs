//! Text arrives byte for byte, or not at all.

use super::*;

const BRACKETS: &str = r"stty raw -echo; printf '\033[?2004h'";

#[test]
fn any_text_arrives_as_it_is() {
    let world = world();
    let (target, mut api, mut expected) =
        (world.recorder("in", "stty raw -echo"), Api::of(&world), String::new());
    let every_byte: String = (1..=127_u8).map(char::from).collect();
    let (longest, wide) = ("0123456789;\\'\"$#".repeat(1024), "🙂".repeat(4096));
    for text in [
        "ends in;",
        ";",
        "-n",
        "--",
        "Enter",
        "C-c",
        "#{pane_id} #(true) ~ $HOME %1 {a} \\;",
        "a\nb\r\n",
        "é\u{200b}\u{85}",
        &every_byte,
        &longest,
        &wide,
    ] {
        assert_eq!(
            api.run(&send(&target, text, false))["result"],
            json!({ "kind": "send", "submitted": false })
        );
        expected += text;
    }
    world.recorded("in", &expected);
}

#[test]
fn several_lines_are_one_paste_and_enter_comes_apart() {
    let world = world();
    let reader = "import os, tty\ntty.setraw(0)\nos.write(1, b'\\x1b[?2004hready')\nwhile True: open('reads', 'a').write(repr(os.read(0, 999)) + '\\n')";
    world.write("reader.py", reader);
    world.pane("agent", "exec python3 reader.py");
    world.run("wait output agent --match ready").ok();
    let sent: Value =
        serde_json::from_str(&world.run_with("send agent --json", "one\ntwo\n").ok().out).unwrap();
    assert_eq!(
        (&sent["message"], &sent["sentViaFile"], &sent["submitted"]),
        (&json!("one\ntwo"), &json!(false), &json!(true))
    );
    world.recorded("reads", "b'\\x1b[200~one\\ntwo\\x1b[201~'\nb'\\r'\n");
}

#[test]
fn copy_mode_and_synchronised_panes_take_nothing() {
    let world = world();
    let target = world.recorder("in", BRACKETS);
    world.tmux(&["split-window", "-d", "-t", "in:", "stty raw; exec cat > beside"]);
    eventually("the other pane reads", || world.project.join("beside").exists());
    world.tmux(&[
        "set-option",
        "-w",
        "-t",
        "in:",
        "synchronize-panes",
        "on",
        ";",
        "copy-mode",
        "-t",
        "in:.0",
    ]);
    assert_eq!(world.automate("send", &send(&target, "a\nb", true))["result"]["submitted"], true);
    world.recorded("in", "\x1b[200~a\nb\x1b[201~\r");
    world.run("send in:0.1 own --no-enter").ok();
    world.recorded("beside", "own");
}

#[test]
fn what_would_be_lost_is_refused_before_anything_is_typed() {
    let world = world();
    let (target, mut api) = (world.recorder("in", "stty -echo"), Api::of(&world));
    let too_long = api.reserve(&send(&target, &format!("short\n{}", "a".repeat(6000)), true));
    assert_eq!(api.post("execute", too_long.clone()), refused(409, "operation-unavailable"));
    assert_eq!(api.status(&too_long["handle"])["status"], "reserved");
    api.run(&send(&target, &"b".repeat(4000), false));
    world.run(&format!("send in {}", "c".repeat(96))).fails("a line has 4096 bytes");
    api.run(&send(&target, &"c".repeat(95), true));

    let lines = format!("{}\n", "d".repeat(4095)).repeat(4);
    let later = api.reserve(&send(&target, &lines, false));
    world.tmux(&["select-pane", "-d", "-t", "in:"]);
    assert_eq!(api.post("execute", later.clone()), refused(409, "operation-unavailable"));
    world.tmux(&["select-pane", "-e", "-t", "in:"]);
    assert_eq!(api.post("execute", later).0, 200);
    world.recorded("in", &format!("{}{}\n{lines}", "b".repeat(4000), "c".repeat(95)));
}

#[test]
fn a_password_stays_out_of_tmuxs_log() {
    let world = world();
    world.recorder("in", "stty -echo");
    world.run("send in hunter2").ok();
    world.recorded("in", "hunter2\n");
    assert!(!world.tmux(&["show-messages"]).contains("hunter2"));
}

#[test]
fn typed_and_submitted_are_two_facts() {
    let world = world();
    world.pane("stays", "cat");
    let target = world.pane("brief", "stty raw; printf ready; exec head -c 3");
    world.run("wait output brief --match ready").ok();
    assert_eq!(
        world.automate("send", &send(&target, "a\nb", true))["result"],
        json!({ "kind": "send", "submitted": false })
    );
}

#[test]
fn a_shell_gets_a_long_command_itself() {
    let world = world();
    world.pane("shell", BASH);
    let word = "x".repeat(9000);
    world
        .cordon(&["send", "shell", "--wait", "--", "printf", "-v", "a", &word, ";", "echo", "${#a}"])
        .gives("9000");
    assert!(!world.project.join(".tasks").exists());
}

#[test]
fn a_target_is_found_by_name_and_never_guessed() {
    let world = world();
    let [web, _, _] = ["web tests", "api tests", "lead"].map(|name| world.pane(name, "exec cat"));
    world.tmux(&[
        "set-option",
        "-p",
        "-t",
        "%1",
        "@ide_name",
        "Ada",
        ";",
        "set-option",
        "-p",
        "-t",
        "%1",
        "@ide_role",
        "planner",
    ]);
    world.tmux(&["new-session", "-d", "-s", "far", "-c", "/", "cat", ";", "select-pane", "-T", "far away"]);
    let id = web["semanticPaneId"].as_str().unwrap();
    for (target, pane) in [
        ("%1", "%1"),
        (id, "%0"),
        ("Ada", "%1"),
        ("planner", "%1"),
        ("lead", "%2"),
        ("WEB", "%0"),
        ("far:0.0", "%3"),
    ] {
        assert_eq!(world.json(&format!("send --to {target} hello"))["target"]["paneId"], pane, "{target}");
    }
    assert_has(world.run("send tests hello").fails("fits 2 panes").err, id);
    world.run("send away hello").fails("no pane is called `away`");
    world.run("send lead").fails("there is no input");
    world.run("send lead hello --match (").misuses("can't use the pattern");
}
