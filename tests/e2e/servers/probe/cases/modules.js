import { readFileSync, realpathSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import common, { defined, named } from "../fixtures/common.cjs";
import { count, raise } from "../fixtures/module.js";
import { named as passedOn } from "../fixtures/passed-on.cjs";
import description from "../package.json" with { type: "json" };

const require = createRequire(import.meta.url);
const codeOf = (promise) => promise.catch((error) => error.code);

export const commonJs = () => [
  named,
  defined,
  passedOn,
  common.place,
  common === require("../fixtures/common.cjs"),
];
export const liveBindings = () => [count, raise(), count];
export const cycle = () => globalThis.order;
export const ownPackage = () => [
  description.name,
  require("../package.json").version,
  JSON.parse(readFileSync(join(dirname(fileURLToPath(import.meta.url)), "../package.json"))).type,
  import.meta.dirname === dirname(import.meta.filename),
];
export const isEntry = () =>
  pathToFileURL(realpathSync(process.argv[1])).href === import.meta.resolve("../index.js");
export const maps = async () => [
  (await import("#own/common")).named,
  (await import("node-probe/self")).default,
  require("node-probe/self").named,
  await codeOf(import("node-probe/other")),
];
export const missing = async () => [
  await codeOf(import("no-such-package")),
  await codeOf(import("../fixtures/module")),
  await codeOf((async () => require("./nothing"))()),
];
export const throwing = () => import("../fixtures/throws.js");
export const waiting = async () => (await import("../fixtures/waits.js")).value;
export const requiredModule = () => ({ ...require("../fixtures/module.js"), raise: undefined }).default;
export const builtIns = () => [
  require("fs") === require("node:fs"),
  isBuiltin("test"),
  isBuiltin("node:test"),
];
