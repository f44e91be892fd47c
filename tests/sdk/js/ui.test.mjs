import assert from "node:assert/strict";
import { registerHooks } from "node:module";
import { test } from "node:test";

import { finishBuilding } from "../../../sdk/js/src/runtime/phase.ts";

// The first step says how the host answers.
const source = `
  export const state = () => '{"version": 3, "clients": []}';
  export function run(steps) {
    const [{ tag, reply }] = JSON.parse(steps);
    if (tag) throw { payload: { tag, val: "why" } };
    return JSON.stringify({ client_id: "a", ...reply });
  }`;
const HOST = { url: `data:text/javascript,${encodeURIComponent(source)}`, shortCircuit: true };
registerHooks({ resolve: (name, from, next) => (name === "cordon:ext/ui@0.1.1" ? HOST : next(name, from)) });
const ui = await import("../../../sdk/js/src/capabilities/ui.ts");
finishBuilding();

const done = { op: "select_channel", ok: true };

test("the state and the results are parsed", () => {
  assert.deepEqual(ui.state(), { version: 3, clients: [] });
  assert.deepEqual(ui.run([{ reply: { results: [done] } }]), { client_id: "a", results: [done] });
});

test("what is no list of steps is refused", () => {
  for (const steps of [undefined, "[]", { op: "restore_pane" }]) {
    assert.throws(() => ui.run(steps), { name: "TypeError", message: /a list of steps/ });
  }
});

test("an error of the window tells its kind", () => {
  assert.throws(() => ui.run([{ tag: "denied" }]), { code: "denied", message: "the use of the window was refused" });
  for (const code of ["unavailable", "invalid"]) {
    assert.throws(() => ui.run([{ tag: code }]), { code, message: "why", results: [] });
  }
});

test("a command that stops short throws, with how far it got", () => {
  const results = [done, { op: "set_tab", ok: false, error: "no such tab" }];
  for (const [reply, message] of [
    [{ results }, "set_tab failed: no such tab"],
    [{ results, error: "the window closed" }, "the window closed"],
    [{ results: [done], error: "the window closed" }, "the window closed"],
  ]) {
    assert.throws(() => ui.run([{ reply }]), { code: "failed", message, results: reply.results });
  }
});
