/** One request and its reply, on which both `fetch` and `node:http` stand. */

import { view } from "../../src/node/buffer.ts";
import { bindToContext } from "../context.ts";
import { later, phases, runTask } from "../loop.ts";
import { type Head, lack, native, type Outgoing } from "../native.ts";
import { surface } from "../surface.ts";

export interface Listener {
  onHead(head: Head & { statusText: string }): void;
  onData(chunk: Buffer): void;
  onEnd(): void;
  onError(error: Error): void;
}

/** These belong to a connection, which is the host's. */
const HOSTS_HEADERS =
  /^(?:connection|content-length|host|keep-alive|proxy-connection|te|transfer-encoding)$/i;
const BEYOND_A_REQUEST = /^(?:expect|upgrade|proxy-authorization)$/i;

/** WASI passes on a status without its words, so these stand for the server's own. */
const { value: STATUS_TEXTS } = surface.modules["http"]?.["STATUS_CODES"] as {
  value: Record<number, string>;
};

const open = new Map<number, { listener: Listener; outgoing: Outgoing }>();

/** Gives the function that breaks it off. */
export function exchange(outgoing: Outgoing, listener: Listener): () => void {
  const { method, host, path, body } = outgoing;
  if (!path.startsWith("/")) lack("sent a request through a proxy of its own");
  for (const [name, value] of outgoing.headers) {
    const isOtherHost =
      /^host$/i.test(name) && value.replace(/:(?:80|443)$/, "") !== host.replace(/:(?:80|443)$/, "");
    if (isOtherHost || BEYOND_A_REQUEST.test(name)) lack(`set a request's ${name} header`);
  }
  const headers = outgoing.headers.filter(([name]) => !HOSTS_HEADERS.test(name));
  if (body || /^(?:POST|PUT|PATCH)$/.test(method)) headers.push(["content-length", `${body?.length ?? 0}`]);
  try {
    const id = native.startExchange({ ...outgoing, headers, body: body?.length ? body : undefined });
    const bound = Object.entries(listener).map(([name, callback]) => [name, bindToContext(callback)]);
    open.set(id, { listener: Object.fromEntries(bound), outgoing });
    return () => end(id);
  } catch (reason) {
    later(() => listener.onError(toError(reason, outgoing)));
    return () => {};
  }
}

function end(id: number): void {
  if (open.delete(id)) native.endExchange(id);
}

function toError(reason: unknown, { protocol, host }: Outgoing): Error {
  const hostname = host.replace(/:\d+$/, "");
  const address = hostname === host ? `${host}:${protocol === "https:" ? 443 : 80}` : host;
  const errors: Record<string, [code: string, message: string]> = {
    "HTTP-request-denied": ["EACCES", `connect EACCES ${address}`],
    "HTTP-request-URI-invalid": ["ERR_INVALID_URL", "Invalid URL"],
    "destination-not-found": ["ENOTFOUND", `getaddrinfo ENOTFOUND ${hostname}`],
    "connection-refused": ["ECONNREFUSED", `connect ECONNREFUSED ${address}`],
    "TLS-certificate-error": ["UNABLE_TO_VERIFY_LEAF_SIGNATURE", "unable to verify the first certificate"],
  };
  const [code, message] = errors[String(reason)] ?? ["ECONNRESET", "socket hang up"];
  return Object.assign(new Error(message), { code });
}

function advance(id: number, listener: Listener, outgoing: Outgoing): void {
  let next;
  try {
    next = native.advanceExchange(id);
  } catch (reason) {
    end(id);
    return runTask(() => listener.onError(toError(reason, outgoing)));
  }
  if (next === null) {
    end(id);
    runTask(() => listener.onEnd());
  } else if (next instanceof Uint8Array) {
    runTask(() => listener.onData(view(next)));
  } else if (next) {
    const has = (header: RegExp) => next.headers.some((field) => header.test(field.join(":")));
    // The layer's `zlib` gives nothing before its input ends.
    if (has(/^content-type:text\/event-stream/i) && has(/^content-encoding:(?!identity)/i)) {
      lack("received a compressed stream of events");
    }
    runTask(() => listener.onHead({ ...next, statusText: STATUS_TEXTS[next.status] ?? "" }));
  }
}

phases.io.push({
  isAlive: () => open.size > 0,
  turn() {
    for (const [id, { listener, outgoing }] of [...open]) if (open.has(id)) advance(id, listener, outgoing);
  },
});
