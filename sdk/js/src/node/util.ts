/** `node:util`. Showing values and parsing arguments are Node's own code, as two packages publish it. */

import parser from "@pkgjs/parseargs";

import { isDeepStrictEqual } from "./equality.ts";
import { wrongType } from "./errors.ts";
import { format } from "./inspect.ts";
import * as types from "./util-types.ts";

type Util = typeof import("node:util");
type AnyFunction = (this: unknown, ...args: unknown[]) => unknown;

export * from "./inspect.ts";
export const { parseArgs } = parser as Util;
export const { TextDecoder, TextEncoder } = globalThis;
export { isDeepStrictEqual, types };

const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");

export function promisify(original: AnyFunction & { [PROMISIFIED]?: AnyFunction }): AnyFunction {
  if (typeof original !== "function") throw wrongType("original", "of type function", original);
  if (original[PROMISIFIED]) return original[PROMISIFIED];
  const promised: AnyFunction = function (...args) {
    return new Promise((resolve, reject) => {
      original.call(this, ...args, (error: unknown, value: unknown) =>
        error ? reject(error) : resolve(value),
      );
    });
  };
  return Object.defineProperty(promised, PROMISIFIED, { value: promised });
}
promisify.custom = PROMISIFIED;

export function callbackify(original: AnyFunction): AnyFunction {
  return function (...args) {
    const callback = (args.pop() as AnyFunction).bind(this);
    (original.apply(this, args) as Promise<unknown>).then(
      (value) => process.nextTick(callback, null, value),
      (reason) => process.nextTick(callback, reason || new Error("Promise was rejected with falsy value")),
    );
  };
}

export function inherits(child: { prototype: object }, parent: { prototype: object }): void {
  Object.defineProperty(child, "super_", { value: parent, writable: true, configurable: true });
  Object.setPrototypeOf(child.prototype, parent.prototype);
}

/** Node would also print a warning, once. */
export function deprecate<F>(original: F): F {
  return original;
}

export function debuglog(section: string): ((...values: unknown[]) => void) & { enabled: boolean } {
  const isEnabled = () =>
    (process.env.NODE_DEBUG ?? "").toUpperCase().split(",").includes(section.toUpperCase());
  const log = (...values: unknown[]) => {
    if (isEnabled()) console.error("%s %d: %s", section.toUpperCase(), process.pid, format(...values));
  };
  return Object.defineProperty(log, "enabled", { get: isEnabled }) as typeof log & { enabled: boolean };
}

export const debug = debuglog;
export const { isArray } = Array;
export const toUSVString = (value: unknown): string => `${value}`.toWellFormed();
export const _extend = Object.assign;

export * as default from "./util.ts";
