/** `fetch`. The engine's own follows no redirects, and crashes if a request fails during its upload. */

import { requireCall } from "../runtime/phase.ts";
import { exchange, NetworkError, type Outgoing, type Reply } from "./exchange.ts";

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const WITHOUT_BODY = [204, 205, 304];
const CREDENTIALS = ["authorization", "cookie"];
const BODY_HEADERS = ["content-type", "content-encoding", "content-language"];

export async function fetch(input: RequestInfo | URL, init?: RequestInit): Promise<Response> {
  requireCall("`fetch`");
  // Made now, while the caller is on the stack.
  const failure = new TypeError();
  if (init?.method && !/^[\w-]+$/.test(init.method)) throw new TypeError(`\`${init.method}\` is no method`);
  const request = new Request(input, init);
  const outgoing: Outgoing = {
    url: new URL(request.url),
    method: request.method.toUpperCase(),
    headers: new Headers(request.headers),
    // Held whole, since a redirect may need it again.
    body: request.body ? new Uint8Array(await request.arrayBuffer()) : undefined,
    signal: init?.signal ?? request.signal,
  };
  try {
    return await follow(outgoing, init?.redirect ?? "follow");
  } catch (error) {
    if (!(error instanceof NetworkError)) throw error;
    failure.message = `can't reach ${outgoing.url.host || outgoing.url.href}: ${error.message}`;
    throw failure;
  }
}

async function follow(outgoing: Outgoing, mode: RequestRedirect): Promise<Response> {
  for (let count = 0; count <= MAX_REDIRECTS; count++) {
    const { url, signal } = outgoing;
    if (!/^https?:$/.test(url.protocol)) throw new NetworkError("the scheme must be https or http");
    signal.throwIfAborted();
    const reply = await exchange(outgoing);
    const location = REDIRECTS.includes(reply.status) ? reply.headers.get("location") : null;
    if (location === null || mode === "manual") return respond(reply, url, count > 0);
    await readAll(reply);
    if (mode === "error") throw new NetworkError("it answered with a redirect");
    redirect(outgoing, reply.status, new URL(location, url));
  }
  throw new NetworkError(`there were more than ${MAX_REDIRECTS} redirects`);
}

function redirect(outgoing: Outgoing, status: number, next: URL): void {
  const { url, method, headers } = outgoing;
  if (next.origin !== url.origin) CREDENTIALS.forEach((name) => headers.delete(name));
  if (status === 303 ? method !== "HEAD" : status < 303 && method === "POST") {
    [outgoing.method, outgoing.body] = ["GET", undefined];
    BODY_HEADERS.forEach((name) => headers.delete(name));
  }
  outgoing.url = next;
}

async function respond(reply: Reply, url: URL, redirected: boolean): Promise<Response> {
  const { status, headers } = reply;
  const make = (body: BodyInit) =>
    Object.defineProperties(new Response(WITHOUT_BODY.includes(status) ? null : body, { status, headers }), {
      url: { value: url.href },
      redirected: { value: redirected },
    });
  if (headers.get("content-type")?.startsWith("text/event-stream")) return make(toStream(reply));
  // An instance has 16 requests at once, and one whose body nobody read would count for good.
  const content = await readAll(reply);
  const clone = (): Response => Object.defineProperty(make(content), "clone", { value: clone });
  return clone();
}

async function readAll({ chunks }: Reply): Promise<Uint8Array<ArrayBuffer>> {
  const all = [];
  for await (const chunk of chunks) all.push(chunk);
  const joined = new Uint8Array(all.reduce((sum, chunk) => sum + chunk.length, 0));
  let filled = 0;
  for (const chunk of all) {
    joined.set(chunk, filled);
    filled += chunk.length;
  }
  return joined;
}

function toStream({ chunks }: Reply): ReadableStream<Uint8Array> {
  return new ReadableStream({
    async pull(controller) {
      const { value } = await chunks.next();
      if (value) controller.enqueue(value);
      else controller.close();
    },
    // Not awaited, since it queues behind a read that may never end.
    cancel: () => void chunks.return().catch(() => {}),
  });
}
