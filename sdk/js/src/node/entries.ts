/** What `stat` and `readdir` return. */

import type { Datetime, DescriptorStat } from "wasi:filesystem/types@0.2.0";

class Entry {
  readonly #type: string;

  constructor(type: string) {
    this.#type = type;
  }

  isFile(): boolean {
    return this.#type === "regular-file";
  }

  isDirectory(): boolean {
    return this.#type === "directory";
  }

  isSymbolicLink(): boolean {
    return this.#type === "symbolic-link";
  }

  isBlockDevice(): boolean {
    return this.#type === "block-device";
  }

  isCharacterDevice(): boolean {
    return this.#type === "character-device";
  }

  isFIFO(): boolean {
    return this.#type === "fifo";
  }

  isSocket(): boolean {
    return this.#type === "socket";
  }
}

export class Dirent extends Entry {
  readonly name: string;
  readonly parentPath: string;

  constructor(type: string, name: string, parentPath: string) {
    super(type);
    this.name = name;
    this.parentPath = parentPath;
  }
}

export class Stats extends Entry {
  readonly size: number;
  readonly atimeMs: number;
  readonly mtimeMs: number;
  readonly ctimeMs: number;
  readonly atime: Date;
  readonly mtime: Date;
  readonly ctime: Date;

  constructor(stat: DescriptorStat) {
    super(stat.type);
    this.size = Number(stat.size);
    this.atimeMs = milliseconds(stat.dataAccessTimestamp);
    this.mtimeMs = milliseconds(stat.dataModificationTimestamp);
    this.ctimeMs = milliseconds(stat.statusChangeTimestamp);
    this.atime = new Date(this.atimeMs);
    this.mtime = new Date(this.mtimeMs);
    this.ctime = new Date(this.ctimeMs);
  }
}

function milliseconds(time: Datetime | undefined): number {
  return time ? Number(time.seconds) * 1e3 + time.nanoseconds / 1e6 : 0;
}
