// The git, extensions, audit and memory panels.

import assert from "node:assert/strict";
import { join } from "node:path";
import { button, dialog, gone, pane, sees, tab } from "./support/page.js";
import { scene } from "./support/scene.js";
import { add, createTab, read, select, send } from "./support/steps.js";
import { becomes } from "./support/until.js";
import { required } from "./support/world.js";

scene("git shows the status, the commits and each diff, as they change", async ({ world, open }) => {
  const page = await open();
  await tab(page, "Git").click();
  const git = pane(page, "git");
  const group = (name) => git.getByRole("region", { name, exact: true });
  const lines = (kind) => git.locator(`.diff-line.${kind} code`).allTextContents();
  await sees(git, "not a git repository");

  world.write("a.txt", "one\ntwo\nthree\n");
  world.commitAll("Count to three");
  await sees(git, "Nothing has changed");
  await sees(git.getByRole("list", { name: "Commits" }), "Count to three");

  world.write("a.txt", "one\nstaged\nthree\n");
  world.git("add", "a.txt");
  world.write("a.txt", "one\nstaged\nunstaged\n");
  world.write("new file.txt", "fresh\n");
  for (const [where, name, removed, added] of [
    ["Changes", "untracked new file.txt", [], ["fresh"]],
    ["Staged", "modified a.txt", ["two"], ["staged"]],
    ["Changes", "modified a.txt", ["three"], ["unstaged"]],
  ]) {
    await button(group(where), name).click();
    await becomes(async () => [await lines("removed"), await lines("added")], [removed, added]);
  }
  world.write("a.txt", "one\nstaged\nagain\n");
  await becomes(() => lines("added"), ["again"]);
  await button(git, "Open in the editor").click();
  await sees(pane(page, "editor"), "Ln 3, Col 1");
});

scene("a grant or a revocation holds from the next call, which the audit shows", async ({ world, open }) => {
  world.write("a.txt", "the text");
  const page = await open();
  await tab(page, "Extensions").click();
  const [extensions, audit] = [pane(page, "extensions"), pane(page, "audit")];
  const entries = (text) => audit.getByRole("listitem").filter({ hasText: text });
  const call = () => world.tool("probe_file", { op: "read", a: world.path("a.txt") });
  await sees(extensions, "No extension is installed");
  await extensions.getByRole("group", { name: "guard" }).waitFor();

  await world.cordon("ext", "install", join(required("CORDON_GUESTS"), "probe.wasm"), "--yes");
  await assert.rejects(call(), /not granted/);
  await sees(entries("refusal"), /a\.txt/);
  await sees(entries("refusal"), "probe by an agent in app");

  const probe = extensions.getByRole("group", { name: "probe" });
  await probe.locator("summary").click();
  for (const capability of ["nonsense", "read:project"]) {
    await probe.getByRole("textbox", { name: "Capability to grant" }).fill(capability);
    await page.keyboard.press("Enter");
    await sees(probe.getByRole(capability === "nonsense" ? "alert" : "listitem"), capability);
  }
  assert.equal(await call(), "the text");
  await sees(entries("probe_file"), /\bok$/);
  await button(probe, "Revoke read:project").click();
  await gone(button(probe, "Revoke read:project"));
  await assert.rejects(call(), /not granted/);

  await audit.getByRole("combobox", { name: "Kind" }).selectOption("Refusals");
  await becomes(() => audit.locator(".badge").allTextContents(), ["refusal", "refusal"]);
  await audit.getByRole("searchbox").fill("no such words");
  await sees(audit, "No recent entry matches");

  await button(probe, "Disable").click();
  await button(probe, "Enable").waitFor();
  assert.equal((await world.json("ext", "list"))[0].state, "disabled");

  // A file is in the place of the skills' folder, so that can't be brought up to date.
  world.write("../.config/cordon/skills", "");
  await button(probe, "Enable").click();
  await sees(probe.page().locator(".toasts"), "your assistants are not up to date");
});

scene("what an extension asks for is granted only once the user confirms it", async ({ world, open }) => {
  world.write("../asks/SKILL.md", "---\nname: asks\ndescription: Asks for a host\n---\nText.\n");
  world.write(
    "../asks/cordon.toml",
    'format = 1\nname = "asks"\nversion = "1.0.0"\n[capabilities]\n"read:project" = "to find notes"\n',
  );
  await world.cordon("ext", "build", "../asks", "-o", "../asks.wasm");
  await world.cordon("ext", "install", "../asks.wasm", "--yes");
  await world.cordon("ext", "revoke", "asks", "read:project");
  const page = await open();
  await tab(page, "Extensions").click();
  const asks = pane(page, "extensions").getByRole("group", { name: "asks" });
  const isGranted = async () => (await world.json("ext", "list"))[0].capabilities[0].granted;

  await asks.getByText("1 not granted").click();
  await sees(asks, "to find notes");
  await button(asks, "Grant read:project").click();
  await button(dialog(page), "Cancel").click();
  assert.equal(await isGranted(), false);
  await button(asks, "Grant read:project").click();
  await button(dialog(page), "Grant").click();
  await button(asks, "Revoke read:project").waitFor();
  assert.equal(await isGranted(), true);
});

scene("the audit names who typed into a pane, and who was refused", async ({ world, open }) => {
  const page = await open();
  const token = await world.cordon("token", "--project", world.project);
  await world.run(createTab("Watch"), add("audit"), add("docker-shell"), send("$3", "echo first"));
  await world.command([select("ch-1"), send("docker-shell", "echo second")], { token });
  await world.command([select("ch-1"), read("host-shell")], { token });
  const entry = (text) => pane(page, "audit").getByRole("listitem").filter({ hasText: text });
  await sees(entry("typed 10 bytes"), "by you");
  await sees(entry("typed 11 bytes"), "by an agent");
  await sees(entry("host shell"), "refusal");
});

scene("memory is searched, read and deleted", async ({ world, open }) => {
  const page = await open();
  await tab(page, "Memory").click();
  const memory = pane(page, "memory");
  const titles = async () =>
    (await memory.getByRole("group", { name: "Notes" }).locator("strong").allTextContents()).sort();
  await sees(memory, "Nothing is remembered yet");

  const folder = "../.config/cordon/memory";
  const session = (cwd, title) =>
    `---\ndate: 2026-01-02\ncwd: ${cwd}\n---\n\n# ${title}\n\nAll about **${title}**.\n`;
  world.write(`${folder}/sessions/2026-01-02-aa.md`, session(world.project, "Otters"));
  world.write(`${folder}/sessions/2026-01-02-bb.md`, session("/elsewhere", "Badgers"));
  world.write(
    `${folder}/learnings.md`,
    `# Learnings\n\n---\n\n<!-- fact | cwd: ${world.project} | exposures: 2026-01-01@00000001 -->\n\n### Tabs\n\nUse tabs.\n`,
  );
  await tab(page, "Chat").click();
  await tab(page, "Memory").click();
  await becomes(titles, ["Otters", "Tabs"]);
  await memory.getByRole("checkbox", { name: "All projects" }).check();
  await becomes(titles, ["Badgers", "Otters", "Tabs"]);
  await memory.getByRole("searchbox").fill("otters");
  await becomes(titles, ["Otters"]);

  await memory.getByRole("button", { name: /^Otters/ }).click();
  await sees(memory.getByRole("article"), "All about Otters.");
  await button(memory, "Delete").click();
  await button(dialog(page), "Delete").click();
  await sees(memory, "Nothing matches");
  assert.ok(!world.has(`${folder}/sessions/2026-01-02-aa.md`));

  await memory.getByRole("searchbox").fill("");
  await memory.getByRole("button", { name: /^Tabs/ }).click();
  await button(memory, "Archive").click();
  await button(dialog(page), "Archive").click();
  await gone(dialog(page));
  await memory.getByRole("combobox", { name: "Kind" }).selectOption("Archived");
  await becomes(titles, ["Tabs"]);
  assert.match(world.read(`${folder}/learnings-archive.md`), /Use tabs/);
});

scene("a panel that can't load says why, and loads on request", async ({ world, open }) => {
  const page = await open();
  const error = { code: "internal", message: "the disk is full\n  check it with: cordon doctor" };
  for (const [panel, route, loaded] of [
    ["chat", "messages", "No assistant is installed"],
    ["memory", "memory", "Nothing is remembered yet"],
  ]) {
    await page.route(new RegExp(`/api/.*${route}\\?`), (route) =>
      route.fulfill({ status: 500, json: { error } }),
    );
    await world.run(createTab(`Broken ${panel}`), add(panel));
    await page.reload();
    await sees(pane(page, panel).getByRole("alert"), "The disk is full");
    await sees(pane(page, panel).locator("code"), "cordon doctor");
    await page.unrouteAll();
    await button(pane(page, panel), "Try again").click();
    await sees(pane(page, panel), loaded);
    await becomes(async () => (await world.state())?.tab, `Broken ${panel}`);
  }
});
