/** The functions of `node:fs` that move a file's whole content. */

import { Buffer, toBytes } from "../buffer.ts";
import {
  closeSync,
  fsyncSync,
  ftruncateSync,
  openSync,
  readSync,
  remainingIn,
  writeSync,
} from "./descriptors.ts";
import type { Stats } from "./entries.ts";
import { between, type Options, type PathLike, spread } from "./paths.ts";
import { type Mode, statSync } from "./status.ts";

/** A name, a descriptor, or a `FileHandle`. */
type Target = PathLike | number | { fd: number };
type Data = string | ArrayBufferView;
export type WriteOptions = Options<{ flag?: string; mode?: Mode; flush?: boolean }>;

export const COPYFILE_EXCL = 1;

function withOpen<T>(
  target: Target,
  flag: string,
  mode: Mode | undefined,
  use: (descriptor: number) => T,
): T {
  if (typeof target === "number") return use(target);
  if (typeof target === "object" && target !== null && "fd" in target) return use(target.fd);
  const descriptor = openSync(target, flag, mode);
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export function readFileSync(target: Target, options?: Options<{ flag?: string }>): string | Buffer {
  const { encoding, flag = "r" } = spread(options);
  const bytes = withOpen(target, flag, undefined, (descriptor) => {
    const size = remainingIn(descriptor);
    // Reading at least one byte finds out that it is a folder.
    const all = Buffer.alloc(size || 1);
    return all.subarray(0, readSync(descriptor, all));
  });
  return encoding && (encoding as string) !== "buffer" ? bytes.toString(encoding) : bytes;
}

export function writeFileSync(target: Target, data: Data, options?: WriteOptions): void {
  const { encoding, flag = "w", mode, flush } = spread(options);
  const bytes = toBytes(data, encoding);
  withOpen(target, flag, mode, (descriptor) => {
    writeSync(descriptor, bytes);
    if (flush) fsyncSync(descriptor);
  });
}

export function appendFileSync(target: Target, data: Data, options?: WriteOptions): void {
  writeFileSync(target, data, { flag: "a", ...spread(options) });
}

export function truncateSync(path: PathLike, length = 0): void {
  withOpen(path, "r+", undefined, (descriptor) => ftruncateSync(descriptor, length));
}

export function copyFileSync(from: PathLike, to: PathLike, how = 0): void {
  between("copyfile", from, to, (source, target) => {
    const mode = (statSync(source) as Stats).mode & 0o777;
    writeFileSync(target, readFileSync(source), { flag: how & COPYFILE_EXCL ? "wx" : "w", mode });
  });
}
