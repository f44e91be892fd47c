// The JSON of `host/protocol`, as far as the window reads it.

export type Mode = "ask" | "plan" | "auto";
export type Status = "queued" | "running" | "done" | "failed" | "stopped";

export interface Channel {
  channel_id: string;
  name: string;
  description: string;
  dir_path: string;
  root_dir_path: string;
  parent_id: string | null;
  worktree: boolean;
  branch: string | null;
  assistant: string | null;
  mode: Mode;
  grants: string[];
  container_running: boolean;
  agent_running: boolean;
  agent_waiting: boolean;
}

export interface ChannelChange {
  name?: string;
  description?: string;
  assistant?: string;
  mode?: Mode;
  grant?: string[];
  revoke?: string[];
}

export interface InstalledAssistant {
  name: string;
  title: string;
}
export interface SideChat {
  channel_id: string;
  mode: Mode;
}

export interface Question {
  text: string;
  options: { label: string; description: string }[];
  multiple: boolean;
}

export interface Card {
  kind: "approval" | "plan" | "question";
  title: string;
  detail: string;
  choices: { id: string; label: string; allows: boolean }[];
  questions?: Question[];
}

export interface Answer {
  choice: string;
  answers?: string[][];
}

export interface Message {
  id: number;
  turn: number;
  author: "user" | "assistant" | "thinking" | "tool" | "card" | "cordon";
  status: Status;
  time: string;
  text: string;
  input?: string;
  output?: string;
  card?: Card;
  answer?: Answer;
  sender?: string;
}

export interface History {
  messages: Message[];
  has_earlier: boolean;
  queue: Message[];
}
export interface Explanation {
  turn: number;
  status: Status;
  prompt: string;
  text: string;
}

export interface Proposal {
  id: number;
  turn: number;
  kind: "memory" | "rename" | "description";
  status: "pending" | "applied" | "dismissed" | "failed" | "withdrawn";
  title: string;
  detail: string;
  category: string;
  why: string;
  error?: string;
}

export interface Learned {
  proposals: Proposal[];
  thread: string;
}
export interface Listing {
  entries: { name: string; is_folder: boolean; is_link: boolean }[];
  truncated: boolean;
}
export interface Paths {
  paths: string[];
  truncated: boolean;
}
export interface DiskFile {
  path: string;
  version: string;
  writable: boolean;
  text?: string;
}
export interface Changed {
  path: string;
  from: string | null;
  staged: string | null;
  unstaged: string | null;
}

export interface GitStatus {
  branch: string | null;
  upstream: string | null;
  ahead: number;
  behind: number;
  files: Changed[];
  truncated: boolean;
  commits: { id: string; subject: string; author: string; time: string }[];
}

export interface Diff {
  diff: string;
  truncated: boolean;
}

export interface Remembered {
  id: string;
  type: string;
  title: string;
  text: string;
  date: string;
  category: string | null;
  directories: string[];
  source: string | null;
}

export interface AuditEntry {
  id: number;
  time: string;
  kind: string;
  caller: string;
  project?: string;
  extension?: string;
  tool?: string;
  message: string;
  micros?: number;
}

export interface Extension {
  name: string;
  version: string | null;
  description: string;
  source: string;
  signer: string | null;
  state: "enabled" | "disabled" | "needs-consent";
  hooks: { event: string; matcher: string | null }[];
  capabilities: { capability: string; reason: string | null; granted: boolean }[];
  tools: { name: string; description: string }[];
  withheld: { name: string; reason: string }[];
  notes: string[];
}

export type DaemonEvent =
  | { type: "ready" }
  | { type: "channels" }
  | { type: "audit" }
  | { type: "layout"; channel_id: string; layout: unknown; by: string }
  | { type: "message"; channel_id: string; message: Message }
  | { type: "unqueued"; channel_id: string; id: number }
  | { type: "explanations"; channel_id: string }
  | { type: "proposals"; channel_id: string };

export type FromTerminal =
  | { type: "screen"; cols: number; rows: number }
  | { type: "ended"; code: number | null }
  | { type: "gone"; reason: string };

export interface StepResult {
  op: string;
  ok: boolean;
  error?: string;
  pane?: string;
  tab?: string;
}

export type ToWindow =
  | { type: "command"; id: string; steps: unknown[]; restricted: boolean }
  | { type: "go"; id: string }
  | { type: "cancel"; id: string }
  | { type: "done"; id: string; result: StepResult };
