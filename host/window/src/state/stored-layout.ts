import { batch, signal } from "@preact/signals";
import { on } from "../daemon/events.ts";
import { get, hasStatus, inChannel, isAway, request } from "../daemon/http.ts";
import { DEFAULT_LAYOUT } from "../layout/defaults.ts";
import type { Layout } from "../layout/model.ts";
import { readLayout } from "../layout/read.ts";
import { complain } from "../ui/toasts.tsx";
import { clientId } from "./identity.ts";
import { thisWindow } from "./storage.ts";

const FAULTS = {
  newer:
    "this channel's layout was saved by a newer Cordon\nupdate Cordon, or replace the layout with the default one in the window",
  damaged: "this channel's layout can't be read\nreplace it with the default one in the window",
};

export class UnreadableLayout extends Error {}

/** A channel's layout. A change shows at once, and is kept in the browser until the daemon has it. */
export class StoredLayout {
  readonly layout = signal<Layout | undefined>(undefined);
  /** Why there is no layout. */
  readonly error = signal<unknown>(undefined);
  readonly #path: string;
  readonly #key: string;
  #unsaved?: Layout;
  #isSaving = false;
  #missedOther = false;
  /** Tells an answer that something newer has overtaken it. */
  #changes = 0;
  #loading: Promise<void>;

  constructor(channel: string) {
    this.#path = inChannel(channel, "/layout");
    this.#key = `unsaved.${channel}`;
    const unsaved = readLayout(thisWindow.read(this.#key));
    if (typeof unsaved === "object") this.#unsaved = unsaved;
    this.#loading = this.#load();
    on("ready", () => this.reload());
    on("layout", (event) => {
      if (event.channel_id !== channel || event.by === clientId) return;
      this.#changes++;
      this.#missedOther = this.#unsaved !== undefined;
      this.#take(event.layout);
    });
  }

  reload(): void {
    this.#loading = this.#load();
  }

  async loaded(): Promise<void> {
    if (this.layout.peek()) return;
    if (this.error.peek()) this.reload();
    await this.#loading;
    if (!this.layout.peek()) throw this.error.peek();
  }

  set(layout: Layout): void {
    this.#changes++;
    this.#keep(layout);
    this.#show(layout);
    void this.#save();
  }

  #show(layout?: Layout, error?: unknown): void {
    batch(() => {
      this.layout.value = layout;
      this.error.value = error;
    });
  }

  #keep(layout?: Layout): void {
    this.#unsaved = layout;
    thisWindow.write(this.#key, layout);
  }

  #take(stored: unknown): void {
    const read = stored === null ? DEFAULT_LAYOUT : readLayout(stored);
    if (typeof read === "object") return this.#show(this.#unsaved ?? read);
    this.#keep(undefined);
    this.#show(undefined, new UnreadableLayout(FAULTS[read]));
  }

  async #load(): Promise<void> {
    const changes = this.#changes;
    try {
      const stored = await get<unknown>(this.#path);
      if (changes === this.#changes) this.#take(stored);
      void this.#save();
    } catch (error) {
      if (!this.layout.peek()) this.error.value = error;
    }
  }

  async #save(): Promise<void> {
    if (this.#isSaving) return;
    this.#isSaving = true;
    try {
      for (let layout = this.#unsaved; layout; layout = this.#unsaved) {
        await request("PUT", this.#path, { layout, by: clientId });
        this.#changes++;
        if (this.#unsaved === layout) this.#keep(undefined);
      }
      // Only the daemon knows which of two windows saved last.
      if (this.#missedOther) this.reload();
      this.#missedOther = false;
    } catch (error) {
      if (!isAway(error) && !hasStatus(error, 404)) complain(error);
    } finally {
      this.#isSaving = false;
    }
  }
}
