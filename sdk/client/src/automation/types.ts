export interface ServerScope {
  serverId: string;
  /** Another for each tmux process. */
  generation: string;
}

/** One process in one pane. Take it from `discover` or `find`, and pass it on unchanged. */
export interface Endpoint {
  kind: "pane";
  environmentId: string;
  serverScope: ServerScope;
  paneLifetimeId: string;
  workspaceName: string;
  semanticPaneId: string;
}

export interface Handle {
  generation: string;
  operationId: string;
}

export interface ReadIntent {
  kind: "read";
  target: Endpoint;
  source: Endpoint | null;
}

export interface SendIntent {
  kind: "send";
  target: Endpoint;
  source: Endpoint | null;
  /** At most 16 KiB of UTF-8, without NUL. */
  text: string;
  enter: boolean;
}

export type Intent = ReadIntent | SendIntent;

export interface ListedPane {
  endpoint: Endpoint;
  title: string | null;
  sessionName: string;
}

export interface Discovery {
  version: 1;
  panes: ListedPane[];
  /** The pane whose credential the client has. */
  source: Endpoint | null;
}

export interface FoundPane {
  endpoint: Endpoint;
  /** As tmux calls it, such as `%3`. */
  paneId: string;
  name: string | null;
  title: string | null;
  role: string | null;
  /** What runs in its foreground: an assistant, a shell, or something else. */
  class: "agent" | "idle" | "busy";
  isWorking: boolean;
}

export interface Reserved {
  version: 1;
  handle: Handle;
}

export interface ReadResult {
  kind: "read";
  capturedBytes: number;
  returnedBytes: number;
  truncated: boolean;
}

export interface SendResult {
  kind: "send";
  submitted: boolean;
}

export interface ExecutedRead extends Reserved {
  result: ReadResult;
  /** Only the first execution has the text. */
  read: { availability: "available"; text: string } | { availability: "replay-unavailable"; text: null };
}

export interface ExecutedSend extends Reserved {
  result: SendResult;
  read?: undefined;
}

export type Executed<I extends Intent = Intent> = I extends ReadIntent ? ExecutedRead : ExecutedSend;

export type OperationStatus = Reserved &
  (
    | { status: "reserved" | "running" | "outcome-unknown"; result?: undefined }
    | { status: "completed"; result: ReadResult | SendResult }
  );

export interface WaitTerms {
  /** A regular expression in Rust's syntax, in which `^` and `$` match at each line. */
  match?: string;
  /** 60000 by default, and at most a day. */
  timeoutMs?: number;
  /** How long a silence ends a wait with no `match`, where the pane is no shell. 800 by default. */
  quietMs?: number;
}

/** For what one send printed, or on a pane. */
export type WaitRequest = WaitTerms &
  (
    | { handle: Handle; target?: undefined; since?: undefined }
    | { target: Endpoint; since?: "screen" | "now"; handle?: undefined }
  );

export interface Waited {
  outcome: "matched" | "finished" | "quiet" | "timed-out" | "program-exited" | "pane-gone" | "server-gone";
  matched: string | null;
  exitStatus: number | null;
  /** The end of what was printed, without escape sequences or the echo of the send. */
  output: string;
  truncated: boolean;
  /** Some output was never seen, so a match may have been missed. */
  gap: boolean;
}

export type AgentStatus = "blocked" | "working" | "done" | "idle" | "unknown";

export interface AgentStatusRequest {
  /** A session's name, or else a pane as `find` takes it. */
  session: string;
  status: AgentStatus;
  /** 60000 by default, and at most a day. */
  timeoutMs?: number;
}

export interface AgentStatusWaited {
  session: string;
  /** As it was last seen. */
  status: AgentStatus;
  /** False if the time ran out. */
  ok: boolean;
}
