import { signal } from "@preact/signals";
import { CircleAlert, X } from "lucide";
import type { VNode } from "preact";
import { messageOf } from "../daemon/http.ts";
import { Icon, IconButton } from "./Icon.tsx";
import { Complaint } from "./states.tsx";

const SHOWN_MS = 15_000;

const toasts = signal<string[]>([]);

const dismiss = (message: string) => (toasts.value = toasts.value.filter((other) => other !== message));

export function complain(error: unknown): void {
  const message = messageOf(error);
  if (toasts.peek().includes(message)) return;
  toasts.value = [...toasts.peek(), message];
  setTimeout(() => dismiss(message), SHOWN_MS);
}

/** Runs something that the user asked for, and tells them if it fails. */
export async function attempt(action: () => unknown): Promise<void> {
  try {
    await action();
  } catch (error) {
    complain(error);
  }
}

export function Toasts(): VNode {
  return (
    <div class="toasts">
      {toasts.value.map((message) => (
        <div class="toast" key={message}>
          <Icon of={CircleAlert} />
          <Complaint error={message} />
          <IconButton of={X} label="Dismiss" onClick={() => dismiss(message)} />
        </div>
      ))}
    </div>
  );
}
