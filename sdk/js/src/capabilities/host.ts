import { requireCall } from "../runtime/phase.ts";

/**
 * The WIT error inside what a binding threw. Anything else is thrown on.
 * The bindings have their own globals, so their errors, arrays and bytes fail `instanceof`.
 */
export function payloadOf(thrown: unknown): unknown {
  if (typeof thrown === "object" && thrown !== null && "payload" in thrown) return thrown.payload;
  throw thrown;
}

/** A case of a WIT `variant`, as the interfaces' errors are. */
export type Case<Tag = string> = { tag: Tag; val: string };

/** Calls the host, and throws what `explain` makes of its error. */
export function callHost<T, E = string>(
  what: string,
  call: () => T,
  explain: (error: E) => Error = (error) => new Error(String(error)),
): T {
  requireCall(what);
  try {
    return call();
  } catch (thrown) {
    throw explain(payloadOf(thrown) as E);
  }
}

/** The bindings crash on a value of another type, and plain JavaScript can pass any. */
export function text(value: unknown, what: string): string {
  if (typeof value !== "string") throw new TypeError(`${what} must be a string, not ${typeof value}`);
  return value;
}

export function optionalText(value: unknown, what: string): string | undefined {
  return value == null ? undefined : text(value, what);
}

/** A text or a list in their place would be taken for no options. */
export function requireOptions(value: unknown, usage: string): void {
  if (typeof value !== "object" || value === null || Array.isArray(value)) throw new TypeError(usage);
}
