// Chats and agents, with the real Claude Code in its container and the scripted model.

import assert from "node:assert/strict";
import { ANSWER, bash, installAssistant } from "./support/assistant.js";
import { longChat } from "./support/history.js";
import { button, channel, dialog, enter, gone, menuItem, pane, prints, say, sees } from "./support/page.js";
import { scene } from "./support/scene.js";
import { add, createTab, openSide, read, send, wait } from "./support/steps.js";
import { becomes, eventually } from "./support/until.js";

const card = (within, name) => within.getByRole("region", { name, exact: true });

scene("a turn runs what the user approves, while the next message waits in the queue", async (stage) => {
  const { world, open } = stage;
  const model = await installAssistant(stage);
  const page = await open();
  const chat = pane(page, "chat");
  const approval = card(chat, "Approval");

  await model.plays({
    "And then?": ["That is **all**."],
    "Make it.": [bash("touch refused"), bash("touch made")],
  });
  await say(chat, "Make it.");
  await sees(approval, "touch refused");
  await channel(page, "ch-1").getByRole("img", { name: "waits for you" }).waitFor();
  assert.match(await world.failure(send("chat", "Go on.")), /card|answer/);
  for (const text of ["Never mind.", "And then?"]) {
    await say(chat, text);
    await sees(chat.getByRole("list", { name: "Queue" }), text);
  }
  await button(chat, "Take from the queue").first().click();
  await gone(chat.getByText("Never mind."));

  await button(approval, "Deny").click();
  await sees(approval, "touch made");
  await page.reload();
  await sees(approval, "touch made");
  assert.ok(!world.has("made"));
  await button(approval, "Allow").click();
  await sees(chat.locator("strong"), /^all$/);
  assert.deepEqual([world.has("made"), world.has("refused")], [true, false]);
  const [{ output }] = await world.run(wait("chat", undefined, { quiet_ms: 0 }));
  assert.match(output, new RegExp(`${ANSWER}\n\n\\w+: And then\\?\n\n\\w+: That is`));

  await button(page, "Side view").click();
  await pane(page, "side").getByRole("tab", { name: "Shell" }).click();
  await enter(page, "side", "ls; test -e ../.gitconfig || echo contained");
  await prints(page, "side", /^made\ncontained$/m);
  await world.run(openSide("shell"), send("side", "echo $((6 * 7))"), wait("side", "^42$"));
  await prints(page, "side", /^42$/m);
});

scene("a question and a plan are answered, a turn is stopped, and a failure is told", async (stage) => {
  const model = await installAssistant(stage);
  const page = await stage.open();
  const chat = pane(page, "chat");
  const options = ["red", "blue"].map((label) => ({ label, description: `Paint it ${label}` }));
  const questions = [{ header: "Colour", question: "Which colour?", options, multiSelect: false }];

  await model.plays({ "Ask me.": [{ tool: "AskUserQuestion", input: { questions } }, "Noted."] });
  await say(chat, "Ask me.");
  await card(chat, "Question").getByRole("radio", { name: /^blue/ }).check();
  await card(chat, "Question").getByRole("button").first().click();
  await sees(chat, "Noted.");
  await sees(chat.getByRole("log"), /^blue$/);
  assert.match(await model.heard("Ask me."), /Which colour\?"="blue/);

  await becomes(async () => (await stage.world.get("/api/channels"))[0].agent_running, false);
  await button(chat, "Mode: Ask").click();
  await menuItem(page, "Plan").click();
  await button(chat, "Mode: Plan").waitFor();
  await model.plays({ "Plan it.": [{ tool: "ExitPlanMode", input: {} }, bash("touch never")] });
  await say(chat, "Plan it.");
  await card(chat, "Plan").getByRole("button").first().click();
  await button(chat, "Mode: Ask").waitFor();
  await card(chat, "Approval").waitFor();
  assert.ok(await button(chat, "Mode: Ask").isDisabled());
  await button(chat, "Stop").click();
  await sees(chat, "Not answered");
  await gone(button(chat, "Stop"));
  assert.ok(!stage.world.has("never"));

  await model.plays({ "Fail.": [{ refusal: "the model is out of order" }] });
  await say(chat, "Fail.");
  await sees(chat, /out of order/);
});

scene("side chats and agents start from the chat's conversation, or from none", async (stage) => {
  const { world, open } = stage;
  const model = await installAssistant(stage);
  const page = await open();
  await world.run(send("chat", "About OTTERS."), wait("chat", ANSWER));

  await world.run(createTab("Aside"));
  // The fork comes last, since closing it puts its prompts in memory, which a fresh chat is told of.
  for (const [open_mode, knows] of [
    ["fresh", false],
    ["fork", true],
  ]) {
    await model.plays({ "About BADGERS.": [`A ${open_mode} reply.`] });
    const [{ pane: side }, , { output }] = await world.run(
      add("chat", { open_mode }),
      send("$1", "About BADGERS."),
      wait("$1"),
    );
    assert.match(output, new RegExp(`A ${open_mode} reply`));
    await sees(pane(page, side), `A ${open_mode} reply.`);
    assert.equal((await model.heard("About BADGERS.")).includes("OTTERS"), knows);
    await button(pane(page, side), "Close the pane").click();
    await button(dialog(page), "Close").click();
    await gone(pane(page, side));
  }
  assert.doesNotMatch(JSON.stringify(await world.get("/api/channels/ch-1/messages")), /BADGERS/);

  await model.plays({ "Two lines": ["Read as one."] });
  const [{ pane: agent }] = await world.run(add("docker-agent"), wait("$1", ANSWER));
  assert.match(await world.failure(send(agent, "a\x1b[201~b")), /paste/);
  await world.run(send(agent, "Two lines\nof a prompt"), wait(agent, "Read as one"));
  await prints(page, agent, /Read as one/);
  assert.match(await model.heard("Two lines"), /OTTERS[^]*Two lines\nof a prompt/);
});

scene(
  "a long history loads as the user scrolls back, with few messages in the page",
  async ({ world, open }) => {
    await world.newChannel();
    world.seed(longChat(700));
    const page = await open();
    const chat = pane(page, "chat");
    const log = chat.getByRole("log");
    const isInView = (id) =>
      log.evaluate((log, id) => {
        const [row, view] = [log.querySelector(`[data-message="${id}"]`), log].map((element) =>
          element?.getBoundingClientRect(),
        );
        return row !== undefined && row.top < view.bottom && row.bottom > view.top;
      }, id);
    await becomes(() => isInView(700), true);

    await log.hover();
    await eventually(async () => {
      await page.mouse.wheel(0, -20_000);
      assert.ok(await isInView(1));
    });
    assert.ok((await log.getByRole("article").count()) < 60);
    await chat.locator('[data-message="3"]').getByRole("button").click();
    await sees(chat.getByLabel("Output"), "ok");

    await world.run({ op: "show_message", message_id: 351 });
    await becomes(() => isInView(351), true);
    await button(chat, "Go to the newest message").click();
    await becomes(() => isInView(700), true);
    assert.match((await world.run(read("chat")))[0].output, /Message 700/);

    await world.run({ op: "show_message", message_id: 351 });
    await becomes(() => isInView(351), true);
    await say(chat, "One more.");
    await eventually(async () =>
      assert.ok(await isInView((await world.get("/api/channels/ch-1/messages")).messages.at(-1).id)),
    );
    await becomes(() => isInView(351), false);
  },
);

scene("a reply is followed as it streams, unless the user has scrolled back", async ({ world, open }) => {
  await world.newChannel();
  world.seed(longChat(50));
  // The scripted model answers in one piece, so the test sends the daemon's events for a longer reply.
  let events;
  const page = await open((page) =>
    page.routeWebSocket("**/api/ws/events", (socket) => (events = socket).connectToServer()),
  );
  const log = pane(page, "chat").getByRole("log");
  const top = () => log.evaluate((log) => log.scrollTop);
  const isAtEnd = () => log.evaluate((log) => log.scrollHeight - log.scrollTop - log.clientHeight < 2);
  const message = { id: 51, turn: 46, author: "assistant", status: "running", time: new Date(), text: "" };
  async function stream(word) {
    message.text += `${"More.\n\n".repeat(10)}**${word}**\n\n`;
    events.send(JSON.stringify({ type: "message", channel_id: "ch-1", message }));
    await sees(log.locator("strong"), word);
    await page.evaluate(
      () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
    );
  }
  await sees(log, "Message 50:");
  for (const word of ["first", "second", "third", "fourth"]) {
    await stream(word);
    await becomes(isAtEnd, true);
  }

  await log.evaluate((log) => (log.scrollTop -= 400));
  await button(page, "Go to the newest message").waitFor();
  const before = await top();
  await stream("fifth");
  assert.equal(await top(), before);
});
