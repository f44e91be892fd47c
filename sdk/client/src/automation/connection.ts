import { type Check, parse } from "../shape.js";
import { type Failures, type Request, secret, Transport, type TransportOptions } from "../transport.js";
import { type AutomationErrorCode, AutomationInvocationError, unconfirmed } from "./error.js";
import { refusal } from "./replies.js";
import type { Handle } from "./types.js";

export interface AutomationOptions extends TransportOptions {
  /** `token` from `cordon token --json`. */
  ownerToken: string;
  /** A pane's `@cordon_source_credential_v1` option, to give that pane as an intent's `source`. */
  sourceCredential?: string;
}

export interface Call extends Request {
  handle?: Handle;
}

export class Connection {
  readonly #transport: Transport;

  constructor(options: AutomationOptions) {
    const headers: Record<string, string> = { authorization: `Bearer ${secret("ownerToken", options.ownerToken)}` };
    if (options.sourceCredential !== undefined) {
      headers["x-cordon-pane-source-credential"] = secret("sourceCredential", options.sourceCredential);
    }
    this.#transport = new Transport(options, "/api/v1", headers);
  }

  json<T>(call: Call, fits: Check): Promise<T> {
    return this.exchange(call, new AbortController(), async (response) => {
      const reply = parse(await response.text());
      if (!fits(reply)) throw unconfirmed("the reply does not fit the request", call);
      return reply as T;
    });
  }

  /** `take` gets only a reply that is no refusal. */
  exchange<T>(call: Call, abort: AbortController, take: (response: Response) => Promise<T>): Promise<T> {
    const { handle } = call;
    const failures: Failures = {
      own: AutomationInvocationError,
      cancelled: (message, cause) => new AutomationInvocationError("request-cancelled", message, { handle, cause }),
      unconfirmed: (message, cause) => unconfirmed(message, { handle, cause }),
    };
    return this.#transport.exchange(call, abort, failures, async (response) => {
      if (!response.ok) throw await refused(response, handle);
      return take(response);
    });
  }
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
