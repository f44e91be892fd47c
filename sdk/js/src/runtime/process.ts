/** `process`, as a global and as `node:process`. */

import { getEnvironment, initialCwd } from "wasi:cli/environment@0.2.0";

import * as log from "../capabilities/log.ts";
import { isBuilding, refuseAuthor } from "./phase.ts";

const variables: Record<string, string | undefined> = {};
let hasVariables = false;
let folder: string | undefined;

function loaded(): typeof variables {
  if (isBuilding()) {
    refuseAuthor("`process.env`");
  } else if (!hasVariables) {
    hasVariables = true;
    Object.assign(variables, Object.fromEntries(getEnvironment()));
  }
  return variables;
}

export const env = new Proxy(variables, {
  get: (_, name) => Reflect.get(loaded(), name),
  has: (_, name) => name in loaded(),
  ownKeys: () => Reflect.ownKeys(loaded()),
  getOwnPropertyDescriptor: (_, name) => Reflect.getOwnPropertyDescriptor(loaded(), name),
  deleteProperty: (_, name) => Reflect.deleteProperty(loaded(), name),
});

/** The project, or `/` if nothing in it was granted. */
export function cwd(): string {
  if (!isBuilding()) return (folder ??= initialCwd() ?? "/");
  refuseAuthor("the working folder");
  return "/";
}

export function exit(code = 0): never {
  throw new Error(`process.exit(${code}) was called: return a result or throw an error instead`);
}

export function nextTick<A extends unknown[]>(callback: (...args: A) => void, ...args: A): void {
  queueMicrotask(() => callback(...args));
}

function stream(print: (text: string) => void) {
  const write = (chunk: string | Uint8Array) => {
    print(typeof chunk === "string" ? chunk : new TextDecoder().decode(chunk));
    return true;
  };
  return { isTTY: false, write };
}

export const stdout = stream(log.info);
export const stderr = stream(log.error);
export const argv: string[] = [];
export const platform = "wasi";
export const version = "";
export const versions = {};

export default { env, cwd, exit, nextTick, stdout, stderr, argv, platform, version, versions };
