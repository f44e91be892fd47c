import { batch, effect, signal } from "@preact/signals";
import { on } from "../../daemon/events.ts";
import { isAway, withQuery } from "../../daemon/http.ts";
import { endPane, startPane } from "../../daemon/panes.ts";
import { Socket } from "../../daemon/socket.ts";
import type { FromTerminal } from "../../daemon/types.ts";
import type { Pane } from "../../layout/model.ts";
import { SIDE } from "../../state/workspace.ts";
import { Screen, type Size } from "./screen.ts";

const BUSY_MS = 1500;
/** The daemon skips ahead once 1 MiB is unacknowledged, so this holds a flood to 5 MiB a second and spares the page. */
const ACKNOWLEDGING_MS = 200;

export type TerminalPane = Pick<Pane, "id" | "openMode">;

const encoder = new TextEncoder();

/** This window's connection to one terminal. */
export class TerminalSession {
  readonly screen = new Screen();
  /** None until it is asked to start. */
  readonly status = signal<"connecting" | "running" | "completed" | "failed" | undefined>(undefined);
  readonly isBusy = signal(false);
  readonly hasScreen = signal(false);
  readonly exitCode = signal<number | null | undefined>(undefined);
  /** Why there is no terminal. */
  readonly error = signal<unknown>(undefined);
  readonly title = signal("");
  readonly #channel: string;
  readonly #pane: TerminalPane;
  readonly #stopListening = on("ready", () =>
    isAway(this.error.peek()) ? this.start() : this.#socket?.hurry(),
  );
  #socket?: Socket<FromTerminal>;
  #size?: Size;
  #isRedrawing = false;
  #isDisposed = false;
  #quiet?: number;
  /** What this connection has drawn and not yet acknowledged. */
  #untold = { bytes: 0 };

  constructor(channel: string, pane: TerminalPane) {
    this.#channel = channel;
    this.#pane = pane;
    const { xterm } = this.screen;
    xterm.onData((keys) => this.type(keys));
    xterm.onBinary((keys) => this.#socket?.send(Uint8Array.from(keys, (key) => key.charCodeAt(0))));
    xterm.onTitleChange((title) => (this.title.value = title));
  }

  start(): void {
    if (this.status.peek() === undefined || this.error.peek()) void this.#open();
  }

  /** Resolves once its screen has come. */
  async started(): Promise<void> {
    this.start();
    let stop = () => {};
    await new Promise<void>(
      (resolve) => (stop = effect(() => void (this.status.value === "connecting" || resolve()))),
    );
    stop();
    if (this.error.peek()) throw this.error.peek();
  }

  async restart(): Promise<void> {
    this.#socket?.close();
    this.status.value = "connecting";
    await endPane(this.#channel, this.#pane.id);
    if (!this.#isDisposed) await this.#open();
  }

  type(keys: string): void {
    this.#socket?.send(encoder.encode(keys));
  }

  paste(text: string): void {
    this.#socket?.send({ type: "paste", text });
    this.screen.xterm.scrollToBottom();
  }

  /** Makes the terminal as large as this window's pane. Another window may have sized it for its own. */
  fit(): void {
    const { room } = this.screen;
    if (!room || (room.cols === this.#size?.cols && room.rows === this.#size.rows)) return;
    if (this.#socket?.send({ type: "resize", ...room })) this.#size = room;
  }

  dispose(): void {
    this.#isDisposed = true;
    this.#stopListening();
    this.#socket?.close();
    clearTimeout(this.#quiet);
    this.status.value = undefined;
    this.screen.dispose();
  }

  async #open(): Promise<void> {
    batch(() => {
      this.status.value = "connecting";
      this.error.value = this.exitCode.value = undefined;
    });
    try {
      if (this.#pane.id !== SIDE) await startPane(this.#channel, this.#pane);
    } catch (error) {
      return this.#fail(error);
    }
    if (this.#isDisposed) return;
    this.#socket = new Socket<FromTerminal>({
      path: () => {
        this.#size = this.screen.room;
        return withQuery("/api/ws/terminal", { channel: this.#channel, pane: this.#pane.id, ...this.#size });
      },
      opened: () => {
        this.#untold = { bytes: 0 };
        this.fit();
      },
      frame: (frame) => this.#take(frame),
      bytes: (bytes) => this.#draw(bytes),
      closed: () => void (this.status.peek() === "running" && (this.status.value = "connecting")),
    });
  }

  #fail(error: unknown): void {
    this.#socket?.close();
    batch(() => {
      this.error.value = error;
      this.status.value = "failed";
    });
  }

  #take(frame: FromTerminal): void {
    if (frame.type === "gone") return this.#fail(new Error(frame.reason));
    if (frame.type === "ended") {
      this.exitCode.value = frame.code;
      this.status.value = frame.code ? "failed" : "completed";
      return;
    }
    this.#size = frame;
    this.#isRedrawing = true;
    this.screen.reset(frame);
    this.hasScreen.value = true;
    if (this.status.peek() === "connecting") this.status.value = "running";
  }

  #draw(output: Uint8Array): void {
    const untold = this.#untold;
    const tell = () => {
      if (untold === this.#untold) this.#socket?.send({ type: "shown", bytes: untold.bytes });
      untold.bytes = 0;
    };
    this.screen.xterm.write(output, () => {
      if (untold.bytes === 0) setTimeout(tell, ACKNOWLEDGING_MS);
      untold.bytes += output.length;
    });
    if (!this.#isRedrawing) {
      this.isBusy.value = true;
      clearTimeout(this.#quiet);
      this.#quiet = setTimeout(() => (this.isBusy.value = false), BUSY_MS);
    }
    this.#isRedrawing = false;
  }
}
