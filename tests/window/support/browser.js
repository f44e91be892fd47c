import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { eventually, PATIENCE_MS } from "./until.js";

const PREBUILT = join(import.meta.dirname, "../../../guests/prebuilt/window");

export function launch() {
  const candidates = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CORDON_CHROMIUM ?? candidates.find(existsSync);
  if (!executablePath) throw new Error("Chromium is not on PATH; install it, or name it in CORDON_CHROMIUM");
  return chromium.launch({ executablePath });
}

/** A browser profile for one world. It gathers what no page may do: throw, break its policy, or ask another origin. */
export class Profile {
  faults = [];

  static async create(browser, world, options = {}) {
    const context = await browser.newContext({ viewport: { width: 1360, height: 850 }, ...options });
    const profile = Object.assign(new Profile(), { context, world });
    const { faults } = profile;
    context.setDefaultTimeout(PATIENCE_MS);
    context.on("weberror", (error) => faults.push(error.error().stack));
    context.on(
      "request",
      (request) => new URL(request.url()).hostname === "127.0.0.1" || faults.push(request.url()),
    );
    await context.exposeFunction("reportViolation", (violation) => faults.push(violation));
    await context.addInitScript(() => {
      addEventListener("securitypolicyviolation", (event) =>
        window.reportViolation(`${event.violatedDirective}: ${event.blockedURI}`),
      );
    });
    // For work on the window: the bundle as it is on the disk, without building `cordon` again.
    for (const name of process.env.CORDON_WINDOW_FROM_DISK ? ["app.js", "app.css"] : []) {
      await context.route(`**/window/${name}`, (route) => route.fulfill({ path: join(PREBUILT, name) }));
    }
    return profile;
  }

  /** A window on the project's channel, once the daemon knows what it shows. */
  async open(prepare) {
    const link = await this.world.cordon("open", this.world.project, "--print-url");
    const known = (await this.world.windows()).map((client) => client.client_id);
    const page = await this.context.newPage();
    await prepare?.(page);
    await page.goto(link);
    page.clientId = await eventually(async () => {
      const client = (await this.world.windows()).find(({ client_id }) => !known.includes(client_id));
      assert.ok(client?.state?.tab, "the window never showed a tab");
      return client.client_id;
    });
    return page;
  }
}
