// What the real assistants can't be made to show quickly. A shell script stands in for `cordon-hook`.

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, test } from "node:test";

import { judge, notify } from "../../host/assistants/plugins/common.js";
import { Cordon } from "../../host/assistants/plugins/opencode.js";
import cordon from "../../host/assistants/plugins/pi.js";

const IMAGE = { type: "image", data: "PIXELS" };
let folder;

beforeEach(() => {
  folder = realpathSync(mkdtempSync(join(tmpdir(), "cordon-")));
  process.env.PATH = folder;
});

afterEach(() => rmSync(folder, { recursive: true }));

function hookIs(script) {
  writeFileSync(join(folder, "cordon-hook"), `#!/bin/sh\nPATH=/usr/bin:/bin\n${script}\n`, { mode: 0o755 });
}

/** Makes the hook note each payload, and gives a function that reads them. */
function record(answer = "") {
  const log = join(folder, "log");
  hookIs(`printf '%s\\n' "$(cat)" >> '${log}'; echo '${answer}'`);
  return () => readFileSync(log, "utf8").trim().split("\n").map((line) => JSON.parse(line));
}

function opencode(messages = async () => ({ data: [] })) {
  const get = async ({ path }) => ({ data: { parentID: path.id === "child" ? "parent" : undefined } });
  return Cordon({ client: { session: { get, messages } }, directory: folder });
}

function pi() {
  const handlers = {};
  cordon({ on: (type, handler) => (handlers[type] = handler) });
  const ctx = { cwd: folder, hasUI: false, sessionManager: { getSessionId: () => "s", getSessionFile() {} } };
  return (event) => handlers[event.type](event, ctx);
}

test("a hook that fails denies a call, and holds up nothing else", async () => {
  for (const [script, reason] of [
    [undefined, /cordon doctor/],
    ["echo 'its own words' >&2; exit 2", /^its own words$/],
    [`echo '{"context":"fine"}'; exit 1`, /cordon doctor/],
    ["kill -9 $$", /cordon doctor/],
    ["echo '{not json'", /cordon doctor/],
    ["echo null", /cordon doctor/],
    [`echo '{"deny":""}'`, /cordon doctor/],
  ]) {
    if (script) hookIs(script);
    // More than a pipe holds, and none of these reads it.
    const payload = { text: "x".repeat(1 << 20) };
    assert.match((await judge(payload, folder)).deny, reason, script);
    assert.deepEqual(await notify(payload, folder), {}, script);
  }
});

test("silence denies a call, and holds up nothing else", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  hookIs("exec sleep 600");
  const [verdict, notice] = [judge({}, folder), notify({}, folder)];
  t.mock.timers.tick(630_000);
  assert.deepEqual(await notice, {});
  assert.match((await verdict).deny, /cordon doctor/);
});

test("the hook runs in the session's folder, or elsewhere if that has gone", async () => {
  hookIs(`printf '{"context":"%s"}' "$(pwd -P)"`);
  assert.deepEqual(await judge({}, folder), { context: folder });
  assert.deepEqual(await judge({}, join(folder, "gone")), { context: "/" });
});

test("an opencode session with activity starts once and ends once", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const payloads = record();
  const hooks = await opencode();
  const emit = (type, properties) => hooks.event({ event: { type, properties } });
  const status = (sessionID, type) => emit("session.status", { sessionID, status: { type } });

  for (const id of ["unused", "quiet", "busy", "child"]) await emit("session.created", { info: { id } });
  for (const sessionID of ["quiet", "busy", "old", "child"]) {
    await hooks["chat.message"]({ sessionID }, { message: {}, parts: [] });
    await hooks["experimental.chat.system.transform"]({ sessionID }, { system: [] });
    await status(sessionID, "idle");
  }
  await status("busy", "busy");
  await status("old", "busy");
  t.mock.timers.tick(10 * 60_000);
  await emit("session.deleted", { info: { id: "old" } });
  await hooks.dispose();

  const seen = (id) =>
    payloads()
      .filter(({ args }) => args[0].sessionID === id)
      .map(({ hook, args }) => args[0].reason ?? hook);
  assert.deepEqual(seen("quiet"), ["startup", "chat.message", "idle"]);
  assert.deepEqual(seen("busy"), ["startup", "chat.message", "exit"]);
  assert.deepEqual(seen("old"), ["resume", "chat.message", "deleted"]);
  assert.deepEqual([...seen("unused"), ...seen("child")], []);
});

/** What the hook is told at the end of an opencode session. */
async function ending(messages) {
  const payloads = record();
  const hooks = await opencode(messages);
  await hooks["experimental.chat.system.transform"]({ sessionID: "s" }, { system: [] });
  await hooks.dispose();
  return payloads().at(-1).args[1].messages;
}

test("a long opencode conversation is passed on without its middle and its tools' output", async () => {
  const state = { status: "completed", input: { filePath: "a.png" }, output: "PIXELS", attachments: [IMAGE] };
  const data = Array.from({ length: 1000 }, (_, n) => ({
    info: { role: "assistant" },
    parts: [{ type: "text", text: `${n} `.padEnd(20_000, "x") }, { type: "tool", tool: "read", state }, IMAGE],
  }));
  const told = await ending(async () => ({ data }));
  assert.deepEqual([told[0], told.at(-1)].map(({ parts }) => parseInt(parts[0].text)), [0, 999]);
  assert.deepEqual(told[0].parts[1].state.input, state.input);
  assert.ok(JSON.stringify(told).length < 3_000_000);
  assert.ok(!JSON.stringify(told).includes("PIXELS"));
});

test("an opencode session ends even if its messages can't be read", async () => {
  assert.deepEqual(await ending(() => Promise.reject(new Error("gone"))), []);
});

test("images reach the model and not the hook", async () => {
  const payloads = record('{"context":"note"}');
  const expected = [IMAGE, { type: "text", text: "note" }];

  const after = (await opencode())["tool.execute.after"];
  const result = { content: [IMAGE] };
  await after({}, result);
  assert.deepEqual(result.content, expected);
  await after({}, { output: "", attachments: [IMAGE] });

  const event = { type: "tool_result", content: [IMAGE], structuredContent: { content: [IMAGE] } };
  assert.deepEqual(await pi()(event), { content: expected, structuredContent: event.structuredContent });
  assert.equal(payloads().length, 3);
  assert.doesNotMatch(JSON.stringify(payloads()), /PIXELS/);
});

test("in Pi, context for a script's call comes with the script's result", async () => {
  const emit = pi();
  const nested = { toolCallId: "1/1", parentToolCallId: "1" };
  record('{"context":"note"}');
  await emit({ type: "tool_call", ...nested });
  record();
  assert.equal(await emit({ type: "tool_result", ...nested, content: [] }), undefined);
  const { content } = await emit({ type: "tool_result", toolCallId: "1", content: [] });
  assert.deepEqual(content, [{ type: "text", text: "note" }]);
});
