use super::*;
use crate::tree::File;

type Files<'a> = &'a [(&'a str, &'a str)];

fn needs_of(files: Files) -> Needs {
    let skill = [(SKILL_FILE, "Do it.")].into_iter().chain(files.iter().copied());
    of("demo", &skill.map(|(path, text)| (path.to_owned(), File::plain(text))).collect())
}

#[test]
fn packages_come_from_declarations_and_well_known_imports() {
    let cases: &[(Files, &str)] = &[
        (&[("a.py", "import os, yaml as y\nfrom PIL.Image import open")], "pillow pyyaml"),
        (&[("a.py", "from mcp.server.fastmcp import FastMCP")], "mcp<2"),
        (&[("a.py", "import reqeusts\nimport helpers\nfrom . import numpy")], ""),
        (&[("s/a.py", "import yaml, docx"), ("s/yaml.py", ""), ("docx/b.py", "")], ""),
        (&[("a.py", "import rare\n# pip install rare or else ask")], "rare"),
        (
            &[("a.py", "import PIL"), ("requirements.txt", "Pillow>=10 # why\n-e .\ngit+https://a.test/b")],
            "pillow>=10",
        ),
        (&[("a.py", ""), ("requirements.txt", "--extra-index-url https://a.test\ninternal")], ""),
        (&[("a.py", "# /// script\n# dependencies = [\n#   \"rare<3\",\n# ]\n# ///\n")], "rare<3"),
        (&[("a.py", ""), ("pyproject.toml", "[project]\ndependencies = ['rare[x]']")], "rare[x]"),
        (&[("a.js", "require('sharp'); require('./x'); require('lodahs'); require('node:fs')")], "sharp"),
        (
            &[
                ("a.ts", ""),
                ("package.json", r#"{"dependencies":{"a":"^1","b":"github:c/d","e":"file:.."}}"#),
            ],
            "a@^1 tsx",
        ),
        (
            &[("a.sh", ""), (SKILL_FILE, "`pip install \"a[b]\"`, `npm install -g c`, `npm install d`")],
            "a[b] c",
        ),
        (
            &[
                ("a.sh", ""),
                (SKILL_FILE, "Use pip install rare to get it. `pip install -i https://a.test b`"),
            ],
            "",
        ),
        (&[("a.sh", ""), ("more.md", "```python\nimport pandas\nimport your_app\n```")], "pandas"),
        (&[(SKILL_FILE, "`pip install django`, and see the docs.")], ""),
        (&[(SKILL_FILE, "`pip install rare`\n```python\nimport rare\n```")], "rare"),
        (&[("templates/a.py", "import flask"), ("tests/b.py", "import pytest")], ""),
    ];
    for (files, expected) in cases {
        let packages = needs_of(files).packages;
        check_packages(&packages).unwrap();
        assert_eq!([packages.pypi, packages.npm].concat().join(" "), *expected, "{files:?}");
    }
}

#[test]
fn only_what_a_script_shows_signs_of_is_asked_for() {
    for (path, script, expected) in [
        ("a.py", "print(open(name).read())\nsys.stdout.write('x')", ""),
        ("a.py", "open(name, 'w')", "write:project"),
        ("a.sh", "ls 2>/dev/null >&2\n# rm x\necho \"try: a; npm install\"", ""),
        ("a.sh", "mkdir -p \"$root/.notes/x\" \"$root/.github/y\"", "write:project write:project/.notes"),
        ("a.sh", "cat \"$root/.notes/x\"", ""),
        ("a.sh", "git diff; git merge-base a b", ""),
        ("a.sh", "git commit -m x\nnpx cowsay", "git packages"),
        ("a.js", "server.listen(0)", "listen"),
        (
            "a.py",
            "API = 'https://api.a.dev/v1'\nrequests.get(API)\nprint('see https://b.dev/')",
            "net:api.a.dev",
        ),
        ("a.py", "DOCS_URL = 'https://a.dev/'", ""),
        ("a.py", "import openai", "net:api.openai.com secret:demo-openai=OPENAI_API_KEY"),
        ("examples/a.js", "server.listen(0)", ""),
    ] {
        let asked: Vec<_> =
            needs_of(&[(path, script)]).capabilities.keys().map(ToString::to_string).collect();
        assert_eq!(asked[0], "read:project");
        assert_eq!(asked[1..].join(" "), expected, "{script}");
    }
    assert!(needs_of(&[]).capabilities.is_empty());
}

#[test]
fn a_manifest_names_no_address_or_file() {
    for unfit in ["a@git+https://a.test/b", "a/b", "../a", "a.tgz", "--registry=x", "a@npm:b", "a@."] {
        assert!(check_packages(&Packages { npm: vec![unfit.into()], pypi: Vec::new() }).is_err(), "{unfit}");
    }
}
