// The open channel's terminals. They are kept apart from their panes, so that a step needn't wait for anything to be drawn.

import { effect, signal, untracked } from "@preact/signals";
import { currentWorkspace, SIDE } from "../../state/workspace.ts";
import { type TerminalPane, TerminalSession } from "./session.ts";

const terminals = signal<{ channel: string; pane: string; session: TerminalSession }[]>([]);

export function findTerminal(channel: string, pane: string): TerminalSession | undefined {
  return terminals.value.find((terminal) => terminal.channel === channel && terminal.pane === pane)?.session;
}

export function terminalOf(channel: string, pane: TerminalPane): TerminalSession {
  return untracked(() => {
    const found = findTerminal(channel, pane.id);
    if (found) return found;
    const session = new TerminalSession(channel, pane);
    terminals.value = [...terminals.value, { channel, pane: pane.id, session }];
    return session;
  });
}

// This only disconnects. The terminal runs on, and the daemon redraws it on our return.
effect(() => {
  const workspace = currentWorkspace.value;
  const isOpen = (pane: string) => (pane === SIDE ? workspace?.side === "shell" : workspace?.has(pane));
  const left = terminals.value.filter(({ channel, pane }) => channel !== workspace?.channel || !isOpen(pane));
  if (left.length === 0) return;
  terminals.value = terminals.value.filter((terminal) => !left.includes(terminal));
  untracked(() => left.forEach(({ session }) => session.dispose()));
});
