/** A private, durable store. Needs the `kv` capability. A change is on disk when its function returns. */

import * as store from "cordon:ext/kv@0.1.1";

import type { Json } from "../schema.ts";
import { callHost, type Case, text } from "./host.ts";

type Value = string | Uint8Array;

function explain({ tag, val }: Case): Error {
  // Cordon adds the line that mends these two to the result.
  if (tag === "denied") return new Error("the key-value store was not granted");
  return new Error(tag === "full" ? "the key-value store is full" : val);
}

function call<T>(key: string, operation: (key: string) => T): T {
  return callHost("`kv`", () => operation(text(key, "a key")), explain);
}

function encode(value: Value): Uint8Array {
  if (typeof value === "string") return new TextEncoder().encode(value);
  if (value instanceof Uint8Array) return value;
  throw new TypeError("a value must be a string or a Uint8Array: use JSON.stringify, or kv.update");
}

export function get(key: string): string | undefined {
  const bytes = getBytes(key);
  return bytes && new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
}

export function getBytes(key: string): Uint8Array | undefined {
  const bytes = call(key, store.get);
  return bytes && new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function set(key: string, value: Value): void {
  call(key, () => store.set(key, encode(value)));
}

function remove(key: string): void {
  call(key, store.delete);
}
export { remove as delete };

/** The keys that start with `prefix`, in byte order. */
export function keys(prefix = ""): string[] {
  return [...call(prefix, store.keys)];
}

/** Stores `value` only if the key still holds `expected`, and says whether it did. `undefined` is absent. */
export function swap(key: string, expected: Value | undefined, value: Value | undefined): boolean {
  const [before, after] = [expected, value].map((given) => (given == null ? undefined : encode(given)));
  return call(key, () => store.swap(key, before, after));
}

/**
 * Changes a value that is stored as JSON, and gives the new one. No other call's change is lost, since
 * `change` runs again if one came between. If it returns `undefined`, the key is deleted.
 */
export function update<T = Json>(key: string, change: (old: T | undefined) => T): T {
  for (;;) {
    const old = get(key);
    const changed = change(old === undefined ? undefined : (JSON.parse(old) as T));
    if (changed instanceof Promise) throw new TypeError("the function given to kv.update can't be async");
    if (swap(key, old, JSON.stringify(changed))) return changed;
  }
}
