/**
 * Terminals in containers that have the extension's grants. Needs the `panes` capability.
 *
 * A pane outlasts the call, and only this extension reaches it, from the same project. A read-only tool can't
 * open, type into or close one.
 */

import * as panes from "cordon:ext/panes@0.1.1";

import { callHost, type Case, text } from "./host.ts";

/** Below the 30 s that a call may take by default. */
export const DEFAULT_TIMEOUT_MS = 25_000;

const MAX_TIMEOUT_MS = 2 ** 32 - 1;

export type Waited = {
  /** `finished` is the end of a shell's command or another program's silence, and `ended` the pane's end. */
  outcome: "matched" | "finished" | "timed-out" | "ended";
  /** What the pattern matched. */
  matched?: string;
  /** The last 16 KiB, without escape sequences or the echo of the input. */
  output: string;
  /** Of the command that was sent to a shell, or of the pane's program once that has ended. */
  exitStatus?: number;
};

const MESSAGES = {
  // Cordon adds the cause, and the line that mends it, to the result.
  denied: "the use of panes was refused",
  "not-found": "the extension has no such pane in this project",
};

export class PaneError extends Error {
  readonly code: "denied" | "not-found" | "other";

  constructor(code: PaneError["code"], message?: string) {
    super(code === "other" ? message : MESSAGES[code]);
    this.code = code;
  }
}

function call<T>(operation: () => T): T {
  return callHost("`panes`", operation, ({ tag, val }: Case<PaneError["code"]>) => new PaneError(tag, val));
}

export class Pane {
  /** For `get`, in a later call. */
  readonly id: string;
  readonly title: string;
  /** Whether its program ran when this object was made. One that has ended can still be read. */
  readonly running: boolean;

  constructor({ id, title, running }: { id: string; title: string; running: boolean }) {
    this.id = text(id, "an id");
    this.title = title;
    this.running = running;
  }

  /** The last 16 KiB of its screen and history, without escape sequences. */
  read(): string {
    return call(() => panes.read(this.id));
  }

  /** Types at most 16 KiB, and says whether Enter was pressed. */
  send(input: string, { enter = true }: { enter?: boolean } = {}): boolean {
    return call(() => panes.send(this.id, text(input, "the text"), Boolean(enter)));
  }

  /**
   * Until the output since the last `send` matches, or with no pattern until the command has finished. The pattern
   * has the syntax of Rust's `regex`, and its `^` and `$` match at each line. A timeout is an outcome, not an error.
   */
  wait(options: { pattern?: string; timeoutMs?: number } = {}): Waited {
    // Either would be taken for no options, and so for no pattern.
    if (typeof options !== "object" || options instanceof RegExp) {
      throw new TypeError('wait takes options, as in { pattern: "^ready$" }');
    }
    const { pattern, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
    if (!(timeoutMs >= 0)) throw new RangeError("timeoutMs must be 0 or more");
    const wanted = pattern == null ? undefined : text(pattern, "a pattern");
    return { ...call(() => panes.wait(this.id, wanted, Math.min(Math.round(timeoutMs), MAX_TIMEOUT_MS))) };
  }

  /** If its program still runs, nothing that it wrote reaches the host. */
  close(): void {
    call(() => panes.close(this.id));
  }
}

/** Starts a program with its arguments, or else a shell. What it writes reaches the host when it ends. */
export function open(options: { command?: readonly string[]; title?: string } = {}): Pane {
  const { command = [], title = "" } = options;
  if (typeof options !== "object" || Array.isArray(options) || !Array.isArray(command)) {
    throw new TypeError('open takes options with a list of words, as in { command: ["make", "test"] }');
  }
  const words = Array.from(command, (word) => text(word, "a word"));
  return new Pane(call(() => panes.open(words, text(title, "a title"))));
}

/** The oldest comes first. */
export function list(): Pane[] {
  return Array.from(call(panes.list), (found) => new Pane(found));
}

export function get(id: string): Pane {
  const pane = list().find((found) => found.id === id);
  if (!pane) throw new PaneError("not-found");
  return pane;
}
