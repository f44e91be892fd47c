/**
 * Arranges the user's window, in the caller's project. Needs the `ui` capability.
 *
 * No step may add, close or touch a terminal or a chat. A read-only tool can only look.
 */

import * as ui from "cordon:ext/ui@0.1.1";

import { callHost, type Case } from "./host.ts";

export type State = {
  /** Rises whenever a window connects, leaves or changes. */
  version: number;
  /** The first is the one that steps go to. */
  clients: Window[];
};

export type Window = {
  client_id: string;
  focused: boolean;
  /** As in `2026-03-04T08:30:00Z`. */
  connected_at: string;
  focused_at?: string;
  /** Absent unless it shows a channel of this project. */
  state?: Shown;
};

/** It has only the channel while that loads. */
export type Shown = {
  channel_id: string;
  /** The open one. */
  tab?: string;
  tabs?: string[];
  canvas?: boolean;
  /** Those of the open tab. */
  panes?: Pane[];
  maximized?: string;
  side?: "learn" | "explain" | "shell";
};

export type Pane = {
  id: string;
  panel: string;
  open_mode?: "resume" | "fork" | "fresh";
  /** Of a terminal. */
  status?: "connecting" | "running" | "completed" | "failed";
  /** Whether a terminal has just printed. */
  busy?: boolean;
};

/** Those that an extension may add. */
export type Panel = "editor" | "file-tree" | "git" | "audit" | "extensions" | "memory";

/** A `pane` or `next_to` is an id, a panel for the first such pane, or `$n` for step n's pane, counted from 1. */
export type Step =
  | { op: "select_channel"; channel_id: string }
  | { op: "set_tab" | "remove_tab"; tab: string }
  | { op: "create_tab"; tab?: string; canvas?: boolean }
  | { op: "rename_tab"; tab: string; name: string }
  | { op: "add_pane"; panel: Panel; next_to?: string; direction?: "horizontal" | "vertical"; side?: "before" | "after" }
  | { op: "replace_pane"; pane: string; panel: Panel }
  | { op: "remove_pane" | "maximize_pane"; pane: string }
  | { op: "restore_pane" }
  | { op: "open_file"; path: string; line?: number };

export type StepResult = { op: Step["op"]; ok: boolean; error?: string; pane?: string; tab?: string };

export type Ran = {
  client_id: string;
  /** The first is a `select_channel`'s, whether or not the steps began with one. */
  results: StepResult[];
};

export class UiError extends Error {
  /**
   * `unavailable` is no open window, or no channel for the project. After `invalid` no step has run. `failed` is a
   * step that failed or a window that closed.
   */
  readonly code: "denied" | "unavailable" | "invalid" | "failed";
  /** How far the steps got. What they did stays done. */
  readonly results: StepResult[];

  constructor(code: UiError["code"], message?: string, results: StepResult[] = []) {
    // Cordon adds the cause of a refusal, and the line that mends it, to the result.
    super(code === "denied" ? "the use of the window was refused" : message);
    this.code = code;
    this.results = results;
  }
}

function call(operation: () => string): unknown {
  return JSON.parse(callHost("`ui`", operation, ({ tag, val }: Case<UiError["code"]>) => new UiError(tag, val)));
}

export function state(): State {
  return call(ui.state) as State;
}

/** They run in the project's channel, unless the first selects another. */
export function run(steps: readonly Step[]): Ran {
  if (!Array.isArray(steps)) throw new TypeError('run takes a list of steps, as in [{ op: "restore_pane" }]');
  const { error, ...ran } = call(() => ui.run(JSON.stringify(steps))) as Ran & { error?: string };
  const failed = ran.results.find(({ ok }) => !ok);
  const why = error ?? (failed && `${failed.op} failed: ${failed.error ?? ""}`);
  if (why !== undefined) throw new UiError("failed", why, ran.results);
  return ran;
}
