/** `wasi:filesystem` by path, with Node's errors. */

import { getDirectories } from "wasi:filesystem/preopens@0.2.0";
import type { Descriptor, OpenFlags } from "wasi:filesystem/types@0.2.0";

import { payloadOf } from "../capabilities/host.ts";
import { requireCall } from "../runtime/phase.ts";
import { cwd } from "./process.ts";

export type PathLike = string | URL;

const ERRORS: Record<string, [code: string, meaning: string]> = {
  access: ["EACCES", "permission denied"],
  busy: ["EBUSY", "resource busy or locked"],
  "cross-device": ["EXDEV", "cross-device link not permitted"],
  exist: ["EEXIST", "file already exists"],
  "file-too-large": ["EFBIG", "file too large"],
  "insufficient-memory": ["ENOMEM", "not enough memory"],
  "insufficient-space": ["ENOSPC", "no space left on device"],
  invalid: ["EINVAL", "invalid argument"],
  "is-directory": ["EISDIR", "illegal operation on a directory"],
  loop: ["ELOOP", "too many symbolic links encountered"],
  "name-too-long": ["ENAMETOOLONG", "name too long"],
  "no-entry": ["ENOENT", "no such file or directory"],
  "not-directory": ["ENOTDIR", "not a directory"],
  "not-empty": ["ENOTEMPTY", "directory not empty"],
  "not-permitted": ["EPERM", "operation not permitted"],
  quota: ["EDQUOT", "disk quota exceeded"],
  "read-only": ["EROFS", "read-only file system"],
  unsupported: ["ENOTSUP", "operation not supported"],
};

let root: Descriptor | undefined;

export function systemError(reason: string, syscall: string, path: PathLike): Error {
  const [code, meaning] = ERRORS[reason] ?? ["EIO", reason];
  const error = new Error(`${code}: ${meaning}, ${syscall} '${toText(path)}'`);
  return Object.assign(error, { code, syscall, path: toText(path) });
}

export function hasCode(error: unknown, code: string): boolean {
  return (error as { code?: string }).code === code;
}

export function toText(path: PathLike): string {
  if (typeof path === "string") return path;
  if (path instanceof URL && path.protocol === "file:") return decodeURIComponent(path.pathname);
  const error = new TypeError(`a path must be a string or a file: URL, not ${String(path)}`);
  throw Object.assign(error, { code: "ERR_INVALID_ARG_TYPE" });
}

/** `..` is left for the host, which knows where the links before it lead. */
export function fromRoot(path: PathLike): string {
  const text = toText(path);
  const folder = cwd();
  return (text.startsWith("/") ? text : `${folder}/${text}`).replace(/^\/+/, "") || ".";
}

/** Cordon preopens `/` and judges each whole path, so no other folder is needed. */
export function at<T>(syscall: string, path: PathLike, act: (root: Descriptor, path: string) => T): T {
  requireCall("`node:fs`");
  if (path === "") throw systemError("no-entry", syscall, path);
  root ??= openRoot();
  let reason: unknown;
  try {
    return act(root, fromRoot(path));
  } catch (thrown) {
    reason = payloadOf(thrown);
  }
  throw systemError(String(reason), syscall, path);
}

function openRoot(): Descriptor {
  const found = getDirectories().find(([, path]) => path === "/");
  if (!found) throw new Error("the host offers no files");
  return found[0];
}

export function withOpen<T>(path: PathLike, flags: OpenFlags, act: (file: Descriptor) => T): T {
  return at(flags.directory ? "scandir" : "open", path, (root, place) => {
    const access = flags.create ? { write: true } : { read: true };
    using file = root.openAt({ symlinkFollow: true }, place, flags, access);
    return act(file);
  });
}
