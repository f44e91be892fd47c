/** `node:zlib`. A stream gives its output whole, when its input ends. */

import { Buffer, toBytes, view } from "../../src/node/buffer.ts";
import { withCode } from "../../src/node/errors.ts";
import { withCallback } from "../../src/node/fs/deferred.ts";
import { Transform } from "../../src/node/stream.ts";
import { lackingFunction } from "../lacking.ts";
import { lack, native } from "../native.ts";
import { surface } from "../surface.ts";

interface Options {
  level?: number;
  finishFlush?: number;
  maxOutputLength?: number;
  dictionary?: unknown;
  info?: boolean;
}

const CODECS = [
  "gzip",
  "gunzip",
  "deflate",
  "inflate",
  "deflateRaw",
  "inflateRaw",
  "unzip",
  "brotliDecompress",
];
const USUAL_LEVEL = 6;
/** Where a gzip header names the system that made it, and the number for Unix. */
const [SYSTEM_AT, UNIX] = [9, 3];

function transcode(
  codec: string,
  data: string | ArrayBuffer | ArrayBufferView,
  options: Options = {},
): Buffer {
  if (options.dictionary || options.info) lack("used `zlib` with a dictionary or `info`");
  const bytes = data instanceof ArrayBuffer ? Buffer.from(data) : toBytes(data);
  const chosen = codec === "unzip" ? (bytes[0] === 0x1f ? "gunzip" : "inflate") : codec;
  const { level = -1, maxOutputLength = Infinity } = options;
  let output;
  try {
    output = view(native.transcode(chosen, bytes, level < 0 ? USUAL_LEVEL : level));
  } catch (reason) {
    // HTTP clients ask for this leniency, since a reply may name an encoding and have no body.
    if (bytes.length === 0 && options.finishFlush !== undefined) return bytes;
    if (reason === "cut-short") throw withCode("Z_BUF_ERROR", new Error("unexpected end of file"));
    throw withCode("Z_DATA_ERROR", new Error("incorrect header check"));
  }
  if (output.length > maxOutputLength) {
    throw withCode(
      "ERR_BUFFER_TOO_LARGE",
      new RangeError(`Cannot create a Buffer larger than ${maxOutputLength} bytes`),
    );
  }
  if (codec === "gzip") output[SYSTEM_AT] = UNIX;
  return output;
}

function createStream(codec: string, options?: Options) {
  const chunks: Buffer[] = [];
  const stream = new Transform({
    transform(chunk: Buffer, _, callback) {
      chunks.push(Buffer.from(chunk));
      callback();
    },
    flush: (callback) =>
      withCallback(() => transcode(codec, Buffer.concat(chunks), options))(callback as never),
  });
  return Object.assign(stream, { flush: lackingFunction("zlib.flush"), close: () => void stream.destroy() });
}

const zlib: Record<string, unknown> = {
  constants: (surface.modules["zlib"]?.["constants"] as { value: unknown }).value,
};
for (const codec of CODECS) {
  const whole = (data: string | ArrayBufferView, options?: Options) => transcode(codec, data, options);
  zlib[codec] = withCallback(whole);
  zlib[`${codec}Sync`] = whole;
  zlib[`create${codec.replace(/^./, (letter) => letter.toUpperCase())}`] = (options?: Options) =>
    createStream(codec, options);
}
// Node has its older constants here too.
Object.assign(
  zlib,
  Object.fromEntries(Object.entries(zlib["constants"] as object).filter(([name]) => name.startsWith("Z_"))),
);

export default zlib;
