// Never run. It is type-checked against the built package, as a user's code would be.

import { AutomationInvocationError, createCordonAutomationSdk, type Handle, type Intent } from "@cordon/client";

declare const baseUrl: string, ownerToken: string, saved: Intent;

const client = createCordonAutomationSdk({ baseUrl, ownerToken });
const { panes } = await client.discover();
const target = panes.find((pane) => pane.title === "Tests")?.endpoint;
if (!target) throw new Error("no such pane");
const intent = { kind: "read" as const, target, source: null };
const { handle } = await client.reserve(intent);
const response = await client.execute(handle, intent);
if (response.read.availability === "available") response.read.text satisfies string;

const sent = await client.execute(handle, { kind: "send", target, source: null, text: "ls", enter: true });
sent.result.submitted satisfies boolean;
(await client.execute(handle, saved)).read?.text satisfies string | null | undefined;

const status = await client.status(handle, { signal: AbortSignal.abort() });
if (status.status === "completed") status.result.kind satisfies "read" | "send";

client.subscribe({ server: target.serverScope, onBatch: ({ receipts }) => receipts[0].evidence.actor.kind });

// @ts-expect-error A send must say whether to press Enter.
await client.reserve({ kind: "send", target, source: null, text: "ls" });
// @ts-expect-error A wait takes one of the two.
await client.wait({ handle, target });

export function uncertain(error: unknown): Handle | null {
  return error instanceof AutomationInvocationError && error.code === "response-unconfirmed" ? error.handle : null;
}
