/** The engine's `fetch` follows no redirects, and its errors say neither where nor what. */

import { requireCall } from "./phase.ts";

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const CREDENTIALS = ["authorization", "cookie", "proxy-authorization"];
const BODY_HEADERS = ["content-type", "content-length", "content-encoding", "content-language"];

export function withRedirects(send: typeof fetch): typeof fetch {
  return async (input, init) => {
    requireCall("`fetch`");
    // Made now, while the caller is on the stack.
    const failure = new TypeError();
    const fail = (message: string) => Object.assign(failure, { message });

    const request = new Request(input, init);
    const { signal } = request;
    const headers = new Headers(request.headers);
    let { method } = request;
    let url = new URL(request.url);
    // A redirect may need the body again.
    let body = request.body ? await request.arrayBuffer() : undefined;

    for (let count = 0; count <= MAX_REDIRECTS; count++) {
      if (!/^https?:$/.test(url.protocol)) throw fail("the URL must start with https:// or http://");
      signal.throwIfAborted();
      const response = await send(url.href, { method, headers, body, signal }).catch(() => {
        signal.throwIfAborted();
        throw fail(`can't reach ${url.host}: the sandbox refused the request, or the connection failed`);
      });
      const { status } = response;
      const location = REDIRECTS.includes(status) ? response.headers.get("location") : null;
      if (location === null || init?.redirect === "manual") {
        return count === 0 ? response : Object.defineProperty(response, "redirected", { value: true });
      }
      // An instance has few requests at once, and one counts until its body has ended.
      await response.arrayBuffer();
      if (init?.redirect === "error") throw fail(`${url.host} answered with a redirect`);

      const next = new URL(location, url);
      if (next.origin !== url.origin) CREDENTIALS.forEach((name) => headers.delete(name));
      if (status === 303 ? method !== "HEAD" : status < 303 && method === "POST") {
        [method, body] = ["GET", undefined];
        BODY_HEADERS.forEach((name) => headers.delete(name));
      }
      url = next;
    }
    throw fail(`there were more than ${MAX_REDIRECTS} redirects`);
  };
}
