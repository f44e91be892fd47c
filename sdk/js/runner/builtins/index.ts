/** Node's built-in modules, each with what the layer has of it, and stand-ins for the rest. */

import assert, { strict } from "../../src/node/assert.ts";
import buffer from "../../src/node/buffer.ts";
import events from "../../src/node/events.ts";
import { FileHandle } from "../../src/node/fs/handles.ts";
import * as fs from "../../src/node/fs/index.ts";
import path from "../../src/node/path.ts";
import querystring from "../../src/node/querystring.ts";
import readline from "../../src/node/readline.ts";
import consumers from "../../src/node/stream-consumers.ts";
import stream from "../../src/node/stream.ts";
import stringDecoder from "../../src/node/string-decoder.ts";
import timersPromises from "../../src/node/timers-promises.ts";
import url from "../../src/node/url.ts";
import * as util from "../../src/node/util.ts";
import http, { https } from "../http/index.ts";
import { ClientRequest } from "../http/request.ts";
import { complete, completeClass, lackingObject } from "../lacking.ts";
import { native } from "../native.ts";
import { process } from "../process.ts";
import { surface } from "../surface.ts";
import { timers } from "../timers.ts";
import { webStreams } from "../web/streams.ts";
import asyncHooks from "./async-hooks.ts";
import crypto from "./crypto.ts";
import diagnosticsChannel from "./diagnostics-channel.ts";
import net from "./net.ts";
import perfHooks from "./perf-hooks.ts";
import workerThreads from "./worker-threads.ts";
import zlib from "./zlib.ts";

/** Packages patch built-ins, which a module's own exports don't allow. */
function copyOf(namespace: object, ...leftOut: string[]): object {
  return Object.fromEntries(
    Object.entries(namespace).filter(([key]) => key !== "default" && !leftOut.includes(key)),
  );
}

// Node's own `constants` are fuller, and `complete` adds them.
const fsPromises = copyOf(fs.promises, "constants");
const types = copyOf(util.types);

const os = {
  platform: () => process.platform,
  arch: () => process.arch,
  type: () => "Linux",
  endianness: () => "LE",
  availableParallelism: () => 1,
  homedir: () => process.env["HOME"],
  tmpdir: () => process.env["TMPDIR"]?.replace(/(.)\/$/, "$1") || "/tmp",
};

const PRESENT: Record<string, object> = {
  assert,
  "assert/strict": strict,
  async_hooks: asyncHooks,
  buffer,
  cluster: { isPrimary: true, isMaster: true, isWorker: false },
  console,
  crypto,
  diagnostics_channel: diagnosticsChannel,
  dns: { setDefaultResultOrder() {} },
  events,
  fs: { ...copyOf(fs, "constants"), promises: fsPromises },
  "fs/promises": fsPromises,
  http,
  https,
  net,
  os,
  path: Object.assign(path, { win32: lackingObject("path.win32", { sep: "\\", delimiter: ";" }) }),
  "path/posix": path,
  perf_hooks: perfHooks,
  process,
  querystring,
  readline,
  stream,
  "stream/consumers": consumers,
  "stream/promises": stream.promises,
  "stream/web": webStreams,
  string_decoder: stringDecoder,
  timers: { ...timers, promises: timersPromises },
  "timers/promises": timersPromises,
  tty: { isatty: () => false },
  url: { ...url, domainToASCII: native.domainToAscii, domainToUnicode: native.domainToUnicode },
  util: { ...copyOf(util), types },
  "util/types": types,
  worker_threads: workerThreads,
  zlib,
};

const builtIns = new Map<string, object>();

export const BUILT_IN_NAMES = Object.keys(surface.modules);

/** Gives a built-in's name without `node:`, unless Node has it only with that. */
export function builtInName(specifier: string): string | undefined {
  return [specifier, specifier.replace(/^node:/, "")].find((name) => Object.hasOwn(surface.modules, name));
}

export function provide(name: string, present: object): void {
  builtIns.set(name, complete(present, `${name.replace("node:", "")}.`, surface.modules[name] ?? {}));
}

export function builtIn(name: string): object {
  if (!builtIns.has(name)) provide(name, {});
  return builtIns.get(name) as object;
}

Object.assign(process, {
  getBuiltinModule(specifier: string): object | undefined {
    const name = builtInName(specifier);
    return name === undefined ? undefined : builtIn(name);
  },
});

for (const [name, present] of Object.entries(PRESENT)) provide(name, present);

const CLASSES: Record<string, { prototype: object } | undefined> = {
  ...{ AbortSignal, Blob, Buffer, Headers, Request, Response, URL, URLSearchParams },
  ...{
    ClientRequest,
    FileHandle,
    Dir: fs.Dir,
    IncomingMessage: http.IncomingMessage,
    Interface: readline.Interface,
  },
  ...{ Readable: stream.Readable, Writable: stream.Writable, Duplex: stream.Duplex },
};
for (const [name, methods] of Object.entries(surface.classes)) {
  const own = CLASSES[name];
  if (own) completeClass(name, own, methods);
}
