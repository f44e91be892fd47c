// Joins the author's code, its packages and the SDK into one module.

import { join, relative } from "node:path";

import { build } from "esbuild";

import { BuildError } from "./failure.mjs";
import { resolver, SDK } from "./imports.mjs";
import { lineTable } from "./lines.mjs";
import { explain } from "./messages.mjs";
import { expandProperties } from "./patterns.mjs";

/** Stands for the line table, which can be made only once the bundle is. */
const LINES = "__CORDON_LINES__";

/** @typedef {{ source: string, lines: ReturnType<typeof lineTable> }} Bundle */

/**
 * @param {import("./project.mjs").Project} project
 * @returns {Promise<Bundle>}
 */
export async function bundle(project) {
  const { root, entry } = project;
  /** @type {import("./imports.mjs").Import[]} */
  const imports = [];
  // The import is dynamic so that the SDK can set the globals first, and catch what the module throws.
  const contents = `
    import { start } from ${JSON.stringify(join(SDK, "src/runtime/start.ts"))};
    const load = () => import(${JSON.stringify(join(root, entry))});
    export const { tools, hooks } = await start(${LINES}, load);`;
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: root },
    absWorkingDir: root,
    outfile: "bundle.js",
    write: false,
    bundle: true,
    format: "esm",
    target: "es2024",
    // The engine is a browser's, without a page.
    platform: "browser",
    conditions: ["worker", "module"],
    define: { "process.env.NODE_ENV": '"production"' },
    sourcemap: "external",
    sourcesContent: false,
    legalComments: "eof",
    logLevel: "silent",
    plugins: [resolver(imports)],
  }).catch((/** @type {import("esbuild").BuildFailure} */ failure) => {
    throw failure.errors ? new BuildError(explain(failure.errors, project, imports)) : failure;
  });
  const output = (/** @type {string} */ end) =>
    outputFiles.find(({ path }) => path.endsWith(end))?.text ?? "";
  const lines = lineTable(JSON.parse(output(".map")), root);
  // esbuild labels each module with its path, which would tell of this machine.
  const code = output(".js").replaceAll(`${relative(root, SDK)}/`, "@cordon/sdk/");
  return { source: expandProperties(code).replace(LINES, () => JSON.stringify(lines)), lines };
}
