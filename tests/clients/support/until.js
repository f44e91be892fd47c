import { setTimeout as sleep } from "node:timers/promises";

export async function until(what, happened) {
  const deadline = Date.now() + 60_000;
  while (!(await happened())) {
    if (Date.now() > deadline) throw new Error(`gave up waiting until ${what}`);
    await sleep(25);
  }
}
