// More than one window, and what outlives a reload or the daemon.

import assert from "node:assert/strict";
import { button, enter, gone, pane, prints, sees, tab } from "./support/page.js";
import { scene } from "./support/scene.js";
import { add, createTab, openSide, send, setTab, wait } from "./support/steps.js";
import { becomes, eventually } from "./support/until.js";

const tabNames = async (world) => (await world.layout())?.tabs.map(({ name }) => name).slice(6);

/** Playwright tells every page that it has the focus, so the test sends the events that a desktop would. */
const tell = (page, event) => page.evaluate((event) => dispatchEvent(new FocusEvent(event)), event);

scene(
  "a command goes to the window that was focused last, or to the one that it names",
  async ({ world, open }) => {
    const pages = [await open(), await open()];
    const focusOf = async () => (await world.windows()).map(({ client_id, focused }) => [client_id, focused]);
    const tabs = async () => {
      const windows = await world.windows();
      return pages.map(({ clientId }) => windows.find(({ client_id }) => client_id === clientId).state.tab);
    };
    for (const page of pages) await tell(page, "blur");

    for (const [page, other, name] of [
      [...pages, "Git"],
      [...pages.toReversed(), "Memory"],
      [...pages, "Editor"],
    ]) {
      await tell(page, "focus");
      await becomes(focusOf, [
        [page.clientId, true],
        [other.clientId, false],
      ]);
      await tell(page, "blur");
      await becomes(focusOf, [
        [page.clientId, false],
        [other.clientId, false],
      ]);
      assert.equal((await world.command([setTab(name)])).body.client_id, page.clientId);
    }
    assert.deepEqual(await tabs(), ["Editor", "Memory"]);

    await world.cordon("ui:run", "--client", pages[1].clientId, JSON.stringify([createTab("Shared")]));
    await tab(pages[0], "Shared").waitFor();
    assert.deepEqual(await tabs(), ["Editor", "Shared"]);
    assert.equal((await world.command([setTab("Git")], { client_id: "nobody" })).status, 404);
  },
);

scene("two windows share a terminal, and both lose it when one closes its pane", async ({ world, open }) => {
  const [first, second] = [await open(), await open()];
  await enter(first, "host-shell-0", "echo $((6 * 7))");
  await prints(second, "host-shell-0", /^42$/m);
  await world.run({ op: "remove_pane", pane: "host-shell" });
  for (const page of [first, second]) await gone(pane(page, "host-shell-0"));
  await becomes(() => world.terminals(), []);
});

scene("a copy of a browser tab, with its storage, gets an id of its own", async ({ world, open }) => {
  const page = await open();
  await world.run(setTab("Git"));
  await page.evaluate(() => void window.open(location.href));
  await becomes(async () => (await world.windows()).map(({ state }) => state?.tab), ["Git", "Git"]);
  assert.equal((await world.command([setTab("Memory")], { client_id: page.clientId })).status, 200);
  await pane(page, "memory").waitFor();
});

scene("a reload keeps the window's id, its view, its drafts and its terminals", async ({ world, open }) => {
  const page = await open();
  await page.getByRole("textbox", { name: "Message" }).fill("half a thought");
  const [, , { pane: shell }] = await world.run(
    createTab("Mine", true),
    add("git"),
    add("docker-shell"),
    send("$3", "echo $((6 * 7))"),
    wait("$3", "^42$"),
    { op: "maximize_pane", pane: "$3" },
    openSide("explain"),
  );
  await page.reload();
  await prints(page, shell, /^42$/m);
  await eventually(async () => {
    const [{ client_id, state }, ...others] = await world.windows();
    assert.deepEqual(
      [client_id, state.tab, state.maximized, state.side, others],
      [page.clientId, "Mine", shell, "explain", []],
    );
  });
  await tab(page, "Chat").click();
  assert.equal(await page.getByRole("textbox", { name: "Message" }).inputValue(), "half a thought");
});

scene("a change that the daemon never got is saved after a reload", async ({ world, open }) => {
  const page = await open();
  await page.route("**/layout", (route) => route.abort());
  await world.run(createTab("Unsaved"));
  await page.reload();
  await sees(page, "daemon isn't answering");
  assert.equal(await world.layout(), null);
  await page.unroute("**/layout");
  await button(page, "Try again").click();
  await becomes(() => tabNames(world), ["Unsaved"]);
});

scene(
  "everything comes back after a daemon restart, with what was changed meanwhile",
  async ({ world, open }) => {
    const page = await open();
    const [{ pane: shell }, { pane: closed }] = await world.run(
      add("docker-shell"),
      add("docker-shell"),
      send("$1", "kept=contained"),
      send("$2", "true"),
    );
    await enter(page, "host-shell-0", "kept=host; echo $kept");
    await prints(page, "host-shell-0", /^host$/m);
    await becomes(async () => (await world.state()).panes.some(({ busy }) => busy), false);

    await world.cordon("daemon", "stop");
    await sees(page, "Reconnecting");
    await button(pane(page, closed), "Close the pane").click();
    await tab(page, "Git").dblclick();
    await page.getByRole("dialog").getByRole("textbox").fill("Changes");
    await page.keyboard.press("Enter");
    await tab(page, "Chat").click();
    await world.cordon("daemon", "start");

    await gone(page.getByText("Reconnecting"));
    await becomes(
      async () => (await world.state())?.panes.map(({ status }) => status),
      [undefined, undefined, "running", "running"],
    );
    await becomes(async () => (await world.layout()).tabs[3].name, "Changes");
    await becomes(() => world.terminals(), [shell, "host-shell-0"]);
    await enter(page, "host-shell-0", "echo $kept-again");
    await prints(page, "host-shell-0", /^host-again$/m);
    await world.run(send(shell, "echo $kept"), wait(shell, "^contained$"));
    await tab(page, "Changes").click();
    await sees(pane(page, "git"), "not a git repository");
  },
);

scene(
  "a window loads itself again when the daemon comes back in another version",
  async ({ world, open }) => {
    const page = await open();
    await prints(page, "host-shell-0", /[$#]$/m);
    await world.cordon("daemon", "stop");
    await page.route("**/api/status", (route) => route.fulfill({ json: { version: "99.0.0" } }));
    await Promise.all([page.waitForEvent("load"), world.cordon("daemon", "start")]);
    await prints(page, "host-shell-0", /[$#]$/m);
  },
);

scene("a layout that can't be read is replaced only when the user says so", async ({ world, open }) => {
  const page = await open();
  for (const [layout, why] of [
    [{ format: 2, boards: [] }, /newer Cordon/],
    [{ format: 1, tabs: "none" }, /can't be read/],
  ]) {
    await world.request("PUT", "/api/channels/ch-1/layout", { layout, by: "another" });
    await sees(page, why);
    assert.match(await world.failure(createTab("Mine")), why);
    await page.reload();
    await sees(page, why);
    await becomes(async () => (await world.windows()).length, 1);
    assert.deepEqual(await world.layout(), layout);
  }
  await button(page, "Use the default layout").click();
  await button(page, "Replace").click();
  await becomes(() => tabNames(world), []);
  await pane(page, "chat").waitFor();
});
