/** The asynchronous forms of `node:fs`. An operation is done at once, and its result is given in a later turn. */

import { later } from "#system";

import { abortError, wrongType } from "../errors.ts";

export type Callback<R> = (error: unknown, result?: R) => void;

function perform<A extends unknown[], R>(operation: (...args: A) => R, args: A, callback: Callback<R>): void {
  try {
    const signal = (args.at(-1) as { signal?: AbortSignal } | undefined)?.signal;
    if (signal?.aborted) throw abortError(signal);
    const result = operation(...args);
    later(() => callback(null, result));
  } catch (error) {
    later(() => callback(error));
  }
}

export function promised<A extends unknown[], R>(operation: (...args: A) => R): (...args: A) => Promise<R> {
  return (...args) =>
    new Promise((resolve, reject) => {
      perform(operation, args, (error, result) => (error ? reject(error) : resolve(result as R)));
    });
}

export function withCallback<A extends unknown[], R>(operation: (...args: A) => R) {
  return (...args: [...A, Callback<R>]): void => {
    const callback = args.pop();
    if (typeof callback !== "function") throw wrongType("cb", "of type function", callback);
    perform(operation, args as unknown[] as A, callback as Callback<R>);
  };
}
