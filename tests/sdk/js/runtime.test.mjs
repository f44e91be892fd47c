import assert from "node:assert/strict";
import { registerHooks } from "node:module";
import { test } from "node:test";

import { ask, context, deny } from "../../../sdk/js/src/hook.ts";
import { image, several, toContent } from "../../../sdk/js/src/output.ts";
import { collect } from "../../../sdk/js/src/runtime/definitions.ts";
import { format } from "../../../sdk/js/src/runtime/format.ts";
import { setLineTable, trace } from "../../../sdk/js/src/runtime/stack.ts";

const LOG = { url: "data:text/javascript,export function write() {}", shortCircuit: true };
registerHooks({ resolve: (name, from, next) => (name === "cordon:ext/log@0.1.1" ? LOG : next(name, from)) });
const { serveHooks } = await import("../../../sdk/js/src/runtime/hooks.ts");
const { serveTools } = await import("../../../sdk/js/src/runtime/tools.ts");

const tool = (fields) => ({ name: "a", description: "Does.", execute() {}, ...fields });
const text = (val) => ({ tag: "text", val });
const json = (value) => ({ tag: "structured", val: JSON.stringify(value) });
const png = { tag: "image", val: { mediaType: "image/png", data: Uint8Array.of(1) } };

test("what a tool returns becomes content", () => {
  const audio = { data: "AQ==", mimeType: "audio/wav" };
  for (const [value, content] of [
    ["a", [text("a")]],
    [undefined, [text("done")]],
    [null, [json(null)]],
    [["a"], [json(["a"])]],
    [several("a", undefined, image(Uint8Array.of(1), "image/png"), 0), [text("a"), png, json(0)]],
    [{ content: [{ type: "text", text: "a" }], structuredContent: {} }, [text("a"), json({})]],
    [
      { content: [{ type: "audio", ...audio }] },
      [{ tag: "other", val: { kind: "audio", fields: JSON.stringify(audio) } }],
    ],
    [{ content: [], title: "a" }, [json({ content: [], title: "a" })]],
  ]) {
    assert.deepEqual(toContent(value), content);
  }
  assert.throws(() => toContent({ content: [{ type: "text", text: "no" }], isError: true }), /^Error: no$/);
  assert.throws(() => toContent(new Map()), /can't return a Map/);
});

test("definitions are found among the exports, once each", () => {
  const shared = tool();
  const hook = { event: "session.end", handle() {} };
  const { tools, hooks } = collect({ default: [shared, hook], shared, b: tool({ name: "b" }), limit: 3 });
  assert.deepEqual([[...tools.keys()], hooks], [["a", "b"], [hook]]);
});

test("a malformed definition says what is wrong", () => {
  for (const [definition, message] of [
    [[], /no tool and no hook/],
    [() => {}, /not a tool, a hook or an array/],
    [tool({ name: "a b" }), /needs a `name`/],
    [tool({ description: "" }), /needs a `description`/],
    [tool({ execute: undefined }), /needs an `execute`/],
    [tool({ inputSchema: { type: "string" } }), /must describe an object/],
    [tool({ inputSchema: { a: { "~standard": {} } } }), /z\.object/],
    [tool({ inputSchema: { "~standard": {} } }), /can't write JSON Schema/],
    [tool({ annotations: { readOnly: true } }), /unknown annotation `readOnly`/],
    [[tool(), tool()], /two tools are named `a`/],
    [{ event: "tool.start", handle() {} }, /needs an `event`/],
    [{ event: "tool.before", execute() {} }, /needs a `handle`/],
    [{ event: "tool.before", matcher: /a/, handle() {} }, /needs a string for `matcher`/],
  ]) {
    assert.throws(() => collect({ default: definition }), { exported: "default", message });
  }
});

test("a schema library parses the arguments, and an error reaches the caller as its message", async () => {
  const validate = ({ n }) =>
    n ? { value: n * 2 } : { issues: [{ message: "is 0", path: [{ key: "n" }] }] };
  const inputSchema = { "~standard": { validate, jsonSchema: { input: () => ({ type: "object" }) } } };
  const { callTool } = serveTools(collect({ a: tool({ inputSchema, execute: (n) => n }) }).tools);
  assert.deepEqual(await callTool("a", '{"n":2}'), [json(4)]);
  assert.equal(await callTool("a", '{"n":0}').catch((error) => error), "invalid arguments: n: is 0");
});

test("of the hooks that match, the strictest wins, and a stray answer is no pass", async () => {
  const on = (matcher, answer) => ({ event: "tool.before", matcher, handle: () => answer });
  const event = { tag: "tool-before", val: { name: "Edit", action: { tag: "write", val: "/a" } } };
  const answer = (...hooks) => serveHooks(hooks).handle({}, event);
  assert.deepEqual(await answer(on("write")), { tag: "pass" });
  assert.deepEqual(await answer(on("writ", deny("a")), on("Edit", ask("b"))), { tag: "ask", val: "b" });
  assert.deepEqual(await answer(on("write", ask("a")), on(undefined, deny("b"))), { tag: "deny", val: "b" });
  assert.equal((await answer(on("write", context("a")), on(".*", context("b")))).val, "a\n\nb");
  for (const stray of [false, null, "deny", { kind: "deny" }]) {
    await assert.rejects(answer(on("write", stray)));
  }
});

test("a trace has the author's frames and no others", () => {
  setLineTable({ files: ["a.ts"], rows: ["[[0,-1,0]]", "[[0,0,6],[9,0,7]]"] });
  const stack = "own@bundle.js:1:3\nrun@bundle.js:2:10\nrun/<@bundle.js:2:9\nglue@/tmp/initializer.js:2:1";
  assert.equal(
    trace(Object.assign(new TypeError("bad", { cause: "worse" }), { stack })),
    "TypeError: bad\n    at run (a.ts:7)\n    at a.ts:6\ncaused by worse",
  );
});

test("the log shows any value", () => {
  const loop = { list: [1n, "a", new Map([[1, null]])] };
  loop.self = loop;
  assert.equal(format(["%s of %d", "a", 2, loop]), 'a of 2 {list: [1, "a", {1: null}], self: [circular]}');
});
