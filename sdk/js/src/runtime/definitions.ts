/** Finds the tools and hooks among a module's exports. */

import type { Tool as Listing } from "cordon:ext/tools@0.1.1";

import { checkHook, type Hook } from "../hook.ts";
import { list, type Tool } from "../tool.ts";

export interface Definitions {
  tools: Map<string, { tool: Tool<unknown>; listing: Listing }>;
  hooks: Hook[];
}

/** No frame of its stack is the author's, so the build finds the line from the export's name. */
export class ExportError extends Error {
  readonly exported: string;

  constructor(exported: string, message: string) {
    super(message);
    this.exported = exported;
  }
}

function has(value: unknown, ...fields: string[]): boolean {
  return typeof value === "object" && value !== null && fields.some((field) => field in value);
}

export function collect(module: Record<string, unknown>): Definitions {
  const found: Definitions = { tools: new Map(), hooks: [] };
  const seen = new Set<unknown>();
  for (const [name, exported] of Object.entries(module)) {
    for (const value of [exported].flat()) {
      if (seen.has(value) || !(name === "default" || has(value, "execute", "handle"))) continue;
      seen.add(value);
      try {
        add(found, value);
      } catch (error) {
        throw new ExportError(name, (error as Error).message);
      }
    }
  }
  if (seen.size === 0) {
    throw new ExportError(
      "default",
      "it exports no tool and no hook\n  add: export default { name, description, inputSchema, execute }",
    );
  }
  return found;
}

function add({ tools, hooks }: Definitions, value: unknown): void {
  if (has(value, "event", "handle")) {
    checkHook(value as Hook);
    hooks.push(value as Hook);
  } else if (has(value, "name", "description", "inputSchema", "execute")) {
    const tool = value as Tool<unknown>;
    const listing = list(tool);
    if (tools.has(tool.name)) throw new Error(`two tools are named \`${tool.name}\`\n  rename one`);
    tools.set(tool.name, { tool, listing });
  } else {
    throw new Error(
      "the default export is not a tool, a hook or an array of them\n" +
        "  write: export default { name, description, inputSchema, execute }",
    );
  }
}
