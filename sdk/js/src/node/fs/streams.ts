/** `fs.ReadStream` and `fs.WriteStream`. */

import type NodeStream from "node:stream";

import { later } from "#system";

import { Buffer } from "../buffer.ts";
import { Readable, Writable } from "../stream.ts";
import { closeSync, openSync, readSync, writeSync } from "./descriptors.ts";
import { type Options, type PathLike, spread } from "./paths.ts";

type Callback = (error?: Error | null) => void;

interface StreamOptions {
  fd?: number | { fd: number };
  flags?: string;
  mode?: number;
  autoClose?: boolean;
  start?: number;
  end?: number;
  highWaterMark?: number;
  signal?: AbortSignal;
}

interface FileStream extends NodeJS.EventEmitter {
  path: PathLike | undefined;
  fd: number | null;
  flags: string;
  mode: number | undefined;
  start: number | undefined;
}

/** Runs an operation in a later turn, as Node's threads would. */
function perform(operation: () => void, callback: Callback): void {
  later(() => {
    try {
      operation();
    } catch (error) {
      return callback(error as Error);
    }
    callback();
  });
}

function open(this: FileStream, callback: Callback): void {
  if (this.fd !== null) return callback();
  perform(
    () => (this.fd = openSync(this.path as PathLike, this.flags, this.mode)),
    (error) => {
      callback(error);
      if (error) return;
      this.emit("open", this.fd);
      this.emit("ready");
    },
  );
}

function close(this: FileStream, error: Error | null, callback: Callback): void {
  const { fd } = this;
  this.fd = null;
  perform(
    () => fd !== null && closeSync(fd),
    (failure) => callback(error ?? failure),
  );
}

const descriptorIn = ({ fd }: StreamOptions) => (typeof fd === "object" ? fd?.fd : fd) ?? null;

type Maker<S> = new (path: PathLike | undefined, options?: Options<StreamOptions>) => S;

export type ReadStream = NodeStream.Readable & FileStream & { end: number; bytesRead: number };
export type WriteStream = NodeStream.Writable & FileStream & { bytesWritten: number };

// These are functions and not classes, since `graceful-fs` calls them on objects of its own.

export const ReadStream = function (this: ReadStream, path: PathLike, options?: Options<StreamOptions>) {
  const given = spread(options);
  const {
    encoding,
    signal,
    highWaterMark = 64 << 10,
    autoClose = true,
    flags = "r",
    mode,
    start,
    end = Infinity,
  } = given;
  Object.assign(this, { path, fd: descriptorIn(given), flags, mode, start, end, bytesRead: 0 });
  Reflect.apply(Readable, this, [{ encoding, signal, highWaterMark, autoDestroy: autoClose }]);
} as unknown as Maker<ReadStream>;

export const WriteStream = function (this: WriteStream, path: PathLike, options?: Options<StreamOptions>) {
  const given = spread(options);
  const { encoding, signal, highWaterMark, autoClose = true, flags = "w", mode, start } = given;
  Object.assign(this, { path, fd: descriptorIn(given), flags, mode, start, bytesWritten: 0 });
  Reflect.apply(Writable, this, [
    { defaultEncoding: encoding, signal, highWaterMark, autoDestroy: autoClose },
  ]);
} as unknown as Maker<WriteStream>;

Object.assign(Object.setPrototypeOf(ReadStream.prototype, Readable.prototype), {
  _construct: open,
  _destroy: close,
  _read(this: ReadStream, size: number): void {
    const position = (this.start ?? 0) + this.bytesRead;
    const chunk = Buffer.alloc(Math.max(0, Math.min(size, this.end + 1 - position)));
    let length = 0;
    perform(
      () =>
        (length = readSync(this.fd as number, chunk, {
          position: this.start === undefined ? null : position,
        })),
      (error) => {
        this.bytesRead += length;
        if (error) this.destroy(error);
        else this.push(length > 0 ? chunk.subarray(0, length) : null);
      },
    );
  },
  close(this: ReadStream, callback?: Callback): void {
    if (callback) this.once("close", callback);
    this.destroy();
  },
});

Object.assign(Object.setPrototypeOf(WriteStream.prototype, Writable.prototype), {
  _construct: open,
  _destroy: close,
  _write(this: WriteStream, chunk: Buffer, _: BufferEncoding, callback: Callback): void {
    const position = this.start === undefined ? null : this.start + this.bytesWritten;
    perform(() => (this.bytesWritten += writeSync(this.fd as number, chunk, { position })), callback);
  },
  close(this: WriteStream, callback?: Callback): void {
    if (callback) this.once("close", callback);
    this.end();
  },
});

export function createReadStream(...args: ConstructorParameters<typeof ReadStream>): ReadStream {
  return new ReadStream(...args);
}

export function createWriteStream(...args: ConstructorParameters<typeof WriteStream>): WriteStream {
  return new WriteStream(...args);
}
