/** `AbortController` and `AbortSignal`. */

import { defineClasses } from "../native.ts";
import { timers } from "../timers.ts";
import { Event, EventTarget } from "./events.ts";

const reasons = new WeakMap<AbortSignal, unknown>();

function abort(
  signal: AbortSignal,
  reason: unknown = new DOMException("This operation was aborted", "AbortError"),
): void {
  if (signal.aborted) return;
  reasons.set(signal, reason);
  signal.dispatchEvent(new Event("abort"));
}

class AbortSignal extends EventTarget {
  #handler: ((event: Event) => void) | null = null;
  readonly #callHandler = (event: Event) => this.#handler?.(event);

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal();
    abort(signal, reason);
    return signal;
  }

  static timeout(delay: number): AbortSignal {
    const signal = new AbortSignal();
    const expire = () =>
      abort(signal, new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    timers.setTimeout(expire, delay).unref();
    return signal;
  }

  static any(sources: AbortSignal[]): AbortSignal {
    const signal = new AbortSignal();
    for (const source of sources) {
      if (source.aborted) abort(signal, source.reason);
      source.addEventListener("abort", () => abort(signal, source.reason), { signal: signal as never });
    }
    return signal;
  }

  get aborted(): boolean {
    return reasons.has(this);
  }

  get reason(): unknown {
    return reasons.get(this);
  }

  get onabort(): ((event: Event) => void) | null {
    return this.#handler;
  }

  set onabort(handler) {
    this.#handler = handler;
    this.addEventListener("abort", this.#callHandler);
  }

  throwIfAborted(): void {
    if (this.aborted) throw this.reason;
  }
}

class AbortController {
  readonly #signal = new AbortSignal();

  get signal(): AbortSignal {
    return this.#signal;
  }

  abort(reason?: unknown): void {
    abort(this.#signal, reason);
  }
}

defineClasses({ AbortController, AbortSignal });
