/** Turns the engine's stack traces, which are about the bundle, into ones about the author's files. */

/** Made by `builder/lines.mjs`. */
export interface LineTable {
  files: string[];
  /** For each line of the bundle, JSON for a list of [column, file, line]. The SDK's file is -1. */
  rows: string[];
}

export interface Frame {
  name: string;
  file: string;
  line: number;
}

const MAX_FRAMES = 30;

let table: LineTable = { files: [], rows: [] };

export function setLineTable(lines: LineTable): void {
  table = lines;
}

export function frames(thrown: unknown): Frame[] {
  const stack = thrown instanceof Error ? (thrown.stack ?? "") : "";
  const found: Frame[] = [];
  for (const [, label = "", line, column] of stack.matchAll(/^(.*)@bundle\.js:(\d+):(\d+)$/gm)) {
    const spans = JSON.parse(table.rows[Number(line) - 1] ?? "[]") as [number, number, number][];
    const span = spans.findLast(([start]) => start < Number(column)) ?? spans[0];
    const file = span && table.files[span[1]];
    // The engine labels an unnamed function with its surroundings, and the bundler a module with its path.
    const name = /^(?:async\*)?([\w$]+)$/.exec(label)?.[1] ?? "";
    if (file && found.push({ name, file, line: span[2] }) === MAX_FRAMES) break;
  }
  return found;
}

export function isInPackage({ file }: Frame): boolean {
  return file.startsWith("node_modules/");
}

export function messageOf(thrown: unknown): string {
  if (thrown instanceof Error) return String(thrown.message || thrown.name);
  if (typeof thrown !== "object" || thrown === null) return String(thrown);
  if ("message" in thrown && typeof thrown.message === "string") return thrown.message;
  try {
    return JSON.stringify(thrown);
  } catch {
    return "an object was thrown";
  }
}

/** The message, the frames, and the same for each cause. */
export function trace(thrown: unknown, causesLeft = 4): string {
  if (!(thrown instanceof Error)) return messageOf(thrown);
  const lines = frames(thrown).map(({ name, file, line }) =>
    name ? `    at ${name} (${file}:${line})` : `    at ${file}:${line}`,
  );
  if (thrown.cause !== undefined && causesLeft > 0) {
    lines.push(`caused by ${trace(thrown.cause, causesLeft - 1)}`);
  }
  return [`${thrown.name}: ${thrown.message}`, ...lines].join("\n");
}
