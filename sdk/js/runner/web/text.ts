/** `TextEncoder` and `TextDecoder`. Only UTF-8 is decoded. */

import { withCode } from "../../src/node/errors.ts";
import { defineClasses, lack, native } from "../native.ts";

const NONE = new Uint8Array(0);

export function bytesOf(source: ArrayBufferLike | ArrayBufferView): Uint8Array {
  return ArrayBuffer.isView(source)
    ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength)
    : new Uint8Array(source);
}

export function concat(chunks: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const joined = new Uint8Array(chunks.reduce((length, chunk) => length + chunk.length, 0));
  let filled = 0;
  for (const chunk of chunks) {
    joined.set(chunk, filled);
    filled += chunk.length;
  }
  return joined;
}

/** Where a character that the bytes' end cuts short begins. */
function endOfWholeCharacters(bytes: Uint8Array): number {
  for (let back = 1; back <= Math.min(3, bytes.length); back++) {
    const byte = bytes[bytes.length - back] as number;
    if (byte < 0x80) break;
    if (byte >= 0xc0) return back < Math.clz32(~byte << 24) ? bytes.length - back : bytes.length;
  }
  return bytes.length;
}

class TextEncoder {
  get encoding(): string {
    return "utf-8";
  }

  encode(text: unknown = ""): Uint8Array {
    return native.encodeUtf8(`${text}`);
  }

  encodeInto(text: string, target: Uint8Array): { read: number; written: number } {
    const start = native.encodeUtf8(text).subarray(0, target.length);
    const bytes = start.subarray(0, endOfWholeCharacters(start));
    target.set(bytes);
    return { read: native.decodeUtf8(bytes).length, written: bytes.length };
  }
}

class TextDecoder {
  readonly encoding: string;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  #unfinished: Uint8Array = NONE;
  #isAtStart = true;

  constructor(label = "utf-8", options: { fatal?: boolean; ignoreBOM?: boolean } | null = {}) {
    this.encoding = /^\s*(?:unicode-1-1-)?utf-?8\s*$/i.test(label) ? "utf-8" : label;
    this.fatal = Boolean(options?.fatal);
    this.ignoreBOM = Boolean(options?.ignoreBOM);
  }

  decode(source: ArrayBuffer | ArrayBufferView = NONE, options?: { stream?: boolean }): string {
    if (this.encoding !== "utf-8") lack(`decoded text in the encoding ${this.encoding}`);
    let bytes = this.#unfinished.length > 0 ? concat([this.#unfinished, bytesOf(source)]) : bytesOf(source);
    this.#unfinished = NONE;
    if (options?.stream) {
      const end = endOfWholeCharacters(bytes);
      this.#unfinished = bytes.slice(end);
      bytes = bytes.subarray(0, end);
    }
    if (this.fatal && !native.isUtf8(bytes)) {
      const error = new TypeError("The encoded data was not valid for encoding utf-8");
      throw withCode("ERR_ENCODING_INVALID_ENCODED_DATA", error);
    }
    const text = native.decodeUtf8(bytes);
    const hasMark = this.#isAtStart && !this.ignoreBOM && text.startsWith("\ufeff");
    this.#isAtStart = !options?.stream || (this.#isAtStart && text === "");
    return hasMark ? text.slice(1) : text;
  }
}

defineClasses({ TextEncoder, TextDecoder });
