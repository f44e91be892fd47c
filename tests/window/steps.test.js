import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { longChat } from "./support/history.js";
import { gone, pane, prints, sees, tab } from "./support/page.js";
import { scene } from "./support/scene.js";
import { add, createTab, openFile, openSide, read, select, send, setTab, wait } from "./support/steps.js";
import { becomes, eventually } from "./support/until.js";

scene(
  "the specification's example runs make in a contained shell, in front of the user",
  async ({ world, open }) => {
    world.write("Makefile", "test:\n\t@test ! -e ../.gitconfig\n\t@echo ok 12 tests\n");
    const page = await open();
    const steps = [
      { op: "select_channel", channel_id: "ch-1" },
      { op: "add_pane", panel: "docker-shell", next_to: "chat" },
      { op: "send_input", pane: "docker-shell", text: "make test", submit: true },
      { op: "wait_for", pane: "docker-shell", match: "^(ok|FAIL)", lines: 200 },
    ];
    const { client_id, results } = JSON.parse(await world.cordon("ui:run", JSON.stringify(steps)));
    assert.equal(client_id, page.clientId);
    assert.deepEqual(
      results.map(({ ok, pane }) => [ok, pane]),
      [[true, undefined], ...Array(3).fill([true, "docker-shell-4"])],
    );
    assert.match(results[3].output, /^ok 12 tests$/m);
    await prints(page, "docker-shell-4", /^ok 12 tests$/m);

    const { state } = JSON.parse(await world.cordon("ui:state")).clients[0];
    assert.deepEqual(state.tabs, ["Chat", "Editor", "Memory", "Git", "Extensions", "Swarm"]);
    assert.deepEqual(
      state.panes.map(({ id }) => id),
      ["chat", "docker-shell-4", "git", "host-shell-0"],
    );
    assert.equal(state.panes[1].status, "running");
  },
);

for (const canvas of [false, true]) {
  scene(`every step works on a ${canvas ? "canvas" : "split"} tab`, async ({ world, open }) => {
    world.write("notes.txt", Array.from({ length: 300 }, (_, n) => `line ${n + 1}`).join("\n"));
    await world.newChannel();
    world.seed(longChat(500));
    const page = await open();
    const box = (id) => pane(page, id).boundingBox();

    const [, made, renamed] = await world.run(select("ch-1"), createTab(undefined, canvas), {
      op: "rename_tab",
      tab: canvas ? "Canvas 1" : "Layout 1",
      name: " Work ",
    });
    assert.deepEqual([made.tab, renamed.tab], [canvas ? "Canvas 1" : "Layout 1", "Work"]);
    const { tab: name, panes, canvas: isCanvas } = await world.state();
    assert.deepEqual([name, panes, isCanvas], ["Work", [], canvas]);

    await world.run(
      add("git"),
      add("audit", { next_to: "$1", side: "before" }),
      add("memory", { next_to: "git", direction: "vertical" }),
    );
    const [git, audit, memory] = [await box("git"), await box("audit"), await box("memory")];
    assert.ok(audit.x + audit.width <= git.x && git.y + git.height <= memory.y && git.x === memory.x);

    const [{ pane: shell }] = await world.run({ op: "replace_pane", pane: "memory", panel: "docker-shell" });
    assert.deepEqual(await box(shell), memory);
    const typed = await world.run(
      send(shell, "echo $((6 *", { submit: false }),
      send("$1", " 7))"),
      wait("$2", "^42$"),
      wait(shell, undefined, { quiet_ms: 50 }),
      read(shell, { lines: 2 }),
    );
    assert.equal(typed[2].matched, true);
    assert.match(typed[4].output, /^42\n.*[$#]$/);

    await world.run({ op: "maximize_pane", pane: "docker-shell" });
    assert.equal((await world.state()).maximized, shell);
    await gone(pane(page, "git"));
    assert.ok((await box(shell)).width > 1000);
    await world.run(
      { op: "restore_pane" },
      { op: "remove_pane", pane: "audit" },
      { op: "remove_pane", pane: "git" },
    );
    assert.deepEqual([(await world.state()).maximized, await world.paneIds()], [undefined, [shell]]);

    await world.run(add("editor"), openFile("notes.txt", 250));
    await sees(pane(page, "editor"), "Ln 250, Col 1");
    await sees(pane(page, "editor"), "line 250");
    await world.run(add("chat"), { op: "show_message", message_id: 11 });
    await sees(pane(page, "chat"), "Message 11:");
    assert.equal((await world.state()).tab, "Work");

    const [side, explained] = await world.run(
      openSide("explain"),
      read("$1"),
      openSide("learn"),
      openSide("learn"),
    );
    assert.ok(side.pane === "side" && explained.output);
    assert.equal((await world.state()).side, "learn");
    await sees(pane(page, "side"), "Nothing is proposed yet");
    await world.run({ op: "close_side" }, { op: "close_side" }, setTab("Git"));
    await gone(pane(page, "side"));
    assert.equal(await tab(page, "Git").getAttribute("aria-selected"), "true");

    assert.ok(world.terminals().includes(shell));
    await world.run({ op: "remove_tab", tab: "Work" });
    await gone(tab(page, "Work"));
    await becomes(() => world.terminals().includes(shell), false);
  });
}

scene("a bad step fails with its reason, and nothing after it runs", async ({ world, open }) => {
  await open();
  for (const [step, why] of [
    [{ op: "dance" }, /no op "dance"; the ops are select_channel, /],
    [{ op: "constructor" }, /no op "constructor"/],
    [select("ch-99"), /no channel "ch-99"/],
    [setTab("Nope"), /the tabs are Chat, Editor, /],
    [setTab(7), /"tab" must be a string, not 7/],
    [{ op: "set_tab" }, /set_tab needs "tab"/],
    [createTab("Git"), /already a tab/],
    [createTab(" "), /blank/],
    [createTab("New", "yes"), /"canvas" must be true or false/],
    [add("playground"), /one of chat, chat-side, .*extensions, not "playground"/],
    [add("editor", { item: "x" }), /no step has a field "item"; the fields are op, /],
    [add("editor", { nextto: "git" }), /no step has a field "nextto"/],
    [add("editor", { next_to: "memory" }), /its panes are chat, git, host-shell-0/],
    [add("editor", { next_to: "$1" }), /\$1 names no earlier step/],
    [add("editor", { direction: "up" }), /one of horizontal, vertical/],
    [add("git"), /one git pane already/],
    [add("chat-side", { open_mode: "resume" }), /can't resume/],
    [openFile("missing.txt"), /missing\.txt/],
    [openFile("a", 0), /"line" must be a whole number from 1/],
    [{ op: "show_message", message_id: 5 }, /no message 5/],
    [{ op: "show_message", message_id: 1.5 }, /whole number/],
    [openSide("shell"), /container isn't running/],
    [openSide("edits"), /one of shell, explain, learn/],
    [read("side"), /side view isn't open/],
    [read("docker-shell"), /no pane "docker-shell"/],
    [read("chat", { lines: 2001 }), /from 1 to 2000/],
    [send("chat"), /send_input needs "text"/],
    [send("chat", "hello", { submit: false }), /submit/],
    [wait("chat", "(?=a)"), /look/i],
  ]) {
    const { status, body } = await world.command([step, createTab("Never")]);
    assert.deepEqual(
      [status, body.results.map(({ op, ok }) => [op, ok])],
      [200, [[step.op, false]]],
      JSON.stringify(step),
    );
    assert.match(body.results[0].error, why);
  }
  assert.equal(await world.layout(), null);

  const removals = (await world.state()).tabs.map((tab) => ({ op: "remove_tab", tab }));
  assert.match(await world.failure(...removals), /last tab/);
  await assert.rejects(world.cordon("ui:run", JSON.stringify([setTab("Nope")])), { code: 1 });
});

scene(
  "open_file finds or makes an editor, and stays inside the channel's folders",
  async ({ world, open }) => {
    world.write("src/a.rs", "fn inside() {}\n");
    world.write("../private.txt", "outside\n");
    symlinkSync(world.path("../private.txt"), world.path("link.txt"));
    const page = await open();
    for (const path of ["../private.txt", world.path("../private.txt"), "link.txt", "src"]) {
      assert.ok(await world.failure(openFile(path)));
      assert.equal((await world.state()).tab, "Chat");
    }
    await world.run(openFile(world.path("src/a.rs"), 99));
    assert.equal((await world.state()).tab, "Editor");
    await sees(pane(page, "editor"), "inside");

    await world.run(
      { op: "remove_tab", tab: "Editor" },
      { op: "maximize_pane", pane: "git" },
      openFile("src/a.rs"),
    );
    assert.deepEqual(await world.paneIds(), ["chat", "git", "host-shell-0", "editor"]);
    await sees(pane(page, "editor"), "inside");
    assert.equal(await pane(page, "editor").getByRole("tab").count(), 1);
  },
);

scene("steps run in a hidden tab, which gets no frames and no timers", async ({ world, open }) => {
  world.write("a.txt", "text");
  await world.newChannel();
  world.seed(longChat(300));
  await open((page) =>
    page.addInitScript(() => {
      Object.defineProperty(document, "hidden", { value: true });
      window.requestAnimationFrame = window.setTimeout = window.setInterval = () => 0;
    }),
  );
  const results = await world.run(
    createTab("Unseen", true),
    add("docker-shell"),
    send("$2", "echo $((6 * 7))"),
    wait("$2", "^42$"),
    openFile("a.txt"),
    { op: "show_message", message_id: 1 },
  );
  assert.equal(results[3].matched, true);
  assert.equal((await world.state()).tab, "Chat");
});

scene("the state says whether a terminal runs, prints or has ended", async ({ world, open }) => {
  await open();
  const described = async (id) => (await world.state()).panes.find((pane) => pane.id === id);
  const [{ pane: good }, { pane: bad }] = await world.run(
    add("docker-shell"),
    add("docker-shell"),
    send("$1", "until [ -e go ]; do echo .; sleep 0.1; done"),
    send("$2", "exit 3"),
  );
  await becomes(() => described(good), { id: good, panel: "docker-shell", status: "running", busy: true });
  world.write("go", "");
  await becomes(() => described(good), { id: good, panel: "docker-shell", status: "running" });
  await world.run(send(good, "exit 0"));
  await eventually(async () =>
    assert.deepEqual(
      [(await described(good)).status, (await described(bad)).status],
      ["completed", "failed"],
    ),
  );
});
