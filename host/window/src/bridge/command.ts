import type { StepResult, ToWindow } from "../daemon/types.ts";
import { findPane } from "../layout/edit.ts";
import type { Pane } from "../layout/model.ts";
import { currentId } from "../state/channels.ts";
import { type Workspace, workspaceOf } from "../state/workspace.ts";

type Reply = Extract<ToWindow, { type: "go" | "done" }>;

/** A command's progress, and its talk with the daemon. */
export class Command {
  readonly id: string;
  readonly steps: unknown[];
  readonly isRestricted: boolean;
  readonly results: StepResult[] = [];
  /** The channel that it stays in. */
  channel?: string;
  readonly #send: (frame: object) => void;
  readonly #cancellation = new AbortController();
  #awaited?: (reply: Reply) => void;

  constructor(
    { id, steps, restricted }: Extract<ToWindow, { type: "command" }>,
    send: (frame: object) => void,
  ) {
    this.id = id;
    this.steps = steps;
    this.isRestricted = restricted;
    this.#send = send;
  }

  get isCancelled(): boolean {
    return this.#cancellation.signal.aborted;
  }

  cancel(): void {
    this.#cancellation.abort();
  }

  receive(reply: Reply): void {
    this.#awaited?.(reply);
  }

  /** A step awaits everything through this, so that a cancelled command stops there and holds up no other. */
  async wait<T>(work: Promise<T>): Promise<T> {
    const { signal } = this.#cancellation;
    const value = await new Promise<T>((resolve, reject) => {
      const stop = () => reject(signal.reason);
      signal.addEventListener("abort", stop);
      work.then(resolve, reject).finally(() => signal.removeEventListener("abort", stop));
      if (signal.aborted) stop();
    });
    signal.throwIfAborted();
    return value;
  }

  ask<K extends Reply["type"]>(expected: K, frame: object): Promise<Extract<Reply, { type: K }>> {
    return this.wait(
      new Promise((resolve) => {
        this.#awaited = (reply) => reply.type === expected && resolve(reply as Extract<Reply, { type: K }>);
        this.#send({ ...frame, id: this.id });
      }),
    );
  }

  checkChannel(): void {
    if (this.channel === undefined || this.channel === currentId.value) return;
    throw new Error(
      `the user left ${this.channel} while the command ran; run the rest again, after a select_channel`,
    );
  }

  /** Throws once the user has left it, so read it again after each wait. */
  get workspace(): Workspace {
    this.checkChannel();
    if (this.channel === undefined) throw new Error("the window shows no channel; begin with select_channel");
    return workspaceOf(this.channel);
  }

  /** Replaces `$n` with the pane of step n's result. */
  paneName(name: string): string {
    if (!name.startsWith("$")) return name;
    const pane = /^\$\d+$/.test(name) ? this.results[Number(name.slice(1)) - 1]?.pane : undefined;
    if (!pane) throw new Error(`${name} names no earlier step that gave a pane; steps are counted from 1`);
    return pane;
  }

  pane(name: string): Pane {
    return findPane(this.workspace.tab, this.paneName(name));
  }
}
