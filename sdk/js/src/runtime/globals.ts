/** Adds the globals that code written for Node expects, and mends those of the engine. */

import * as log from "../capabilities/log.ts";
import { fetch } from "../http/fetch.ts";
import { Buffer } from "../node/buffer.ts";
import { guarded } from "./calls.ts";
import { isBuilding, refuseAuthor, requireCall } from "./phase.ts";
import process from "./process.ts";

export function installGlobals(): void {
  const [timeout, interval] = [timer(setTimeout), timer(setInterval)];
  const enqueue = queueMicrotask;
  Object.assign(globalThis, {
    Buffer,
    process,
    global: globalThis,
    fetch,
    setTimeout: timeout,
    setInterval: interval,
    setImmediate: (callback: () => void, ...args: unknown[]) => timeout(callback, 0, ...args),
    clearImmediate: clearTimeout,
    queueMicrotask: (callback: () => void) => enqueue(guarded(callback)),
  });
  Object.assign(console, {
    ...log,
    log: log.info,
    dir: log.info,
    table: log.info,
    trace: (...values: unknown[]) => log.debug(...values, new Error("trace")),
    assert: (holds: unknown, ...values: unknown[]) => holds || log.error("Assertion failed:", ...values),
  });
  // The engine's own never throws.
  AbortSignal.prototype.throwIfAborted = function () {
    if (this.aborted) throw this.reason;
  };
  guardSnapshot();
}

function timer(start: (callback: () => void, delay?: number, ...args: unknown[]) => unknown) {
  return (callback: () => void, delay?: number, ...args: unknown[]) => {
    requireCall("a timer");
    return start(guarded(callback), delay ?? 0, ...args);
  };
}

/** The build has no randomness and no stopwatch, and the engine crashes without a word if asked for them. */
function guardSnapshot(): void {
  // Packages make unique keys as they load, so the numbers need only differ from each other.
  let drawn = 0;
  whileBuilding(Math, "random", () => {
    refuseAuthor("`Math.random`");
    return (++drawn * Math.SQRT2) % 1;
  });
  whileBuilding(crypto, "getRandomValues", () => requireCall("`crypto.getRandomValues`"));
  whileBuilding(crypto, "randomUUID", () => requireCall("`crypto.randomUUID`"));
  whileBuilding(performance, "now", () => 0);
}

function whileBuilding<T extends object>(owner: T, method: keyof T, instead: () => unknown): void {
  const own = (owner[method] as (...args: unknown[]) => unknown).bind(owner);
  const value = (...args: unknown[]) => (isBuilding() ? instead() : own(...args));
  Object.defineProperty(owner, method, { value, writable: true, configurable: true });
}
