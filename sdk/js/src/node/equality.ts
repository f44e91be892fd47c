/** `util.isDeepStrictEqual`. */

import { isAnyArrayBuffer, isBoxedPrimitive } from "./util-types.ts";

export function isDeepStrictEqual(a: unknown, b: unknown): boolean {
  return areEqual(a, b, []);
}

/** `open` holds the pairs that are being compared, which ends a walk through a cycle. */
function areEqual(a: unknown, b: unknown, open: [object, object][]): boolean {
  if (Object.is(a, b)) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  if (Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)) return false;
  if (open.some(([first, second]) => first === a && second === b)) return true;
  const equal = (x: unknown, y: unknown) => areEqual(x, y, [...open, [a, b]]);

  if (a instanceof Map || a instanceof Set) {
    const unmatched = [...(b as Iterable<unknown>)];
    for (const entry of a) {
      const match = unmatched.findIndex((other) => equal(entry, other));
      if (match < 0) return false;
      unmatched.splice(match, 1);
    }
    if (unmatched.length > 0) return false;
  } else if (a instanceof WeakMap || a instanceof WeakSet || !equal(contentOf(a), contentOf(b))) {
    return false;
  }
  const keys = keysOf(a);
  const isAlike = (key: PropertyKey) =>
    Object.hasOwn(b, key) && equal(Reflect.get(a, key), Reflect.get(b, key));
  return keys.length === keysOf(b).length && keys.every(isAlike);
}

/** What an object holds besides its properties. */
function contentOf(value: object): unknown {
  if (Array.isArray(value)) return value.length;
  if (value instanceof Date || isBoxedPrimitive(value)) return value.valueOf();
  if (value instanceof RegExp || value instanceof URL) return String(value);
  if (value instanceof Error) return [value.name, value.message, value.cause];
  if (value instanceof DataView) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return isAnyArrayBuffer(value) ? new Uint8Array(value as ArrayBuffer) : undefined;
}

function keysOf(value: object): PropertyKey[] {
  return Reflect.ownKeys(value).filter((key) => Object.prototype.propertyIsEnumerable.call(value, key));
}
