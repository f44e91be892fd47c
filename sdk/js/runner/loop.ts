/** The event loop, with Node's order: timers, then input and output, then immediates, and ticks and promises after each. */

import { bindToContext } from "./context.ts";
import { native } from "./native.ts";

type Task = () => void;

/** Something that gives the loop work. */
export interface Source {
  /** Whether it keeps the process from ending. */
  isAlive(): boolean;
  /** How long the loop may sleep for its sake, in milliseconds. Without an answer there is no limit. */
  patience?(): number | undefined;
  wantsInput?(): boolean;
  /** Runs what is ready, each callback through `runTask`. */
  turn(): void;
}

interface Failures {
  onException(thrown: unknown): void;
  onRejection(reason: unknown, promise: Promise<unknown>): void;
}

/** Who hears of what nobody caught. `process` takes these over. */
export const failures: Failures = {
  onException(thrown) {
    throw thrown;
  },
  onRejection: (reason) => failures.onException(reason),
};

const ticks: Task[] = [];
const completions: Task[] = [];
const rejections = new Map<Promise<unknown>, unknown>();

export const phases: Record<"timers" | "io" | "immediates", Source[]> = {
  timers: [],
  io: [
    {
      isAlive: () => completions.length > 0,
      patience: () => (completions.length > 0 ? 0 : undefined),
      turn: () => completions.splice(0).forEach(runTask),
    },
  ],
  immediates: [],
};

const sources = () => [...phases.timers, ...phases.io, ...phases.immediates];

export function nextTick<A extends unknown[]>(callback: (...args: A) => void, ...args: A): void {
  ticks.push(bindToContext(() => callback(...args)));
}

/** Runs a task in the loop's next round of input and output. */
export function later(task: Task): void {
  completions.push(bindToContext(task));
}

export function trackRejection(promise: Promise<unknown>, reason: unknown, isHandled: boolean): void {
  if (isHandled) rejections.delete(promise);
  else rejections.set(promise, reason);
}

/** The engine rejects a module's promises with an error that the layer has already thrown on. */
export function forgetRejectionsWith(thrown: unknown): void {
  for (const [promise, reason] of rejections) if (reason === thrown) rejections.delete(promise);
}

export function guard(task: Task): void {
  try {
    task();
  } catch (thrown) {
    failures.onException(thrown);
  }
}

export function runJobs(): void {
  for (;;) {
    try {
      return native.runJobs();
    } catch (thrown) {
      failures.onException(thrown);
    }
  }
}

/** Runs ticks and promises' jobs until there are none. */
export function settle(): void {
  do {
    while (ticks.length > 0) ticks.splice(0).forEach(guard);
    runJobs();
    const [unhandled] = ticks.length === 0 ? rejections : [];
    if (unhandled) {
      rejections.delete(unhandled[0]);
      ticks.push(() => failures.onRejection(unhandled[1], unhandled[0]));
    }
  } while (ticks.length > 0);
}

export function runTask(task: Task): void {
  guard(task);
  settle();
}

export function isAlive(): boolean {
  return sources().some((source) => source.isAlive());
}

/** Sleeps until there is something to do, and does it. */
export function turn(): void {
  const all = sources();
  const patience = Math.min(...all.map((source) => source.patience?.() ?? Infinity));
  if (patience > 0) {
    const wantsInput = all.some((source) => source.wantsInput?.());
    native.wait(patience === Infinity ? undefined : patience, wantsInput);
  }
  for (const source of all) source.turn();
}
