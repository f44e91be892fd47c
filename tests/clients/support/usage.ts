// Never run. It is type-checked against the built package, as a user's code would be.

import { AutomationInvocationError, createCordonAutomationSdk, type Handle, type Intent } from "@cordon/client";
import { createCordonUiClient, UiError, type UiStep } from "@cordon/client";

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

declare const planned: UiStep[];

const ui = createCordonUiClient({ baseUrl, token: ownerToken });
const { results } = await ui.run([
  { op: "add_pane", panel: "docker-shell", next_to: "chat" },
  { op: "send_input", pane: "$1", text: "make test" },
  { op: "wait_for", pane: "$1", match: "^(ok|FAIL)" },
]);
results[0].pane satisfies string;
results[2].output satisfies string;
results[2].matched satisfies boolean | undefined;
// @ts-expect-error Typing gives no output.
void results[1].output;
// @ts-expect-error There were three steps.
void results[3];
for (const result of (await ui.run(planned)).results) if (result.op === "create_tab") result.tab satisfies string;
await ui.run([{ op: "select_channel", channel_id: "ch-1" }, ...planned], { clientId: "a", timeoutMs: 90_000 });

// @ts-expect-error There is no such panel.
await ui.run([{ op: "add_pane", panel: "terminal" }]);
// @ts-expect-error It needs a text.
await ui.run([{ op: "send_input", pane: "chat" }]);
// @ts-expect-error The field is `lines`.
await ui.run([{ op: "read_output", pane: "chat", line: 3 }]);

for await (const { clients } of ui.watch()) clients[0]?.state?.panes?.[0]?.busy satisfies boolean | undefined;

export function lastSeen(error: unknown): string | undefined {
  const last = error instanceof UiError && error.code === "timed-out" ? error.results.at(-1) : undefined;
  return last?.ok === false ? last.output : undefined;
}
