import { patience } from "../patience.js";
import { type Check, parse } from "../shape.js";
import { type AutomationErrorCode, AutomationInvocationError, unconfirmed } from "./error.js";
import { refusal } from "./replies.js";
import type { Handle } from "./types.js";

const DEFAULT_TIMEOUT_MS = 15_000;

/** A timer that is set for longer fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export interface AutomationOptions {
  /** `url` from `cordon token --json`. */
  baseUrl: string | URL;
  /** `token` from `cordon token --json`. */
  ownerToken: string;
  /** A pane's `@cordon_source_credential_v1` option, to give that pane as an intent's `source`. */
  sourceCredential?: string;
  fetch?: typeof fetch;
  /** For each request, on top of the time that it asks the daemon to wait. 15000 by default. */
  timeoutMs?: number;
}

export interface Call {
  /** Below `/api/v1`. */
  path: string;
  /** JSON. With it the request is a POST. */
  body?: string;
  handle?: Handle;
  signal?: AbortSignal;
  /** How long the daemon is asked to wait before it replies. */
  waitMs?: number;
}

export class Connection {
  readonly #base: string;
  readonly #headers: Record<string, string>;
  readonly #fetch: typeof fetch;
  readonly #timeoutMs: number;

  constructor({ baseUrl, ownerToken, sourceCredential, fetch: own, timeoutMs = DEFAULT_TIMEOUT_MS }: AutomationOptions) {
    if (!(timeoutMs > 0)) throw new TypeError("`timeoutMs` must be above 0");
    const { origin, pathname, protocol } = new URL(baseUrl);
    if (!/^https?:$/.test(protocol)) throw new TypeError("`baseUrl` must start with http:// or https://");
    this.#base = `${origin}${pathname.replace(/\/$/, "")}/api/v1`;
    this.#headers = { authorization: `Bearer ${secret("ownerToken", ownerToken)}` };
    if (sourceCredential !== undefined) {
      this.#headers["x-cordon-pane-source-credential"] = secret("sourceCredential", sourceCredential);
    }
    // A browser's fetch refuses to be called as another object's method.
    this.#fetch = (url, options) => (own ?? fetch)(url, options);
    this.#timeoutMs = timeoutMs;
  }

  json<T>(call: Call, fits: Check): Promise<T> {
    return this.exchange(call, new AbortController(), async (response) => {
      const reply = parse(await response.text());
      if (!fits(reply)) throw unconfirmed("the reply does not fit the request", call);
      return reply as T;
    });
  }

  /** The timeout lasts until `take` returns. `abort` outlives that, so it can end a stream. */
  async exchange<T>(call: Call, abort: AbortController, take: (response: Response) => Promise<T>): Promise<T> {
    const { path, body, handle, signal, waitMs = 0 } = call;
    if (signal?.aborted) {
      const details = { handle, cause: signal.reason };
      throw new AutomationInvocationError("request-cancelled", "the request was cancelled before it was sent", details);
    }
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
      if (!response.ok) throw await refused(response, handle);
      return await take(response);
    } catch (cause) {
      if (cause instanceof AutomationInvocationError && cause !== signal?.reason) throw cause;
      if (signal?.aborted) throw unconfirmed("the request was cancelled before its reply came", { handle, cause });
      if (abort.signal.aborted) throw unconfirmed(`no reply came within ${timeoutMs} ms`, { handle, cause });
      throw unconfirmed(`no reply came from the daemon at ${new URL(this.#base).origin}`, { handle, cause });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
    }
  }
}

/** Checked here, since fetch would quote the secret in its complaint. */
function secret(name: string, value: unknown): string {
  if (typeof value === "string" && /^[!-~]+$/.test(value.trim())) return value.trim();
  throw new TypeError(`\`${name}\` must be one word of ASCII`);
}

async function refused(response: Response, handle?: Handle): Promise<AutomationInvocationError> {
  const reply = parse(await response.text());
  if (!refusal(reply)) return unconfirmed(`the reply is HTTP ${response.status}, with no known code`, { handle });
  const { code } = (reply as { error: { code: AutomationErrorCode } }).error;
  return new AutomationInvocationError(code, reason(response) || code, { handle });
}

function reason({ headers }: Response): string {
  const encoded = headers.get("x-cordon-reason") ?? "";
  try {
    return decodeURIComponent(encoded);
  } catch {
    return encoded;
  }
}
