import { signal } from "@preact/signals";
import { get } from "./http.ts";
import { Socket } from "./socket.ts";
import type { DaemonEvent } from "./types.ts";

type Kind = DaemonEvent["type"];

export const isAdrift = signal(false);

const listeners = new Set<(event: DaemonEvent) => void>();

/** Returns what stops it. */
export function on<K extends Kind>(
  kind: K,
  listen: (event: Extract<DaemonEvent, { type: K }>) => void,
): () => void {
  const listener = (event: DaemonEvent) =>
    event.type === kind && listen(event as Extract<DaemonEvent, { type: K }>);
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function followEvents(): () => void {
  const socket = new Socket<DaemonEvent>({
    path: () => "/api/ws/events",
    frame(event) {
      isAdrift.value = false;
      for (const listener of [...listeners]) listener(event);
    },
    closed() {
      isAdrift.value = true;
      // A page can't see why a socket was refused, and a request tells if the token is the cause.
      get("/api/status").catch(() => {});
    },
  });
  return () => socket.close();
}
