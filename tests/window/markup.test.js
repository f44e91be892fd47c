// Text that looks like markup stays text, wherever it is shown.

import assert from "node:assert/strict";
import { enter, pane, prints, sees } from "./support/page.js";
import { scene } from "./support/scene.js";
import { add, createTab, openFile } from "./support/steps.js";

const MARKUP = '<img src=x id=planted onerror="document.title=1"><b id=planted>';

async function assertInert(page) {
  assert.equal(await page.locator("#planted, main :is(img, script, iframe)").count(), 0);
}

scene("in a chat", async ({ world, open }) => {
  await world.newChannel();
  const links =
    "[script](javascript:alert(1)) [coded](java&#115;cript:alert(1)) [local](/api/status) ![picture](/window/icon.svg) [web](https://example.com/)";
  const card = { kind: "approval", title: MARKUP, detail: "echo \u202esafe", choices: [] };
  world.seed([
    ...["user", "assistant", "tool", "cordon"].map((author) => ({ author, text: MARKUP })),
    { author: "card", text: "", card },
    {
      author: "assistant",
      text: `Inline ${MARKUP}\n\n\`\`\`html\n${MARKUP}\n\`\`\`\n\n| a |\n|---|\n| ${MARKUP} |\n\n${links}`,
    },
  ]);
  const page = await open();
  const message = (id) => pane(page, "chat").locator(`[data-message="${id}"]`);
  for (const id of [1, 2, 3, 4, 5]) await sees(message(id), MARKUP);
  await message(5).getByRole("button").click();
  await sees(message(5), "echo \\u{202e}safe");
  assert.equal((await message(6).textContent()).split(MARKUP).length, 4);
  assert.deepEqual(
    await message(6)
      .locator("a")
      .evaluateAll((links) => links.map(({ href }) => href)),
    ["https://example.com/"],
  );
  await assertInert(page);
});

scene("in a file, a name, a commit and a terminal", async ({ world, open }) => {
  world.commitAll(MARKUP);
  world.write(`${MARKUP}.html`, MARKUP);
  world.write("output", `\x1b]2;${MARKUP}\x07${MARKUP}\n`);
  await world.newChannel("--name", MARKUP);
  const page = await open();
  await sees(page.getByRole("navigation"), MARKUP);

  const [, { pane: shell }] = await world.run(
    createTab(MARKUP),
    add("docker-shell"),
    ...["file-tree", "git", "editor"].map((panel) => add(panel, { direction: "vertical" })),
    openFile(`${MARKUP}.html`),
  );
  await enter(page, shell, "cat output; sleep 600");
  await prints(page, shell, new RegExp(`^${MARKUP}$`, "m"));
  await sees(pane(page, "file-tree"), MARKUP);
  await sees(pane(page, "editor").locator(".cm-content"), MARKUP);
  await sees(pane(page, "git").getByRole("list", { name: "Commits" }), MARKUP);
  await pane(page, "git").getByRole("button", { name: MARKUP }).click();
  await sees(pane(page, "git").locator(".diff-line.added"), MARKUP);
  await assertInert(page);
});
