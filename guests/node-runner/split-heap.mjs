// Makes the runner import its memory from a core module: node split-heap.mjs JCO COMPONENT OUT_FOLDER
//
// The engine's code is then compiled once, and each server brings only a heap, which is a module without code.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [jco = "", component = "", out = ""] = process.argv.slice(2);
const { parse, print } = await import(pathToFileURL(join(jco, "src/api.js")).href);

/** @type {string} */
let text = await print(readFileSync(component));

/**
 * Gives the first match, or all of them.
 * @param {RegExp} pattern
 * @param {string} replacement
 */
function replace(pattern, replacement) {
  const found = text.match(pattern);
  if (!found) throw new Error(`the component has nothing like ${pattern}`);
  text = text.replace(pattern, replacement);
  return found;
}

const [memory] = replace(/^ {4}\(memory .*\n/m, "");
const data = replace(/^ {4}\(data .*\n/gm, "");
replace(
  /^ {2}\(core module \$main .*\n/m,
  '(import "heap" (core module $$heap (export "memory" (memory 1))))\n$&(import "heap" "memory" (memory 1))\n',
);
replace(
  /^ {2}\(core instance \$main .*\n/m,
  '(core instance $$heap (instantiate $$heap))\n$&(with "heap" (instance $$heap))\n',
);

writeFileSync(join(out, "runner.wasm"), await parse(text));
writeFileSync(
  join(out, "blank-heap.wasm"),
  await parse(`(module ${memory} (export "memory" (memory 0)) ${data.join("")})`),
);
