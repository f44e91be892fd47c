//! The prose scanner.

use crate::support::mcp::Mcp;
use crate::support::*;

#[test]
fn prose_is_scored_by_the_command_and_the_tool() {
    let world = World::with_built_ins();
    world.write("docs/good.md", "The daemon starts when a client first needs it.\r\n");
    world.write(
        "docs/in/bad.md",
        &"It is not just a tool, but a tapestry. We delve rather than look.\n\n".repeat(2),
    );
    assert_eq!(world.json("scan docs/good.md")["score"], 100);
    let ran = world.run("scan --dir docs --json");
    let reports: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!(
        (ran.code, &reports[1]["file"], &reports[1]["passesReview"]),
        (1, &json!("docs/in/bad.md"), &json!(false))
    );
    assert_has(world.run("scan docs/in/bad.md --paragraph").out, "docs/in/bad.md:3: this paragraph scores");
    assert_eq!(world.run("scan --dir docs --summary").out.lines().count(), 2);
    assert_has(world.run_with("scan --stdin", "We delve.").ok().out, "<stdin>:1:4: banned_word");
    world.run("scan absent.md").fails("can't scan absent.md");
    assert_eq!(
        Mcp::connect(&world).call("cordon_scan", json!({ "text": "We delve." }))["structuredContent"]["score"],
        98
    );
    world.run(&format!("ext install {} --yes --replace scan", guest("echo"))).fails("has no tool `prose`");
}
