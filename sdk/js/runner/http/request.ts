/** `http.ClientRequest`. Its body is sent whole, once it has ended. */

import { Buffer, toBytes } from "../../src/node/buffer.ts";
import { abortError, withCode } from "../../src/node/errors.ts";
import { Stream } from "../../src/node/stream.ts";
import { nextTick } from "../loop.ts";
import { type HeaderList, lack } from "../native.ts";
import { type Agent, requirePlainConnection } from "./agent.ts";
import { exchange } from "./exchange.ts";
import { addHeaders, IncomingMessage, TOKEN, validateHeaderName, validateHeaderValue } from "./messages.ts";
import { RequestSocket } from "./socket.ts";

type Value = string | number | string[];
type Callback = () => void;

export interface RequestOptions extends Record<string, unknown> {
  protocol?: string;
  host?: string;
  hostname?: string;
  port?: number | string;
  path?: string;
  method?: string;
  auth?: string;
  headers?: Record<string, Value> | string[];
  timeout?: number;
  signal?: AbortSignal;
}

export class ClientRequest extends Stream {
  readonly agent: Agent;
  readonly protocol: string;
  readonly host: string;
  method: string;
  path: string;
  socket: RequestSocket | null = null;
  res: IncomingMessage | null = null;
  headersSent = false;
  writable = true;
  writableEnded = false;
  writableFinished = false;
  finished = false;
  destroyed = false;
  aborted = false;
  readonly reusedSocket = false;
  readonly #authority: string;
  readonly #headers = new Map<string, [name: string, value: Value]>();
  readonly #chunks: Buffer[] = [];
  readonly #socket = new RequestSocket((error) => this.destroy(error));
  #breakOff = () => {};

  constructor(options: RequestOptions, agent: Agent) {
    super();
    requirePlainConnection(options, agent);
    this.agent = agent;
    this.protocol = options.protocol || agent.protocol;
    this.host = options.hostname || options.host || "localhost";
    this.method = (options.method || "GET").toUpperCase();
    this.path = options.path || "/";
    if (this.protocol !== agent.protocol) {
      const message = `Protocol "${this.protocol}" not supported. Expected "${agent.protocol}"`;
      throw withCode("ERR_INVALID_PROTOCOL", new TypeError(message));
    } else if (/[^\u0021-\u00ff]/.test(this.path)) {
      throw withCode("ERR_UNESCAPED_CHARACTERS", new TypeError("Request path contains unescaped characters"));
    } else if (!TOKEN.test(this.method)) {
      throw withCode(
        "ERR_INVALID_HTTP_TOKEN",
        new TypeError(`Method must be a valid HTTP token ["${this.method}"]`),
      );
    }
    if (this.method === "CONNECT" || Array.isArray(options.headers)) lack("made a raw HTTP request");
    const isUsualPort = !options.port || Number(options.port) === (this.protocol === "https:" ? 443 : 80);
    const name = /^[^[].*:/.test(this.host) || this.host.startsWith(":") ? `[${this.host}]` : this.host;
    this.#authority = isUsualPort ? name : `${name}:${options.port}`;

    for (const [name, value] of Object.entries(options.headers ?? {})) this.setHeader(name, value);
    if (!this.hasHeader("host")) this.setHeader("Host", this.#authority);
    if (options.auth && !this.hasHeader("authorization")) {
      this.setHeader("Authorization", `Basic ${Buffer.from(options.auth).toString("base64")}`);
    }
    this.#socket.on("timeout", () => this.emit("timeout"));
    this.setTimeout(options.timeout ?? Number(agent.options["timeout"] ?? 0));
    const { signal } = options;
    const abort = () => this.destroy(abortError(signal));
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort, { once: true });
    this.once("close", () => signal?.removeEventListener("abort", abort));
    nextTick(() => this.destroyed || this.emit("socket", (this.socket = this.#socket)));
  }

  setHeader(name: string, value: Value): this {
    if (this.headersSent)
      throw withCode(
        "ERR_HTTP_HEADERS_SENT",
        new Error("Cannot set headers after they are sent to the client"),
      );
    validateHeaderName(name);
    validateHeaderValue(name, value);
    this.#headers.set(name.toLowerCase(), [name, value]);
    return this;
  }

  getHeader(name: string): Value | undefined {
    return this.#headers.get(name.toLowerCase())?.[1];
  }

  hasHeader(name: string): boolean {
    return this.#headers.has(name.toLowerCase());
  }

  removeHeader(name: string): void {
    this.#headers.delete(name.toLowerCase());
  }

  getHeaderNames(): string[] {
    return [...this.#headers.keys()];
  }

  getHeaders(): Record<string, Value> {
    return Object.fromEntries([...this.#headers].map(([key, [, value]]) => [key, value]));
  }

  setTimeout(delay: number, callback?: Callback): this {
    this.#socket.setTimeout(delay);
    return callback ? this.once("timeout", callback) : this;
  }

  setNoDelay(): void {}
  setSocketKeepAlive(): void {}
  flushHeaders(): void {}
  cork(): void {}
  uncork(): void {}

  write(chunk: unknown, ...rest: unknown[]): boolean {
    const [encoding] = rest;
    this.#chunks.push(
      Buffer.from(toBytes(chunk, typeof encoding === "string" ? (encoding as BufferEncoding) : null)),
    );
    this.headersSent = true;
    if (typeof rest.at(-1) === "function") nextTick(rest.at(-1) as Callback);
    return true;
  }

  end(...args: unknown[]): this {
    if (typeof args.at(-1) === "function") this.once("finish", args.pop() as Callback);
    if (this.writableEnded || this.destroyed) return this;
    if (args[0]) this.write(args[0], args[1]);
    this.headersSent = this.writableEnded = this.finished = true;
    this.#send();
    nextTick(() => this.destroyed || ((this.writableFinished = true), this.emit("finish")));
    return this;
  }

  abort(): void {
    if (!this.aborted) nextTick(() => this.emit("abort"));
    this.aborted = true;
    this.destroy();
  }

  destroy(error?: Error): this {
    if (this.destroyed) return this;
    this.destroyed = true;
    this.#breakOff();
    this.#socket.setTimeout(0);
    nextTick(() => {
      const { res } = this;
      if (error || !res) this.emit("error", error ?? withCode("ECONNRESET", new Error("socket hang up")));
      if (res && !res.complete) res.destroy(withCode("ECONNRESET", new Error("aborted")));
      this.emit("close");
    });
    return this;
  }

  #send(): void {
    const { protocol, method, path } = this;
    const headers = [...this.#headers.values()].flatMap(([name, value]) =>
      [value].flat().map((one) => [name, `${one}`]),
    );
    const body = this.#chunks.length > 0 ? Buffer.concat(this.#chunks.splice(0)) : undefined;
    this.#breakOff = exchange(
      { protocol, host: this.#authority, method, path, headers: headers as HeaderList, body },
      {
        onHead: ({ status, statusText, headers }) => {
          const res = (this.res = new IncomingMessage());
          Object.assign(res, {
            statusCode: status,
            statusMessage: statusText,
            req: this,
            socket: this.#socket,
          });
          addHeaders(res, headers);
          this.#socket.noteActivity();
          res.once("close", () => this.destroy());
          if (!this.emit("response", res)) res.resume();
        },
        onData: (chunk) => {
          this.#socket.noteActivity();
          this.res?.push(chunk);
        },
        onEnd: () => {
          this.#socket.setTimeout(0);
          Object.assign(this.res ?? {}, { complete: true });
          this.res?.push(null);
        },
        onError: (error) => this.destroy(this.res ? undefined : error),
      },
    );
  }
}
