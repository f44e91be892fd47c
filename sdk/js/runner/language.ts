/** What V8 adds to the language, and what it leaves to its host. */

import { later } from "./loop.ts";
import { defineHidden, native } from "./native.ts";

const RANDOM_BYTES_AT_ONCE = 2048;

// The engine's own generator was seeded in the saved heap, so every run would draw the same numbers.
let pool = new Uint32Array(0);
let drawn = 0;
defineHidden(Math, {
  random(): number {
    if (drawn === pool.length) {
      pool = new Uint32Array(native.randomBytes(RANDOM_BYTES_AT_ONCE).buffer);
      drawn = 0;
    }
    return ((pool[drawn++] as number) * 2 ** 21 + ((pool[drawn++] as number) >>> 11)) / 2 ** 53;
  },
});

// The engine frees an object with its last reference. The language promises more: a weak one holds until the job's end.
const keptAlive: WeakKey[] = [];

function keepAlive<T extends WeakKey | undefined>(target: T): T {
  if (target !== undefined && keptAlive.push(target) === 1) later(() => keptAlive.splice(0));
  return target;
}

class WeakRef<T extends WeakKey> extends globalThis.WeakRef<T> {
  constructor(target: T) {
    super(keepAlive(target));
  }

  override deref(): T | undefined {
    return keepAlive(super.deref());
  }
}

/** It never calls back, which the language allows. The engine's own does so at once, and no package expects that. */
class FinalizationRegistry {
  register(): void {}

  unregister(): boolean {
    return true;
  }
}

defineHidden(globalThis, { FinalizationRegistry, WeakRef });

Error.prepareStackTrace = (_, sites) => sites;
const [site] = new Error().stack as unknown as NodeJS.CallSite[];

defineHidden(Object.getPrototypeOf(site), {
  getThis: () => undefined,
  getTypeName: () => null,
  getMethodName: () => null,
  getEvalOrigin: () => undefined,
  isEval: () => false,
  isAsync: () => false,
  isPromiseAll: () => false,
  isToplevel: () => true,
  getScriptNameOrSourceURL(this: NodeJS.CallSite) {
    return this.getFileName();
  },
  toString(this: NodeJS.CallSite): string {
    const file = this.getFileName();
    const place = file ? `${file}:${this.getLineNumber()}:${this.getColumnNumber()}` : "<anonymous>";
    return this.getFunctionName() ? `${this.getFunctionName()} (${place})` : place;
  },
});

// The engine's stack has no first line with the message.
Error.prepareStackTrace = (error, sites) =>
  [Error.prototype.toString.call(error), ...sites].join("\n    at ");
