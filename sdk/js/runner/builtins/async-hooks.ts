/** `node:async_hooks`, without the hooks. */

import { currentContext, enterContext, runInContext } from "../context.ts";
import { lack } from "../native.ts";

type Callback<R = unknown> = (this: unknown, ...args: unknown[]) => R;

class AsyncResource {
  readonly #context = currentContext();

  static bind(callback: Callback, _type?: string, self?: unknown): Callback {
    return new AsyncResource().bind(callback, self);
  }

  bind(callback: Callback, self?: unknown): Callback {
    const run = this.runInAsyncScope.bind(this);
    const bound: Callback = function (...args) {
      return run(callback, self ?? this, ...args);
    };
    return Object.defineProperty(bound, "length", { value: callback.length });
  }

  runInAsyncScope<R>(callback: Callback<R>, self: unknown, ...args: unknown[]): R {
    return runInContext(this.#context, () => callback.apply(self, args));
  }

  emitDestroy(): this {
    return this;
  }
}

class AsyncLocalStorage<T> {
  readonly #defaultValue: T | undefined;
  /** The storage's key in a context. Changing it makes all earlier stores unreachable. */
  #key = {};

  static bind(callback: Callback): Callback {
    return AsyncResource.bind(callback);
  }

  static snapshot(): Callback {
    return AsyncResource.bind((callback, ...args) => (callback as Callback)(...args));
  }

  constructor(options?: { defaultValue?: T }) {
    this.#defaultValue = options?.defaultValue;
  }

  run<R>(store: T | undefined, callback: Callback<R>, ...args: unknown[]): R {
    return runInContext(new Map(currentContext()).set(this.#key, store), () => callback(...args));
  }

  exit<R>(callback: Callback<R>, ...args: unknown[]): R {
    return this.run(undefined, callback, ...args);
  }

  getStore(): T | undefined {
    const context = currentContext();
    return context?.has(this.#key) ? (context.get(this.#key) as T) : this.#defaultValue;
  }

  enterWith(store: T): void {
    // Outside any `run`, nothing here would end the store with the promise's job that set it.
    if (!currentContext()) lack("used `AsyncLocalStorage.enterWith`");
    enterContext(new Map(currentContext()).set(this.#key, store));
  }

  disable(): void {
    this.#key = {};
  }
}

export default { AsyncLocalStorage, AsyncResource };
