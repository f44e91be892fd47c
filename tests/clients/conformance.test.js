import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { installComponents, installServer } from "./conformance/fixtures.js";
import { startProxy } from "./conformance/proxy.js";
import { scenarios } from "./conformance/scenarios.js";
import { listScenarios, runScenario } from "./conformance/suite.js";
import { Home } from "./support/home.js";

// Under 2025-06-18 most scenarios still ask for 2025-11-25, so typescript.test.js has a client that is older.
const revisions = ["2025-06-18", "2025-11-25", "2026-07-28", "extension"];
const listed = listScenarios();

// Each has a home of its own. Between them, a server of each lifecycle meets a client of each.
const targets = [
  { title: "components", install: installComponents, revisions },
  { title: "a confined server", install: installServer, revisions: ["2025-11-25"] },
  { title: "a confined stateless server", install: (home) => installServer(home, "stateless"), revisions: ["2025-11-25", "2026-07-28"] },
];

test("every scenario is run, or needs a feature that is not declared", () => {
  assert.deepEqual(Object.keys(scenarios).sort(), [...listed.keys()].sort());
  for (const [name, { notDeclared }] of Object.entries(scenarios)) {
    const applies = revisions.some((revision) => listed.get(name).includes(revision));
    assert.ok(notDeclared || applies, `${name} would run in no revision`);
  }
});

async function check(t, home, url, name, revision) {
  const checks = await runScenario(home, url, name, revision);
  const passed = checks.filter(({ status }) => status === "SUCCESS");
  const others = checks.filter(({ status }) => status !== "SUCCESS" && status !== "INFO");
  const expected = Object.entries(scenarios[name].excused[revision] ?? {});
  assert.deepEqual(
    others.map(({ id, status }) => `${id}: ${status}`).sort(),
    expected.map(([id, { status }]) => `${id}: ${status}`).sort(),
    `excused: ${expected.map(([id]) => id)}\ndid not pass: ${JSON.stringify(others, null, 2)}`,
  );
  assert.notEqual(passed.length + others.length, 0, "nothing was checked");
  t.diagnostic(`${passed.length} passed, ${others.length} excused`);
}

for (const { title, install, revisions } of targets) {
  describe(title, () => {
    const home = new Home();
    let proxy;

    before(async () => {
      await install(home);
      proxy = await startProxy(await home.endpoint());
    });

    after(async () => {
      proxy?.close();
      await home.remove();
    });

    for (const revision of revisions) {
      for (const [name, { notDeclared, needsServer }] of Object.entries(scenarios)) {
        if (notDeclared || !listed.get(name)?.includes(revision)) continue;
        if (needsServer && install === installComponents) continue;
        test(`${name} in ${revision}`, (t) => check(t, home, proxy.url, name, revision));
      }
    }
  });
}
