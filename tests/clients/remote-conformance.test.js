// The official suite's client scenarios, with Cordon as the client of a remote server.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { listScenarios, runClientScenario } from "./conformance/suite.js";
import { Home } from "./support/home.js";

const notRun = {
  "elicitation-sep1034-client-defaults": "the assistant fills in a form, and Cordon only passes it on",
  "json-schema-2020-12-preservation": "it needs a client that sends one tool's schema as another's argument",
};

// These are recommendations, which the suite reports as warnings.
const notFollowed = {
  "auth/basic-cimd": ["cimd-client-id-used"],
  "request-metadata": ["sep-2575-client-retry-supported-version"],
};

const home = new Home();
after(() => home.remove());

for (const [name, revisions] of listScenarios("client")) {
  if (revisions.includes("extension")) continue;

  test(name, { skip: notRun[name] }, async () => {
    const checks = await runClientScenario(home, name, revisions.at(-1));
    const withStatus = (wanted) => checks.filter(({ status }) => status === wanted);
    assert.deepEqual(withStatus("FAILURE"), []);
    assert.deepEqual(withStatus("WARNING").map(({ id }) => id), notFollowed[name] ?? []);
    assert.notEqual(withStatus("SUCCESS").length, 0, "no check passed");
  });
}
