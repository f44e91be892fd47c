import { type Check, parse } from "../shape.js";
import { eventData } from "../sse.js";
import type { Connection } from "./connection.js";
import { AutomationInvocationError, unconfirmed } from "./error.js";
import type { Batch, Cursor, Frame, ObservationStatus } from "./events.js";
import { firstFrame, laterFrame, sameServer } from "./replies.js";
import type { ServerScope } from "./types.js";

export interface SubscribeOptions {
  /** An endpoint's `serverScope`. */
  server: ServerScope;
  /** From an earlier `getCursor`. Without it, all that the daemon still has comes first. */
  resume?: Cursor;
  /** Awaited before the cursor moves. If it throws, the subscription ends and `done` rejects with that. */
  onBatch(batch: Batch): unknown;
  /** Called before `ready` resolves, and at each change. */
  onStatus?(status: ObservationStatus): unknown;
}

export interface Subscription {
  /** Resolves when the daemon has accepted the cursor. */
  ready: Promise<void>;
  /** `retired` means that the tmux server is gone. It rejects if the stream breaks, and never reconnects. */
  done: Promise<"closed" | "retired">;
  /** After the last batch that `onBatch` finished. */
  getCursor(): Cursor;
  close(): void;
}

export function subscribe(connection: Connection, options: SubscribeOptions): Subscription {
  const server = { serverId: options.server.serverId, generation: options.server.generation };
  let cursor = options.resume?.cursor ?? 0;
  let isClosed = false;
  const abort = new AbortController();
  const getCursor = () => ({ server: { ...server }, cursor });

  async function open() {
    if (options.resume && !sameServer(server)(options.resume.server)) {
      throw new AutomationInvocationError("invalid-request", "the cursor is another server's\n  leave out `resume`");
    }
    const scope = [server.serverId, server.generation].map(encodeURIComponent).join("/");
    const path = `/tmux-servers/${scope}/interaction-events?after=${encodeURIComponent(cursor)}`;
    try {
      return await connection.exchange({ path }, abort, async ({ body }) => {
        if (!body) throw unconfirmed("the reply is no stream");
        const events = eventData(body);
        return { events, first: await nextFrame(events, firstFrame(getCursor())) };
      });
    } catch (error) {
      if (!isClosed) throw error;
      throw new AutomationInvocationError("request-cancelled", "the subscription was closed before it was ready");
    }
  }

  async function deliver(frame: Frame) {
    if (isClosed) return;
    if (frame.type === "batch") {
      const reached = frame.cursor;
      await options.onBatch(frame);
      cursor = reached;
    } else if (frame.type !== "retired") {
      await options.onStatus?.(frame.observationStatus);
    }
  }

  const opening = open();
  const ready = opening.then(({ first }) => deliver(first));

  async function follow(): Promise<"closed" | "retired"> {
    const unlessClosed = (error: unknown) => (isClosed ? undefined : Promise.reject(error));
    const opened = await opening.catch(unlessClosed);
    if (!opened) return "closed";
    await ready;
    while (!isClosed) {
      const frame = await nextFrame(opened.events, laterFrame(getCursor())).catch(unlessClosed);
      if (frame?.type === "retired") return "retired";
      if (frame) await deliver(frame);
    }
    return "closed";
  }

  const done = follow().finally(() => abort.abort());
  // One failure rejects both, and a caller awaits only one of them at a time.
  for (const promise of [ready, done]) promise.catch(() => {});
  return {
    ready,
    done,
    getCursor,
    close() {
      isClosed = true;
      abort.abort();
    },
  };
}

async function nextFrame(events: AsyncGenerator<string, void>, fits: Check): Promise<Frame> {
  const broken = (cause?: unknown) => unconfirmed("the stream broke off\n  subscribe again, from its cursor", { cause });
  const event = await events.next().catch((cause: unknown) => Promise.reject(broken(cause)));
  if (event.done) throw broken();
  const frame = parse(event.value);
  if (!fits(frame)) throw unconfirmed("an event does not fit the subscription");
  return frame as Frame;
}
