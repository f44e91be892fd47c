// How a user finds things in the window.

import { comesToMatch } from "./until.js";

export const pane = (page, id) => page.locator(`[data-pane="${id}"]:visible`);
export const tab = (page, name) =>
  page.getByRole("tablist", { name: "Tabs" }).getByRole("tab", { name, exact: true });
export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const channel = (page, id) => page.locator(`[data-channel="${id}"] .row`);
export const dialog = (page) => page.getByRole("dialog");
export const menuItem = (page, name) => page.getByRole("menu").getByText(name, { exact: true });

export const sees = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();
export const gone = (locator) => locator.waitFor({ state: "hidden" });

export async function screenOf(page, id) {
  const rows = await pane(page, id).locator(".xterm-rows > div").allTextContents();
  return rows.map((row) => row.replaceAll("\u00a0", " ").trimEnd()).join("\n");
}

export const prints = (page, id, pattern) => comesToMatch(() => screenOf(page, id), pattern);

/** Types a line at a shell's prompt. */
export async function enter(page, id, line) {
  await prints(page, id, /[$#]$/m);
  await pane(page, id).locator(".xterm-screen").click();
  await page.keyboard.insertText(line);
  await page.keyboard.press("Enter");
}

export async function say(chat, text) {
  const field = chat.getByRole("textbox", { name: "Message" });
  await field.fill(text);
  await field.press("Enter");
}

export const shortcut = (page, letter) =>
  page.keyboard.press(`${process.platform === "darwin" ? "Control" : "Alt"}+Shift+${letter}`);

export async function centre(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  return { x: x + width / 2, y: y + height / 2 };
}

export async function dragBetween(page, from, to, beforeRelease) {
  await page.mouse.move(from.x, from.y);
  await page.mouse.down();
  await page.mouse.move(to.x, to.y, { steps: 4 });
  await beforeRelease?.();
  await page.mouse.up();
}
