// Turns esbuild's errors into ones that start at the author's line and end with a remedy.

import { isBuiltin } from "node:module";
import { relative } from "node:path";

import { lineOf } from "./failure.mjs";
import { BUILT_INS, NATIVE, packageOf } from "./imports.mjs";

const MAX_SHOWN = 5;

/** What to use in the place of a built-in. */
const INSTEAD = new Map([
  ["child_process", "an extension can't start programs, so do the work in JavaScript, or write a skill"],
  ["crypto", "use the global `crypto`, or a pure package such as @noble/hashes"],
  ["http", "use `fetch`"],
  ["https", "use `fetch`"],
  ["net", "use `fetch`"],
  ["timers", "use the global setTimeout"],
  ["zlib", "use the global CompressionStream and DecompressionStream"],
]);

/**
 * @param {import("esbuild").Message[]} errors
 * @param {import("./project.mjs").Project} project
 * @param {import("./imports.mjs").Import[]} imports
 */
export function explain(errors, project, imports) {
  // One message for each import of the author's. That a package is native explains its other faults.
  const messages = new Map();
  const nativeFirst = errors.toSorted((a, b) => Number(b.text === NATIVE) - Number(a.text === NATIVE));
  for (const { text, location } of nativeFirst) {
    const place = location?.file && location.file !== "<stdin>" ? location : { file: project.entry, line: 1 };
    const where = `${place.file}:${place.line}`;
    const [cause, remedy] = diagnose(text);
    const origin = originOf(place.file, project.root, imports);
    const lines = origin
      ? [
          `${origin.where}: the package \`${origin.name}\` can't run in an extension`,
          `${where}: ${cause}`,
          "use a package that is pure JavaScript and made for browsers or edge runtimes",
        ]
      : [`${where}: ${cause}`, remedy];
    const key = origin?.where ?? where;
    if (!messages.has(key)) messages.set(key, lines.filter(Boolean).join("\n  "));
  }
  const shown = [...messages.values()].slice(0, MAX_SHOWN);
  if (messages.size > MAX_SHOWN) shown.push(`and ${messages.size - MAX_SHOWN} more`);
  return shown.join("\n");
}

/**
 * @param {string} text
 * @returns {[cause: string, remedy?: string]}
 */
function diagnose(text) {
  if (text === NATIVE) {
    return ["this loads a native addon, which can't run in WebAssembly", "use pure JavaScript instead"];
  }
  const [, file, name] = /^No matching export in ".*\b(src\/[^"]*\.ts)" for import "(.*)"/.exec(text) ?? [];
  const builtIn = Object.entries(BUILT_INS).find(([, own]) => own === file)?.[0];
  if (builtIn || file === "src/index.ts") {
    const shown = builtIn ? `node:${builtIn}` : "@cordon/sdk";
    return [`Cordon's ${shown} has no \`${name}\``, "docs/sdk/javascript.md lists what it has"];
  }
  const specifier = /^Could not resolve "(.*)"/.exec(text)?.[1];
  if (!specifier) return [text];
  if (isBuiltin(specifier) || /^(?:node|bun):/.test(specifier)) {
    const instead = INSTEAD.get(specifier.replace(/^node:|\/.*/g, ""));
    return [
      `\`${specifier}\` is a built-in that extensions don't have, since they don't run in Node`,
      instead ?? `use a pure package, or these built-ins: ${Object.keys(BUILT_INS).join(", ")}`,
    ];
  }
  const wanted = /^[./#]/.test(specifier) ? undefined : packageOf(`node_modules/${specifier}`);
  return [`can't find \`${specifier}\``, wanted ? `add it with: npm install ${wanted}` : "check the path"];
}

/**
 * The author's import that led to a file in a package.
 * @param {string} file
 * @param {string} root
 * @param {import("./imports.mjs").Import[]} imports
 */
function originOf(file, root, imports) {
  const names = new Set([packageOf(file)]);
  for (const name of names) {
    for (const { importer, specifier } of imports) {
      if (!name || packageOf(`node_modules/${specifier}`) !== name) continue;
      const path = relative(root, importer);
      if (!packageOf(path)) {
        return { name, where: `${path}:${lineOf(importer, `"${specifier}"`, `'${specifier}'`)}` };
      }
      names.add(packageOf(path));
    }
  }
  return undefined;
}
