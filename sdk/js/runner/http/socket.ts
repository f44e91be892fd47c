/** What a request shows as its socket. Packages set timeouts through it, and the real one is the host's. */

import { EventEmitter } from "../../src/node/events.ts";

export class RequestSocket extends EventEmitter {
  readonly connecting = false;
  destroyed = false;
  #timer: NodeJS.Timeout | undefined;
  readonly #onDestroy: (error?: Error) => void;

  constructor(onDestroy: (error?: Error) => void) {
    super();
    this.#onDestroy = onDestroy;
  }

  /** The time counts from the last activity. */
  setTimeout(delay: number, callback?: () => void): this {
    clearTimeout(this.#timer);
    this.#timer = delay > 0 ? setTimeout(() => this.emit("timeout"), delay).unref() : undefined;
    return callback ? this.once("timeout", callback) : this;
  }

  noteActivity(): void {
    this.#timer?.refresh();
  }

  destroy(error?: Error): this {
    this.destroyed = true;
    this.#onDestroy(error);
    return this;
  }

  readonly setKeepAlive = (): this => this;
  readonly setNoDelay = (): this => this;
  readonly ref = (): this => this;
  readonly unref = (): this => this;
}
