/** Loads the author's module during the build, and makes the component's exports. */

import { context } from "../hook.ts";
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
    await rehearse();
    finishBuilding();
    return exports;
  } catch (thrown) {
    throw report(thrown);
  }
}

/** The engine prepares a function on its first run. Doing that before the snapshot spares every instance. */
async function rehearse(): Promise<void> {
  const { tools, hooks } = collect({
    tool: { name: "tool", description: "Rehearses.", execute: async (args: object) => args },
    hook: { event: "tool.before", handle: () => context("") },
  });
  await serveTools(tools).callTool("tool", '{"a":"b"}');
  const session = { assistant: "", id: "", directory: "", home: "", contextLimit: 0 };
  const action = { tag: "shell", val: { command: "", directory: "" } } as const;
  await serveHooks(hooks).handle(session, { tag: "tool-before", val: { name: "", action } });
}

/** One word that `builder/startup.mjs` picks out of whatever the toolchain prints. */
function report(thrown: unknown): string {
  const kind = thrown instanceof Error && thrown.name !== "Error" ? `${thrown.name}: ` : "";
  const exported = thrown instanceof ExportError ? thrown.exported : undefined;
  const failure = { message: kind + messageOf(thrown), frames: frames(thrown), exported };
  return `cordon-failure:${encodeURIComponent(JSON.stringify(failure))};`;
}
