// The steps on terminals and chats. The window decides which pane is meant and whether it may be used; the daemon runs them.

import { effect } from "@preact/signals";
import { MAX_LINES, type SideView, type StepResult } from "../daemon/types.ts";
import type { Pane, Panel } from "../layout/model.ts";
import { sideChatOf } from "../panels/chat/side-chats.ts";
import { terminalOf } from "../panels/terminal/terminals.ts";
import { findChannel } from "../state/channels.ts";
import { SIDE, type Workspace } from "../state/workspace.ts";
import type { Command } from "./command.ts";
import type { Fields } from "./fields.ts";
import { refuseExtension } from "./steps.ts";

export const DELEGATED = ["send_input", "read_output", "wait_for"];

const CONTAINED: Panel[] = ["docker-shell", "docker-agent", "chat", "chat-side"];

type Target = Pane | { id: typeof SIDE; view: SideView };

function refusal(op: string, name: string): Error {
  const why = name.startsWith("host-shell") ? "it is a shell on the host" : "it is no terminal or chat";
  return new Error(`${op} is refused on ${name}: ${why}; use ${CONTAINED.join(", ")} or ${SIDE}`);
}

/** Throws unless the step may go to the daemon. */
export function targetOf(fields: Fields, command: Command): Target {
  refuseExtension(command, "touch a terminal or a chat");
  const name = command.paneName(fields.required("pane"));
  if (name.startsWith("host-shell")) throw refusal(fields.op, name);
  if (fields.op === "send_input") fields.text("text");
  fields.boolean("submit");
  fields.string("match");
  fields.integer("lines", 1, MAX_LINES);
  fields.integer("quiet_ms", 0);

  if (name === SIDE) {
    const view = command.workspace.side;
    if (!view) throw new Error("the side view isn't open; open it with open_side");
    return { id: SIDE, view };
  }
  const pane = command.pane(name);
  if (!CONTAINED.includes(pane.panel)) throw refusal(fields.op, pane.id);
  return pane;
}

async function start(workspace: Workspace, target: Target): Promise<void> {
  workspace.release(target.id);
  if ("view" in target) {
    if (target.view === "shell") await terminalOf(workspace.channel, target).started();
  } else if (target.panel === "chat-side") {
    await sideChatOf(workspace.channel, target).started();
  } else if (target.panel !== "chat") {
    await terminalOf(workspace.channel, target).started();
  }
}

export async function delegate(fields: Fields, command: Command): Promise<StepResult> {
  const target = targetOf(fields, command);
  const { workspace } = command;
  const view = "view" in target ? target.view : undefined;
  const isOpen = () =>
    findChannel(workspace.channel) && (view ? workspace.side === view : workspace.has(target.id));

  let stopWatching = () => {};
  const closed = new Promise<never>((_, reject) => {
    stopWatching = effect(() => void (isOpen() || reject(new Error(`the pane ${target.id} was closed`))));
  });
  try {
    await command.wait(Promise.race([closed, start(workspace, target)]));
    command.checkChannel();
    const frame = {
      type: "delegate",
      step: command.results.length,
      channel_id: workspace.channel,
      pane: target.id,
      view,
    };
    return (await Promise.race([closed, command.ask("done", frame)])).result;
  } finally {
    stopWatching();
  }
}
