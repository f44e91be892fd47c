import { batch, computed, effect, signal } from "@preact/signals";
import { get, inChannel } from "../../daemon/http.ts";
import type { DiskFile } from "../../daemon/types.ts";
import { keyed } from "../../state/keyed.ts";
import { allWindows, thisWindow } from "../../state/storage.ts";
import type { Workspace } from "../../state/workspace.ts";
import { Buffer } from "./buffer.ts";

interface Kept {
  paths: string[];
  active?: string;
}

/** The files that are open in a channel, which all of its editor panes share. */
export class Desk {
  readonly buffers = signal<Buffer[]>([]);
  readonly #chosen = signal<string | undefined>(undefined);
  readonly active = computed(() => this.#find(this.#chosen.value) ?? this.buffers.value[0]);
  readonly #channel: string;

  constructor(channel: string) {
    this.#channel = channel;
    const key = `desk.${channel}`;
    const kept = thisWindow.read<Kept>(key) ?? allWindows.read<Kept>(key);
    this.buffers.value = kept?.paths.map((path) => new Buffer(channel, path)) ?? [];
    this.#chosen.value = kept?.active;
    effect(() => {
      const kept: Kept = {
        paths: this.buffers.value.map((buffer) => buffer.path),
        active: this.#chosen.value,
      };
      for (const shelf of [thisWindow, allWindows]) shelf.write(key, kept);
    });
    const keepDrafts = () => this.buffers.value.map((buffer) => buffer.keepDraft()).every(Boolean);
    addEventListener("beforeunload", (event) => keepDrafts() || event.preventDefault());
    addEventListener("pagehide", keepDrafts);
  }

  show(file: DiskFile, line?: number): void {
    const buffer = this.#find(file.path) ?? new Buffer(this.#channel, file.path);
    batch(() => {
      buffer.notice(file);
      if (line) buffer.goTo(line);
      if (!this.#find(file.path)) this.buffers.value = [...this.buffers.value, buffer];
      this.choose(buffer);
    });
  }

  choose(buffer: Buffer): void {
    this.#chosen.value = buffer.path;
  }

  close(buffer: Buffer): void {
    const index = this.buffers.value.indexOf(buffer);
    const rest = this.buffers.value.filter((other) => other !== buffer);
    batch(() => {
      if (buffer === this.active.value) this.#chosen.value = rest[Math.max(index - 1, 0)]?.path;
      this.buffers.value = rest;
      buffer.discard();
    });
  }

  #find(path?: string): Buffer | undefined {
    return this.buffers.value.find((buffer) => buffer.path === path);
  }
}

export const deskOf = keyed((channel) => new Desk(channel));

export async function openFile(workspace: Workspace, path: string, line?: number): Promise<void> {
  const file = await get<DiskFile>(inChannel(workspace.channel, "/file"), { path });
  workspace.reveal("editor");
  deskOf(workspace.channel).show(file, line);
}
