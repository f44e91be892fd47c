import { report } from "cordon:ext/progress@0.1.1";

import { callHost } from "./host.ts";

/** Tells the caller how far a long call has come. `done` must rise from one report to the next. */
export function progress(done: number, total?: number, message?: string): void {
  callHost("`progress`", () => report(done, total, message?.toString()));
}
