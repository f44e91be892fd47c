import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";

import { clients, connect } from "./support/clients.js";
import { guest, Home } from "./support/home.js";
import { until } from "./support/until.js";

const home = new Home();
const outside = join(home.root, "outside.txt");

before(async () => {
  writeFileSync(outside, "private words");
  await home.install(guest("probe"), "--grant", "write:project");
});
after(() => home.remove());

const words = ({ content }) => content.map(({ text }) => text).join("\n");
const daemonPid = async () => (await home.json("daemon", "status")).pid;

async function cancelledCalls() {
  const calls = await home.json("audit", "--kind", "call", "--limit", "1000");
  return calls.filter(({ message }) => message === "cancelled").length;
}

async function assertAnswers({ call }) {
  const result = await call("probe_act", { op: "echo", a: "héllo\n✓" });
  assert.deepEqual(result.content, [{ type: "text", text: "héllo\n✓" }]);
  assert.ok(!result.isError);
}

async function assertHearsOfChanges({ changes, names }) {
  const name = `e${randomUUID().slice(0, 8)}`;
  for (const [offered, change] of [
    [true, () => home.install(guest("echo"), "--name", name)],
    [false, () => home.cordon("ext", "disable", name)],
  ]) {
    const heard = changes();
    await change();
    await until("the client hears of the change", () => changes() > heard);
    assert.equal((await names()).includes(`${name}_echo`), offered);
  }
}

const everywhere = {
  async "lists tools with their schemas and hints"({ client }) {
    const look = (await client.listTools()).tools.find(({ name }) => name === "probe_look");
    assert.match(look.description, /only reads/);
    assert.deepEqual(look.inputSchema.required, ["op"]);
    assert.equal(look.annotations.readOnlyHint, true);
  },

  "gets text": assertAnswers,

  async "gets an image and structured content"({ call }) {
    const { content, structuredContent } = await call("probe_mixed");
    assert.deepEqual(content, [
      { type: "text", text: "words" },
      { type: "image", mimeType: "image/png", data: "AQID" },
    ]);
    assert.deepEqual(structuredContent, { answer: 42 });
  },

  async "gets a failure as a tool error"({ call }) {
    const result = await call("probe_act", { op: "fail", a: "no luck" });
    assert.deepEqual([result.isError, words(result)], [true, "no luck"]);
  },

  async "gets invalid arguments as a tool error"({ call }) {
    const result = await call("probe_act", { op: 7 });
    assert.equal(result.isError, true);
    assert.match(words(result), /\bop\b.*string/);
  },

  async "gets an unknown tool as a protocol error"({ call }) {
    await assert.rejects(call("probe_absent"), { code: -32602 });
  },

  async "is told how to allow a refused read"({ call }) {
    const result = await call("probe_file", { op: "read", a: outside });
    assert.equal(result.isError, true);
    assert.match(words(result), /cordon ext grant probe '?read:/);
    assert.doesNotMatch(words(result), /private words/);
  },

  async "gets progress while the call runs"({ call }) {
    const abort = new AbortController();
    const options = { signal: abort.signal, onprogress: ({ progress }) => abort.abort(`step ${progress}`) };
    await assert.rejects(call("probe_act", { op: "sleep", n: 600_000 }, options), /step 1/);
  },

  // Seen at the transport, since v1 drops the reports that it reads together with the result.
  async "gets every report before the result"({ call, received }) {
    await call("probe_act", { op: "progress", n: 3, a: "working" }, { onprogress() {} });
    const reports = received
      .slice(0, received.findIndex(({ result }) => result?.content))
      .filter(({ method }) => method === "notifications/progress")
      .map(({ params }) => [params.progress, params.total, params.message]);
    assert.deepEqual(reports, [1, 2, 3].map((step) => [step, 3, "working"]));
  },

  "hears of an install and a disable": assertHearsOfChanges,

  async "stops the guest by cancelling"(session) {
    const file = join(home.project, randomUUID());
    const earlier = await cancelledCalls();
    const abort = new AbortController();
    const ticking = session.call("probe_act", { op: "tick", a: file }, { signal: abort.signal });
    const ended = assert.rejects(ticking);
    await until("the guest runs", () => existsSync(file));
    abort.abort();
    await ended;
    await until("the call is recorded as cancelled", async () => (await cancelledCalls()) > earlier);
    await until("the next call tells of the rollback", async () =>
      words(await session.call("probe_act", { op: "echo", a: "" })).includes(`rolled back: ${file}`),
    );
    assert.ok(!existsSync(file));
    await assertAnswers(session);
  },
};

const outlives = (end) => async (session) => {
  await assertAnswers(session);
  const pid = await daemonPid();
  await end(pid);
  await until("that daemon is gone", async () => (await daemonPid()) !== pid);
  await assertAnswers(session);
  await assertHearsOfChanges(session);
};

const onStdio = {
  "outlives a stopped daemon": outlives(() => home.cordon("daemon", "stop")),
  "outlives a killed daemon": outlives((pid) => process.kill(pid, "SIGKILL")),
};

for (const client of clients) {
  for (const [over, checks] of [["stdio", { ...everywhere, ...onStdio }], ["HTTP", everywhere]]) {
    describe(`${client.name}, ${client.revision}, over ${over}`, () => {
      for (const [name, check] of Object.entries(checks)) {
        test(name, async (t) => {
          const session = await connect(home, client, over);
          t.after(() => session.client.close());
          assert.equal(session.version, client.revision);
          await check(session);
        });
      }
    });
  }
}
