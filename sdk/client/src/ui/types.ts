// The bridge's wire types, as in `host/protocol/src/ui`.

export type Panel =
  | "chat"
  | "chat-side"
  | "docker-agent"
  | "docker-shell"
  | "host-shell"
  | "editor"
  | "file-tree"
  | "git"
  | "audit"
  | "extensions"
  | "memory";

/** Which conversation a `docker-agent` or `chat-side` starts with. The default is `fork`, a copy of the chat's. */
export type OpenMode = "resume" | "fork" | "fresh";

export type SideView = "learn" | "explain" | "shell";

/** A pane's id, a panel for the first such pane, `side`, or `$n` for step n's pane, counted from 1. */
export type PaneName = Panel | "side" | `$${number}` | (string & {});

export type UiStep =
  | { op: "select_channel"; channel_id: string }
  | { op: "set_tab"; tab: string }
  | { op: "create_tab"; tab?: string; canvas?: boolean }
  | { op: "rename_tab"; tab: string; name: string }
  | { op: "remove_tab"; tab: string }
  | {
      op: "add_pane";
      panel: Panel;
      /** Without it, the tab's edge. */
      next_to?: PaneName;
      /** `horizontal`, the default, is left or right. */
      direction?: "horizontal" | "vertical";
      /** `before` is left or above. The default is `after`. */
      side?: "before" | "after";
      open_mode?: OpenMode;
    }
  | { op: "replace_pane"; pane: PaneName; panel: Panel; open_mode?: OpenMode }
  | { op: "remove_pane"; pane: PaneName }
  | { op: "maximize_pane"; pane: PaneName }
  | { op: "restore_pane" }
  | { op: "open_file"; path: string; line?: number }
  | { op: "show_message"; message_id: number }
  | { op: "open_side"; view: SideView }
  | { op: "close_side" }
  | {
      op: "send_input";
      pane: PaneName;
      text: string;
      /** Whether to press Enter, which is the default. */
      submit?: boolean;
    }
  | {
      op: "read_output";
      pane: PaneName;
      /** 50 by default, and at most 2000. */
      lines?: number;
    }
  | {
      op: "wait_for";
      pane: PaneName;
      /** In RE2 syntax. `^` and `$` match at each line. */
      match?: string;
      /** Without `match`, how long a silence must be. 2000 by default. */
      quiet_ms?: number;
      lines?: number;
    };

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

export interface UiState {
  /** Changes whenever a window connects, leaves or reports. It starts again with the daemon. */
  version: number;
  /** The first is the one that a command goes to. */
  clients: UiWindow[];
}

export interface UiWindow {
  client_id: string;
  focused: boolean;
  /** In RFC 3339, as is `focused_at`. */
  connected_at: string;
  focused_at?: string;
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
