import type { Tool as Listing } from "cordon:ext/tools@0.1.1";

import { type Arguments, type InputSchema, toJsonSchema } from "./schema.ts";

/** MCP's hints. Cordon refuses the writes to files of a tool with `readOnlyHint`. */
export interface Annotations {
  title?: string;
  readOnlyHint?: boolean;
  destructiveHint?: boolean;
  idempotentHint?: boolean;
  openWorldHint?: boolean;
}

export interface Tool<S = InputSchema> {
  /** Letters, digits, `-` and `_`. Agents see it as `EXTENSION_TOOL`. */
  name: string;
  /** Tells a model what the tool does and when to use it. */
  description: string;
  /** JSON Schema, or a Zod object. Without it the tool takes no arguments. */
  inputSchema?: S;
  annotations?: Annotations;
  /** Returns text, a JSON value, `image(…)`, `several(…)`, an MCP result or nothing. Throw to fail. */
  execute(args: Arguments<S>): unknown;
}

const HINTS = new Map([
  ["title", "string"],
  ["readOnlyHint", "boolean"],
  ["destructiveHint", "boolean"],
  ["idempotentHint", "boolean"],
  ["openWorldHint", "boolean"],
]);

/** Gives `execute` the type of its arguments, and reports a mistake at this line when you build. */
export function defineTool<const S extends InputSchema = { type: "object" }>(tool: Tool<S>): Tool<S> {
  list(tool);
  return tool;
}

/** Checks what the types promise, since plain JavaScript can break it. */
export function list(tool: Partial<Tool<unknown>> | undefined): Listing {
  const { name, description, inputSchema, annotations = {}, execute } = tool ?? {};
  if (typeof name !== "string" || !/^[\w-]+$/.test(name)) {
    throw new Error("a tool needs a `name` of letters, digits, - and _");
  }
  const fault = (what: string, cause?: unknown) => new Error(`the tool \`${name}\` ${what}`, { cause });
  if (typeof description !== "string" || !description.trim()) {
    throw fault("needs a `description`, which tells a model when to use it");
  }
  if (typeof execute !== "function") throw fault("needs an `execute` function");
  for (const [hint, value] of Object.entries(annotations)) {
    const type = HINTS.get(hint);
    if (!type) throw fault(`has an unknown annotation \`${hint}\`\n  use ${[...HINTS.keys()].join(", ")}`);
    if (value !== undefined && typeof value !== type) throw fault(`needs a ${type} for \`${hint}\``);
  }
  try {
    const schema = JSON.stringify(toJsonSchema(inputSchema));
    return { name, description, inputSchema: schema, hints: JSON.stringify(annotations) };
  } catch (error) {
    throw fault(`can't use its \`inputSchema\`: ${(error as Error).message}`, error);
  }
}
