/** `EventTarget` and its events. As in Node there is no tree, so nothing bubbles. */

import { LISTENERS } from "../../src/node/events.ts";
import { failures, nextTick } from "../loop.ts";
import { defineClasses } from "../native.ts";

type Listener = ((event: Event) => unknown) | { handleEvent(event: Event): unknown };
type Options = boolean | { capture?: boolean; once?: boolean; signal?: AbortSignal } | null;

interface Entry {
  listener: Listener;
  capture: boolean;
  once: boolean;
}

interface EventOptions {
  bubbles?: boolean;
  cancelable?: boolean;
  composed?: boolean;
}

const stopped = new WeakSet<Event>();

export class Event {
  readonly #type: string;
  readonly #options: EventOptions;
  #isCancelled = false;
  target: EventTarget | null = null;
  currentTarget: EventTarget | null = null;

  constructor(type: string, options: EventOptions | null = {}) {
    this.#type = `${type}`;
    this.#options = { ...options };
  }

  get type(): string {
    return this.#type;
  }

  get bubbles(): boolean {
    return Boolean(this.#options.bubbles);
  }

  get cancelable(): boolean {
    return Boolean(this.#options.cancelable);
  }

  get composed(): boolean {
    return Boolean(this.#options.composed);
  }

  get defaultPrevented(): boolean {
    return this.#isCancelled;
  }

  preventDefault(): void {
    this.#isCancelled = this.cancelable;
  }

  stopPropagation(): void {}

  stopImmediatePropagation(): void {
    stopped.add(this);
  }
}

class CustomEvent extends Event {
  readonly detail: unknown;

  constructor(type: string, options: EventOptions & { detail?: unknown } = {}) {
    super(type, options);
    this.detail = options.detail ?? null;
  }
}

class MessageEvent extends Event {
  constructor(
    type: string,
    options: EventOptions & { data?: unknown; origin?: string; lastEventId?: string } = {},
  ) {
    super(type, options);
    const { data = null, origin = "", lastEventId = "" } = options;
    Object.assign(this, { data, origin, lastEventId, source: null, ports: [] });
  }
}

const spread = (options: Options | undefined) =>
  typeof options === "boolean" ? { capture: options } : (options ?? {});

export class EventTarget {
  readonly #entries = new Map<string, Entry[]>();

  addEventListener(type: string, listener: Listener | null, options?: Options): void {
    const { capture = false, once = false, signal } = spread(options);
    const entries = this.#entries.get(type) ?? [];
    if (!listener || signal?.aborted) return;
    if (entries.some((entry) => entry.listener === listener && entry.capture === capture)) return;
    this.#entries.set(type, [...entries, { listener, capture, once }]);
    signal?.addEventListener("abort", () => this.removeEventListener(type, listener, capture), {
      once: true,
    });
  }

  removeEventListener(type: string, listener: Listener | null, options?: Options): void {
    const { capture = false } = spread(options);
    const others = this.#entries
      .get(type)
      ?.filter((entry) => entry.listener !== listener || entry.capture !== capture);
    if (others) this.#entries.set(type, others);
  }

  dispatchEvent(event: Event): boolean {
    event.target = event.currentTarget = this;
    for (const entry of this.#entries.get(event.type) ?? []) {
      const { listener, capture, once } = entry;
      if (stopped.has(event)) break;
      if (!this.#entries.get(event.type)?.includes(entry)) continue;
      if (once) this.removeEventListener(event.type, listener, capture);
      try {
        if (typeof listener === "function") listener.call(this, event);
        else listener.handleEvent(event);
      } catch (thrown) {
        nextTick(() => failures.onException(thrown));
      }
    }
    event.currentTarget = null;
    return !event.defaultPrevented;
  }

  [LISTENERS](type: string): Listener[] {
    return this.#entries.get(type)?.map((entry) => entry.listener) ?? [];
  }
}

defineClasses({ Event, CustomEvent, MessageEvent, EventTarget });
