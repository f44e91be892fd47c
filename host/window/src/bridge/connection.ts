// Nothing here waits on a timer or a frame, since a hidden tab gets few of either.

import { computed } from "@preact/signals";
import { on } from "../daemon/events.ts";
import { Socket } from "../daemon/socket.ts";
import type { ToWindow } from "../daemon/types.ts";
import { clientId } from "../state/identity.ts";
import { Command } from "./command.ts";
import { describeWindow } from "./report.ts";
import { run } from "./run.ts";

/** Returns what disconnects it. */
export function connectBridge(): () => void {
  const commands = new Map<string, Command>();
  const state = computed(() => JSON.stringify(describeWindow()));
  let reported: string | undefined;
  let last = Promise.resolve();

  function report(): void {
    if (state.value === reported) return;
    if (socket.send({ type: "state", state: JSON.parse(state.value) as object })) reported = state.value;
  }

  function send(frame: object): void {
    report();
    socket.send(frame);
  }

  async function answer(command: Command): Promise<void> {
    await run(command);
    if (commands.get(command.id) === command) commands.delete(command.id);
    if (!command.isCancelled) send({ type: "result", id: command.id, results: command.results });
  }

  function dropAll(): void {
    for (const command of commands.values()) command.cancel();
    commands.clear();
  }

  const socket = new Socket<ToWindow>({
    path: () => "/api/ws/ui",
    opened() {
      socket.send({ type: "hello", client_id: clientId });
      reported = undefined;
      report();
    },
    frame(frame) {
      if (frame.type === "cancel") return commands.get(frame.id)?.cancel();
      if (frame.type !== "command") return commands.get(frame.id)?.receive(frame);
      const command = new Command(frame, send);
      commands.set(command.id, command);
      last = last.then(() => answer(command));
    },
    closed: dropAll,
  });

  const stops = [
    state.subscribe(() => queueMicrotask(report)),
    on("ready", () => socket.hurry()),
    dropAll,
    () => socket.close(),
  ];
  return () => stops.forEach((stop) => stop());
}
