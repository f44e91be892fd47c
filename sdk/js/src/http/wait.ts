/** Waits for WASI's streams from within the engine's event loop, which can't be told of them. */

import { subscribeDuration } from "wasi:clocks/monotonic-clock@0.2.0";
import { poll, type Pollable } from "wasi:io/poll@0.2.0";

/** The most by which a timer is late while a request is under way, in nanoseconds. */
const TURN = 5_000_000n;

const waiting = new Map<Pollable, { signal: AbortSignal; wake: () => void }>();
let isScheduled = false;

export async function ready(source: { subscribe(): Pollable }, signal: AbortSignal): Promise<void> {
  using pollable = source.subscribe();
  if (!pollable.ready()) {
    await new Promise<void>((wake) => {
      waiting.set(pollable, { signal, wake });
      schedule();
    });
  }
  signal.throwIfAborted();
}

function schedule(): void {
  if (isScheduled || waiting.size === 0) return;
  isScheduled = true;
  setTimeout(takeTurn, 0);
}

function takeTurn(): void {
  isScheduled = false;
  using deadline = subscribeDuration(TURN);
  poll([...waiting.keys(), deadline]);
  for (const [pollable, { signal, wake }] of waiting) {
    if (signal.aborted || pollable.ready()) {
      waiting.delete(pollable);
      wake();
    }
  }
  schedule();
}
