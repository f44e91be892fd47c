/** `http.IncomingMessage`, and the rules for headers. */

import { withCode } from "../../src/node/errors.ts";
import { Readable } from "../../src/node/stream.ts";
import type { HeaderList } from "../native.ts";

/** Of these, Node keeps only the first. */
const SINGLE =
  /^(?:age|authorization|content-(?:length|type)|etag|expires|from|host|last-modified|location|referer|retry-after|server|user-agent)$/;

export const TOKEN = /^[\^_`a-zA-Z\-0-9!#$%&'*+.|~]+$/;

export function validateHeaderName(name: string): void {
  if (typeof name === "string" && TOKEN.test(name)) return;
  throw withCode(
    "ERR_INVALID_HTTP_TOKEN",
    new TypeError(`Header name must be a valid HTTP token ["${name}"]`),
  );
}

export function validateHeaderValue(name: string, value: unknown): void {
  if (value === undefined) {
    throw withCode(
      "ERR_HTTP_INVALID_HEADER_VALUE",
      new TypeError(`Invalid value "undefined" for header "${name}"`),
    );
  }
  if (/[^\t\x20-\x7e\x80-\xff]/.test(String(value))) {
    throw withCode("ERR_INVALID_CHAR", new TypeError(`Invalid character in header content ["${name}"]`));
  }
}

export class IncomingMessage extends Readable {
  httpVersion = "1.1";
  httpVersionMajor = 1;
  httpVersionMinor = 1;
  statusCode: number | undefined;
  statusMessage: string | undefined;
  url = "";
  method = null;
  headers: Record<string, string | string[]> = {};
  headersDistinct: Record<string, string[]> = Object.create(null);
  rawHeaders: string[] = [];
  trailers = {};
  rawTrailers = [];
  complete = false;
  aborted = false;
  socket: unknown;
  req: { destroy(): void; setTimeout(delay: number, callback?: () => void): void } | undefined;

  override _read(): void {}

  override _destroy(error: Error | null, callback: (error: Error | null) => void): void {
    if (!this.complete) {
      this.aborted = true;
      this.emit("aborted");
      this.req?.destroy();
    }
    callback(this.listenerCount("error") > 0 ? error : null);
  }

  setTimeout(delay: number, callback?: () => void): this {
    this.req?.setTimeout(delay, () => this.emit("timeout"));
    return callback ? this.on("timeout", callback) : this;
  }
}

export function addHeaders(message: IncomingMessage, fields: HeaderList): void {
  message.rawHeaders = fields.flat();
  for (const [name, value] of fields) (message.headersDistinct[name] ??= []).push(value);
  for (const [name, values] of Object.entries(message.headersDistinct)) {
    const kept = SINGLE.test(name) ? values.slice(0, 1) : values;
    message.headers[name] = name === "set-cookie" ? [...kept] : kept.join(name === "cookie" ? "; " : ", ");
  }
}
