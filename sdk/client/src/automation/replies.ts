// What each reply must look like, given its request.

import { type Check, count, either, flag, integer, list, nullable, object, oneOf, text } from "../shape.js";
import { DAEMON_CODES } from "./error.js";
import type { Batch, Cursor } from "./events.js";
import type { Handle, Intent, ReadResult, ServerScope } from "./types.js";

const version = oneOf(1);

const endpoint = object({
  kind: oneOf("pane"),
  environmentId: text,
  serverScope: object({ serverId: text, generation: text }),
  paneLifetimeId: text,
  workspaceName: text,
  semanticPaneId: text,
});

const sameHandle = ({ generation, operationId }: Handle) =>
  object({ generation: oneOf(generation), operationId: oneOf(operationId) });

export const sameServer = ({ serverId, generation }: ServerScope) =>
  object({ serverId: oneOf(serverId), generation: oneOf(generation) });

const sendResult = object({ kind: oneOf("send"), submitted: flag });

const readResult: Check = (value) => {
  if (!object({ kind: oneOf("read"), capturedBytes: count, returnedBytes: count })(value)) return false;
  const { capturedBytes, returnedBytes, truncated } = value as ReadResult;
  return returnedBytes <= capturedBytes && truncated === returnedBytes < capturedBytes;
};

const read = either(
  object({ availability: oneOf("available"), text }),
  object({ availability: oneOf("replay-unavailable"), text: oneOf(null) }),
);

export const refusal = object({ error: object({ code: oneOf(...DAEMON_CODES) }) });

export const discovery = object({
  version,
  panes: list(object({ endpoint, title: nullable(text), sessionName: text })),
  source: nullable(endpoint),
});

export const found = object({
  endpoint,
  paneId: text,
  name: nullable(text),
  title: nullable(text),
  role: nullable(text),
  class: oneOf("agent", "idle", "busy"),
  isWorking: flag,
});

export const reserved = object({ version, handle: object({ generation: text, operationId: text }) });

export function executed(handle: Handle, { kind }: Intent): Check {
  const outcome = kind === "read" ? { result: readResult, read } : { result: sendResult, read: oneOf(undefined) };
  return object({ version, handle: sameHandle(handle), ...outcome });
}

export function status(handle: Handle): Check {
  const about = { version, handle: sameHandle(handle) };
  return either(
    object({ ...about, status: oneOf("reserved", "running", "outcome-unknown") }),
    object({ ...about, status: oneOf("completed"), result: either(readResult, sendResult) }),
  );
}

export const waited = object({
  outcome: oneOf("matched", "finished", "quiet", "timed-out", "program-exited", "pane-gone", "server-gone"),
  matched: nullable(text),
  exitStatus: nullable(integer),
  output: text,
  truncated: flag,
  gap: flag,
});

export const agentStatus = object({
  session: text,
  status: oneOf("blocked", "working", "done", "idle", "unknown"),
  ok: flag,
});

const observationStatus = object({ method: text, coverage: text, commands: list(text) });

const receipt = object({
  type: oneOf("interaction.receipt"),
  sequence: count,
  operationId: text,
  origin: text,
  operationKind: text,
  phase: text,
  target: object({ semanticPaneId: text }),
  summary: object({}),
  evidence: object({ endpoints: object({ destination: endpoint, source: nullable(endpoint) }), actor: object({}) }),
});

/** Numbers may be left out, since an agent is shown only the panes that it reaches. */
function ascends({ after, cursor, receipts }: Batch): boolean {
  const rises = receipts.every(({ sequence }, index) => sequence > (receipts[index - 1]?.sequence ?? after));
  return rises && receipts.at(-1)?.sequence === cursor;
}

export function firstFrame({ server, cursor }: Cursor): Check {
  return object({ version, server: sameServer(server), type: oneOf("ready"), after: oneOf(cursor), observationStatus });
}

export function laterFrame({ server, cursor }: Cursor): Check {
  const about = { version, server: sameServer(server) };
  const batch = object({
    ...about,
    type: oneOf("batch"),
    after: oneOf(cursor),
    cursor: count,
    gap: nullable(object({ from: count, through: count })),
    receipts: list(receipt),
  });
  return either(
    (value) => batch(value) && ascends(value as Batch),
    object({ ...about, type: oneOf("status"), observationStatus }),
    object({ ...about, type: oneOf("retired") }),
  );
}
