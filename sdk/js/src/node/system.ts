/**
 * What the modules in this folder need of an engine, which they import as `#system`. An extension's engine has
 * `src/runtime/system.ts`, and a server's has `runner/system.ts`.
 */

export interface OpenOptions {
  read: boolean;
  write: boolean;
  create: boolean;
  exclusive: boolean;
  truncate: boolean;
  follow: boolean;
}

/** The fields of `fs.Stats`. Those that an engine can't tell are left out. */
export interface Status {
  mode: number;
  nlink: number;
  size: number;
  atimeMs: number;
  mtimeMs: number;
  ctimeMs: number;
}

/** Paths are absolute. A call fails by throwing WASI's name for the error, such as `"no-entry"`. */
export interface Files {
  status(path: string, follow: boolean): Status;
  /** Each entry's name, and WASI's name for its kind. */
  list(path: string): [string, string][];
  readLink(path: string): string;
  makeFolder(path: string): void;
  removeFolder(path: string): void;
  remove(path: string): void;
  rename(from: string, to: string): void;
  makeLink(path: string, target: string): void;
  makeHardLink(from: string, to: string): void;
  setTimes(path: string, follow: boolean, accessedMs: number, modifiedMs: number): void;
  /** Says whether it was allowed. */
  setMode(path: string, mode: number): boolean;
  mayOpen(path: string, write: boolean): boolean;

  open(path: string, options: OpenOptions): number;
  close(handle: number): void;
  read(handle: number, length: number, position: number): Uint8Array;
  write(handle: number, bytes: Uint8Array, position: number): number;
  append(handle: number, bytes: Uint8Array): void;
  size(handle: number): number;
  setSize(handle: number, size: number): void;
  sync(handle: number): void;
}
