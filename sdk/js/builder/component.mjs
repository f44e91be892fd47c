// Runs the bundle's top level in the engine, and stores the result as a component.

import { createHash } from "node:crypto";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { BuildError } from "./failure.mjs";
import { SDK } from "./imports.mjs";
import { explainStartup } from "./startup.mjs";

/**
 * @param {import("./project.mjs").Project} project
 * @param {import("./bundle.mjs").Bundle} bundle
 * @param {{ wit: string, work: string, out: string }} paths
 */
export async function makeComponent(project, bundle, { wit, work, out }) {
  const [made, stamp] = [join(work, "javascript.wasm"), join(work, "javascript.sha256")];
  const digest = digestOf(bundle.source, wit);
  if (!(fs.existsSync(made) && fs.existsSync(stamp) && fs.readFileSync(stamp, "utf8") === digest)) {
    fs.rmSync(stamp, { force: true });
    fs.writeFileSync(made, await snapshot(project, bundle, wit));
    fs.writeFileSync(stamp, digest);
  }
  fs.copyFileSync(made, out);
}

/**
 * @param {string} source
 * @param {string} wit
 */
function digestOf(source, wit) {
  const names = fs.readdirSync(wit, { recursive: true, encoding: "utf8" }).sort();
  const inputs = names.filter((name) => name.endsWith(".wit")).map((name) => join(wit, name));
  inputs.push(join(SDK, "package-lock.json"), join(SDK, "builder/component.mjs"));
  const hash = createHash("sha256").update(source);
  for (const path of inputs) hash.update(fs.readFileSync(path));
  return hash.digest("hex");
}

/**
 * @param {import("./project.mjs").Project} project
 * @param {import("./bundle.mjs").Bundle} bundle
 * @param {string} wit
 */
async function snapshot(project, { source, lines }, wit) {
  const { componentize } = await import("@bytecodealliance/componentize-js");
  // The snapshot keeps this folder's path, so it must not be one that names the author.
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "cordon-")));
  const [sourcePath, before] = [join(folder, "bundle.js"), process.cwd()];
  fs.writeFileSync(sourcePath, source);
  // The engine names the file by its path from here, and the SDK looks for `bundle.js` in stack traces.
  process.chdir(folder);
  try {
    const options = { sourcePath, witPath: wit, worldName: "javascript" };
    return (await componentize({ ...options, disableFeatures: ["fetch-event"] })).component;
  } catch (error) {
    throw new BuildError(explainStartup(/** @type {Error} */ (error).message, project, lines));
  } finally {
    process.chdir(before);
    fs.rmSync(folder, { recursive: true });
  }
}
