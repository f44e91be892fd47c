/** `node:events`: the `events` package, with what Node has added since. */

import type { EventEmitter as NodeEmitter } from "node:events";

import library from "events/events.js";

import { abortError } from "./errors.ts";

type Source = NodeEmitter | EventTarget;
type Listener = (...args: unknown[]) => void;

export const EventEmitter = library as typeof NodeEmitter;
export const errorMonitor = Symbol("events.errorMonitor");

/** Where an `EventTarget` that is the layer's own shows its listeners. */
export const LISTENERS = Symbol("listeners");

/** Gives the function that ends the listening. */
function listen(source: Source | undefined, name: string, listener: Listener): () => void {
  if (source && "on" in source) {
    source.on(name, listener);
    return () => source.removeListener(name, listener);
  }
  source?.addEventListener(name, listener);
  return () => source?.removeEventListener(name, listener);
}

export function on(source: Source, name: string, options: { signal?: AbortSignal; close?: string[] } = {}) {
  const { signal, close = [] } = options;
  if (signal?.aborted) throw abortError(signal);
  const queue: unknown[][] = [];
  let ending: { error?: unknown } | undefined;
  let wake = () => {};
  const end = (how: { error?: unknown }) => {
    ending ??= how;
    stops.forEach((stop) => stop());
    wake();
  };
  const stops = [
    listen(source, name, (...args) => {
      queue.push(args);
      wake();
    }),
    listen(name !== "error" && "on" in source ? source : undefined, "error", (error) => end({ error })),
    listen(signal, "abort", () => end({ error: abortError(signal) })),
    ...close.map((closing) => listen(source, closing, () => end({}))),
  ];
  return (async function* () {
    try {
      while (queue.length > 0 || !ending) {
        if (queue.length > 0) yield queue.shift() as unknown[];
        else await new Promise<void>((resolve) => (wake = resolve));
      }
      if ("error" in ending) throw ending.error;
    } finally {
      end({});
    }
  })();
}

export function once(
  source: Source,
  name: string,
  { signal }: { signal?: AbortSignal } = {},
): Promise<unknown[]> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) throw abortError(signal);
    const ending =
      (settle: Listener): Listener =>
      (...args) => {
        stops.forEach((stop) => stop());
        settle(...args);
      };
    const stops = [
      listen(
        source,
        name,
        ending((...args) => resolve(args)),
      ),
      listen(name !== "error" && "on" in source ? source : undefined, "error", ending(reject)),
      listen(
        signal,
        "abort",
        ending(() => reject(abortError(signal))),
      ),
    ];
  });
}

export function addAbortListener(signal: AbortSignal, listener: () => void): Disposable {
  if (signal.aborted) queueMicrotask(listener);
  else signal.addEventListener("abort", listener, { once: true });
  return { [Symbol.dispose]: () => signal.removeEventListener("abort", listener) };
}

export function getEventListeners(source: Source, name: string): unknown[] {
  if ("listeners" in source) return source.listeners(name);
  return (source as { [LISTENERS]?: (name: string) => unknown[] })[LISTENERS]?.(name) ?? [];
}

/** The limit only decides when Node warns of a leak, and an `EventTarget` here never warns. */
export function getMaxListeners(source: Source): number {
  return "getMaxListeners" in source ? source.getMaxListeners() : 0;
}

export function setMaxListeners(most: number, ...sources: Source[]): void {
  if (sources.length === 0) EventEmitter.defaultMaxListeners = most;
  for (const source of sources) if ("setMaxListeners" in source) source.setMaxListeners(most);
}

const { emit } = EventEmitter.prototype;
EventEmitter.prototype.emit = function (name, ...args) {
  if (name === "error") emit.call(this, errorMonitor, ...args);
  return emit.call(this, name, ...args);
};

const added = {
  on,
  once,
  addAbortListener,
  getEventListeners,
  getMaxListeners,
  setMaxListeners,
  errorMonitor,
};

export default Object.assign(EventEmitter, added);
