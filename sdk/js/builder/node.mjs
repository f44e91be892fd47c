// Leads imports of Node's built-ins to the Node layer, for an extension's bundle and for the layer that servers run on.

import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const SDK = fileURLToPath(new URL("..", import.meta.url));

/** The built-ins that need nothing of an engine but `#system`. */
export const SHARED = {
  assert: "src/node/assert.ts",
  buffer: "src/node/buffer.ts",
  events: "src/node/events.ts",
  fs: "src/node/fs/index.ts",
  "fs/promises": "src/node/fs/promises.ts",
  path: "src/node/path.ts",
  "path/posix": "src/node/path.ts",
  querystring: "src/node/querystring.ts",
  readline: "src/node/readline.ts",
  stream: "src/node/stream.ts",
  "stream/consumers": "src/node/stream-consumers.ts",
  "stream/promises": "src/node/stream-promises.ts",
  string_decoder: "src/node/string-decoder.ts",
  "timers/promises": "src/node/timers-promises.ts",
  url: "src/node/url.ts",
  util: "src/node/util.ts",
  "util/types": "src/node/util-types.ts",
};

/** `readable-stream` asks for packages that stand in for these globals. */
const GLOBALS = { "process/": "globalThis.process", "abort-controller": "globalThis" };

/**
 * @param {Record<string, string>} files By the built-in's name, each from the SDK's folder.
 * @returns {import("esbuild").Plugin}
 */
export function builtIns(files) {
  const [known, globals] = [new Map(Object.entries(files)), new Map(Object.entries(GLOBALS))];
  return {
    name: "node",
    setup(build) {
      build.onResolve({ filter: /^[^./]/ }, ({ path, kind, importer, pluginData }) => {
        // Another plugin is asking what esbuild itself would find.
        if (pluginData) return undefined;
        if (importer.startsWith(SDK) && globals.has(path)) return { path, namespace: "built-in" };
        const name = path.replace(/^node:|\/$/g, "");
        const file = known.get(name);
        if (!file) return undefined;
        return kind === "require-call" ? { path: name, namespace: "built-in" } : { path: join(SDK, file) };
      });
      // `require` gives a built-in's default export, which may be a function.
      build.onLoad({ filter: /./, namespace: "built-in" }, ({ path }) => ({
        contents: `module.exports = ${globals.get(path) ?? `require("./${known.get(path)}").default`};`,
        resolveDir: SDK,
      }));
    },
  };
}
