// Commands that take time, and all that can happen meanwhile.

import assert from "node:assert/strict";
import { button, channel, pane, prints } from "./support/page.js";
import { scene } from "./support/scene.js";
import { add, createTab, GATE, GATE_OPENED, read, select, send, setTab, wait } from "./support/steps.js";
import { Tap } from "./support/tap.js";
import { becomes } from "./support/until.js";

const outcomes = ({ body }) => body.results.map(({ ok }) => ok);

async function withShell({ world, open }) {
  const tap = new Tap();
  const page = await open(tap.attach);
  const [{ pane: shell }] = await world.run(add("docker-shell"));
  await prints(page, shell, /[$#]$/m);
  return { page, shell, tap };
}

/** Starts a command that is held at its wait, the second step, until the test makes the file `go`. */
async function held(world, { shell, tap }, ...rest) {
  const answer = world.command([send(shell, GATE), wait(shell, GATE_OPENED), ...rest]);
  await tap.delegated(2);
  await becomes(() => world.has("begun"), true);
  return { answer };
}

scene("neither old output nor the echoed command satisfies a wait", async ({ world, open }) => {
  const { shell, tap } = await withShell({ world, open });
  await world.run(send(shell, "echo FAIL old"), wait(shell, "^FAIL old"));
  const answer = world.command([send(shell, `${GATE}; echo FAIL new`), wait(shell, "FAIL")]);
  await tap.delegated(4);
  await becomes(() => world.has("begun"), true);
  world.write("go", "");
  const { matched, output } = (await answer).body.results[1];
  assert.equal(matched, true);
  assert.match(output, /^gate-2\nFAIL new$/m);
});

scene("a terminal that ends finishes a wait, which shows that nothing matched", async ({ world, open }) => {
  const { shell } = await withShell({ world, open });
  const [, { matched, ended }] = await world.run(send(shell, "exit"), wait(shell, "never printed"));
  assert.deepEqual({ matched, ended }, { matched: false, ended: true });
  assert.match(await world.failure(send(shell, "echo more")), /has exited/);
});

scene(
  "a command that times out says how far it got, and its later steps never run",
  async ({ world, open }) => {
    const { shell } = await withShell({ world, open });
    const steps = [createTab("Reached"), setTab("Chat"), wait(shell, "never printed"), createTab("Never")];
    // On a slow machine, the time may be up before the wait begins.
    for (let seconds = 1; ; seconds *= 2) {
      const answer = await world.command(steps, { timeout: `${seconds}s` });
      assert.equal(answer.status, 504);
      assert.match(answer.body.error, /timed out/);
      if (answer.body.results.length === 3) {
        assert.deepEqual(outcomes(answer), [true, true, false]);
        break;
      }
      await world.command([setTab("Chat"), { op: "remove_tab", tab: "Reached" }]);
    }
    await world.run({ op: "restore_pane" });
    assert.deepEqual((await world.state()).tabs.slice(6), ["Reached"]);
  },
);

scene("a command that times out behind another never starts", async ({ world, open }) => {
  const { answer } = await held(world, await withShell({ world, open }));
  const late = await world.command([createTab("Never")], { timeout: "200ms" });
  assert.deepEqual([late.status, late.body.results], [504, []]);
  const next = world.command([createTab("Next")]);
  world.write("go", "");
  assert.deepEqual([outcomes(await answer), outcomes(await next)], [[true, true], [true]]);
  assert.deepEqual((await world.state()).tabs.slice(6), ["Next"]);
});

scene("a pane's id works on the tab or channel that the command switches to", async ({ world, open }) => {
  const { shell } = await withShell({ world, open });
  const other = await world.otherProject();
  await world.run(send(shell, "kept=here"), setTab("Git"));
  await world.run(setTab("Chat"), read(shell), setTab("Git"), select(other));
  const results = await world.run(
    select("ch-1"),
    setTab("Chat"),
    send(shell, "echo $kept"),
    wait(shell, "^here$"),
  );
  assert.equal(results[3].matched, true);
});

scene("a terminal that never pauses can be typed into, and interrupted", async ({ world, open }) => {
  const { shell } = await withShell({ world, open });
  await world.run(send(shell, "while :; do echo tick; sleep 0.02; done"), wait(shell, "^tick$"));
  const results = await world.run(
    send(shell, "\x03", { submit: false }),
    wait(shell, "[$#] ?$"),
    send(shell, "echo $((6 * 7))"),
    wait(shell, "^42$"),
  );
  assert.equal(results[3].matched, true);
});

scene("when the user changes channel in mid-command, the next step fails", async ({ world, open }) => {
  const window = await withShell({ world, open });
  const other = await world.otherProject();
  const { answer } = await held(world, window, send("docker-shell", "touch typed"));
  await channel(window.page, other).click();
  await becomes(async () => (await world.state()).channel_id, other);
  world.write("go", "");
  assert.deepEqual(outcomes(await answer), [true, true, false]);
  assert.match((await answer).body.results[2].error, /the user left ch-1/);
  assert.ok(!world.has("typed") && !world.has("../other/typed"));
  assert.equal((await world.state()).channel_id, other);
});

scene("a pane that the user closes fails its wait at once", async ({ world, open }) => {
  const window = await withShell({ world, open });
  const { answer } = await held(world, window);
  await becomes(async () => (await world.state()).panes.some(({ busy }) => busy), false);
  await button(pane(window.page, window.shell), "Close the pane").click();
  assert.deepEqual([(await answer).status, outcomes(await answer)], [200, [true, false]]);
  assert.match((await answer).body.results[1].error, /closed/);
});

scene(
  "a window that closes in mid-command fails it at once, with the results so far",
  async ({ world, open }) => {
    const window = await withShell({ world, open });
    const { answer } = await held(world, window);
    await window.page.close();
    assert.deepEqual([(await answer).status, outcomes(await answer)], [502, [true, false]]);
    assert.match((await answer).body.error, /window closed/);
    assert.equal((await world.command([setTab("Git")])).status, 404);
  },
);
