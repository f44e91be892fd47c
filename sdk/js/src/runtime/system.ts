/** `#system` for an extension: what the Node layer needs, over `wasi:filesystem`. */

import { getDirectories } from "wasi:filesystem/preopens@0.2.0";
import type { Datetime, Descriptor } from "wasi:filesystem/types@0.2.0";

import { payloadOf } from "../capabilities/host.ts";
import { KINDS } from "../node/fs/entries.ts";
import type { Files } from "../node/system.ts";
import { guarded } from "./calls.ts";
import { requireCall } from "./phase.ts";
import { stderr, stdout } from "./process.ts";

/** WASI has no permission bits, so a mode here tells only a file's kind. */
export const hasModes: boolean = false;

export function lack(what: string): never {
  throw new Error(`the extension ${what}, which needs Node itself`);
}

export function later(task: () => void): void {
  queueMicrotask(guarded(task));
}

export function print(descriptor: 1 | 2, bytes: Uint8Array): void {
  (descriptor === 1 ? stdout : stderr).write(bytes);
}

export const isProxy: (value: unknown) => boolean = () => lack("used `util.types.isProxy`");

let root: Descriptor | undefined;
const open = new Map<number, Descriptor>();
let lastHandle = 0;

/** Calls the host, and throws WASI's name for its error. */
function call<T>(act: () => T): T {
  requireCall("`node:fs`");
  try {
    return act();
  } catch (thrown) {
    throw payloadOf(thrown);
  }
}

const fromRoot = (path: string) => path.replace(/^\/+/, "") || ".";

/** Cordon preopens `/` and judges each whole path, so no other folder is needed. */
function at<T>(path: string, act: (root: Descriptor, path: string) => T): T {
  return call(() => {
    root ??= getDirectories().find(([, name]) => name === "/")?.[0];
    if (!root) throw new Error("the host offers no files");
    return act(root, fromRoot(path));
  });
}

function withOpen<T>(handle: number, act: (file: Descriptor) => T): T {
  return call(() => act(open.get(handle) as Descriptor));
}

function milliseconds(time: Datetime | undefined): number {
  return time ? Number(time.seconds) * 1e3 + time.nanoseconds / 1e6 : 0;
}

export const files: Files = {
  status(path, symlinkFollow) {
    const status = at(path, (root, place) => root.statAt({ symlinkFollow }, place));
    return {
      mode: KINDS[status.type] ?? 0,
      nlink: Number(status.linkCount),
      size: Number(status.size),
      atimeMs: milliseconds(status.dataAccessTimestamp),
      mtimeMs: milliseconds(status.dataModificationTimestamp),
      ctimeMs: milliseconds(status.statusChangeTimestamp),
    };
  },
  list: (path) =>
    at(path, (root, place) => {
      using folder = root.openAt({ symlinkFollow: true }, place, { directory: true }, { read: true });
      using stream = folder.readDirectory();
      const entries: [string, string][] = [];
      for (let entry; (entry = stream.readDirectoryEntry());) entries.push([entry.name, entry.type]);
      return entries;
    }),
  readLink: (path) => at(path, (root, place) => root.readlinkAt(place)),
  makeFolder: (path) => at(path, (root, place) => root.createDirectoryAt(place)),
  removeFolder: (path) => at(path, (root, place) => root.removeDirectoryAt(place)),
  remove: (path) => at(path, (root, place) => root.unlinkFileAt(place)),
  rename: (from, to) => at(from, (root, place) => root.renameAt(place, root, fromRoot(to))),
  makeLink: () => lack("made a link"),
  makeHardLink: () => lack("made a link"),
  setTimes: () => lack("set a file's times"),
  setMode: () => lack("set a file's mode"),
  mayOpen: () => true,

  open(path, { read, write, create, exclusive, truncate, follow }) {
    const how = { create, exclusive, truncate };
    open.set(
      ++lastHandle,
      at(path, (root, place) => root.openAt({ symlinkFollow: follow }, place, how, { read, write })),
    );
    return lastHandle;
  },
  close(handle) {
    open.get(handle)?.[Symbol.dispose]();
    open.delete(handle);
  },
  read: (handle, length, position) =>
    withOpen(handle, (file) => file.read(BigInt(length), BigInt(position))[0]),
  write: (handle, bytes, position) => withOpen(handle, (file) => Number(file.write(bytes, BigInt(position)))),
  append(handle, bytes) {
    for (let done = 0; done < bytes.length;)
      done += files.write(handle, bytes.subarray(done), files.size(handle));
  },
  size: (handle) => withOpen(handle, (file) => Number(file.stat().size)),
  setSize: () => lack("cut a file short"),
  sync: () => lack("used `fsync`"),
};
