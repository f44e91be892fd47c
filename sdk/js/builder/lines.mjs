// Shrinks a source map to the table that `src/runtime/stack.ts` reads, one row at a time.

import { relative, resolve } from "node:path";

import { decode } from "@jridgewell/sourcemap-codec";

import { SDK } from "./imports.mjs";

/**
 * @param {{ sources: string[], mappings: string }} map Its sources are relative to `root`.
 * @param {string} root
 */
export function lineTable({ sources, mappings }, root) {
  const files = sources.map((source) => shownName(source, root));
  const rows = decode(mappings).map((segments) => {
    /** @type {number[][]} */
    const spans = [];
    for (const [column, source = -1, line = 0] of segments) {
      const span = files[source] ? [column, source, line + 1] : [column, -1, 0];
      const last = spans.at(-1);
      if (!last || last[1] !== span[1] || last[2] !== span[2]) spans.push(span);
    }
    return JSON.stringify(spans);
  });
  return { files, rows };
}

/**
 * Empty for what is not the author's concern.
 * @param {string} source
 * @param {string} root
 */
function shownName(source, root) {
  const path = resolve(root, decodeURIComponent(source));
  if (path.startsWith(SDK) || path.endsWith("<stdin>")) return "";
  return relative(root, path).replace(/^.*\/node_modules\//, "node_modules/");
}
