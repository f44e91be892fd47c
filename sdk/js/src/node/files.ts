/** The functions of `node:fs` that move a file's content. */

import { Buffer } from "buffer";
import type { OpenFlags } from "wasi:filesystem/types@0.2.0";

import { type PathLike, systemError, withOpen } from "./disk.ts";

type Encoding = Parameters<Buffer["toString"]>[0];
type Options = Encoding | null | { encoding?: Encoding | null; flag?: string };
type Data = string | ArrayBufferView;

export const constants = { F_OK: 0, R_OK: 4, W_OK: 2, X_OK: 1, COPYFILE_EXCL: 1 };

const CHUNK = 1 << 20;

const FLAGS: Record<string, OpenFlags> = {
  w: { create: true, truncate: true },
  wx: { create: true, exclusive: true },
  a: { create: true },
  ax: { create: true, exclusive: true },
};

function spread(options: Options): { encoding?: Encoding | null; flag?: string } {
  return typeof options === "string" ? { encoding: options } : (options ?? {});
}

/** The engine converts this one natively, where `Buffer` would go byte by byte. */
function isUtf8(encoding: string): boolean {
  return /^utf-?8$/i.test(encoding);
}

export function readFileSync(path: PathLike, options?: Options): string | Buffer {
  const bytes = withOpen(path, {}, (file) => {
    const stat = file.stat();
    if (stat.type === "directory") throw systemError("is-directory", "read", path);
    const all = new Uint8Array(Number(stat.size));
    let filled = 0;
    while (filled < all.length) {
      const [chunk] = file.read(BigInt(Math.min(CHUNK, all.length - filled)), BigInt(filled));
      if (chunk.length === 0) break;
      all.set(chunk, filled);
      filled += chunk.length;
    }
    return Buffer.from(all.buffer, 0, filled);
  });
  const { encoding } = spread(options);
  if (!encoding) return bytes;
  if (!isUtf8(encoding)) return bytes.toString(encoding);
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
}

export function writeFileSync(path: PathLike, data: Data, options?: Options): void {
  const { encoding, flag = "w" } = spread(options);
  const flags = FLAGS[flag.replace("+", "")];
  if (!flags) throw new TypeError(`the flag "${flag}" is not supported: use w, wx, a or ax`);
  const bytes = toBytes(data, encoding ?? "utf8");
  withOpen(path, flags, (file) => {
    const start = flag.startsWith("a") ? file.stat().size : 0n;
    for (let done = 0; done < bytes.length; ) {
      done += Number(file.write(bytes.subarray(done, done + CHUNK), start + BigInt(done)));
    }
  });
}

function toBytes(data: Data, encoding: NonNullable<Encoding>): Uint8Array {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (typeof data !== "string") {
    const error = new TypeError(`a file's data must be a string or bytes, not ${typeof data}`);
    throw Object.assign(error, { code: "ERR_INVALID_ARG_TYPE" });
  }
  return isUtf8(encoding) ? new TextEncoder().encode(data) : Buffer.from(data, encoding);
}

export function appendFileSync(path: PathLike, data: Data, options?: Options): void {
  writeFileSync(path, data, { flag: "a", ...spread(options) });
}

export function copyFileSync(from: PathLike, to: PathLike, mode = 0): void {
  writeFileSync(to, readFileSync(from), { flag: mode & constants.COPYFILE_EXCL ? "wx" : "w" });
}
