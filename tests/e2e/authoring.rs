//! `ext new`, `test` and `dev`, apart from any language.

use std::fs::File;

use crate::support::*;

#[test]
fn a_new_project_overwrites_nothing_and_needs_a_usable_name() {
    let world = World::new();
    world.write("mine/main.py", "mine");
    world.run("ext new mine --lang python").fails("main.py exists already");
    assert!(world.read("mine/main.py") == "mine" && !world.has("mine/cordon.toml"));
    world.run("ext new é --lang c").fails("--name");
    world.run("ext new cordon-x --lang c").fails("cordon_");
    world.run("ext new a --lang go").misuses("rust, js, ts, python, c");
}

#[test]
fn a_missing_toolchain_is_named_with_its_remedy() {
    let mut world = World::new();
    world.set("PATH", world.base.join("empty"));
    for (language, remedy) in [
        ("rust", "rustup.rs"),
        ("js", "install Node.js"),
        ("python", "install Python"),
        ("c", "install Python"),
    ] {
        world.run(&format!("ext new {language} --lang {language}")).ok();
        world.run(&format!("ext build {language}")).fails(remedy);
    }
    world.write("none/cordon.toml", "format = 1\nname = 'a'\nversion = '1.0.0'");
    world.run("ext build none").fails("--component");
}

#[test]
fn installing_builds_nothing() {
    let world = World::of_author();
    world.write("theirs/SKILL.md", "Do it.");
    world.write("theirs/Cargo.toml", "[package]\nname = 'a'");
    world.write(
        "theirs/main.py",
        "open('/dev/null'); import pathlib; pathlib.Path.home().joinpath('ran').touch()",
    );
    world.run("ext install theirs --yes").fails("is a folder");
    world.run("skill install ./theirs --yes").ok();
    assert!(!world.has("../ran") && !world.has("theirs/.cordon") && !world.has("theirs/Cargo.lock"));
}

#[test]
fn a_skill_is_packed_without_what_is_private_and_not_in_the_place_of_source() {
    let world = World::new();
    world.git("init");
    for (path, content) in [
        ("SKILL.md", "Do it."),
        (".env", "PRIVATE"),
        ("a/key", "PRIVATE"),
        (".gitignore", "key"),
        (".env.example", "SHARED"),
    ] {
        world.write(path, content);
    }
    let built = world.run("ext build").ok();
    assert_has(built.err, "git ignores: .env, a/key");
    let packed =
        String::from_utf8_lossy(&std::fs::read(world.project.join(built.out.trim())).unwrap()).into_owned();
    assert!(packed.contains("SHARED") && !packed.contains("PRIVATE"));
    world.run("ext new . --lang python").ok();
    world.run("ext build").fails("move the skill's files into skill/");
}

#[test]
fn each_way_in_which_a_case_fails_is_told() {
    let world = World::new();
    let echo = "tool = 'act'\ninput = { op = 'echo', a = 'hi' }";
    let faults = [
        (format!("{echo}\nresult = 'ho'"), "result: expected \"ho\", got \"hi\""),
        (format!("{echo}\ncontains = 'o'"), "expected it to contain \"o\""),
        (format!("{echo}\nerror = ''"), "error: expected one, got success"),
        (format!("{echo}\nrefusal = ''"), "refusal: expected it to contain"),
        (format!("{echo}\nlog = 'a'"), "log: expected"),
        (format!("{echo}\nstructured = {{ a = 1 }}"), "got none"),
        (format!("{echo}\nfiles-after = {{ a = 'b' }}"), "got no file"),
        (
            "tool = 'act'\ninput = { op = 'fail', a = 'hi' }\ncontains = 'hi'".into(),
            "error: expected none, got hi",
        ),
        ("tool = 'store'\ninput = { op = 'get' }\ngrants = []\nerror = ''".into(), "refusal: expected none"),
        ("tool = 'akt'\nresult = ''".into(), "did you mean"),
        ("shell = 'a'\nanswer = 'deny'".into(), "answer: expected deny, got pass"),
    ];
    world.write(
        "cases.toml",
        &faults.iter().map(|(case, _)| format!("[[case]]\n{case}\n")).collect::<String>(),
    );
    let ran = world.run(&format!("ext test --json --component {}", guest("probe")));
    assert_eq!((ran.code, ran.err.trim()), (1, "error: 11 of 11 cases failed"));
    let outcomes: Vec<Value> = serde_json::from_str(&ran.out).unwrap();
    for (outcome, (_, told)) in outcomes.iter().zip(faults) {
        assert_has(outcome["faults"][0].as_str().unwrap(), told);
    }
    assert!(!world.extensions_file().exists());
}

#[test]
fn the_skill_template_brings_its_tool_and_its_instructions() {
    let world = World::of_author();
    world.run("ext new well-come --lang c --kind skill").ok();
    world.run(&format!("skill install {} --yes", world.run("ext build well-come").ok().out)).ok();
    assert_has(world.read("../.config/cordon/skills/well-come/SKILL.md"), "`well_come_greet`");
    world.tool("well_come_greet", json!({ "name": "Ada" })).gives("Hello, Ada!");
}

#[test]
fn dev_swaps_on_save_keeps_the_last_good_build_and_shows_what_happens() {
    let world = World::of_author();
    world.run("ext new . --lang rust --name live").ok();
    // The first build of the SDK takes long.
    world.run("ext build").ok();
    let (source, screen) = (world.read("src/lib.rs"), world.base.join("screen"));
    let file = File::create(&screen).unwrap();
    let mut dev = world
        .command(&["ext", "dev", "--yes"])
        .stdout(file.try_clone().unwrap())
        .stderr(file)
        .spawn()
        .unwrap();
    let shows = |part: &str, times| {
        // Other tests' builds may hold Rust's build folder.
        let start = std::time::Instant::now();
        while world.read(&screen).matches(part).count() < times {
            assert!(start.elapsed() < PATIENCE * 5, "expected {part:?} in:\n{}", world.read(&screen));
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
    };
    let greet = || world.tool("live_greet", json!({ "name": "Ada" }));
    let checked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        shows("live is ready", 1);
        greet().gives("Hello, Ada!");
        world.write("src/lib.rs", "broken");
        shows("stays as it is", 1);
        greet().gives("Hello, Ada!");
        world.write(
            "src/lib.rs",
            &source.replace(
                "format!(\"Hello",
                "println!(\"{:?}\", std::fs::read(\"a.txt\").ok());\nformat!(\"Bye",
            ),
        );
        shows("live is ready", 2);
        greet().gives("Bye, Ada!");
        shows("stdout: None", 1);
        shows("cordon ext grant live read:project", 1);
        world.write("cordon.toml", &(world.read("cordon.toml") + "kv = 'to count'\n"));
        shows("Installed live, with: kv", 1);
    }));
    dev.kill().unwrap();
    dev.wait().unwrap();
    checked.unwrap();
}
