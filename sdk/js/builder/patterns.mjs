// The engine has no Unicode tables, so each `\p{…}` in a regular expression is spelled out.

import { parse } from "acorn";
import rewritePattern from "regexpu-core";

const PROPERTY = /\\[pP]\{/;

/** @typedef {import("acorn").Token & { value?: unknown }} Token */

/**
 * Keeps every line where it was, so that the line table stays true.
 * @param {string} code
 */
export function expandProperties(code) {
  if (!PROPERTY.test(code)) return code;
  try {
    /** @type {Token[]} */
    const tokens = [];
    parse(code, { ecmaVersion: "latest", sourceType: "module", onToken: tokens });
    let [expanded, copied] = ["", 0];
    for (const [index, { start, end }] of tokens.entries()) {
      const replacement = replacementAt(tokens, index);
      if (replacement) [expanded, copied] = [expanded + code.slice(copied, start) + replacement, end];
    }
    return expanded + code.slice(copied);
  } catch {
    // The engine reports a bad pattern, with its line.
    return code;
  }
}

/**
 * For a literal, or for the first string in `RegExp("…", "flags")`.
 * @param {Token[]} tokens
 * @param {number} index
 */
function replacementAt(tokens, index) {
  const { type, value } = /** @type {Token} */ (tokens[index]);
  if (type.label === "regexp") {
    const { pattern, flags } = /** @type {{ pattern: string, flags: string }} */ (value);
    const expanded = expand(pattern, flags);
    return expanded && String(new RegExp(expanded, flags));
  }
  const flags = tokens[index + 2];
  const isArgument = type.label === "string" && tokens[index - 2]?.value === "RegExp";
  if (!isArgument || flags?.type !== type) return undefined;
  const expanded = expand(String(value), String(flags.value));
  return expanded && JSON.stringify(expanded);
}

/**
 * @param {string} pattern
 * @param {string} flags
 */
function expand(pattern, flags) {
  if (!PROPERTY.test(pattern) || !/[uv]/.test(flags)) return undefined;
  return rewritePattern(pattern, flags, { unicodePropertyEscapes: "transform" });
}
