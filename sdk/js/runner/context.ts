/** The asynchronous context: the stores of `AsyncLocalStorage`, which follow a callback from where it was registered. */

import { native } from "./native.ts";

export type Context = ReadonlyMap<object, unknown> | undefined;

let current: Context;

export function currentContext(): Context {
  return current;
}

/** It holds until the running callback ends. */
export function enterContext(context: Context): void {
  if (context !== current) native.setHasContext(context !== undefined);
  current = context;
}

export function runInContext<R>(context: Context, callback: () => R): R {
  const before = current;
  enterContext(context);
  try {
    return callback();
  } finally {
    enterContext(before);
  }
}

/** For a callback that the event loop will call, which has no context itself. */
export function bindToContext<A extends unknown[], R>(callback: (...args: A) => R): (...args: A) => R {
  const context = current;
  return context ? (...args) => runInContext(context, () => callback(...args)) : callback;
}
