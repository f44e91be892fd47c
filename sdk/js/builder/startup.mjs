// Explains why the author's module failed to load in the engine.

import { join } from "node:path";

import { lineOf } from "./failure.mjs";
import { packageOf } from "./imports.mjs";

/**
 * What `src/runtime/start.ts` reports.
 * @typedef {{ message: string, frames: { file: string, line: number }[], exported?: string }} Failure
 */

/**
 * @param {string} printed All that the toolchain said.
 * @param {import("./project.mjs").Project} project
 */
export function explainStartup(printed, { root, entry }) {
  const report = /cordon-failure:([^;\s]*);/.exec(printed)?.[1];
  if (!report) {
    const reason = printed.split("\n")[1]?.trim();
    return (
      `${entry}:1: the top-level code didn't run to its end: ${reason}\n` +
      "  it runs at build time, so move whatever waits or does I/O into `execute` or `handle`"
    );
  }
  /** @type {Failure} */
  const { message, frames, exported } = JSON.parse(decodeURIComponent(report));
  const [top] = frames;
  const own = frames.find(({ file }) => !packageOf(file));
  const line = exported ? exportLine(join(root, entry), exported) : 1;
  const where = own ?? { file: entry, line };
  const thrownAt = top && top !== own ? `\n  thrown at ${top.file}:${top.line}` : "";
  return `${where.file}:${where.line}: ${message}${thrownAt}`;
}

/**
 * @param {string} path
 * @param {string} name
 */
function exportLine(path, name) {
  if (name === "default") return lineOf(path, /\bexport\s+default\b/, /\bas\s+default\b/, "module.exports");
  const word = `${name.replace(/\W/g, "\\$&")}(?![\\w$])`;
  return lineOf(path, new RegExp(`\\b(?:const|let|var)\\s+${word}`), new RegExp(`\\bexport\\b.*${word}`));
}
