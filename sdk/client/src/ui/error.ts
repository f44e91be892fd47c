import type { StepResult } from "./types.js";

export type UiErrorCode =
  | "invalid-request"
  | "unauthorized"
  | "forbidden"
  | "no-window"
  | "capacity"
  | "step-failed"
  | "window-failed"
  | "window-closed"
  | "timed-out"
  | "request-cancelled"
  | "response-unconfirmed";

export interface UiErrorDetails {
  status?: number;
  clientId?: string;
  results?: StepResult[];
  cause?: unknown;
}

export class UiError extends Error {
  override readonly name = "UiError";
  readonly code: UiErrorCode;
  /** The HTTP status, if a reply came. */
  readonly status: number | null;
  /** The window that got the command, if the daemon said. */
  readonly clientId: string | null;
  /** The steps that were done, and then the one that failed or was cut short, if any was. */
  readonly results: StepResult[];

  constructor(code: UiErrorCode, message: string, { status, clientId, results = [], cause }: UiErrorDetails = {}) {
    super(message, cause === undefined ? {} : { cause });
    this.code = code;
    this.status = status ?? null;
    this.clientId = clientId ?? null;
    this.results = results;
  }
}
