import { patience } from "./patience.js";

const DEFAULT_TIMEOUT_MS = 15_000;

/** A timer that is set for longer fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export interface TransportOptions {
  /** `url` from `cordon token --json`. */
  baseUrl: string | URL;
  fetch?: typeof fetch;
  /** For each request, on top of the time that it asks the daemon to wait. 15000 by default. */
  timeoutMs?: number;
}

export interface CallOptions {
  signal?: AbortSignal;
}

export interface Request extends CallOptions {
  /** Below the transport's prefix. */
  path: string;
  /** JSON. With it the request is a POST. */
  body?: string;
  /** How long the daemon is asked to wait before it replies. */
  waitMs?: number;
}

/** How a client words a request that got no reply. */
export interface Failures {
  /** The class of what `take` throws on purpose. */
  own: abstract new (...given: never[]) => Error;
  cancelled(message: string, cause: unknown): Error;
  unconfirmed(message: string, cause: unknown): Error;
}

export class Transport {
  readonly #base: string;
  readonly #headers: Record<string, string>;
  readonly #fetch: typeof fetch;
  readonly #timeoutMs: number;

  constructor(options: TransportOptions, prefix: string, headers: Record<string, string>) {
    const { baseUrl, fetch: own, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
    if (!(timeoutMs > 0)) throw new TypeError("`timeoutMs` must be above 0");
    const { origin, pathname, protocol } = new URL(baseUrl);
    if (!/^https?:$/.test(protocol)) throw new TypeError("`baseUrl` must start with http:// or https://");
    this.#base = `${origin}${pathname.replace(/\/$/, "")}${prefix}`;
    this.#headers = headers;
    // A browser's fetch refuses to be called as another object's method.
    this.#fetch = (url, options) => (own ?? fetch)(url, options);
    this.#timeoutMs = timeoutMs;
  }

  /** The timeout lasts until `take` returns. `abort` outlives that, so it can end a stream. */
  async exchange<T>(
    { path, body, signal, waitMs = 0 }: Request,
    abort: AbortController,
    failures: Failures,
    take: (response: Response) => Promise<T>,
  ): Promise<T> {
    if (signal?.aborted) throw failures.cancelled("the request was cancelled before it was sent", signal.reason);
    const timeoutMs = Math.min(this.#timeoutMs + waitMs, MAX_TIMER_MS);
    const timer = setTimeout(() => abort.abort(), timeoutMs);
    const cancel = () => abort.abort(signal?.reason);
    signal?.addEventListener("abort", cancel);
    try {
      const response = await this.#fetch(this.#base + path, {
        method: body === undefined ? "GET" : "POST",
        headers: { ...this.#headers, ...(body !== undefined && { "content-type": "application/json" }) },
        body,
        // With "error", Node 20 forgets the signal at its next garbage collection.
        redirect: "manual",
        signal: abort.signal,
        ...patience(timeoutMs),
      });
      return await take(response);
    } catch (cause) {
      if (cause instanceof failures.own && cause !== signal?.reason) throw cause;
      if (signal?.aborted) throw failures.unconfirmed("the request was cancelled before its reply came", cause);
      if (abort.signal.aborted) throw failures.unconfirmed(`no reply came within ${timeoutMs} ms`, cause);
      throw failures.unconfirmed(`no reply came from the daemon at ${new URL(this.#base).origin}`, cause);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
    }
  }
}

/** Checked here, since fetch would quote the secret in its complaint. */
export function secret(name: string, value: unknown): string {
  if (typeof value === "string" && /^[!-~]+$/.test(value.trim())) return value.trim();
  throw new TypeError(`\`${name}\` must be one word of ASCII`);
}
