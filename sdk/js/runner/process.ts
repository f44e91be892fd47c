/** `process`, as a global and as `node:process`. Its streams are in `stdio.ts`. */

import { EventEmitter } from "../src/node/events.ts";
import { attempt } from "../src/node/errors.ts";
import { complete, lackingObject } from "./lacking.ts";
import { failures, guard, nextTick } from "./loop.ts";
import { defineHidden, native } from "./native.ts";
import { surface } from "./surface.ts";
import { argv, cwd, env, NODE, setDirectory } from "./surroundings.ts";

/** Node's code for an exception in an `uncaughtException` listener. */
const FAILED_HANDLER = 7;

let startedAt: number | undefined;
let isExiting = false;

export function markStart(): void {
  startedAt = native.monotonicMs();
}

export function uptimeMs(): number {
  return native.monotonicMs() - (startedAt ?? 0);
}

function hrtime([seconds, nanoseconds] = [0, 0]): [number, number] {
  const elapsed = Math.round(native.monotonicMs() * 1e6) - seconds * 1e9 - nanoseconds;
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}
hrtime.bigint = (): bigint => BigInt(Math.round(native.monotonicMs() * 1e6));

function exit(code?: number | string): never {
  native.requireRun();
  if (code != null) process.exitCode = code;
  if (!isExiting) {
    isExiting = true;
    guard(() => process.emit("exit", Number(process.exitCode ?? 0)));
  }
  return native.exit(Number(process.exitCode ?? 0) & 0xff);
}

function emitWarning(warning: string | Error, options?: string | { type?: string }): void {
  const name = (typeof options === "string" ? options : options?.type) ?? "Warning";
  const error = typeof warning === "string" ? Object.assign(new Error(warning), { name }) : warning;
  nextTick(() => {
    console.error(`(node:${process.pid}) ${error.name}: ${error.message}`);
    process.emit("warning", error);
  });
}

export const process = Object.assign(new EventEmitter(), {
  title: "node",
  version: `v${surface.version}`,
  versions: { node: surface.version },
  release: { name: "node" },
  features: {},
  config: { variables: {} },
  // A server's other home is a Linux container.
  platform: "linux",
  arch: "wasm32",
  pid: 2,
  ppid: 1,
  argv,
  argv0: "node",
  execArgv: [],
  execPath: NODE,
  env,
  exitCode: undefined as number | string | undefined,
  report: lackingObject("process.report"),
  cwd,
  chdir(path: string): void {
    const { realpathSync } = globalThis.process.getBuiltinModule("fs");
    setDirectory(attempt(() => realpathSync(`${path}/`), "chdir", cwd(), path));
  },
  exit,
  nextTick,
  hrtime,
  uptime: () => uptimeMs() / 1000,
  emitWarning,
  setSourceMapsEnabled: () => {},
});

defineHidden(process, { [Symbol.toStringTag]: "process" });
defineHidden(globalThis, { process, global: globalThis });

/** Called once the other modules have added their members. */
export function completeProcess(): void {
  complete(process, "process.", surface.modules["process"] ?? {});
}

function crash(thrown: unknown, code: number): never {
  console.error(thrown);
  return exit(code);
}

function handleException(thrown: unknown, origin: string): void {
  try {
    process.emit("uncaughtExceptionMonitor", thrown, origin);
    if (process.emit("uncaughtException", thrown, origin)) return;
  } catch (second) {
    crash(second, FAILED_HANDLER);
  }
  crash(thrown, 1);
}

failures.onException = (thrown) => handleException(thrown, "uncaughtException");
failures.onRejection = (reason, promise) => {
  if (!process.emit("unhandledRejection", reason, promise)) handleException(reason, "unhandledRejection");
};
