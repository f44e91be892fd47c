/** The open files and folders of `node:fs/promises`. */

import { Buffer } from "../buffer.ts";
import { createInterface } from "../readline.ts";
import { readFileSync, writeFileSync } from "./content.ts";
import { promised } from "./deferred.ts";
import * as descriptors from "./descriptors.ts";
import type { Dirent } from "./entries.ts";
import { readdirSync } from "./folders.ts";
import { type Options, type PathLike, spread, toText } from "./paths.ts";
import { ReadStream, WriteStream } from "./streams.ts";

export class FileHandle {
  fd: number;

  constructor(descriptor: number) {
    this.fd = descriptor;
  }

  #bound<A extends unknown[], R>(operation: (descriptor: number, ...args: A) => R) {
    return promised((...args: A) => operation(this.fd, ...args));
  }

  readonly stat = this.#bound(descriptors.fstatSync);
  readonly chmod = this.#bound(descriptors.fchmodSync);
  readonly utimes = this.#bound(descriptors.futimesSync);
  readonly truncate = this.#bound(descriptors.ftruncateSync);
  readonly sync = this.#bound(descriptors.fsyncSync);
  readonly datasync = this.sync;
  readonly readFile = this.#bound(readFileSync);
  readonly writeFile = this.#bound(writeFileSync);
  readonly appendFile = this.writeFile;

  readonly read = this.#bound(
    (
      descriptor,
      first?: ArrayBufferView | (descriptors.Range & { buffer?: Buffer }),
      ...range: unknown[]
    ) => {
      const isBuffer = ArrayBuffer.isView(first);
      const buffer = isBuffer ? first : (first?.buffer ?? Buffer.alloc(16 << 10));
      return { bytesRead: descriptors.readSync(descriptor, buffer, ...(isBuffer ? range : [first])), buffer };
    },
  );

  readonly write = this.#bound((descriptor, buffer: string | ArrayBufferView, ...rest: unknown[]) => ({
    bytesWritten: descriptors.writeSync(descriptor, buffer, ...rest),
    buffer,
  }));

  readonly close = this.#bound((descriptor) => {
    this.fd = -1;
    if (descriptor >= 0) descriptors.closeSync(descriptor);
  });

  createReadStream(options?: Options): ReadStream {
    return this.#closedBy(new ReadStream(undefined, { ...spread(options), fd: this.fd }));
  }

  createWriteStream(options?: Options): WriteStream {
    return this.#closedBy(new WriteStream(undefined, { ...spread(options), fd: this.fd }));
  }

  readLines(options?: Options) {
    return createInterface({ input: this.createReadStream(options) });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #closedBy<S extends NodeJS.EventEmitter>(stream: S): S {
    return stream.once("close", () => (this.fd = -1));
  }
}

export class Dir {
  readonly path: string;
  readonly #entries: Dirent[];

  constructor(path: PathLike, options?: { recursive?: boolean }) {
    this.path = toText(path);
    this.#entries = readdirSync(path, { ...options, withFileTypes: true }) as Dirent[];
  }

  readonly readSync = (): Dirent | null => this.#entries.shift() ?? null;
  readonly closeSync = (): void => void this.#entries.splice(0);
  readonly read = promised(this.readSync);
  readonly close = promised(this.closeSync);

  async *[Symbol.asyncIterator](): AsyncGenerator<Dirent> {
    yield* this.#entries.splice(0);
  }
}
