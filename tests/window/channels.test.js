// Channels and threads in the sidebar.

import assert from "node:assert/strict";
import {
  button,
  channel,
  dialog,
  enter,
  gone,
  menuItem,
  pane,
  prints,
  sees,
  shortcut,
  tab,
} from "./support/page.js";
import { scene } from "./support/scene.js";
import { createTab } from "./support/steps.js";
import { becomes } from "./support/until.js";

async function choose(page, id, action) {
  await channel(page, id).click({ button: "right" });
  await menuItem(page, action).click();
}

async function submit(page, field, text) {
  await dialog(page).getByRole("textbox", { name: field, exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

scene(
  "channels are made, renamed, granted to and removed, here or by the command",
  async ({ world, open }) => {
    world.write("../site/index.html", "");
    const page = await open();
    const listed = () => page.getByRole("navigation").locator(".row").allTextContents();
    await world.run(createTab("Only here"));

    await button(page, "New channel").click();
    await submit(page, "Folder", world.path("../missing"));
    await sees(dialog(page).getByRole("alert"), /missing/);
    await submit(page, "Folder", world.path("../site"));
    await becomes(() => page.title(), "site – Cordon");
    await gone(tab(page, "Only here"));
    await choose(page, "ch-2", "Rename…");
    await submit(page, "Name", "Web site");
    await becomes(listed, ["app", "Web site"]);

    await choose(page, "ch-2", "Assistant and grants…");
    await submit(page, "Capability to grant", `read:${world.project}`);
    const revoke = dialog(page).getByRole("button", { name: /^Revoke read:/ });
    await revoke.waitFor();
    assert.equal((await world.json("channel", "list"))[1].grants.length, 1);
    await revoke.click();
    await becomes(async () => (await world.json("channel", "list"))[1].grants, []);
    await button(dialog(page), "Done").click();

    await shortcut(page, "G");
    await page.keyboard.type("app\n");
    await tab(page, "Only here").waitFor();
    await world.cordon("channel", "remove", "ch-2");
    await becomes(listed, ["app"]);
    await choose(page, "ch-1", "Remove…");
    await button(dialog(page), "Remove").click();
    await sees(page, "There are no channels yet");
    await becomes(async () => Object.keys(await world.state()).sort(), ["channel_id", "focused"]);
    assert.deepEqual(world.terminals(), []);
  },
);

scene(
  "a worktree thread has its own checkout, whose changes are lost only on request",
  async ({ world, open }) => {
    world.commitAll("First");
    const page = await open();
    await choose(page, "ch-1", "New worktree thread…");
    await submit(page, "Name", "fix");
    await becomes(() => page.title(), "fix – Cordon");
    await prints(page, "host-shell-0", /fix[$#]$/m);
    await enter(page, "host-shell-0", "touch unsaved.txt");
    await sees(pane(page, "git"), "unsaved.txt");
    assert.ok(!world.has("unsaved.txt"));

    await choose(page, (await world.state()).channel_id, "Remove…");
    await button(dialog(page), "Remove").click();
    await sees(dialog(page), "Lose its changes?");
    assert.ok(world.has("../app.worktrees/fix/unsaved.txt"));
    await button(dialog(page), "Remove anyway").click();
    await becomes(() => page.title(), "app – Cordon");
    assert.ok(!world.has("../app.worktrees/fix"));
  },
);
