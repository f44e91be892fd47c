import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";

import { bundle } from "../../../sdk/js/builder/bundle.mjs";
import { SDK } from "../../../sdk/js/builder/imports.mjs";
import { expandProperties } from "../../../sdk/js/builder/patterns.mjs";
import { findEntry, readPackage } from "../../../sdk/js/builder/project.mjs";
import { explainStartup } from "../../../sdk/js/builder/startup.mjs";
import { project } from "./project.mjs";

const FAILURES = {
  "a syntax error": [{ "index.ts": "\nconst a: = 1;" }, /^index\.ts:2: Unexpected "="\n$/],
  "a missing file": [{ "src/main.js": '\n\nimport "./a.js";' }, /^src\/main\.js:3: can't find `\.\/a\.js`/],
  "a missing package": [{ "a.js": 'import "@a/b/c";' }, /^a\.js:1: .*\n.* npm install @a\/b\n$/],
  "a built-in": [{ "a.js": '\nimport "node:https";' }, /^a\.js:2: `node:https` is a built-in.*\n.*`fetch`/],
  "a function that node:fs lacks": [
    { "a.js": 'import { watch } from "fs/promises"; watch();' },
    /^a\.js:1: Cordon's node:fs\/promises has no `watch`/,
  ],
  "a name that the SDK lacks": [
    { "a.js": 'import { tool } from "@cordon/sdk"; tool();' },
    /^a\.js:1: Cordon's @cordon\/sdk has no `tool`/,
  ],
  "a built-in deep in a package": [
    {
      "a.js": '\nimport "outer";',
      "node_modules/outer/index.js": 'require("inner");',
      "node_modules/inner/index.js": '\n\nrequire("child_process");',
    },
    /^a\.js:2: the package `outer` can't run.*\n {2}node_modules\/inner\/index\.js:3: `child_process`/,
  ],
  "a native addon": [
    { "a.js": 'import "fast";', "node_modules/fast/index.js": 'require("os");\nrequire("./fast.node");' },
    /^a\.js:1: the package `fast`.*\n {2}node_modules\/fast\/index\.js:2: this loads a native addon.*\n.*\n$/,
  ],
  "no source": [{ "a.txt": "" }, /^there is no JavaScript or TypeScript file/],
  "two sources": [{ "a.js": "", "b.ts": "" }, /^any of a\.js, b\.ts could be the entry/],
  "a wrong main": [{ "a.js": "", "package.json": '{\n"main": "b.js"}' }, /^package\.json:2: `main` is b\.js/],
  "a broken package.json": [{ "a.js": "", "package.json": '{\n"a": 1,\n}' }, /^package\.json:3: /],
  "the SDK as a dependency": [
    { "a.js": "", "package.json": '{"dependencies": {\n"@cordon/sdk": "1"}}' },
    /^package\.json:2: @cordon\/sdk comes with Cordon/,
  ],
  "a dependency that can't be installed": [
    { "a.js": "", "package.json": '{"dependencies": {\n"lost": "file:lost.tgz"}}' },
    /^package\.json:2: can't install lost\n/,
  ],
};

for (const [name, [files, message]] of Object.entries(FAILURES)) {
  test(`the build explains ${name}`, (t) => {
    const root = project(t, files);
    const args = [join(SDK, "build.mjs"), root, "wit", "work", "out.wasm"];
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd: root, encoding: "utf8" });
    assert.match(stderr, message);
    assert.deepEqual({ status, stdout }, { status: 1, stdout: "" });
  });
}

test("the entry is `main`, else index or main, else the only source", (t) => {
  for (const [names, main, entry] of [
    [["index.js", "lib/a.ts"], "./lib/a.ts", "lib/a.ts"],
    [["a.js", "main.js", "index.ts"], undefined, "index.ts"],
    [["a.js", "src/main.mts"], undefined, "src/main.mts"],
    [["my-tool.ts", "eslint.config.js", "a.d.ts", "a.test.ts"], undefined, "my-tool.ts"],
  ]) {
    assert.equal(findEntry(project(t, Object.fromEntries(names.map((name) => [name, ""]))), { main }), entry);
  }
});

test("package.json may start with a byte-order mark", (t) => {
  assert.deepEqual(readPackage(project(t, { "package.json": '\uFEFF{"main": "a.js"}' })), { main: "a.js" });
});

test("a package may try for a built-in, and the bundle names no folder of this machine", async (t) => {
  const root = project(t, {
    "a.js": 'import "careful"; import "./b.node";',
    "b.node.js": "",
    "node_modules/careful/index.js": 'try { require("crypto"); } catch {}',
  });
  const { source } = await bundle({ root, entry: "a.js" });
  assert.ok(!source.includes(root) && !source.includes("sdk/js/"));
});

test("Unicode properties are spelled out", () => {
  for (const source of [String.raw`new RegExp("^\\p{Lu}$", "u")`, String.raw`/^[\p{Lu}/\n]$/u`]) {
    const code = expandProperties(source);
    assert.doesNotMatch(code, /p\{|\n/);
    assert.deepEqual(["É", "é"].map((letter) => eval(code).test(letter)), [true, false]);
  }
  const text = String.raw`"/\\p{L}/u"`;
  assert.equal(expandProperties(text), text);
});

test("a failure at the top level starts at the author's line", (t) => {
  const root = project(t, { "a.js": "\nexport const b = {};\nexport default {};" });
  const explain = (failure) =>
    explainStartup(`noise cordon-failure:${encodeURIComponent(JSON.stringify(failure))}; noise`, {
      root,
      entry: "a.js",
    });
  assert.equal(explain({ message: "bad", frames: [], exported: "b" }), "a.js:2: bad");
  assert.equal(explain({ message: "bad", frames: [], exported: "default" }), "a.js:3: bad");
  const frames = [
    { file: "node_modules/c/d.js", line: 9 },
    { file: "e.ts", line: 4 },
  ];
  assert.equal(explain({ message: "a; b", frames }), "e.ts:4: a; b\n  thrown at node_modules/c/d.js:9");
});

test("a syntax error that only the engine sees is mapped too", () => {
  const printed = "Failed to initialize component:\nbundle.js:2:9 SyntaxError: bad\nwasm backtrace";
  const lines = { files: ["b.ts"], rows: ["[]", "[[0,0,7]]"] };
  assert.equal(explainStartup(printed, { root: "/", entry: "a.js" }, lines), "b.ts:7: SyntaxError: bad");
});
