/** `node:diagnostics_channel`. Packages publish here, and the layer's own modules don't. */

import { lackingObject } from "../lacking.ts";
import { guard } from "../loop.ts";
import { lack } from "../native.ts";

type Name = string | symbol;
type Subscriber = (message: unknown, name: Name) => void;

/** Channels on which Node itself would publish. */
const NODES_OWN = /^(?:undici:|(?:http2?|net|child_process|worker_threads|console|module)\b)/;

const channels = new Map<Name, Channel>();

class Channel {
  readonly name: Name;
  readonly #subscribers = new Set<Subscriber>();

  constructor(name: Name) {
    this.name = name;
  }

  get hasSubscribers(): boolean {
    return this.#subscribers.size > 0;
  }

  subscribe(subscriber: Subscriber): void {
    if (NODES_OWN.test(String(this.name))) lack(`listened to Node's channel ${String(this.name)}`);
    this.#subscribers.add(subscriber);
  }

  unsubscribe(subscriber: Subscriber): boolean {
    return this.#subscribers.delete(subscriber);
  }

  publish(message: unknown): void {
    for (const subscriber of [...this.#subscribers]) guard(() => subscriber(message, this.name));
  }
}

function channel(name: Name): Channel {
  return channels.get(name) ?? (channels.set(name, new Channel(name)).get(name) as Channel);
}

/** Nobody can subscribe to one, so tracing a function is calling it. */
function tracingChannel(): object {
  const trace = (callback: () => unknown, _context: unknown, self: unknown, ...args: unknown[]) =>
    Reflect.apply(callback, self, args);
  return lackingObject("diagnostics_channel.TracingChannel", {
    hasSubscribers: false,
    traceSync: trace,
    tracePromise: trace,
  });
}

export default {
  Channel,
  channel,
  tracingChannel,
  hasSubscribers: (name: Name) => channel(name).hasSubscribers,
  subscribe: (name: Name, subscriber: Subscriber) => channel(name).subscribe(subscriber),
  unsubscribe: (name: Name, subscriber: Subscriber) => channel(name).unsubscribe(subscriber),
};
