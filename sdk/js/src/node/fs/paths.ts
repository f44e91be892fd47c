/** The paths and options that `node:fs` takes. */

import { view } from "../buffer.ts";
import { attempt, systemError, withCode, wrongType } from "../errors.ts";

export type PathLike = string | Uint8Array | URL;

export function toText(path: PathLike): string {
  if (path instanceof Uint8Array) return view(path).toString();
  if (path instanceof URL) {
    if (path.protocol === "file:") return decodeURIComponent(path.pathname);
    throw withCode("ERR_INVALID_URL_SCHEME", new TypeError("The URL must be of scheme file"));
  }
  if (typeof path !== "string")
    throw wrongType("path", "of type string or an instance of Buffer or URL", path);
  if (path.includes("\0")) {
    const message = "The argument 'path' must be a string, Uint8Array, or URL without null bytes";
    throw withCode("ERR_INVALID_ARG_VALUE", new TypeError(message));
  }
  return path;
}

/** `..` is left for the host, which knows where the links before it lead. */
export function absolute(path: string): string {
  return path.startsWith("/") ? path : `${process.cwd()}/${path}`;
}

/** Makes a system call on a path. Its error names the path as it was given. */
export function at<T>(syscall: string, path: PathLike, call: (absolute: string) => T): T {
  const text = toText(path);
  if (text === "") throw systemError("no-entry", syscall, text);
  return attempt(() => call(absolute(text)), syscall, text);
}

export function between(
  syscall: string,
  from: PathLike,
  to: PathLike,
  call: (from: string, to: string) => void,
): void {
  const source = toText(from);
  const target = toText(to);
  attempt(() => call(absolute(source), absolute(target)), syscall, source, target);
}

export type Options<T = object> = (T & { encoding?: BufferEncoding | null }) | BufferEncoding | null;

/** An encoding may stand for the options. */
export function spread<T>(
  options: Options<T> | undefined,
): Partial<T> & { encoding?: BufferEncoding | null } {
  return (typeof options === "string" ? { encoding: options } : (options ?? {})) as Partial<T>;
}
