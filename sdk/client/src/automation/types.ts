// The generated wire types, and narrower ones that tie a reply to its request.

import type { Done, Endpoint, Handle, Intent, Progress, Read, Reserved, Since, Wait } from "../wire.js";

export type {
  AgentStatus,
  AgentStatusRequest,
  AgentStatusWaited,
  Discovery,
  Endpoint,
  FoundPane,
  Handle,
  Intent,
  ListedPane,
  Reserved,
  ServerScope,
  Waited,
} from "../wire.js";

export type ReadIntent = Extract<Intent, { kind: "read" }>;
export type SendIntent = Extract<Intent, { kind: "send" }>;
export type ReadResult = Extract<Done, { kind: "read" }>;
export type SendResult = Extract<Done, { kind: "send" }>;

export interface ExecutedRead extends Reserved {
  result: ReadResult;
  /** Only the first execution has the text. */
  read: Read;
}

export interface ExecutedSend extends Reserved {
  result: SendResult;
  read?: undefined;
}

export type Executed<I extends Intent = Intent> = I extends ReadIntent ? ExecutedRead : ExecutedSend;

type Completed = Extract<Progress, { status: "completed" }>;

export type OperationStatus = Reserved &
  (Completed | { status: Exclude<Progress, Completed>["status"]; result?: undefined });

export type WaitTerms = Pick<Wait, "match" | "timeoutMs" | "quietMs">;

/** For what one send printed, or on a pane. */
export type WaitRequest = WaitTerms &
  (
    | { handle: Handle; target?: undefined; since?: undefined }
    | { target: Endpoint; since?: Since; handle?: undefined }
  );
