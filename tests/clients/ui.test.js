import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { createCordonUiClient } from "@cordon/client";

import { Home } from "./support/home.js";
import { startProxy } from "./support/proxy.js";
import { until } from "./support/until.js";
import { openWindow } from "./support/window.js";

const SHOWN = { focused: true, channel_id: "ch-1", tab: "Chat", panes: [{ id: "chat", panel: "chat" }] };
const STEPS = [{ op: "create_tab" }, { op: "set_tab", tab: "Git" }, { op: "restore_pane" }];
const CREATED = { op: "create_tab", ok: true, tab: "Layout 1" };

const failure = (code, more = {}) => ({ name: "UiError", code, ...more });

/** A home with the channel `ch-1`, and the owner's client. */
async function start(t) {
  const home = new Home();
  t.after(() => home.remove());
  await home.cordon("channel", "new");
  const owner = await home.json("token");
  const connect = (options) => createCordonUiClient({ baseUrl: owner.url, token: owner.token, ...options });
  const ui = connect();
  async function open(id, state = SHOWN) {
    const window = await openWindow(t, owner, id);
    window.show(state);
    await until("it is listed", async () => (await ui.state()).clients.some((own) => own.client_id === id && own.state));
    return window;
  }
  return { home, owner, connect, ui, open };
}

async function answer(window, reply) {
  const command = await window.next();
  window.send({ type: "result", id: command.id, ...reply });
  return command;
}

/** Takes the next command as far as the start of its second step. */
async function begin(window, done = CREATED) {
  const { id } = await window.next();
  window.send({ type: "step", id, results: [done] });
  assert.deepEqual(await window.next(), { type: "go", id });
  return id;
}

test("gives the state, and waits for a change", async (t) => {
  const { ui, open } = await start(t);
  assert.deepEqual((await ui.state()).clients, []);
  const window = await open("a");
  const { version, clients } = await ui.state();
  assert.deepEqual([clients[0].focused, clients[0].state], [true, SHOWN]);
  assert.equal((await ui.waitForChange(version - 1)).version, version);
  await assert.rejects(ui.waitForChange(version, { signal: AbortSignal.timeout(200) }), { message: /cancelled/ });

  const changed = ui.waitForChange(version);
  window.show({ ...SHOWN, tab: "Git" });
  assert.equal((await changed).clients[0].state.tab, "Git");
  await assert.rejects(ui.waitForChange(-1), failure("invalid-request", { message: /after/ }));
});

test("waits on when the daemon answers that nothing has changed", async (t) => {
  const { owner, connect, ui } = await start(t);
  const { version } = await ui.state();
  const stale = JSON.stringify({ version: version + 1, clients: [] });
  const proxy = await startProxy(t, owner.url, (reply, number) => (number < 3 ? { ...reply, body: stale } : reply));
  assert.equal((await connect({ baseUrl: proxy.baseUrl }).waitForChange(version + 1)).version, version);
  assert.equal(proxy.bodies.length, 3);
});

test("watches until the signal, and fails when the daemon stops", async (t) => {
  const { home, ui, open } = await start(t);
  const window = await open("a");
  const abort = new AbortController();
  const moves = [() => window.show({ ...SHOWN, tab: "Git" }), window.close, () => setTimeout(() => abort.abort(), 50)];
  const seen = [];
  for await (const { clients } of ui.watch({ signal: abort.signal })) {
    seen.push(clients[0]?.state.tab);
    moves.shift()();
  }
  assert.deepEqual(seen, ["Chat", "Git", undefined]);

  const states = ui.watch();
  await states.next();
  const broken = assert.rejects(states.next(), failure("response-unconfirmed"));
  await home.cordon("daemon", "stop");
  await broken;
});

test("runs steps in the focused window, or in the one that is named", async (t) => {
  const { ui, open } = await start(t);
  const [focused, other] = [await open("a"), await open("b", { ...SHOWN, focused: false })];
  for (const [window, client_id, options, timeoutMs] of [
    [focused, "a", undefined, 60_000],
    [other, "b", { clientId: "b", timeoutMs: 600_000 }, 600_000],
  ]) {
    const [ran, command] = await Promise.all([ui.run([STEPS[0]], options), answer(window, { results: [CREATED] })]);
    assert.deepEqual(ran, { client_id, results: [CREATED] });
    assert.deepEqual([command.steps, command.timeout_ms], [[STEPS[0]], timeoutMs]);
  }
});

test("rejects with the results unless every step succeeded", async (t) => {
  const { ui, open } = await start(t);
  const window = await open("a");
  const failed = { op: "set_tab", ok: false, error: "no such tab" };
  for (const [reply, code, message] of [
    [{ results: [CREATED, failed] }, "step-failed", "step 2, set_tab, failed: no such tab"],
    [{ results: [CREATED], error: "it broke" }, "window-failed", "it broke"],
    [{ results: [CREATED] }, "response-unconfirmed", /not those of the steps/],
  ]) {
    const expected = failure(code, { message, status: 200, clientId: "a", results: reply.results });
    await Promise.all([assert.rejects(ui.run(STEPS), expected), answer(window, reply)]);
  }
});

test("says how far a command got when its time ran out, and what its pane showed", async (t) => {
  const { connect, open } = await start(t);
  const window = await open("a");
  const steps = [STEPS[0], { op: "wait_for", pane: "side", match: "never" }];
  // The request's own limit comes on top of the command's.
  const ended = connect({ timeoutMs: 2500 }).run(steps, { timeoutMs: 3000 }).catch((error) => error);
  const id = await begin(window);
  window.send({ type: "delegate", id, step: 1, channel_id: "ch-1", pane: "side", view: "explain" });

  const { code, status, clientId, message, results } = await ended;
  assert.deepEqual([code, status, clientId, results[0]], ["timed-out", 504, "a", CREATED]);
  assert.match(message, /1 of its 2 steps/);
  assert.deepEqual([results.length, results[1].op, results[1].ok, results[1].pane], [2, "wait_for", false, "side"]);
  assert.match(results[1].output, /explained/);
  assert.deepEqual(await window.next(), { type: "cancel", id });
});

test("says how far a command got when its window closed", async (t) => {
  const { ui, open } = await start(t);
  const window = await open("a");
  const results = [CREATED, { op: "set_tab", ok: false, error: "the window closed" }];
  const ended = assert.rejects(ui.run(STEPS), failure("window-closed", { status: 502, clientId: "a", results }));
  await begin(window);
  window.close();
  await ended;
});

test("a signal cancels the command in the window", async (t) => {
  const { ui, open } = await start(t);
  const window = await open("a");
  await assert.rejects(ui.run([STEPS[2]], { signal: AbortSignal.abort() }), failure("request-cancelled"));
  const abort = new AbortController();
  const ended = assert.rejects(ui.run(STEPS, { signal: abort.signal }), failure("response-unconfirmed"));
  const { id, steps } = await window.next();
  assert.deepEqual(steps, STEPS);
  abort.abort();
  await ended;
  assert.deepEqual(await window.next(), { type: "cancel", id });
});

test("gives each refusal a code and its reason", async (t) => {
  const { connect, ui, open } = await start(t);
  await assert.rejects(ui.run(STEPS), failure("no-window", { status: 404, message: /cordon open$/, results: [] }));
  await open("a");
  for (const [steps, options, code, message] of [
    [STEPS, { clientId: "b" }, "no-window", /the windows are a/],
    [[], {}, "invalid-request", /steps/],
    [[{ op: "read_output", pane: "host-shell" }], {}, "invalid-request", /never a host shell/],
    ...[0, NaN, Infinity, 600_001].map((timeoutMs) => [STEPS, { timeoutMs }, "invalid-request", /timeout/]),
  ]) {
    await assert.rejects(ui.run(steps, options), failure(code, { message }));
  }
  await assert.rejects(connect({ token: "wrong" }).state(), failure("unauthorized", { status: 401 }));
  assert.throws(() => connect({ token: "two words" }), { name: "TypeError", message: /`token`/ });
});

test("keeps an agent's token to its project", async (t) => {
  const { home, connect, open } = await start(t);
  mkdirSync(join(home.root, "other"));
  await home.cordon("channel", "new", join(home.root, "other"));
  const window = await open("a", { ...SHOWN, channel_id: "ch-2" });
  const agent = connect({ token: await home.cordon("token", "--project", home.project) });
  assert.deepEqual((await agent.state()).clients.map(({ client_id, state }) => [client_id, state]), [["a", undefined]]);

  const select = (channel_id) => [{ op: "select_channel", channel_id }];
  for (const steps of [STEPS, select("ch-2")]) await assert.rejects(agent.run(steps), failure("forbidden"));
  const results = [{ op: "select_channel", ok: true }];
  const [ran] = await Promise.all([agent.run(select("ch-1")), answer(window, { results })]);
  assert.deepEqual(ran.results, results);
});

test("does not repeat a command whose reply is lost or spoiled", async (t) => {
  const { owner, connect } = await start(t);
  const replies = [null, { status: 502, body: "Bad Gateway" }, { status: 200, body: "{}" }];
  const proxy = await startProxy(t, owner.url, (_, number) => replies[number - 1]);
  for (const reply of replies) {
    const expected = failure("response-unconfirmed", { status: reply?.status ?? null, results: [] });
    await assert.rejects(connect({ baseUrl: proxy.baseUrl }).run(STEPS), expected);
  }
  assert.equal(proxy.bodies.length, replies.length);
});
