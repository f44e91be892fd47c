import { signal } from "@preact/signals";
import { on } from "../daemon/events.ts";
import { get } from "../daemon/http.ts";
import type { InstalledAssistant } from "../daemon/types.ts";

export const assistants = signal<InstalledAssistant[]>([]);

export async function refreshAssistants(): Promise<void> {
  assistants.value = await get<InstalledAssistant[]>("/api/assistants");
}

export const assistantTitle = (name: string): string =>
  assistants.value.find((assistant) => assistant.name === name)?.title ?? name;

// Without the list, an assistant goes by its name.
on("ready", () => refreshAssistants().catch(() => {}));
