// The generated wire types, narrower ones that tie a result to its step, and what a window reports of itself.

import type { OpenMode, Panel, SideView, Step } from "../wire.js";
import type * as wire from "../wire.js";

export type { OpenMode, Panel, SideView };

export type UiStep = Step;

/** A pane's id, a panel for the first such pane, `side`, or `$n` for step n's pane, counted from 1. */
export type PaneName = Extract<Step, { op: "remove_pane" }>["pane"];

export type UiOp = UiStep["op"];

/** What a step's result has beside `op` and `ok`. */
export interface StepGives {
  create_tab: { tab: string };
  rename_tab: { tab: string };
  add_pane: { pane: string };
  replace_pane: { pane: string };
  maximize_pane: { pane: string };
  open_side: { pane: "side" };
  send_input: { pane: string };
  read_output: {
    pane: string;
    output: string;
    /** The terminal's program has ended. */
    ended?: true;
  };
  wait_for: StepGives["read_output"] & {
    /** Only with `match`. It is false if the program ended first. */
    matched?: boolean;
  };
}

export type StepDone<O extends UiOp = UiOp> = O extends keyof StepGives
  ? { op: O; ok: true } & StepGives[O]
  : { op: O; ok: true };

export interface StepFailed {
  op: UiOp;
  ok: false;
  error: string;
  /** These two show the pane of a step that was cut short while it read or waited. */
  pane?: string;
  output?: string;
}

export type StepResult = StepDone | StepFailed;

export interface UiRan<S extends readonly UiStep[] = UiStep[]> {
  client_id: string;
  /** One for each step. */
  results: { -readonly [I in keyof S]: StepDone<S[I]["op"]> };
}

export interface UiState extends Omit<wire.UiState, "clients"> {
  /** The first is the one that a command goes to. */
  clients: UiWindow[];
}

export interface UiWindow extends Omit<wire.UiWindow, "state"> {
  /** Absent until the window reports, and for an agent unless it shows that agent's project. */
  state?: WindowState;
}

/** It has only the first two until a channel is open and loaded. */
export interface WindowState {
  focused: boolean;
  /** Empty with no channel open. */
  channel_id: string;
  tab?: string;
  tabs?: string[];
  canvas?: boolean;
  /** Those of the open tab. */
  panes?: WindowPane[];
  maximized?: string;
  side?: SideView;
}

export interface WindowPane {
  id: string;
  panel: Panel;
  open_mode?: OpenMode;
  /** Of a terminal. */
  status?: "connecting" | "running" | "completed" | "failed";
  /** Whether a terminal has just printed. */
  busy?: boolean;
}
