// The editor and the file tree.

import assert from "node:assert/strict";
import { chmodSync, rmSync } from "node:fs";
import { button, dialog, gone, menuItem, pane, sees, tab } from "./support/page.js";
import { scene } from "./support/scene.js";
import { openFile } from "./support/steps.js";
import { becomes } from "./support/until.js";

const textOf = async (editor) => (await editor.locator(".cm-line").allTextContents()).join("\n");
const unsaved = (editor) => editor.getByRole("img", { name: "unsaved" });

async function editing({ world, open }, path, text) {
  world.write(path, text);
  const page = await open();
  await world.run(openFile(path));
  const editor = pane(page, "editor");
  async function prepend(text) {
    await editor.getByRole("textbox", { name: path }).click();
    await page.keyboard.press("ControlOrMeta+Home");
    await page.keyboard.insertText(text);
    await unsaved(editor).waitFor();
  }
  return { page, editor, prepend, save: () => page.keyboard.press("ControlOrMeta+s") };
}

scene(
  "the editor saves with the file's own line endings, and keeps unsaved text over a reload",
  async (stage) => {
    const { world } = stage;
    const { page, editor, prepend, save } = await editing(stage, "a.txt", "one\r\ntwo\r\n");
    await prepend("zero\n");
    await save();
    await gone(unsaved(editor));
    assert.equal(world.read("a.txt"), "zero\r\none\r\ntwo\r\n");

    await prepend("draft ");
    await page.reload();
    await becomes(() => textOf(editor), "draft zero\none\ntwo\n");
    await button(editor, "Close a.txt").click();
    await button(dialog(page), "Discard changes").click();
    await sees(editor, "No file is open");
    await world.run(openFile("a.txt"));
    await becomes(() => textOf(editor), "zero\none\ntwo\n");
  },
);

scene("the editor follows the disk, and loses neither side of a conflict unasked", async (stage) => {
  const { world } = stage;
  const { editor, prepend, save } = await editing(stage, "a.txt", "first");
  world.write("a.txt", "second");
  await becomes(() => textOf(editor), "second");

  await prepend("my ");
  world.write("a.txt", "third");
  await save();
  await sees(editor, "changed on the disk");
  assert.deepEqual([world.read("a.txt"), await textOf(editor)], ["third", "my second"]);
  await button(editor, "Overwrite with mine").click();
  await gone(unsaved(editor));
  assert.equal(world.read("a.txt"), "my second");

  await prepend("not ");
  world.write("a.txt", "fourth");
  await button(editor, "Use the disk's").click();
  await becomes(() => textOf(editor), "fourth");

  rmSync(world.path("a.txt"));
  await button(editor, "Save it again").click();
  await becomes(() => world.read("a.txt"), "fourth");
});

scene("a save that fails says why, and keeps the text", async (stage) => {
  const { page, editor, prepend, save } = await editing(stage, "a.txt", "text");
  chmodSync(stage.world.path("a.txt"), 0o444);
  await prepend("more ");
  await save();
  await sees(page.getByRole("alert"), /can't save a\.txt: it is read-only/i);
  assert.deepEqual([await textOf(editor), await unsaved(editor).count()], ["more text", 1]);
});

scene("the file tree follows the disk, and opens, finds and makes files", async ({ world, open }) => {
  world.write("src/deep/parser.rs", "fn parse() {}");
  world.write("picture.png", "\0");
  const page = await open();
  await tab(page, "Editor").click();
  const [tree, editor] = [pane(page, "file-tree"), pane(page, "editor")];
  const item = (name) => tree.getByRole("treeitem", { name, exact: true });
  const names = () => tree.getByRole("treeitem").allTextContents();

  await item("src").click();
  await item("deep").press("ArrowRight");
  await becomes(names, ["src", "deep", "parser.rs", "picture.png"]);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await becomes(() => textOf(editor), "fn parse() {}");
  await item("picture.png").click();
  await sees(page.getByRole("alert"), "not UTF-8 text");

  await item("src").click({ button: "right" });
  await menuItem(page, "New file here…").click();
  await dialog(page).getByRole("textbox").fill("src/deep/parser.rs");
  await page.keyboard.press("Enter");
  await sees(dialog(page), "exists already");
  await dialog(page).getByRole("textbox").fill("src/new.rs");
  await page.keyboard.press("Enter");
  await editor.getByRole("textbox", { name: "src/new.rs" }).waitFor();
  assert.equal(world.read("src/new.rs"), "");

  world.write("later.md", "from outside");
  await button(tree, "Fold all").click();
  await becomes(names, ["src", "later.md", "picture.png"]);
  await page.keyboard.press("ControlOrMeta+p");
  await page.getByRole("combobox", { name: "Open a file" }).fill("ltr");
  await page.getByRole("option", { name: "later.md" }).waitFor();
  await page.keyboard.press("Enter");
  await becomes(() => textOf(editor), "from outside");

  await world.run(openFile("src/deep/parser.rs"));
  await tree.getByRole("treeitem", { name: "parser.rs", selected: true }).waitFor();
});
