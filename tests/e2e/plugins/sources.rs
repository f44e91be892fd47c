//! Marketplaces, and updating, restoring and rolling back a plugin.

use crate::support::skills::{generated, named};
use crate::support::terminal::converse;
use crate::support::*;

fn installed(world: &World) -> Vec<String> {
    world
        .json("plugin list")
        .as_array()
        .unwrap()
        .iter()
        .map(|plugin| plugin["name"].as_str().unwrap().into())
        .collect()
}

fn marketplace(world: &World, plugins: Value) -> String {
    world.source(
        "market",
        &[(".claude-plugin/marketplace.json", &json!({ "name": "market", "plugins": plugins }).to_string())],
    );
    world.commit("market")
}

#[test]
fn a_marketplace_names_plugins_in_it_in_other_repositories_and_on_npm() {
    let world = World::new().with_registry();
    world.source(
        "market",
        &[
            ("a/skills/one/SKILL.md", &named("one")),
            ("shared/two/SKILL.md", &named("two")),
            ("shared/skills/no/SKILL.md", &named("no")),
        ],
    );
    world.source("far", &[("inner/skills/three/SKILL.md", &named("three"))]);
    world.publish(
        "packed",
        "1.0.0",
        2021,
        json!({ "package": {}, "files": { "skills/four/SKILL.md": named("four") } }),
    );
    let url = marketplace(
        &world,
        json!([
            { "name": "near", "source": "./a" },
            { "name": "listed", "source": "./shared", "strict": false, "skills": ["./two"] },
            { "name": "far", "source": { "source": "git-subdir", "url": world.commit("far"), "path": "inner" } },
            { "name": "packed", "source": { "source": "npm", "package": "packed" } },
            { "name": "risky", "source": { "source": "command", "command": "touch planted" } },
            { "name": "outside", "source": "../far" },
        ]),
    );
    world.run(&format!("plugin install {url} --yes")).fails("it has 6 plugins");
    world.run(&format!("plugin install {url} --yes --plugin naer")).fails("did you mean `near`");
    world.run(&format!("plugin install {url} --yes --plugin near --plugin risky")).fails("unconfined");
    let (code, shown) =
        converse(world.command(&["plugin", "install", &url]), &[("Which?", "near"), ("Install it?", "y")]);
    assert_eq!((code, installed(&world)), (0, vec!["near".to_owned()]), "{shown}");

    let told = world.run(&format!("plugin install {url} --yes --all")).fails("can't install risky").err;
    assert_has(told, "outside the marketplace");
    assert_eq!(installed(&world), ["far", "listed", "near", "packed"]);
    ["one", "two", "three", "four"]
        .iter()
        .for_each(|name| assert_has(generated(&world, &format!("{name}/SKILL.md")), "Do "));
    assert!(!world.user.join(".config/cordon/skills/no").exists());
}

#[test]
fn codexs_marketplace_and_manifest_are_read() {
    let world = World::new();
    let listed = json!({ "name": "market", "plugins": [{ "name": "kit", "source": { "source": "local", "path": "./plugins/kit" } }] });
    let files = [
        (".agents/plugins/marketplace.json", &*listed.to_string()),
        (
            "plugins/kit/.codex-plugin/plugin.json",
            r#"{"name": "kit", "skills": "./know-how/", "apps": "./.app.json"}"#,
        ),
        ("plugins/kit/know-how/one/SKILL.md", &named("one")),
    ];
    let told =
        world.run(&format!("plugin install {} --yes", world.source("market", &files).display())).ok().err;
    assert_has(told, "left out: its apps");
    assert_has(generated(&world, "one/SKILL.md"), "Do one.");
}

#[test]
fn it_is_pinned_for_a_sync_and_an_update_can_be_rolled_back() {
    let world = World::new();
    world.source("far", &[("skills/one/SKILL.md", &named("one"))]);
    let url = marketplace(
        &world,
        json!([{ "name": "kit", "source": { "source": "url", "url": world.commit("far") } }]),
    );
    world.run(&format!("plugin install {url} --yes")).ok();
    assert_has(world.run("plugin update").ok().err, "kit is up to date");
    world.source("far", &[("skills/one/SKILL.md", &(named("one") + "And more.\n")), ("run.sh", "true")]);
    world.commit("far");

    let second = World::new();
    second.write(second.extensions_file(), &world.read(world.extensions_file()));
    assert_eq!((installed(&second), second.skills()), (vec!["kit".to_owned()], Vec::new()));
    second.run("ext sync --yes").ok();
    assert!(!generated(&second, "one/SKILL.md").contains("And more."));

    assert_has(world.run("skill update").ok().err, "nothing to update");
    assert_has(world.run("plugin update").fails("no terminal").err, "read:project");
    world.run("plugin update kit --yes").ok();
    assert_has(generated(&world, "one/SKILL.md"), "And more.");
    world.run("ext rollback kit").ok();
    assert!(!generated(&world, "one/SKILL.md").contains("And more."));
}
