// What the user does in a terminal.

import assert from "node:assert/strict";
import { button, centre, dragBetween, enter, gone, pane, prints, screenOf, sees } from "./support/page.js";
import { scene } from "./support/scene.js";
import { add, createTab, read, send, wait } from "./support/steps.js";
import { becomes, eventually } from "./support/until.js";

const HOST = "host-shell-0";

scene("a host shell sees the machine, and a contained one only the project", async ({ world, open }) => {
  world.write("../private.txt", "");
  const page = await open();
  const [{ pane: contained }] = await world.run(add("docker-shell"));
  for (const [id, seen] of [
    [HOST, /^status 0$/m],
    [contained, /^status 1$/m],
  ]) {
    await enter(page, id, `touch ${id}; test -e ../private.txt; echo status $?`);
    await prints(page, id, seen);
    assert.ok(world.has(id));
  }
});

scene(
  "keys and pastes arrive as they are, and a program's query is answered once",
  async ({ world, open }) => {
    const page = await open();
    await enter(
      page,
      HOST,
      String.raw`stty raw -echo; printf '\e[?2004h\e[c'; read -rd c; echo listening; cat > typed`,
    );
    await prints(page, HOST, /^listening/m);
    for (const key of ["a", "ArrowUp", "Control+c", "Control+p", "Control+s", "Tab", "Escape", "Enter"])
      await page.keyboard.press(key);
    await page.keyboard.insertText("é界😀");
    await page.evaluate(() => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", "one\ntwo");
      document.activeElement.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    });
    await becomes(() => world.read("typed"), "a\x1b[A\x03\x10\x13\t\x1b\ré界😀\x1b[200~one\rtwo\x1b[201~");
  },
);

scene("a terminal takes its pane's size, and keeps its scrollback and colours", async ({ world, open }) => {
  const page = await open();
  await enter(
    page,
    HOST,
    String.raw`seq 200; printf '\e[38;2;1;2;150mblue\e[0m\n'; while :; do stty size > size; sleep 0.1; done`,
  );
  const columns = () =>
    eventually(async () => {
      const [rows, columns] = world.read("size").split(" ").map(Number);
      assert.equal((await screenOf(page, HOST)).split("\n").length, rows);
      return columns;
    });
  const before = await columns();
  await button(pane(page, HOST), "Maximise").click();
  await eventually(async () => assert.ok((await columns()) > 2 * before));

  await page.reload();
  const blue = pane(page, HOST).getByText("blue", { exact: true });
  await becomes(() => blue.evaluate((cell) => getComputedStyle(cell).color), "rgb(1, 2, 150)");
  await pane(page, HOST).locator(".xterm-screen").click();
  await eventually(async () => {
    await page.keyboard.press("Shift+PageUp");
    assert.match(await screenOf(page, HOST), /^1\n2\n/m);
  });
});

scene("a flood is skipped to its end, and an endless one can be interrupted", async ({ open }) => {
  const page = await open();
  await enter(page, HOST, "seq 1000000; echo end-$((1 + 1))");
  await prints(page, HOST, /^999999\n1000000\nend-2$/m);
  await enter(page, HOST, "clear; yes flood");
  await prints(page, HOST, /^flood\nflood$/m);
  await page.keyboard.press("Control+c");
  await enter(page, HOST, "echo $((6 * 7))");
  await prints(page, HOST, /^42$/m);
});

scene(
  "a prompt that fills its row is waited for, and redrawn with its wrap pending",
  async ({ world, open }) => {
    const page = await open();
    const [, { pane: shell }] = await world.run(createTab("Alone"), add("docker-shell"));
    await prints(page, shell, /[$#]$/m);
    await world.run(send(shell, `PS1=$(printf '%*s' $COLUMNS 'full> ')`), wait(shell, "^ +full>$"));

    await world.run(send(shell, "printf '%*s' $COLUMNS edge; read"), wait(shell, "edge$"));
    await page.reload();
    await prints(page, shell, /^ +edge$/m);
    await world.run(send(shell, "next", { submit: false }));
    await prints(page, shell, /^ +edge\nnext$/m);
  },
);

async function copies(page, text) {
  await page.keyboard.press(process.platform === "darwin" ? "Meta+c" : "Control+Shift+C");
  await becomes(() => page.evaluate(() => navigator.clipboard.readText()), text);
}

scene("a selection is copied, from a zoomed canvas too", async ({ world, profile, open }) => {
  await profile.context.grantPermissions(["clipboard-read", "clipboard-write"]);
  const page = await open();
  await enter(page, HOST, String.raw`printf '\e[1mword%s\e[0m\n' 42`);
  const word = pane(page, HOST).getByText("word42", { exact: true });
  await word.waitFor();
  const { x, y } = await centre(word);
  await dragBetween(page, { x: x + 100, y }, { x: x - 100, y });
  await copies(page, "word42");

  const [, { pane: tile }] = await world.run(createTab("Board", true), add("host-shell"));
  await button(page, "Zoom out").click();
  await enter(page, tile, String.raw`seq 12; printf '%40s \e[1mfar%s\e[0m\n' near 42`);
  const far = pane(page, tile).getByText("far42", { exact: true });
  await far.waitFor();
  const point = await centre(far);
  await page.mouse.dblclick(point.x, point.y);
  await copies(page, "far42");
});

scene("a terminal that has ended keeps its screen, and starts again on request", async ({ world, open }) => {
  const page = await open();
  const [, { pane: shell }] = await world.run(createTab("Alone"), add("docker-shell"));
  await enter(page, shell, "echo last-$((1 + 1)); exit 3");
  await sees(pane(page, shell), "ended with code 3");
  await page.reload();
  await sees(pane(page, shell), "ended with code 3");
  await prints(page, shell, /^last-2$/m);

  await button(pane(page, shell), "Restart").click();
  await gone(pane(page, shell).getByText("last-2"));
  await enter(page, shell, "echo $((6 * 7))");
  await prints(page, shell, /^42$/m);
});

scene("an agent's pane with no assistant says what to install", async ({ world, open }) => {
  const page = await open();
  assert.match(await world.failure(add("docker-agent"), read("$1")), /no assistant/);
  await sees(pane(page, "docker-agent-4"), /install one of Claude Code/i);
  await sees(pane(page, "chat"), "No assistant is installed");
  assert.equal((await world.state()).panes.at(-1).status, "failed");
});
