/** The system calls of `guests/node-runner`. One that fails throws WASI's name for the error. */

import type { Files } from "../src/node/system.ts";

export type UrlPart =
  "protocol" | "username" | "password" | "host" | "hostname" | "port" | "pathname" | "search" | "hash";
export type UrlParts = Record<UrlPart | "href" | "origin", string>;
export type HeaderList = [name: string, value: string][];

export interface Outgoing {
  method: string;
  protocol: string;
  host: string;
  path: string;
  headers: HeaderList;
  body: Uint8Array | undefined;
}

export interface Head {
  status: number;
  headers: HeaderList;
}

interface Native {
  /** Ends the run, and tells the host why. No server can catch it. `what` completes "it …". */
  lack(what: string): never;
  /** Ends a run ahead. At any other time it does nothing. */
  requireRun(): void;
  finishStep(): void;

  compile(script: string, filename: string): unknown;
  declareModule(url: string): void;
  evaluateModule(url: string): { promise: Promise<void>; namespace?: Record<string, unknown> };
  runJobs(): void;
  /** While there is one, the engine has each promise's reaction bound to it. */
  setHasContext(hasContext: boolean): void;
  isProxy(value: unknown): boolean;

  files: Files;
  /** Gives no bytes while there are none, and nothing at the end. */
  readInput(): Uint8Array | undefined;
  print(descriptor: 1 | 2, bytes: Uint8Array): void;
  exit(code: number): never;
  wait(milliseconds: number | undefined, wantsInput: boolean): void;
  monotonicMs(): number;
  randomBytes(length: number): Uint8Array<ArrayBuffer>;

  startExchange(outgoing: Outgoing): number;
  advanceExchange(id: number): Head | Uint8Array | null | undefined;
  endExchange(id: number): void;

  encodeUtf8(text: string): Uint8Array<ArrayBuffer>;
  decodeUtf8(bytes: Uint8Array): string;
  isUtf8(bytes: Uint8Array): boolean;
  digest(algorithm: string, bytes: Uint8Array): Uint8Array<ArrayBuffer> | undefined;
  transcode(codec: string, bytes: Uint8Array, level: number): Uint8Array;

  parseUrl(text: string, base: string | undefined): UrlParts | undefined;
  changeUrl(href: string, part: UrlPart, value: string): UrlParts | undefined;
  domainToAscii(domain: string): string;
  domainToUnicode(domain: string): string;
}

/** `build.mjs` wraps the layer in a function with this parameter. */
declare const CORDON_NATIVE: Native;

export const native = CORDON_NATIVE;
export const lack: Native["lack"] = native.lack;

/** As Node's own globals, they can be replaced and are not enumerable. */
export function defineHidden(owner: object, values: Record<PropertyKey, unknown>): void {
  for (const key of Reflect.ownKeys(values)) {
    Object.defineProperty(owner, key, {
      value: values[key],
      writable: true,
      configurable: true,
      enumerable: false,
    });
  }
}

/** Makes classes global under these names, and has `Object.prototype.toString` name their instances. */
export function defineClasses(classes: Record<string, { prototype: object }>): void {
  defineHidden(globalThis, classes);
  for (const [name, { prototype }] of Object.entries(classes))
    defineHidden(prototype, { [Symbol.toStringTag]: name });
}
