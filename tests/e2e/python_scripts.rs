//! A skill's Python scripts in WASM.

use std::fs;

use crate::support::mcp::{Mcp, text};
use crate::support::*;

const BLANK_PAGES: &str = "import sys\nfrom pypdf import PdfReader, PdfWriter\nwriter = PdfWriter()\n\
    for _ in range(3): writer.add_blank_page(72, 72)\nwriter.write(sys.argv[1])\nprint(sys.platform, len(PdfReader(sys.argv[1]).pages))";

const PROBE: &str = "import os, pathlib, sys, tempfile\nfrom helper import WORD\n\
    own = pathlib.Path(__file__).resolve().parent.parent\n\
    print(sys.platform, WORD, sys.argv[1:], sys.stdin.read(), (own / 'data.txt').read_text(), os.environ.get('MODE'), os.getcwd())\n\
    with tempfile.TemporaryDirectory() as folder: pathlib.Path(folder, '.a').write_text('a')\n\
    kept = pathlib.Path.home() / 'kept'\nprint(kept.exists(), file=sys.stderr)\nkept.touch()\nsys.exit(7)";

/// Has Python and the usual commands on its `PATH`, and no container back end.
fn without_containers() -> World {
    let mut world = World::of_author();
    let links = "mkdir ../bin; for name in python3 sh bash git; do ln -s \"$(realpath \"$(command -v $name)\")\" ../bin/$name; done";
    world.on_host(links, "").ok();
    world.set("PATH", world.user.join("bin"));
    // Cordon would otherwise also try a Docker in /usr/local/bin.
    world.write("../.config/cordon/config.json", r#"{"container": {"backend": "bubblewrap"}}"#);
    world
}

#[test]
fn with_no_container_python_scripts_run_under_the_skills_grants() {
    let world = without_containers();
    let files = [
        ("scripts/pages.py", BLANK_PAGES),
        ("scripts/probe.py", PROBE),
        ("scripts/helper.py", "WORD = 'imported'"),
        ("scripts/use.py", "import sys\nprint(open(sys.argv[1], sys.argv[2]).name)"),
        ("scripts/spin.py", "cut = open('doc.txt', 'w')\nwhile True: pass"),
        ("scripts/cat.py", "import shutil, sys\nshutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)"),
        ("scripts/starts.py", "open('started', 'w')\nimport subprocess"),
        ("scripts/shell.sh", "echo"),
        ("data.txt", "own"),
    ];
    let told = world.install_demo(&files, "--grant write:project --grant env:MODE").err;
    assert!(
        told.contains("demo/scripts/starts.py: it imports subprocess")
            && !told.contains("demo/scripts/probe.py"),
        "{told}"
    );
    let runs = |script: &str| {
        world.json("skill list").as_array().unwrap().last().unwrap()["runs"][format!("scripts/{script}")]
            .clone()
    };
    assert_eq!(
        runs("shell.sh"),
        json!({ "runtime": "container", "reason": "other-language", "why": "it is not a .py file" })
    );

    // The install has brought what the scripts import. A package is added only by name, and only with the grant.
    assert_eq!(runs("pages.py")["runtime"], "wasm");
    world.run("skill exec demo -- pip install pypdf").fails("cordon ext grant demo packages");
    world.run("ext grant demo packages").ok();
    world.run("skill exec demo -- pip install ./theirs").fails("only packages' names");
    world.run("skill exec demo -- pip install pypdf==7.4.2").ok();
    world
        .run("skill exec demo -- pip install urllib3==1.26.20 types-requests==2.32.0.20240602")
        .fails("conflict");
    // Two packages that share a folder, one as the other's dependency.
    world.run("skill exec demo -- pip install jaraco.collections==5.1.0").ok();
    world.run("skill run demo scripts/use.py /cordon/packages/jaraco/functools/__init__.py r").ok();
    assert_eq!(runs("pages.py")["runtime"], "wasm");
    assert_has(world.run("skill list").out, "WASM       it needs only the standard library");
    world.on_host("python3 $S/scripts/pages.py a.pdf", "").gives("wasi 3");
    world.on_host("cd $S && python3 -m scripts.pages $OLDPWD/a.pdf", "").gives("wasi 3");
    assert!(fs::read(world.project.join("a.pdf")).unwrap().starts_with(b"%PDF"));
    let call = json!({ "skill": "demo", "script": "scripts/pages.py", "arguments": ["b.pdf"] });
    assert_eq!(text(&Mcp::connect(&world).call("cordon_skill_run", call)), "wasi 3\n");

    world.run("ext config demo env:MODE=set").ok();
    for was_there in ["False\n", "True\n"] {
        let ran = world.on_host("python3 $S/scripts/probe.py 'a b' --é", "input");
        let expected = format!("wasi imported ['a b', '--é'] input own set {}\n", world.project.display());
        assert_eq!((ran.code, ran.out, &*ran.err), (7, expected, was_there));
    }
    world
        .on_host(
            "head -c 3000000 /dev/urandom > big; python3 $S/scripts/cat.py < big | cmp - big && echo same",
            "",
        )
        .gives("same");

    world.git("init");
    let (private, own) = (
        world.write(world.user.join("private.txt"), ""),
        world.user.join(".config/cordon/skills/demo/data.txt"),
    );
    for (path, mode, cause) in [
        (private.to_str().unwrap(), "r", "cordon ext grant demo read:"),
        (".git/hooks/pre-commit", "w", "git's folders"),
        (own.to_str().unwrap(), "w", "read-only"),
        ("/cordon/packages/pypdf/__init__.py", "w", "read-only"),
        ("/cordon/home/../../etc/passwd", "r", "cordon ext grant demo read:/etc"),
        (world.state().join("owner.token").to_str().unwrap(), "r", "no grant opens"),
    ] {
        world.run(&format!("skill run demo scripts/use.py {path} {mode}")).fails(cause);
    }
    world.run("skill run demo scripts/starts.py").fails("can't run in WASM: it imports subprocess");
    assert!(!world.has("started"));
    world.run("ext limit demo time=1s").ok();
    world.write("doc.txt", "work");
    let ran = world.run("skill run demo scripts/spin.py");
    assert_eq!((ran.code, world.read("doc.txt")), (124, "work".into()));
    assert_has(ran.err, "were rolled back");
}

#[test]
fn with_a_container_each_script_goes_where_it_can_run() {
    let mut world = World::of_author();
    world.set(
        "PATH",
        format!("{}:{}", std::env::var("CORDON_CONTAINER_PATH").unwrap(), std::env::var("PATH").unwrap()),
    );
    // Any build of Python leaves the toolchain at hand, even one that fails.
    world.write("mine/cordon.toml", "format = 1\nname = 'a'\nversion = '1.0.0'");
    world.write("mine/main.py", "?");
    world.run("ext build mine").fails("main.py:1");
    let platform = "import sys\nprint(sys.platform)\n";
    world.install_demo(
        &[
            ("pure.py", platform),
            ("starts.py", &format!("{platform}import subprocess")),
            ("uses.py", &format!("{platform}import added")),
        ],
        "",
    );
    world.run("skill run demo pure.py").gives("wasi");
    world.run("skill run demo starts.py").gives("linux");
    assert_eq!(world.run("skill run demo uses.py").out, "linux\n");
    world.inside("site=$(python -m site --user-site); mkdir -p $site; touch $site/added.py").ok();
    world.run("skill run demo uses.py").gives("wasi");

    // A damaged interpreter leaves the container, until an install or a reload builds it again.
    world.run("daemon stop").ok();
    world.on_host("for file in ~/.cache/cordon/python/runner-*; do echo >$file; done", "").ok();
    let earlier = world.write(world.user.join(".cache/cordon/python/runner-0.0.0.wasm"), "");
    world.run("skill run demo pure.py").gives("linux");
    world.install_demo(&[], "");
    world.run("skill run demo pure.py").gives("wasi");
    assert!(!earlier.exists());
}
