/** The functions of `node:fs` that take a file descriptor. */

import { files, lack, print } from "#system";

import { toBytes, view } from "../buffer.ts";
import { attempt, systemError, withCode } from "../errors.ts";
import type { Stats } from "./entries.ts";
import { at, type PathLike } from "./paths.ts";
import {
  applyModeToNew,
  chmodSync,
  existsSync,
  type Mode,
  statSync,
  type Time,
  utimesSync,
} from "./status.ts";

interface OpenFile {
  handle: number;
  path: string;
  position: number;
  appends: boolean;
}

type Position = number | bigint | null | undefined;

export interface Range {
  offset?: number;
  length?: number;
  position?: Position;
}

const [WRITE_ONLY, READ_WRITE, CREATE, EXCLUSIVE] = [0o1, 0o2, 0o100, 0o200];
const [TRUNCATE, APPEND, NO_FOLLOW] = [0o1000, 0o2000, 0o400000];

export const OPEN_FLAGS = {
  O_RDONLY: 0,
  O_WRONLY: WRITE_ONLY,
  O_RDWR: READ_WRITE,
  O_CREAT: CREATE,
  O_EXCL: EXCLUSIVE,
  O_TRUNC: TRUNCATE,
  O_APPEND: APPEND,
  O_NOFOLLOW: NO_FOLLOW,
};

/** The most that crosses to the host at once. */
const CHUNK = 1 << 20;

const STANDARD_STREAMS = 3;

const open = new Map<number, OpenFile>();

function toBits(flags: string | number): number {
  if (typeof flags === "number") return flags;
  if (!/^(?:s?rs?|x?wx?|[xs]?a[xs]?)\+?$/.test(flags)) {
    throw withCode(
      "ERR_INVALID_ARG_VALUE",
      new TypeError(`The argument 'flags' is invalid. Received '${flags}'`),
    );
  }
  const bitsOf: Record<string, number> = { w: CREATE | TRUNCATE, a: CREATE | APPEND, x: EXCLUSIVE };
  const access = flags.endsWith("+") ? READ_WRITE : flags.includes("r") ? 0 : WRITE_ONLY;
  return [...flags].reduce((bits, letter) => bits | (bitsOf[letter] ?? 0), access);
}

function fileOf(descriptor: number, syscall: string): OpenFile {
  if (descriptor >= 0 && descriptor < STANDARD_STREAMS) lack(`used \`${syscall}\` on a standard stream`);
  const file = open.get(descriptor);
  if (!file) throw systemError("bad-descriptor", syscall);
  return file;
}

export function openSync(path: PathLike, flags?: string | number | null, mode?: Mode | null): number {
  const bits = toBits(flags ?? "r");
  const options = {
    read: !(bits & WRITE_ONLY),
    write: Boolean(bits & (WRITE_ONLY | READ_WRITE)),
    create: Boolean(bits & CREATE),
    exclusive: Boolean(bits & EXCLUSIVE),
    truncate: Boolean(bits & TRUNCATE),
    follow: !(bits & NO_FOLLOW),
  };
  return at("open", path, (place) => {
    if (/^\/(?:dev|proc|sys)\//.test(place)) lack(`opened ${place}`);
    const needsMode = mode != null && mode !== 0o666 && options.create && !existsSync(place);
    const handle = files.open(place, options);
    let descriptor = STANDARD_STREAMS;
    while (open.has(descriptor)) descriptor++;
    open.set(descriptor, { handle, path: place, position: 0, appends: Boolean(bits & APPEND) });
    if (needsMode) applyModeToNew(place, mode);
    return descriptor;
  });
}

export function closeSync(descriptor: number): void {
  files.close(fileOf(descriptor, "close").handle);
  open.delete(descriptor);
}

/** Takes a range as one object, or as its three parts. */
function toRange([first, length, position]: unknown[]): Range {
  return (
    typeof first === "object" && first !== null ? first : { offset: first ?? 0, length, position }
  ) as Range;
}

const isGiven = (position: Position) => position != null && position >= 0;

export function readSync(descriptor: number, buffer: ArrayBufferView, ...range: unknown[]): number {
  const file = fileOf(descriptor, "read");
  const { offset = 0, length, position } = toRange(range);
  const target = view(buffer).subarray(offset, length == null ? undefined : offset + length);
  const start = isGiven(position) ? Number(position) : file.position;
  let filled = 0;
  while (filled < target.length) {
    const wanted = Math.min(CHUNK, target.length - filled);
    const chunk = attempt(() => files.read(file.handle, wanted, start + filled), "read");
    if (chunk.length === 0) break;
    target.set(chunk, filled);
    filled += chunk.length;
  }
  if (!isGiven(position)) file.position += filled;
  return filled;
}

export function writeSync(descriptor: number, data: string | ArrayBufferView, ...rest: unknown[]): number {
  const isText = typeof data === "string";
  const { offset = 0, length, position } = isText ? ({ position: rest[0] } as Range) : toRange(rest);
  const all = toBytes(data, isText ? (rest[1] as BufferEncoding) : undefined);
  const bytes = all.subarray(offset, length == null ? undefined : offset + length);
  if (descriptor === 1 || descriptor === 2) {
    attempt(() => print(descriptor, bytes), "write");
    return bytes.length;
  }
  const file = fileOf(descriptor, "write");
  const start = isGiven(position) ? Number(position) : file.position;
  attempt(() => {
    if (file.appends) return files.append(file.handle, bytes);
    for (let done = 0; done < bytes.length;) {
      done += files.write(file.handle, bytes.subarray(done, done + CHUNK), start + done);
    }
  }, "write");
  if (!isGiven(position)) file.position = file.appends ? files.size(file.handle) : start + bytes.length;
  return bytes.length;
}

/** How much there is to read, unless the file grows. */
export function remainingIn(descriptor: number): number {
  const file = fileOf(descriptor, "read");
  return Math.max(0, attempt(() => files.size(file.handle), "fstat") - file.position);
}

/** The host tells a file's mode only by its name, which must still lead to a file of this size. */
function nameOf(descriptor: number, syscall: string): string {
  const { handle, path } = fileOf(descriptor, syscall);
  const isStillNamed = statSync(path, { throwIfNoEntry: false })?.size === files.size(handle);
  return isStillNamed ? path : lack(`used \`${syscall}\` on an open file that has lost its name`);
}

export function fstatSync(descriptor: number, options?: { bigint?: boolean }): Stats {
  return statSync(nameOf(descriptor, "fstat"), options) as Stats;
}

export function fchmodSync(descriptor: number, mode: Mode): void {
  chmodSync(nameOf(descriptor, "fchmod"), mode);
}

export function futimesSync(descriptor: number, accessed: Time, modified: Time): void {
  utimesSync(nameOf(descriptor, "futime"), accessed, modified);
}

export function ftruncateSync(descriptor: number, length = 0): void {
  attempt(() => files.setSize(fileOf(descriptor, "ftruncate").handle, length), "ftruncate");
}

export function fsyncSync(descriptor: number): void {
  attempt(() => files.sync(fileOf(descriptor, "fsync").handle), "fsync");
}

export const fdatasyncSync = fsyncSync;
