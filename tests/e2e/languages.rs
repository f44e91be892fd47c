//! Every language, with its real toolchain, from a new project to a call.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::authors::REPOSITORY;
use crate::support::mcp::{Mcp, text};
use crate::support::web::{Server, response};
use crate::support::*;

macro_rules! in_each {
    ($test:ident: $($language:ident),+) => {
        mod $test {
            $(#[test] fn $language() { super::$test(super::World::of_author(), stringify!($language)) })+
        }
    };
}

in_each!(new_build_test_install_and_call: rust, js, ts, python, c);
in_each!(the_hook_template_passes_its_cases: rust, js, ts, python, c);
in_each!(one_table_of_capabilities_and_refusals: rust, ts, python, c);
in_each!(a_fault_is_shown_at_the_authors_line: rust, js, ts, python, c);
in_each!(the_reference_has_working_code: rust, javascript, python, c);

fn new_build_test_install_and_call(world: World, language: &str) {
    let name = format!("hello-{language}");
    world.run(&format!("ext new {name} --lang {language}")).ok();
    let built = world.run(&format!("ext build {name}")).ok().out;
    assert_has(world.run(&format!("ext test {name} --component {built}")).ok().err, "2 of 2 cases passed");
    world.run(&format!("ext install {built} --yes")).ok();

    // After a restart nothing is compiled, so the cache's files are still the same ones.
    let compiled = || world.on_host("ls -il --full-time ~/.cache/cordon/compiled/*", "").ok().out;
    let before = compiled();
    world.run("daemon stop").ok();
    let (mut mcp, tool) = (Mcp::connect(&world), format!("hello_{language}_greet"));
    let listed = &mcp.tools()[0];
    assert_eq!(world.installed_tools(), [tool.as_str()]);
    assert_eq!((&listed["name"], &listed["inputSchema"]["required"]), (&json!(tool), &json!(["name"])));
    assert_eq!(text(&mcp.call(&tool, json!({ "name": "Grace" }))), "Hello, Grace!");
    assert_eq!(compiled(), before);
}

fn the_hook_template_passes_its_cases(world: World, language: &str) {
    world.run(&format!("ext new careful --lang {language} --kind hook")).ok();
    assert_has(world.run("ext test careful").ok().err, "2 of 2 cases passed");
}

fn choose_backend(world: &World, backend: &str) {
    world.write("../.config/cordon/config.json", &json!({ "container": { "backend": backend } }).to_string());
}

/// Closes them even if the test fails, since panes outlive the daemon.
struct OpenPanes<'a>(&'a World);

impl Drop for OpenPanes<'_> {
    fn drop(&mut self) {
        let mut tmux = Command::new("tmux");
        let _ = tmux.args(["-N", "-S"]).arg(self.0.state().join("panes.sock")).arg("kill-server").output();
    }
}

/// No case can show this, since each has a project of its own.
fn a_pane_outlasts_its_call(world: &World) {
    let _open = OpenPanes(world);
    world.run("ext grant probe panes").ok();
    let opened = world.tool("probe_pane", json!({ "steps": ["shell work", "send echo $((6 * 7))", "id"] }));
    let get = format!("get {}", opened.ok().out.trim());
    world.tool("probe_watch", json!({ "steps": [get, "send exit"] })).fails("only reads");
    world.tool("probe_watch", json!({ "steps": [get, "wait"] })).gives("finished 0 [42\n]");
    world.tool("probe_pane", json!({ "steps": [get, "close", "list"] })).gives("panes:");
    world.tool("probe_pane", json!({ "steps": [get] })).fails("no such pane");
}

/// No case can show this: the user's own model and memory, and an assistant's transcript.
fn what_an_extension_remembers_outlasts_its_call(world: &World, model: &Server) {
    let remember = |step: &str| world.tool("probe_remember", json!({ "steps": [step] }));
    world.run("ext grant probe inference transcript memory:read memory:write hook:session.end").ok();
    remember("recall").gives("notes:");
    remember("ask|Well?|Be brief.").gives("the user's model");
    let asked: Vec<Value> =
        model.requests().iter().map(|request| serde_json::from_str(&request.body).unwrap()).collect();
    let messages =
        json!([{ "role": "system", "content": "Be brief." }, { "role": "user", "content": "Well?" }]);
    assert_eq!(asked, [json!({ "messages": messages, "stream": false })]);

    remember("learn|fact|Tabs|Indent with them.").gives("kept");
    let learned = &world.json("memory search indent")[0];
    assert_eq!(learned["source"], "probe");
    let [date, file] = ["date", "file"].map(|key| learned[key].as_str().unwrap());
    remember("where|indent").gives(&format!("{date}|{}|{file}", world.project.display()));

    let run = json!({ "type": "tool_use", "name": "Bash", "input": { "command": "make" } });
    let records = [("user", json!("Mend the login.")), ("assistant", json!([run]))]
        .map(|(role, content)| format!("{}\n", json!({ "type": role, "message": { "content": content } })));
    let end = json!({
        "hook_event_name": "SessionEnd",
        "session_id": "s1",
        "cwd": world.project,
        "reason": "save|Login",
        "transcript_path": world.write(world.base.join("transcript.jsonl"), &records.concat()),
    });
    world.run_with("hook claude", &end.to_string()).ok();
    let summary = "[session||probe|Login|0 omitted, user: Mend the login., shell: make]";
    eventually("the summary is kept", || remember("recall").ok().out.contains(summary));
}

fn one_table_of_capabilities_and_refusals(world: World, language: &str) {
    let answer = json!({ "choices": [{ "message": { "content": "the user's model" } }] }).to_string();
    let model = Server::plain(move |_| response(200, "", &answer));
    let config = json!({ "container": { "backend": "bubblewrap" }, "inference": { "url": model.url } });
    world.write("../.config/cordon/config.json", &config.to_string());
    let other = Server::plain(|_| response(200, "", "reached"));
    let away = format!("location: {}/\r\n", other.url);
    let granted = Server::plain(move |request| match request.target() {
        "/missing" => response(404, "", ""),
        "/moved" => response(302, "location: /here\r\n", ""),
        "/away" => response(302, &away, ""),
        target => {
            let login = request.header("authorization").map(|login| {
                format!("{} {login}", if login == "Bearer made-up-token" { "signed" } else { "wrong" })
            });
            let method = request.head.split(' ').next().unwrap();
            response(
                200,
                "",
                format!("{method} {target} {} {}", request.body, login.unwrap_or("none".into())),
            )
        }
    });
    let outside = world.base.join("outside");
    world.write(outside.join("private.txt"), "private");
    world.copy_probe(language);
    let cases = fs::read_to_string(format!("{REPOSITORY}/tests/languages/cases.toml")).unwrap();
    world.write(
        "cases.toml",
        &cases
            .replace("GRANTED", &granted.address)
            .replace("OTHER", &other.address)
            .replace("OUTSIDE", outside.to_str().unwrap()),
    );
    let built = world.run("ext build").ok().out;
    let ran = world.run(&format!("ext test --component {built}")).ok();
    assert_eq!((ran.out.lines().count(), other.requests().len()), (cases.matches("[[case]]").count(), 0));
    assert!(model.requests().is_empty() && !world.has("../.config/cordon/memory"));

    world.run(&format!("ext install {built} --no-grants")).ok();
    let mut mcp = Mcp::connect(&world);
    assert_ne!(mcp.call("probe_random", json!({})), mcp.call("probe_random", json!({})));
    mcp.request(
        "tools/call",
        json!({ "name": "probe_report", "arguments": {}, "_meta": { "progressToken": 1 } }),
    );
    assert_eq!(
        mcp.wait(|message| message["method"] == "notifications/progress")["params"]["message"],
        "half"
    );
    a_pane_outlasts_its_call(&world);
    what_an_extension_remembers_outlasts_its_call(&world, &model);
    world.tool("probe_fail", json!({ "message": "it broke" })).fails("it broke");
    let frame = match language {
        "rust" => "src/lib.rs:",
        "ts" => "tools.ts:",
        "python" => "main.py\", line",
        _ => return,
    };
    let log = world.audited("log").join("\n");
    assert!(log.contains(frame) && !log.contains(world.base.to_str().unwrap()), "{log}");
}

#[test]
fn a_test_leaves_no_pane_behind_and_uses_the_chosen_backend() {
    let mut world = World::of_author();
    let temporary = world.base.join("temporary");
    fs::create_dir(&temporary).unwrap();
    world.set("TMPDIR", &temporary);
    choose_backend(&world, "bubblewrap");
    world.copy_probe("rust");
    world.write(
        "cordon.toml",
        &world.read("cordon.toml").replace("[capabilities]", "[capabilities]\npanes = 'to test'"),
    );
    let built = world.run("ext build").ok().out;
    // More than an extension may have open at once.
    world.write(
        "cases.toml",
        &"[[case]]\ntool = 'pane'\ninput.steps = ['shell a', 'run sleep 60']\nresult = 'done'\n".repeat(5),
    );
    assert_has(world.run(&format!("ext test --component {built}")).ok().err, "5 of 5 cases passed");
    let processes = world.on_host("ps -A -ww -o args", "").ok().out;
    let left: Vec<_> = processes.lines().filter(|line| line.contains(temporary.to_str().unwrap())).collect();
    assert_eq!((left, fs::read_dir(&temporary).unwrap().count()), (vec![], 0));

    let programs = world.base.join("programs");
    let podman = world.write(programs.join("podman"), "#!/bin/sh\necho made-up fault >&2\nexit 1\n");
    fs::set_permissions(podman, PermissionsExt::from_mode(0o755)).unwrap();
    world.set("PATH", format!("{}:/usr/bin:/bin", programs.display()));
    choose_backend(&world, "podman");
    assert_has(world.run(&format!("ext test --component {built}")).out, "made-up fault");
}

#[test]
fn a_case_fails_on_what_was_not_asked_or_remembered() {
    let world = World::of_author();
    world.copy_probe("rust");
    let wanted = "[capabilities]\ninference = 'to test'\n'memory:write' = 'to test'";
    world.write("cordon.toml", &world.read("cordon.toml").replace("[capabilities]", wanted));
    let case =
        "[[case]]\ntool = 'remember'\ninput.steps = ['ask|Tabs?', 'learn|fact|Tabs|Yes.']\nmodel = ['Yes.']";
    let expected = ["asked = 'Tabs?'\nremembered = 'Yes.'", "asked = 'Spaces?'", "remembered = 'No.'"];
    world.write("cases.toml", &expected.map(|expected| format!("{case}\n{expected}\n")).concat());
    let ran = world.run("ext test");
    assert_has(ran.err, "2 of 3 cases failed");
    assert_has(&ran.out, r#"asked: expected it to contain "Spaces?", got "Tabs?""#);
    assert_has(&ran.out, r#"remembered: expected it to contain "No.""#);
}

fn a_fault_is_shown_at_the_authors_line(world: World, language: &str) {
    world.run(&format!("ext new . --lang {language} --name broken-{language}")).ok();
    let sources = ["src/lib.rs", "index.js", "index.ts", "main.py", "main.c"];
    let file = sources.into_iter().find(|file| world.has(file)).unwrap();
    let source = world.read(file);
    world.write(file, &format!("{source}oops oops ?;\n"));
    world.run("ext build").fails(format!("{file}:{}:", source.lines().count() + 1));
    assert!(!world.has(&format!("broken-{language}.wasm")));
}

/// Writes each block of code that has a title to the file of that name.
fn write_titled_blocks(world: &World, page: &str) {
    let page = fs::read_to_string(format!("{REPOSITORY}/docs/{page}.md")).unwrap();
    for (opening, code) in page.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        opening
            .split_once(" title=")
            .iter()
            .for_each(|(_, file)| drop(world.write(file, &format!("{code}\n"))));
    }
}

fn the_reference_has_working_code(world: World, language: &str) {
    write_titled_blocks(&world, &format!("sdk/{language}"));
    world.run("ext test").ok();
}

#[test]
fn the_tutorial_works() {
    let world = World::of_author();
    world.run("ext new . --lang python --name todos").ok();
    write_titled_blocks(&world, "tutorial");
    world.run("ext test").ok();
}

#[test]
fn the_raw_route_works() {
    let world = World::of_author();
    write_titled_blocks(&world, "wit");
    world.on_host(&format!("cp -R {REPOSITORY}/wit/0.1.1 wit"), "").ok();
    world.run("ext test").ok();
}

#[test]
fn a_tool_in_the_usual_shape_builds_unchanged_with_a_package_from_npm() {
    let world = World::of_author();
    world.copy_probe("js-packages");
    world.write("cases.toml", "[[case]]\ntool = 'my-tool'\ninput = { duration = '2s' }\nresult = '2000'");
    world.run("ext test").ok();
}

#[test]
fn an_extension_has_the_built_ins_that_it_shares_with_servers() {
    let world = World::of_author();
    world.copy_probe("js-built-ins");
    let result = "a=b%20c file:///a%20b Set(2) { 'é', 'bc' } Pz8-";
    let grants = "['read:project', 'write:project']";
    world.write("cases.toml", &format!("[[case]]\ntool = 'lines'\ngrants = {grants}\nresult = \"{result}\""));
    world.run("ext test").ok();
}

#[test]
fn requests_httpx_and_urllib_work_under_the_grants() {
    let (world, server) = (World::of_author(), Server::plain(|request| response(200, "", request.target())));
    world.copy_probe("python-packages");
    world.run(&format!("ext install {} --no-grants", world.run("ext build").ok().out)).ok();
    let call = |library: &str| {
        world.tool(&format!("probe_with_{library}"), json!({ "url": format!("{}/a", server.url) }))
    };
    let libraries = ["requests", "httpx", "urllib"];
    libraries.iter().for_each(|library| drop(call(library).fails("cordon ext grant probe net-private:")));
    world.run(&format!("ext grant probe net-private:{}", server.address)).ok();
    libraries.iter().for_each(|library| call(library).gives("200 /a"));
}

#[test]
fn what_wasm_cannot_run_fails_the_build_with_the_cause() {
    for (file, content, more, cause) in [
        (
            "main.py",
            "from cordon import tool\n\n@tool\ndef f(a: complex) -> str:\n    return ''\n",
            "",
            "main.py:",
        ),
        ("main.py", "import lxml\n", "lxml\n", "native"),
        ("index.js", "import 'node:child_process';\n", "", "index.js:1"),
        (
            "main.c",
            "int fork(void);\n__attribute__((constructor)) void start(void) { fork(); }\n",
            "",
            "WASM has no processes",
        ),
    ] {
        let world = World::of_author();
        world.write("cordon.toml", "format = 1\nname = 'a'\nversion = '1.0.0'");
        world.write(file, content);
        world.write("requirements.txt", more);
        world.run("ext build").fails(cause);
    }
}
