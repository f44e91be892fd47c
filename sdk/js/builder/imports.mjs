// Where imports lead, and who made them.

import { join } from "node:path";

import { builtIns, SDK, SHARED } from "./node.mjs";

export { SDK };

export const NATIVE = "native addon";

/** Node's built-ins that an extension has. */
export const BUILT_INS = { ...SHARED, process: "src/runtime/process.ts" };

/** Under any other bare name, a project's own package of that name comes first, as does a package's `browser` field. */
const ALWAYS_OURS = /^(?:node:|(?:buffer|fs|path|process)\b)/;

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
      build.onResolve({ filter: /^[^./#]/ }, async ({ path, importer, kind, resolveDir, pluginData }) => {
        if (pluginData || importer.startsWith(SDK)) return undefined;
        imports.push({ importer, specifier: path });
        if (ALWAYS_OURS.test(path) || !Object.hasOwn(BUILT_INS, path.replace(/\/$/, ""))) return undefined;
        const own = await build.resolve(path, { importer, kind, resolveDir, pluginData: true });
        return own.errors.length === 0 ? own : undefined;
      });
      // All else is left to esbuild, which lets a package do without one in a `try`.
      builtIns(BUILT_INS).setup(build);
    },
  };
}
