import assert from "node:assert/strict";
import { registerHooks } from "node:module";
import { test } from "node:test";

import { finishBuilding } from "../../../sdk/js/src/runtime/phase.ts";

// The model says the prompt back, and a search finds its own query.
const source = `
  export function ask(prompt, tag) { if (tag) throw { payload: { tag, val: "why" } }; return prompt; }
  export const search = (query) => [{ query, directories: [] }];
  export function learn(tag) { throw { payload: { tag, val: "why" } }; }
  export function saveSummary(summary) { throw { payload: { tag: "other", val: JSON.stringify(summary) } }; }`;
const HOST = { url: `data:text/javascript,${encodeURIComponent(source)}`, shortCircuit: true };
registerHooks({ resolve: (name, from, next) => (name.startsWith("cordon:ext/") ? HOST : next(name, from)) });
const inference = await import("../../../sdk/js/src/capabilities/inference.ts");
const memory = await import("../../../sdk/js/src/capabilities/memory.ts");
finishBuilding();

test("JSON is found whatever stands around it", () => {
  for (const [answer, expected] of [
    ["42", 42],
    ['"a [1]"', "a [1]"],
    ["[1] and [2]", [1]],
    ['Here {it is}:\n```json\n{"a": ["}\\"", "\\\\"]}\n```', { a: ['}"', "\\"] }],
    [`${"[x ".repeat(19)}[1]`, [1]],
  ]) {
    assert.deepEqual(inference.askJson(answer), expected);
  }
  for (const answer of ["no", "42 or so", '{"a": 1', `${"[x ".repeat(20)}[1]`]) {
    assert.throws(() => inference.askJson(answer), { code: "failed", message: /not the JSON/ });
  }
});

test("JSON that `parse` throws at is passed over", () => {
  assert.equal(inference.askJson('See [1]: {"name": "ada"}', { parse: ({ name }) => name.toUpperCase() }), "ADA");
});

test("a search and a summary have defaults", () => {
  const none = { kind: undefined, category: undefined, directory: undefined, limit: undefined };
  assert.deepEqual(memory.search("a")[0].query, { text: "a", allProjects: false, ...none });
  assert.equal(memory.search("a", { limit: Infinity })[0].query.limit, 2 ** 32 - 1);
  const message = '{"title":"a","tags":[],"body":"b","plain":false}';
  assert.throws(() => memory.saveSummary({ title: "a", body: "b" }), { message });
});

test("an argument of the wrong shape is not taken for a default", () => {
  for (const misuse of [
    () => inference.ask(1),
    () => inference.ask("a", "Be brief."),
    () => inference.askJson("1", { parse: {} }),
    () => memory.search({ text: "a" }),
    () => memory.search("a", 3),
    () => memory.search("a", { kind: 1 }),
    () => memory.learn("fact", "a"),
    () => memory.saveSummary("a", "b"),
    () => memory.saveSummary({ title: "a", body: "b", tags: "c" }),
  ]) {
    assert.throws(misuse, TypeError);
  }
  assert.throws(() => memory.search("a", { limit: -1 }), RangeError);
});

test("an error tells its kind", () => {
  for (const code of ["denied", "unavailable", "failed"]) {
    assert.throws(() => inference.askJson("1", { system: code }), { code });
  }
  for (const code of ["denied", "other"]) assert.throws(() => memory.learn(code, "a", "b"), { code });
});
