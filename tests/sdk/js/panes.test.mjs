import assert from "node:assert/strict";
import { registerHooks } from "node:module";
import { test } from "node:test";

import { finishBuilding } from "../../../sdk/js/src/runtime/phase.ts";

const source = `
  export const open = (command, title) => ({ id: "a", title: JSON.stringify([command, title]), running: true });
  export const list = () => [];
  export const send = (id, text, enter) => enter;
  export const wait = (id, pattern, timeoutMs) => ({ pattern, timeoutMs });
  export function read(tag) { throw { payload: { tag, val: "why" } }; }`;
const HOST = { url: `data:text/javascript,${encodeURIComponent(source)}`, shortCircuit: true };
registerHooks({ resolve: (name, from, next) => (name === "cordon:ext/panes@0.1.1" ? HOST : next(name, from)) });
const panes = await import("../../../sdk/js/src/capabilities/panes.ts");
finishBuilding();

test("a pane is a shell, presses Enter and waits 25 s by default", () => {
  const pane = panes.open();
  assert.equal(pane.title, '[[],""]');
  assert.deepEqual([pane.send("ls"), pane.send("ls", { enter: false })], [true, false]);
  assert.deepEqual(pane.wait(), { pattern: undefined, timeoutMs: 25_000 });
  assert.equal(pane.wait({ timeoutMs: Infinity }).timeoutMs, 2 ** 32 - 1);
});

test("an argument of the wrong shape is not taken for a default", () => {
  const pane = panes.open();
  for (const options of ["make", ["make"], { command: "make" }, { command: [1] }, { title: 1 }]) {
    assert.throws(() => panes.open(options), TypeError);
  }
  for (const options of ["ready", /ready/, { pattern: /ready/ }]) {
    assert.throws(() => pane.wait(options), TypeError);
  }
  assert.throws(() => pane.wait({ timeoutMs: -1 }), RangeError);
  assert.throws(() => pane.send(1), TypeError);
});

test("an error tells its kind", () => {
  for (const code of ["denied", "not-found", "other"]) {
    assert.throws(() => new panes.Pane({ id: code }).read(), { code });
  }
  assert.throws(() => panes.get("unknown"), { code: "not-found" });
});
