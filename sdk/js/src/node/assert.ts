/** `node:assert`, as far as programs use it outside their tests. */

import { isDeepStrictEqual } from "./equality.ts";

type Message = string | Error | undefined;

interface Failure {
  message?: string;
  actual?: unknown;
  expected?: unknown;
  operator?: string;
}

export class AssertionError extends Error {
  constructor({ message, actual, expected, operator }: Failure) {
    super(message ?? `Expected ${String(actual)} ${operator} ${String(expected)}`);
    const generatedMessage = message === undefined;
    Object.assign(this, { generatedMessage, code: "ERR_ASSERTION", actual, expected, operator });
  }
}
AssertionError.prototype.name = "AssertionError";

function comparing(operator: string, holds: (actual: unknown, expected: unknown) => boolean) {
  return (actual: unknown, expected: unknown, message?: Message): void => {
    if (holds(actual, expected)) return;
    throw message instanceof Error ? message : new AssertionError({ message, actual, expected, operator });
  };
}

const looselyEqual = (a: unknown, b: unknown) => a == b || Object.is(a, b);

export const equal = comparing("==", looselyEqual);
export const notEqual = comparing("!=", (a, b) => !looselyEqual(a, b));
export const strictEqual = comparing("strictEqual", Object.is);
export const notStrictEqual = comparing("notStrictEqual", (a, b) => !Object.is(a, b));
export const deepStrictEqual = comparing("deepStrictEqual", isDeepStrictEqual);
export const notDeepStrictEqual = comparing("notDeepStrictEqual", (a, b) => !isDeepStrictEqual(a, b));
export const match = comparing("match", (text, pattern) => (pattern as RegExp).test(text as string));

export function ok(value: unknown, message?: Message): asserts value {
  if (!value) equal(value, true, message ?? "The expression evaluated to a falsy value");
}

export function fail(message: Message = "Failed"): never {
  throw message instanceof Error ? message : new AssertionError({ message, operator: "fail" });
}

export function ifError(value: unknown): void {
  if (value != null) fail(`ifError got unwanted exception: ${(value as Error).message ?? value}`);
}

const both = {
  AssertionError,
  ok,
  fail,
  ifError,
  match,
  strictEqual,
  notStrictEqual,
  deepStrictEqual,
  notDeepStrictEqual,
};

export const strict = Object.assign(ok.bind(undefined), both, {
  equal: strictEqual,
  notEqual: notStrictEqual,
  deepEqual: deepStrictEqual,
  notDeepEqual: notDeepStrictEqual,
});

export default Object.assign(ok, both, { equal, notEqual, strict });
