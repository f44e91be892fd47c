// Where imports lead, and who made them.

import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const SDK = fileURLToPath(new URL("..", import.meta.url));

export const NATIVE = "native addon";

/** Node's built-ins that an extension has. */
export const BUILT_INS = new Map([
  ["fs", "src/node/fs.ts"],
  ["fs/promises", "src/node/fs-promises.ts"],
  ["path", "src/node/path.ts"],
  ["path/posix", "src/node/path.ts"],
  ["process", "src/node/process.ts"],
  ["buffer", "node_modules/buffer/index.js"],
]);

/** Native packages load their binary by its name, or through one of these. */
const ADDON = /\.node$|^(?:bindings|node-gyp-build(?:-optional-packages)?|(?:@mapbox\/)?node-pre-gyp)$/;

/** @typedef {{ importer: string, specifier: string }} Import */

/**
 * The name of the package that holds a file, if any does.
 * @param {string} path
 */
export function packageOf(path) {
  return /.*(?:^|\/)node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1];
}

/**
 * @param {Import[]} imports Gains each import of a package.
 * @returns {import("esbuild").Plugin}
 */
export function resolver(imports) {
  return {
    name: "cordon",
    setup(build) {
      build.onResolve({ filter: /^@cordon\/sdk$/ }, () => ({ path: join(SDK, "src/index.ts") }));
      build.onResolve({ filter: /^(?:cordon|wasi):/ }, () => ({ external: true }));
      build.onResolve({ filter: ADDON }, async ({ path, kind, resolveDir, pluginData }) => {
        if (pluginData) return undefined;
        // `./a.node` may be short for `./a.node.js`.
        const found = await build.resolve(path, { kind, resolveDir, pluginData: true });
        const isScript = path.endsWith(".node") && /\.[cm]?[jt]s$/.test(found.path);
        return isScript ? undefined : { errors: [{ text: NATIVE }] };
      });
      build.onResolve({ filter: /^[^./]/ }, ({ path, importer }) => {
        const own = BUILT_INS.get(path.replace(/^node:/, ""));
        if (own) return { path: join(SDK, own) };
        imports.push({ importer, specifier: path });
        // Left to esbuild, which lets a package do without one in a `try`, or by its `browser` field.
        return undefined;
      });
    },
  };
}
