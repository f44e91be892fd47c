/** The functions of `node:fs` that list names and change them. */

import { files, lack } from "#system";

import { attempt, hasCode, withCode } from "../errors.ts";
import { dirname, join, resolve } from "../path.ts";
import { Dirent } from "./entries.ts";
import { absolute, at, between, type Options, type PathLike, spread, toText } from "./paths.ts";
import { applyModeToNew, lstatSync, type Mode, statSync } from "./status.ts";

function entriesOf(folder: string): Dirent[] {
  const entries = at("scandir", folder, files.list).map(([name, kind]) => new Dirent(kind, name, folder));
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

export function readdirSync(
  path: PathLike,
  options?: Options<{ withFileTypes?: boolean; recursive?: boolean }>,
): (string | Dirent)[] {
  const { withFileTypes, recursive, encoding } = spread(options);
  if (encoding && !/^utf-?8$/i.test(encoding)) lack(`listed a folder in the encoding ${encoding}`);
  const found = [];
  const below = [""];
  for (const prefix of below) {
    for (const entry of entriesOf(prefix ? join(toText(path), prefix) : toText(path))) {
      const name = prefix ? `${prefix}/${entry.name}` : entry.name;
      found.push(withFileTypes ? entry : name);
      if (recursive && entry.isDirectory()) below.push(name);
    }
  }
  return found;
}

/** With `recursive`, gives the first folder that it made. */
export function mkdirSync(
  path: PathLike,
  options?: Mode | { recursive?: boolean; mode?: Mode },
): string | undefined {
  const { recursive = false, mode } = typeof options === "object" ? (options ?? {}) : { mode: options };
  const make = (folder: string) => {
    files.makeFolder(folder);
    if (mode !== undefined && mode !== 0o777) applyModeToNew(folder, mode);
  };
  const makeAll = (folder: string): string | undefined => {
    // Looking first spares a refusal at a parent that exists and can't be written.
    if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return undefined;
    const parent = dirname(folder);
    const first = statSync(parent, { throwIfNoEntry: false }) ? undefined : makeAll(parent);
    try {
      make(folder);
    } catch (reason) {
      // Another call may have made it meanwhile.
      if (reason !== "exist" || !statSync(folder)?.isDirectory()) throw reason;
    }
    return first ?? resolve(folder);
  };
  return at("mkdir", path, (folder) => (recursive ? makeAll(folder) : void make(folder)));
}

export function mkdtempSync(prefix: PathLike): string {
  const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  for (;;) {
    const drawn = Array.from(
      crypto.getRandomValues(new Uint8Array(6)),
      (byte) => letters[byte % letters.length],
    );
    const folder = toText(prefix) + drawn.join("");
    try {
      attempt(() => mkdirSync(folder, 0o700), "mkdtemp", `${toText(prefix)}XXXXXX`);
      return folder;
    } catch (error) {
      if (!hasCode(error, "EEXIST")) throw error;
    }
  }
}

export function renameSync(from: PathLike, to: PathLike): void {
  between("rename", from, to, files.rename);
}

export function linkSync(from: PathLike, to: PathLike): void {
  between("link", from, to, files.makeHardLink);
}

export function symlinkSync(target: PathLike, path: PathLike): void {
  attempt(
    () => files.makeLink(absolute(toText(path)), toText(target)),
    "symlink",
    toText(target),
    toText(path),
  );
}

export function unlinkSync(path: PathLike): void {
  at("unlink", path, files.remove);
}

export function rmdirSync(path: PathLike, options?: { recursive?: boolean }): void {
  if (options?.recursive) rmSync(path, options);
  else at("rmdir", path, files.removeFolder);
}

export function rmSync(path: PathLike, options?: { recursive?: boolean; force?: boolean }): void {
  const found = lstatSync(path, { throwIfNoEntry: !options?.force });
  if (!found) return;
  if (!found.isDirectory()) return unlinkSync(path);
  if (!options?.recursive) {
    const message = `Path is a directory: rm returned EISDIR (is a directory) ${toText(path)}`;
    throw withCode("ERR_FS_EISDIR", new Error(message));
  }
  for (const { name } of entriesOf(toText(path))) rmSync(`${toText(path)}/${name}`, options);
  rmdirSync(path);
}
