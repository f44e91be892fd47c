//! The installed hook command, as a whole process.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{World, json};
use crate::{Report, time_in_turns};

const ROUNDS: usize = 2000;
const ROUNDS_WITH_PEER: usize = 40;

/// It passes, as nearly every command does.
const COMMAND: &str = "cd src && git status --short | head -20; rm -rf build";

pub fn measure(report: &mut Report) {
    let world = World::new();
    world.git("init");
    world.write("src/build/a.o", "");
    let installed = installed(&world);
    let hook: Vec<&str> = installed.split(' ').collect();
    let peer = std::env::var("CORDON_PEER_GUARD").expect("run tests/bench/run");
    let node = Command::new("node").args(["-p", "process.execPath"]).output().unwrap().stdout;
    let peer = [str::from_utf8(&node).unwrap().trim(), &peer, "hook", "--coding-cli"];
    let packed = std::env::var("CORDON_PACKED_HOOK").expect("run tests/bench/run");
    let packed = [&[packed.as_str()], &hook[1..]].concat();
    for guard in [&hook[..], &packed, &peer] {
        assert!(
            run(&world, guard, "git reset --hard").1.contains("permissionDecision"),
            "{guard:?} doesn't guard"
        );
    }
    let passing = |words: &[&str], command: &str| {
        let (time, printed) = run(&world, words, command);
        assert_eq!(printed, "");
        time
    };

    println!("A hook that judges a shell command");
    let (own, floor) = (|| passing(&hook, COMMAND), || passing(&["/bin/true"], COMMAND));
    // Apart, since the second hook in a row would find the daemon warmer.
    for (name, hook) in [("Cordon", &hook), ("the archive's", &packed)] {
        let [quick, floor] =
            time_in_turns(ROUNDS, [(name, &|| passing(hook, COMMAND)), ("/bin/true", &floor)]);
        report.ratio(&format!("{name} / true"), quick, floor, 2.5);
    }
    let [own, peer] =
        time_in_turns(ROUNDS_WITH_PEER, [("Cordon", &own), ("cc-safety-net", &|| passing(&peer, COMMAND))]);
    report.ratio("Cordon / cc-safety-net", own, peer, 1.0 / 25.0);

    for (kind, opening) in
        [("text", "cat > notes.md <<'EOF'"), ("text with expansions", "cat > notes.md <<EOF")]
    {
        println!("A heredoc of {kind}");
        let line = "Never run rm -rf $HOME, it's \"bad\" (really).\n";
        let [small, large] =
            [100_000, 1_000_000].map(|size| format!("{opening}\n{}EOF", line.repeat(size / line.len())));
        let [small, large] = time_in_turns(
            ROUNDS_WITH_PEER,
            [("100 kB", &|| passing(&hook, &small)), ("1 MB", &|| passing(&hook, &large))],
        );
        // In proportion is 10, and quadratic 100.
        report.ratio("1 MB / 100 kB", large, small, 12.0);
    }
}

/// Connects Claude Code, and gives its hook's command. The test's folders have nothing in them that needs quoting.
pub fn installed(world: &World) -> String {
    world.run("init --claude").ok();
    let hook = world.settings("../.claude/settings.json")["hooks"]["PreToolUse"][0]["hooks"][0].take();
    hook["command"].as_str().unwrap().into()
}

/// From before the process starts until it has ended.
pub fn run(world: &World, words: &[&str], command: &str) -> (Duration, String) {
    let payload = json!({
        "session_id": "bench", "cwd": world.project, "hook_event_name": "PreToolUse",
        "tool_name": "Bash", "tool_input": { "command": command },
    });
    let (payload, mut printed, mut process) = (payload.to_string(), String::new(), Command::new(words[0]));
    process.args(&words[1..]).env_clear().envs(world.env.clone()).current_dir(&world.project);
    let start = Instant::now();
    let mut child = process.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    // `true` may have ended already.
    let _ = child.stdin.take().unwrap().write_all(payload.as_bytes());
    child.stdout.take().unwrap().read_to_string(&mut printed).unwrap();
    assert!(child.wait().unwrap().success());
    (start.elapsed(), printed)
}
