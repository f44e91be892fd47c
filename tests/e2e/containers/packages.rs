//! The packages and interpreters that a skill's scripts get. The registries are the tests' own.

use std::io::{Cursor, Write};
use std::process::Command;

use crate::support::mcp::{Mcp, text};
use crate::support::skills::{generated, named};
use crate::support::web::{Server, response};
use crate::support::*;

fn wheel() -> Vec<u8> {
    let mut wheel = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, content) in [
        ("greeting.py", "TEXT = 'hello'"),
        ("greeting-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n"),
        ("greeting-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
        ("greeting-1.0.dist-info/RECORD", ""),
    ] {
        wheel.start_file(path, zip::write::SimpleFileOptions::default()).unwrap();
        wheel.write_all(content.as_bytes()).unwrap();
    }
    wheel.finish().unwrap().into_inner()
}

/// Its install script notes where it ran, and whether it saw the shared downloads.
fn tarball(world: &World) -> Vec<u8> {
    let script = "echo $HOME $(ls /cordon | grep downloads) >built.txt";
    let manifest = json!({ "name": "greeting", "version": "1.0.0", "scripts": { "postinstall": script } });
    let module = "module.exports = require('fs').readFileSync(__dirname + '/built.txt', 'utf8').trim()";
    let folder =
        world.source("npm", &[("package/package.json", &manifest.to_string()), ("package/index.js", module)]);
    Command::new("tar").args(["-cz", "package"]).current_dir(folder).output().unwrap().stdout
}

/// Both registries have only `greeting`. The user's shell has the tests' own Python and Node.js.
fn with_registries() -> (World, Server) {
    let mut world = World::bubblewrap();
    let tarball = tarball(&world);
    let server = Server::plain(move |request| match request.target() {
        "/simple/greeting/" => {
            response(200, "content-type: text/html\r\n", r#"<a href="/greeting-1.0-py3-none-any.whl">it</a>"#)
        }
        "/greeting-1.0-py3-none-any.whl" => response(200, "", wheel()),
        "/greeting" => {
            let dist =
                json!({ "tarball": format!("http://{}/greeting.tgz", request.header("host").unwrap()) });
            let version =
                json!({ "name": "greeting", "version": "1.0.0", "hasInstallScript": true, "dist": dist });
            response(200, "", json!({ "name": "greeting", "versions": { "1.0.0": version } }).to_string())
        }
        "/greeting.tgz" => response(200, "", &tarball),
        _ => response(404, "", "{}"),
    });
    let path = ["CORDON_CONTAINER_PATH", "PATH"].map(|name| std::env::var(name).unwrap());
    world.set("PATH", path.join(":"));
    world.set("PIP_INDEX_URL", format!("http://{}/simple/", server.address));
    world.set("npm_config_registry", format!("http://{}/", server.address));
    (world, server)
}

#[test]
fn declared_packages_are_shown_installed_and_shared_but_not_writable() {
    let (world, registry) = with_registries();
    let python = [
        ("a.py", "import greeting, subprocess\nprint(greeting.TEXT)"),
        ("b.py", "import tpyo"),
        ("requirements.txt", "greeting>=1"),
    ];
    let node = [
        ("a.mjs", "import text from 'greeting'; console.log(text)"),
        ("package.json", r#"{"dependencies":{"greeting":"1"}}"#),
    ];
    let installed = world.install_demo(&[&python[..], &node].concat(), "").err;
    assert_has(&installed, "packages from PyPI, for its container: greeting>=1\n");
    assert_has(&installed, "packages from npm, for its container: greeting@1\n");
    assert!(installed.contains("with: read:project\n") && !installed.contains("lacks"), "{installed}");
    let asked = registry.requests().len();
    world.run("skill run demo a.py").gives("hello");
    world.run("skill run demo a.mjs").gives("/cordon/home");
    assert_has(world.inside("echo >>/cordon/sets/pypi/greeting.py").err, "Read-only");

    world.source("other", &[("SKILL.md", &named("other"))]);
    world.run(&format!("skill install {} --yes", world.source("other", &python).display())).ok();
    world.run("skill remove demo").ok();
    let call =
        json!({ "skill": "other", "action": "exec", "script": "python", "arguments": ["-c", "import a"] });
    assert_eq!(text(&Mcp::connect(&world).call("cordon_skill_run", call)), "hello\n");
    assert_eq!(registry.requests().len(), asked);
    assert!(registry.requests().iter().all(|request| !request.target().contains("tpyo")));
}

#[test]
fn a_package_that_is_not_there_fails_neither_the_install_nor_the_others() {
    let (world, _registry) = with_registries();
    let files = [
        ("a.py", "import greeting, subprocess\nprint(greeting.TEXT)\nimport absent"),
        ("requirements.txt", "absent\ngreeting"),
    ];
    assert_has(world.install_demo(&files, "").err, "demo lacks packages from PyPI: absent");
    let ran = world.run("skill run demo a.py");
    assert_eq!(ran.out, "hello\n");
    assert_has(&ran.err, "demo lacks packages from PyPI: absent");
    assert!(!ran.err.contains("tried to read"), "{}", ran.err);
}

#[test]
fn a_large_install_leaves_the_packages_to_each_first_run() {
    let (world, registry) = with_registries();
    for name in (0..13).map(|number| format!("skill-{number}")) {
        let files = [
            ("SKILL.md", &*named(&name)),
            ("a.py", "import greeting, subprocess"),
            ("requirements.txt", "greeting"),
        ];
        world.source(&format!("many/skills/{name}"), &files);
    }
    assert_has(
        world.run(&format!("skill install {} --all --yes", world.source("many", &[]).display())).ok().err,
        "first run",
    );
    assert!(registry.requests().is_empty());
    world.run("skill run skill-3 a.py").ok();
}

#[test]
fn scripts_get_the_interpreters_of_the_shell() {
    let (world, _registry) = with_registries();
    let world = world.with_demo("");
    let versions = "python3 -VV; node -v; npm -v";
    let native = Command::new("sh").args(["-c", versions]).output().unwrap();
    world.inside(versions).gives(String::from_utf8_lossy(&native.stdout).trim());
}

#[test]
fn a_template_is_there_as_text_and_runs_only_in_the_container() {
    let world = World::bubblewrap();
    let template = "import os\rprint(os.environ['HOME'])\n";
    world.install_demo(&[("templates/app.py", template), ("templates/package.json", "{}")], "");
    assert_eq!(generated(&world, "demo/templates/app.py.txt"), template);
    assert_eq!(generated(&world, "demo/templates/package.json.txt"), "{}");
    assert_has(generated(&world, "demo/templates/app.py"), "# import os\n# print(os.environ['HOME'])");
    world.on_host("python3 $S/templates/app.py", "").gives("/cordon/home");
    assert_has(world.on_host("$S/templates/app.py.txt", "").err, "Permission denied");
}
