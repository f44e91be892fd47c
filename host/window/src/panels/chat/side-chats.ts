import { signal } from "@preact/signals";
import { on } from "../../daemon/events.ts";
import { inChannel, isAway, request } from "../../daemon/http.ts";
import { startPane } from "../../daemon/panes.ts";
import type { Mode, SideChat } from "../../daemon/types.ts";
import type { Pane } from "../../layout/model.ts";
import { workspaceOf } from "../../state/workspace.ts";

class SideChatPane {
  readonly chat = signal<SideChat | undefined>(undefined);
  readonly error = signal<unknown>(undefined);
  readonly #channel: string;
  readonly #pane: Pane;

  constructor(channel: string, pane: Pane) {
    this.#channel = channel;
    this.#pane = pane;
    const refresh = () => workspaceOf(channel).has(pane.id) && this.start();
    on("ready", () => isAway(this.error.value) && refresh());
  }

  /** Also reads its mode again, which answering a plan changes. */
  async started(): Promise<void> {
    this.chat.value = await startPane<SideChat>(this.#channel, this.#pane);
    this.error.value = undefined;
  }

  start(): void {
    this.started().catch((error: unknown) => (this.error.value = error));
  }

  async setMode(mode: Mode): Promise<void> {
    const chat = this.chat.value;
    if (!chat) return;
    await request("PATCH", inChannel(chat.channel_id), { mode });
    this.chat.value = { ...chat, mode };
  }
}

const known = new Map<string, SideChatPane>();

export function sideChatOf(channel: string, pane: Pane): SideChatPane {
  const key = `${channel}/${pane.id}`;
  const found = known.get(key) ?? new SideChatPane(channel, pane);
  known.set(key, found);
  return found;
}
