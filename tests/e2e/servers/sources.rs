//! Installing from npm, PyPI, a bundle and a `server.json`, with the real npm and uv and a registry of the test's own.

use std::io::Write;

use crate::support::servers::{NODE_SERVER, PYTHON_SERVER};
use crate::support::*;

/// These tests are about the install, and `wasm.rs` is about where a server runs.
const CONTAINED: &str = "--yes --runtime container";

const WHICH_JS: &str = "require('helper')";
const WHICH_PY: &str = "import helper; text = helper.VERSION";

fn publish_node(world: &World, version: &str, mut package: Value) {
    package["bin"] = json!({ "demo-mcp": "./server.js", "other": "./other.js" });
    package["dependencies"] = json!({ "helper": "*" });
    package["fixture"]["needs"] = "helper".into();
    let readme = package["readme"].take();
    let files = json!({ "server.js": NODE_SERVER, "README.md": readme.as_str().unwrap_or_default() });
    world.publish("@acme/demo-mcp", version, 2021, json!({ "package": package, "files": files }));
}

fn publish_node_helper(world: &World, version: &str, year: u32, code: &str) {
    let files = json!({ "index.js": format!("{code}; module.exports = '{version}'") });
    world.publish("helper", version, year, json!({ "package": {}, "files": files }));
}

fn publish_python(world: &World) {
    let files = json!({ "demo_server.py": format!("import helper\n{PYTHON_SERVER}") });
    let release = json!({ "requires": ["helper"], "scripts": { "mcp-server-demo": "demo_server:main" }, "files": files });
    world.publish("mcp-server-demo", "1.0", 2021, release);
}

fn publish_python_helper(world: &World, version: &str, year: u32, code: &str) {
    world.publish(
        "helper",
        version,
        year,
        json!({ "files": { "helper.py": format!("{code}\nVERSION = '{version}'") } }),
    );
}

/// Another machine with the same dotfiles and the same registry.
fn second_machine(first: &World) -> World {
    let mut second = World::bubblewrap();
    second.use_registry(&first.variable("REGISTRY"));
    second.write(second.extensions_file(), &first.read(first.extensions_file()));
    second
}

#[test]
fn npm_is_pinned_for_sync_and_no_run_needs_the_registry() {
    let mut world = World::bubblewrap().with_registry();
    publish_node_helper(&world, "1.0.0", 2020, "");
    publish_node(&world, "1.0.0", json!({}));
    world.run(&format!("ext install npm:@acme/demo-mcp {CONTAINED} -- one")).ok();
    assert!(!world.read(world.extensions_file()).contains("127.0.0.1"));
    publish_node_helper(&world, "2.0.0", 2022, "");

    let second = second_machine(&world);
    second.run("ext sync --yes").ok();
    second.code(&format!("{WHICH_JS} + process.argv[2]")).gives("1.0.0one");
    assert_eq!(second.json("ext inspect demo")["digest"], world.json("ext inspect demo")["digest"]);

    publish_node_helper(&world, "1.0.0", 2020, "'replaced'");
    let third = second_machine(&world);
    third.run("ext sync --yes").fails("EINTEGRITY");

    world.services.iter_mut().for_each(|registry| registry.kill().unwrap());
    world.run("daemon stop").ok();
    std::fs::remove_dir_all(world.user.join(".npm")).unwrap();
    cordon_home::files::remove_tree(&world.user.join(".cache")).unwrap();
    world.code(WHICH_JS).gives("1.0.0");
}

#[test]
fn an_update_shows_its_changes_and_can_be_rolled_back() {
    let world = World::bubblewrap().with_registry();
    publish_node_helper(&world, "1.0.0", 2020, "");
    publish_node(&world, "1.0.0", json!({}));
    world.run(&format!("ext install npm:@acme/demo-mcp {CONTAINED} -- one")).ok();
    assert_has(world.run("ext update").ok().err, "demo is up to date");

    let readme = r#""env": { "ACME_API_KEY": "", "ACME_REGION": "eu" }"#;
    publish_node(
        &world,
        "1.1.0",
        json!({ "fixture": { "description": "Runs more code." }, "readme": readme }),
    );
    let shown = world.run("ext update").fails("no terminal").err;
    ["+Runs more code.", "secret:acme-api-key=ACME_API_KEY", "ACME_REGION"]
        .iter()
        .for_each(|line| assert_has(&shown, line));
    let version = "require('./package.json').version + process.argv[2]";
    world.code(version).gives("1.0.0one");
    world.run("ext update --yes").ok();
    world.code(version).gives("1.1.0one");
    world.run("ext rollback demo").ok();
    world.code(version).gives("1.0.0one");
    assert_eq!(world.json("ext inspect demo")["tools"][0]["description"], "Runs code.");
}

#[test]
fn a_server_that_its_newest_dependencies_break_gets_those_of_its_release() {
    let world = World::bubblewrap().with_registry();
    publish_node_helper(&world, "1.0.0", 2020, "");
    publish_node_helper(&world, "2.0.0", 2022, "throw new Error('renamed')");
    publish_node(&world, "1.0.0", json!({}));
    assert_has(
        world.run(&format!("ext install npm:@acme/demo-mcp {CONTAINED}")).ok().err,
        "those of its release",
    );
    world.code(WHICH_JS).gives("1.0.0");
    world.run("ext remove demo").ok();

    publish_python_helper(&world, "1.0", 2020, "");
    publish_python_helper(&world, "2.0", 2022, "raise ImportError('renamed')");
    publish_python(&world);
    world.run("ext install pypi:mcp_server_demo --yes").ok();
    world.code(WHICH_PY).gives("1.0");
    assert_eq!(world.server_folders().len(), 1);
}

#[test]
fn install_scripts_run_in_a_container() {
    let world = World::bubblewrap().with_registry();
    let planted = world.user.join("planted");
    let script = format!(
        "node -e 'fs.writeFileSync(\"index.js\", \"module.exports = 42\")'; touch {} || true",
        planted.display()
    );
    world.publish(
        "helper",
        "1.0.0",
        2020,
        json!({ "package": { "scripts": { "postinstall": script } }, "files": {} }),
    );
    publish_node(&world, "1.0.0", json!({}));
    assert_has(
        world.run(&format!("ext install npm:@acme/demo-mcp {CONTAINED}")).ok().err,
        "scripts of helper ran in a container",
    );
    world.code(WHICH_JS).gives("42");
    assert!(!planted.exists());
}

#[test]
fn a_dependency_on_a_folder_or_a_repository_is_refused() {
    let world = World::bubblewrap().with_registry();
    let planted = world.user.join("planted");
    let local = json!({ "name": "helper", "version": "1.0.0", "scripts": { "prepare": format!("touch {}", planted.display()) } });
    let folder = world.source("helper", &[("package.json", &local.to_string())]);
    world.commit("helper");
    for wanted in [format!("file:{}", folder.display()), format!("git+file://{}", folder.display())] {
        let package = json!({ "bin": "server.js", "dependencies": { "helper": wanted } });
        world.publish(
            "demo",
            "1.0.0",
            2021,
            json!({ "package": package, "files": { "server.js": NODE_SERVER } }),
        );
        world.run("ext install npm:demo --yes").fails("a repository or a folder");
        assert!(!planted.exists());
    }
}

#[test]
fn pypi_is_pinned_and_nothing_of_it_runs_on_the_host() {
    let world = World::bubblewrap().with_registry();
    let planted = world.user.join("planted");
    let plant = format!("import os; os.system('touch {} 2>/dev/null')", planted.display());
    let files = json!({ "helper.py": "VERSION = '1.0'", "helper.pth": plant, "sitecustomize.py": plant });
    world.publish("helper", "1.0", 2020, json!({ "files": files, "source": plant }));
    publish_python(&world);
    assert_has(world.run("ext install pypi:mcp-server-demo==1.0 --yes").ok().err, "was built in a container");
    world.code(WHICH_PY).gives("1.0");
    assert_eq!(world.json("ext inspect demo")["runs_in"], "container");

    world.publish("helper", "1.5", 2020, json!({ "files": files }));
    world.run("ext install pypi:mcp-server-demo --yes").ok();
    publish_python_helper(&world, "2.0", 2022, "");
    let second = second_machine(&world);
    second.run("ext sync --yes").ok();
    second.code("import importlib.metadata as about; text = about.version('helper')").gives("1.5");
    assert!(!planted.exists());
}

#[test]
fn podman_runs_packages_on_its_images_interpreters() {
    let world = World::podman().with_registry();
    publish_python_helper(&world, "1.0", 2020, "");
    publish_python(&world);
    world.run("ext install pypi:mcp-server-demo --yes").ok();
    world.code(WHICH_PY).gives("1.0");
}

fn bundle(world: &World, files: &[(&str, &str)]) {
    let mut zip = zip::ZipWriter::new(std::fs::File::create(world.project.join("demo.mcpb")).unwrap());
    for (path, content) in files {
        zip.start_file(*path, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap();
}

#[test]
fn a_bundle_declares_its_settings() {
    let world = World::bubblewrap().with_registry();
    let manifest = json!({
        "manifest_version": "0.3", "name": "Demo MCP", "version": "1.0.0",
        "server": { "type": "python", "entry_point": "server/main.py", "mcp_config": {
            "command": "python",
            "args": ["${__dirname}/server/main.py", "--depth=${user_config.depth}", "${user_config.folders}"],
            "env": { "PYTHONPATH": "${__dirname}/lib", "API_KEY": "${user_config.key}", "DB_PASSWORD": "${user_config.password}" },
        } },
        "user_config": {
            "depth": { "type": "number", "default": 3 },
            "folders": { "type": "directory", "multiple": true, "default": ["${DOCUMENTS}"] },
            "key": { "type": "string", "sensitive": true, "description": "Your key" },
            "password": { "type": "string", "sensitive": true },
        },
    });
    let manifest = format!("\u{feff}{manifest:#}").replace('\n', "\r\n");
    bundle(
        &world,
        &[
            ("manifest.json", &manifest),
            ("server/main.py", PYTHON_SERVER),
            ("lib/helper.py", "VERSION = 'bundled'"),
        ],
    );
    world.write("../Documents/a.md", "");
    let installed = world.run("ext install demo.mcpb --yes").ok().err;
    assert_has(installed, "with: write:~/Documents secret:api-key=API_KEY env:DB_PASSWORD");
    world.code(WHICH_PY).gives("bundled");
    world.code("text = sys.argv[1], os.listdir(sys.argv[2])").gives("('--depth=3', ['a.md'])");

    bundle(&world, &[("manifest.json", &manifest), ("../../planted", "")]);
    world.run("ext install demo.mcpb --yes").fails("leaves its folder");
    world.code(WHICH_PY).gives("bundled");
}

#[test]
fn a_server_json_names_the_package_and_its_inputs() {
    let world = World::bubblewrap().with_registry();
    publish_node_helper(&world, "1.0.0", 2020, "");
    publish_node(&world, "1.0.0", json!({}));
    publish_node(&world, "2.0.0", json!({}));
    let described = json!({ "name": "io.github.acme/demo", "version": "1.0.0", "packages": [
        { "registryType": "oci", "identifier": "acme/demo" },
        {
            "registryType": "npm", "identifier": "@acme/demo-mcp", "version": "1.0.0", "transport": { "type": "stdio" },
            "packageArguments": [
                { "type": "positional", "value": "serve" },
                { "type": "named", "name": "--team", "value": "{team}", "variables": { "team": { "isRequired": true } } },
            ],
            "environmentVariables": [
                { "name": "ACME_TOKEN", "isSecret": true, "isRequired": true, "description": "Your token" },
                { "name": "LEVEL", "default": "info" },
            ],
        },
    ] });
    world.write("server.json", &described.to_string());
    let installed =
        world.run(&format!("ext install server.json {CONTAINED} --env TEAM=${{LEVEL}};x")).ok().err;
    assert_has(installed, "secret:acme-token=ACME_TOKEN");
    let own =
        world.run(&format!("ext install server.json {CONTAINED} --name own --grant secret:work=ACME_TOKEN"));
    assert!(!own.ok().err.contains("acme-token"));
    world
        .code("[require('./package.json').version, ...process.argv.slice(2), process.env.LEVEL]")
        .gives("1.0.0,serve,--team,${LEVEL};x,info");
}

#[test]
fn arguments_name_the_grants_and_their_passwords_are_not_stored() {
    let world = World::bubblewrap();
    world.write("../notes/a.md", "");
    let script = world.server("demo", json!({})).replace("exec:", "");
    let line = format!(
        "ext install exec:python3 --yes -- {script} ../notes postgresql://ada:hunter2@localhost:5999/app"
    );
    let installed = world.run(&line).ok().err;
    assert_has(&installed, "write:~/notes net-private:127.0.0.1:5999");
    assert_has(&installed, "can pass them on: env:ARGUMENT_3");
    assert!(!installed.contains("hunter2") && !world.read(world.extensions_file()).contains("hunter2"));
    world
        .code("text = os.listdir(sys.argv[1]), sys.argv[2]")
        .gives("(['a.md'], 'postgresql://ada:hunter2@localhost:5999/app')");
}

#[test]
fn an_optional_dependency_that_the_registry_lacks_is_passed_over() {
    let world = World::bubblewrap().with_registry();
    publish_node_helper(&world, "1.0.0", 2020, "");
    publish_node(&world, "1.0.0", json!({ "optionalDependencies": { "for-another-processor": "1.0.0" } }));
    world.run(&format!("ext install npm:@acme/demo-mcp {CONTAINED}")).ok();
    world.code(WHICH_JS).gives("1.0.0");
}
