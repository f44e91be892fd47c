import type { Endpoint, ServerScope } from "./types.js";

export interface Cursor {
  server: ServerScope;
  cursor: number;
}

export interface Batch {
  version: 1;
  type: "batch";
  server: ServerScope;
  after: number;
  cursor: number;
  /** The sequence numbers that the daemon no longer has. */
  gap: { from: number; through: number } | null;
  receipts: Receipt[];
}

export type OperationKind = "workspace.pane.send" | "workspace.pane.read";

/** One step of a read or a send. It never holds a terminal's text. */
export interface Receipt {
  type: "interaction.receipt";
  sequence: number;
  operationId: string;
  workspaceName: string;
  at: string;
  origin: "cli" | "mcp" | "sdk" | "external";
  operationKind: OperationKind;
  phase: "accepted" | "observed" | "rejected" | "timed-out";
  target: { kind: "pane"; semanticPaneId: string };
  sourceSemanticPaneId: string | null;
  summary:
    | { operationKind: OperationKind; characterCount: number; byteCount: number; submitted: boolean }
    | { operationKind: OperationKind; observedOnly: true };
  proof: { operationKind: OperationKind; observed: true; semanticPaneId: string } | null;
  resourceRevision: null;
  evidence: Evidence;
}

export interface Evidence {
  schemaVersion: 1;
  interactionId: string;
  revision: number;
  endpoints: { destination: Endpoint; source: Endpoint | null };
  actor: { kind: "unknown"; reason: string } | { kind: "cooperative"; bindingId: string; agentRunId: null };
  observation:
    | { kind: "admission"; operationId: string }
    | { kind: "cooperative-completion"; operationId: string; verification: string }
    | { kind: "stock-hook"; command: string };
  effect: { kind: "unknown" | "input-enqueued" | "snapshot-produced" };
  occurredAt: string | null;
  timeBasis: "daemon" | "unknown";
  receivedAt: string;
}

/** How much the daemon sees of other programs' tmux commands. */
export interface ObservationStatus {
  schemaVersion: 1;
  environmentId: string;
  serverScope: ServerScope;
  method: "stock-hooks" | "unavailable";
  capabilityVersion: number | null;
  commands: string[];
  effects: [];
  coverage: "partial" | "unavailable";
  cursor: null;
  lastGap: { reason: string; at: string; range: null } | null;
  droppedCount: string | null;
}

export type Frame =
  | Batch
  | ({ version: 1; server: ServerScope } & (
      | { type: "ready"; after: number; observationStatus: ObservationStatus }
      | { type: "status"; observationStatus: ObservationStatus }
      | { type: "retired" }
    ));
