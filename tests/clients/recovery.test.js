import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";

import { failure, reading, run, sending, start } from "./support/automation.js";
import { startProxy } from "./support/proxy.js";

const never = () => new Promise(() => {});

/** A reserved send that adds a line to a file each time that it is typed, and a client behind a proxy. */
async function behindProxy(t, meddle, options = {}) {
  const { home, client, connect, baseUrl, target, paneId } = await start(t, ["Tests", "Editor"]);
  const proxy = await startProxy(t, baseUrl, meddle);
  const intent = sending(target, "echo typed >>log");
  const { handle } = await client.reserve(intent);
  async function deliveries() {
    const { matched } = await run(client, target, "touch log; echo lines=$(grep -c . log)", { match: "lines=\\d+" });
    return Number(matched.split("=")[1]);
  }
  const proxied = connect({ baseUrl: proxy.baseUrl, ...options });
  return { home, client, proxied, bodies: proxy.bodies, intent, handle, paneId, deliveries };
}

test("asks again for a lost reply, and the text is typed once", async (t) => {
  const { proxied, bodies, intent, handle, deliveries } = await behindProxy(t, (reply, n) => (n === 1 ? null : reply));
  assert.deepEqual((await proxied.execute(handle, intent)).result, { kind: "send", submitted: true });
  assert.deepEqual(bodies, [bodies[0], bodies[0]]);
  assert.equal(await deliveries(), 1);
});

test("asks only once more, and leaves the handle for recovery", async (t) => {
  const { client, proxied, bodies, intent, handle, deliveries } = await behindProxy(t, () => null);
  await assert.rejects(proxied.execute(handle, intent), failure("response-unconfirmed", { handle }));
  assert.equal(bodies.length, 2);
  assert.equal((await client.status(handle)).status, "completed");
  assert.equal(await deliveries(), 1);
});

test("repeats neither a refused execute nor another request", async (t) => {
  const { proxied, bodies, intent, handle } = await behindProxy(t, (reply) => (reply.status < 400 ? null : reply));
  await assert.rejects(proxied.execute(handle, { ...intent, text: "other" }), failure("operation-unavailable"));
  await assert.rejects(proxied.reserve(intent), failure("response-unconfirmed", { handle: null }));
  await assert.rejects(proxied.status(handle), failure("response-unconfirmed", { handle }));
  assert.equal(bodies.length, 3);
});

test("a refusal after a lost reply is unconfirmed", async (t) => {
  const { home, client, proxied, intent, handle, paneId } = await behindProxy(t, async (reply, n) => {
    if (n > 1) return reply;
    await home.tmux("kill-pane", "-t", paneId);
    return null;
  });
  const error = await proxied.execute(handle, intent).catch((error) => error);
  assert.deepEqual([error.code, error.handle, error.cause.code], ["response-unconfirmed", handle, "invalid-target"]);
  assert.equal((await client.status(handle)).status, "completed");
});

test("gives up on a reply that never comes", async (t) => {
  const { proxied } = await behindProxy(t, never, { timeoutMs: 500 });
  await assert.rejects(proxied.discover(), failure("response-unconfirmed", { message: /within 500 ms/ }));
});

test("a reply that is malformed, or about something else, is unconfirmed", async (t) => {
  let spoil;
  const { client, proxied, intent: { target } } = await behindProxy(t, (reply) => ({ ...reply, ...spoil(reply) }));
  const changed = (fields) => ({ body }) => ({ body: JSON.stringify({ ...JSON.parse(body), ...fields }) });
  const intent = reading(target);
  const { handle } = await client.reserve(intent);
  const unconfirmed = failure("response-unconfirmed", { handle });

  for (spoil of [
    changed({ handle: { ...handle, operationId: randomUUID() } }),
    changed({ handle: { ...handle, generation: randomUUID() } }),
    changed({ version: 2 }),
    changed({ result: { kind: "read", capturedBytes: 9, returnedBytes: 1, truncated: false } }),
    ({ body }) => ({ body: body.slice(0, -1) }),
    () => ({ body: "null" }),
    () => ({ status: 502, body: "Bad Gateway" }),
    () => ({ status: 409, body: '{"error":{"code":"unheard-of"}}' }),
  ]) {
    await assert.rejects(proxied.execute(handle, intent), unconfirmed);
    await assert.rejects(proxied.status(handle), unconfirmed);
  }
  for (spoil of [changed({ read: undefined }), changed({ result: { kind: "send", submitted: true } })]) {
    await assert.rejects(proxied.execute(handle, intent), unconfirmed);
  }
  spoil = () => ({ body: '{"version":1}' });
  for (const request of [
    () => proxied.discover(),
    () => proxied.find("Tests"),
    () => proxied.reserve(intent),
    () => proxied.wait({ target, timeoutMs: 1 }),
    () => proxied.waitForAgentStatus({ session: "work", status: "unknown" }),
  ]) {
    await assert.rejects(request, failure("response-unconfirmed"));
  }
});

// The daemon says this only past 4096 panes or two million operations.
test("a refusal without a reason has its code for a message", async (t) => {
  const { proxied } = await behindProxy(t, () => ({ status: 429, body: '{"error":{"code":"capacity"}}' }));
  await assert.rejects(proxied.discover(), failure("capacity", { message: "capacity" }));
});

test("an abort before the request sends nothing", async (t) => {
  const { proxied, bodies, intent, handle, deliveries } = await behindProxy(t, (reply) => reply);
  const signal = AbortSignal.abort();
  await assert.rejects(proxied.execute(handle, intent, { signal }), failure("request-cancelled", { handle }));
  assert.deepEqual([await deliveries(), bodies], [0, []]);
});

test("an abort after the request is unconfirmed, and is not followed by another", async (t) => {
  const abort = new AbortController();
  const { proxied, bodies, intent, handle, deliveries } = await behindProxy(t, () => {
    abort.abort();
    return never();
  });
  await assert.rejects(proxied.execute(handle, intent, abort), failure("response-unconfirmed", { handle }));
  assert.deepEqual([await deliveries(), bodies.length], [1, 1]);
});
