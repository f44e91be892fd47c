// Runs the bundle's top level in the engine, and stores the result as a component.

import { createHash } from "node:crypto";
import { copyFileSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { BuildError } from "./failure.mjs";
import { SDK } from "./imports.mjs";
import { explainStartup } from "./startup.mjs";

/**
 * @param {import("./project.mjs").Project} project
 * @param {string} source
 * @param {{ wit: string, work: string, out: string }} paths
 */
export async function makeComponent(project, source, { wit, work, out }) {
  const [made, stamp] = [join(work, "javascript.wasm"), join(work, "javascript.sha256")];
  const digest = digestOf(source, wit);
  if (!(existsSync(made) && existsSync(stamp) && readFileSync(stamp, "utf8") === digest)) {
    rmSync(stamp, { force: true });
    writeFileSync(made, await snapshot(project, source, wit, work));
    writeFileSync(stamp, digest);
  }
  copyFileSync(made, out);
}

/**
 * @param {string} source
 * @param {string} wit
 */
function digestOf(source, wit) {
  const names = readdirSync(wit, { recursive: true, encoding: "utf8" }).sort();
  const inputs = names.filter((name) => name.endsWith(".wit")).map((name) => join(wit, name));
  inputs.push(join(SDK, "package-lock.json"), join(SDK, "builder/component.mjs"));
  const hash = createHash("sha256").update(source);
  for (const path of inputs) hash.update(readFileSync(path));
  return hash.digest("hex");
}

/**
 * @param {import("./project.mjs").Project} project
 * @param {string} source
 * @param {string} wit
 * @param {string} work
 */
async function snapshot(project, source, wit, work) {
  const { componentize } = await import("@bytecodealliance/componentize-js");
  const sourcePath = join(work, "bundle.js");
  writeFileSync(sourcePath, source);
  // The engine names the file by its path from here, and the SDK looks for `bundle.js` in stack traces.
  process.chdir(work);
  try {
    const options = { sourcePath, witPath: wit, worldName: "javascript" };
    return (await componentize({ ...options, disableFeatures: ["fetch-event"] })).component;
  } catch (error) {
    const isTheAuthors = error instanceof Error && error.message.startsWith("Failed to initialize component");
    throw isTheAuthors ? new BuildError(explainStartup(error.message, project)) : error;
  }
}
