//! `cordon memory review`, in tmux.

use super::*;

#[test]
fn a_review_filters_deletes_and_brings_back() {
    let model = model(|_, _| json!({ "weak": [{ "n": 3, "reason": "Everyone knows" }] }));
    let world = World::asking(&model, json!({})).with_terminals();
    let learnings = [
        learning("Alpha", "*", &[0]),
        learning("Beta \u{1b}[2J日本", "*", &[1]).replace("fact", "pattern"),
        learning("Gamma", "*", &[2]),
    ];
    world.remember("learnings.md", &learnings.concat());
    world.run("memory review").fails("--json");
    assert_eq!(world.json("memory review --prune")[0]["flagged"], "Everyone knows");

    world.pane("review", &format!("{} memory review --prune; exec cat", world.program.display()));
    let press = |keys: &[&str], shown: &str| {
        keys.iter().for_each(|key| drop(world.tmux(&["send-keys", "-t", "=review:", key])));
        eventually(&format!("it shows {shown}"), || world.screen("review").contains(shown));
    };
    press(&[], "Flagged: Everyone knows");
    press(&["d"], "Archived: Gamma");
    assert_eq!(world.learned("--archived"), ["Gamma"]);
    press(&["u"], "Restored: Gamma");
    press(&["Down"], "On Alpha.");
    press(&["/", "日", "Enter"], "Learnings: 1 of 3  filter: 日");
    press(&["d"], "There is nothing here.");
    press(&["Escape"], "Learnings: 2 of 2");
    press(&["a", "r"], "Archive: 0 of 0");
    press(&["a", "c", "c", "c"], "Learnings: 1 of 3  category: pattern");
    press(&["c", "d", "q"], "Moved to the archive: 1.");
    assert_eq!(world.learned("--archived"), ["Gamma"]);
}
