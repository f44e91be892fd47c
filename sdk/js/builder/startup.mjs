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
 * @param {import("./bundle.mjs").Bundle["lines"]} lines
 */
export function explainStartup(printed, { root, entry }, lines) {
  const report = /cordon-failure:([^;\s]*);/.exec(printed)?.[1];
  if (!report) return explainUnreported(printed, entry, lines);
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
 * For what the SDK can't catch, such as a syntax error that only the engine sees.
 * @param {string} printed
 * @param {string} entry
 * @param {import("./bundle.mjs").Bundle["lines"]} lines
 */
function explainUnreported(printed, entry, { files, rows }) {
  const [, row, message] = /^bundle\.js:(\d+):\d+ (.*)/m.exec(printed) ?? [];
  if (message) {
    const [, file, line] = JSON.parse(rows[Number(row) - 1] ?? "[]")[0] ?? [];
    return `${files[file] || entry}:${line || 1}: ${message}`;
  }
  if (printed.startsWith("Unable to extract expected exports")) {
    return `${entry}:1: a top-level \`await\` never ended\n  move it into \`execute\` or \`handle\``;
  }
  return `ComponentizeJS failed: ${printed.split("\n").filter(Boolean).slice(0, 6).join("\n  ")}`;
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
