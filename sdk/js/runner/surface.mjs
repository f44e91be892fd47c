// Records what the Node that runs it offers, so that the layer can stand in for whatever it lacks.
// Run it on Linux: node --no-deprecation runner/surface.mjs >runner/surface.json

import { builtinModules, createRequire } from "node:module";

/** Members that are plain data, and the same on every Linux machine. */
const DATA =
  /^(?:constants|codes|STATUS_CODES|METHODS|maxHeaderSize|EOL|devNull|kMaxLength|kStringMaxLength|[A-Z][A-Z0-9_]+)$/;

const require = createRequire(import.meta.url);

/**
 * @param {Record<string, unknown>} owner
 * @param {string[]} keys
 */
function describe(owner, keys) {
  const members = keys.map((key) => {
    const value = owner[key];
    if (typeof value === "function") return [key, "function"];
    return value === undefined ? [] : [key, DATA.test(key) && key !== "JSON" ? { value } : "other"];
  });
  return Object.fromEntries(members.filter((member) => member.length > 0));
}

const globals = describe(globalThis, Object.getOwnPropertyNames(globalThis));
const modules = builtinModules
  .filter((name) => !name.startsWith("_") && name !== "sys")
  .map((name) => {
    const exported = require(name);
    const keys = Object.keys(exported).filter((key) => !key.startsWith("_"));
    return `${JSON.stringify(name)}:${JSON.stringify(describe(exported, keys))}`;
  });

const handle = await require("node:fs/promises").open(import.meta.filename);
const classes = {
  ...{ AbortSignal, Blob, Buffer, Headers, Request, Response, URL, URLSearchParams },
  FileHandle: handle.constructor,
  Dir: require("node:fs").Dir,
  Interface: require("node:readline").Interface,
  ClientRequest: require("node:http").ClientRequest,
  IncomingMessage: require("node:http").IncomingMessage,
  Readable: require("node:stream").Readable,
  Writable: require("node:stream").Writable,
  Duplex: require("node:stream").Duplex,
};
await handle.close();

/**
 * Its methods, with those that it inherits.
 * @param {object | null} owner
 * @returns {string[]}
 */
function methodsOf(owner) {
  if (!owner || owner === Object.prototype || owner === Function.prototype) return [];
  const own = Object.entries(Object.getOwnPropertyDescriptors(owner));
  const methods = own.filter(([key, { value }]) => typeof value === "function" && /^[a-z]/.test(key));
  return [...new Set([...methods.map(([key]) => key), ...methodsOf(Object.getPrototypeOf(owner))])];
}

const methods = Object.entries(classes).map(
  ([name, own]) =>
    `"${name}":${JSON.stringify({ statics: methodsOf(own), methods: methodsOf(own.prototype) })}`,
);
console.log(`{"version":"${process.versions.node}",
"globals":${JSON.stringify(globals)},
"modules":{\n${modules.join(",\n")}\n},
"classes":{\n${methods.join(",\n")}\n}}`);
