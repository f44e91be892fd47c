// Arranging tabs and panes by pointer and keyboard.

import assert from "node:assert/strict";
import {
  button,
  centre,
  dialog,
  dragBetween,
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
import { add, createTab } from "./support/steps.js";
import { becomes, eventually } from "./support/until.js";

const HOST = "host-shell-0";

const titleOf = (page, id) => centre(pane(page, id).locator(".pane-title"));
const shifted = ({ x, y }, dx, dy) => ({ x: x + dx, y: y + dy });
const focusOf = (page) => page.evaluate(() => document.activeElement.closest("[data-pane]")?.dataset.pane);

/** As in `(a | (b / c))`. */
const drawn = ({ id, direction, children }) =>
  id ?? `(${children.map(drawn).join(direction === "horizontal" ? " | " : " / ")})`;

scene("panes of a split tab are resized, moved, swapped and maximised", async ({ world, open }) => {
  const page = await open();
  const width = async (id) => (await pane(page, id).boundingBox()).width;
  const stored = async () => drawn((await world.layout()).tabs[0].root);
  await enter(page, HOST, "echo $((6 * 7))");

  const [before, divider] = [await width("chat"), await centre(page.locator(".divider.horizontal"))];
  await dragBetween(page, shifted(divider, 0, -100), shifted(divider, -200, -100));
  await eventually(async () => assert.ok(Math.abs((await width("chat")) - (before - 200)) < 2));
  await eventually(async () => assert.ok((await world.layout()).tabs[0].root.children[0].flex < 1));

  await dragBetween(page, await titleOf(page, HOST), await centre(pane(page, "chat")));
  await becomes(stored, `(${HOST} | (git / chat))`);
  const { x, y, height } = await pane(page, HOST).boundingBox();
  await dragBetween(page, await titleOf(page, "git"), { x: x + 200, y: y + height - 20 });
  await becomes(stored, `((${HOST} / git) | chat)`);

  await dragBetween(page, await titleOf(page, "git"), await centre(pane(page, "chat")), async () => {
    await page.locator(".drop-preview").waitFor();
    await page.keyboard.press("Escape");
  });
  await button(pane(page, "chat"), "Arrange").click();
  await menuItem(page, "Move to the top").click();
  await becomes(stored, `(chat / ${HOST} / git)`);

  await pane(page, HOST).locator(".pane-title").dblclick();
  await gone(pane(page, "chat"));
  await prints(page, HOST, /^42$/m);
  await button(pane(page, HOST), "Restore").click();
  await pane(page, "chat").waitFor();
});

scene("tiles of a canvas are moved and resized, and the canvas pans and zooms", async ({ world, open }) => {
  const page = await open();
  await world.run(createTab("Board", true), add("git"));
  const canvas = async () => (await world.layout()).tabs.at(-1);
  const rect = async () =>
    ["x", "y", "width", "height"].map(Reflect.get.bind(null, (await canvas()).tiles[0]));
  const drag = async (from, dx, dy) => dragBetween(page, from, shifted(from, dx, dy));

  await drag(await titleOf(page, "git"), 100, 50);
  await becomes(rect, [124, 74, 560, 400]);
  await drag(await centre(page.locator(".grip-se")), -60, 40);
  await becomes(rect, [124, 74, 500, 440]);
  await page.getByRole("group", { name: /^Move or resize Git/ }).press("ArrowLeft");
  await becomes(rect, [100, 74, 500, 440]);
  await drag({ x: 1200, y: 700 }, -30, 20);
  await becomes(async () => (await canvas()).viewport, { x: -30, y: 20, zoom: 1 });

  await button(page, "Zoom out").click();
  await button(page, "80%").waitFor();
  await drag(await titleOf(page, "git"), 80, 0);
  await becomes(rect, [200, 74, 500, 440]);
  assert.equal(Math.round((await pane(page, "git").boundingBox()).width), 400);
});

scene("tabs are made, filled, renamed, moved and closed", async ({ world, open }) => {
  const page = await open();
  const names = async () => (await world.state()).tabs;
  await button(page, "New tab").click();
  await menuItem(page, "New split tab").click();
  await page.getByRole("button", { name: /^Shell In the container/ }).click();
  await prints(page, "docker-shell-4", /[$#]$/m);
  await becomes(() => focusOf(page), "docker-shell-4");

  await tab(page, "Layout 1").dblclick();
  await dialog(page).getByRole("textbox").fill("Git");
  await page.keyboard.press("Enter");
  await sees(dialog(page), "already a tab");
  await dialog(page).getByRole("textbox").fill("Build");
  await page.keyboard.press("Enter");
  await gone(dialog(page));
  await dragBetween(page, await centre(tab(page, "Build")), await centre(tab(page, "Chat")));
  await becomes(async () => (await names()).slice(0, 2), ["Build", "Chat"]);

  await tab(page, "Build").click({ button: "right" });
  await menuItem(page, "Close the tab").click();
  await button(dialog(page), "Close the tab").click();
  await becomes(async () => (await names())[0], "Chat");
  await becomes(() => world.terminals(), [HOST]);
});

scene("shortcuts work from inside a terminal, which gets none of their keys", async ({ world, open }) => {
  const page = await open();
  const shows = (field, value) => becomes(async () => (await world.state())[field], value);
  const pick = async (text) => {
    await dialog(page).getByRole("combobox").fill(text);
    await page.keyboard.press("Enter");
  };
  await becomes(() => focusOf(page), "chat");
  await enter(page, HOST, "echo listening; cat > typed");
  await prints(page, HOST, /^listening/m);

  for (const [key, field, value] of [
    ["M", "maximized", HOST],
    ["M", "maximized", undefined],
    ["E", "side", "explain"],
    ["E", "side", undefined],
    ["L", "tab", "Editor"],
    ["H", "tab", "Chat"],
  ]) {
    await shortcut(page, key);
    await shows(field, value);
  }
  await becomes(() => focusOf(page), HOST);
  await page.keyboard.type("only this\n");
  await becomes(() => world.read("typed"), "only this\n");

  await shortcut(page, "J");
  await becomes(() => focusOf(page), "chat");
  await shortcut(page, "D");
  await pick("audit");
  await becomes(() => world.paneIds(), ["chat", "audit", "git", HOST]);
  await becomes(() => focusOf(page), "audit");
  await shortcut(page, "Q");
  await shortcut(page, "S");
  await gone(page.getByRole("navigation"));
  await becomes(() => world.paneIds(), ["chat", "git", HOST]);
  await shortcut(page, "K");
  await pick("new canvas");
  await shows("tab", "Canvas 1");
  await shortcut(page, "K");
  await pick("keyboard");
  await sees(dialog(page), "Maximise or restore the pane");
});

scene("a step never takes the keyboard from the user", async ({ world, open }) => {
  const page = await open();
  await page.getByRole("textbox", { name: "Message" }).click();
  const [{ pane: shell }] = await world.run(add("host-shell"), add("audit"));
  await prints(page, shell, /[$#]$/m);
  assert.equal(await focusOf(page), "chat");
});

scene("the theme follows the system until the user chooses one", async ({ open }) => {
  const page = await open();
  const isDark = () =>
    page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]) < 128);
  assert.equal(await isDark(), false);
  await page.emulateMedia({ colorScheme: "dark" });
  await becomes(isDark, true);
  await button(page, "Theme").click();
  await menuItem(page, "Theme: light").click();
  await page.reload();
  await tab(page, "Chat").waitFor();
  assert.equal(await isDark(), false);
});
