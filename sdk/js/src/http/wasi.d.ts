// The parts of WASI that `fetch` calls, as ComponentizeJS binds them.

declare module "wasi:io/poll@0.2.0" {
  export interface Pollable extends Disposable {
    ready(): boolean;
  }
  export function poll(pollables: Pollable[]): Uint32Array;
}

declare module "wasi:clocks/monotonic-clock@0.2.0" {
  import type { Pollable } from "wasi:io/poll@0.2.0";

  export function subscribeDuration(nanoseconds: bigint): Pollable;
}

declare module "wasi:http/types@0.2.0" {
  import type { Pollable } from "wasi:io/poll@0.2.0";

  type Result<T, E> = { tag: "ok"; val: T } | { tag: "err"; val: E };

  export interface Source extends Disposable {
    subscribe(): Pollable;
  }
  interface OutputStream extends Source {
    checkWrite(): bigint;
    write(contents: Uint8Array): void;
  }
  interface InputStream extends Source {
    read(length: bigint): Uint8Array;
  }
  export interface IncomingBody extends Disposable {
    stream(): InputStream;
  }
  interface IncomingResponse extends Disposable {
    status(): number;
    headers(): Fields;
    consume(): IncomingBody;
  }
  export interface FutureIncomingResponse extends Source {
    get(): { val: Result<IncomingResponse, { tag: string }> };
  }
  export class Fields {
    static fromList(entries: [string, Uint8Array][]): Fields;
    entries(): [string, Uint8Array][];
    [Symbol.dispose](): void;
  }
  export class OutgoingBody {
    static finish(body: OutgoingBody, trailers: undefined): void;
    write(): OutputStream;
    [Symbol.dispose](): void;
  }
  export class OutgoingRequest {
    constructor(headers: Fields);
    body(): OutgoingBody;
    setMethod(method: { tag: "other"; val: string }): void;
    setScheme(scheme: { tag: "HTTP" | "HTTPS" }): void;
    setAuthority(authority: string): void;
    setPathWithQuery(path: string): void;
  }
}

declare module "wasi:http/outgoing-handler@0.2.0" {
  import type { FutureIncomingResponse, OutgoingRequest } from "wasi:http/types@0.2.0";

  export function handle(request: OutgoingRequest, options: undefined): FutureIncomingResponse;
}
