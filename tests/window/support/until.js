import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

/** Only so that a hang ends. */
export const PATIENCE_MS = Number(process.env.CORDON_WINDOW_PATIENCE_MS ?? 90_000);

/** Repeats the check until it stops throwing, and gives what it then returns. */
export async function eventually(check) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await sleep(40);
  }
}

export const becomes = (read, expected) => eventually(async () => assert.deepEqual(await read(), expected));

export const comesToMatch = (read, pattern) => eventually(async () => assert.match(await read(), pattern));
