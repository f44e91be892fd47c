//! What confining a plugin's hook script adds to the script's own time.

use std::time::Duration;

use crate::hook::{installed, run};
use crate::support::hooks::group;
use crate::support::{World, json};
use crate::{Report, time_in_turns};

const ROUNDS: usize = 200;

/// Between two events, as between two of an assistant's calls. The next container is then ready.
const PAUSE: Duration = Duration::from_millis(60);

const SCRIPT: &str = "#!/bin/sh\nread -r payload\necho '{\"systemMessage\": \"ran\"}'\n";

pub fn measure(report: &mut Report) {
    let [matching, passing, bare] = ["Bash", "Edit|Write", ""].map(|matcher| {
        let world = World::bubblewrap();
        world.git("init");
        if !matcher.is_empty() {
            let hooks = json!({ "PreToolUse": [group(matcher, r#"sh "$CLAUDE_PLUGIN_ROOT/check.sh""#)] });
            world.install_hooks(hooks, &[("check.sh", SCRIPT)], "");
        }
        let hook = installed(&world);
        (world, hook)
    });
    let rested = |world: &World, words: &[&str], runs_script: bool| {
        std::thread::sleep(PAUSE);
        let (time, printed) = run(world, words, "ls");
        assert_eq!(printed.contains("ran"), runs_script, "{printed}");
        time
    };
    let through = |(world, hook): &(World, String), runs_script| {
        rested(world, &hook.split(' ').collect::<Vec<_>>(), runs_script)
    };
    let world = &matching.0;
    let line = format!("sh {}", world.source("kit", &[]).join("check.sh").display());

    println!("A plugin's hook script before a shell command");
    let [confined, passed_over, alone, native, floor] = time_in_turns(
        ROUNDS,
        [
            ("confined", &|| through(&matching, true)),
            ("passed over", &|| through(&passing, false)),
            ("no plugin", &|| through(&bare, false)),
            ("natively", &|| rested(world, &["/bin/bash", "-c", &line], true)),
            ("/bin/true", &|| rested(world, &["/bin/true"], false)),
        ],
    );
    // The hook command runs with or without the plugin, and its time counts here all the same.
    report.ratio("(confined - natively) / true", confined.saturating_sub(native), floor, 5.0);
    // The target leaves room only for the noise between two daemons.
    report.ratio("passed over / no plugin", passed_over, alone, 1.05);
}
