/** The functions of `node:fs` that look at names and change them. */

import { at, fromRoot, hasCode, type PathLike, systemError, toText, withOpen } from "./disk.ts";
import { Dirent, Stats } from "./entries.ts";
import { dirname, join } from "./path.ts";

interface StatOptions {
  throwIfNoEntry?: boolean;
}

function stat(path: PathLike, symlinkFollow: boolean, options?: StatOptions): Stats | undefined {
  try {
    const syscall = symlinkFollow ? "stat" : "lstat";
    return new Stats(at(syscall, path, (root, place) => root.statAt({ symlinkFollow }, place)));
  } catch (error) {
    if (options?.throwIfNoEntry === false && hasCode(error, "ENOENT")) return undefined;
    throw error;
  }
}

export function statSync(path: PathLike, options?: StatOptions): Stats | undefined {
  return stat(path, true, options);
}

export function lstatSync(path: PathLike, options?: StatOptions): Stats | undefined {
  return stat(path, false, options);
}

/** WASI has no permission bits, so this tells only that the path can be seen. */
export function accessSync(path: PathLike): void {
  at("access", path, (root, place) => root.statAt({ symlinkFollow: true }, place));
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
  return at("readlink", path, (root, place) => root.readlinkAt(place));
}

function entriesOf(folder: string): Dirent[] {
  const entries = withOpen(folder, { directory: true }, (opened) => {
    using stream = opened.readDirectory();
    const found = [];
    for (let entry; (entry = stream.readDirectoryEntry()); ) {
      found.push(new Dirent(entry.type, entry.name, folder));
    }
    return found;
  });
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

export function readdirSync(
  path: PathLike,
  options?: { withFileTypes?: boolean; recursive?: boolean },
): (string | Dirent)[] {
  const found = [];
  const below = [""];
  for (const prefix of below) {
    for (const entry of entriesOf(prefix ? join(toText(path), prefix) : toText(path))) {
      const name = prefix ? `${prefix}/${entry.name}` : entry.name;
      found.push(options?.withFileTypes ? entry : name);
      if (options?.recursive && entry.isDirectory()) below.push(name);
    }
  }
  return found;
}

/** With `recursive`, gives the first folder that it made. */
export function mkdirSync(path: PathLike, options?: { recursive?: boolean }): string | undefined {
  const folder = toText(path);
  let first: string | undefined;
  if (options?.recursive) {
    // Looking first spares a refusal at a parent that exists and can't be written.
    if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return undefined;
    if (dirname(folder) !== folder) first = mkdirSync(dirname(folder), options);
  }
  try {
    at("mkdir", folder, (root, place) => root.createDirectoryAt(place));
  } catch (error) {
    // Another call may have made it meanwhile.
    if (!(options?.recursive && hasCode(error, "EEXIST") && statSync(folder)?.isDirectory())) throw error;
  }
  return options?.recursive ? (first ?? folder) : undefined;
}

export function renameSync(from: PathLike, to: PathLike): void {
  at("rename", from, (root, place) => root.renameAt(place, root, fromRoot(to)));
}

export function unlinkSync(path: PathLike): void {
  at("unlink", path, (root, place) => root.unlinkFileAt(place));
}

export function rmdirSync(path: PathLike): void {
  at("rmdir", path, (root, place) => root.removeDirectoryAt(place));
}

export function rmSync(path: PathLike, options?: { recursive?: boolean; force?: boolean }): void {
  const found = lstatSync(path, { throwIfNoEntry: !options?.force });
  if (!found) return;
  if (!found.isDirectory()) return unlinkSync(path);
  if (!options?.recursive) throw systemError("is-directory", "rm", path);
  for (const { name } of entriesOf(toText(path))) rmSync(`${toText(path)}/${name}`, options);
  rmdirSync(path);
}
