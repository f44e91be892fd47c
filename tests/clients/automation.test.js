import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";

import { AutomationInvocationError, createCordonAutomationSdk } from "@cordon/client";

import { failure, perform, reading, run, sending, start } from "./support/automation.js";
import { TmuxHome } from "./support/tmux.js";
import { until } from "./support/until.js";

test("discovers a pane, reserves a read and executes it", async (t) => {
  const { home, baseUrl, ownerToken } = await start(t, ["Editor", "Tests"]);
  await home.tmux("send-keys", "-t", "work:1", "echo $((6 * 7)) passed", "Enter");
  await until("it is printed", async () => (await home.tmux("capture-pane", "-p", "-t", "work:1")).includes("42 passed"));

  const client = createCordonAutomationSdk({ baseUrl, ownerToken });
  const { panes } = await client.discover();
  const target = panes.find((pane) => pane.title === "Tests")?.endpoint;
  const intent = { kind: "read", target, source: null };
  const { handle } = await client.reserve(intent);
  const response = await client.execute(handle, intent);

  assert.match(response.read.text, /42 passed/);
  assert.equal(response.result.returnedBytes, Buffer.byteLength(response.read.text));
  const replay = await client.execute(handle, intent);
  assert.deepEqual(replay, { ...response, read: { availability: "replay-unavailable", text: null } });
});

test("reads the end of a long history", async (t) => {
  const { client, target } = await start(t);
  await run(client, target, "seq -f 'line %30g' 1500");
  const { result, read } = await perform(client, reading(target));
  assert.equal(result.truncated, true);
  assert.match(read.text, / 1500\n/);
});

test("gives an operation's status at each step", async (t) => {
  const { client, target } = await start(t);
  const intent = sending(target, "true");
  const { handle } = await client.reserve(intent);
  assert.deepEqual(await client.status(handle), { version: 1, handle, status: "reserved" });
  const result = { kind: "send", submitted: true };
  assert.deepEqual(await client.execute(handle, intent), { version: 1, handle, result });
  assert.deepEqual(await client.status(handle), { version: 1, handle, status: "completed", result });
  assert.equal((await client.status({ ...handle, operationId: randomUUID() })).status, "outcome-unknown");
});

test("waits for a command's end, for a match, or until the time runs out", async (t) => {
  const { client, target } = await start(t);
  const ended = await run(client, target, "echo $((6 * 7)); (exit 3)");
  assert.deepEqual([ended.outcome, ended.exitStatus, ended.output.trim()], ["finished", 3, "42"]);
  const served = await run(client, target, "echo port $((8000 + 80)); cat", { match: "port \\d+$" });
  assert.deepEqual([served.outcome, served.matched], ["matched", "port 8080"]);
  assert.equal((await client.wait({ target, since: "screen", match: "^42$" })).outcome, "matched");
  assert.equal((await client.wait({ target, since: "now", match: "^42$", timeoutMs: 50 })).outcome, "timed-out");
});

test("lets a wait outlast the client's own timeout", async (t) => {
  const { connect, target } = await start(t);
  const client = connect({ timeoutMs: 3000 });
  const [output, status] = await Promise.all([
    client.wait({ target, match: "never", timeoutMs: 3500 }),
    client.waitForAgentStatus({ session: "work", status: "done", timeoutMs: 3500 }),
  ]);
  assert.deepEqual([output.outcome, status.ok], ["timed-out", false]);
});

test("lets a long wait outlast the limit of Node's fetch", async (t) => {
  const { client, target } = await start(t);
  const { handle } = await perform(client, sending(target, "sleep 3"));
  for (const key of [1, 2].map((version) => Symbol.for(`undici.globalDispatcher.${version}`))) {
    const usual = globalThis[key];
    if (!usual) continue;
    globalThis[key] = { dispatch: (options, handler) => usual.dispatch({ headersTimeout: 1, ...options }, handler) };
    t.after(() => (globalThis[key] = usual));
  }
  const long = client.wait({ handle, timeoutMs: 600_000 });
  await assert.rejects(client.wait({ target, match: "never", since: "now" }), failure("response-unconfirmed"));
  assert.equal((await long).outcome, "finished");
});

test("waits for an assistant's status", async (t) => {
  const { home, client, paneId } = await start(t);
  const request = { session: "work", status: "done" };
  const early = await client.waitForAgentStatus({ ...request, timeoutMs: 1 });
  assert.deepEqual(early, { session: "work", status: "unknown", ok: false });
  const waiting = client.waitForAgentStatus(request);
  await home.tmux("set-option", "-p", "-t", paneId, "@agent_state", `done:${Math.floor(Date.now() / 1000)}`);
  assert.deepEqual(await waiting, { ...request, ok: true });
});

test("finds a pane by its title or its number", async (t) => {
  const { client } = await start(t, ["Editor", "Tests"]);
  const found = await client.find("Tests");
  assert.deepEqual(found.endpoint, (await client.discover()).panes.find(({ title }) => title === "Tests").endpoint);
  assert.deepEqual((await client.find(found.paneId)).endpoint, found.endpoint);
});

test("attributes a send to the pane whose credential it has", async (t) => {
  const { home, connect, client, target } = await start(t, ["Tests", "Lead"]);
  const { endpoint: lead, paneId } = await client.find("Lead");
  assert.equal((await client.discover()).source, null);
  const sourceCredential = await home.tmux("show-options", "-pv", "-t", paneId, "@cordon_source_credential_v1");
  const inLead = connect({ sourceCredential });
  assert.deepEqual((await inLead.discover()).source, lead);

  await perform(inLead, { ...sending(target, "true"), source: lead });
  const receipts = [];
  const subscription = client.subscribe({ server: target.serverScope, onBatch: (batch) => receipts.push(...batch.receipts) });
  t.after(subscription.close);
  await until("both receipts come", () => receipts.length === 2);
  const { origin, sourceSemanticPaneId, evidence } = receipts[1];
  assert.deepEqual([origin, sourceSemanticPaneId, evidence.actor.kind], ["sdk", lead.semanticPaneId, "cooperative"]);

  await assert.rejects(client.reserve({ ...reading(target), source: lead }), failure("invalid-source"));
  await assert.rejects(inLead.reserve({ ...reading(lead), source: target }), failure("invalid-source"));
  await assert.rejects(connect({ sourceCredential: "A".repeat(43) }).discover(), failure("invalid-source"));
});

test("a wrong token is owner-required", async (t) => {
  const { connect } = await start(t);
  const refused = connect({ ownerToken: "wrong" }).discover();
  await assert.rejects(refused, AutomationInvocationError);
  await assert.rejects(refused, failure("owner-required", { handle: null, message: /needs a token/ }));
});

test("bad input is invalid-request", async (t) => {
  const { client, target } = await start(t);
  for (const [request, message] of [
    [() => client.reserve(sending(target, "")), /empty/],
    [() => client.reserve(sending(target, "é".repeat(8193))), /16386 bytes/],
    [() => client.reserve(sending(target, "a".repeat(200_000))), /128 KiB/],
    [() => client.reserve({ kind: "read", target }), /source/],
    [() => client.status({ generation: "a/b", operationId: "c?d" }), /./],
    [() => client.wait({ target, match: "(" }), /pattern/],
    [() => client.wait({ target, timeoutMs: -1 }), /-1/],
  ]) {
    await assert.rejects(request, failure("invalid-request", { message }));
  }
});

test("a closed or unknown pane is invalid-target, with the reason in words", async (t) => {
  const { home, client, target, paneId } = await start(t, ["Tests", "Editor"]);
  const { handle } = await client.reserve(reading(target));
  await home.tmux("kill-pane", "-t", paneId);
  await assert.rejects(client.execute(handle, reading(target)), failure("invalid-target", { handle }));
  await assert.rejects(client.find("100% é"), failure("invalid-target", { message: /`100% é`.*\n.*Editor/ }));
});

test("a changed intent or an unknown handle is operation-unavailable", async (t) => {
  const { client, target } = await start(t);
  const { handle: reserved } = await client.reserve(sending(target, "true"));
  for (const handle of [reserved, { ...reserved, operationId: randomUUID() }]) {
    await assert.rejects(client.execute(handle, sending(target, "false")), failure("operation-unavailable", { handle }));
    await assert.rejects(client.wait({ handle }), failure("operation-unavailable", { handle }));
  }
});

test("a machine without tmux is server-unavailable", async (t) => {
  const home = await TmuxHome.start(t, []);
  home.env.PATH = home.project;
  const { url: baseUrl, token: ownerToken } = await home.json("token");
  const client = createCordonAutomationSdk({ baseUrl, ownerToken });
  await assert.rejects(client.discover(), failure("server-unavailable", { message: /tmux is not installed/ }));
});

test("refuses options that can't work, without quoting a secret", () => {
  const good = { baseUrl: "http://127.0.0.1", ownerToken: "secret" };
  for (const bad of [{ ownerToken: undefined }, { ownerToken: "secret\nword" }, { baseUrl: "localhost:1" }, { timeoutMs: 0 }]) {
    const isDiscreet = (error) => error instanceof TypeError && !error.message.includes("secret");
    assert.throws(() => createCordonAutomationSdk({ ...good, ...bad }), isDiscreet);
  }
});
