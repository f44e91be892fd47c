/** The smaller globals. */

import { deserialize, serialize } from "@ungap/structured-clone";

import { Buffer } from "../../src/node/buffer.ts";
import { performance } from "../builtins/perf-hooks.ts";
import { lackingObject } from "../lacking.ts";
import { defineHidden, lack } from "../native.ts";
import { surface } from "../surface.ts";

function structuredClone(value: unknown, options?: { transfer?: unknown[] }): unknown {
  if (options?.transfer?.length) lack("used `structuredClone` to transfer something");
  return deserialize(serialize(value));
}

/** Undici compiles its HTTP parser as it loads, and uses it only on a connection of its own. */
const instance = {
  get exports() {
    return lack("ran WebAssembly of its own");
  },
};

const WebAssembly = lackingObject("WebAssembly", {
  compile: async () => ({}),
  instantiate: async (source: unknown) =>
    source instanceof ArrayBuffer || ArrayBuffer.isView(source) ? { module: {}, instance } : instance,
});

const navigator = {
  userAgent: `Node.js/${parseInt(surface.version)}`,
  platform: "linux",
  language: "en-US",
  languages: ["en-US"],
  hardwareConcurrency: 1,
};

defineHidden(globalThis, { Buffer, structuredClone, WebAssembly, navigator, performance });
