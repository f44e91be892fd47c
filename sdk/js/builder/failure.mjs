import { readFileSync } from "node:fs";

/** A failure whose message is all that the author needs. */
export class BuildError extends Error {}

/**
 * The number of the line on which the first pattern that matches does so, or else 1.
 * @param {string} path
 * @param {...(string | RegExp)} patterns
 */
export function lineOf(path, ...patterns) {
  const text = readFileSync(path, "utf8");
  const find = (/** @type {string | RegExp} */ pattern) =>
    typeof pattern === "string" ? text.indexOf(pattern) : text.search(pattern);
  const offset = patterns.map(find).find((offset) => offset >= 0) ?? 0;
  return text.slice(0, offset).split("\n").length;
}
