/** `node:fs`. */

import * as content from "./content.ts";
import { type Callback, withCallback } from "./deferred.ts";
import * as descriptors from "./descriptors.ts";
import * as folders from "./folders.ts";
import { Dir } from "./handles.ts";
import type { PathLike } from "./paths.ts";
import * as promises from "./promises.ts";
import * as status from "./status.ts";

export { appendFileSync, copyFileSync, readFileSync, truncateSync, writeFileSync } from "./content.ts";
export { closeSync, fchmodSync, fdatasyncSync, fstatSync, fsyncSync, ftruncateSync } from "./descriptors.ts";
export { futimesSync, openSync, readSync, writeSync } from "./descriptors.ts";
export { Dirent, Stats } from "./entries.ts";
export * from "./folders.ts";
export { constants } from "./promises.ts";
export { accessSync, chmodSync, existsSync, lstatSync, lutimesSync, readlinkSync } from "./status.ts";
export { realpathSync, statSync, utimesSync } from "./status.ts";
export { createReadStream, createWriteStream, ReadStream, WriteStream } from "./streams.ts";
export { Dir, promises };

const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");

/** `read` and `write` give their callback the buffer too. */
function transferring<B>(
  operation: (descriptor: number, buffer: B, ...rest: unknown[]) => number,
  count: string,
) {
  const transfer = (descriptor: number, buffer: B, ...rest: unknown[]): void => {
    const callback = rest.pop() as (error: unknown, length: number, buffer: B) => void;
    withCallback(() => operation(descriptor, buffer, ...rest))((error, length) =>
      callback(error, length ?? 0, buffer),
    );
  };
  const promised = async (descriptor: number, buffer: B, ...rest: unknown[]) => ({
    [count]: operation(descriptor, buffer, ...rest),
    buffer,
  });
  return Object.assign(transfer, { [PROMISIFIED]: promised });
}

export const read = transferring(descriptors.readSync, "bytesRead");
export const write = transferring(descriptors.writeSync, "bytesWritten");

export function close(descriptor: number, callback: Callback<void> = () => {}): void {
  withCallback(descriptors.closeSync)(descriptor, callback);
}

export const exists = Object.assign(
  (path: PathLike, callback: (exists?: boolean) => void) =>
    withCallback(status.existsSync)(path, (_, found) => callback(found)),
  { [PROMISIFIED]: async (path: PathLike) => status.existsSync(path) },
);

export const opendirSync = (...args: ConstructorParameters<typeof Dir>): Dir => new Dir(...args);
export const opendir = withCallback(opendirSync);

export const appendFile = withCallback(content.appendFileSync);
export const copyFile = withCallback(content.copyFileSync);
export const readFile = withCallback(content.readFileSync);
export const truncate = withCallback(content.truncateSync);
export const writeFile = withCallback(content.writeFileSync);

export const fchmod = withCallback(descriptors.fchmodSync);
export const fdatasync = withCallback(descriptors.fdatasyncSync);
export const fstat = withCallback(descriptors.fstatSync);
export const fsync = withCallback(descriptors.fsyncSync);
export const ftruncate = withCallback(descriptors.ftruncateSync);
export const futimes = withCallback(descriptors.futimesSync);
export const open = withCallback(descriptors.openSync);

export const access = withCallback(status.accessSync);
export const chmod = withCallback(status.chmodSync);
export const lstat = withCallback(status.lstatSync);
export const lutimes = withCallback(status.lutimesSync);
export const readlink = withCallback(status.readlinkSync);
export const realpath = Object.assign(withCallback(status.realpathSync), {
  native: withCallback(status.realpathSync),
});
export const stat = withCallback(status.statSync);
export const utimes = withCallback(status.utimesSync);

export const link = withCallback(folders.linkSync);
export const mkdir = withCallback(folders.mkdirSync);
export const mkdtemp = withCallback(folders.mkdtempSync);
export const readdir = withCallback(folders.readdirSync);
export const rename = withCallback(folders.renameSync);
export const rm = withCallback(folders.rmSync);
export const rmdir = withCallback(folders.rmdirSync);
export const symlink = withCallback(folders.symlinkSync);
export const unlink = withCallback(folders.unlinkSync);

export * as default from "./index.ts";
