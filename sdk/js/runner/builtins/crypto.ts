/** `node:crypto` and the global `crypto`: digests and randomness. */

import { Buffer, toBytes, view } from "../../src/node/buffer.ts";
import { withCode } from "../../src/node/errors.ts";
import { withCallback } from "../../src/node/fs/deferred.ts";
import { Transform } from "../../src/node/stream.ts";
import { lackingObject } from "../lacking.ts";
import { lack, native } from "../native.ts";
import { bytesOf } from "../web/text.ts";

type Data = string | ArrayBufferView;
type Bytes = ArrayBuffer | ArrayBufferView;

/** The size of each algorithm's block, in bytes. */
const BLOCKS: Record<string, number> = {
  md5: 64,
  sha1: 64,
  sha224: 64,
  sha256: 64,
  sha384: 128,
  sha512: 128,
};

/** The host makes no more at once. */
const RANDOM_BYTES_AT_ONCE = 1 << 20;

function nameOf(algorithm: string): string {
  const name = algorithm.toLowerCase().replace(/^rsa-|-/g, "");
  return name in BLOCKS ? name : lack(`used the digest ${algorithm}`);
}

const digest = (name: string, ...parts: Uint8Array[]) =>
  view(native.digest(name, Buffer.concat(parts)) as Uint8Array);
const encoded = (bytes: Buffer, encoding?: BufferEncoding | "buffer") =>
  encoding && encoding !== "buffer" ? bytes.toString(encoding) : bytes;

class Hash extends Transform {
  readonly #finish: (content: Buffer) => Buffer;
  #parts: Buffer[] | undefined;

  constructor(finish: (content: Buffer) => Buffer, parts: Buffer[] = []) {
    super();
    this.#finish = finish;
    this.#parts = parts;
  }

  #open(): Buffer[] {
    if (!this.#parts) throw withCode("ERR_CRYPTO_HASH_FINALIZED", new Error("Digest already called"));
    return this.#parts;
  }

  update(data: Data, encoding?: BufferEncoding): this {
    this.#open().push(Buffer.from(toBytes(data, encoding)));
    return this;
  }

  copy(): Hash {
    return new Hash(this.#finish, [...this.#open()]);
  }

  digest(encoding?: BufferEncoding): Buffer | string {
    const content = Buffer.concat(this.#open());
    this.#parts = undefined;
    return encoded(this.#finish(content), encoding);
  }

  override _transform(chunk: Buffer, _: unknown, callback: () => void): void {
    this.update(chunk);
    callback();
  }

  override _flush(callback: (error: null, digest: Buffer) => void): void {
    callback(null, this.#finish(Buffer.concat(this.#open())));
  }
}

function createHash(algorithm: string): Hash {
  const name = nameOf(algorithm);
  return new Hash((content) => digest(name, content));
}

function createHmac(algorithm: string, key: Data): Hash {
  const name = nameOf(algorithm);
  const secret = toBytes(key);
  const block = new Uint8Array(BLOCKS[name] ?? 0);
  block.set(secret.length > block.length ? digest(name, secret) : secret);
  const padded = (pad: number) => block.map((byte) => byte ^ pad);
  return new Hash((content) => digest(name, padded(0x5c), digest(name, padded(0x36), content)));
}

function randomFillSync<T extends Bytes>(target: T, offset = 0, size?: number): T {
  const bytes = bytesOf(target).subarray(offset, size === undefined ? undefined : offset + size);
  for (let filled = 0; filled < bytes.length; filled += RANDOM_BYTES_AT_ONCE) {
    bytes.set(native.randomBytes(Math.min(RANDOM_BYTES_AT_ONCE, bytes.length - filled)), filled);
  }
  return target;
}

const randomBytes = (size: number) => randomFillSync(Buffer.alloc(size));

function randomUUID(): string {
  const bytes = randomBytes(16);
  bytes[6] = (bytes.readUInt8(6) & 0x0f) | 0x40;
  bytes[8] = (bytes.readUInt8(8) & 0x3f) | 0x80;
  return bytes.toString("hex").replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

function randomInt(first: number, second?: number): number {
  const [least, limit] = second === undefined ? [0, first] : [first, second];
  const range = limit - least;
  if (!(range > 0 && range <= 2 ** 48))
    throw withCode("ERR_OUT_OF_RANGE", new RangeError('The value of "max" is out of range'));
  for (;;) {
    const drawn = randomBytes(6).readUIntBE(0, 6);
    // Taking every number would favour the small results.
    if (drawn < 2 ** 48 - (2 ** 48 % range)) return least + (drawn % range);
  }
}

function timingSafeEqual(first: Bytes, second: Bytes): boolean {
  const [a, b] = [bytesOf(first), bytesOf(second)];
  if (a.length !== b.length) {
    throw withCode(
      "ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH",
      new RangeError("Input buffers must have the same byte length"),
    );
  }
  return a.reduce((difference, byte, index) => difference | (byte ^ (b[index] as number)), 0) === 0;
}

function withOptionalCallback<A extends unknown[], R>(operation: (...args: A) => R) {
  return (...args: unknown[]): unknown =>
    Reflect.apply(typeof args.at(-1) === "function" ? withCallback(operation) : operation, undefined, args);
}

const getRandomValues = <T extends ArrayBufferView>(target: T): T => randomFillSync(target);

const subtle = lackingObject("crypto.subtle", {
  digest: async (algorithm: string | { name: string }, data: Bytes) =>
    digest(nameOf(typeof algorithm === "string" ? algorithm : algorithm.name), bytesOf(data)).buffer,
});

export const webcrypto = { getRandomValues, randomUUID, subtle };

export default {
  createHash,
  createHmac,
  hash: (algorithm: string, data: Data, encoding: BufferEncoding = "hex") =>
    encoded(digest(nameOf(algorithm), toBytes(data)), encoding),
  getHashes: () => Object.keys(BLOCKS),
  getFips: () => 0,
  randomBytes: withOptionalCallback(randomBytes),
  randomInt: withOptionalCallback(randomInt),
  randomFill: withCallback(randomFillSync),
  randomFillSync,
  timingSafeEqual,
  webcrypto,
  ...webcrypto,
};
