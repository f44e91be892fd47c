import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

const root = join(import.meta.dirname, "../..");
const read = (path) => readFileSync(join(root, path), "utf8");

test("the committed bundle was built from these sources", () => {
  const digest = execFileSync(join(root, "host/window/build"), ["--digest"], { encoding: "utf8" });
  assert.equal(
    read("guests/prebuilt/window/sources.sha256"),
    digest,
    "run host/window/build, and commit the result",
  );
});

test("each library that the window depends on has its licence in the bundle", () => {
  const lines = read("guests/prebuilt/window/licenses.txt").split("\n");
  const libraries = Object.entries(JSON.parse(read("host/window/package.json")).dependencies);
  assert.deepEqual(
    libraries.filter((library) => !lines.includes(library.join(" "))),
    [],
  );
});
