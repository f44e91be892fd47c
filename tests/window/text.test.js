import assert from "node:assert/strict";
import { test } from "node:test";
import { decode, difference, encode } from "../../host/window/src/panels/editor/encoding.ts";
import { numberLines } from "../../host/window/src/panels/git/lines.ts";
import { literal, withoutFolder } from "../../host/window/src/ui/format.ts";

test("a file's text comes back from the editor byte for byte", () => {
  for (const [stored, edited] of [
    ["", ""],
    ["a\nb", "a\nb"],
    ["a\r\nb\r\n", "a\nb\n"],
    ["\uFEFFa\r\n", "a\n"],
    ["a\r\nb\n", "a\r\nb\n"],
    ["a\rb", "a\rb"],
    ["a\r\r\n", "a\r\n"],
  ]) {
    const decoded = decode(stored);
    assert.deepEqual([decoded.text, encode(decoded.text, decoded)], [edited, stored]);
  }
});

test("a reload replaces only what differs", () => {
  for (const [old, next, expected] of [
    ["abc", "aXc", [1, 2, "X"]],
    ["aa", "aaa", [2, 2, "a"]],
    ["abc", "", [0, 3, ""]],
    ["a", "a", [1, 1, ""]],
  ]) {
    assert.deepEqual(Object.values(difference(old, next)), expected);
  }
});

test("a diff's lines get their numbers", () => {
  const head = "diff --git a/x b/x\nindex 1..2 100644\n--- a/x\n+++ b/x\n";
  for (const [diff, expected] of [
    [
      `${head}@@ -3,2 +7,2 @@ f\n a\n--- b\n+++ c\n\\ No newline\n`,
      ["hunk,,,@@ -3,2 +7,2 @@ f", "same,3,7,a", "removed,4,,-- b", "added,,8,++ c", "note,,,\\ No newline"],
    ],
    [
      `${head}@@@ -1 -1 +1,2 @@@\n++<<<<<<<\n +ours\n`,
      ["hunk,,,@@@ -1 -1 +1,2 @@@", "added,,1,<<<<<<<", "added,,2,ours"],
    ],
    ["diff --git a/x b/x\nBinary files differ\n", ["note,,,Binary files differ"]],
  ]) {
    assert.deepEqual(
      numberLines(diff).map(({ kind, old, next, text }) => [kind, old, next, text].join()),
      expected,
    );
  }
});

test("characters that hide or reverse text are spelled out", () => {
  assert.equal(literal("a\u202eb\x1b[2K\r\u200b\n\té"), "a\\u{202e}b\\u{1b}[2K\\u{d}\\u{200b}\n\té");
});

test("a tool's line leaves out the channel's folder, and no other", () => {
  assert.equal(
    withoutFolder("cp /home/app/a /home/apple/b /old/home/app/c /home/app", "/home/app"),
    "cp a /home/apple/b /old/home/app/c /home/app",
  );
});
