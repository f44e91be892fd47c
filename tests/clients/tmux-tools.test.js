import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { clients, connect } from "./support/clients.js";
import { TmuxHome } from "./support/tmux.js";

async function start(t, client, over, prepare = () => {}) {
  let session;
  // Before the home's own, since an open relay would start the daemon again.
  t.after(() => session?.client.close());
  const home = await TmuxHome.start(t, ["Tests", "Lead"]);
  await prepare(home);
  session = await connect(home, client, over);
  const answer = (isError) => async (name, args) => {
    const result = await session.call(name, args);
    assert.deepEqual([Boolean(result.isError), result.content.length], [isError, 1], result.content[0].text);
    return JSON.parse(result.content[0].text);
  };
  const call = answer(false);
  const pane = async (title) => (await call("tmux_panes")).panes.find((pane) => pane.title === title).endpoint;
  return { home, session, call, fail: answer(true), pane };
}

const addServer = (home) => home.cordon("automation", "servers", "add", home.socket);

const checks = {
  async "lists the six tools and the window's two last, with their hints"({ session }) {
    const { tools } = await session.client.listTools();
    assert.deepEqual(
      tools.slice(-8).map(({ name, annotations }) => [name, annotations.readOnlyHint, annotations.destructiveHint ?? false]),
      [
        ["tmux_panes", true, false],
        ["tmux_prepare", false, false],
        ["tmux_execute", false, true],
        ["tmux_operation_status", true, false],
        ["tmux_interactions", true, false],
        ["tmux_wait", false, false],
        ["ui_state", true, false],
        ["ui_run", false, false],
      ],
    );
  },

  async "sends, waits, reads and follows, once the server is added"({ home, call, pane }) {
    assert.deepEqual((await call("tmux_panes")).panes, []);
    await addServer(home);
    const target = await pane("Tests");
    const { handle, intent } = await call("tmux_prepare", {
      intent: { kind: "send", target, text: "echo $((6 * 7))", enter: true },
    });
    assert.equal(intent.source, null);
    assert.equal((await call("tmux_operation_status", { handle })).status, "reserved");
    const sent = await call("tmux_execute", { handle, intent });
    assert.deepEqual(sent, { version: 1, handle, result: { kind: "send", submitted: true } });
    assert.deepEqual(await call("tmux_execute", { handle, intent }), sent);
    assert.equal((await call("tmux_operation_status", { handle })).status, "completed");
    const { outcome, exitStatus, output } = await call("tmux_wait", { handle });
    assert.deepEqual([outcome, exitStatus, output.trim()], ["finished", 0, "42"]);

    const { read } = await call("tmux_execute", await call("tmux_prepare", { intent: { kind: "read", target } }));
    assert.equal(read.text.match(/echo \$/g).length, 1);

    const { cursor, batch } = await call("tmux_interactions", { resume: { server: target.serverScope, cursor: 0 } });
    assert.deepEqual(
      batch.receipts.map(({ origin, operationKind, phase }) => `${origin} ${operationKind} ${phase}`),
      ["send accepted", "send observed", "read accepted", "read observed"].map((step) => `mcp workspace.pane.${step}`),
    );
    assert.deepEqual(await call("tmux_interactions", { resume: cursor, waitMs: 1 }), { cursor, batch: null });
  },

  async "gets a failure with its code, its handle and a way on"({ home, call, fail, pane }) {
    await addServer(home);
    const target = await pane("Tests");
    const { handle, intent } = await call("tmux_prepare", { intent: { kind: "send", target, text: "a", enter: false } });
    const { recovery, ...changed } = await fail("tmux_execute", { handle, intent: { ...intent, text: "b" } });
    assert.deepEqual(changed, { error: "operation-unavailable", handle });
    assert.match(recovery, /unchanged/);
    assert.equal((await fail("tmux_wait", { target, match: "(" })).error, "invalid-request");
    await home.cordon("automation", "servers", "remove", home.socket);
    assert.equal((await fail("tmux_execute", { handle, intent })).error, "invalid-target");
  },
};

for (const client of clients) {
  for (const over of ["stdio", "HTTP"]) {
    describe(`${client.name}, ${client.revision}, over ${over}`, () => {
      for (const [name, check] of Object.entries(checks)) test(name, async (t) => check(await start(t, client, over)));
    });
  }
}

test("a client in a pane is that pane's source", async (t) => {
  const { call, pane } = await start(t, clients[0], "stdio", async (home) => {
    await addServer(home);
    home.env.TMUX = await home.tmux("display-message", "-p", "#{socket_path},#{pid},0");
    home.env.TMUX_PANE = await home.tmux("display-message", "-p", "-t", "work:1", "#{pane_id}");
  });
  const { intent } = await call("tmux_prepare", { intent: { kind: "read", target: await pane("Tests") } });
  assert.deepEqual(intent.source, await pane("Lead"));
});
