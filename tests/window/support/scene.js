import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { launch, Profile } from "./browser.js";
import { World } from "./world.js";

let browser;
after(() => browser?.close());

/** CORDON_SCREENSHOTS names a folder for pictures of a failed test's windows. */
async function photograph(name, { context }) {
  const folder = process.env.CORDON_SCREENSHOTS;
  for (const [index, page] of folder ? context.pages().entries() : [])
    await page.screenshot({ path: join(folder, `${name.replace(/\W+/g, "-")}-${index}.png`) });
}

/** A test with a world and a browser profile of its own. `defer` takes what else must be ended. */
export function scene(name, play) {
  test(name, async (t) => {
    browser ??= await launch();
    const world = new World();
    const profile = await Profile.create(browser, world);
    const defer = (end) => t.after(end);
    defer(() => profile.context.close().finally(() => world.remove()));
    try {
      await play({ world, profile, defer, open: (prepare) => profile.open(prepare) });
    } catch (error) {
      for (const fault of profile.faults) t.diagnostic(fault);
      await photograph(name, profile).catch(() => {});
      throw error;
    }
    assert.deepEqual(profile.faults, []);
  });
}
