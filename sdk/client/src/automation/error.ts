import type { Handle } from "./types.js";

export const DAEMON_CODES = [
  "owner-required",
  "invalid-request",
  "invalid-target",
  "invalid-source",
  "operation-unavailable",
  "capacity",
  "server-unavailable",
] as const;

export type AutomationErrorCode = (typeof DAEMON_CODES)[number] | "response-unconfirmed" | "request-cancelled";

export class AutomationInvocationError extends Error {
  override readonly name = "AutomationInvocationError";
  readonly code: AutomationErrorCode;
  /** The operation that the request was about, for `status` or another `execute`. */
  readonly handle: Handle | null;

  constructor(code: AutomationErrorCode, message: string, details: { handle?: Handle; cause?: unknown } = {}) {
    super(message, details.cause === undefined ? {} : { cause: details.cause });
    this.code = code;
    this.handle = details.handle ?? null;
  }
}

export function unconfirmed(what: string, details: { handle?: Handle; cause?: unknown } = {}) {
  const advice = details.handle ? "\n  the operation may have run, so ask for its status before you reserve another" : "";
  return new AutomationInvocationError("response-unconfirmed", what + advice, details);
}
