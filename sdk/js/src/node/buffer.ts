/** `node:buffer`: the `buffer` package, with the engine's own codecs in place of its slow ones, and what Node has added since. */

import library from "buffer/index.js";

import { withCode, wrongType } from "./errors.ts";

type Encoding = BufferEncoding | undefined;

/** Engines that have these methods encode far faster than the package does. */
interface Base64Methods {
  toBase64?(): string;
  fromBase64?(text: string): Uint8Array;
}

export const Buffer = library.Buffer as unknown as BufferConstructor;
export const { SlowBuffer, INSPECT_MAX_BYTES, kMaxLength } =
  library as unknown as typeof import("node:buffer");
export const { atob, btoa, Blob, File } = globalThis;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const { from, byteLength, isEncoding } = Buffer;
const { toString, write, equals, copy } = Buffer.prototype as Buffer;

const isUtf8Name = (encoding: unknown) => typeof encoding !== "string" || /^(?:utf-?8)?$/i.test(encoding);
/** The package reads both alphabets, under one name. */
const known = <T>(encoding: T) => (encoding === "base64url" ? "base64" : encoding);

/** Gives a `Buffer` on the same memory. */
export function view(bytes: ArrayBufferView): Buffer {
  return Object.setPrototypeOf(
    new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength),
    Buffer.prototype,
  );
}

export function toBytes(data: unknown, encoding?: BufferEncoding | null): Buffer {
  if (typeof data === "string") return Buffer.from(data, encoding ?? "utf8");
  if (ArrayBuffer.isView(data)) return view(data);
  throw wrongType("data", "of type string or an instance of Buffer, TypedArray, or DataView", data);
}

export function isUtf8(bytes: Uint8Array): boolean {
  return view(encoder.encode(decoder.decode(bytes))).equals(bytes);
}

export function isAscii(bytes: Uint8Array): boolean {
  return bytes.every((byte) => byte < 0x80);
}

function fromText(text: string, encoding: Encoding): Buffer {
  if (isUtf8Name(encoding)) return view(encoder.encode(text));
  if (!Buffer.isEncoding(encoding ?? "")) throw unknownEncoding(encoding);
  try {
    const decoded = encoding === "base64" && (Uint8Array as Base64Methods).fromBase64?.(text);
    if (decoded) return view(decoded);
  } catch {
    // The package skips what isn't Base64, as Node does.
  }
  return Reflect.apply(from, Buffer, [text, known(encoding)]);
}

function unknownEncoding(encoding: unknown): TypeError {
  return withCode("ERR_UNKNOWN_ENCODING", new TypeError(`Unknown encoding: ${encoding}`));
}

Object.assign(Buffer, {
  from: (value: unknown, ...rest: unknown[]): Buffer =>
    typeof value === "string"
      ? fromText(value, rest[0] as Encoding)
      : Reflect.apply(from, Buffer, [value, ...rest]),
  byteLength: (value: string, encoding: Encoding): number =>
    typeof value === "string" && isUtf8Name(encoding)
      ? encoder.encode(value).length
      : byteLength(value, known(encoding)),
  isEncoding: (encoding: string): boolean => isEncoding(known(encoding)),
});

Object.assign(Buffer.prototype, {
  toString(this: Buffer, encoding: Encoding, start = 0, end = this.length): string {
    const length = Math.max(0, Math.min(end, this.length) - Math.max(start, 0));
    const bytes = new Uint8Array(this.buffer, this.byteOffset + (length && Math.max(start, 0)), length);
    if (isUtf8Name(encoding)) return decoder.decode(bytes);
    if (!Buffer.isEncoding(encoding ?? "")) throw unknownEncoding(encoding);
    if (known(encoding) !== "base64") return toString.call(this, encoding, start, end);
    const text = (bytes as Base64Methods).toBase64?.() ?? toString.call(this, "base64", start, end);
    return encoding === "base64" ? text : text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  },
  write(this: Buffer, text: string, ...rest: unknown[]): number {
    return Reflect.apply(write, this, [text, ...rest.map(known)]);
  },
  equals(this: Buffer, other: Uint8Array): boolean {
    return equals.call(this, other instanceof Uint8Array ? view(other) : other);
  },
  copy(this: Buffer, target: Uint8Array, ...range: number[]): number {
    return copy.call(this, target instanceof Uint8Array ? view(target) : target, ...range);
  },
});

export default { Buffer, SlowBuffer, INSPECT_MAX_BYTES, kMaxLength, atob, btoa, Blob, File, isUtf8, isAscii };
