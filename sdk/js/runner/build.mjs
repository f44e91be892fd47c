// Joins the Node layer for servers into one script: node runner/build.mjs OUT_FOLDER

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { build } from "esbuild";

import { packageOf, SDK } from "../builder/imports.mjs";
import { builtIns, SHARED } from "../builder/node.mjs";

/** What the packages in the layer require beyond the modules that extensions have too. */
const OWN = {
  crypto: "runner/builtins/crypto.ts",
  http: "runner/http/index.ts",
  net: "runner/builtins/net.ts",
  perf_hooks: "runner/builtins/perf-hooks.ts",
  worker_threads: "runner/builtins/worker-threads.ts",
  zlib: "runner/builtins/zlib.ts",
};

/** @type {import("esbuild").Plugin} */
const substitutes = {
  name: "substitutes",
  setup(build) {
    // Undici's `fetch` would otherwise bring its own connections.
    build.onResolve({ filter: /^\.\.\/\.\.\/global$/ }, () => ({
      path: join(SDK, "runner/http/dispatcher.ts"),
    }));
    // The lexer's other build is WebAssembly.
    build.onResolve({ filter: /^cjs-module-lexer$/ }, ({ path }) => ({
      path: join(SDK, "node_modules", path, "lexer.js"),
    }));
  },
};

const { outputFiles, metafile } = await build({
  entryPoints: ["runner/index.ts"],
  absWorkingDir: SDK,
  write: false,
  metafile: true,
  bundle: true,
  format: "iife",
  globalName: "layer",
  target: "es2024",
  platform: "neutral",
  mainFields: ["main"],
  conditions: ["cordon-runner"],
  minifyWhitespace: true,
  minifySyntax: true,
  // With this, Undici names itself as it does inside Node.
  define: { __UNDICI_IS_NODE__: "true" },
  lineLimit: 200,
  legalComments: "none",
  plugins: [substitutes, builtIns({ ...SHARED, ...OWN })],
});

/** @param {string} name */
function noticeOf(name) {
  const folder = join(SDK, "node_modules", name);
  const files = readdirSync(folder).filter((file) => /^licen[cs]e/i.test(file));
  return [name, ...files.map((file) => readFileSync(join(folder, file), "utf8").trim())].join("\n\n");
}

const out = process.argv[2] ?? "";
const packages = new Set(Object.keys(metafile.inputs).flatMap((path) => packageOf(path) ?? []));
writeFileSync(
  join(out, "layer.js"),
  `export default (CORDON_NATIVE) => {\n${outputFiles[0]?.text}\nreturn layer;\n}\n`,
);
writeFileSync(join(out, "licenses.txt"), `${[...packages].sort().map(noticeOf).join("\n\n---\n\n")}\n`);
