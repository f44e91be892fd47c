import assert from "node:assert/strict";
import { test } from "node:test";

import { failure, perform, reading, sending, start } from "./support/automation.js";
import { until } from "./support/until.js";

function follow(t, client, server, options = {}) {
  const batches = [];
  const subscription = client.subscribe({ server, onBatch: (batch) => batches.push(batch), ...options });
  t.after(subscription.close);
  return {
    ...subscription,
    batches,
    receipts: () => batches.flatMap(({ receipts }) => receipts),
    reaches: (cursor) => until(`the cursor is ${cursor}`, () => subscription.getCursor().cursor >= cursor),
  };
}

test("tells of operations and of raw tmux commands, without their text", async (t) => {
  const { home, client, target, paneId } = await start(t);
  await home.cordon("automation", "servers", "add", home.socket);
  const statuses = [];
  const stream = follow(t, client, target.serverScope, { onStatus: ({ method }) => statuses.push(method) });
  await stream.ready;
  assert.deepEqual(statuses, ["stock-hooks"]);

  const { handle } = await perform(client, sending(target, "echo private"));
  await home.tmux("send-keys", "-t", paneId, "private");
  await stream.reaches(3);
  assert.deepEqual(
    stream.receipts().map(({ origin, phase, operationId }) => [origin, phase, operationId === handle.operationId]),
    [["sdk", "accepted", true], ["sdk", "observed", true], ["external", "observed", false]],
  );
  assert.doesNotMatch(JSON.stringify(stream.batches), /private/);
  stream.close();
  assert.equal(await stream.done, "closed");
});

test("tells of a change in what the daemon observes", async (t) => {
  const { home, client, target } = await start(t);
  await home.cordon("automation", "servers", "add", home.socket);
  let status;
  await follow(t, client, target.serverScope, { onStatus: (latest) => (status = latest) }).ready;
  await home.tmux("set-hook", "-gu", "after-send-keys");
  await until("the lost hook is reported", () => status.lastGap?.reason === "hooks-replaced");
});

test("resumes at a cursor, and misses and repeats nothing", async (t) => {
  const { client, target } = await start(t);
  const server = target.serverScope;
  const first = follow(t, client, server);
  await perform(client, reading(target));
  await first.reaches(2);
  first.close();
  await perform(client, reading(target));
  assert.deepEqual(first.getCursor(), { server, cursor: 2 });

  const second = follow(t, client, server, { resume: first.getCursor() });
  await second.reaches(4);
  assert.deepEqual(second.receipts().map(({ sequence }) => sequence), [3, 4]);
  assert.equal(second.batches[0].gap, null);
});

test("reports a gap after more than 256 receipts", async (t) => {
  const { client, target } = await start(t);
  for (let reads = 0; reads < 150; reads++) await perform(client, reading(target));
  const stream = follow(t, client, target.serverScope);
  await stream.reaches(300);
  assert.deepEqual(stream.batches.map(({ gap }) => gap), [{ from: 1, through: 44 }, null, null, null]);
  assert.equal(stream.receipts().length, 256);
});

test("ends as retired when the tmux server is killed", async (t) => {
  const { home, client, target } = await start(t);
  const stream = follow(t, client, target.serverScope);
  await stream.ready;
  await home.tmux("kill-server");
  assert.equal(await stream.done, "retired");
  await assert.rejects(follow(t, client, target.serverScope).ready, failure("invalid-target"));
});

test("fails when the daemon stops", async (t) => {
  const { home, client, target } = await start(t);
  const stream = follow(t, client, target.serverScope);
  await stream.ready;
  await home.cordon("daemon", "stop");
  await assert.rejects(stream.done, failure("response-unconfirmed"));
});

test("ends with what onBatch throws, and keeps the cursor before that batch", async (t) => {
  const { client, target } = await start(t);
  await perform(client, reading(target));
  const thrown = new Error("the disk is full");
  for (const onBatch of [() => assert.fail(thrown), () => Promise.reject(thrown)]) {
    const stream = follow(t, client, target.serverScope, { onBatch });
    await stream.ready;
    await assert.rejects(stream.done, (error) => error === thrown);
    assert.equal(stream.getCursor().cursor, 0);
  }
});

test("gives no batch after it is closed", async (t) => {
  const { client, target } = await start(t);
  for (let reads = 0; reads < 40; reads++) await perform(client, reading(target));
  const stream = follow(t, client, target.serverScope, { onBatch: () => stream.close() });
  assert.deepEqual([await stream.done, stream.getCursor().cursor], ["closed", 64]);

  const early = follow(t, client, target.serverScope);
  early.close();
  await assert.rejects(early.ready, failure("request-cancelled"));
  assert.deepEqual([await early.done, early.batches], ["closed", []]);
});

test("refuses a cursor that this server never gave", async (t) => {
  const { client, target } = await start(t);
  const server = target.serverScope;
  for (const resume of [{ server, cursor: 9 }, { server: { ...server, serverId: "other" }, cursor: 0 }]) {
    const { ready, done } = follow(t, client, server, { resume });
    await assert.rejects(ready, failure("invalid-request"));
    await assert.rejects(done, failure("invalid-request"));
  }
});

test("reads events however they are cut, and refuses one that skips ahead", async (t) => {
  const { client, connect, home } = await start(t);
  await home.tmux("-u", "rename-session", "café");
  const { endpoint: target } = await client.find("Tests");
  await perform(client, reading(target));
  const through = (change) =>
    connect({
      async fetch(url, options) {
        const transform = (chunk, stream) => change(Buffer.from(chunk)).forEach((piece) => stream.enqueue(piece));
        return new Response((await fetch(url, options)).body.pipeThrough(new TransformStream({ transform })));
      },
    });

  const bytewise = follow(t, through((chunk) => [...chunk].map((byte) => Uint8Array.of(byte))), target.serverScope);
  await bytewise.reaches(2);
  assert.equal(bytewise.receipts()[0].workspaceName, "café");

  const skip = (chunk) => [Buffer.from(String(chunk).replace('"batch","after":0', '"batch","after":1'))];
  const skipping = follow(t, through(skip), target.serverScope);
  await assert.rejects(skipping.done, failure("response-unconfirmed"));
  assert.deepEqual(skipping.batches, []);
});
