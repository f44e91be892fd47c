import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, Profile } from "./browser.js";
import { World } from "./world.js";

let browser;
after(() => browser?.close());

/** A test with a world and a browser profile of its own. `defer` takes what else must be ended. */
export function scene(name, play) {
  test(name, async (t) => {
    browser ??= await launch();
    const world = new World();
    const profile = await Profile.create(browser, world);
    const defer = (end) => t.after(end);
    defer(() => profile.context.close().finally(() => world.remove()));
    await play({ world, profile, defer, open: (prepare) => profile.open(prepare) });
    assert.deepEqual(profile.faults, []);
  });
}
