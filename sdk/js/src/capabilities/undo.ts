/** Having the journal keep what a tool call is about to destroy. Needs the `undo` capability. */

import * as undo from "cordon:ext/undo@0.1.1";

import { callHost, requireOptions, text } from "./host.ts";

const EFFECTS = [
  "remove-file",
  "remove-tree",
  "overwrite-file",
  "overwrite-tree",
  "discard-edits",
  "remove-untracked",
  "remove-untracked-and-ignored",
] as const;

export type Loss = {
  /** Absolute. It may have `*`, `?`, `[…]` and `**`. */
  path: string;
  /** What the call does there. Those that end in `-file` leave a folder alone, and the last three are git's. */
  effect: (typeof EFFECTS)[number];
};

export type Outcome = {
  /** How many files and links the journal now holds for these losses. */
  kept: number;
  /** If it could not keep them all: which would be lost, and why. */
  missed: string | undefined;
  /** The linked git worktrees that would be removed, and that have uncommitted work. */
  worktrees: string[];
};

/** Keeps all but build output, the smallest files first. It fails outside a `tool.before` hook. */
export function keep(losses: readonly Loss[], options: { maxBytes?: number } = {}): Outcome {
  requireOptions(options, "the options are an object, as in { maxBytes: 1000000 }");
  const { maxBytes } = options;
  if (maxBytes !== undefined && !(Number.isSafeInteger(maxBytes) && maxBytes >= 0)) {
    throw new RangeError("maxBytes must be a whole number of 0 or more");
  }
  const checked = losses.map(({ path, effect }) => {
    if (!EFFECTS.includes(effect)) throw new TypeError(`an effect is one of ${EFFECTS.join(", ")}`);
    return { path: text(path, "a path"), effect };
  });
  const most = maxBytes === undefined ? undefined : BigInt(maxBytes);
  const { kept, missed, worktrees } = callHost("`undo`", () => undo.keep(checked, most));
  return { kept, missed, worktrees: Array.from(worktrees) };
}
