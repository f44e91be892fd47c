/**
 * A server's arguments, variables and folder. A run ahead may look at those that it is given, and the host then uses its
 * heap only for a run in which they are the same. Asking for one that it was not given ends it.
 */

import { native } from "./native.ts";

export const NODE = "/usr/bin/node";

export const reliance = { command: false, directory: false };

const variables: Record<string, string> = {};
const words: string[] = [];
let directory = "/";
let hasVariableNames = false;
let hasCommand = false;
let isAhead = true;

/** The program and the entry are the same in every run. */
function noteUseOfArguments(key?: string | symbol): void {
  if (!hasCommand) native.requireRun();
  if (isAhead && key !== "0" && key !== "1") reliance.command = true;
}

export const argv = new Proxy(words, {
  get: (target, key) => (noteUseOfArguments(key), Reflect.get(target, key)),
  set: (target, key, value) => (noteUseOfArguments(), Reflect.set(target, key, value)),
  has: (target, key) => (noteUseOfArguments(key), key in target),
  ownKeys: (target) => (noteUseOfArguments(), Reflect.ownKeys(target)),
});

export const env = new Proxy(variables, {
  set: (target, name, value) => setVariable(target, name, `${value}`),
});

function setVariable(target: object, name: string | symbol, value: string): boolean {
  return Reflect.defineProperty(target, name, {
    value,
    writable: true,
    enumerable: true,
    configurable: true,
  });
}

export function cwd(): string {
  if (isAhead) reliance.directory = true;
  return directory;
}

export function setDirectory(path: string): void {
  cwd();
  directory = path;
}

function take(command: string[], folder: string): void {
  if (!reliance.command) words.splice(0, words.length, NODE, ...command.slice(1));
  if (!reliance.directory) directory = folder;
}

export function surroundRunAhead(
  command: string[] | undefined,
  folder: string,
  given: [string, string?][],
): void {
  take(command ?? [], folder);
  hasCommand = command !== undefined;
  hasVariableNames = true;
  for (const [name, value] of given) {
    if (value !== undefined) setVariable(variables, name, value);
    else
      Object.defineProperty(variables, name, {
        get: native.requireRun,
        enumerable: true,
        configurable: true,
      });
  }
}

export function surroundRun(command: string[], folder: string, given: [string, string][]): void {
  take(command, folder);
  isAhead = false;
  for (const [name, value] of given) {
    // The run ahead may have had it already, set it or deleted it.
    if (!hasVariableNames || Object.getOwnPropertyDescriptor(variables, name)?.get)
      setVariable(variables, name, value);
  }
}
