import { messageOf } from "../daemon/http.ts";
import type { StepResult } from "../daemon/types.ts";
import { currentId } from "../state/channels.ts";
import type { Command } from "./command.ts";
import { delegate, DELEGATED, targetOf } from "./delegate.ts";
import { Fields } from "./fields.ts";
import { STEPS } from "./steps.ts";

async function runStep(fields: Fields, command: Command): Promise<StepResult> {
  const { op } = fields;
  const step = Object.hasOwn(STEPS, op) ? STEPS[op] : undefined;
  if (!step && !DELEGATED.includes(op)) {
    throw new Error(
      `there is no op "${op}"; the ops are ${[...Object.keys(STEPS), ...DELEGATED].join(", ")}`,
    );
  }
  fields.refuseUnknown();
  const selects = op === "select_channel";
  if (!selects) await command.wait(command.workspace.stored.loaded());
  // The window's refusal must not depend on anything that the daemon says.
  if (!step) targetOf(fields, command);

  await command.ask("go", { type: "step", results: command.results });
  if (!step) return delegate(fields, command);
  if (command.isRestricted && !selects) command.workspace.hold();
  return { op, ok: true, ...(await step(fields, command)) };
}

/** Fills in the command's results, up to the first step that fails. */
export async function run(command: Command): Promise<void> {
  command.channel = currentId.value;
  for (const step of command.steps) {
    if (command.isCancelled) return;
    const fields = new Fields(step);
    const result = await runStep(fields, command).catch((error: unknown) => ({
      op: fields.op,
      ok: false,
      error: messageOf(error),
    }));
    command.results.push(result);
    if (!result.ok) return;
  }
}
