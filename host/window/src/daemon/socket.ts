import { token } from "./http.ts";

const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 2000;

interface Listener<Frame> {
  /** Asked before each attempt. */
  path(): string;
  opened?(): void;
  frame(frame: Frame): void;
  bytes?(bytes: Uint8Array): void;
  closed?(): void;
}

/** A WebSocket to the daemon that reconnects until it is closed. */
export class Socket<Frame> {
  readonly #listener: Listener<Frame>;
  #socket?: WebSocket;
  #retry?: number;
  #pause = FIRST_PAUSE_MS;

  constructor(listener: Listener<Frame>) {
    this.#listener = listener;
    this.#connect();
  }

  /** False if it isn't connected. Nothing is kept for later. */
  send(data: object | Uint8Array<ArrayBuffer>): boolean {
    if (this.#socket?.readyState !== WebSocket.OPEN) return false;
    this.#socket.send(data instanceof Uint8Array ? (data as Uint8Array<ArrayBuffer>) : JSON.stringify(data));
    return true;
  }

  /** Cuts a pause short, since a hidden tab's timers can be a minute late. */
  hurry(): void {
    if (this.#retry !== undefined) this.#connect();
  }

  close(): void {
    clearTimeout(this.#retry);
    this.#retry = undefined;
    if (this.#socket) this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket?.close();
  }

  #connect(): void {
    this.close();
    const listener = this.#listener;
    const socket = new WebSocket(`ws://${location.host}${listener.path()}`, [
      "cordon",
      `cordon.token.${token.peek()}`,
    ]);
    this.#socket = socket;
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      this.#pause = FIRST_PAUSE_MS;
      listener.opened?.();
    };
    socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
      if (typeof data === "string") listener.frame(JSON.parse(data) as Frame);
      else listener.bytes?.(new Uint8Array(data));
    };
    socket.onclose = () => {
      this.#retry = setTimeout(() => this.#connect(), this.#pause);
      this.#pause = Math.min(this.#pause * 2, LONGEST_PAUSE_MS);
      listener.closed?.();
    };
  }
}
