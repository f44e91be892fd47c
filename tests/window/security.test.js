import assert from "node:assert/strict";
import { button, enter, gone, pane, prints, sees, tab } from "./support/page.js";
import { scene } from "./support/scene.js";
import { add, createTab, openFile, openSide, read, select, send, setTab, wait } from "./support/steps.js";
import { Tap } from "./support/tap.js";
import { becomes } from "./support/until.js";

/** Each command ends with a step that must be refused. */
const FORBIDDEN = [
  ...["host-shell", "host-shell-0", "git"].flatMap((pane) => [
    [send(pane, "touch typed")],
    [read(pane)],
    [wait(pane, ".")],
  ]),
  [add("host-shell"), send("$1", "touch typed")],
  [{ op: "maximize_pane", pane: "host-shell" }, read("$1")],
  [add("docker-shell"), { op: "replace_pane", pane: "$1", panel: "host-shell" }, send("$2", "touch typed")],
];

async function assertNothingWasTyped(world, page) {
  await enter(page, "host-shell-0", "touch by-the-user");
  await becomes(() => world.has("by-the-user"), true);
  assert.ok(!world.has("typed"));
}

scene("the daemon refuses terminal steps on a host shell, even the owner's", async ({ world, open }) => {
  const tap = new Tap();
  const page = await open(tap.attach);
  const token = await world.cordon("token", "--project", world.project);
  for (const steps of FORBIDDEN) {
    const { status, body } = await world.command(steps);
    assert.equal(status, 400, JSON.stringify(steps));
    assert.match(body, /never a host shell/);
  }
  assert.equal((await world.command([select("ch-1"), read("host-shell")], { token })).status, 400);
  assert.deepEqual(
    tap.frames.filter(({ id }) => id),
    [],
  );
  await assertNothingWasTyped(world, page);
});

scene("the window refuses them again, without asking the daemon", async ({ world, open }) => {
  const tap = new Tap();
  const page = await open(tap.attach);
  assert.deepEqual((await tap.inject([read("chat")])).sent, ["step", "delegate", "result"]);
  for (const steps of FORBIDDEN) {
    const { results, sent } = await tap.inject(steps);
    assert.deepEqual(sent, [...steps.slice(1).map(() => "step"), "result"], JSON.stringify(steps));
    assert.equal(results.at(-1).ok, false);
    assert.match(results.at(-1).error, /is refused on (host-shell.*a shell on the host|git)/);
  }
  await assertNothingWasTyped(world, page);
});

scene("an agent stays in its project", async ({ world, open }) => {
  world.commitAll("First");
  await open();
  const own = [
    "ch-1",
    await world.newChannel("--parent", "ch-1", "--name", "talk"),
    await world.newChannel("--parent", "ch-1", "--name", "fix", "--worktree"),
  ];
  const other = await world.otherProject();
  const token = await world.cordon("token", "--project", world.project);

  for (const steps of [
    [setTab("Git")],
    [setTab("Git"), select("ch-1")],
    [select(other)],
    [select("")],
    [select("ch-99")],
    [select("ch-1"), select(other)],
  ]) {
    assert.equal((await world.command(steps, { token })).status, 403, JSON.stringify(steps));
  }
  assert.equal((await world.state()).tab, "Chat");
  for (const id of own) {
    assert.equal((await world.command([select(id), setTab("Git")], { token })).body.results[1].ok, true);
    assert.equal((await world.windows(token))[0].state.channel_id, id);
  }

  await world.run(select(other));
  assert.deepEqual(
    (await world.windows(token)).map(({ state }) => state),
    [undefined],
  );
});

scene("the window's sockets and routes are the owner's alone", async ({ world, open }) => {
  await open();
  const { url, token: owner } = await world.access();
  const agent = await world.cordon("token", "--project", world.project);
  const connects = (path, token) =>
    new Promise((resolve) => {
      const socket = new WebSocket(
        url.replace("http", "ws") + path,
        token ? ["cordon", `cordon.token.${token}`] : [],
      );
      socket.onerror = () => resolve(false);
      socket.onopen = () => {
        resolve(true);
        socket.close();
      };
    });
  for (const path of ["/api/ws/ui", "/api/ws/events", "/api/ws/terminal?channel=ch-1&pane=host-shell-0"]) {
    assert.deepEqual(
      await Promise.all([owner, agent, "wrong", undefined].map((token) => connects(path, token))),
      [true, false, false, false],
      path,
    );
  }
  assert.equal((await world.request("PUT", "/api/channels/ch-1/panes/host-shell-9", {}, agent)).status, 403);
  assert.equal((await world.command([setTab("Git")], { token: "wrong" })).status, 401);
});

scene("an extension's command arranges panes, but touches no terminal or chat", async ({ world, open }) => {
  world.write("a.txt", "text");
  const tap = new Tap();
  await open(tap.attach);
  for (const step of [
    ...["host-shell", "docker-shell", "docker-agent", "chat-side", "chat"].map((panel) => add(panel)),
    ...["remove_pane", "maximize_pane"].flatMap((op) => [
      { op, pane: "chat" },
      { op, pane: "host-shell" },
    ]),
    { op: "replace_pane", pane: "host-shell", panel: "audit" },
    { op: "replace_pane", pane: "git", panel: "host-shell" },
    { op: "remove_tab", tab: "Swarm" },
    { op: "show_message", message_id: 1 },
    { op: "close_side" },
    openSide("explain"),
    send("chat", "hello"),
    read("chat"),
  ]) {
    const { results } = await tap.inject([step], true);
    assert.match(results[0].error, /^an extension may not /, JSON.stringify(step));
  }
  assert.equal(await world.layout(), null);
  const { results } = await tap.inject(
    [createTab("Report"), add("git"), openFile("a.txt"), { op: "remove_tab", tab: "Report" }],
    true,
  );
  assert.deepEqual(
    results.map(({ ok }) => ok),
    [true, true, true, true],
  );
});

scene(
  "a terminal that an extension brings into view waits for the user, after a reload too",
  async ({ world, open }) => {
    const tap = new Tap();
    const page = await open(tap.attach);
    const other = await world.otherProject();
    const started = [];
    page.on("request", (request) => request.url().includes("/panes/") && started.push(request.url()));
    await prints(page, "host-shell-0", /[$#]$/m);

    await tap.inject([setTab("Swarm")], true);
    await sees(pane(page, "docker-agent-1"), "Waiting for you");
    await tap.inject([select(other)], true);
    await page.reload();
    await sees(pane(page, "host-shell-0"), "Waiting for you");
    assert.deepEqual(started, []);
    await button(pane(page, "host-shell-0"), "Start").click();
    await prints(page, "host-shell-0", /other[$#]$/m);
  },
);

scene("a link signs in once, and leaves the address", async ({ world, profile, defer }) => {
  const link = await world.cordon("open", world.project, "--print-url");
  const page = await profile.context.newPage();
  const response = await page.goto(link.split("#")[0]);
  assert.match(
    response.headers()["content-security-policy"],
    /^default-src 'none'; script-src 'self'; style-src 'self' 'nonce-/,
  );
  await sees(page, "Sign in to Cordon");
  await page.goto(link);
  await tab(page, "Chat").waitFor();
  assert.equal(new URL(page.url()).hash, "#channel=ch-1");

  const stranger = await profile.context.browser().newPage();
  defer(() => stranger.close());
  await stranger.goto(link);
  await sees(stranger, /link has been used/);
  await sees(stranger, "cordon open");
  assert.equal((await world.windows()).length, 1);

  await page.evaluate(() => localStorage.setItem("cordon.token", '"stale"'));
  await page.reload();
  await sees(page, "Sign in to Cordon");
  await gone(tab(page, "Chat"));
});
