/** Undici's global dispatcher. The layer's `fetch` finds it here, and so does a copy of Undici that a server brings. */

import { Buffer } from "../../src/node/buffer.ts";
import { buffer } from "../../src/node/stream-consumers.ts";
import { type HeaderList, lack } from "../native.ts";
import { exchange } from "./exchange.ts";

interface Options {
  origin: string | URL;
  path: string;
  method: string;
  headers?: unknown;
  body?: unknown;
  upgrade?: string | null;
  query?: unknown;
}

interface Handler {
  onConnect?(abort: (reason?: Error) => void): void;
  onResponseStarted?(): void;
  onHeaders(status: number, headers: Buffer[], resume: () => void, statusText: string): void;
  onData(chunk: Buffer): void;
  onComplete(trailers: Buffer[]): void;
  onError(error: unknown): void;
}

/** Versions 6 and 7 of Undici look under the first, and later ones under the second. */
const KEYS = [Symbol.for("undici.globalDispatcher.1"), Symbol.for("undici.globalDispatcher.2")] as const;

async function send({ origin, path, method, headers, body }: Options, handler: Handler): Promise<void> {
  let breakOff = () => {};
  let isOver = false;
  const fail = (error: unknown) => {
    if (isOver) return;
    isOver = true;
    breakOff();
    handler.onError(error);
  };
  try {
    handler.onConnect?.((reason) =>
      fail(reason ?? new DOMException("The operation was aborted.", "AbortError")),
    );
    const bytes = body == null ? undefined : await buffer(body as AsyncIterable<Uint8Array>);
    if (isOver) return;
    const { protocol, host } = new URL(origin);
    const fields = Object.entries(headers ?? {}) as HeaderList;
    breakOff = exchange(
      { protocol, host, path, method, headers: fields, body: bytes },
      {
        onHead({ status, headers, statusText }) {
          handler.onResponseStarted?.();
          const raw = headers.flat().map((text) => Buffer.from(text, "latin1"));
          handler.onHeaders(status, raw, () => {}, statusText);
        },
        onData: (chunk) => handler.onData(chunk),
        onEnd() {
          isOver = true;
          handler.onComplete([]);
        },
        onError: fail,
      },
    );
  } catch (error) {
    fail(error);
  }
}

const dispatcher = {
  dispatch(options: Options, handler: Handler): boolean {
    // Undici's other functions give their options in more shapes, and expect more of a connection.
    const isFetch =
      "onHeaders" in handler && "abort" in handler && !("opaque" in handler) && !options.upgrade;
    if (!isFetch) lack("used Undici for more than `fetch`");
    void send(options, handler);
    return true;
  },
};

for (const key of KEYS) Object.defineProperty(globalThis, key, { value: dispatcher, writable: true });

export function getGlobalDispatcher(): unknown {
  return Reflect.get(globalThis, KEYS[0]);
}
