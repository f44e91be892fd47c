/** Loads the author's module during the build, and makes the component's exports. */

import { isStandard, parse } from "../schema.ts";
import { collect, ExportError } from "./definitions.ts";
import { installGlobals } from "./globals.ts";
import { serveHooks } from "./hooks.ts";
import { finishBuilding } from "./phase.ts";
import { frames, type LineTable, messageOf, setLineTable } from "./stack.ts";
import { serveTools } from "./tools.ts";

export async function start(lines: LineTable, load: () => Promise<Record<string, unknown>>) {
  setLineTable(lines);
  installGlobals();
  try {
    const { tools, hooks } = collect(await load());
    const exports = { tools: serveTools(tools), hooks: serveHooks(hooks) };
    // Zod compiles a parser when a schema is first used, which would cost each instance milliseconds.
    for (const { tool } of tools.values()) {
      if (isStandard(tool.inputSchema)) await parse(tool.inputSchema, {}).catch(() => {});
    }
    finishBuilding();
    return exports;
  } catch (thrown) {
    throw report(thrown);
  }
}

/** One word that `builder/startup.mjs` picks out of whatever the toolchain prints. */
function report(thrown: unknown): string {
  const kind = thrown instanceof Error && thrown.name !== "Error" ? `${thrown.name}: ` : "";
  const exported = thrown instanceof ExportError ? thrown.exported : undefined;
  const failure = { message: kind + messageOf(thrown), frames: frames(thrown), exported };
  return `cordon-failure:${encodeURIComponent(JSON.stringify(failure))};`;
}
