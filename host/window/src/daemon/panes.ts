// Starts and ends what the daemon keeps for a pane: a terminal or a side chat.

import type { Pane } from "../layout/model.ts";
import { thisWindow } from "../state/storage.ts";
import { complain } from "../ui/toasts.tsx";
import { on } from "./events.ts";
import { hasStatus, inChannel, isAway, request } from "./http.ts";

const unended = thisWindow.signal<string[]>("unended", []);
const latest = new Map<string, Promise<unknown>>();

/** An end must not overtake the start that it undoes. */
function inTurn<T>(method: string, path: string, body?: object): Promise<T> {
  const send = () => request<T>(method, path, body);
  const sent = latest.get(path)?.then(send, send) ?? send();
  const forget = () => latest.get(path) === sent && latest.delete(path);
  latest.set(path, sent);
  sent.then(forget, forget);
  return sent;
}

export function startPane<T>(channel: string, pane: Pick<Pane, "id" | "openMode">): Promise<T> {
  const path = inChannel(channel, `/panes/${pane.id}`);
  if (unended.peek().includes(path)) void end(path);
  return inTurn("PUT", path, { open_mode: pane.openMode });
}

async function end(path: string): Promise<void> {
  try {
    await inTurn("DELETE", path);
  } catch (error) {
    if (isAway(error)) return;
    if (!hasStatus(error, 404)) complain(error);
  }
  unended.value = unended.value.filter((other) => other !== path);
}

/** If the daemon is away, it is told when it is back. */
export function endPane(channel: string, pane: string): Promise<void> {
  const path = inChannel(channel, `/panes/${pane}`);
  unended.value = [...unended.value, path];
  return end(path);
}

on("ready", () => unended.value.forEach((path) => void end(path)));
