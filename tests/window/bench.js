// The window's benchmark, which `tests/bench/run window` starts. Its figures need an idle machine.
// "Drawn" means laid out in a frame, and includes the wait for that frame.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocketServer } from "ws";
import { launch, Profile } from "./support/browser.js";
import { longChat } from "./support/history.js";
import { enter, pane, prints } from "./support/page.js";
import { add, createTab, select, setTab } from "./support/steps.js";
import { World } from "./support/world.js";

const ROUNDS = 200;
const FRAME_MS = 1000 / 60;
/** About 100 ms, beyond which a pause no longer feels immediate. */
const RESPONSIVE_FRAMES = 6;
const MESSAGES = 10_000;

const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];

function summarize(name, times) {
  const [median, slow] = [quantile(times, 0.5), quantile(times, 0.99)];
  const ms = (time) => `${time.toFixed(1)}ms`.padStart(9);
  console.log(`  ${name.padEnd(28)} median ${ms(median)}   99th percentile ${ms(slow)}`);
  return { median, slow };
}

function check(what, value, target) {
  if (!(value <= target)) process.exitCode = 1;
  const verdict = value <= target ? "ok" : "MISSED";
  console.log(
    `  ${what.padEnd(44)} ${value.toFixed(3).padStart(8)}   at most ${target.toFixed(3)}  ${verdict}`,
  );
}

async function timed(work) {
  // Of random length, so that no round falls in step with the frames.
  await sleep(40 + Math.random() * FRAME_MS);
  const start = performance.now();
  await work(start);
  return performance.now() - start;
}

/** A socket to the page, which echoes each message at once or in its next frame, and can `tell` what it has done. */
async function bareSocket(page) {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  const connected = once(server, "connection");
  await page.evaluate(async (port) => {
    const socket = new WebSocket(`ws://127.0.0.1:${port}`);
    window.tell = () => socket.send("");
    socket.onmessage = ({ data }) => (data === "frame" ? requestAnimationFrame(window.tell) : window.tell());
    await new Promise((resolve) => (socket.onopen = resolve));
  }, server.address().port);
  server.close();
  return (await connected)[0];
}

/** On a connection that stays open, as the bare socket does. */
async function runStep({ url, token }, step) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const sent = request(`${url}/api/ui/commands`, { method: "POST", headers });
  const [response] = await once(sent.end(JSON.stringify({ steps: [step] })), "response");
  const body = await text(response);
  assert.ok(JSON.parse(body).results[0].ok, body);
}

/** Resolves `window.done` with the time from the next key press until the terminal's rows have changed. */
function awaitEcho(rows) {
  window.done = new Promise((resolve) => {
    const pressed = ({ timeStamp }) => {
      const before = rows.textContent;
      const observer = new MutationObserver(() => {
        if (rows.textContent === before) return;
        observer.disconnect();
        resolve(performance.now() - timeStamp);
      });
      observer.observe(rows, { childList: true, subtree: true });
    };
    addEventListener("keydown", pressed, { once: true, capture: true });
  });
}

/** Tells when the frame that first has, or first lacks, the file tree is laid out. */
function tellOfLayouts() {
  let had = false;
  new MutationObserver(() => {
    if (had === (document.querySelector("[data-pane=file-tree]") !== null)) return;
    had = !had;
    requestAnimationFrame(() => window.tell(document.body.offsetHeight));
  }).observe(document.querySelector(".tab-views"), { childList: true, subtree: true });
}

async function latency(world, page) {
  console.log("The window, beside a bare WebSocket round trip to its page");
  const [socket, access] = [await bareSocket(page), await world.access()];
  const [{ pane: shell }] = await world.run(add("docker-shell"));
  await enter(page, shell, "");
  await page.evaluate(tellOfLayouts);
  const times = { bare: [], frame: [], answered: [], step: [], key: [] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const kind of ["bare", "frame"])
      times[kind].push(await timed(() => Promise.all([once(socket, "message"), socket.send(kind)])));
    const step = round % 2 ? { op: "remove_pane", pane: "file-tree" } : add("file-tree");
    const answer = (start) =>
      runStep(access, step).then(() => times.answered.push(performance.now() - start));
    times.step.push(await timed((start) => Promise.all([once(socket, "message"), answer(start)])));
    // The terminals take their new size, and are redrawn.
    await sleep(250);
    await pane(page, shell).locator(".xterm-rows").evaluate(awaitEcho);
    await timed(() => page.keyboard.press(round % 2 ? "Backspace" : "x"));
    times.key.push(await page.evaluate(() => window.done));
  }
  const bare = summarize("bare round trip", times.bare);
  summarize("the same, in an empty frame", times.frame);
  const added = Object.entries({
    "layout step, answered": times.answered,
    "layout step, drawn": times.step,
    "key press, echo drawn": times.key,
  }).map(([name, own]) => [name, summarize(name, own).median - bare.median]);
  for (const [name, time] of added) check(`frames added by a ${name}`, time / FRAME_MS, 1);
}

/** The time between the page's frames while the work lasts. */
async function framesDuring(page, work) {
  await page.evaluate(() => {
    const times = (window.frameTimes = []);
    const note = () =>
      window.frameTimes === times && times.push(performance.now()) && requestAnimationFrame(note);
    requestAnimationFrame(note);
  });
  await work();
  return page.evaluate(() => {
    const times = window.frameTimes;
    window.frameTimes = undefined;
    return times.slice(1).map((time, index) => time - times[index]);
  });
}

async function flood(world, page) {
  console.log("A terminal that prints 100 MB, of which the window is shown a few screens a second");
  const [{ pid }, access] = [await world.json("daemon", "status"), await world.access()];
  const resident = () => Number(execFileSync("ps", ["-o", "rss=", "-p", pid], { encoding: "utf8" })) / 1024;
  const [, { pane: shell }] = await world.run(createTab("Flood"), add("docker-shell"));

  async function print(megabytes) {
    const [sizes, steps, start] = [[], [], performance.now()];
    const line = "test parser::keeps_the_last_field_of_a_line_that_has_no_line_ending ... ok";
    await enter(
      page,
      shell,
      `yes ${line} | head -c ${megabytes}000000; echo; echo done $((${megabytes})); touch ${megabytes}`,
    );
    const frames = await framesDuring(page, async () => {
      do {
        sizes.push(resident());
        steps.push(await timed(() => runStep(access, setTab("Flood"))));
        await sleep(100);
      } while (!world.has(`${megabytes}`));
      await prints(page, shell, new RegExp(`^done ${megabytes}$`, "m"));
    });
    const [peak, seconds] = [Math.max(...sizes, resident()), (performance.now() - start) / 1000];
    console.log(
      `  ${megabytes} MB took ${seconds.toFixed(1)}s, and the daemon at most ${peak.toFixed(1)}MiB`,
    );
    return { frames, steps, peak };
  }

  console.log(`  before it, the daemon has ${resident().toFixed(1)}MiB`);
  const [small, large] = [await print(10), await print(100)];
  const [frames, steps] = [
    summarize("between frames", large.frames),
    summarize("a step meanwhile", large.steps),
  ];
  check("frames between frames, 99th percentile", frames.slow / FRAME_MS, RESPONSIVE_FRAMES);
  check("frames for a step meanwhile", steps.median / FRAME_MS, RESPONSIVE_FRAMES);
  check("the daemon's memory, 100 MB / 10 MB", large.peak / small.peak, 1.2);
}

async function scroll(log, pixels) {
  for (let frame = 0; frame < 400; frame++) {
    log.scrollTop += pixels;
    await new Promise(requestAnimationFrame);
  }
}

async function scrolling(world, page, chat) {
  console.log(`Scrolling a chat of ${MESSAGES} messages, all of them loaded`);
  const show = (message_id) => ({ op: "show_message", message_id });
  await world.run(select(chat), show(1), { op: "maximize_pane", pane: "chat" }, show(MESSAGES / 2));
  await pane(page, "chat")
    .locator(`[data-message="${MESSAGES / 2}"]`)
    .waitFor();
  const log = pane(page, "chat").getByRole("log");
  const firstShown = () => log.locator("article").first().getAttribute("data-message");
  const idle = summarize("between frames, at rest", await framesDuring(page, () => sleep(2000)));
  for (const [name, pixels] of [
    ["up", -60],
    ["down", 60],
  ]) {
    const before = await firstShown();
    const frames = await framesDuring(page, () => log.evaluate(scroll, pixels));
    assert.ok(
      ((await firstShown()) - before) * Math.sign(pixels) > 100,
      "the list didn't follow the scrolling",
    );
    const { median } = summarize(`between frames, scrolling ${name}`, frames);
    check(`scrolling ${name} / at rest`, median / idle.median, 1.1);
    check(`scrolling ${name}, 95th percentile / at rest`, quantile(frames, 0.95) / idle.median, 2);
  }
}

const [browser, world] = [await launch(), new World()];
try {
  const chat = await world.otherProject();
  world.seed(longChat(MESSAGES));
  // The window's policy would refuse the bare socket.
  const profile = await Profile.create(browser, world, { bypassCSP: true });
  const page = await profile.open();
  await latency(world, page);
  await flood(world, page);
  await scrolling(world, page, chat);
  assert.deepEqual(profile.faults, []);
} finally {
  await browser.close();
  await world.remove();
}
