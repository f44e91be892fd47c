import { on } from "./events.ts";
import { get } from "./http.ts";

/** The window and the daemon are released together, and what they say to each other may change with them. */
export function reloadOnUpdate(): void {
  let known: string | undefined;
  async function compare(): Promise<void> {
    const { version } = await get<{ version: string }>("/api/status");
    known ??= version;
    if (version !== known) location.reload();
  }
  // A daemon that has left again is asked on its return.
  on("ready", () => compare().catch(() => {}));
}
