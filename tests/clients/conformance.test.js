import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { installFixtures } from "./conformance/fixtures.js";
import { startProxy } from "./conformance/proxy.js";
import { scenarios } from "./conformance/scenarios.js";
import { listScenarios, runScenario } from "./conformance/suite.js";
import { Home } from "./support/home.js";

// Under 2025-06-18 most scenarios still ask for 2025-11-25, so typescript.test.js has a client that is older.
const revisions = ["2025-06-18", "2025-11-25", "2026-07-28", "extension"];
const listed = listScenarios();
const home = new Home();
let proxy;

before(async () => {
  await installFixtures(home);
  proxy = await startProxy(await home.endpoint());
});

after(async () => {
  proxy?.close();
  await home.remove();
});

test("every scenario is run, or needs a feature that is not declared", () => {
  assert.deepEqual(Object.keys(scenarios).sort(), [...listed.keys()].sort());
  for (const [name, { notDeclared }] of Object.entries(scenarios)) {
    const applies = revisions.some((revision) => listed.get(name).includes(revision));
    assert.ok(notDeclared || applies, `${name} would run in no revision`);
  }
});

for (const revision of revisions) {
  describe(revision, () => {
    for (const [name, { notDeclared, excused }] of Object.entries(scenarios)) {
      if (notDeclared || !listed.get(name)?.includes(revision)) continue;

      test(name, async (t) => {
        const checks = await runScenario(home, proxy.url, name, revision);
        const passed = checks.filter(({ status }) => status === "SUCCESS");
        const others = checks.filter(({ status }) => status !== "SUCCESS" && status !== "INFO");
        const expected = Object.entries(excused[revision] ?? {});
        assert.deepEqual(
          others.map(({ id, status }) => `${id}: ${status}`).sort(),
          expected.map(([id, { status }]) => `${id}: ${status}`).sort(),
          `excused: ${expected.map(([id]) => id)}\ndid not pass: ${JSON.stringify(others, null, 2)}`,
        );
        assert.notEqual(passed.length, 0, "no check passed");
        t.diagnostic(`${passed.length} passed, ${others.length} excused`);
      });
    }
  });
}
