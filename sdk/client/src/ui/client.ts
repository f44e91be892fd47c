import { count } from "../shape.js";
import {
  type CallOptions,
  type Failures,
  type Request,
  secret,
  Transport,
  type TransportOptions,
} from "../transport.js";
import { UiError } from "./error.js";
import { ranOf, stateOf } from "./replies.js";
import type { UiOp, UiRan, UiState, UiStep } from "./types.js";

/** The daemon's, for a command that names no timeout. */
const DEFAULT_COMMAND_MS = 60_000;

/** After this long the daemon answers with a state that hasn't changed. */
const POLL_MS = 30_000;

const FAILURES: Failures = {
  own: UiError,
  cancelled: (message, cause) => new UiError("request-cancelled", message, { cause }),
  unconfirmed: (message, cause) => new UiError("response-unconfirmed", message, { cause }),
};

export interface UiOptions extends TransportOptions {
  /** From `cordon token`, or from `cordon token --project DIR` to stay in one project. */
  token: string;
}

export interface RunOptions extends CallOptions {
  /** Without it, the window that the user focused last. */
  clientId?: string;
  /** For all the steps together. A minute by default, and at most ten. */
  timeoutMs?: number;
}

type FieldsOf<Op> = { [Step in UiStep as Step["op"]]: keyof Step }[Op & UiOp];

/** TypeScript lets an inferred argument have extra fields, and so a misspelt one. */
type Exact<T> = T extends { op: infer Op }
  ? { [Field in keyof T]: Field extends FieldsOf<Op> ? T[Field] : never }
  : never;

export interface UiClient {
  /** The windows, and what each shows. */
  state(options?: CallOptions): Promise<UiState>;
  /** Waits, with no time limit, for a state whose version is not this one. */
  waitForChange(version: number, options?: CallOptions): Promise<UiState>;
  /** The state now, and then the newest after each change. It ends when the signal is aborted. */
  watch(options?: CallOptions): AsyncGenerator<UiState, void>;
  /** Resolves only if every step succeeds. It is never sent twice. */
  run<const S extends readonly UiStep[]>(
    steps: S & { [I in keyof S]: Exact<S[I]> },
    options?: RunOptions,
  ): Promise<UiRan<S>>;
}

export function createCordonUiClient(options: UiOptions): UiClient {
  const transport = new Transport(options, "/api/ui", { authorization: `Bearer ${secret("token", options.token)}` });
  const ask = <T>(request: Request, take: (response: Response) => Promise<T>): Promise<T> =>
    transport.exchange(request, new AbortController(), FAILURES, take);

  async function state({ signal }: CallOptions = {}): Promise<UiState> {
    return ask({ path: "/state", signal }, stateOf);
  }

  async function waitForChange(version: number, { signal }: CallOptions = {}): Promise<UiState> {
    const request = { path: `/state?after=${encodeURIComponent(version)}`, signal, waitMs: POLL_MS };
    for (;;) {
      const now = await ask(request, stateOf);
      if (now.version !== version) return now;
    }
  }

  async function* watch({ signal }: CallOptions = {}): AsyncGenerator<UiState, void> {
    try {
      for (let now = await state({ signal }); ; now = await waitForChange(now.version, { signal })) yield now;
    } catch (error) {
      if (!signal?.aborted) throw error;
    }
  }

  async function run<S extends readonly UiStep[]>(steps: S, options: RunOptions = {}): Promise<UiRan<S>> {
    const { clientId, timeoutMs = DEFAULT_COMMAND_MS, signal } = options;
    const ms = Math.ceil(timeoutMs);
    const body = JSON.stringify({ client_id: clientId, timeout: `${ms}ms`, steps });
    const request = { path: "/commands", body, signal, waitMs: count(ms) ? ms : 0 };
    return ask(request, (response) => ranOf(response, steps)) as Promise<UiRan<S>>;
  }

  return { state, waitForChange, watch, run };
}
