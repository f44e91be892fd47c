/** The functions of `node:fs` that look at a file, or change what `stat` says of it. */

import { files, hasModes, lack } from "#system";

import { hasCode, systemError } from "../errors.ts";
import { dirname, resolve } from "../path.ts";
import { Stats } from "./entries.ts";
import { at, type PathLike, toText } from "./paths.ts";

export type Mode = number | string;
export type Time = Date | number | string;

interface StatOptions {
  throwIfNoEntry?: boolean;
  bigint?: boolean;
}

const [EXECUTE, WRITE, READ] = [1, 2, 4];

function stat(path: PathLike, follow: boolean, options?: StatOptions): Stats | undefined {
  if (options?.bigint) lack("asked for a file's status in BigInts");
  try {
    return new Stats(at(follow ? "stat" : "lstat", path, (place) => files.status(place, follow)));
  } catch (error) {
    if (options?.throwIfNoEntry === false && hasCode(error, "ENOENT", "ENOTDIR")) return undefined;
    throw error;
  }
}

export function statSync(path: PathLike, options?: StatOptions): Stats | undefined {
  return stat(path, true, options);
}

export function lstatSync(path: PathLike, options?: StatOptions): Stats | undefined {
  return stat(path, false, options);
}

export function accessSync(path: PathLike, wanted = 0): void {
  at("access", path, (place) => {
    const { mode } = files.status(place, true);
    const isAllowed =
      (!(wanted & READ) || files.mayOpen(place, false)) &&
      (!(wanted & WRITE) || files.mayOpen(place, true)) &&
      (!(wanted & EXECUTE) || !hasModes || mode & 0o111);
    if (!isAllowed) throw "access";
  });
}

export function existsSync(path: PathLike): boolean {
  try {
    accessSync(path);
    return true;
  } catch (error) {
    if (error instanceof Error && "code" in error) return false;
    throw error;
  }
}

export function readlinkSync(path: PathLike): string {
  return at("readlink", path, files.readLink);
}

export function realpathSync(path: PathLike): string {
  // This finds a cycle of links, so that the walk below ends.
  at("realpath", path, (place) => files.status(place, true));
  const text = toText(path);
  const rest = (text.startsWith("/") ? text : `${process.cwd()}/${text}`).split("/");
  let real = "/";
  for (let name; (name = rest.shift()) !== undefined;) {
    const next = name === ".." ? dirname(real) : resolve(real, name);
    if (next !== real && lstatSync(next)?.isSymbolicLink()) {
      const target = readlinkSync(next);
      rest.unshift(...target.split("/"));
      if (target.startsWith("/")) real = "/";
    } else {
      real = next;
    }
  }
  return real;
}
realpathSync.native = realpathSync;

export function toMode(mode: Mode): number {
  return (typeof mode === "string" ? parseInt(mode, 8) : mode) & 0o7777;
}

export function chmodSync(path: PathLike, mode: Mode): void {
  if (at("chmod", path, (place) => files.status(place, true) && files.setMode(place, toMode(mode)))) return;
  throw systemError("not-permitted", "chmod", toText(path));
}

/** WASI makes a file with the usual mode, from which the umask can be told. */
export function applyModeToNew(path: string, mode: Mode): void {
  if (!hasModes) return;
  const usual = files.status(path, true).mode & 0o777;
  const wanted = toMode(mode) & (usual | ((usual & 0o444) >> 2));
  if (wanted !== usual) chmodSync(path, wanted);
}

function milliseconds(time: Time): number {
  return time instanceof Date ? time.getTime() : Number(time) * 1000;
}

export function utimesSync(path: PathLike, accessed: Time, modified: Time): void {
  at("utime", path, (place) => files.setTimes(place, true, milliseconds(accessed), milliseconds(modified)));
}

export function lutimesSync(path: PathLike, accessed: Time, modified: Time): void {
  at("lutime", path, (place) => files.setTimes(place, false, milliseconds(accessed), milliseconds(modified)));
}
