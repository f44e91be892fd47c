/** One request and its reply, over `wasi:http`. */

import { handle } from "wasi:http/outgoing-handler@0.2.0";
import { Fields, type IncomingBody, OutgoingBody, OutgoingRequest } from "wasi:http/types@0.2.0";

import { payloadOf } from "../capabilities/host.ts";
import { ready } from "./wait.ts";

export interface Outgoing {
  url: URL;
  method: string;
  headers: Headers;
  body: Uint8Array | undefined;
  signal: AbortSignal;
}

export interface Reply {
  status: number;
  headers: Headers;
  chunks: AsyncGenerator<Uint8Array<ArrayBuffer>, void>;
}

/** Says why, and not where. */
export class NetworkError extends Error {}

const CHUNK = 1n << 20n;

/** These are the host's to set, and it refuses a request that has one. */
const HOSTS_HEADERS =
  /^(?:connection|content-length|host|http2-settings|keep-alive|proxy-.*|te|transfer-encoding|upgrade)$/;

const REASONS: Record<string, string> = {
  "HTTP-request-denied": "the sandbox refused the request",
  "destination-not-found": "the name has no address",
  "connection-refused": "the connection was refused",
  "TLS-certificate-error": "its certificate was not accepted",
};

function explain(code: unknown): NetworkError {
  const tag = (code as { tag?: string } | undefined)?.tag ?? "the request is malformed";
  return new NetworkError(REASONS[tag] ?? tag.replaceAll("-", " "));
}

export async function exchange(outgoing: Outgoing): Promise<Reply> {
  const { body, signal } = outgoing;
  const [started, sink] = start(outgoing);
  using pending = started;
  if (sink && body) await upload(sink, body, signal);
  await ready(pending, signal);
  const polled = pending.get();
  // WASI has no result before it is ready, and gives an error if the result was already taken.
  if (polled?.tag !== "ok") throw new NetworkError("the host gave no reply");
  const result = polled.val;
  if (result.tag === "err") throw explain(result.val);

  using response = result.val;
  const headers = new Headers();
  using fields = response.headers();
  for (const [name, value] of fields.entries()) headers.append(name, String.fromCharCode(...value));
  return { status: response.status(), headers, chunks: download(response.consume(), signal) };
}

function start({ url, method, headers, body }: Outgoing) {
  const entries = [...headers].filter(([name]) => !HOSTS_HEADERS.test(name));
  if (body || method === "POST" || method === "PUT") entries.push(["content-length", `${body?.length ?? 0}`]);
  const latin1 = (text: string) => Uint8Array.from(text, (character) => character.charCodeAt(0));
  try {
    const request = new OutgoingRequest(Fields.fromList(entries.map(([name, text]) => [name, latin1(text)])));
    request.setMethod({ tag: "other", val: method });
    request.setScheme({ tag: url.protocol === "https:" ? "HTTPS" : "HTTP" });
    request.setAuthority(url.host);
    request.setPathWithQuery(url.pathname + url.search);
    const sink = body && request.body();
    return [handle(request, undefined), sink] as const;
  } catch (thrown) {
    throw explain(payloadOf(thrown));
  }
}

/** If the host takes no more, the response says why. */
async function upload(sink: OutgoingBody, bytes: Uint8Array, signal: AbortSignal): Promise<void> {
  try {
    using stream = sink.write();
    for (let done = 0; done < bytes.length; ) {
      await ready(stream, signal);
      const chunk = bytes.subarray(done, done + Number(stream.checkWrite()));
      stream.write(chunk);
      done += chunk.length;
    }
  } catch (thrown) {
    sink[Symbol.dispose]();
    payloadOf(thrown);
    return;
  }
  try {
    OutgoingBody.finish(sink, undefined);
  } catch (thrown) {
    payloadOf(thrown);
  }
}

async function* download(incoming: IncomingBody, signal: AbortSignal): Reply["chunks"] {
  using body = incoming;
  using stream = body.stream();
  try {
    for (;;) {
      await ready(stream, signal);
      const chunk = new Uint8Array(stream.read(CHUNK));
      if (chunk.length > 0) yield chunk;
    }
  } catch (thrown) {
    const { tag } = payloadOf(thrown) as { tag: string };
    if (tag !== "closed") throw new NetworkError("the reply broke off");
  }
}
