/** `setTimeout` and its relatives, as globals and as `node:timers`. */

import { wrongType } from "../src/node/errors.ts";
import * as promises from "../src/node/timers-promises.ts";
import { bindToContext } from "./context.ts";
import { phases, runTask } from "./loop.ts";
import { native } from "./native.ts";

type Callback = (...args: unknown[]) => void;

/** Node takes a longer delay for 1. */
const LONGEST = 2 ** 31 - 1;

/** Each timer that is set, and when it is due. Among equals, the one that was set first comes first. */
const due = new Map<Timeout, number>();
const immediates = new Set<Immediate>();
let lastId = 0;
/** As in Node, timers that one callback sets all count from the same moment. */
let loopTime: number | undefined;

class Handle {
  #isReferenced = true;
  readonly _onTimeout: () => void;

  constructor(callback: Callback, args: unknown[]) {
    if (typeof callback !== "function") throw wrongType("callback", "of type function", callback);
    this._onTimeout = bindToContext(() => callback.apply(this, args));
  }

  ref(): this {
    this.#isReferenced = true;
    return this;
  }

  unref(): this {
    this.#isReferenced = false;
    return this;
  }

  hasRef(): boolean {
    return this.#isReferenced;
  }
}

class Immediate extends Handle {}

class Timeout extends Handle {
  readonly #id = ++lastId;
  #isCleared = false;
  readonly _idleTimeout: number;
  readonly _repeat: boolean;

  constructor(callback: Callback, delay: unknown, args: unknown[], repeats: boolean) {
    super(callback, args);
    this._idleTimeout = Number(delay) >= 1 && Number(delay) <= LONGEST ? Math.trunc(Number(delay)) : 1;
    this._repeat = repeats;
    this.refresh();
  }

  refresh(): this {
    due.delete(this);
    const now = native.monotonicMs();
    // A callback that has run for long doesn't make its timers early.
    if (loopTime === undefined || now - loopTime >= 1) loopTime = now;
    if (!this.#isCleared) due.set(this, loopTime + this._idleTimeout);
    return this;
  }

  close(): this {
    this.#isCleared = true;
    due.delete(this);
    return this;
  }

  [Symbol.toPrimitive](): number {
    return this.#id;
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

phases.timers.push({
  isAlive: () => [...due.keys()].some((timer) => timer.hasRef()),
  patience: () => (due.size > 0 ? Math.min(...due.values()) - native.monotonicMs() : undefined),
  turn() {
    if (due.size === 0) return;
    const now = native.monotonicMs();
    const ready = [...due].filter(([, time]) => time <= now).sort((a, b) => a[1] - b[1]);
    for (const [timer, time] of ready) {
      // An earlier callback may have cleared it, or set it anew.
      if (due.get(timer) !== time) continue;
      if (timer._repeat) timer.refresh();
      else due.delete(timer);
      runTask(timer._onTimeout);
    }
  },
});

phases.immediates.push({
  isAlive: () => [...immediates].some((immediate) => immediate.hasRef()),
  patience: () => (immediates.size > 0 ? 0 : undefined),
  turn() {
    for (const immediate of [...immediates]) if (immediates.delete(immediate)) runTask(immediate._onTimeout);
  },
});

function clearTimeout(timer: unknown): void {
  const isId = typeof timer === "number" || typeof timer === "string";
  const found = isId ? [...due.keys()].find((other) => Number(other) === Number(timer)) : timer;
  if (found instanceof Timeout) found.close();
}

export const timers = {
  setTimeout: (callback: Callback, delay?: number, ...args: unknown[]) =>
    new Timeout(callback, delay, args, false),
  setInterval: (callback: Callback, delay?: number, ...args: unknown[]) =>
    new Timeout(callback, delay, args, true),
  setImmediate(callback: Callback, ...args: unknown[]): Immediate {
    const immediate = new Immediate(callback, args);
    immediates.add(immediate);
    return immediate;
  },
  clearTimeout,
  clearInterval: clearTimeout,
  clearImmediate: (immediate: Immediate): void => void immediates.delete(immediate),
};

const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");
Object.assign(timers.setTimeout, { [PROMISIFIED]: promises.setTimeout });
Object.assign(timers.setImmediate, { [PROMISIFIED]: promises.setImmediate });

const enqueue = queueMicrotask;
Object.assign(globalThis, timers, {
  queueMicrotask: (callback: () => void) => enqueue(bindToContext(callback)),
});
