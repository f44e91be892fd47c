/**
 * Stand-ins for what Node has and the layer lacks. A server may import one and pass it around, since many packages do so
 * for a path that they never take. Using one ends the run with its name.
 */

import { defineHidden, lack } from "./native.ts";

/** How `surface.json` records a member: by its kind, or with its value if that is plain data. */
export type Member = "function" | "other" | { value: unknown };

export type Methods = Record<"statics" | "methods", string[]>;

export function lackingFunction(name: string): (...args: unknown[]) => never {
  // Unlike an arrow function, it can be extended.
  const standIn = function () {
    return lack(`used \`${name}\``);
  };
  return Object.defineProperty(standIn, "name", { value: name.slice(name.lastIndexOf(".") + 1) });
}

/** Every member that `present` lacks is taken for a method. */
export function lackingObject<T extends object>(name: string, present = {} as T): T {
  const isProbe = (key: string | symbol) =>
    typeof key === "symbol"
      ? key !== Symbol.iterator && key !== Symbol.toPrimitive
      : /^(?:then|__esModule)$/.test(key);
  return new Proxy(present, {
    get: (target, key) =>
      key in target || isProbe(key) ? Reflect.get(target, key) : lackingFunction(`${name}.${String(key)}`),
    ownKeys: (target) =>
      Reflect.ownKeys(target).length > 0 ? Reflect.ownKeys(target) : lack(`used \`${name}\``),
  });
}

/** Gives `owner` each of Node's members that it doesn't have. */
export function complete<T extends object>(owner: T, prefix: string, members: Record<string, Member>): T {
  for (const [key, member] of Object.entries(members)) {
    if (key in owner) continue;
    const value =
      typeof member === "object"
        ? member.value
        : member === "function"
          ? lackingFunction(prefix + key)
          : lackingObject(prefix + key);
    Object.defineProperty(owner, key, {
      value,
      writable: true,
      configurable: true,
      enumerable: owner !== globalThis,
    });
  }
  return owner;
}

/** Gives a class each of the methods that Node's has and it doesn't. */
export function completeClass(name: string, own: { prototype: object }, { statics, methods }: Methods): void {
  const add = (owner: object, keys: string[]) => {
    for (const key of keys)
      if (!(key in owner)) defineHidden(owner, { [key]: lackingFunction(`${name}.${key}`) });
  };
  add(own, statics);
  add(own.prototype, methods);
}
