// The side view's Explain and Learn. Its Shell needs a chat's container, and is tested with the chats.

import assert from "node:assert/strict";
import { serveInference } from "./support/inference.js";
import { button, channel, pane, say, sees } from "./support/page.js";
import { scene } from "./support/scene.js";
import { read, send, wait } from "./support/steps.js";

async function afterATurn(stage, answer) {
  await serveInference(stage, answer);
  await stage.world.newChannel();
  stage.world.seed([
    { author: "user", text: "Install it, with pnpm" },
    { author: "assistant", text: "It is installed." },
  ]);
  const page = await stage.open();
  return { page, side: pane(page, "side") };
}

scene("a turn is explained, and a model's failure can be tried again", async (stage) => {
  let account = "";
  const { page, side } = await afterATurn(stage, () => account);
  await button(pane(page, "chat"), "Explain this turn").click();
  await side.getByRole("alert").waitFor();
  account = "It ran `pnpm install`.";
  await button(side, "Try again").click();
  await sees(side.locator("code"), "pnpm install");

  const [{ output }] = await stage.world.run(wait("side", undefined, { quiet_ms: 0 }));
  assert.equal(output, "## turn #1 (done)\nprompt: Install it, with pnpm\nIt ran `pnpm install`.");
  assert.match(await stage.world.failure(send("side", "More.")), /input/);
  await button(side, "Install it, with pnpm").click();
  await pane(page, "chat").locator('[data-message="1"][aria-current]').waitFor();
});

scene("proposals take effect when applied, and are talked over in their thread", async (stage) => {
  const { world } = stage;
  const proposals = [
    {
      kind: "memory",
      title: "Use pnpm",
      detail: "Install with pnpm.",
      category: "preference",
      why: "Said so.",
    },
    { kind: "rename", detail: "Packaging" },
    { kind: "description", detail: "About packages." },
  ];
  const { page, side } = await afterATurn(stage, (question) => {
    const reply = ["Last word", "Anything else"].find((said) => question.includes(said));
    return JSON.stringify(reply ? { reply: `No to: ${reply}` } : { reply: "Here they are.", proposals });
  });
  await button(pane(page, "chat"), "Learn from this turn").click();
  await sees(side, "Here they are.");
  assert.deepEqual(await world.get("/api/channels/ch-1/memory"), []);

  for (const [name, decision, status] of [
    ["Use pnpm", "Apply", "applied"],
    ["Packaging", "Apply", "applied"],
    ["About packages.", "Dismiss", "dismissed"],
  ]) {
    const proposal = side.getByRole("listitem", { name });
    await button(proposal, decision).click();
    await sees(proposal, status);
  }
  await sees(channel(page, "ch-1"), "Packaging");
  assert.equal((await world.json("memory", "search", "pnpm"))[0].title, "Use pnpm");
  assert.equal((await world.json("channel", "list"))[0].description, "");

  await say(side, "Anything else?");
  await sees(side, "No to: Anything else");
  const [, , { output }] = await world.run(send("side", "Last word."), wait("side"), read("side"));
  assert.match(output, /^Proposals:\n- #1 \[applied\] [^]*Learn thread:[^]*No to: Last word/);
  await sees(side, "Sent by");
});
