// What each reply means, given its request.

import { count, flag, list, object, optional, parse, text } from "../shape.js";
import { UiError, type UiErrorCode } from "./error.js";
import type { StepResult, UiRan, UiState, UiStep } from "./types.js";

/** With these the body is the reason in plain text, and no step has run. */
const REFUSALS: Record<number, UiErrorCode> = {
  400: "invalid-request",
  401: "unauthorized",
  403: "forbidden",
  404: "no-window",
  409: "capacity",
  413: "invalid-request",
};

/** With these the body says how far the command got. */
const ENDINGS: Record<number, UiErrorCode> = { 200: "window-failed", 502: "window-closed", 504: "timed-out" };

const isState = object({
  version: count,
  clients: list(object({ client_id: text, focused: flag, connected_at: text, state: optional(object({})) })),
});

const isRan = object({ client_id: text, results: list(object({ op: text, ok: flag })), error: optional(text) });

function unexpected(status: number, body: string): UiError {
  const code = REFUSALS[status];
  if (code) return new UiError(code, body.trim() || code, { status });
  return new UiError("response-unconfirmed", `the reply, HTTP ${status}, does not fit the request`, { status });
}

export async function stateOf(response: Response): Promise<UiState> {
  const body = await response.text();
  const reply = parse(body);
  if (!response.ok || !isState(reply)) throw unexpected(response.status, body);
  return reply as UiState;
}

export async function ranOf(response: Response, steps: readonly UiStep[]): Promise<UiRan> {
  const [status, body] = [response.status, await response.text()];
  const [ending, reply] = [ENDINGS[status], parse(body)];
  if (!ending || !isRan(reply)) throw unexpected(status, body);

  const { client_id, results, error } = reply as { client_id: string; results: StepResult[]; error?: string };
  const details = { status, clientId: client_id, results };
  if (error !== undefined || !response.ok) throw new UiError(ending, error ?? ending, details);
  for (const [index, result] of results.entries()) {
    if (result.ok) continue;
    throw new UiError("step-failed", `step ${index + 1}, ${result.op}, failed: ${result.error}`, details);
  }
  if (results.length !== steps.length || steps.some(({ op }, index) => results[index]?.op !== op)) {
    throw new UiError("response-unconfirmed", "the window's results are not those of the steps", details);
  }
  return reply as UiRan;
}
