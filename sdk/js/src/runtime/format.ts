/** Values as one message, much as `console.log` shows them. */

import { trace } from "./stack.ts";

const MAX_DEPTH = 4;

export function format([first, ...rest]: unknown[]): string {
  const fill = (mark: string) => {
    if (mark === "%%") return "%";
    if (rest.length === 0) return mark;
    const value = rest.shift();
    return mark === "%c" ? "" : show(value);
  };
  const isTemplate = typeof first === "string" && rest.length > 0;
  const start = isTemplate ? first.replace(/%[%sdifjoOc]/g, fill) : show(first);
  return [start, ...rest.map(show)].join(" ");
}

function show(value: unknown): string {
  if (typeof value === "string") return value;
  return value instanceof Error ? trace(value) : inspect(value, []);
}

function inspect(value: unknown, parents: unknown[]): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "function") return `[function ${value.name}]`;
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Date) return String(value.toJSON());
  if (value instanceof Error || value instanceof RegExp || value instanceof URL) return String(value);
  if (parents.includes(value)) return "[circular]";
  if (parents.length === MAX_DEPTH) return "…";
  const inner = (item: unknown) => inspect(item, [...parents, value]);
  if (Array.isArray(value) || value instanceof Set || value instanceof Uint8Array) {
    return `[${[...value].map(inner).join(", ")}]`;
  }
  const entries = value instanceof Map || value instanceof Headers ? [...value] : Object.entries(value);
  return `{${entries.map(([key, item]) => `${String(key)}: ${inner(item)}`).join(", ")}}`;
}
