/** What `stat` and `readdir` return. */

import type { Status } from "../system.ts";

const KIND_MASK = 0o170000;

/** The bits of a mode, by WASI's name for the kind. */
export const KINDS: Record<string, number> = {
  fifo: 0o010000,
  "character-device": 0o020000,
  directory: 0o040000,
  "block-device": 0o060000,
  "regular-file": 0o100000,
  "symbolic-link": 0o120000,
  socket: 0o140000,
};

class Entry {
  readonly #kind: number;

  constructor(mode: number) {
    this.#kind = mode & KIND_MASK;
  }

  isFile(): boolean {
    return this.#kind === KINDS["regular-file"];
  }

  isDirectory(): boolean {
    return this.#kind === KINDS["directory"];
  }

  isSymbolicLink(): boolean {
    return this.#kind === KINDS["symbolic-link"];
  }

  isBlockDevice(): boolean {
    return this.#kind === KINDS["block-device"];
  }

  isCharacterDevice(): boolean {
    return this.#kind === KINDS["character-device"];
  }

  isFIFO(): boolean {
    return this.#kind === KINDS["fifo"];
  }

  isSocket(): boolean {
    return this.#kind === KINDS["socket"];
  }
}

export class Dirent extends Entry {
  readonly name: string;
  readonly parentPath: string;

  constructor(kind: string, name: string, parentPath: string) {
    super(KINDS[kind] ?? 0);
    this.name = name;
    this.parentPath = parentPath;
  }

  /** Older versions of Node have only this name. */
  get path(): string {
    return this.parentPath;
  }
}

export class Stats extends Entry {
  declare mode: number;
  declare size: number;
  declare atimeMs: number;
  declare mtimeMs: number;
  declare ino?: number;
  declare dev?: number;
  readonly rdev = 0;
  readonly blksize = 4096;

  constructor(status: Status) {
    super(status.mode);
    Object.assign(this, status);
    for (const name of ["atime", "mtime", "ctime", "birthtime"]) {
      const time: unknown = Reflect.get(status, `${name}Ms`);
      if (typeof time === "number") Reflect.set(this, name, new Date(Math.round(time)));
    }
  }
}
