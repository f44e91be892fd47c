import { type Check, count } from "../shape.js";
import type { CallOptions } from "../transport.js";
import { type AutomationOptions, type Call, Connection } from "./connection.js";
import { AutomationInvocationError, unconfirmed } from "./error.js";
import * as replies from "./replies.js";
import { subscribe, type SubscribeOptions, type Subscription } from "./subscribe.js";
import type * as wire from "./types.js";

/** The daemon's, for a wait that names no timeout. */
const DEFAULT_WAIT_MS = 60_000;

export interface AutomationSdk {
  discover(options?: CallOptions): Promise<wire.Discovery>;
  /** The one pane that a title, a name, a session or a `%N` means. */
  find(target: string, options?: CallOptions): Promise<wire.FoundPane>;
  /** Does nothing to the pane yet. */
  reserve(intent: wire.Intent, options?: CallOptions): Promise<wire.Reserved>;
  /** Acts at most once for a handle, however often it is called. It asks once more if the reply is lost. */
  execute<I extends wire.Intent>(handle: wire.Handle, intent: I, options?: CallOptions): Promise<wire.Executed<I>>;
  status(handle: wire.Handle, options?: CallOptions): Promise<wire.OperationStatus>;
  /** A timeout is an outcome, and no error. */
  wait(request: wire.WaitRequest, options?: CallOptions): Promise<wire.Waited>;
  waitForAgentStatus(request: wire.AgentStatusRequest, options?: CallOptions): Promise<wire.AgentStatusWaited>;
  /** Follows who reads and types into one tmux server's panes. */
  subscribe(options: SubscribeOptions): Subscription;
}

export function createCordonAutomationSdk(options: AutomationOptions): AutomationSdk {
  const connection = new Connection(options);
  const get = (route: string, { signal }: CallOptions = {}): Call => ({ path: `/automation/${route}`, signal });
  const post = (route: string, request: object, options?: CallOptions): Call => ({
    ...get(route, options),
    body: JSON.stringify(request),
  });
  const waiting = (route: string, request: { timeoutMs?: number }, options?: CallOptions): Call => ({
    ...post(route, request, options),
    waitMs: count(request.timeoutMs) ? request.timeoutMs : DEFAULT_WAIT_MS,
  });

  return {
    async discover(options) {
      return connection.json(get("panes", options), replies.discovery);
    },
    async find(target, options) {
      return connection.json(post("find", { target }, options), replies.found);
    },
    async reserve(intent, options) {
      return connection.json(post("reserve", { version: 1, intent, origin: "sdk" }, options), replies.reserved);
    },
    async execute(handle, intent, options) {
      const call = { ...post("execute", { version: 1, handle, intent, origin: "sdk" }, options), handle };
      return withOneRetry(connection, call, replies.executed(handle, intent));
    },
    async status(handle, options) {
      const route = ["operations", handle.generation, handle.operationId].map(encodeURIComponent).join("/");
      return connection.json({ ...get(route, options), handle }, replies.status(handle));
    },
    async wait(request, options) {
      return connection.json({ ...waiting("wait", request, options), handle: request.handle }, replies.waited);
    },
    async waitForAgentStatus(request, options) {
      return connection.json(waiting("wait/agent-status", request, options), replies.agentStatus);
    },
    subscribe: (options) => subscribe(connection, options),
  };
}

async function withOneRetry<T>(connection: Connection, call: Call, fits: Check): Promise<T> {
  try {
    return await connection.json(call, fits);
  } catch (error) {
    if (!isUnconfirmed(error) || call.signal?.aborted) throw error;
  }
  try {
    return await connection.json(call, fits);
  } catch (cause) {
    if (isUnconfirmed(cause)) throw cause;
    // A refusal would say that nothing happened, though the first request may have run and, say, closed the pane.
    throw unconfirmed("the reply was lost, and the second request was refused", { handle: call.handle, cause });
  }
}

function isUnconfirmed(error: unknown): boolean {
  return error instanceof AutomationInvocationError && error.code === "response-unconfirmed";
}
